package estimate_test

import (
	"strings"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

func rounded(x []float64) []float64 {
	return Generate(len(x), func(i int) float64 { return float64(float32(x[i])) })
}

// The oracle is the fit of the shares before they were rounded.
func TestSharesInSinglePrecisionAreAliased(t *testing.T) {
	const n = 200
	rng := Seeded(8)
	a := Generate(n, func(int) float64 { return rng.Float64() / 2 })
	b := Generate(n, func(int) float64 { return rng.Float64() / 2 })
	c := Generate(n, func(i int) float64 { return 1 - a[i] - b[i] })
	exact := append(Panel(Seeded(9), n), Numbers("a", a...), Numbers("b", b...), Numbers("c", c...))
	single := append(Panel(Seeded(9), n), Numbers("a", rounded(a)...), Numbers("b", rounded(b)...), Numbers("c", rounded(c)...))
	for _, formula := range []string{
		"y ~ a + b + c", "y ~ (a + b + c) * g", "y ~ (a + b + c) * x", "y ~ scale(a) + scale(b) + center(c)", "y ~ a + b + c | firm",
	} {
		got := Fitted(t, solver.Spec{Formula: formula, SinglePrecision: []string{"a", "b", "c"}}, single, solver.Options{}).Summary()
		want := Summary(t, formula, exact, solver.Options{})
		for j, c := range want.Coefficients {
			if strings.HasPrefix(c.Name, "c") { // the last share, centred or not, and its products
				want.Coefficients[j].Estimate = Absent
			}
		}
		Near(t, formula, Estimates(got), Estimates(want), 1e-4)
	}
}

func TestSinglePrecisionAliasesNoProductOfNarrowColumns(t *testing.T) {
	const n = 200
	rng := Seeded(10)
	around := func(centre, spread float64) []float64 {
		return Generate(n, func(int) float64 { return centre + spread*rng.NormFloat64() })
	}
	table := append(Panel(rng, n),
		Numbers("lat", rounded(around(48.85, 2e-4))...), Numbers("lon", rounded(around(120.35, 5e-4))...), Numbers("t", around(1.7e9, 60)...))
	for _, formula := range []string{"y ~ lat * lon * t", "y ~ lat * poly(t, 3)", "y ~ poly(lat, 4)", "y ~ lat + I(lat^2)", "y ~ scale(lat) * scale(lon)"} {
		got := Fitted(t, solver.Spec{Formula: formula, SinglePrecision: []string{"lat", "lon"}}, table, solver.Options{}).Summary()
		Near(t, formula, Estimates(got), Estimates(Summary(t, formula, table, solver.Options{})), 1e-9)
	}
}
