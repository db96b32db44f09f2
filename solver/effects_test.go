package solver_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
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
	if err := json.Unmarshal(must(os.ReadFile("testdata/effects.json")), &answers); err != nil {
		t.Fatal(err)
	}
	var table solver.Table
	for name, values := range answers.Numbers {
		table = append(table, numbers(name, values...))
	}
	for _, want := range answers.Cases {
		t.Run(fmt.Sprint(want.Formula, want.ClusterBy), func(t *testing.T) {
			losses := map[string]design.Loss{"logistic": multipass.Logistic{}, "poisson": multipass.Poisson{}}
			spec := solver.Spec{Formula: want.Formula, ClusterBy: want.ClusterBy, Loss: losses[want.Loss]}
			if want.Weighted {
				spec.Weights = "w"
			}
			o := solver.Options{Covariance: map[string]solver.Covariance{"HC1": solver.HC1}[want.Covariance]}
			s := fitted(t, spec, table, o).Summary()
			near(t, "estimates", estimates(s), want.Estimates, 1e-8)
			near(t, "standard errors", stdErrors(s), want.StdErrors, 1e-7)
			near(t, "p-values", each(s.Coefficients, func(c solver.Coefficient) float64 { return c.PValue }), want.PValues, 1e-5)
			for _, stage := range s.FirstStages {
				near(t, "the first stage's F", []float64{stage.FStatistic}, []float64{want.FirstStage}, 1e-7)
			}
			if repaired := slices.ContainsFunc(s.Notes, func(n solver.Note) bool { return n.Code == design.NoteRepaired }); repaired != want.Repaired {
				t.Errorf("repaired is %t; the notes are %v", repaired, s.Notes)
			}
		})
	}
}

// careers is workers at firms, in so many islands that nobody moves between.
// Each worker moves with the given probability, and only to the next firm.
func careers(rng *rand.Rand, n, workers, firms, islands int, mobility float64) solver.Table {
	worker := generate(n, func(int) float64 { return float64(rng.IntN(workers)) })
	firm := generate(n, func(i int) float64 {
		home := int(worker[i]) / islands
		if rng.Float64() < mobility {
			home++
		}
		return float64(home%firms*islands + int(worker[i])%islands)
	})
	year := generate(n, func(int) float64 { return float64(2000 + rng.IntN(4)) })
	x := generate(n, func(i int) float64 { return rng.NormFloat64() + math.Sin(worker[i]) + firm[i]/4 })
	z := generate(n, func(i int) float64 { return 1e6 + rng.NormFloat64() + year[i] })
	return solver.Table{
		numbers("worker", worker...), numbers("firm", firm...), numbers("year", year...), numbers("x", x...), numbers("z", z...),
		numbers("y", generate(n, func(i int) float64 { return x[i] - z[i] + math.Cos(worker[i]) + firm[i] + rng.NormFloat64() })...),
		numbers("w", generate(n, func(int) float64 { return math.Exp(2 * rng.NormFloat64()) })...),
		numbers("count", generate(n, func(int) float64 { return float64(1 + rng.IntN(3)) })...),
		numbers("age", generate(n, func(i int) float64 { return year[i] - 1950.1 - math.Sqrt(worker[i]) })...),
		texts("g", generate(n, func(int) string { return string(rune('a' + rng.IntN(3))) })...),
	}
}

