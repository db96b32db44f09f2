package multipass_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestEffectsAndClustersAreFixests(t *testing.T) {
	var answers struct { // from testdata/effects.R
		Numbers map[string][]float64
		Cases   []struct {
			Formula, Covariance, Loss     string
			ClusterBy                     []string
			FirstStage                    float64
			Weighted, Repaired            bool
			Estimates, StdErrors, PValues []float64
		}
	}
	if err := json.Unmarshal(Must(os.ReadFile("testdata/effects.json")), &answers); err != nil {
		t.Fatal(err)
	}
	var table solver.Table
	for name, values := range answers.Numbers {
		table = append(table, Numbers(name, values...))
	}
	for _, want := range answers.Cases {
		t.Run(fmt.Sprint(want.Formula, want.ClusterBy), func(t *testing.T) {
			losses := map[string]design.Loss{"logistic": multipass.Logistic{}, "poisson": multipass.Poisson{}}
			spec := solver.Spec{Formula: want.Formula, ClusterBy: want.ClusterBy, Loss: losses[want.Loss]}
			if want.Weighted {
				spec.Weights = "w"
			}
			o := solver.Options{Covariance: map[string]solver.Covariance{"HC1": solver.HC1}[want.Covariance]}
			s := Fitted(t, spec, table, o).Summary()
			Near(t, "estimates", Estimates(s), want.Estimates, 1e-8)
			Near(t, "standard errors", StdErrors(s), want.StdErrors, 1e-7)
			Near(t, "p-values", Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.PValue }), want.PValues, 1e-5)
			for _, stage := range s.FirstStages {
				Near(t, "the first stage's F", []float64{stage.FStatistic}, []float64{want.FirstStage}, 1e-7)
			}
			if repaired := slices.ContainsFunc(s.Notes, func(n solver.Note) bool { return n.Code == note.Repaired }); repaired != want.Repaired {
				t.Errorf("repaired is %t; the notes are %v", repaired, s.Notes)
			}
		})
	}
}

func TestAbsorbedFitsEqualDummyFits(t *testing.T) {
	SkipIfShort(t)
	dummies := map[string]string{
		"worker":               "factor(worker)",
		"firm^year":            "factor(firm):factor(year)",
		"firm + worker":        "factor(firm) + factor(worker)",
		"worker + firm + year": "factor(worker) + factor(firm) + factor(year)",
	}
	for seed := range 24 {
		rng := Seeded(seed)
		table := Careers(rng, 300+rng.IntN(900), 30+rng.IntN(30), 2+rng.IntN(8), 1+seed%3, []float64{0.5, 0.03}[seed%2])
		spec := []solver.Spec{{}, {Weights: "w"}, {Weights: "count", FrequencyWeights: true}, {}}[seed/6]
		// Every pair of a fitted row's levels with another's, which may not be connected.
		mixed := Take(table, rng.Perm(100))
		copy(Column(mixed, "firm").Numbers, Column(table, "firm").Numbers)
		for _, effects := range slices.Sorted(maps.Keys(dummies)) {
			t.Run(fmt.Sprint(seed, effects), func(t *testing.T) {
				o := solver.Options{Covariance: []solver.Covariance{solver.Classical, solver.HC1, solver.HC2, solver.HC3}[rng.IntN(4)]}
				spec.Formula = "y ~ x + g + x:g + x:z + z | " + effects
				absorbed := Fitted(t, spec, table, o)
				spec.Formula = "y ~ x + g + x:g + x:z + z + " + dummies[effects]
				dummy := Fitted(t, spec, table, o)

				got, want := absorbed.Summary(), dummy.Summary()
				want.Coefficients = slices.DeleteFunc(want.Coefficients, func(c solver.Coefficient) bool { return !slices.Contains(Names(got), c.Name) })
				Near(t, "estimates", Estimates(got), Estimates(want), 1e-7)
				if math.IsNaN(want.Coefficients[0].StdError) {
					// A row that the dummies fit exactly leaves their HC2 and HC3 undefined. It has no say in the slopes.
					leverages := Must(Fitted(t, spec, table, solver.Options{}).Diagnose(t.Context(), table)).Leverages
					rest := Fitted(t, spec, Where(table, func(row int) bool { return leverages[row] < 1-1e-9 }), o).Summary()
					for j := range want.Coefficients {
						want.Coefficients[j].StdError = rest.Coefficients[slices.Index(Names(rest), want.Coefficients[j].Name)].StdError
					}
				}
				Near(t, "standard errors", StdErrors(got), StdErrors(want), 1e-7)
				Near(t, "statistics", []float64{float64(got.Rank), got.Sigma, got.AdjustedRSquared, got.AIC}, []float64{float64(want.Rank), want.Sigma, want.AdjustedRSquared, want.AIC}, 1e-9)
				predicted := Must(dummy.Predict(t.Context(), mixed, solver.NoInterval))
				Near(t, "predictions", Must(absorbed.Predict(t.Context(), mixed, solver.NoInterval)).Values, AbsentAtProblems(predicted, predicted.Values), 1e-10)
			})
		}
	}
}

