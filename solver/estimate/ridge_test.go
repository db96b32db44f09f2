package estimate_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

// exactRidge fits the rows, which start with the intercept and end with the
// response, together with a row for each slope's penalty.
func exactRidge(rows [][]*big.Rat, ridge float64) (estimates []float64) {
	p, weights := len(rows[0])-1, slices.Repeat([]float64{1}, len(rows))
	for j := 1; j < p; j++ {
		row := Generate(p+1, func(int) *big.Rat { return new(big.Rat) })
		row[j] = Rat(1)
		rows, weights = append(rows, row), append(weights, ridge)
	}
	estimates, _ = ExactFit(rows, weights)
	return estimates
}

func TestRidgeEstimatesEveryTermAtAnyScale(t *testing.T) {
	const n = 24
	rng := Seeded(3)
	integers := func(least, step float64) []float64 {
		return Generate(n, func(int) float64 { return least + step*float64(rng.IntN(3600)) })
	}
	a, b, y := integers(0, 1e9), integers(0, 1), integers(0, 1)
	table := solver.Table{
		Numbers("a", a...), Numbers("b", b...), Numbers("total", Generate(n, func(i int) float64 { return a[i] + b[i] })...),
		Numbers("s", integers(1.7e9, 1)...), Numbers("ms", integers(1.7e12, 100)...), Numbers("y", y...),
		Texts("g", Generate(n, func(i int) string { return fmt.Sprint(i % 2) })...),
	}
	byLevel := func(name string, degree int) func(i int) []*big.Rat {
		return func(i int) []*big.Rat {
			powers, g := PowersOf(Rat(Column(table, name).Numbers[i]), degree), Rat(float64(i%2))
			row := slices.Insert(slices.Clone(powers), 1, g)
			for _, power := range powers[1:] {
				row = append(row, Times(power, g))
			}
			return row
		}
	}
	for formula, row := range map[string]func(i int) []*big.Rat{
		"y ~ a + b + total":   func(i int) []*big.Rat { return []*big.Rat{Rat(1), Rat(a[i]), Rat(b[i]), Rat(a[i] + b[i])} },
		"y ~ g * poly(s, 3)":  byLevel("s", 3),
		"y ~ g * poly(ms, 3)": byLevel("ms", 3),
		"y ~ g * poly(s, 4)":  byLevel("s", 4),
	} {
		for _, ridge := range []float64{0x1p-200, 0x1p-40, 1, 1e6} {
			rows := Generate(n, func(i int) []*big.Rat { return append(row(i), Rat(y[i])) })
			want := exactRidge(rows, ridge)
			fit := Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{Ridge: ridge})
			got, size := Estimates(fit.Summary()), 0.0
			for _, slope := range want[1:] {
				size = math.Hypot(size, slope)
			}
			for j := 1; j < len(want); j++ {
				if !(math.Abs(got[j]-want[j]) <= 1e-9*size) {
					t.Errorf("%s, ridge %g:\n got %v\nwant %v", formula, ridge, got, want)
					break
				}
			}
		}
	}
	// The slopes of so high a power cancel beyond the precision, and the fit says so.
	WantNote(t, Summary(t, "y ~ g * poly(ms, 7)", table, solver.Options{Ridge: 1}).Notes, note.Aliased, "differ too much in scale")
}
