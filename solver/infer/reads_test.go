package infer_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/plan"
)

func TestSubModelsEqualFreshFits(t *testing.T) {
	table := Panel(Seeded(1), 80)
	d, parts := Summed(t, solver.Spec{Formula: "y ~ poly(z, 3) * g + x * firm"}, table)
	for _, formula := range []string{
		"y ~ 1", "y ~ firm + g", "y ~ z", "y ~ g * poly(z, 2)", "y ~ 0 + x + g", "y ~ z:g", `y ~ C(g, ref="c") + x`, "y ~ firm / x",
	} {
		t.Run(formula, func(t *testing.T) {
			got, want := Must(d.Solve(t.Context(), parts, solver.Options{Formula: formula})).Summary(), Summary(t, formula, table, solver.Options{})
			var absent []string
			if formula == "y ~ 1" {
				absent = []string{FStatistic}
			}
			SameFit(t, got, want, 1e-11, absent...)
			if !slices.Equal(Names(got), Names(want)) {
				t.Errorf("got %v, want %v", Names(got), Names(want))
			}
		})
	}
}

func TestLeaveOneOutResidualsEqualRefits(t *testing.T) {
	for seed, spec := range []solver.Spec{
		{Formula: "y ~ x * g + poly(z, 2)"},
		{Formula: "y ~ 0 + x + z", Weights: "w"},
		{Formula: "y ~ x + g | firm", PartitionBy: "firm", Weights: "w"},
	} {
		table := Panel(Seeded(seed), 40)
		got := Must(Fitted(t, spec, table, solver.Options{}).Diagnose(t.Context(), table))
		want := Generate(40, func(i int) float64 {
			refit := Fitted(t, spec, Where(table, func(row int) bool { return row != i }), solver.Options{})
			return Column(table, "y").Numbers[i] - Must(refit.Predict(t.Context(), Take(table, []int{i}), solver.NoInterval)).Values[0]
		})
		Near(t, spec.Formula, got.LOOResiduals, want, 1e-9)
	}
}

func TestContrastsAndCovarianceMatrixAgree(t *testing.T) {
	table := Panel(Seeded(4), 60)
	for _, covariance := range []solver.Covariance{solver.Classical, solver.Cluster} {
		gap := solver.Contrast{Name: "gap", Weights: map[string]float64{"g[c]": 1, "g[b]": -1}}
		o := solver.Options{Covariance: covariance, CovarianceMatrix: true, Contrasts: []solver.Contrast{gap}}
		s := Fitted(t, solver.Spec{Formula: "y ~ g + z", PartitionBy: "firm"}, table, o).Summary()
		recoded := Fitted(t, solver.Spec{Formula: `y ~ C(g, ref="b") + z`, PartitionBy: "firm"}, table, solver.Options{Covariance: covariance})
		want, got, v := recoded.Summary().Coefficients[2], s.Contrasts[0], mat.NewDense(4, 4, s.CovarianceMatrix)
		Near(t, "contrast", []float64{got.Estimate, got.StdError, got.PValue}, []float64{want.Estimate, want.StdError, want.PValue}, 1e-12)
		Near(t, "its variance", []float64{v.At(1, 1) + v.At(2, 2) - 2*v.At(1, 2)}, []float64{want.StdError * want.StdError}, 1e-12)
	}
	d, parts := Summed(t, solver.Spec{Formula: "y ~ g"}, table)
	_, err := d.Solve(t.Context(), parts, solver.Options{Contrasts: []solver.Contrast{{Name: "c", Weights: map[string]float64{"g[z]": 1}}}})
	WantError(t, err, solver.BadOptions, `"g[z]"`)
}

func TestCollinearity(t *testing.T) {
	table := Panel(Seeded(5), 100)
	s := Summary(t, "y ~ x + v + z", table, solver.Options{VarianceInflation: true, Eigenvalues: true})
	for j, formula := range []string{"x ~ v + z", "v ~ x + z", "z ~ x + v"} {
		want := 1 / (1 - Summary(t, formula, table, solver.Options{}).RSquared)
		Near(t, formula, []float64{s.Coefficients[j+1].VarianceInflation}, []float64{want}, 1e-11)
	}
	Near(t, "trace and condition", []float64{floats.Sum(s.Eigenvalues), math.Sqrt(s.Eigenvalues[0] / s.Eigenvalues[3])},
		[]float64{4, s.ConditionNumber}, 1e-10)
	if len(s.Notes) > 0 {
		t.Errorf("a sound fit has the notes %v", s.Notes)
	}
	s = Summary(t, "y ~ z + x + I(x + v/1000)", table, solver.Options{})
	WantNote(t, s.Notes, note.NearlyCollinear, "x and I(x + v/1000) are")
}

