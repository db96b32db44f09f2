package solver_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

func TestInvalidValuesAreRefusedOrSkipped(t *testing.T) {
	y, x := numbers("y", 1, 2, 4), numbers("x", 1, 2, 3)
	for mention, c := range map[string]struct {
		spec   solver.Spec
		column solver.Column
	}{
		"must be finite":       {solver.Spec{Formula: "y ~ v"}, numbers("v", 1, math.Inf(-1), 3)},
		"log(v) is undefined":  {solver.Spec{Formula: "y ~ log(v)"}, numbers("v", 1, 0, 3)},
		"too large":            {solver.Spec{Formula: "y ~ poly(v, 2)"}, numbers("v", 1, 1e80, 3)},
		"sqrt(v) is undefined": {solver.Spec{Formula: "sqrt(v) ~ x"}, numbers("v", 1, -1, 3)},
		"negative":             {solver.Spec{Formula: "y ~ x", Weights: "v"}, numbers("v", 1, -1, 3)},
		"too far from 0":       {solver.Spec{Formula: "y ~ x", Time: solver.Time{Column: "v", Step: 1}}, numbers("v", 1, 1e18, 3)},
		`"v" is +Inf`:          {solver.Spec{Formula: "y ~ factor(v)"}, numbers("v", 1, math.Inf(1), 3)},
	} {
		t.Run(mention, func(t *testing.T) {
			table := solver.Table{y, x, c.column}
			_, err := must(solver.NewDesign(c.spec, table)).Sum(t.Context(), table)
			wantError(t, err, solver.BadValue, mention)
			if e, _ := errors.AsType[*solver.Error](err); e.Column != "v" || e.Row != 1 {
				t.Errorf("it names column %q, row %d", e.Column, e.Row)
			}
			c.spec.SkipInvalid = true
			if s := fitted(t, c.spec, table, solver.Options{}).Summary(); s.Rows != 2 || s.SkippedByColumn["v"] != 1 {
				t.Errorf("got %d rows and skipped %v", s.Rows, s.SkippedByColumn)
			}
		})
	}
}

func TestMalformedTablesAreRefused(t *testing.T) {
	y := numbers("y", 1, 2)
	d := must(solver.NewDesign(solver.Spec{Formula: "y ~ x"}, solver.Table{y, numbers("x", 1, 2)}))
	for mention, table := range map[string]solver.Table{
		`no column "x"`:    {y},
		`"x" has 1 rows`:   {y, numbers("x", 1)},
		"two columns":      {y, numbers("x", 1, 2), numbers("x", 3, 4)},
		"more than one of": {y, {Name: "x", Numbers: []float64{1, 2}, Integers: []int64{1, 2}}},
		"row 2 as missing": {y, {Name: "x", Numbers: []float64{1, 2}, Missing: []uint32{2}}},
		"code 1":           {y, {Name: "x", Strings: []string{"a"}, Codes: []uint32{0, 1}}},
	} {
		_, err := d.Sum(t.Context(), table)
		wantError(t, err, solver.BadTable, mention)
	}
	_, err := d.Sum(t.Context(), solver.Table{y, texts("x", "", "n/a")})
	wantError(t, err, solver.BadValue, `row 1: column "x" must be numeric but holds the text "n/a"`)
	_, err = solver.NewDesign(solver.Spec{Formula: "y ~ . - yr"}, solver.Table{y, numbers("year", 1, 2)})
	wantError(t, err, solver.BadTable, `"yr"`)
}

func TestEveryFormOfAColumnReadsAlike(t *testing.T) {
	nan := math.NaN()
	y := numbers("y", 1, 2, 4, 8, 16, nan)
	for _, k := range []solver.Column{
		numbers("k", 10, 9, nan, 10, 9, 2),
		texts("k", "10", "9", "", "10", "9", "2"),
		{Name: "k", Integers: []int64{10, 9, 5, 10, 9, 2}, Missing: []uint32{2}},
		{Name: "k", Strings: []string{"9", "10", "unused", "10"}, Codes: []uint32{1, 0, 99, 3, 0, 0}, Missing: []uint32{2}},
		{Name: "k", Strings: []string{"9", "10", "", "10"}, Codes: []uint32{1, 0, 2, 3, 0, 0}},
	} {
		s := summary(t, "y ~ factor(k)", solver.Table{k, y}, solver.Options{})
		near(t, "estimates", estimates(s), []float64{9, -4.5}, 1e-15)
		if names(s)[1] != "k[10]" || !maps.Equal(s.SkippedByColumn, map[string]int64{"k": 1, "y": 1}) {
			t.Errorf("got %v, and skipped %v", names(s), s.SkippedByColumn)
		}
	}
}

