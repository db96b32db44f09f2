package solver_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
)

// lmCase is one answer from testdata/lm.R.
type lmCase struct {
	Formula                        []string
	Weighted                       []bool
	Aliased                        []int
	Estimate, Lower, Fit, F, Anova []float64
	Prediction, Diagnostics        []float64
	HC1, HC2, Cluster              []float64
	StdError                       []float64 `json:"std_error"`
	PValue                         []float64 `json:"p_value"`
	AnovaP                         []float64 `json:"anova_p"`
}

func TestAnswersAreRs(t *testing.T) {
	var file struct {
		Rows  map[string]json.RawMessage
		Cases []lmCase
	}
	if err := json.Unmarshal(Must(os.ReadFile("testdata/lm.json")), &file); err != nil {
		t.Fatal(err)
	}
	table := tableOf(t, file.Rows)
	for i, want := range file.Cases {
		t.Run(want.Formula[0], func(t *testing.T) {
			spec := solver.Spec{Formula: want.Formula[0], PartitionBy: "firm"}
			if want.Weighted[0] {
				spec.Weights = "w"
			}
			d, whole := Summed(t, spec, table)
			want.check(t, d, whole, table)
			want.check(t, d, InBatches(t, Seeded(i), d, table), table)
		})
	}
}

func (want lmCase) check(t *testing.T, d *solver.Design, parts solver.Parts, table solver.Table) {
	const tolerance = 1e-7 // R's own error, on the worse of these designs
	solve := func(o solver.Options) *solver.Fit { return Must(d.Solve(t.Context(), parts, o)) }
	estimated := func(s *solver.Summary, field func(solver.Coefficient) float64) []float64 {
		return Each(slices.DeleteFunc(slices.Clone(s.Coefficients), func(c solver.Coefficient) bool { return c.Aliased }), field)
	}
	stdError := func(c solver.Coefficient) float64 { return c.StdError }

	fit := solve(solver.Options{Anova: true})
	s := fit.Summary()
	for j, c := range s.Coefficients {
		if c.Aliased != slices.Contains(want.Aliased, j) {
			t.Fatalf("%s: aliased is %v, and R aliases %v", c.Name, c.Aliased, want.Aliased)
		}
	}
	Near(t, "estimates", estimated(s, func(c solver.Coefficient) float64 { return c.Estimate }), want.Estimate, tolerance)
	Near(t, "standard errors", estimated(s, stdError), want.StdError, tolerance)
	Near(t, "p-values", estimated(s, func(c solver.Coefficient) float64 { return c.PValue }), want.PValue, tolerance)
	Near(t, "lower ends", estimated(s, func(c solver.Coefficient) float64 { return c.Lower }), want.Lower, tolerance)
	Near(t, "fit", []float64{s.Sigma, s.RSquared, s.AdjustedRSquared, s.LogLikelihood, s.AIC, s.BIC, s.ConditionNumber}, want.Fit, tolerance)
	if want.F != nil || !math.IsNaN(s.FStatistic) {
		Near(t, "F", []float64{s.FStatistic, float64(s.FDF), s.ResidualDF}, want.F, tolerance)
	}
	if len(s.Anova)+len(want.Anova) > 0 {
		Near(t, "ANOVA", Generate(len(s.Anova), func(i int) float64 { return s.Anova[i].SumOfSquares }), want.Anova, tolerance)
		Near(t, "ANOVA p-values", Generate(len(s.Anova), func(i int) float64 { return s.Anova[i].PValue }), want.AnovaP, tolerance)
	}

	p := Must(fit.Predict(t.Context(), withoutWeights(Take(table, []int{0, 1, 2, 3})), solver.PredictionInterval))
	Near(t, "predictions", slices.Concat(p.Upper, p.StdErrors), want.Prediction, tolerance)

	if want.Cluster != nil {
		Near(t, "cluster errors", estimated(solve(solver.Options{Covariance: solver.Cluster}).Summary(), stdError), want.Cluster, tolerance)
	}
	if want.Diagnostics == nil {
		return // some leverage is 1, where R's robust errors are rounding
	}
	for covariance, robust := range map[solver.Covariance][]float64{solver.HC1: want.HC1, solver.HC2: want.HC2} {
		o := solver.Options{Covariance: covariance}
		diagnosis := Must(infer.Diagnose(d.Inner(), o, solve(o).Inner().Only()))
		r := Must(diagnosis.Add(t.Context(), table))
		Near(t, "diagnostics", slices.Concat(r.Leverages[:4], r.Studentized[:4], r.CooksDistances[:4]), want.Diagnostics, tolerance)
		Near(t, "HC errors in one call", estimated(Fitted(t, d.Spec(), table, o).Summary(), stdError), robust, tolerance)
		Near(t, "HC errors", estimated(Must(diagnosis.Summaries(t.Context()))[0], stdError), robust, tolerance)
	}
}

// withoutWeights is for R's prediction intervals, which are for a weight of 1.
func withoutWeights(t solver.Table) solver.Table {
	return slices.DeleteFunc(t, func(c solver.Column) bool { return c.Name == "w" })
}
