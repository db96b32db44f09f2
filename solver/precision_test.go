package solver_test

import (
	"testing"

	"example.com/gramian/solver"
)

func rounded(x []float64) []float64 {
	return generate(len(x), func(i int) float64 { return float64(float32(x[i])) })
}

// The oracle is the fit of the shares before they were rounded.
func TestSharesInSinglePrecisionAreAliased(t *testing.T) {
	const n = 200
	rng := seeded(8)
	a := generate(n, func(int) float64 { return rng.Float64() / 2 })
	b := generate(n, func(int) float64 { return rng.Float64() / 2 })
	c := generate(n, func(i int) float64 { return 1 - a[i] - b[i] })
	exact := append(panel(seeded(9), n), numbers("a", a...), numbers("b", b...), numbers("c", c...))
	single := append(panel(seeded(9), n), numbers("a", rounded(a)...), numbers("b", rounded(b)...), numbers("c", rounded(c)...))
	for _, formula := range []string{
		"y ~ a + b + c", "y ~ (a + b + c) * g", "y ~ (a + b + c) * x", "y ~ scale(a) + scale(b) + center(c)", "y ~ a + b + c | firm",
	} {
		got := fitted(t, solver.Spec{Formula: formula, SinglePrecision: []string{"a", "b", "c"}}, single, solver.Options{}).Summary()
		near(t, formula, estimates(got), estimates(summary(t, formula, exact, solver.Options{})), 1e-4)
	}
}

func TestSinglePrecisionAliasesNoProductOfNarrowColumns(t *testing.T) {
	const n = 200
	rng := seeded(10)
	around := func(centre, spread float64) []float64 {
		return generate(n, func(int) float64 { return centre + spread*rng.NormFloat64() })
	}
	table := append(panel(rng, n),
		numbers("lat", rounded(around(48.85, 2e-4))...), numbers("lon", rounded(around(120.35, 5e-4))...), numbers("t", around(1.7e9, 60)...))
	for _, formula := range []string{"y ~ lat * lon * t", "y ~ lat * poly(t, 3)", "y ~ poly(lat, 4)", "y ~ lat + I(lat^2)", "y ~ scale(lat) * scale(lon)"} {
		got := fitted(t, solver.Spec{Formula: formula, SinglePrecision: []string{"lat", "lon"}}, table, solver.Options{}).Summary()
		near(t, formula, estimates(got), estimates(summary(t, formula, table, solver.Options{})), 1e-9)
	}
}
