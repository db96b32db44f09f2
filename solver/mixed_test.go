package solver_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
)

var (
	mixedAnswers = flag.String("mixed", "testdata/mixed.json", "the output of testdata/mixed.R")
	denseSeeds   = flag.Int("mixed-seeds", 60, "how many mixed fits to compare with a dense computation")
)

// mixedAnswer is what lme4 or mgcv says of a fit. Each has only some of the lists.
type mixedAnswer struct {
	Formula, Weights, Loss string

	Criterion, Sigma, AIC, Deviance   []float64
	Estimates, StdErrors, DF, PValues []float64
	StdDevs, Correlations, EDF        []float64
	Predictions, PredictionErrors     []float64
	Effects, EffectErrors, Joint      []float64
}

type mixedTable struct {
	Columns map[string]json.RawMessage
	Fits    []mixedAnswer
}

func readMixed(t *testing.T) (tables []mixedTable) {
	if err := json.Unmarshal(Must(os.ReadFile(*mixedAnswers)), &tables); err != nil {
		t.Fatal(err)
	}
	return tables
}

func (m mixedTable) table() (table solver.Table) {
	for name, values := range m.Columns {
		column := solver.Column{Name: name}
		if json.Unmarshal(values, &column.Numbers) != nil {
			column.Numbers = nil
			_ = json.Unmarshal(values, &column.Strings)
		}
		table = append(table, column)
	}
	return table
}

var mixedLosses = map[string]solver.Loss{
	"logistic": family.Logistic{}, "probit": family.Probit{}, "poisson": family.Poisson{}, "quasipoisson": family.QuasiPoisson{},
	"negative binomial": family.NegativeBinomial{}, "gamma": family.Gamma{},
}

func TestMixedFitsAreRs(t *testing.T) {
	for i, drawn := range readMixed(t) {
		table := drawn.table()
		for _, want := range drawn.Fits {
			t.Run(fmt.Sprint(i, " ", want.Formula, " ", want.Loss), func(t *testing.T) {
				got := answerMixed(t, table, want)
				// R's searches stop sooner than ours, and most of all where a variance nears 0.
				within := func(what string, got, want []float64, tolerance float64) {
					if want != nil && !slices.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= tolerance*(math.Abs(w)+0.1) }) {
						t.Errorf("%s:\n got %v\nwant %v", what, got, want)
					}
				}
				within("criterion", got.Criterion, want.Criterion, 1e-7)
				within("AIC", got.AIC, want.AIC, 1e-7)
				within("deviance", got.Deviance, want.Deviance, 1e-4)
				within("sigma", got.Sigma, want.Sigma, 1e-5)
				within("estimates", got.Estimates, want.Estimates, 1e-4)
				within("standard errors", got.StdErrors, want.StdErrors, 1e-4)
				within("degrees of freedom", got.DF, want.DF, 1e-3)
				within("p-values", got.PValues, want.PValues, 1e-3)
				within("standard deviations", got.StdDevs, want.StdDevs, 1e-4)
				within("correlations", got.Correlations, want.Correlations, 1e-4)
				within("edf", got.EDF, want.EDF, 1e-3)
				within("predictions", got.Predictions, want.Predictions, 1e-4)
				within("their errors", got.PredictionErrors, want.PredictionErrors, 1e-3)
				within("the first school's effects", got.Effects, want.Effects, 1e-4)
				within("their errors", got.EffectErrors, want.EffectErrors, 1e-4)
				within("joint test", got.Joint, want.Joint, 1e-3)
			})
		}
	}
}

func answerMixed(t *testing.T, table solver.Table, want mixedAnswer) (got mixedAnswer) {
	spec := solver.Spec{Formula: want.Formula, Weights: want.Weights, Loss: mixedLosses[want.Loss]}
	fit := Fitted(t, spec, table, solver.Options{})
	s := fit.Summary()
	got.Criterion, got.Sigma, got.AIC, got.Deviance = []float64{s.REMLCriterion}, []float64{s.Sigma}, []float64{s.AIC}, []float64{s.Deviance}
	got.Estimates, got.StdErrors = Estimates(s), StdErrors(s)
	got.DF = Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.DF })
	got.PValues = Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.PValue })
	for _, term := range s.RandomEffects {
		got.StdDevs, got.Correlations = append(got.StdDevs, term.StdDevs...), append(got.Correlations, term.Correlations...)
	}
	slices.Sort(got.StdDevs) // lme4 has the terms in another order
	slices.Sort(got.Correlations)
	for _, smooth := range s.Smooths {
		got.EDF = append(got.EDF, smooth.EDF)
	}
	predicted := Must(fit.PredictLink(t.Context(), Take(table, []int{0, 1, 2, 3}), solver.ConfidenceInterval))
	got.Predictions, got.PredictionErrors = predicted.Values, predicted.StdErrors
	if want.Joint == nil {
		return got
	}
	first := Must(fit.ListEffects("school")).At(0)
	got.Effects, got.EffectErrors = slices.Sorted(slices.Values(first.Estimates)), slices.Sorted(slices.Values(first.StdErrors))
	var slopes solver.Test
	for _, name := range Names(s)[1:] {
		slopes.Hypotheses = append(slopes.Hypotheses, name+" = 0")
	}
	joint := Fitted(t, spec, table, solver.Options{Tests: []solver.Test{slopes}}).Summary().Tests[0]
	got.Joint = []float64{joint.FStatistic, joint.DenominatorDF}
	return got
}