func TestAbsorbedFitsEqualDummyFits(t *testing.T) {
	dummies := map[string]string{
		"worker":               "factor(worker)",
		"firm^year":            "factor(firm):factor(year)",
		"firm + worker":        "factor(firm) + factor(worker)",
		"worker + firm + year": "factor(worker) + factor(firm) + factor(year)",
	}
	for seed := range 24 {
		rng := seeded(seed)
		table := careers(rng, 300+rng.IntN(900), 30+rng.IntN(30), 2+rng.IntN(8), 1+seed%3, []float64{0.5, 0.03}[seed%2])
		spec := []solver.Spec{{}, {Weights: "w"}, {Weights: "count", FrequencyWeights: true}, {}}[seed/6]
		// Every pair of a fitted row's levels with another's, which may not be connected.
		mixed := take(table, rng.Perm(100))
		copy(column(mixed, "firm").Numbers, column(table, "firm").Numbers)
		for _, effects := range slices.Sorted(maps.Keys(dummies)) {
			t.Run(fmt.Sprint(seed, effects), func(t *testing.T) {
				o := solver.Options{Covariance: []solver.Covariance{solver.Classical, solver.HC1, solver.HC2, solver.HC3}[rng.IntN(4)]}
				spec.Formula = "y ~ x + g + x:g + x:z + z | " + effects
				absorbed := fitted(t, spec, table, o)
				spec.Formula = "y ~ x + g + x:g + x:z + z + " + dummies[effects]
				dummy := fitted(t, spec, table, o)

				got, want := absorbed.Summary(), dummy.Summary()
				want.Coefficients = slices.DeleteFunc(want.Coefficients, func(c solver.Coefficient) bool { return !slices.Contains(names(got), c.Name) })
				near(t, "estimates", estimates(got), estimates(want), 1e-7)
				if math.IsNaN(want.Coefficients[0].StdError) {
					// A row that the dummies fit exactly leaves their HC2 and HC3 undefined. It has no say in the slopes.
					leverages := must(must(infer.Diagnose(must(solver.NewDesign(spec, table)).Inner(), solver.Options{}, dummy.Inner().Only())).Add(t.Context(), table)).Leverages
					rest := fitted(t, spec, where(table, func(row int) bool { return leverages[row] < 1-1e-9 }), o).Summary()
					for j := range want.Coefficients {
						want.Coefficients[j].StdError = rest.Coefficients[slices.Index(names(rest), want.Coefficients[j].Name)].StdError
					}
				}
				near(t, "standard errors", stdErrors(got), stdErrors(want), 1e-7)
				near(t, "statistics", []float64{float64(got.Rank), got.Sigma, got.AdjustedRSquared, got.AIC}, []float64{float64(want.Rank), want.Sigma, want.AdjustedRSquared, want.AIC}, 1e-9)
				near(t, "predictions", must(absorbed.Predict(t.Context(), mixed, solver.NoInterval)).Values, must(dummy.Predict(t.Context(), mixed, solver.NoInterval)).Values, 1e-10)
			})
		}
	}
}

func TestWhatTheEffectsExplainIsAliased(t *testing.T) {
	for _, mobility := range []float64{0.5, 0.02} {
		table := careers(seeded(1), 40_000, 3000, 300, 1, mobility)
		spec := solver.Spec{Formula: "y ~ x + age + I(x + age + firm) + sqrt(worker) | worker + firm + year", Weights: "w"}
		s := fitted(t, spec, table, solver.Options{}).Summary()
		spec.Formula = "y ~ x | worker + firm + year"
		want := estimates(fitted(t, spec, table, solver.Options{}).Summary())
		near(t, "estimates", estimates(s), append(want, math.NaN(), math.NaN(), math.NaN()), 1e-10)
		wantNote(t, s.Notes, design.NoteAliased, "age is a combination of the absorbed worker, firm and year")
	}
}

func TestWeightsFarApartLeaveEveryRowItsFit(t *testing.T) {
	for seed := range 8 {
		rng := seeded(seed)
		table := careers(rng, 2000, 300, 20, 1+seed%3, []float64{0.5, 0.05}[seed%2])
		copy(column(table, "w").Numbers, generate(2000, func(int) float64 { return math.Pow(10, 13*rng.Float64()) }))
		effects, terms := "firm + year", "factor(firm) + factor(year)"
		if seed >= 4 {
			effects, terms = "firm^year + year + firm", "factor(firm):factor(year)"
		}
		got := fitted(t, solver.Spec{Formula: "y ~ x + age | worker + " + effects, Weights: "w"}, table, solver.Options{})
		want := fitted(t, solver.Spec{Formula: "y ~ x + " + terms + " | worker", Weights: "w", PartitionBy: "worker"}, table, solver.Options{})
		near(t, "estimates", estimates(got.Summary()), []float64{estimates(want.Summary())[0], math.NaN()}, 1e-10)
		near(t, "values", must(got.Predict(t.Context(), table, solver.NoInterval)).Values, must(want.Predict(t.Context(), table, solver.NoInterval)).Values, 1e-14)
	}
}

// The response is a sum of effects, so every row is fitted exactly whatever its weight.
func TestFaintRowsAreFittedOrRefused(t *testing.T) {
	for seed := range 40 {
		rng, orders := seeded(seed), []float64{12, 16, 19, 25, 100}[seed%5]
		table := careers(rng, 300, 60, 8, 1, []float64{0.5, 0.05}[seed%2])
		worker, firm, y := column(table, "worker").Numbers, column(table, "firm").Numbers, column(table, "y").Numbers
		for i := range y {
			y[i] = 2 + math.Cos(worker[i]) + math.Sqrt(firm[i])
			column(table, "w").Numbers[i] = math.Pow(10, orders*[]float64{rng.Float64(), math.Mod(0.618*firm[i], 1)}[seed/20])
		}
		fit, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ 1 | worker + firm", Weights: "w"}, table, solver.Options{})
		if err != nil && orders > 16 {
			wantError(t, err, solver.NotConverged, "under weights that run from")
			continue
		}
		near(t, fmt.Sprint("seed ", seed), must(must(fit, err).Predict(t.Context(), table, solver.NoInterval)).Values, y, 1e-10)
	}
}

