package solver_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// Adding to a level's responses changes only its coefficient. So does stretching
// the residuals of a level that has no say in the slope.
func TestAQuantileResolvesLevelsFarApart(t *testing.T) {
	for _, n := range []int{301, 30_001} {
		for _, far := range []float64{0x1p30, 0x1p40, 0x1p44} {
			rng := seeded(n)
			level := generate(n, func(i int) float64 { return float64(i % 3) })
			x := generate(n, func(i int) float64 { return math.Round(1000*rng.NormFloat64()) * min(level[i], 1) })
			y := generate(n, func(i int) float64 { return math.Round(x[i]/3+256*rng.NormFloat64()) / 256 })
			fit := func(y []float64) []float64 {
				table := solver.Table{numbers("f", level...), numbers("x", x...), numbers("y", y...)}
				spec := solver.Spec{Formula: "y ~ 0 + factor(f) + x", Loss: multipass.Quantile{Tau: 0.37}}
				return estimates(fitted(t, spec, table, solver.Options{}).Summary())
			}
			w := fit(y)
			shifted := generate(n, func(i int) float64 { return y[i] + []float64{0, 0, far}[i%3] })
			near(t, fmt.Sprint("shifted by ", far), fit(shifted), []float64{w[0], w[1], w[2] + far, w[3]}, 1e-12)
			stretched := generate(n, func(i int) float64 { return y[i] * []float64{far, 1, 1}[i%3] })
			near(t, fmt.Sprint("stretched by ", far), fit(stretched), []float64{w[0] * far, w[1], w[2], w[3]}, 1e-12)
		}
	}
}

// Ties hold the slope at 0, so each level's own median is the fit.
func TestAQuantileHoldsFewOfItsTiedRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the sample follows the order in which cores take rows
	const n, levels = 300_003, 3
	rng := seeded(1)
	level := generate(n, func(i int) float64 { return float64(i % levels) })
	x := generate(n, func(int) float64 { return rng.NormFloat64() })
	for _, c := range []struct {
		name, formula string
		draw          func(row int) float64
	}{
		{"zeros", "y ~ 0 + factor(f) + x", func(int) float64 { return max(0, rng.NormFloat64()-0.2) }},
		{"counts", "y ~ 0 + factor(f) + x", func(i int) float64 { return math.Round(level[i] + 0.7*rng.NormFloat64()) }},
		{"one level spread", "y ~ 0 + factor(f) + x", func(i int) float64 { return max(0, rng.NormFloat64()+[]float64{-1, -1, 9}[i%levels]) }},
		{"evenly split", "y ~ 0 + factor(f)", func(int) float64 { return float64(rng.IntN(2)) }},
	} {
		y := generate(n, c.draw)
		var held atomic.Int64
		ctx := sum.WithMeter(t.Context(), func(bytes int64) error {
			if held.Add(bytes) > 40*n {
				return errors.New("out of memory")
			}
			return nil
		})
		table := solver.Table{numbers("f", level...), numbers("x", x...), numbers("y", y...)}
		fit, err := solver.Regress(ctx, solver.Spec{Formula: c.formula, Loss: multipass.Quantile{}}, table, solver.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		for k, got := range estimates(fit.Summary())[:levels] {
			own := slices.Sorted(slices.Values(generate(n/levels, func(i int) float64 { return y[i*levels+k] })))
			if want := own[len(own)/2]; !(math.Abs(got-want) < 1e-14) {
				t.Errorf("%s: level %d has %v, not %v", c.name, k, got, want)
			}
		}
	}
}

// What it holds grows as the rows to the power 2/3, and at ten million must be
// within the 270 MiB that a default server gives one call.
func TestAQuantileHoldsFewOfManyRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const n = 300_000
	rng := seeded(1)
	var table solver.Table
	for j := range 21 {
		table = append(table, numbers(fmt.Sprint("x", j), generate(n, func(int) float64 { return rng.NormFloat64() })...))
	}
	var held, most int64
	ctx := sum.WithMeter(t.Context(), func(bytes int64) error {
		held += bytes
		most = max(most, held)
		return nil
	})
	if _, err := solver.Regress(ctx, solver.Spec{Formula: "x0 ~ .", Loss: multipass.Quantile{}}, table, solver.Options{}); err != nil {
		t.Fatal(err)
	}
	if allowed := 270 * (1 << 20) * math.Pow(n/10e6, 2.0/3); float64(most) > allowed {
		t.Errorf("it held %d bytes, over %.0f", most, allowed)
	}
}

// Many levels stay sparse in the program. With a line for each, the fit is that of each level alone.
func TestAQuantileOfManyLevelsIsThatOfEach(t *testing.T) {
	for _, size := range []struct{ levels, rows int }{{150, 9}, {130, 301}} { // the second is fitted from a sample
		n := size.levels * size.rows
		table := append(lossPanel(1, n), texts("id", generate(n, func(i int) string { return fmt.Sprint(i % size.levels) })...))
		loss := multipass.Quantile{Tau: 0.45}
		got := must(fitted(t, solver.Spec{Formula: "y ~ id * z", Loss: loss}, table, solver.Options{}).Predict(t.Context(), table, solver.NoInterval)).Values
		for _, id := range []int{0, 1, 77, size.levels - 1} {
			alone := where(table, func(row int) bool { return row%size.levels == id })
			want := must(fitted(t, solver.Spec{Formula: "y ~ z", Loss: loss}, alone, solver.Options{}).Predict(t.Context(), alone, solver.NoInterval)).Values
			near(t, fmt.Sprint(size, id), generate(size.rows, func(i int) float64 { return got[i*size.levels+id] }), want, 1e-10)
		}
	}
}
