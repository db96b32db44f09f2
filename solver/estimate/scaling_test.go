package estimate_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestEachGroupIsCentredAndScaledByItsOwnRows(t *testing.T) {
	table := ShiftedPanel(300)
	const usual = "scale(y) ~ g * center(z) + scale(x) + scale(x):center(z)"
	for _, c := range []struct {
		spec    solver.Spec
		options solver.Options
		absent  []string
	}{
		{spec: solver.Spec{Formula: usual}, options: solver.Options{Anova: true}},
		{spec: solver.Spec{Formula: "y ~ 0 + center(z) + scale(z, center=FALSE):g"}},
		{spec: solver.Spec{Formula: "y ~ scale(x):center(z):poly(v, 2)"}},
		{spec: solver.Spec{Formula: "y ~ g/scale(z) + scale(x) * poly(v, 2)"}},
		{spec: solver.Spec{Formula: usual, Weights: "w"}, options: solver.Options{Covariance: solver.HC3}},
		{spec: solver.Spec{Formula: usual}, options: solver.Options{Formula: "scale(y) ~ g:center(z)"}},
		{spec: solver.Spec{Formula: usual}, options: solver.Options{Ridge: 30}},
		{spec: solver.Spec{Formula: usual}, options: solver.Options{Lasso: 0.01, Standardize: true}},
		{spec: solver.Spec{Formula: usual, PartitionBy: "firm"}, options: solver.Options{LassoCV: true, CrossValidate: true}},
		{spec: solver.Spec{Formula: usual, PartitionBy: "firm"}, options: solver.Options{Covariance: solver.Cluster}, absent: []string{FStatistic}}, // more slopes than clusters
		{spec: solver.Spec{Formula: usual + " | firm", PartitionBy: "firm"}},
		{spec: solver.Spec{Formula: usual + " | firm + day", ClusterBy: []string{"day"}}},
		{spec: solver.Spec{Formula: "scale(y) ~ center(z) | scale(x) + scale(x):center(z) ~ scale(v) + scale(v):center(z)"}, options: solver.Options{Covariance: solver.HC1}},
		{spec: solver.Spec{Formula: usual, Loss: multipass.Huber{K: 1.345}}},
		{spec: solver.Spec{Formula: "scale(y) ~ scale(x) * center(z)", Loss: multipass.Quantile{Tau: 0.3}}},
		{spec: solver.Spec{Formula: "event ~ g * center(z) + scale(x)", Loss: multipass.Logistic{}}, options: solver.Options{Covariance: solver.HC1}},
		{spec: solver.Spec{Formula: "event ~ g * scale(z)", Loss: multipass.Poisson{}}, options: solver.Options{Ridge: 3}},
	} {
		t.Run(fmt.Sprint(c.spec.Formula, c.spec.Loss), func(t *testing.T) {
			grouped := c.spec
			grouped.GroupBy = []string{"arm"}
			d, parts, err := solver.SumAll(t.Context(), grouped, table, c.options)
			if err != nil {
				t.Fatal(err)
			}
			plain, options := c.spec, c.options
			plain.Formula, options.Formula = ByHand.Replace(plain.Formula), ByHand.Replace(options.Formula)
			for _, arm := range []string{"a", "b"} {
				rows := Where(table, func(i int) bool { return Column(table, "arm").Strings[i] == arm })
				rows = WithScaled(rows, rows)
				got := Must(d.Solve(t.Context(), parts.Groups()[design.GroupKey(arm)], c.options))
				want := Fitted(t, plain, rows, options)
				sameAnswers(t, got, want, rows, append(Undefined(plain, options), c.absent...))
				if options.LassoCV || options.Lasso > 0 {
					Near(t, "lasso", []float64{got.Summary().Lasso}, []float64{want.Summary().Lasso}, 1e-7)
				}
				if options.CrossValidate {
					Near(t, "cross-validation", []float64{got.Summary().CrossValidationError}, []float64{want.Summary().CrossValidationError}, 1e-7)
				}
			}
		})
	}
}

// sameAnswers compares two fits, and what they say of their rows.
func sameAnswers(t *testing.T, got, want *solver.Fit, rows solver.Table, absent []string) {
	t.Helper()
	const tolerance = 1e-7
	g, w := got.Summary(), want.Summary()
	SameFit(t, g, w, tolerance, absent...)
	gotScores, wantScores := Must(got.Score(t.Context(), rows)), Must(want.Score(t.Context(), rows))
	Near(t, "predictions", gotScores.Values, wantScores.Values, tolerance)
	if miss := floats.Distance(gotScores.Residuals, wantScores.Residuals, 2); !(miss < tolerance) {
		t.Errorf("the residuals differ by %v", miss)
	}
	if diagnosed, err := want.Diagnose(t.Context(), rows); err == nil {
		if len(w.Effects) > 1 || w.Iterations > 0 && math.IsNaN(w.Deviance) { // several effects, and robust losses, give no leverages
			diagnosed.Studentized = slices.Repeat([]float64{Absent}, RowCount(rows))
		}
		Near(t, "studentized residuals", Must(got.Diagnose(t.Context(), rows)).Studentized, diagnosed.Studentized, tolerance)
	}
}

