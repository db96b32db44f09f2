package infer_test

import (
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestRobustErrorsFollowTheirLevelsIntoAnotherOrder(t *testing.T) {
	table := Panel(Seeded(1), 300)
	orders := []map[string][]string{nil, {"g": {"c", "b", "a"}}, {"g": {"absent", "b"}, "firm": {"f4", "f2"}}}
	for _, spec := range []solver.Spec{
		{Formula: "y ~ g"},
		{Formula: "y ~ g * poly(z, 2) + firm + I(2 * z)", Weights: "w"},
		{Formula: "y ~ g * scale(z)"},
		{Formula: "y ~ 0 + g/x + firm"},
		{Formula: "y ~ x * g | firm", PartitionBy: "firm"},
		{Formula: "y ~ g | x ~ v + firm"},
	} {
		o := solver.Options{Covariance: solver.HC1}
		for _, from := range orders {
			spec.LevelOrders = from
			stored := Record(t, spec, table, o)
			for _, spec.LevelOrders = range orders {
				got := Must(stored.Solve(t, spec, table, o)).Summary()
				want := Fitted(t, spec, table, o).Summary()
				SameFit(t, got, want, 1e-8, append(Undefined(spec, o), "I(2 * z)")...)
				for i, stage := range want.FirstStages {
					Near(t, "first stage", []float64{got.FirstStages[i].FStatistic}, []float64{stage.FStatistic}, 1e-8)
				}
			}
		}
	}
}

func TestAFrozenFitIsNotReadInAnotherOrderOfLevels(t *testing.T) {
	table := LossPanel(1, 100)
	for _, spec := range []solver.Spec{
		{Formula: "p ~ g", Loss: multipass.Logistic{}},
		{Formula: "y ~ g", ClusterBy: []string{"firm"}},
		{Formula: "y ~ g | firm"},
	} {
		stored := Record(t, spec, table, solver.Options{})
		spec.LevelOrders = map[string][]string{"g": {"c", "b", "a"}}
		_, err := stored.Solve(t, spec, table, solver.Options{})
		WantError(t, err, refusal.Frozen, "another order of levels")
	}
}
