package solver_test

import (
	"math"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
)

// manyLevels has two crossed factors, h with a third as many levels as g.
func manyLevels(n, levels int) solver.Table {
	rng := Seeded(1)
	normal := func(int) float64 { return rng.NormFloat64() }
	g, h := Generate(n, func(int) int64 { return rng.Int64N(int64(levels)) }), Generate(n, func(int) int64 { return rng.Int64N(int64(levels / 3)) })
	effects, x, z, u := Generate(3*levels, normal), Generate(n, normal), Generate(n, normal), Generate(n, normal)
	signal := func(i int) float64 {
		return x[i]/2 + math.Sin(2*z[i])/2 + effects[g[i]] + effects[levels+int(g[i])]*x[i]/3 + effects[2*levels+int(h[i])]/2
	}
	return solver.Table{
		{Name: "g", Integers: g}, {Name: "h", Integers: h}, Numbers("x", x...), Numbers("z", z...), Numbers("u", u...),
		Numbers("y", Generate(n, func(i int) float64 { return signal(i) + normal(i) })...),
		{Name: "yes", Booleans: Generate(n, func(i int) bool { return rng.Float64() < 1/(1+math.Exp(1-signal(i))) })},
	}
}

func BenchmarkMixed(b *testing.B) {
	for _, c := range []struct {
		name         string
		rows, levels int
		spec         solver.Spec
	}{
		{"slopes", 1_000_000, 20_000, solver.Spec{Formula: "y ~ x + (x | g)"}},
		{"crossed", 75_000, 3_000, solver.Spec{Formula: "y ~ x + (1 | g) + (1 | h)"}},
		{"smooths", 1_000_000, 3, solver.Spec{Formula: "y ~ s(x) + s(z) + s(u)"}},
		{"logistic", 200_000, 5_000, solver.Spec{Formula: "yes ~ x + z + (1 | g)", Loss: family.Logistic{}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			table := manyLevels(c.rows, c.levels)
			for b.Loop() {
				Fitted(b, c.spec, table, solver.Options{}).Summary()
			}
		})
	}
}
