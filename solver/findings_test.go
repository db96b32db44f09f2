package solver_test

import (
	"testing"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

func TestRobustErrorsOfFormat2TakeTheirOrderAlong(t *testing.T) {
	table, o := Panel(Seeded(2), 100), solver.Options{Covariance: solver.HC2}
	spec := solver.Spec{Formula: "y ~ g"}
	_, parts, err := solver.SumAll(t.Context(), spec, table, o)
	for _, sum := range Must(parts, err) {
		stored, fields := sum.Findings(), map[string]cbor.RawMessage{}
		Must(0, cbor.Unmarshal(stored.Data, &fields))
		delete(fields, "Format")
		delete(fields, "LevelOrders")
		stored.Data = Must(cbor.Marshal(fields))
		sum.SetFindings(stored)
		Must(0, infer.KeepLevelOrders(sum))
	}
	spec.LevelOrders = map[string][]string{"g": {"c", "b", "a"}}
	d := Must(solver.NewDesign(spec, table))
	SameFit(t, Must(d.Solve(t.Context(), Moved(d, parts), o)).Summary(), Fitted(t, spec, table, o).Summary(), 1e-10)
}

// No read may panic on what an imported sum says that further passes found.
func FuzzFindings(f *testing.F) {
	table := LossPanel(1, 40)
	cases := []struct {
		spec    solver.Spec
		options solver.Options
	}{
		{solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}, ClusterBy: []string{"firm"}}, solver.Options{}},
		{solver.Spec{Formula: "p ~ x", Loss: multipass.Poisson{}}, solver.Options{Ridge: 1}},
		{solver.Spec{Formula: "p ~ 1 | x ~ v"}, solver.Options{Covariance: solver.HC1}},
		{solver.Spec{Formula: "p ~ x | g"}, solver.Options{Covariance: solver.HC3}},
		{solver.Spec{Formula: "p ~ x | g + firm", ClusterBy: []string{"g", "day"}}, solver.Options{}},
	}
	var totals []*sum.Sum
	for _, c := range cases {
		_, parts, err := solver.SumAll(f.Context(), c.spec, table, c.options)
		total := Must(parts, err)[design.PartKey{}]
		totals = append(totals, total)
		f.Add(total.Findings().Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for i, c := range cases {
			total := totals[i].Clone()
			total.SetFindings(sum.Findings{Pass: 1, Data: data})
			c.options.Tests = []solver.Test{{Hypotheses: []string{"x"}}}
			d := solver.Wrap(total.Design())
			if fit, err := d.Solve(t.Context(), solver.Parts{{}: total}, c.options); err == nil {
				fit.Summary()
				_, _ = fit.Predict(t.Context(), table, solver.ConfidenceInterval)
			}
		}
	})
}
