package sum_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestAFactorialFitsTheMeanOfEachCell(t *testing.T) {
	const factors, cells = 7, 128
	rng := Seeded(1)
	y := Generate(2*cells, func(int) float64 { return 10 + rng.Float64() })
	table := append(YesNo(factors, 2*cells, func(row int) uint64 { return uint64(row) }), Numbers("y", y...))
	spec := solver.Spec{Formula: "y ~ " + strings.Join(table.Names()[:factors], " * ")}
	d := Must(solver.NewDesign(spec, table))
	fit := Must(d.Solve(t.Context(), InBatches(t, rng, d, table), solver.Options{}))
	means := Generate(2*cells, func(i int) float64 { return (y[i%cells] + y[i%cells+cells]) / 2 })
	Near(t, "predictions", Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values, means, 1e-14)

	spec.Limits.Columns = cells
	Near(t, "at the limit", Estimates(Fitted(t, spec, table, solver.Options{}).Summary()), Estimates(fit.Summary()), 1e-12)
	table[0].Strings[0] = "maybe"
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
	WantError(t, err, solver.OverLimit, "192 coefficients")
}

// crossed has factors whose first levels are rare or late, and no row with both g = c and firm = f2.
func crossed(rng *rand.Rand) solver.Table {
	table := append(Panel(rng, 900), YesNo(2, 900, func(int) uint64 { return rng.Uint64() })...)
	g, firm, x := Column(table, "g").Strings, Column(table, "firm").Strings, Column(table, "x").Numbers
	table = append(table, Numbers("event", Generate(900, func(int) float64 { return float64(rng.IntN(2)) })...))
	return Where(table, func(i int) bool { return (g[i] != "c" || firm[i] != "f2") && (g[i] != "a" || x[i] > 0) })
}

// The limit decides whether a sum leaves out its base levels, and must change no answer.
func TestAWideSumAnswersAsOneOfEveryLevel(t *testing.T) {
	days := solver.Time{Column: "day", Step: 1}
	for seed, c := range []struct {
		spec      solver.Spec
		options   solver.Options
		needsRows bool
		aliased   []string
	}{
		{spec: solver.Spec{Formula: "y ~ g * firm * f0", Weights: "w"}, options: solver.Options{Anova: true}, aliased: []string{"g[c]:firm[f2]", "g[c]:firm[f2]:f0[yes]"}},
		{spec: solver.Spec{Formula: "y ~ 0 + g * firm + f0 * f1"}, aliased: []string{"g[c]:firm[f2]"}},
		{spec: solver.Spec{Formula: "y ~ (g + f0 + I(v > 0)) ^ 2 * poly(z, 2)"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * scale(z) + firm/x"}, options: solver.Options{Ridge: 2, Standardize: true}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * kmers(f1, 3) + factor(day)"}},
		{spec: solver.Spec{Formula: "y ~ g * firm * x"}, options: solver.Options{Formula: `y ~ C(g, ref="c") * C(firm, ref="f4") * x`},
			aliased: []string{"g[b]:firm[f2]", "g[b]:firm[f2]:x"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1 * x"}, options: solver.Options{Formula: "y ~ g/f0/x"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1", Time: days}, options: solver.Options{HalfLife: 4, Covariance: solver.Classical}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * x", Time: days}, options: solver.Options{Covariance: solver.NeweyWest, Window: 15}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1 | day", PartitionBy: "day"}, options: solver.Options{Covariance: solver.Cluster}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * f1", PartitionBy: "firm"}, options: solver.Options{CrossValidate: true}},
		{spec: solver.Spec{Formula: "y ~ g * f0 | x + x:g ~ v + v:g"}},
		{spec: solver.Spec{Formula: "y ~ g * f0 * x | firm + day"}, options: solver.Options{Covariance: solver.HC1}, needsRows: true},
		{spec: solver.Spec{Formula: "event ~ g * firm", Loss: multipass.Logistic{}}, needsRows: true, aliased: []string{"g[c]:firm[f2]"}},
	} {
		t.Run(c.spec.Formula, func(t *testing.T) {
			rng := Seeded(seed)
			table := crossed(rng)
			want := Fitted(t, c.spec, table, c.options)
			every := Must(solver.Regress(t.Context(), c.spec, table, solver.Options{})).Summary()
			c.spec.Limits.Columns = len(every.Coefficients) + len(every.FirstStages) + min(len(every.Effects), 1)
			d, parts, err := solver.SumAll(t.Context(), c.spec, table, c.options)
			if err != nil {
				t.Fatal(err)
			}
			if !c.needsRows {
				parts = InBatches(t, rng, d, table)
			}
			got := Must(d.Solve(t.Context(), parts, c.options))
			SameFit(t, got.Summary(), want.Summary(), 1e-9, append(Undefined(c.spec, c.options), c.aliased...)...)
			if c.options.CrossValidate {
				Near(t, "cross-validation", []float64{got.Summary().CrossValidationError}, []float64{want.Summary().CrossValidationError}, 1e-9)
			}
			predictions := Must(want.Predict(t.Context(), table, solver.NoInterval)).Values
			Near(t, "predictions", Must(got.Predict(t.Context(), table, solver.NoInterval)).Values, predictions, 1e-9)

			c.spec.Limits.Columns--
			_, _, err = solver.SumAll(t.Context(), c.spec, table, c.options)
			WantError(t, err, solver.OverLimit, "")
		})
	}
}

func TestASubModelIsHeldToTheLimitToo(t *testing.T) {
	table := crossed(Seeded(1))
	spec := solver.Spec{Formula: "y ~ (g + f0 + f1)^2", Limits: solver.Limits{Columns: 10}}
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{Formula: "y ~ g:f0 + g:f1 + f0:f1"})
	WantError(t, err, solver.OverLimit, "coefficients")
}