func TestWhatTheEffectsExplainIsAliased(t *testing.T) {
	SkipIfShort(t)
	for _, mobility := range []float64{0.5, 0.02} {
		table := Careers(Seeded(1), 40_000, 3000, 300, 1, mobility)
		spec := solver.Spec{Formula: "y ~ x + age + I(x + age + firm) + sqrt(worker) | worker + firm + year", Weights: "w"}
		s := Fitted(t, spec, table, solver.Options{}).Summary()
		spec.Formula = "y ~ x | worker + firm + year"
		want := Estimates(Fitted(t, spec, table, solver.Options{}).Summary())
		Near(t, "estimates", Estimates(s), append(want, Absent, Absent, Absent), 1e-10)
		WantNote(t, s.Notes, note.Aliased, "age is a combination of the absorbed worker, firm and year")
	}
}

func TestWeightsFarApartLeaveEveryRowItsFit(t *testing.T) {
	SkipIfShort(t)
	for seed := range 8 {
		rng := Seeded(seed)
		table := Careers(rng, 2000, 300, 20, 1+seed%3, []float64{0.5, 0.05}[seed%2])
		copy(Column(table, "w").Numbers, Generate(2000, func(int) float64 { return math.Pow(10, 13*rng.Float64()) }))
		effects, terms := "firm + year", "factor(firm) + factor(year)"
		if seed >= 4 {
			effects, terms = "firm^year + year + firm", "factor(firm):factor(year)"
		}
		got := Fitted(t, solver.Spec{Formula: "y ~ x + age | worker + " + effects, Weights: "w"}, table, solver.Options{})
		want := Fitted(t, solver.Spec{Formula: "y ~ x + " + terms + " | worker", Weights: "w", PartitionBy: "worker"}, table, solver.Options{})
		Near(t, "estimates", Estimates(got.Summary()), []float64{Estimates(want.Summary())[0], Absent}, 1e-10)
		Near(t, "values", Must(got.Predict(t.Context(), table, solver.NoInterval)).Values, Must(want.Predict(t.Context(), table, solver.NoInterval)).Values, 1e-14)
	}
}

// The response is a sum of effects, so every row is fitted exactly whatever its weight.
func TestFaintRowsAreFittedOrRefused(t *testing.T) {
	for seed := range 40 {
		rng, orders := Seeded(seed), []float64{12, 16, 19, 25, 100}[seed%5]
		table := Careers(rng, 300, 60, 8, 1, []float64{0.5, 0.05}[seed%2])
		worker, firm, y := Column(table, "worker").Numbers, Column(table, "firm").Numbers, Column(table, "y").Numbers
		for i := range y {
			y[i] = 2 + math.Cos(worker[i]) + math.Sqrt(firm[i])
			Column(table, "w").Numbers[i] = math.Pow(10, orders*[]float64{rng.Float64(), math.Mod(0.618*firm[i], 1)}[seed/20])
		}
		fit, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ 1 | worker + firm", Weights: "w"}, table, solver.Options{})
		if err != nil && orders > 16 {
			WantError(t, err, solver.NotConverged, "under weights that are")
			continue
		}
		Near(t, fmt.Sprint("seed ", seed), Must(Must(fit, err).Predict(t.Context(), table, solver.NoInterval)).Values, y, 1e-10)
	}
}

func TestPredictFlagsLevelsThatAreUnseenOrApart(t *testing.T) {
	fit := Fitted(t, solver.Spec{Formula: "y ~ x | worker + firm"}, Careers(Seeded(1), 400, 20, 2, 2, 0.5), solver.Options{})
	rows := solver.Table{Numbers("x", 1, 1, 1, 1), Texts("worker", "0", "0", "99", ""), Numbers("firm", 2, 1, 2, 2)}
	p := Must(fit.Predict(t.Context(), rows, solver.NoInterval))
	reasons := Generate(len(p.Problems), func(i int) infer.Reason { return p.Problems[i].Reason })
	if math.IsNaN(p.Values[0]) || !slices.Equal(reasons, []infer.Reason{infer.NotEstimable, infer.UnseenLevel, infer.MissingValue}) {
		t.Errorf("got %v with %v", p.Values, p.Problems)
	}
}

