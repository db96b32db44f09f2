package solvertest

import (
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver"
)

// Must returns the value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Summed is SumAll without options.
func Summed(t testing.TB, spec solver.Spec, table solver.Table) (*solver.Design, solver.Parts) {
	t.Helper()
	d, parts, err := solver.SumAll(t.Context(), spec, table, solver.Options{})
	return Must(d, err), parts
}

// Fitted is Regress.
func Fitted(t testing.TB, spec solver.Spec, table solver.Table, o solver.Options) *solver.Fit {
	t.Helper()
	return Must(solver.Regress(t.Context(), spec, table, o))
}

// Summary is that of a formula's fit.
func Summary(t testing.TB, formula string, table solver.Table, o solver.Options) *solver.Summary {
	t.Helper()
	return Fitted(t, solver.Spec{Formula: formula}, table, o).Summary()
}

// InBatches sums the rows in a random order, cut at random, with each batch's
// sums going through their encoding.
func InBatches(t testing.TB, rng *rand.Rand, d *solver.Design, table solver.Table) solver.Parts {
	t.Helper()
	total, order := solver.Parts{}, rng.Perm(RowCount(table))
	for len(order) > 0 {
		size := min(len(order), 1+rng.IntN(1<<rng.IntN(7)))
		parts := Must(d.Sum(t.Context(), Take(table, order[:size])))
		for key, sum := range parts {
			parts[key] = Must(d.UnmarshalSum(Must(sum.MarshalBinary())))
		}
		if err := total.Add(parts); err != nil {
			t.Fatal(err)
		}
		order = order[size:]
	}
	return total
}

// Each returns one field of each coefficient.
func Each(coefficients []solver.Coefficient, field func(solver.Coefficient) float64) []float64 {
	return Generate(len(coefficients), func(j int) float64 { return field(coefficients[j]) })
}

// Estimates returns those of the coefficients.
func Estimates(s *solver.Summary) []float64 {
	return Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.Estimate })
}

// StdErrors returns those of the coefficients.
func StdErrors(s *solver.Summary) []float64 {
	return Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.StdError })
}

// Names returns those of the coefficients.
func Names(s *solver.Summary) []string {
	return Generate(len(s.Coefficients), func(j int) string { return s.Coefficients[j].Name })
}

// FirstStages returns the F statistic of each.
func FirstStages(s *solver.Summary) []float64 {
	return Generate(len(s.FirstStages), func(i int) float64 { return s.FirstStages[i].FStatistic })
}

// Moved returns the parts as another design reads them from a store.
func Moved(to *solver.Design, parts solver.Parts) solver.Parts {
	decoded := solver.Parts{}
	for key, sum := range parts {
		decoded[key] = Must(to.UnmarshalSum(Must(sum.MarshalBinary())))
	}
	return decoded
}
