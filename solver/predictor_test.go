package solver_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
)

// Written as numbers, the levels' columns take none of the shortcuts for levels.
func TestManyLevelsFitAndPredictAsTheirIndicatorsDo(t *testing.T) {
	const levels, n = 70, 500
	rng := Seeded(1)
	level := Generate(n, func(i int) int { return i % levels })
	table := append(Panel(rng, n),
		Texts("f", Generate(n, func(i int) string { return fmt.Sprintf("%02d", level[i]) })...),
		Numbers("size", Generate(n, func(i int) float64 { return float64(level[i] % 7) })...))
	indicators := ""
	for l := 1; l < levels; l++ {
		table = append(table, Numbers(fmt.Sprint("d", l), Generate(n, func(i int) float64 { return float64(1 - min(1, max(level[i]-l, l-level[i]))) })...))
		indicators = fmt.Sprint(indicators, " + d", l)
	}
	rows := Take(table, rng.Perm(n)[:20])
	Column(rows, "size").Numbers[0]++ // which least squares cannot tell from the levels
	for _, o := range []solver.Options{{}, {Ridge: 0.1}, {MinimumNorm: true}} {
		fit := Fitted(t, solver.Spec{Formula: "y ~ z + size + f + x"}, table, o).Inner()
		want := Must(Fitted(t, solver.Spec{Formula: "y ~ x + z + size" + indicators}, table, o).Predict(t.Context(), rows, solver.ConfidenceInterval))
		if o.Ridge == 0 {
			want.Values[0], want.StdErrors[0] = Absent, Absent
		}
		for _, fit := range []*infer.Fit{fit, fit.ForPredictions(true)} {
			got := Must(fit.Predict(t.Context(), rows, infer.Extras{Interval: solver.ConfidenceInterval}))
			Near(t, "values", got.Values, want.Values, 1e-12)
			Near(t, "standard errors", got.StdErrors, want.StdErrors, 1e-12)
		}
		small := fit.ForPredictions(false)
		Near(t, "values alone", Must(small.Predict(t.Context(), rows, infer.Extras{})).Values[1:], want.Values[1:], 1e-12)
		if small.Bytes() > fit.Bytes()/2 {
			t.Errorf("a fit of %d bytes keeps %d for predictions", fit.Bytes(), small.Bytes())
		}
	}
}

func TestPredictRoutesRowsToGroups(t *testing.T) {
	d, parts := Summed(t, solver.Spec{Formula: "y ~ x", GroupBy: []string{"a", "b"}}, solver.Table{
		Texts("a", "p", "p", "p", "p", ""), {Name: "b", Integers: []int64{7, 7, 8, 8, 8}}, Numbers("x", 0, 1, 0, 1, 2), Numbers("y", 0, 1, 0, -1, 9),
	})
	table := solver.Table{Texts("a", "p", "p", "q", ""), Numbers("b", 8, 7, 7, 7), Numbers("x", 5, 5, 5, 5)}
	predictor := Must(infer.NewPredictor(d.Inner(), table, infer.Extras{}, solver.Options{}))
	for _, group := range predictor.Groups() {
		fits := infer.Fits{}
		if parts := parts.Groups()[group]; parts != nil {
			fits = Must(d.Solve(t.Context(), parts, solver.Options{})).Inner().Only()
		}
		if err := predictor.Answer(t.Context(), []string{group}, fits); err != nil {
			t.Fatal(err)
		}
	}
	p := predictor.Prediction()
	Near(t, "values", p.Values, []float64{-5, 5, Absent, Absent}, 1e-15)
	if p.Problems[0].Reason != infer.UnknownGroup || p.Problems[1].Reason != infer.MissingValue || parts.Skipped() != 1 {
		t.Errorf("got the problems %v and %d skipped rows", p.Problems, parts.Skipped())
	}
	keys, rows, err := d.Inner().Groups(table)
	if err != nil || keys[0] != design.GroupKey("p", "8") || !slices.Equal(rows, []int32{0, 1, 2, -1}) {
		t.Errorf("got the groups %q, %v, %v", keys, rows, err)
	}
}

func TestEachStepOfAHistoryIsScaledByItsWindow(t *testing.T) {
	table := ShiftedPanel(600)
	day := Column(table, "day").Numbers
	days := func(from, to float64) solver.Table {
		return Where(table, func(i int) bool { return from <= day[i] && day[i] <= to })
	}
	for _, formula := range []string{"scale(y) ~ g * center(z)", "y ~ 0 + scale(x)"} {
		d, parts := Summed(t, solver.Spec{Formula: formula, Time: solver.Time{Column: "day", Step: 1}}, table)
		var list estimate.Parts
		for _, key := range slices.Backward(parts.SortedKeys()) {
			list = append(list, estimate.Part{Step: key.Step, Sum: parts[key]})
		}
		history := Must(infer.NewHistory(d.Inner(), "", list, 0, solver.Options{Window: 5}))
		var before *solver.Fit
		for now := range 20 {
			step, window := Must(history.Next(t.Context())), days(float64(now)-4, float64(now))
			want := Fitted(t, solver.Spec{Formula: ByHand.Replace(formula)}, WithScaled(window, window), solver.Options{})
			slopes := func(s *solver.Summary) []float64 {
				return Estimates(s)[slices.Index(Names(s), "(Intercept)")+1:]
			}
			Near(t, "slopes", slopes(step.Fit.Summary()), slopes(want.Summary()), 1e-9)
			Near(t, "sigma", []float64{step.Fit.Summary().Sigma}, []float64{want.Summary().Sigma}, 1e-9)
			if before != nil {
				errors := Must(before.Score(t.Context(), WithScaled(days(float64(now), float64(now)), days(float64(now)-5, float64(now)-1)))).Residuals
				Near(t, "forecast", []float64{step.Forecast.Bias}, []float64{stat.Mean(errors, nil)}, 1e-9)
			}
			before = want
		}
	}
}