func TestLeftOutRowsRefuseNothing(t *testing.T) {
	table := solver.Table{numbers("x", 1, 2, 0, 0), numbers("y", 1, 2, math.NaN(), 3), numbers("w", 1, 1, 1, 0)}
	if s := fitted(t, solver.Spec{Formula: "y ~ log(x)", Weights: "w"}, table, solver.Options{}).Summary(); s.Rows != 2 || s.SkippedRows != 1 {
		t.Errorf("got %d rows and %d skipped", s.Rows, s.SkippedRows)
	}
}

func TestSumsOutOfRangeAreNeverStoredOrSolved(t *testing.T) {
	y := numbers("y", 1, 2)
	for mention, table := range map[string]solver.Table{
		"a are too small":   {y, numbers("a", 1e-200, 3e-200), numbers("b", 1, 3)},
		"a:b are too large": {y, numbers("a", 1e100, 3e100), numbers("b", 1e100, -3e100)},
	} {
		d, parts := summed(t, solver.Spec{Formula: "y ~ a * b"}, table)
		_, err := parts[design.PartKey{}].MarshalBinary()
		wantError(t, err, solver.BadValue, mention)
		_, err = d.Solve(t.Context(), parts, solver.Options{})
		wantError(t, err, solver.BadValue, mention)
	}
	// A tiny value among ordinary ones is only a zero.
	s := summary(t, "y ~ a", solver.Table{y, numbers("a", 1e-200, 1)}, solver.Options{})
	near(t, "estimates", estimates(s), []float64{1, 1}, 1e-15)
}

func TestStreamNamesItsEarliestFault(t *testing.T) {
	const rows = 20000
	table := func(bad ...int) solver.Table {
		x := slices.Repeat([]float64{1}, rows)
		for _, row := range bad {
			x[row] = 0
		}
		return solver.Table{numbers("x", x...), numbers("y", x...)}
	}
	d := must(solver.NewDesign(solver.Spec{Formula: "y ~ log(x)"}, table()))
	_, err := d.SumStream(t.Context(), func(yield func(solver.Table, error) bool) {
		_ = yield(table(), nil) && yield(table(8191, 8192, 19000), nil) && yield(table(0), nil) && yield(nil, errors.New("later"))
	})
	wantError(t, err, solver.BadValue, "table 1, row 8191:")

	ctx, cancel := context.WithCancel(t.Context())
	_, err = d.SumStream(ctx, func(yield func(solver.Table, error) bool) {
		for yield(table(), nil) {
			cancel()
		}
	})
	cancel()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled stream gave %v", err)
	}
}

func TestPanicInABasisReachesTheCaller(t *testing.T) {
	table := panel(seeded(1), 10000)
	bases := basis.Registry{"broken": basis.Func(func(float64) float64 { panic("broken") })}
	defer func() {
		if got := recover(); got != "broken" {
			t.Errorf("recovered %v", got)
		}
	}()
	summed(t, solver.Spec{Formula: "y ~ broken(x)", Bases: bases}, table)
}

func TestLimitsFromBothSides(t *testing.T) {
	table := func(ids int) solver.Table {
		id := generate(ids, func(i int) string { return fmt.Sprint(i) })
		return solver.Table{texts("id", id...), texts("twin", id...), numbers("y", make([]float64, ids)...)}
	}
	for limit, spec := range map[string]solver.Spec{
		"levels":      {Formula: "y ~ id", Limits: solver.Limits{Levels: 5}},
		"columns":     {Formula: "y ~ id * twin", Limits: solver.Limits{Columns: 1 + 4 + 4 + 16}},
		"parts":       {Formula: "y ~ 1", GroupBy: []string{"id"}, Limits: solver.Limits{Parts: 5}},
		"batch_bytes": {Formula: "y ~ 1", GroupBy: []string{"id"}, Limits: solver.Limits{Bytes: 2100}},
	} {
		d, parts := summed(t, spec, table(5))
		_, err := d.Sum(t.Context(), table(6))
		wantError(t, err, solver.OverLimit, "limit")
		if e, _ := errors.AsType[*solver.Error](err); e.Limit != limit || e.Given <= e.Allowed {
			t.Errorf("want the limit %s, got %+v", limit, e)
		}
		if spec.GroupBy != nil {
			continue
		}
		sixth := must(d.Sum(t.Context(), take(table(6), []int{5})))
		outline := must(sum.MergeLevels(d.Inner(), nil, parts[design.PartKey{}]))
		_, err = sum.MergeLevels(d.Inner(), outline, sixth[design.PartKey{}])
		wantError(t, err, solver.OverLimit, "limit")
		wantError(t, parts.Add(sixth), solver.OverLimit, "limit")
		if s := must(d.Solve(t.Context(), parts, solver.Options{})).Summary(); s.Rows != 5 {
			t.Errorf("a refused addition left %d rows", s.Rows)
		}
	}
}