func TestPredictFlagsLevelsThatAreUnseenOrApart(t *testing.T) {
	fit := fitted(t, solver.Spec{Formula: "y ~ x | worker + firm"}, careers(seeded(1), 400, 20, 2, 2, 0.5), solver.Options{})
	rows := solver.Table{numbers("x", 1, 1, 1, 1), texts("worker", "0", "0", "99", ""), numbers("firm", 2, 1, 2, 2)}
	p := must(fit.Predict(t.Context(), rows, solver.NoInterval))
	reasons := generate(len(p.Problems), func(i int) infer.Reason { return p.Problems[i].Reason })
	if math.IsNaN(p.Values[0]) || !slices.Equal(reasons, []infer.Reason{infer.NotEstimable, infer.UnseenLevel, infer.MissingValue}) {
		t.Errorf("got %v with %v", p.Values, p.Problems)
	}
}

func TestAFrozenEffectEqualsALiveOne(t *testing.T) {
	table := careers(seeded(2), 500, 40, 5, 1, 0.5)
	live := solver.Spec{Formula: "y ~ x * g + z | worker", Weights: "w", PartitionBy: "worker", ClusterBy: []string{"worker"}}
	frozen := live
	frozen.PartitionBy = ""
	if d, _ := summed(t, live, table); d.Inner().Frozen() != "" {
		t.Fatal(d.Inner().Frozen())
	}
	tests := []solver.Test{{Hypotheses: []string{"g", "x = 1"}}}
	for _, o := range []solver.Options{
		{Tests: tests}, {Covariance: solver.HC2, Tests: tests}, {Ridge: 3}, {Lasso: 0.1},
		{Covariance: solver.Classical, Formula: "y ~ z + g | worker"}, {Covariance: solver.Classical, Formula: "z ~ x | worker"},
		{Covariance: solver.Classical, Formula: "y ~ x"},
	} {
		got, want := fitted(t, frozen, table, o), fitted(t, live, table, o)
		sameFit(t, got.Summary(), want.Summary(), 1e-9)
		for i, test := range want.Summary().Tests {
			near(t, "test", []float64{got.Summary().Tests[i].PValue}, []float64{test.PValue}, 1e-9)
		}
		interval := solver.NoInterval
		if o.Covariance == solver.Classical {
			interval = solver.PredictionInterval
		}
		p, q := must(got.Predict(t.Context(), table, interval)), must(want.Predict(t.Context(), table, interval))
		near(t, "predictions", slices.Concat(p.Values, p.Upper), slices.Concat(q.Values, q.Upper), 1e-10)
	}
}

// Each group's fit is that of its rows alone, however tables cut them and spell their levels.
func TestGroupsOfEffectsEqualFitsApart(t *testing.T) {
	table := careers(seeded(3), 9000, 200, 6, 1, 0.3)
	for row := 0; row < 9000; row += 97 {
		column(table, []string{"x", "worker", "year"}[row%3]).Numbers[row] = math.NaN()
	}
	for i := range column(table, "worker").Numbers {
		column(table, "worker").Numbers[i] *= -1e12
	}
	first, second := where(table, func(row int) bool { return row < 5000 }), where(table, func(row int) bool { return row >= 5000 })
	second[0] = texts("worker", generate(4000, func(i int) string {
		return strings.TrimPrefix(strconv.FormatFloat(second[0].Numbers[i]+0, 'f', 0, 64), "NaN")
	})...)
	spec := solver.Spec{Formula: "y ~ x + z | worker + firm", ClusterBy: []string{"worker", "year"}, Weights: "w"}
	grouped := spec
	grouped.GroupBy = []string{"g"}
	d := must(solver.NewDesign(grouped, table))
	groups := must(multipass.Sum(t.Context(), d.Inner(), multipass.Tables(first, second), solver.Options{})).Groups()
	for _, g := range []string{"a", "b", "c"} {
		own := where(table, func(row int) bool { return column(table, "g").Strings[row] == g })
		sameFit(t, must(d.Solve(t.Context(), groups[g], solver.Options{})).Summary(), fitted(t, spec, own, solver.Options{}).Summary(), 1e-9)
	}
}

func TestLevelsSentAsIntegersAreTheSame(t *testing.T) {
	table := careers(seeded(3), 9000, 200, 6, 1, 0.3)
	spec := solver.Spec{Formula: "y ~ x | worker + firm^year", ClusterBy: []string{"firm"}}
	want := fitted(t, spec, table, solver.Options{}).Summary()
	for j, c := range table[:3] {
		scale := []int64{1, -1, 1 << 40}[j]
		table[j] = solver.Column{Name: c.Name, Integers: generate(9000, func(i int) int64 { return scale * int64(c.Numbers[i]) })}
	}
	sameFit(t, fitted(t, spec, table, solver.Options{}).Summary(), want, 1e-12)
}

