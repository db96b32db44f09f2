package design_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/sum"
)

func TestInvalidValuesAreRefusedOrSkipped(t *testing.T) {
	y, x := Numbers("y", 1, 2, 4), Numbers("x", 1, 2, 3)
	for mention, c := range map[string]struct {
		spec   solver.Spec
		column solver.Column
	}{
		"must be finite":       {solver.Spec{Formula: "y ~ v"}, Numbers("v", 1, math.Inf(-1), 3)},
		"log(v) is undefined":  {solver.Spec{Formula: "y ~ log(v)"}, Numbers("v", 1, 0, 3)},
		"too large":            {solver.Spec{Formula: "y ~ poly(v, 2)"}, Numbers("v", 1, 1e80, 3)},
		"sqrt(v) is undefined": {solver.Spec{Formula: "sqrt(v) ~ x"}, Numbers("v", 1, -1, 3)},
		"negative":             {solver.Spec{Formula: "y ~ x", Weights: "v"}, Numbers("v", 1, -1, 3)},
		"too far from 0":       {solver.Spec{Formula: "y ~ x", Time: solver.Time{Column: "v", Step: 1}}, Numbers("v", 1, 1e18, 3)},
		`"v" is +Inf`:          {solver.Spec{Formula: "y ~ factor(v)"}, Numbers("v", 1, math.Inf(1), 3)},
	} {
		t.Run(mention, func(t *testing.T) {
			table := solver.Table{y, x, c.column}
			_, err := Must(solver.NewDesign(c.spec, table)).Sum(t.Context(), table)
			WantError(t, err, solver.BadValue, mention)
			if e, _ := errors.AsType[*solver.Error](err); e.Column != "v" || e.Row != 1 {
				t.Errorf("it names column %q, row %d", e.Column, e.Row)
			}
			c.spec.SkipInvalid = true
			if s := Fitted(t, c.spec, table, solver.Options{}).Summary(); s.Rows != 2 || s.SkippedByColumn["v"] != 1 {
				t.Errorf("got %d rows and skipped %v", s.Rows, s.SkippedByColumn)
			}
		})
	}
}

func TestMalformedTablesAreRefused(t *testing.T) {
	y := Numbers("y", 1, 2)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ x"}, solver.Table{y, Numbers("x", 1, 2)}))
	for mention, table := range map[string]solver.Table{
		`no column "x"`:    {y},
		`"x" has 1 rows`:   {y, Numbers("x", 1)},
		"two columns":      {y, Numbers("x", 1, 2), Numbers("x", 3, 4)},
		"more than one of": {y, {Name: "x", Numbers: []float64{1, 2}, Integers: []int64{1, 2}}},
		"row 2 as missing": {y, {Name: "x", Numbers: []float64{1, 2}, Missing: []uint32{2}}},
		"code 1":           {y, {Name: "x", Strings: []string{"a"}, Codes: []uint32{0, 1}}},
	} {
		_, err := d.Sum(t.Context(), table)
		WantError(t, err, solver.BadTable, mention)
	}
	_, err := d.Sum(t.Context(), solver.Table{y, Texts("x", "", "n/a")})
	WantError(t, err, solver.BadValue, `row 1: column "x" must be numeric but holds the text "n/a"`)
	_, err = solver.NewDesign(solver.Spec{Formula: "y ~ . - yr"}, solver.Table{y, Numbers("year", 1, 2)})
	WantError(t, err, solver.BadTable, `"yr"`)
}

func TestEveryFormOfAColumnReadsAlike(t *testing.T) {
	nan := math.NaN()
	y := Numbers("y", 1, 2, 4, 8, 16, nan)
	for _, k := range []solver.Column{
		Numbers("k", 10, 9, nan, 10, 9, 2),
		Texts("k", "10", "9", "", "10", "9", "2"),
		{Name: "k", Integers: []int64{10, 9, 5, 10, 9, 2}, Missing: []uint32{2}},
		{Name: "k", Strings: []string{"9", "10", "unused", "10"}, Codes: []uint32{1, 0, 99, 3, 0, 0}, Missing: []uint32{2}},
		{Name: "k", Strings: []string{"9", "10", "", "10"}, Codes: []uint32{1, 0, 2, 3, 0, 0}},
	} {
		s := Summary(t, "y ~ factor(k)", solver.Table{k, y}, solver.Options{})
		Near(t, "estimates", Estimates(s), []float64{9, -4.5}, 1e-15)
		if Names(s)[1] != "k[10]" || !maps.Equal(s.SkippedByColumn, map[string]int64{"k": 1, "y": 1}) {
			t.Errorf("got %v, and skipped %v", Names(s), s.SkippedByColumn)
		}
	}
}

func TestLeftOutRowsRefuseNothing(t *testing.T) {
	table := solver.Table{Numbers("x", 1, 2, 0, 0), Numbers("y", 1, 2, math.NaN(), 3), Numbers("w", 1, 1, 1, 0)}
	if s := Fitted(t, solver.Spec{Formula: "y ~ log(x)", Weights: "w"}, table, solver.Options{}).Summary(); s.Rows != 2 || s.SkippedRows != 1 {
		t.Errorf("got %d rows and %d skipped", s.Rows, s.SkippedRows)
	}
}

