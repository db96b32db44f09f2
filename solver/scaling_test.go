package solver_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/multipass"
)

// byHand spells a formula in the columns that withScaled adds.
var byHand = strings.NewReplacer("center(z)", "cz", "scale(z)", "sz", "scale(x)", "sx", "scale(v)", "sv", "scale(y)", "sy", "scale(z, center=FALSE)", "rz")

// withScaled adds to a table its centred and scaled columns, by the constants of the fitted rows.
func withScaled(table, fitted solver.Table) solver.Table {
	scaled := func(name, of string, centre, scale float64) solver.Column {
		x := column(table, of).Numbers
		return numbers(name, generate(len(x), func(i int) float64 { return (x[i] - centre) / scale })...)
	}
	all := slices.Clone(table)
	for _, name := range []string{"x", "z", "v", "y"} {
		mean, sd := stat.MeanStdDev(column(fitted, name).Numbers, nil)
		n := float64(rowCount(fitted))
		all = append(all, scaled("c"+name, name, mean, 1), scaled("s"+name, name, mean, sd), scaled("r"+name, name, 0, math.Sqrt(sd*sd+mean*mean*n/(n-1))))
	}
	return all
}

// shiftedPanel has groups, in column arm, that differ in their means and spreads.
func shiftedPanel(n int) solver.Table {
	table := panel(seeded(7), n)
	z, x, y := column(table, "z").Numbers, column(table, "x").Numbers, column(table, "y").Numbers
	for i := 0; i < n; i += 2 {
		z[i], x[i] = 3*z[i], x[i]/2-4
	}
	return append(table, texts("arm", generate(n, func(i int) string { return "ab"[i%2:][:1] })...),
		numbers("event", generate(n, func(i int) float64 { return math.Round(y[i] - math.Floor(y[i])) })...))
}

func TestEachGroupIsCentredAndScaledByItsOwnRows(t *testing.T) {
	table := shiftedPanel(300)
	const usual = "scale(y) ~ g * center(z) + scale(x) + scale(x):center(z)"
	for _, c := range []struct {
		spec    solver.Spec
		options solver.Options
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
		{spec: solver.Spec{Formula: usual, PartitionBy: "firm"}, options: solver.Options{Covariance: solver.Cluster}},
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
			plain.Formula, options.Formula = byHand.Replace(plain.Formula), byHand.Replace(options.Formula)
			for _, arm := range []string{"a", "b"} {
				rows := where(table, func(i int) bool { return column(table, "arm").Strings[i] == arm })
				rows = withScaled(rows, rows)
				got := must(d.Solve(t.Context(), parts.Groups()[design.GroupKey(arm)], c.options))
				sameAnswers(t, got, fitted(t, plain, rows, options), rows)
			}
		})
	}
}

// sameAnswers compares two fits, and what they say of their rows.
func sameAnswers(t *testing.T, got, want *solver.Fit, rows solver.Table) {
	t.Helper()
	const tolerance = 1e-7
	g, w := got.Summary(), want.Summary()
	if slices.ContainsFunc(estimates(w), math.IsNaN) {
		t.Fatalf("the fit to compare with is aliased: %v", estimates(w))
	}
	sameFit(t, g, w, tolerance)
	near(t, "cross-validation", []float64{g.CrossValidationError, g.Lasso}, []float64{w.CrossValidationError, w.Lasso}, tolerance)
	gotScores, wantScores := must(got.Score(t.Context(), rows)), must(want.Score(t.Context(), rows))
	near(t, "predictions", gotScores.Values, wantScores.Values, tolerance)
	if miss := floats.Distance(gotScores.Residuals, wantScores.Residuals, 2); !(miss < tolerance) {
		t.Errorf("the residuals differ by %v", miss)
	}
	if diagnosed, err := want.Diagnose(t.Context(), rows); err == nil {
		near(t, "studentized residuals", must(got.Diagnose(t.Context(), rows)).Studentized, diagnosed.Studentized, tolerance)
	}
}

func TestConstantsFollowAddedRows(t *testing.T) {
	table := shiftedPanel(300)
	spec := solver.Spec{Formula: "scale(y) ~ g * scale(z) + scale(x):center(z)", Weights: "w"}
	d := must(solver.NewDesign(spec, table))
	got := must(d.Solve(t.Context(), inBatches(t, seeded(1), d, table), solver.Options{})).Summary()
	spec.Formula = byHand.Replace(spec.Formula)
	sameFit(t, got, fitted(t, spec, withScaled(table, table), solver.Options{}).Summary(), 1e-10)

	mean, sd := stat.MeanStdDev(column(table, "z").Numbers, nil)
	if s := got.Scalings[0]; s.Variable != "scale(z)" || len(got.Scalings) != 4 {
		t.Fatalf("the summary lists %v", got.Scalings)
	}
	near(t, "constants", []float64{got.Scalings[0].Center, got.Scalings[0].Scale}, []float64{mean, sd}, 1e-14)
}