func TestDiagnoseUnderSeveralEffectsGivesResidualsAndHC1(t *testing.T) {
	table, o := careers(seeded(6), 400, 30, 4, 1, 0.5), solver.Options{Covariance: solver.HC1}
	spec := solver.Spec{Formula: "y ~ x | worker + firm"}
	d, parts := summed(t, spec, table)
	fit := must(d.Solve(t.Context(), parts, solver.Options{}))
	diagnosis := must(infer.Diagnose(d.Inner(), o, fit.Inner().Only()))
	near(t, "residuals", must(diagnosis.Add(t.Context(), table)).Residuals, must(fit.Score(t.Context(), table)).Residuals, 1e-12)
	sameFit(t, must(diagnosis.Summaries())[0], fitted(t, spec, table, o).Summary(), 1e-12)
}

func TestWhatFrozenEffectsCannotDoIsRefused(t *testing.T) {
	table := careers(seeded(4), 300, 20, 4, 1, 0.5)
	d, parts := summed(t, solver.Spec{Formula: "y ~ x * g | worker + firm", ClusterBy: []string{"year"}}, table)
	for _, formula := range []string{"y ~ x | worker", "y ~ x:g | worker + firm"} {
		_, err := d.Solve(t.Context(), parts, solver.Options{Formula: formula, Covariance: solver.Classical})
		wantError(t, err, design.Frozen, "a sub-model")
	}
	_, err := d.Solve(t.Context(), parts, solver.Options{Formula: "y ~ x | worker + firm"})
	wantError(t, err, design.Frozen, "cluster covariance")
	_, err = d.Solve(t.Context(), must(d.Sum(t.Context(), table)), solver.Options{})
	wantError(t, err, design.Frozen, "only one effect that is the partition_by column")

	for mention, spec := range map[string]solver.Spec{
		"one or two":  {Formula: "y ~ x", ClusterBy: []string{"worker", "firm", "year"}},
		"repeated":    {Formula: "y ~ x", ClusterBy: []string{"firm", "firm"}},
		"time is for": {Formula: "y ~ x | firm", Time: solver.Time{Column: "year", Step: 1}},
		"no use":      {Formula: "y ~ x", ClusterBy: []string{"firm"}, PartitionBy: "year"},
		"cluster_by":  {Formula: "y ~ x", ClusterBy: []string{"firm"}, Loss: multipass.Huber{}},
	} {
		_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
		wantError(t, err, design.BadSpec, mention)
	}
}

func TestDegenerateEffectsAndClusters(t *testing.T) {
	table := careers(seeded(7), 200, 10, 3, 1, 0.5)
	table = append(table, numbers("one", slices.Repeat([]float64{1}, 200)...), numbers("id", generate(200, func(i int) float64 { return float64(i) })...),
		numbers("none", slices.Repeat([]float64{math.NaN()}, 200)...))
	for _, c := range []struct{ formula, clusters, note string }{
		{"y ~ 1 | worker + firm", "firm year", design.NoteNoFTest},
		{"y ~ 0", "firm year", design.NoteNoFTest},
		{"y ~ x | worker + one", "one", design.NoteTooFewClusters},
		{"y ~ x | id + firm", "firm", design.NoteNoResidualDF},
		{"y ~ x | worker + none", "firm", design.NoteNoRows},
		{"I(x + age) ~ x | worker + year", "firm year", design.NoteExactFit},
		{"one ~ x | worker + firm + year", "firm", design.NoteConstantResponse},
	} {
		t.Run(c.formula, func(t *testing.T) {
			wantNote(t, fitted(t, solver.Spec{Formula: c.formula, ClusterBy: strings.Fields(c.clusters)}, table, solver.Options{}).Summary().Notes, c.note, "")
		})
	}
}

// Sums of many equal values round the same way each time, which must not pass for variation.
func TestLevelsOfManyRowsKeepTheirDigits(t *testing.T) {
	table := careers(seeded(8), 400_000, 3, 2, 1, 0.5)
	for _, formula := range []string{"y ~ x + sqrt(worker + 0.1) | worker", "y ~ x + age | year + worker", "y ~ x + age | year + worker + firm"} {
		s := summary(t, formula, table, solver.Options{})
		if s.Coefficients[0].Aliased || !s.Coefficients[1].Aliased {
			t.Errorf("%s gave %v", formula, s.Coefficients)
		}
	}
}