func TestSumsOutOfRangeAreNeverStoredOrSolved(t *testing.T) {
	y := Numbers("y", 1, 2)
	for mention, table := range map[string]solver.Table{
		"a are too small":   {y, Numbers("a", 1e-200, 3e-200), Numbers("b", 1, 3)},
		"a:b are too large": {y, Numbers("a", 1e100, 3e100), Numbers("b", 1e100, -3e100)},
	} {
		d, parts := Summed(t, solver.Spec{Formula: "y ~ a * b"}, table)
		_, err := parts[design.PartKey{}].MarshalBinary()
		WantError(t, err, solver.BadValue, mention)
		_, err = d.Solve(t.Context(), parts, solver.Options{})
		WantError(t, err, solver.BadValue, mention)
	}
	// A tiny value among ordinary ones is only a zero.
	s := Summary(t, "y ~ a", solver.Table{y, Numbers("a", 1e-200, 1)}, solver.Options{})
	Near(t, "estimates", Estimates(s), []float64{1, 1}, 1e-15)
}

func TestStreamNamesItsEarliestFault(t *testing.T) {
	const rows = 20000
	table := func(bad ...int) solver.Table {
		x := slices.Repeat([]float64{1}, rows)
		for _, row := range bad {
			x[row] = 0
		}
		return solver.Table{Numbers("x", x...), Numbers("y", x...)}
	}
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ log(x)"}, table()))
	_, err := d.SumStream(t.Context(), func(yield func(solver.Table, error) bool) {
		_ = yield(table(), nil) && yield(table(8191, 8192, 19000), nil) && yield(table(0), nil) && yield(nil, errors.New("later"))
	})
	WantError(t, err, solver.BadValue, "table 1, row 8191:")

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
	table := Panel(Seeded(1), 10000)
	bases := basis.Registry{"broken": basis.Func(func(float64) float64 { panic("broken") })}
	defer func() {
		if got := recover(); got != "broken" {
			t.Errorf("recovered %v", got)
		}
	}()
	Summed(t, solver.Spec{Formula: "y ~ broken(x)", Bases: bases}, table)
}

func TestLimitsFromBothSides(t *testing.T) {
	table := func(ids int) solver.Table {
		id := Generate(ids, func(i int) string { return fmt.Sprint(i) })
		return solver.Table{Texts("id", id...), Texts("twin", id...), Numbers("y", make([]float64, ids)...)}
	}
	for limit, spec := range map[string]solver.Spec{
		"levels":      {Formula: "y ~ id", Limits: solver.Limits{Levels: 5}},
		"columns":     {Formula: "y ~ id * twin", Limits: solver.Limits{Columns: 1 + 4 + 4 + 16}},
		"parts":       {Formula: "y ~ 1", GroupBy: []string{"id"}, Limits: solver.Limits{Parts: 5}},
		"batch_bytes": {Formula: "y ~ 1", GroupBy: []string{"id"}, Limits: solver.Limits{Bytes: 2100}},
	} {
		d, parts := Summed(t, spec, table(5))
		_, err := d.Sum(t.Context(), table(6))
		WantError(t, err, solver.OverLimit, "limit")
		if e, _ := errors.AsType[*solver.Error](err); e.Limit != limit || e.Given <= e.Allowed {
			t.Errorf("want the limit %s, got %+v", limit, e)
		}
		if spec.GroupBy != nil {
			continue
		}
		sixth := Must(d.Sum(t.Context(), Take(table(6), []int{5})))
		first := parts[design.PartKey{}]
		outline := Must(sum.MergeLevels(first.Design(), nil, first))
		_, err = sum.MergeLevels(first.Design(), outline, sixth[design.PartKey{}])
		WantError(t, err, solver.OverLimit, "limit")
		WantError(t, parts.Add(sixth), solver.OverLimit, "limit")
		if s := Must(d.Solve(t.Context(), parts, solver.Options{})).Summary(); s.Rows != 5 {
			t.Errorf("a refused addition left %d rows", s.Rows)
		}
	}
}

func TestDesignsAreResolvedOnce(t *testing.T) {
	table := Panel(Seeded(2), 50)
	spec := solver.Spec{Formula: "y ~ . - v", Weights: "w", GroupBy: []string{"firm"}, Time: solver.Time{Column: "day", Step: 1}}
	d := Must(design.New(spec, table))
	restored := Must(design.Restore(d.Spec(), d.Inputs()))
	if got := d.Spec().Formula; got != "y ~ x + z + g" || restored.CheckCompatible(d) != nil || restored.CheckSpec(spec) != nil {
		t.Errorf("got %q, %v and %v", got, restored.CheckCompatible(d), restored.CheckSpec(spec))
	}
	spec.Formula = "y ~ x"
	WantError(t, d.CheckSpec(spec), solver.SpecDiffers, "formula")

	early := Must(design.New(solver.Spec{Formula: "y ~ g"}, nil))
	if late := Must(early.Settle(table)); early.Settled() || !late.Settled() || late.Inputs()[1].Type != design.Text {
		t.Errorf("settling gave %v from %v", late.Inputs(), early.Inputs())
	}
}

func TestDescribeResolvesAsResolveDoes(t *testing.T) {
	table := solver.Table{Numbers("x", 0, 8, math.NaN(), 2, 4, 6), Numbers("y", 1, 2, 3, 4, 5, 6)}
	spec := solver.Spec{Formula: "y ~ ns(x, df=2)"}
	_, err := solver.NewDesign(spec, table)
	WantError(t, err, solver.BadFormula, "df=")

	asked := Must(design.Describe(spec, []string{"x", "y"}, nil)).Quantiles
	if len(asked) != 1 || asked[0].Column != "x" {
		t.Fatalf("it asks for %+v", asked)
	}
	for _, p := range asked[0].Probabilities {
		asked[0].Values = append(asked[0].Values, 8*p)
	}
	got, want := Must(design.Describe(spec, []string{"x", "y"}, asked)), Summary(t, spec.Formula, table, solver.Options{}).Formula
	if got.Formula != want || got.Quantiles != nil {
		t.Errorf("got %+v, want %s", got, want)
	}
}
