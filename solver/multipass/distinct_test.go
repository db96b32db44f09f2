package multipass

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

func inChunks(all []float64) func(func([]float64) error) error {
	return func(visit func([]float64) error) (err error) {
		for some := range slices.Chunk(all, 333) {
			err = errors.Join(err, visit(some))
		}
		return err
	}
}

func TestDistinctQuantilesEqualThoseOfASort(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	rng := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"normal":     rng.NormFloat64,
		"zeros":      func() float64 { return math.Round(rng.NormFloat64() / 2) },
		"constant":   func() float64 { return -3 },
		"timestamps": func() float64 { return 1.7e12 + float64(rng.IntN(3000)) },
		"any scale":  func() float64 { return rng.NormFloat64() * math.Pow(10, 250*rng.Float64()-125) },
		"neighbours": func() float64 { return []float64{1 + float64(rng.IntN(900))*0x1p-52, -1e300}[rng.IntN(50)/49] },
	} {
		all := make([]float64, 20000)
		for i := range all {
			all[i] = draw()
		}
		want := slices.Compact(slices.Sorted(slices.Values(all)))
		if len(want) > 9 {
			want, _ = formula.Quantiles(want, floats.Span(make([]float64, 9), 0, 1)) // eighths, which are exact
		}
		for _, most := range []int{1, 1000, 20000} {
			set := distinct{most: most}
			for range 2 {
				if got, err := set.quantiles(t.Context(), inChunks(all), 9); err != nil || !slices.Equal(got, want) {
					t.Errorf("%s, holding %d: got %v, %v, want %v", name, most, got, err, want)
				}
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(distinct).quantiles(ctx, inChunks(floats.Span(make([]float64, 999), 0, 1)), 9); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancellation: %v", err)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

// The knots are mgcv's, which counts a row of weight 0.
func TestSmoothsTakeTheirKnotsFromTheRowsOfTheFit(t *testing.T) {
	nan := math.NaN()
	tables := Tables(
		design.Table{ // its missing columns decide no type
			{Name: "x", Numbers: []float64{50}}, {Name: "y", Numbers: []float64{nan}}, {Name: "z", Numbers: []float64{1}},
			{Name: "f", Numbers: []float64{nan}}, {Name: "w", Numbers: []float64{1}},
		},
		design.Table{
			{Name: "x", Numbers: []float64{1, 1, 1, 2, 4, 8, 16, 32, nan}},
			{Name: "y", Numbers: []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}},
			{Name: "z", Numbers: []float64{1, 2, 3, 3, 3, 3, 3, nan, 9}},
			{Name: "f", Strings: []string{"a", "b", "a", "b", "a", "b", "", "a", "a"}},
			{Name: "w", Numbers: []float64{1, 1, 1, 1, 1, 1, 1, 0, 1}},
		})
	for _, c := range []struct {
		spec design.Spec
		want string
	}{
		{design.Spec{Formula: "y ~ s(x, k=3)"}, "s(x, knots=c(1, 6, 32))"},
		{design.Spec{Formula: "y ~ s(x, k=3)", Weights: "w"}, "c(1, 6, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3)", Weights: "w", FrequencyWeights: true}, "c(1, 4, 16)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + s(z, k=3)"}, "s(x, knots=c(1, 4, 16)) + s(z, knots=c(1, 2, 3))"},
		{design.Spec{Formula: "y ~ s(x, k=3) + offset(z)"}, "c(1, 4, 16)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + ns(z, df=1)"}, "c(1, 4, 16)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + f"}, "c(1, 4, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + (1 | f)"}, "c(1, 4, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + (z | f)"}, "c(1, 3, 8)"},
		{design.Spec{Formula: "y ~ s(x, k=3)", PartitionBy: "f"}, "c(1, 4, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3) | f"}, "c(1, 4, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3)", GroupBy: []string{"f"}}, "c(1, 4, 32)"},
		{design.Spec{Formula: "y ~ s(x, k=3) + . - x"}, "c(1, 3, 8)"},
		{design.Spec{Formula: "y ~ s(center(z), k=3)"}, "knots=c(-2.111111111111111, -0.6111111111111112, 5.888888888888889)"},
		{design.Spec{Formula: "y ~ s(x)"}, "have 6 distinct values, too few for 10 knots; give k=6 or less"},
		{design.Spec{Formula: "y ~ s(x, k=6)"}, "c(1, 2, 4, 8, 16, 32)"},
		{design.Spec{Formula: "y ~ s(w)"}, "at least 3 distinct values, and the rows of the fit have 2"},
		{design.Spec{Formula: "y ~ s(sqrt(-x))"}, `is undefined where column "x" is 1`},
	} {
		spec, err := Resolve(t.Context(), c.spec, []string{"x", "y", "z", "f", "w"}, tables)
		got := spec.Formula
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.spec.Formula, got, c.want)
		}
	}
}

func BenchmarkKnotsOfThreeSmooths(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 3))
	var table design.Table
	for name, draw := range map[string]func() float64{"y": rng.Float64, "u": rng.Float64, "n": rng.NormFloat64, "e": rng.ExpFloat64} {
		column := design.Column{Name: name, Numbers: make([]float64, 1_000_000)}
		for i := range column.Numbers {
			column.Numbers[i] = draw()
		}
		table = append(table, column)
	}
	for b.Loop() {
		if _, err := Resolve(b.Context(), design.Spec{Formula: "y ~ s(u) + s(n) + s(e)"}, table.Names(), Tables(table)); err != nil {
			b.Fatal(err)
		}
	}
}
