package infer_test

import (
	"math"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

func tests(hypotheses ...string) solver.Options {
	return solver.Options{Tests: []solver.Test{{Hypotheses: hypotheses}}}
}

// The classical Wald test is the F test of the fit against the restricted one.
func TestJointTestsEqualNestedFits(t *testing.T) {
	table := Panel(Seeded(2), 90)
	for i := range 90 {
		Column(table, "z").Numbers[i] += 2000
	}
	for restricted, hypotheses := range map[string][]string{
		"y ~ x + v + poly(z, 3)":              {"g"},
		"y ~ x + v + g":                       {"poly(z,3)"},
		"y ~ x + I(1 * v)":                    {"poly(z, 3), `g[b]` = 0,g[c]"},
		"y ~ I(x + v) + poly(z, 3)":           {"x = v", "g[b]", "g[c] = 0", "g[b] = g[c]"},
		"I(y - v) ~ I(x + 2 * v) + g + z":     {"v = 2 * x + 1", "z^2", "z^3"},
		"y ~ 0 + x + v + poly(z, 3) + I(0*x)": {"(Intercept)", "g"},
	} {
		full, small := Summary(t, "y ~ x + v + g + poly(z, 3)", table, tests(hypotheses...)), Summary(t, restricted, table, solver.Options{})
		rss := func(s *solver.Summary) float64 { return s.Sigma * s.Sigma * s.ResidualDF }
		df, got := small.ResidualDF-full.ResidualDF, full.Tests[0]
		Near(t, restricted, []float64{float64(got.DF), got.FStatistic}, []float64{df, (rss(small) - rss(full)) / df / (full.Sigma * full.Sigma)}, 1e-8)
	}
	s := Summary(t, "y ~ x", table, tests("x = 1", "2 * x = 3"))
	WantNote(t, s.Notes, note.NoTest, "contradict")
	WantNote(t, Summary(t, "y ~ x + I(2*x)", table, tests("I(2*x) = 1")).Notes, note.NoTest, "aliased")
}

func TestRobustTestsAgreeWithTheSummary(t *testing.T) {
	o := solver.Options{Covariance: solver.Cluster, Tests: []solver.Test{{Hypotheses: []string{"x", "z"}}, {Hypotheses: []string{"x"}}}}
	s := Fitted(t, solver.Spec{Formula: "y ~ x + z", PartitionBy: "firm"}, Panel(Seeded(3), 90), o).Summary()
	x := s.Coefficients[1]
	Near(t, "tests", []float64{s.Tests[0].FStatistic, s.Tests[0].PValue, s.Tests[1].FStatistic, s.Tests[1].PValue},
		[]float64{s.FStatistic, s.FPValue, x.TValue * x.TValue, x.PValue}, 1e-10)
}

// Weights are relative, so scaling them all changes no interval.
func TestPredictionIntervalsUseTheRowsWeight(t *testing.T) {
	table := Panel(Seeded(4), 40)
	want := Must(Fitted(t, solver.Spec{Formula: "y ~ x"}, table, solver.Options{}).Predict(t.Context(), table, solver.PredictionInterval))
	weights := Column(table, "w").Numbers
	for i := range weights {
		weights[i] = 200
	}
	fit := Fitted(t, solver.Spec{Formula: "y ~ x", Weights: "w"}, table, solver.Options{})
	got := Must(fit.Predict(t.Context(), table, solver.PredictionInterval))
	Near(t, "upper ends", got.Upper, want.Upper, 1e-13)
	if len(got.Notes) > 0 {
		t.Errorf("got the notes %v", got.Notes)
	}
	WantNote(t, Must(fit.Predict(t.Context(), solver.Table{Column(table, "x")}, solver.PredictionInterval)).Notes, note.UnitWeight, `"w"`)

	weights[0] = math.NaN()
	got = Must(fit.Predict(t.Context(), Take(table, []int{0, 1}), solver.PredictionInterval))
	Near(t, "without a weight", []float64{got.Values[0], got.Upper[0], got.Upper[1]}, []float64{want.Values[0], Absent, want.Upper[1]}, 1e-13)
	WantNote(t, got.Notes, note.NoIntervals, "weight")
}

func TestOneRowGivesRidgeNoInterval(t *testing.T) {
	for _, formula := range []string{"y ~ x", "y ~ 0 + x"} {
		for _, y := range []float64{0, 5} {
			table := solver.Table{Numbers("x", 3), Numbers("y", y)}
			p := Must(Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{Ridge: 1}).Predict(t.Context(), table, solver.PredictionInterval))
			Near(t, formula, []float64{p.Lower[0], p.Upper[0]}, []float64{Absent, Absent}, 0)
			WantNote(t, p.Notes, note.NoIntervals, "rows")
		}
	}
}
