package solver_test

import (
	"testing"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
)

// moved returns the parts as another design reads them from a store.
func moved(to *solver.Design, parts solver.Parts) solver.Parts {
	decoded := solver.Parts{}
	for key, sum := range parts {
		decoded[key] = must(to.UnmarshalSum(must(sum.MarshalBinary())))
	}
	return decoded
}

func TestRobustErrorsFollowTheirLevelsIntoAnotherOrder(t *testing.T) {
	table := panel(seeded(1), 300)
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
			_, parts, err := solver.SumAll(t.Context(), spec, table, o)
			for _, spec.LevelOrders = range orders {
				d := must(solver.NewDesign(spec, table))
				got := must(d.Solve(t.Context(), moved(d, must(parts, err)), o)).Summary()
				want := fitted(t, spec, table, o).Summary()
				sameFit(t, got, want, 1e-8)
				for i, stage := range want.FirstStages {
					near(t, "first stage", []float64{got.FirstStages[i].FStatistic}, []float64{stage.FStatistic}, 1e-8)
				}
			}
		}
	}
}

func TestRobustErrorsOfFormat2TakeTheirOrderAlong(t *testing.T) {
	table, o := panel(seeded(2), 100), solver.Options{Covariance: solver.HC2}
	spec := solver.Spec{Formula: "y ~ g"}
	_, parts, err := solver.SumAll(t.Context(), spec, table, o)
	for _, sum := range must(parts, err) {
		stored, fields := sum.Findings(), map[string]cbor.RawMessage{}
		must(0, cbor.Unmarshal(stored.Data, &fields))
		delete(fields, "Format")
		delete(fields, "LevelOrders")
		stored.Data = must(cbor.Marshal(fields))
		sum.SetFindings(stored)
		must(0, infer.KeepLevelOrders(sum))
	}
	spec.LevelOrders = map[string][]string{"g": {"c", "b", "a"}}
	d := must(solver.NewDesign(spec, table))
	sameFit(t, must(d.Solve(t.Context(), moved(d, parts), o)).Summary(), fitted(t, spec, table, o).Summary(), 1e-10)
}

func TestAFrozenFitIsNotReadInAnotherOrderOfLevels(t *testing.T) {
	table := lossPanel(1, 100)
	for _, spec := range []solver.Spec{
		{Formula: "p ~ g", Loss: multipass.Logistic{}},
		{Formula: "y ~ g", ClusterBy: []string{"firm"}},
		{Formula: "y ~ g | firm"},
	} {
		_, parts := summed(t, spec, table)
		spec.LevelOrders = map[string][]string{"g": {"c", "b", "a"}}
		d := must(solver.NewDesign(spec, table))
		_, err := d.Solve(t.Context(), moved(d, parts), solver.Options{})
		wantError(t, err, design.Frozen, "another order of levels")
	}
}