func TestEachStepOfAHistoryIsScaledByItsWindow(t *testing.T) {
	table := shiftedPanel(600)
	day := column(table, "day").Numbers
	days := func(from, to float64) solver.Table {
		return where(table, func(i int) bool { return from <= day[i] && day[i] <= to })
	}
	for _, formula := range []string{"scale(y) ~ g * center(z)", "y ~ 0 + scale(x)"} {
		d, parts := summed(t, solver.Spec{Formula: formula, Time: solver.Time{Column: "day", Step: 1}}, table)
		var list estimate.Parts
		for _, key := range slices.Backward(parts.SortedKeys()) {
			list = append(list, estimate.Part{Step: key.Step, Sum: parts[key]})
		}
		history := must(infer.NewHistory(d.Inner(), "", list, 0, solver.Options{Window: 5}))
		var before *solver.Fit
		for now := range 20 {
			step, window := must(history.Next(t.Context())), days(float64(now)-4, float64(now))
			want := fitted(t, solver.Spec{Formula: byHand.Replace(formula)}, withScaled(window, window), solver.Options{})
			near(t, "estimates", estimates(step.Fit.Summary())[1:], estimates(want.Summary())[1:], 1e-9)
			near(t, "sigma", []float64{step.Fit.Summary().Sigma}, []float64{want.Summary().Sigma}, 1e-9)
			if before != nil {
				errors := must(before.Score(t.Context(), withScaled(days(float64(now), float64(now)), days(float64(now)-5, float64(now)-1)))).Residuals
				near(t, "forecast", []float64{step.Forecast.Bias}, []float64{stat.Mean(errors, nil)}, 1e-9)
			}
			before = want
		}
	}
}

func TestADecayWeighsTheConstants(t *testing.T) {
	table := shiftedPanel(200)
	weights := generate(200, func(i int) float64 { return math.Exp2((column(table, "day").Numbers[i] - 19) / 3) })
	spec := solver.Spec{Formula: "y ~ scale(z)", Time: solver.Time{Column: "day", Step: 1}}
	got := fitted(t, spec, table, solver.Options{HalfLife: 3}).Summary().Scalings[0]
	mean, variance := stat.PopMeanVariance(column(table, "z").Numbers, weights)
	unbiased := variance / (1 - floats.Dot(weights, weights)/math.Pow(floats.Sum(weights), 2))
	near(t, "constants", []float64{got.Center, got.Scale}, []float64{mean, math.Sqrt(unbiased)}, 1e-13)
}

func TestFrequenciesCountInConstantsAndKnots(t *testing.T) {
	table := shiftedPanel(120)
	w := column(table, "w").Numbers
	var repeated []int
	for i := range w {
		w[i] = float64(i % 2 * (i % 7))
		repeated = append(repeated, slices.Repeat([]int{i}, int(w[i]))...)
	}
	for _, formula := range []string{"scale(y) ~ g * scale(z)", "y ~ I(scale(z)^2)", "y ~ ns(z, df=4) + bs(x, df=5)"} {
		counted := fitted(t, solver.Spec{Formula: formula, Weights: "w", FrequencyWeights: true}, table, solver.Options{})
		sameFit(t, counted.Summary(), summary(t, formula, take(table, repeated), solver.Options{}), 1e-9)
	}
}

func TestWhatNeverVariesIsAliasedOnceScaled(t *testing.T) {
	table := solver.Table{numbers("x", 0.1, 0.1, 0.1), numbers("y", 1, 2, 6)}
	fit := fitted(t, solver.Spec{Formula: "y ~ scale(x)"}, table, solver.Options{})
	near(t, "estimates", estimates(fit.Summary()), []float64{3, math.NaN()}, 1e-15)
	near(t, "predictions", must(fit.Predict(t.Context(), solver.Table{numbers("x", 0.1, 7)}, solver.NoInterval)).Values, []float64{3, math.NaN()}, 1e-15)
}

func TestWhatScalingRefuses(t *testing.T) {
	table := shiftedPanel(40)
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
		wantError(t, err, c.kind, c.says)
	}
}

func TestConstantsCostNoMoreThanTheirNumber(t *testing.T) {
	for _, term := range []string{"scale(x%d)", "I(scale(x%d)^2)"} {
		allocations := func(n int) float64 {
			rng := seeded(n)
			var table solver.Table = generate(n+1, func(j int) solver.Column {
				return numbers(fmt.Sprint("x", j), generate(20, func(int) float64 { return rng.Float64() })...)
			})
			spec := solver.Spec{Formula: "x0 ~ " + strings.Join(generate(n, func(j int) string { return fmt.Sprintf(term, j+1) }), " + ")}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			must(multipass.Resolve(t.Context(), spec, table.Names(), multipass.Tables(table)))
			runtime.ReadMemStats(&after)
			return float64(after.TotalAlloc - before.TotalAlloc)
		}
		if few, many := allocations(60), allocations(600); many > 15*few {
			t.Errorf("%s: 60 allocate %v bytes, and 600 allocate %v", term, few, many)
		}
	}
}

func TestPredictSaysWhenASplineExtrapolates(t *testing.T) {
	fit := fitted(t, solver.Spec{Formula: "y ~ g * bs(x, df=4) + ns(log(z), knots=4.7, Boundary.knots=c(4, 5))"}, panel(seeded(1), 100), solver.Options{})
	notes := func(x, z float64, g string) []solver.Note {
		rows := solver.Table{numbers("x", 0, x), numbers("z", 110, z), texts("g", "a", g)}
		return must(fit.Predict(t.Context(), rows, solver.NoInterval)).Notes
	}
	wantNote(t, notes(9, 110, "a"), design.NoteExtrapolated, "bs(x)")
	wantNote(t, notes(0, 50, "a"), design.NoteExtrapolated, "ns(log(z)) (4 to 5)")
	greatest := slices.Max(column(panel(seeded(1), 100), "x").Numbers)
	if got := slices.Concat(notes(greatest, 110, "a"), notes(9, 110, "unseen")); len(got) > 0 {
		t.Errorf("no value was extrapolated, and the notes are %v", got)
	}
}
