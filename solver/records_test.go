package solver_test

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"example.com/gramian/solver"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestADesignsRecordServesOnlyTheSumsThatItWasMadeWith(t *testing.T) {
	table, o := Panel(Seeded(1), 100), solver.Options{Covariance: solver.HC1}
	d, parts, err := solver.SumAll(t.Context(), solver.Spec{Formula: "y ~ x"}, table, o)
	hasErrors := func(parts solver.Parts) bool {
		return !math.IsNaN(StdErrors(Must(d.Solve(t.Context(), parts, o)).Summary())[1])
	}
	if !hasErrors(Must(parts, err).Groups()[""]) {
		t.Error("the sums have no HC errors")
	}
	others := Must(d.Sum(t.Context(), Panel(Seeded(2), 100)))
	if hasErrors(others) {
		t.Error("as many other rows have HC errors")
	}
	Must(0, parts.Add(others))
	if hasErrors(parts) {
		t.Error("the sums have HC errors after an addition")
	}
}

func TestRobustErrorsOfFormat2TakeTheirOrderAlong(t *testing.T) {
	table, o := Panel(Seeded(2), 100), solver.Options{Covariance: solver.HC2}
	spec := solver.Spec{Formula: "y ~ g"}
	stored := Record(t, spec, table, o)
	meat := map[string]any{"LeveragePower": 1, "Matrix": []float64(Must(multipass.UnmarshalRecord(stored.Record)).Meats[0].Matrix)}
	findings := map[string]any{"Formula": spec.Formula, "Rows": 100, "Meats": []any{meat}}
	stored.Record = Must(multipass.RecordOfFormat2(Must(cbor.Marshal(findings)), nil))
	spec.LevelOrders = map[string][]string{"g": {"c", "b", "a"}}
	SameFit(t, Must(stored.Solve(t, spec, table, o)).Summary(), Fitted(t, spec, table, o).Summary(), 1e-10)
}

// No read may panic on what an import says that further passes found.
func FuzzRecord(f *testing.F) {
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
		{solver.Spec{Formula: "p ~ x | firm", Loss: multipass.Logistic{}, Time: solver.Time{Column: "day", Step: 1}}, solver.Options{HalfLife: 9}},
		{solver.Spec{Formula: "y ~ x", Loss: multipass.Quantile{}, Time: solver.Time{Column: "day", Step: 1}}, solver.Options{Covariance: solver.NeweyWest}},
		{solver.Spec{Formula: "p ~ x + (x | firm) + (1 | g)", Loss: multipass.Logistic{}}, solver.Options{}},
		{solver.Spec{Formula: "y ~ x + s(v, knots=c(-1, 0, 1)) + (1 | firm)", PartitionBy: "g"}, solver.Options{}},
	}
	var stored []Recorded
	for i, c := range cases {
		stored = append(stored, Record(f, c.spec, table, c.options))
		f.Add(stored[i].Record[:len(stored[i].Record)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		converted, _ := multipass.RecordOfFormat2(data, nil)
		data = binary.LittleEndian.AppendUint32(slices.Clip(data), crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
		for i, c := range cases {
			c.options.Tests = []solver.Test{{Hypotheses: []string{"x"}}}
			for _, record := range [][]byte{data, converted} {
				if fit, err := (Recorded{Sums: stored[i].Sums, Record: record}).Solve(t, c.spec, table, c.options); err == nil {
					fit.Summary()
					_, _ = fit.Predict(t.Context(), table, infer.Extras{Interval: solver.ConfidenceInterval})
				}
			}
		}
	})
}
