package solver_test

import (
	"math/big"
	"slices"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

// The README promises 13 digits on NIST's files. These have the same kinds of
// difficulty, and their answers come from exact arithmetic.
func TestHardDataKeepThirteenDigits(t *testing.T) {
	SkipIfShort(t)
	for name, c := range map[string]struct {
		formula      string
		degree       int
		least, width float64 // of x
		noise        float64
	}{
		"degree ten away from 0":        {"y ~ poly(x, 10)", 10, -9, 6, 0.01},
		"a quadratic in millions":       {"y ~ poly(x, 2)", 2, 150_000, 3e6, 1e-4},
		"a quintic under heavy noise":   {"y ~ poly(x, 5)", 5, 0, 20, 1e7},
		"a cubic in a decade's seconds": {"y ~ poly(x, 3)", 3, 1.4e9, 3e8, 0.1},
	} {
		const n = 80
		rng := Seeded(c.degree)
		x := Generate(n, func(int) float64 { return c.least + c.width*rng.Float64() })
		y := Generate(n, func(i int) float64 {
			u := (x[i] - c.least) / c.width
			return 1/(1+9*u*u) + c.noise*rng.NormFloat64()
		})
		rows := Generate(n, func(i int) []*big.Rat { return append(PowersOf(Rat(x[i]), c.degree), Rat(y[i])) })
		want, _ := ExactFit(rows, slices.Repeat([]float64{1}, n))
		got := Summary(t, c.formula, solver.Table{Numbers("x", x...), Numbers("y", y...)}, solver.Options{})
		Near(t, name, Estimates(got), want, 1e-13)
	}
}
