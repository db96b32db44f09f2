package multipass_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestSuccessesAndFailuresAreRs(t *testing.T) {
	var answers struct { // from testdata/binomial.R
		Numbers map[string][]float64
		Cases   []struct {
			Weighted                                      bool
			Estimates, Classical, HC3, TwoWay, Statistics []float64
		}
	}
	Must(0, json.Unmarshal(Must(os.ReadFile("testdata/binomial.json")), &answers))
	var table solver.Table
	for name, values := range answers.Numbers {
		table = append(table, Numbers(name, append(values, 0)...)) // a row of no trials does not count
	}
	Column(table, "w").Numbers[60] = 1
	for _, want := range answers.Cases {
		spec := solver.Spec{Formula: "cbind(s, n - s) ~ x + z", Loss: multipass.Logistic{}}
		if want.Weighted {
			spec.Weights = "w"
		}
		s := Fitted(t, spec, table, solver.Options{}).Summary()
		Near(t, "estimates", Estimates(s), want.Estimates, 1e-8)
		Near(t, "classical", StdErrors(s), want.Classical, 1e-8)
		Near(t, "statistics", []float64{s.Deviance, s.NullDeviance, s.AIC, s.BIC, s.ResidualDF}, want.Statistics, 1e-8)
		Near(t, "HC3", StdErrors(Fitted(t, spec, table, solver.Options{Covariance: solver.HC3}).Summary()), want.HC3, 1e-8)

		spec.ClusterBy = []string{"a", "b"}
		s = Fitted(t, spec, table, solver.Options{}).Summary()
		Near(t, "two-way clusters", StdErrors(s), want.TwoWay, 1e-7)
		WantNote(t, s.Notes, note.Repaired, "not positive definite")
	}
}

func TestFrequenciesRepeatSuccessesAndFailures(t *testing.T) {
	table := solver.Table{
		Numbers("s", 1, 3, 4, 7, 0, math.NaN()), Numbers("f", 9, 9, 4, 2, 5, 1), Numbers("x", 1, 2, 3, 4, 2, 2), Texts("g", "a", "a", "a", "a", "b", "a"),
	}
	spec, o := solver.Spec{Formula: "cbind(s, f) ~ .", Loss: multipass.Logistic{}}, solver.Options{Covariance: solver.HC1}
	want := Fitted(t, spec, Take(table, []int{0, 0, 1, 2, 2, 2, 3, 4, 4, 5}), o).Summary()
	spec.Weights, spec.FrequencyWeights = "w", true
	fit := Fitted(t, spec, append(table, Numbers("w", 2, 1, 3, 1, 2, 1)), o)
	SameFit(t, fit.Summary(), want, 1e-8, "g[b]", Sigma, RSquared, FStatistic)

	scored := Must(fit.Score(t.Context(), table))
	Near(t, "residuals", scored.Residuals[3:], []float64{7.0/9 - scored.Values[3], 0, Absent}, 1e-12)
}

