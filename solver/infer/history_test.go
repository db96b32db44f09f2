package infer_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/plan"
)

// stepOf returns rows of the levels a and b, and then one for each of the others.
func stepOf(step int, others ...string) solver.Table {
	rng := rand.New(rand.NewPCG(uint64(step), 1))
	levels := append(slices.Repeat([]string{"a", "b"}, 8), others...)
	table := solver.Table{{Name: "t"}, {Name: "x"}, {Name: "y"}, {Name: "g", Strings: levels}}
	for _, level := range levels {
		x := 500 + rng.NormFloat64()
		for j, value := range []float64{float64(step), x, x + 100*float64(level[0]) + rng.NormFloat64()} {
			table[j].Numbers = append(table[j].Numbers, value)
		}
	}
	return table
}

func secondStep(t *testing.T, spec solver.Spec, o plan.Options, first, second solver.Table) (before *infer.Fit, step *infer.Step) {
	spec.Time = solver.Time{Column: "t", Step: 1}
	d := Must(solver.NewDesign(spec, first))
	var list estimate.Parts
	for _, table := range []solver.Table{first, second} {
		parts := Must(d.Sum(t.Context(), table))
		for _, key := range parts.SortedKeys() {
			list = append(list, estimate.Part{Step: key.Step, Label: key.Label, Sum: parts[key]})
		}
	}
	history := Must(infer.NewHistory(list[0].Sum.Design(), "", list, 0, o))
	return Must(history.Next(t.Context())).Fit, Must(history.Next(t.Context()))
}

func TestAForecastIsOfTheRowsThatPredictAnswers(t *testing.T) {
	for _, spec := range []solver.Spec{
		{Formula: "y ~ x + g"}, {Formula: "y ~ 0 + g * x"}, {Formula: "y ~ g / poly(x, 2)"}, {Formula: "y ~ scale(x) * g"}, {Formula: "y ~ x | g", PartitionBy: "g"},
	} {
		for _, others := range [][]string{nil, {"c"}, {"c", "d"}, {"c", "d", "d"}} {
			rows := stepOf(1, others...)
			before, step := secondStep(t, spec, plan.Options{}, stepOf(0), rows)
			var bias, squares float64
			for _, e := range Must(before.Predict(t.Context(), rows, infer.Extras{Scores: true})).Residuals[:16] {
				bias, squares = bias+e/16, squares+e*e/16
			}
			got := step.Forecast
			if got == nil || got.Rows != 16 || !(math.Abs(got.Bias-bias) < 1e-9) {
				t.Fatalf("%s with %v: got %+v, want the bias %v", spec.Formula, others, got, bias)
			}
			if len(others) == 3 && spec.PartitionBy == "" {
				if !math.IsNaN(got.RMSE) {
					t.Errorf("%s: a sum cannot give the RMSE %v", spec.Formula, got.RMSE)
				}
			} else if !(math.Abs(got.RMSE-math.Sqrt(squares)) < 1e-9) {
				t.Errorf("%s with %v: got the RMSE %v, want %v", spec.Formula, others, got.RMSE, math.Sqrt(squares))
			}
			if noted := notes(step, `"c" in column "g", so the forecast is of 16 of`); noted != (others != nil) {
				t.Errorf("%s with %v: got the notes %v", spec.Formula, others, step.Fit.Summary().Notes)
			}
		}
	}
}

func TestAColdStartForecastsNewLevelsFromItsPrior(t *testing.T) {
	for _, formula := range []string{"y ~ x + g", "y ~ 0 + g * x", "y ~ g / poly(x, 2)", "y ~ scale(x) * g", `y ~ x * C(g, ref="d")`} {
		rows := stepOf(1, "c", "d", "d")
		before, step := secondStep(t, solver.Spec{Formula: formula}, plan.Options{Ridge: 2, ColdStart: true}, stepOf(0), rows)
		var bias, squares float64
		for _, e := range Must(before.Predict(t.Context(), rows, infer.Extras{Scores: true})).Residuals {
			bias, squares = bias+e/19, squares+e*e/19
		}
		got := step.Forecast
		if got == nil || got.Rows != 19 || !(math.Abs(got.Bias-bias)+math.Abs(got.RMSE-math.Sqrt(squares)) < 1e-7) || notes(step, "") {
			t.Errorf("%s: got %+v, want the bias %v and the RMSE %v", formula, got, bias, math.Sqrt(squares))
		}
	}
}

func TestAMissingForecastHasANote(t *testing.T) {
	for cause, spec := range map[string]solver.Spec{
		`"c" in column "g"`:        {Formula: "y ~ x + g", Weights: "x"},
		"cannot predict some rows": {Formula: "y ~ x + I(t + 1)"},
	} {
		_, step := secondStep(t, spec, plan.Options{}, stepOf(0), stepOf(1, "c"))
		if step.Forecast != nil || !notes(step, cause+", so there is no forecast") {
			t.Errorf("%s: got %+v and the notes %v", spec.Formula, step.Forecast, step.Fit.Summary().Notes)
		}
	}
}

func notes(step *infer.Step, mention string) bool {
	return slices.ContainsFunc(step.Fit.Summary().Notes, func(n note.Note) bool {
		return n.Code == note.NoForecast && strings.Contains(n.Message, mention)
	})
}