func TestMeterFollowsTheParts(t *testing.T) {
	table := panel(seeded(1), 70000)
	d := must(solver.NewDesign(solver.Spec{Formula: "y ~ x + g", GroupBy: []string{"firm"}}, table))
	var metered atomic.Int64
	parts := must(d.Sum(sum.WithMeter(t.Context(), func(bytes int64) error { metered.Add(bytes); return nil }), table))
	for key, sum := range parts {
		metered.Add(-int64(sum.Bytes() + len(key.Group)))
	}
	if metered.Load() != 0 {
		t.Errorf("the meter is off by %d bytes", metered.Load())
	}
	full := errors.New("full")
	if _, err := d.Sum(sum.WithMeter(t.Context(), func(int64) error { return full }), table); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestDesignsAreResolvedOnce(t *testing.T) {
	table := panel(seeded(2), 50)
	spec := solver.Spec{Formula: "y ~ . - v", Weights: "w", GroupBy: []string{"firm"}, Time: solver.Time{Column: "day", Step: 1}}
	d := must(solver.NewDesign(spec, table))
	restored := must(design.Restore(d.Spec(), d.Inner().Inputs()))
	if got := d.Spec().Formula; got != "y ~ x + z + g" || restored.CheckCompatible(d.Inner()) != nil || restored.CheckSpec(spec) != nil {
		t.Errorf("got %q, %v and %v", got, restored.CheckCompatible(d.Inner()), restored.CheckSpec(spec))
	}
	spec.Formula = "y ~ x"
	wantError(t, d.Inner().CheckSpec(spec), solver.SpecDiffers, "formula")

	early := must(solver.NewDesign(solver.Spec{Formula: "y ~ g"}, nil))
	if late := must(early.Inner().Settle(table)); early.Inner().Settled() || !late.Settled() || late.Inputs()[1].Type != design.Text {
		t.Errorf("settling gave %v from %v", late.Inputs(), early.Inner().Inputs())
	}
}

func TestDescribeResolvesAsResolveDoes(t *testing.T) {
	table := solver.Table{numbers("x", 0, 8, math.NaN(), 2, 4, 6), numbers("y", 1, 2, 3, 4, 5, 6)}
	spec := solver.Spec{Formula: "y ~ ns(x, df=2)"}
	_, err := solver.NewDesign(spec, table)
	wantError(t, err, solver.BadFormula, "df=")

	asked := must(design.Describe(spec, []string{"x", "y"}, nil)).Quantiles
	if len(asked) != 1 || asked[0].Column != "x" {
		t.Fatalf("it asks for %+v", asked)
	}
	for _, p := range asked[0].Probabilities {
		asked[0].Values = append(asked[0].Values, 8*p)
	}
	got, want := must(design.Describe(spec, []string{"x", "y"}, asked)), summary(t, spec.Formula, table, solver.Options{}).Formula
	if got.Formula != want || got.Quantiles != nil {
		t.Errorf("got %+v, want %s", got, want)
	}
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	ctx, table := t.Context(), panel(seeded(1), 5)
	var d solver.Design
	var fit solver.Fit
	for _, err := range []error{
		second(d.Sum(ctx, table)), second(d.Solve(ctx, nil, solver.Options{})), second(d.UnmarshalSum(nil)),
		second(fit.Predict(ctx, table, solver.NoInterval)), second(fit.Score(ctx, table)), second(fit.Diagnose(ctx, table)),
	} {
		wantError(t, err, solver.BadSpec, "is empty")
	}
	if d.Spec().Formula != "" || fit.Summary().Rows != 0 {
		t.Error("a zero value is not empty")
	}
	wantError(t, second(solver.Regress(ctx, solver.Spec{}, nil, solver.Options{})), solver.BadFormula, "")

	_, parts := summed(t, solver.Spec{Formula: "y ~ x"}, table)
	var none solver.Parts
	wantError(t, none.Add(parts), solver.BadSpec, "Parts{}")
	var total solver.Sum
	must(0, total.Add(&solver.Sum{}))
	must(0, total.Add(parts[design.PartKey{}]))
	if total.Rows() != 5 {
		t.Errorf("a zero sum came to %d rows", total.Rows())
	}
}

func second[T any](_ T, err error) error { return err }