func TestTheLaterLevelOfATextResponseIsTheEvent(t *testing.T) {
	x, happened := Numbers("x", 0, 0, 0, 1, 1, 1, 1, 1), []int{1, 0, 0, 1, 1, 1, 0, 2}
	for _, c := range []struct {
		other, event string
		spec         solver.Spec
		formula      string
	}{
		{"No", "Yes", solver.Spec{}, `y == "Yes" ~ x`},
		{"no", "Yes", solver.Spec{}, `y == "Yes" ~ x`},
		{"No", "Yes", solver.Spec{LevelCase: design.LowerCase}, `y == "yes" ~ x`},
		{"9", "10", solver.Spec{}, `y == "10" ~ x`},
		{"a", `b" ~ \`, solver.Spec{}, `y == "b\" ~ \\" ~ x`},
		{"low", "high", solver.Spec{LevelOrders: map[string][]string{"y": {"low", "middle", "high"}}}, `y == "high" ~ x`},
	} {
		y := Texts("y", Generate(8, func(i int) string { return []string{c.other, c.event, ""}[happened[i]] })...)
		c.spec.Formula, c.spec.Loss = "y ~ .", multipass.Logistic{}
		s := Fitted(t, c.spec, solver.Table{x, y}, solver.Options{}).Summary()
		Near(t, c.event, Estimates(s), []float64{math.Log(0.5), math.Log(6)}, 1e-10)
		if s.Formula != c.formula || s.SkippedRows != 1 {
			t.Errorf("got %s with %d rows skipped, want %s with 1", s.Formula, s.SkippedRows, c.formula)
		}
	}
}

func TestAFactorResponseHasAnEvent(t *testing.T) {
	x, happened := Numbers("x", 0, 0, 0, 1, 1, 1, 1), []int{1, 0, 0, 1, 1, 1, 0}
	for want, y := range map[string]solver.Column{
		`y == "Yes" ~ x`: Texts("y", Generate(7, func(i int) string { return []string{"No", "Yes"}[happened[i]] })...),
		`y == 10 ~ x`:    Numbers("y", Generate(7, func(i int) float64 { return []float64{9, 10}[happened[i]] })...),
		`y == -0.5 ~ x`:  Numbers("y", Generate(7, func(i int) float64 { return []float64{-1, -0.5}[happened[i]] })...),
		`factor(y) ~ x`:  {Name: "y", Booleans: Generate(7, func(i int) bool { return happened[i] == 1 })},
	} {
		for _, formula := range []string{"factor(y) ~ x", "as.factor(y) ~ ."} {
			s := Fitted(t, solver.Spec{Formula: formula, Loss: multipass.Logistic{}}, solver.Table{x, y}, solver.Options{}).Summary()
			Near(t, want, Estimates(s), []float64{math.Log(0.5), math.Log(6)}, 1e-10)
			if s.Formula != want {
				t.Errorf("got %s, want %s", s.Formula, want)
			}
		}
	}
}

func TestAResponseThatTheFitCouldNotHaveIsNotScored(t *testing.T) {
	for _, c := range []struct {
		formula        string
		fitted, scored solver.Column
		residuals      []float64
	}{
		{"y ~ 1", Texts("y", "No", "Yes"), Texts("y", "Yes", "No", "Maybe"), []float64{0.5, -0.5, Absent}},
		{"factor(y) ~ 1", Numbers("y", 1, 2), Numbers("y", 2, 1, 0), []float64{0.5, -0.5, Absent}},
		{"y ~ 1", Numbers("y", 0, 1), Numbers("y", 1, 0, 2), []float64{0.5, -0.5, Absent}},
		{`y == "Yes" ~ 1`, Texts("y", "No", "Yes"), Texts("y", "Yes", "No", "Maybe"), []float64{0.5, -0.5, -0.5}},
	} {
		fit := Fitted(t, solver.Spec{Formula: c.formula, Loss: multipass.Logistic{}}, solver.Table{c.fitted}, solver.Options{})
		scored := Must(fit.Score(t.Context(), solver.Table{c.scored}))
		Near(t, c.formula, scored.Values, []float64{0.5, 0.5, 0.5}, 1e-12)
		Near(t, c.formula, scored.Residuals, c.residuals, 1e-12)
	}
}

func TestResponsesThatAreNotBinomialAreRefused(t *testing.T) {
	table := solver.Table{Numbers("s", 1, -1, 2), Numbers("f", 1, -3, 2), Texts("same", "No", "No", "No"), Texts("y", "No", "Yes", "No")}
	for _, c := range []struct {
		formula string
		loss    design.Loss
		kind    solver.ErrorKind
		mention string
	}{
		{"cbind(s, f) ~ 1", multipass.Logistic{}, solver.BadValue, "row 1: the response cbind(s, f) has a negative count"},
		{"cbind(s, f) ~ 1", nil, solver.BadSpec, "needs the logistic loss"},
		{"cbind(s, f) ~ 1", multipass.Poisson{}, solver.BadSpec, "needs the logistic loss"},
		{"cbind(s, f, s) ~ 1", multipass.Logistic{}, solver.BadFormula, "successes and failures"},
		{"s ~ cbind(s, f)", multipass.Logistic{}, solver.BadFormula, "the whole response"},
		{"factor(s) ~ 1", multipass.Logistic{}, solver.BadValue, "must have two levels"},
		{"factor(s) ~ 1", nil, solver.BadSpec, "needs the logistic loss"},
		{"same ~ 1", multipass.Logistic{}, solver.NotConverged, `"No" in every row`},
		{"y ~ 1", multipass.Poisson{}, solver.BadValue, "must be numeric"},
	} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: c.formula, Loss: c.loss}, table, solver.Options{})
		WantError(t, err, c.kind, c.mention)
	}
}