func TestAFrozenEffectEqualsALiveOne(t *testing.T) {
	table := Careers(Seeded(2), 500, 40, 5, 1, 0.5)
	live := solver.Spec{Formula: "y ~ x * g + z | worker", Weights: "w", PartitionBy: "worker", ClusterBy: []string{"worker"}}
	frozen := live
	frozen.PartitionBy = ""
	d := Must(solver.NewDesign(live, table))
	if _, err := d.Solve(t.Context(), Must(d.Sum(t.Context(), table)), solver.Options{}); err != nil {
		t.Fatal("the live model needs more than its sums:", err)
	}
	tests := []solver.Test{{Hypotheses: []string{"g", "x = 1"}}}
	for _, o := range []solver.Options{
		{Tests: tests}, {Covariance: solver.HC2, Tests: tests}, {Ridge: 3}, {Lasso: 0.1},
		{Covariance: solver.Classical, Formula: "y ~ z + g | worker"}, {Covariance: solver.Classical, Formula: "z ~ x | worker"},
		{Covariance: solver.Classical, Formula: "y ~ x"},
	} {
		got, want := Fitted(t, frozen, table, o), Fitted(t, live, table, o)
		SameFit(t, got.Summary(), want.Summary(), 1e-9, Undefined(live, o)...)
		for i, test := range want.Summary().Tests {
			Near(t, "test", []float64{got.Summary().Tests[i].PValue}, []float64{test.PValue}, 1e-9)
		}
		interval := solver.NoInterval
		if o.Covariance == solver.Classical {
			interval = solver.PredictionInterval
		}
		p, q := Must(got.Predict(t.Context(), table, interval)), Must(want.Predict(t.Context(), table, interval))
		Near(t, "predictions", slices.Concat(p.Values, p.Upper), slices.Concat(q.Values, q.Upper), 1e-10)
	}
}

func TestLevelsSentAsIntegersAreTheSame(t *testing.T) {
	table := Careers(Seeded(3), 9000, 200, 6, 1, 0.3)
	spec := solver.Spec{Formula: "y ~ x | worker + firm^year", ClusterBy: []string{"firm"}}
	want := Fitted(t, spec, table, solver.Options{}).Summary()
	for j, c := range table[:3] {
		scale := []int64{1, -1, 1 << 40}[j]
		table[j] = solver.Column{Name: c.Name, Integers: Generate(9000, func(i int) int64 { return scale * int64(c.Numbers[i]) })}
	}
	SameFit(t, Fitted(t, spec, table, solver.Options{}).Summary(), want, 1e-12)
}

func TestWhatFrozenEffectsCannotDoIsRefused(t *testing.T) {
	table := Careers(Seeded(4), 300, 20, 4, 1, 0.5)
	d, parts := Summed(t, solver.Spec{Formula: "y ~ x * g | worker + firm", ClusterBy: []string{"year"}}, table)
	for _, formula := range []string{"y ~ x | worker", "y ~ x:g | worker + firm"} {
		_, err := d.Solve(t.Context(), parts, solver.Options{Formula: formula, Covariance: solver.Classical})
		WantError(t, err, refusal.Frozen, "a sub-model")
	}
	_, err := d.Solve(t.Context(), parts, solver.Options{Formula: "y ~ x | worker + firm"})
	WantError(t, err, refusal.Frozen, "a sub-model under a robust covariance")
	_, err = d.Solve(t.Context(), Must(d.Sum(t.Context(), table)), solver.Options{})
	WantError(t, err, refusal.Frozen, "only one effect that is the partition_by column")

	for mention, spec := range map[string]solver.Spec{
		"one or two":     {Formula: "y ~ x", ClusterBy: []string{"worker", "firm", "year"}},
		"repeated":       {Formula: "y ~ x", ClusterBy: []string{"firm", "firm"}},
		"linear program": {Formula: "y ~ x | firm", Loss: multipass.Quantile{}},
	} {
		_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
		WantError(t, err, refusal.BadSpec, mention)
	}
}

func TestDegenerateEffectsAndClusters(t *testing.T) {
	table := Careers(Seeded(7), 200, 10, 3, 1, 0.5)
	table = append(table, Numbers("one", slices.Repeat([]float64{1}, 200)...), Numbers("id", Generate(200, func(i int) float64 { return float64(i) })...),
		Numbers("none", slices.Repeat([]float64{math.NaN()}, 200)...))
	for _, c := range []struct{ formula, clusters, note string }{
		{"y ~ 1 | worker + firm", "firm year", note.NoFTest},
		{"y ~ 0", "firm year", note.NoFTest},
		{"y ~ x | worker + one", "one", note.TooFewClusters},
		{"y ~ x | id + firm", "firm", note.NoResidualDF},
		{"y ~ x | worker + none", "firm", note.NoRows},
		{"I(x + age) ~ x | worker + year", "firm year", note.ExactFit},
		{"one ~ x | worker + firm + year", "firm", note.ConstantResponse},
	} {
		t.Run(c.formula, func(t *testing.T) {
			WantNote(t, Fitted(t, solver.Spec{Formula: c.formula, ClusterBy: strings.Fields(c.clusters)}, table, solver.Options{}).Summary().Notes, c.note, "")
		})
	}
}

// Sums of many equal values round the same way each time, which must not pass for variation.
func TestLevelsOfManyRowsKeepTheirDigits(t *testing.T) {
	table := Careers(Seeded(8), 400_000, 3, 2, 1, 0.5)
	for _, formula := range []string{"y ~ x + sqrt(worker + 0.1) | worker", "y ~ x + age | year + worker", "y ~ x + age | year + worker + firm"} {
		s := Summary(t, formula, table, solver.Options{})
		if s.Coefficients[0].Aliased || !s.Coefficients[1].Aliased {
			t.Errorf("%s gave %v", formula, s.Coefficients)
		}
	}
}