func TestConstantsFollowAddedRows(t *testing.T) {
	table := ShiftedPanel(300)
	spec := solver.Spec{Formula: "scale(y) ~ g * scale(z) + scale(x):center(z)", Weights: "w"}
	d := Must(solver.NewDesign(spec, table))
	got := Must(d.Solve(t.Context(), InBatches(t, Seeded(1), d, table), solver.Options{})).Summary()
	spec.Formula = ByHand.Replace(spec.Formula)
	SameFit(t, got, Fitted(t, spec, WithScaled(table, table), solver.Options{}).Summary(), 1e-10)

	mean, sd := stat.MeanStdDev(Column(table, "z").Numbers, nil)
	if s := got.Scalings[0]; s.Variable != "scale(z)" || len(got.Scalings) != 4 {
		t.Fatalf("the summary lists %v", got.Scalings)
	}
	Near(t, "constants", []float64{got.Scalings[0].Center, got.Scalings[0].Scale}, []float64{mean, sd}, 1e-14)
}

func TestADecayWeighsTheConstants(t *testing.T) {
	table := ShiftedPanel(200)
	weights := Generate(200, func(i int) float64 { return math.Exp2((Column(table, "day").Numbers[i] - 19) / 3) })
	spec := solver.Spec{Formula: "y ~ scale(z)", Time: solver.Time{Column: "day", Step: 1}}
	got := Fitted(t, spec, table, solver.Options{HalfLife: 3}).Summary().Scalings[0]
	mean, variance := stat.PopMeanVariance(Column(table, "z").Numbers, weights)
	unbiased := variance / (1 - floats.Dot(weights, weights)/math.Pow(floats.Sum(weights), 2))
	Near(t, "constants", []float64{got.Center, got.Scale}, []float64{mean, math.Sqrt(unbiased)}, 1e-13)
}

func TestFrequenciesCountInConstantsAndKnots(t *testing.T) {
	table := ShiftedPanel(120)
	w := Column(table, "w").Numbers
	var repeated []int
	for i := range w {
		w[i] = float64(i % 2 * (i % 7))
		repeated = append(repeated, slices.Repeat([]int{i}, int(w[i]))...)
	}
	for _, formula := range []string{"scale(y) ~ g * scale(z)", "y ~ I(scale(z)^2)", "y ~ ns(z, df=4) + bs(x, df=5)"} {
		counted := Fitted(t, solver.Spec{Formula: formula, Weights: "w", FrequencyWeights: true}, table, solver.Options{})
		SameFit(t, counted.Summary(), Summary(t, formula, Take(table, repeated), solver.Options{}), 1e-9)
	}
}

func TestWhatNeverVariesIsAliasedOnceScaled(t *testing.T) {
	table := solver.Table{Numbers("x", 0.1, 0.1, 0.1), Numbers("y", 1, 2, 6)}
	fit := Fitted(t, solver.Spec{Formula: "y ~ scale(x)"}, table, solver.Options{})
	Near(t, "estimates", Estimates(fit.Summary()), []float64{3, Absent}, 1e-15)
	Near(t, "predictions", Must(fit.Predict(t.Context(), solver.Table{Numbers("x", 0.1, 7)}, solver.NoInterval)).Values, []float64{3, Absent}, 1e-15)
}

func TestWhatScalingRefuses(t *testing.T) {
	table := ShiftedPanel(40)
	for _, c := range []struct {
		spec solver.Spec
		kind solver.ErrorKind
		says string
	}{
		{solver.Spec{Formula: "y ~ I(center(z)^2)", GroupBy: []string{"arm"}}, solver.BadFormula, "center(z, 10)"},
		{solver.Spec{Formula: "scale(y) ~ x + offset(v)", GroupBy: []string{"arm"}}, solver.BadFormula, "beside an offset"},
		{solver.Spec{Formula: "center(w) ~ x", Loss: multipass.Poisson{}}, solver.BadSpec, "centred or scaled response"},
		{solver.Spec{Formula: "y ~ center(x):center(z):center(v):center(w)", Limits: solver.Limits{Columns: 8}}, solver.OverLimit, "lower-order terms"},
	} {
		_, err := solver.Regress(t.Context(), c.spec, table, solver.Options{})
		WantError(t, err, c.kind, c.says)
	}
}

func TestPredictSaysWhenASplineExtrapolates(t *testing.T) {
	fit := Fitted(t, solver.Spec{Formula: "y ~ g * bs(x, df=4) + ns(log(z), knots=4.7, Boundary.knots=c(4, 5))"}, Panel(Seeded(1), 100), solver.Options{})
	notes := func(x, z float64, g string) []solver.Note {
		rows := solver.Table{Numbers("x", 0, x), Numbers("z", 110, z), Texts("g", "a", g)}
		return Must(fit.Predict(t.Context(), rows, solver.NoInterval)).Notes
	}
	WantNote(t, notes(9, 110, "a"), note.Extrapolated, "bs(x)")
	WantNote(t, notes(0, 50, "a"), note.Extrapolated, "ns(log(z)) (4 to 5)")
	greatest := slices.Max(Column(Panel(Seeded(1), 100), "x").Numbers)
	if got := slices.Concat(notes(greatest, 110, "a"), notes(9, 110, "unseen")); len(got) > 0 {
		t.Errorf("no value was extrapolated, and the notes are %v", got)
	}
}
