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
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

func TestMeterFollowsTheParts(t *testing.T) {
	table := Panel(Seeded(1), 70000)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ x + g", GroupBy: []string{"firm"}}, table))
	var metered atomic.Int64
	parts := Must(d.Sum(sum.WithMeter(t.Context(), func(bytes int64) error { metered.Add(bytes); return nil }), table))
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

func TestAWideSumTakesNoMoreMemoryOnManyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(16))
	rng := Seeded(1)
	table := append(YesNo(50, 8*512, func(int) uint64 { return rng.Uint64() }), Numbers("y", make([]float64, 8*512)...))
	var held atomic.Int64
	ctx := sum.WithMeter(t.Context(), func(bytes int64) error {
		if held.Add(bytes) > 270<<20 {
			return errors.New("over what the server gives one call by default")
		}
		return nil
	})
	parts, err := Must(solver.NewDesign(solver.Spec{Formula: "y ~ .^2"}, table)).Sum(ctx, table)
	if err != nil || parts.Rows() != 8*512 {
		t.Fatal(parts.Rows(), err)
	}
}

// Ties hold the slope at 0, so each level's own median is the fit.
func TestAQuantileHoldsFewOfItsTiedRows(t *testing.T) {
	SkipIfShort(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the sample follows the order in which cores take rows
	const n, levels = 300_003, 3
	rng := Seeded(1)
	level := Generate(n, func(i int) float64 { return float64(i % levels) })
	x := Generate(n, func(int) float64 { return rng.NormFloat64() })
	for _, c := range []struct {
		name, formula string
		draw          func(row int) float64
	}{
		{"zeros", "y ~ 0 + factor(f) + x", func(int) float64 { return max(0, rng.NormFloat64()-0.2) }},
		{"counts", "y ~ 0 + factor(f) + x", func(i int) float64 { return math.Round(level[i] + 0.7*rng.NormFloat64()) }},
		{"one level spread", "y ~ 0 + factor(f) + x", func(i int) float64 { return max(0, rng.NormFloat64()+[]float64{-1, -1, 9}[i%levels]) }},
		{"evenly split", "y ~ 0 + factor(f)", func(int) float64 { return float64(rng.IntN(2)) }},
	} {
		y := Generate(n, c.draw)
		var held atomic.Int64
		ctx := sum.WithMeter(t.Context(), func(bytes int64) error {
			if held.Add(bytes) > 40*n {
				return errors.New("out of memory")
			}
			return nil
		})
		table := solver.Table{Numbers("f", level...), Numbers("x", x...), Numbers("y", y...)}
		fit, err := solver.Regress(ctx, solver.Spec{Formula: c.formula, Loss: multipass.Quantile{}}, table, solver.Options{})
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		for k, got := range Estimates(fit.Summary())[:levels] {
			own := slices.Sorted(slices.Values(Generate(n/levels, func(i int) float64 { return y[i*levels+k] })))
			if want := own[len(own)/2]; !(math.Abs(got-want) < 1e-14) {
				t.Errorf("%s: level %d has %v, not %v", c.name, k, got, want)
			}
		}
	}
}

// What it holds grows as the rows to the power 2/3, and at ten million must be
// within the 270 MiB that a default server gives one call.
func TestAQuantileHoldsFewOfManyRows(t *testing.T) {
	SkipIfShort(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const n = 300_000
	rng := Seeded(1)
	var table solver.Table
	for j := range 21 {
		table = append(table, Numbers(fmt.Sprint("x", j), Generate(n, func(int) float64 { return rng.NormFloat64() })...))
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
