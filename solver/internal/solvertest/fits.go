package solvertest

import (
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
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
	fit, err := solver.Regress(t.Context(), spec, table, o)
	if err != nil {
		t.Fatal(err)
	}
	return fit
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

// Recorded is a table's sums and its record, as a store holds them.
type Recorded struct {
	Sums   map[design.PartKey][]byte
	Record []byte
}

// Record makes all the passes over a table that a spec without groups needs.
func Record(t testing.TB, spec solver.Spec, table solver.Table, o solver.Options) Recorded {
	t.Helper()
	rows := multipass.Tables(table)
	d := Must(design.New(Must(multipass.Resolve(t.Context(), spec, table.Names(), rows)), table))
	parts, records, err := multipass.Sum(t.Context(), d, rows, o)
	r := Recorded{Sums: map[design.PartKey][]byte{}, Record: records[""]}
	for key, s := range Must(parts, err) {
		r.Sums[key] = Must(s.MarshalBinary())
	}
	return r
}

// Solve reads the sums and the record under a spec, which may order levels otherwise.
func (r Recorded) Solve(t testing.TB, spec solver.Spec, sample solver.Table, o solver.Options) (*infer.Fit, error) {
	t.Helper()
	d, parts := Must(design.New(spec, sample)), solver.Parts{}
	for key, encoded := range r.Sums {
		parts[key] = Must(sum.Unmarshal(d, encoded))
	}
	return infer.Solve(t.Context(), d, parts, r.Record, o)
}
