package solver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
)

func robustSummary(t *testing.T, spec solver.Spec, table solver.Table, covariance solver.Covariance) *solver.Summary {
	t.Helper()
	o := solver.Options{Covariance: covariance}
	d, parts := Summed(t, spec, table)
	diagnosis := Must(infer.Diagnose(d.Inner(), o, Must(d.Solve(t.Context(), parts, o)).Inner().Only()))
	Must(diagnosis.Add(t.Context(), table))
	return Must(diagnosis.Summaries(t.Context()))[0]
}

// With one cluster in each arm, the residuals of each cluster add up to 0.
func TestRobustErrorsThatAreOnlyRoundingAreAbsent(t *testing.T) {
	table := Panel(Seeded(1), 60)
	fit := Fitted(t, solver.Spec{Formula: "y ~ g", PartitionBy: "g"}, table, solver.Options{Covariance: solver.Cluster})
	s := fit.Summary()
	Near(t, "errors and F", append(StdErrors(s), s.FStatistic), []float64{Absent, Absent, Absent, Absent}, 0)
	WantNote(t, s.Notes, note.NoRobustErrors, "g[b]")
	WantNote(t, Must(fit.Predict(t.Context(), table, solver.ConfidenceInterval)).Notes, note.NoIntervals, "clusters")

	Column(table, "g").Strings[0] = "A lone row"
	s = robustSummary(t, solver.Spec{Formula: "y ~ g"}, table, solver.HC1)
	if got := StdErrors(s); !math.IsNaN(got[0]) || slices.ContainsFunc(got[1:], math.IsNaN) {
		t.Errorf("only the intercept rests on one row, but the errors are %v", got)
	}
}

func TestRobustErrorsIgnoreTheUnitsOfWeights(t *testing.T) {
	table, spec := Panel(Seeded(2), 60), solver.Spec{Formula: "y ~ x + g", Weights: "w"}
	want, w := StdErrors(robustSummary(t, spec, table, solver.HC3)), slices.Clone(Column(table, "w").Numbers)
	for _, unit := range []float64{1e-190, 1e190} {
		copy(Column(table, "w").Numbers, Generate(len(w), func(i int) float64 { return unit * w[i] }))
		Near(t, fmt.Sprint(unit), StdErrors(robustSummary(t, spec, table, solver.HC3)), want, 1e-12)
	}
}

func TestALoneAbsorbedRowChangesNoRobustError(t *testing.T) {
	table, spec := Panel(Seeded(3), 60), solver.Spec{Formula: "y ~ x + z | firm", PartitionBy: "firm", Weights: "w"}
	Column(table, "firm").Strings[0] = "lone"
	Near(t, "HC3", StdErrors(robustSummary(t, spec, table, solver.HC3)),
		StdErrors(robustSummary(t, spec, Where(table, func(row int) bool { return row > 0 }), solver.HC3)), 1e-12)
}

func TestFrequencyWeightsEqualRepeatedRows(t *testing.T) {
	table := Panel(Seeded(2), 30)
	var copies []int
	for row, w := range Column(table, "w").Numbers {
		copies = append(copies, slices.Repeat([]int{row}, int(w))...)
	}
	for _, covariance := range []solver.Covariance{solver.Classical, solver.Cluster, solver.HC1, solver.HC3} {
		o := solver.Options{Covariance: covariance}
		diagnose := func(spec solver.Spec, table solver.Table) *solver.Summary {
			spec.Formula, spec.PartitionBy = "y ~ x + z", "firm"
			d, parts := Summed(t, spec, table)
			diagnosis := Must(infer.Diagnose(d.Inner(), o, Must(d.Solve(t.Context(), parts, o)).Inner().Only()))
			Must(diagnosis.Add(t.Context(), table))
			return Must(diagnosis.Summaries(t.Context()))[0]
		}
		SameFit(t, diagnose(solver.Spec{Weights: "w", FrequencyWeights: true}, table), diagnose(solver.Spec{}, Take(table, copies)), 1e-11)
	}
}

func TestRobustErrorsNeedTheFittedRows(t *testing.T) {
	table := Panel(Seeded(3), 500)
	o := solver.Options{Covariance: solver.HC3}
	d, parts := Summed(t, solver.Spec{Formula: "y ~ x + g"}, table)
	fit := Must(d.Solve(t.Context(), parts, o))
	WantNote(t, fit.Summary().Notes, note.NoRobustErrors, "second pass")
	changed := func(change func(solver.Table)) solver.Table {
		clone := Where(table, func(int) bool { return true })
		change(clone)
		return clone
	}
	for name, rows := range map[string][]solver.Table{
		"one fewer":  {Where(table, func(row int) bool { return row > 0 })},
		"twice":      {table, table},
		"none":       {},
		"a stranger": {table, Take(changed(func(c solver.Table) { Column(c, "g").Strings[0] = "new" }), []int{0})},
		"one nudged": {changed(func(c solver.Table) { Column(c, "x").Numbers[7] += 1e-4 })},
		"two swapped": {changed(func(c solver.Table) {
			y := Column(c, "y").Numbers
			y[0], y[1] = y[1], y[0]
		})},
	} {
		t.Run(name, func(t *testing.T) {
			diagnosis := Must(infer.Diagnose(d.Inner(), o, fit.Inner().Only()))
			for _, table := range rows {
				Must(diagnosis.Add(t.Context(), table))
			}
			_, err := diagnosis.Summaries(t.Context())
			WantError(t, err, refusal.RowsDiffer, "exactly the rows")
		})
	}
}

func TestDiagnoseUnderSeveralEffectsGivesResidualsAndHC1(t *testing.T) {
	table, o := Careers(Seeded(6), 400, 30, 4, 1, 0.5), solver.Options{Covariance: solver.HC1}
	spec := solver.Spec{Formula: "y ~ x | worker + firm"}
	d, parts := Summed(t, spec, table)
	fit := Must(d.Solve(t.Context(), parts, solver.Options{}))
	diagnosis := Must(infer.Diagnose(d.Inner(), o, fit.Inner().Only()))
	Near(t, "residuals", Must(diagnosis.Add(t.Context(), table)).Residuals, Must(fit.Score(t.Context(), table)).Residuals, 1e-12)
	SameFit(t, Must(diagnosis.Summaries(t.Context()))[0], Fitted(t, spec, table, o).Summary(), 1e-12)
}
