package multipass_test

import (
	"fmt"
	"math"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// Adding to a level's responses changes only its coefficient. So does stretching
// the residuals of a level that has no say in the slope.
func TestAQuantileResolvesLevelsFarApart(t *testing.T) {
	for _, n := range []int{301, 30_001} {
		for _, far := range []float64{0x1p30, 0x1p40, 0x1p44} {
			rng := Seeded(n)
			level := Generate(n, func(i int) float64 { return float64(i % 3) })
			x := Generate(n, func(i int) float64 { return math.Round(1000*rng.NormFloat64()) * min(level[i], 1) })
			y := Generate(n, func(i int) float64 { return math.Round(x[i]/3+256*rng.NormFloat64()) / 256 })
			fit := func(y []float64) []float64 {
				table := solver.Table{Numbers("f", level...), Numbers("x", x...), Numbers("y", y...)}
				spec := solver.Spec{Formula: "y ~ 0 + factor(f) + x", Loss: multipass.Quantile{Tau: 0.37}}
				return Estimates(Fitted(t, spec, table, solver.Options{}).Summary())
			}
			w := fit(y)
			shifted := Generate(n, func(i int) float64 { return y[i] + []float64{0, 0, far}[i%3] })
			Near(t, fmt.Sprint("shifted by ", far), fit(shifted), []float64{w[0], w[1], w[2] + far, w[3]}, 1e-12)
			stretched := Generate(n, func(i int) float64 { return y[i] * []float64{far, 1, 1}[i%3] })
			Near(t, fmt.Sprint("stretched by ", far), fit(stretched), []float64{w[0] * far, w[1], w[2], w[3]}, 1e-12)
		}
	}
}

// Many levels stay sparse in the program. With a line for each, the fit is that of each level alone.
func TestAQuantileOfManyLevelsIsThatOfEach(t *testing.T) {
	SkipIfShort(t)
	for _, size := range []struct{ levels, rows int }{{150, 9}, {130, 301}} { // the second is fitted from a sample
		n := size.levels * size.rows
		table := append(LossPanel(1, n), Texts("id", Generate(n, func(i int) string { return fmt.Sprint(i % size.levels) })...))
		loss := multipass.Quantile{Tau: 0.45}
		got := Must(Fitted(t, solver.Spec{Formula: "y ~ id * z", Loss: loss}, table, solver.Options{}).Predict(t.Context(), table, solver.NoInterval)).Values
		for _, id := range []int{0, 1, 77, size.levels - 1} {
			alone := Where(table, func(row int) bool { return row%size.levels == id })
			want := Must(Fitted(t, solver.Spec{Formula: "y ~ z", Loss: loss}, alone, solver.Options{}).Predict(t.Context(), alone, solver.NoInterval)).Values
			Near(t, fmt.Sprint(size, id), Generate(size.rows, func(i int) float64 { return got[i*size.levels+id] }), want, 1e-10)
		}
	}
}