func TestUndefinedStatisticsAreNaNWithANote(t *testing.T) {
	x := Numbers("x", 0.1, 0.2, 0.4, 0.7)
	for name, c := range map[string]struct {
		table     solver.Table
		code      string
		undefined func(*solver.Summary) float64
	}{
		"two rows": {solver.Table{Numbers("x", 1, 2), Numbers("y", 3, 5)}, note.NoResidualDF, func(s *solver.Summary) float64 { return s.Sigma }},
		"exact":    {solver.Table{x, Numbers("y", 0.4, 0.7, 1.3, 2.2)}, note.ExactFit, func(s *solver.Summary) float64 { return s.Coefficients[1].PValue }},
		"constant": {solver.Table{x, Numbers("y", 0.7, 0.7, 0.7, 0.7)}, note.ConstantResponse, func(s *solver.Summary) float64 { return s.RSquared }},
		"no rows":  {solver.Table{Numbers("x", math.NaN()), Numbers("y", 1)}, note.NoRows, func(s *solver.Summary) float64 { return s.Coefficients[0].Estimate }},
		"no slope": {solver.Table{Texts("x", "a", "a", "a"), Numbers("y", 1, 2, 4)}, note.NoFTest, func(s *solver.Summary) float64 { return s.FStatistic }},
	} {
		s := Summary(t, "y ~ x", c.table, solver.Options{})
		WantNote(t, s.Notes, c.code, "")
		if got := c.undefined(s); !math.IsNaN(got) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPredictAnswersEveryRow(t *testing.T) {
	fit := Fitted(t, solver.Spec{Formula: "y ~ log(x) + twin + g"}, solver.Table{
		Numbers("x", 1, 2, 4, 8, 16), Numbers("twin", 0, 0, 1, 1, 1), Texts("g", "a", "a", "b", "b", "b"), Numbers("y", 0, 1, 12, 13, 14),
	}, solver.Options{})
	p := Must(fit.Predict(t.Context(), solver.Table{
		Numbers("x", 32, math.NaN(), 1, 1, -1, 4), Numbers("twin", 1, 0, 0, 1, 0, 0), Texts("g", "b", "a", "new", "a", "a", "a"),
	}, solver.NoInterval))
	Near(t, "values", p.Values, []float64{15, Absent, Absent, Absent, Absent, 2}, 1e-14)
	want := []infer.Reason{infer.MissingValue, infer.UnseenLevel, infer.NotEstimable, infer.InvalidValue}
	for i, reason := range want {
		if len(p.Problems) != len(want) || p.Problems[i].Row != i+1 || p.Problems[i].Reason != reason {
			t.Fatalf("got the problems %v", p.Problems)
		}
	}
}

func TestTextBasisEqualsItsCounts(t *testing.T) {
	const n = 700
	rng := Seeded(6)
	sequences := Generate(n, func(int) string {
		return string(Generate(2+rng.IntN(9), func(int) byte { return "AC"[rng.IntN(2)] }))
	})
	x := Generate(n, func(int) float64 { return 50 + rng.Float64() })
	table := solver.Table{Texts("s", sequences...), Numbers("x", x...), Numbers("y", Generate(n, func(int) float64 { return rng.NormFloat64() })...)}
	for _, pair := range []string{"AA", "AC", "CA", "CC"} {
		table = append(table, Numbers(pair, Generate(n, func(i int) (count float64) {
			for at := range len(sequences[i]) - 1 {
				if sequences[i][at:at+2] == pair {
					count++
				}
			}
			return count
		})...))
	}
	d, _ := Summed(t, solver.Spec{Formula: "y ~ kmers(s, 2) * x"}, table)
	got := Must(d.Solve(t.Context(), InBatches(t, rng, d, table), solver.Options{}))
	want := Fitted(t, solver.Spec{Formula: "y ~ (AA + AC + CA + CC) * x"}, table, solver.Options{})
	SameFit(t, got.Summary(), want.Summary(), 1e-11)
	Near(t, "predictions", Must(got.Predict(t.Context(), table, solver.ConfidenceInterval)).Upper,
		Must(want.Predict(t.Context(), table, solver.ConfidenceInterval)).Upper, 1e-10)
}

func TestAbsorbingEqualsIndicators(t *testing.T) {
	table := Panel(Seeded(7), 70)
	absorbed := Fitted(t, solver.Spec{Formula: "y ~ poly(z, 2) + x | firm", PartitionBy: "firm", Weights: "w"}, table, solver.Options{})
	spelled := Fitted(t, solver.Spec{Formula: "y ~ poly(z, 2) + x + firm", Weights: "w"}, table, solver.Options{})
	got, want := absorbed.Summary(), spelled.Summary()
	want.Coefficients = want.Coefficients[1:4]
	// The F test is of the slopes, beyond the absorbed levels.
	levelsAlone := Fitted(t, solver.Spec{Formula: "y ~ firm", Weights: "w"}, table, solver.Options{}).Summary()
	within := (want.RSquared - levelsAlone.RSquared) / (1 - levelsAlone.RSquared)
	want.FStatistic = within / 3 / ((1 - within) / want.ResidualDF)
	SameFit(t, got, want, 1e-11)
	Near(t, "within R²", []float64{got.WithinRSquared}, []float64{within}, 1e-12)
	Near(t, "intervals", Must(absorbed.Predict(t.Context(), table, solver.PredictionInterval)).Lower,
		Must(spelled.Predict(t.Context(), table, solver.PredictionInterval)).Lower, 1e-11)
}

func TestCrossValidationEqualsRefits(t *testing.T) {
	table := Panel(Seeded(8), 90)
	spec, firms := solver.Spec{Formula: "y ~ poly(z, 2) + g", PartitionBy: "firm", Weights: "w"}, Column(table, "firm").Strings
	for _, o := range []solver.Options{{}, {Ridge: 5}, {Lasso: 0.1}} {
		squares := Generate(len(firms), func(i int) float64 {
			refit := Fitted(t, spec, Where(table, func(row int) bool { return firms[row] != firms[i] }), o)
			return math.Pow(Column(table, "y").Numbers[i]-Must(refit.Predict(t.Context(), Take(table, []int{i}), solver.NoInterval)).Values[0], 2)
		})
		o.CrossValidate = true
		Near(t, "error", []float64{Fitted(t, spec, table, o).Summary().CrossValidationError}, []float64{stat.Mean(squares, Column(table, "w").Numbers)}, 1e-11)
	}
	spec.Formula = "y ~ firm"
	WantNote(t, Fitted(t, spec, table, solver.Options{CrossValidate: true}).Summary().Notes, note.NoCrossValidation, `"f1"`)
}

func TestOptionsAreRefusedByName(t *testing.T) {
	table := Panel(Seeded(9), 20)
	plain := Must(design.New(solver.Spec{Formula: "y ~ x + g"}, table))
	parted := Must(design.New(solver.Spec{Formula: "y ~ x | firm", PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 2}}, table))
	for _, c := range []struct {
		design  *design.Design
		options solver.Options
		mention string
	}{
		{plain, solver.Options{Ridge: -1}, "ridge must be"},
		{plain, solver.Options{Lasso: math.NaN()}, "lasso must be"},
		{plain, solver.Options{ConfidenceLevel: 95}, "confidence_level"},
		{plain, solver.Options{Ridge: 1, Lasso: 1}, "ridge cannot be combined with lasso"},
		{plain, solver.Options{Lasso: 1, MinimumNorm: true}, "lasso cannot be combined with minimum_norm"},
		{plain, solver.Options{RidgeGCV: true, Anova: true}, "anova cannot be combined with ridge_gcv"},
		{plain, solver.Options{L1Ratio: new(0.5)}, "l1_ratio needs lasso"},
		{plain, solver.Options{Window: 3}, "window needs a spec with time"},
		{plain, solver.Options{Covariance: solver.Cluster}, "partition_by"},
		{plain, solver.Options{Contrasts: []solver.Contrast{{Expression: "x = gg[b]"}}}, `"gg[b]"`},
		{plain, solver.Options{Formula: "y ~ x:g"}, "the term x:g"},
		{plain, solver.Options{Formula: "y ~ z"}, "has z"},
		{plain, solver.Options{Formula: "v ~ g"}, "response"},
		{parted, solver.Options{Window: 3}, "multiple"},
		{parted, solver.Options{CrossValidate: true}, "absorbed effect cannot be combined with cross-validation over its own levels"},
		{parted, solver.Options{Ridge: 1, Covariance: solver.Cluster}, "ridge cannot be combined with a robust covariance"},
	} {
		_, err := plan.Check(c.design, c.options)
		WantError(t, err, solver.BadOptions, c.mention)
	}
}
