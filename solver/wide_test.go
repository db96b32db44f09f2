package solver_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// yesNo returns text columns f0, f1 and so on, which spell each row's number in binary.
func yesNo(columns, rows int, number func(row int) uint64) solver.Table {
	values := generate(rows, number)
	return generate(columns, func(j int) solver.Column {
		return texts(fmt.Sprint("f", j), generate(rows, func(i int) string { return []string{"no", "yes"}[values[i]>>j&1] })...)
	})
}

func TestAFactorialFitsTheMeanOfEachCell(t *testing.T) {
	const factors, cells = 7, 128
	rng := seeded(1)
	y := generate(2*cells, func(int) float64 { return 10 + rng.Float64() })
	table := append(yesNo(factors, 2*cells, func(row int) uint64 { return uint64(row) }), numbers("y", y...))
	spec := solver.Spec{Formula: "y ~ " + strings.Join(table.Names()[:factors], " * ")}
	d := must(solver.NewDesign(spec, table))
	fit := must(d.Solve(t.Context(), inBatches(t, rng, d, table), solver.Options{}))
	means := generate(2*cells, func(i int) float64 { return (y[i%cells] + y[i%cells+cells]) / 2 })
	near(t, "predictions", must(fit.Predict(t.Context(), table, solver.NoInterval)).Values, means, 1e-14)

	spec.Limits.Columns = cells
	near(t, "at the limit", estimates(fitted(t, spec, table, solver.Options{}).Summary()), estimates(fit.Summary()), 1e-12)
	table[0].Strings[0] = "maybe"
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
	wantError(t, err, solver.OverLimit, "192 coefficients")
}

// crossed has factors whose first levels are rare or late, and no row with both g = c and firm = f2.
func crossed(rng *rand.Rand) solver.Table {
	table := append(panel(rng, 900), yesNo(2, 900, func(int) uint64 { return rng.Uint64() })...)
	g, firm, x := column(table, "g").Strings, column(table, "firm").Strings, column(table, "x").Numbers
	table = append(table, numbers("event", generate(900, func(int) float64 { return float64(rng.IntN(2)) })...))
	return where(table, func(i int) bool { return (g[i] != "c" || firm[i] != "f2") && (g[i] != "a" || x[i] > 0) })
}

// The limit decides whether a sum leaves out its base levels, and must change no answer.
func TestAWideSumAnswersAsOneOfEveryLevel(t *testing.T) {
	days := solver.Time{Column: "day", Step: 1}
	for seed, c := range []struct {
		spec    solver.Spec
		options solver.Options
	}{
		{spec: solver.Spec{Formula: "y ~ g * firm * f0", Weights: "w"}, options: solver.Options{Anova: true}},
		{spec: solver.Spec{Formula: "y ~ 0 + g * firm + f0 * f1"}},
		{spec: solver.Spec{Formula: "y ~ (g + f0 + I(v > 0)) ^ 2 * poly(z, 2)"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * scale(z) + firm/x"}, options: solver.Options{Ridge: 2, Standardize: true}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * kmers(f1, 3) + factor(day)"}},
		{spec: solver.Spec{Formula: "y ~ g * firm * x"}, options: solver.Options{Formula: `y ~ C(g, ref="c") * C(firm, ref="f4") * x`}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1 * x"}, options: solver.Options{Formula: "y ~ g/f0/x"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1", Time: days}, options: solver.Options{HalfLife: 4, Covariance: solver.Classical}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * x", Time: days}, options: solver.Options{Covariance: solver.NeweyWest, Window: 15}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1 | day", PartitionBy: "day"}, options: solver.Options{Covariance: solver.Cluster}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1", PartitionBy: "firm"}, options: solver.Options{CrossValidate: true}},
		{spec: solver.Spec{Formula: "y ~ g * f0 | x + x:g ~ v + v:g"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * x | firm + day"}, options: solver.Options{Covariance: solver.HC1}},
		{spec: solver.Spec{Formula: "event ~ g * firm", Loss: multipass.Logistic{}}},
	} {
		t.Run(c.spec.Formula, func(t *testing.T) {
			rng := seeded(seed)
			table := crossed(rng)
			want := fitted(t, c.spec, table, c.options)
			every := must(solver.Regress(t.Context(), c.spec, table, solver.Options{})).Summary()
			c.spec.Limits.Columns = len(every.Coefficients) + len(every.FirstStages) + min(len(every.Effects), 1)
			d, parts, err := solver.SumAll(t.Context(), c.spec, table, c.options)
			if err != nil {
				t.Fatal(err)
			}
			if !multipass.Needed(d.Inner(), c.options) {
				parts = inBatches(t, rng, d, table)
			}
			got := must(d.Solve(t.Context(), parts, c.options))
			sameFit(t, got.Summary(), want.Summary(), 1e-9)
			near(t, "cross-validation", []float64{got.Summary().CrossValidationError}, []float64{want.Summary().CrossValidationError}, 1e-9)
			predictions := must(want.Predict(t.Context(), table, solver.NoInterval)).Values
			near(t, "predictions", must(got.Predict(t.Context(), table, solver.NoInterval)).Values, predictions, 1e-9)
			if slices.ContainsFunc(predictions, math.IsNaN) {
				t.Error("a fitted row has no prediction")
			}

			c.spec.Limits.Columns--
			_, _, err = solver.SumAll(t.Context(), c.spec, table, c.options)
			wantError(t, err, solver.OverLimit, "")
		})
	}
}

func TestAWideSumTakesNoMoreMemoryOnManyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	rng := seeded(1)
	table := append(yesNo(50, 8*512, func(int) uint64 { return rng.Uint64() }), numbers("y", make([]float64, 8*512)...))
	var held atomic.Int64
	ctx := sum.WithMeter(t.Context(), func(bytes int64) error {
		if held.Add(bytes) > 270<<20 {
			return errors.New("over what the server gives one call by default")
		}
		return nil
	})
	parts, err := must(solver.NewDesign(solver.Spec{Formula: "y ~ .^2"}, table)).Sum(ctx, table)
	if err != nil || parts.Rows() != 8*512 {
		t.Fatal(parts.Rows(), err)
	}
}

func TestASubModelIsHeldToTheLimitToo(t *testing.T) {
	table := crossed(seeded(1))
	spec := solver.Spec{Formula: "y ~ (g + f0 + f1)^2", Limits: solver.Limits{Columns: 10}}
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{Formula: "y ~ g:f0 + g:f1 + f0:f1"})
	wantError(t, err, solver.OverLimit, "coefficients")
}
