package infer_test

import (
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

func TestASubModelCanExplainANumericTerm(t *testing.T) {
	table := Panel(Seeded(1), 200)
	spec := solver.Spec{Formula: "y ~ x * g + z + log(v + 9)", Weights: "w"}
	for _, formula := range []string{"z ~ x * g", "z ~ 0 + x", "log(v + 9) ~ z + x"} {
		for _, o := range []solver.Options{{}, {Ridge: 3}, {Lasso: 0.01}} {
			want := Fitted(t, solver.Spec{Formula: formula, Weights: "w"}, table, o)
			o.Formula = formula
			got := Fitted(t, spec, table, o)
			SameFit(t, got.Summary(), want.Summary(), 1e-10, Undefined(spec, o)...)
			predictions := func(f *solver.Fit) []float64 { return Must(f.Predict(t.Context(), table, solver.NoInterval)).Values }
			Near(t, formula, predictions(got), predictions(want), 1e-10)
		}
	}
	for _, formula := range []string{"x ~ z", "g ~ z", "day ~ z"} {
		_, err := solver.Regress(t.Context(), spec, table, solver.Options{Formula: formula})
		WantError(t, err, solver.BadOptions, "the model's response")
	}
}
