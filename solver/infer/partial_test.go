package infer_test

import (
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
)

// waves has rows that R can make too, with k = 1:300.
func waves() solver.Table {
	numbers := func(name string, value func(k float64) float64) solver.Column {
		return Numbers(name, Generate(300, func(row int) float64 { return value(float64(row + 1)) })...)
	}
	return solver.Table{
		numbers("k", func(k float64) float64 { return k }),
		numbers("x", func(k float64) float64 { return 5 + 3*math.Sin(k) }),
		numbers("z", func(k float64) float64 { return math.Cos(k*k) + 2 }),
		numbers("d", func(k float64) float64 { return math.Mod(k, 2) }),
		numbers("y", func(k float64) float64 { return math.Exp(math.Sin(k)) + math.Cos(k*k) + math.Sin(k*k*k)/2 + 2 }),
		Texts("g", Generate(300, func(row int) string { return []string{"a", "b", "c"}[(row+1)%3] })...),
		Texts("h", Generate(300, func(row int) string { return []string{"p", "q", "r", "s", "t"}[(row+1)%5] })...),
	}
}

func partialEffects(t *testing.T, spec solver.Spec, o solver.Options) []infer.PartialEffect {
	t.Helper()
	o.PartialEffects = true
	return Fitted(t, spec, waves(), o).Summary().PartialEffects
}

// The expected values are R's predict(type = "terms", se.fit = TRUE), which termplot draws, at the least and
// the greatest x. Those of the absorbed effects are from lm with dummies, and those of the smooth from mgcv.
func TestPartialEffectsAreRs(t *testing.T) {
	for _, c := range []struct {
		spec solver.Spec
		want []float64 // the values, and then the lower ends
	}{
		{solver.Spec{Formula: "y ~ z + ns(x, df=4) + g"}, []float64{-0.91045035, 1.3793101, -1.0116264, 1.2775446}},
		{solver.Spec{Formula: "y ~ z + bs(x, df=5) | g + h"}, []float64{-0.90574969, 1.3764357, -1.0310507, 1.2499264}},
		{solver.Spec{Formula: "y ~ z + ns(x, df=4)", Loss: family.Gamma{}}, []float64{-0.30195726, 0.39903994, -0.34114382, 0.35962815}},
		{solver.Spec{Formula: "y ~ z + s(x)"}, []float64{-0.89748043, 1.3669376, -0.99454583, 1.2695662}},
	} {
		e := partialEffects(t, c.spec, solver.Options{})[0]
		Near(t, c.spec.Formula, []float64{e.Values[0], e.Values[199], e.Lower[0], e.Lower[199]}, c.want, 1e-5)
	}
}

func TestAPartialEffectIsAPredictionLessTheMean(t *testing.T) {
	table := waves()
	mean := func(values []float64) (total float64) {
		for _, x := range values {
			total += x / float64(len(values))
		}
		return total
	}
	for formula, lines := range map[string]int{
		"y ~ x + I(x^2) + log(x)":          1,
		"y ~ poly(x, 3) + z":               1,
		"y ~ 0 + x + pmax(x - 5, 0)":       1,
		"y ~ scale(x) * z + I(x > 5)":      1,
		"y ~ ns(x, df=3) * g + z":          3,
		"y ~ g + g:bs(x, df=4)":            3,
		"y ~ poly(x, 2) * g * z":           3,
		"y ~ rbf(x, c(3, 5, 7), 1) + z":    1,
		"y ~ fourier(x, 4, 2) + center(z)": 1,
		"y ~ x + s(x) + z":                 1,
	} {
		fit := Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{PartialEffects: true})
		effects := slices.DeleteFunc(fit.Summary().PartialEffects, func(e infer.PartialEffect) bool { return e.Input != "x" })
		if len(effects) != lines {
			t.Fatalf("%s has %d curves of x, not %d", formula, len(effects), lines)
		}
		overall := mean(Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values)
		for i, e := range effects {
			at := solver.Table{
				Numbers("x", e.Inputs...),
				Numbers("z", slices.Repeat([]float64{mean(Column(table, "z").Numbers)}, 200)...),
				Texts("g", slices.Repeat([]string{"abc"[i : i+1]}, 200)...),
			}
			Near(t, formula, Generate(200, func(i int) float64 { return overall + e.Values[i] }), Must(fit.Predict(t.Context(), at, solver.NoInterval)).Values, 1e-9)
		}
	}
}

func TestPartialEffectsAreNamedAndOrdered(t *testing.T) {
	var got []string
	for _, e := range partialEffects(t, solver.Spec{Formula: "y ~ log(z) + d + g + I(x^2) + x + k + fourier(k, 7, 1) + g:log(z)"}, solver.Options{}) {
		got = append(got, e.Terms+" of "+e.Input+" "+e.Level)
	}
	want := []string{"I(x^2) + x of x ", "fourier(k, 7) of k ", "log(z) of log(z) g[a]", "log(z) of log(z) g[b]", "log(z) of log(z) g[c]", "k of k "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPartialEffectsSpanTheRowsOfTheFit(t *testing.T) {
	ends := func(spec solver.Spec, o solver.Options) []float64 {
		e := partialEffects(t, spec, o)[0]
		return []float64{e.Inputs[0], e.Inputs[199]}
	}
	steps, window := design.Time{Column: "k", Step: 10}, solver.Options{Window: 100}
	Near(t, "a line", ends(solver.Spec{Formula: "y ~ I(k + 1000)"}, solver.Options{}), []float64{1001, 1300}, 0.002)
	Near(t, "a cubic", ends(solver.Spec{Formula: "y ~ poly(k + 1000, 3)"}, solver.Options{}), []float64{1001, 1300}, 0.002)
	Near(t, "a window's smooth of time", ends(solver.Spec{Formula: "y ~ s(k)", Time: steps}, window), []float64{210, 300}, 0)
	Near(t, "a window's smooth of another input", ends(solver.Spec{Formula: "y ~ s(k + 1000)", Time: steps}, window), []float64{1210, 1300}, 0.01)
	Near(t, "an early smooth", ends(solver.Spec{Formula: "y ~ s(log(k))", Time: steps}, solver.Options{AsOf: new(85.0)}), []float64{0, math.Log(89)}, 0.03)
}

func TestPartialEffectsFollowTheCovarianceAndThePenalty(t *testing.T) {
	spec, robust := solver.Spec{Formula: "y ~ x + z"}, solver.Options{Covariance: covariance.HC3, ConfidenceLevel: 0.9}
	e, slope := partialEffects(t, spec, robust)[0], Fitted(t, spec, waves(), robust).Summary().Coefficients[1]
	Near(t, "the band", []float64{e.Upper[199] / e.Values[199]}, []float64{slope.Upper / slope.Estimate}, 1e-12)
	if e = partialEffects(t, spec, solver.Options{Lasso: 0.01})[0]; math.IsNaN(e.Values[0]) || !math.IsNaN(e.Lower[0]) {
		t.Errorf("a lasso's curve starts at %v, and its band at %v", e.Values[0], e.Lower[0])
	}
	if e = partialEffects(t, solver.Spec{Formula: "y ~ I(x + z) + x + z"}, solver.Options{})[0]; !math.IsNaN(e.Values[0]) {
		t.Errorf("the rows leave the curve open, but it starts at %v", e.Values[0])
	}
}
