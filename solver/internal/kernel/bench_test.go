package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/gramian/solver/internal/dd"
)

// A best keeps the shortest of many timings, which other load on the machine disturbs least.
type best struct{ seconds float64 }

func newBest() *best { return &best{math.Inf(1)} }

func (b *best) time(f func()) {
	start := time.Now()
	f()
	b.seconds = min(b.seconds, time.Since(start).Seconds())
}

// compare benchmarks f under each variant, and reports from the best timings:
//
//   - ns/unit, where a call of f does the given units of work;
//   - x-portable, the speed as a multiple of the portable variant's;
//   - %peak, if flops is set: flops operations a unit, against the rate of a loop of
//     nothing but fused multiply-adds, on one core and at the same vector width.
func compare(b *testing.B, unit string, units, flops int, f func()) {
	for _, v := range supported() {
		b.Run(v.name, func(b *testing.B) {
			const peakSteps = 20_000
			own, twin, peak := newBest(), newBest(), newBest()
			use(b, portable)
			for start := time.Now(); time.Since(start) < time.Second/2; {
				twin.time(f)
				if v.peak != nil {
					peak.time(func() { v.peak(peakSteps) })
				}
			}
			use(b, v)
			for b.Loop() {
				own.time(f)
			}
			b.ReportMetric(1e9*own.seconds/float64(units), "ns/"+unit)
			b.ReportMetric(twin.seconds/own.seconds, "x-portable")
			if v.peak != nil && flops > 0 {
				peakRate := float64(2*12*v.lanes*peakSteps) / peak.seconds
				b.ReportMetric(100*float64(units)*float64(flops)/own.seconds/peakRate, "%peak")
			}
		})
	}
}

// BenchmarkGram times whole calls, packing and folding included. It counts only the
// rows·p(p+1)/2 products asked for, at 6 flops each: two fused multiply-adds and two
// additions. Where additions share the multipliers' units, as on Intel's servers,
// that cannot pass 75% of the peak; where they have their own, as on Zen, 150%.
func BenchmarkGram(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, s := range []shape{{4096, 10}, {4096, 12}, {4096, 100}, {1024, 1000}, {512, 2048}, {1, 100}, {3, 100}, {100, 7}} {
		b.Run(fmt.Sprintf("columns=%d/rows=%d", s.columns, s.rows), func(b *testing.B) {
			columns := generate(s.columns, func() Column { return Column{generate(s.rows, rng.NormFloat64), 0.25} })
			dst := make([]dd.Float, rowStart(s.columns))
			var w Workspace
			compare(b, "product", s.rows*len(dst), 6, func() { w.Gram(dst, columns, nil) })
		})
	}
}

func BenchmarkVectors(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{3, 12, 1000} {
		x, y, values := randomFloats(rng, n), randomFloats(rng, n), generate(n, rng.NormFloat64)
		run := func(name string, f func()) {
			const calls = 100 // enough to dwarf reading the clock
			b.Run(fmt.Sprintf("%s/n=%d", name, n), func(b *testing.B) {
				compare(b, "element", calls*n, 0, func() {
					for range calls {
						f()
					}
				})
			})
		}
		run("Range", func() { Range(values) })
		run("Dot", func() { Dot(x, y) })
		run("AddScaled", func() { AddScaled(y, x[0], x) })
		positive, results := generate(n, rng.ExpFloat64), make([]float64, n)
		for _, f := range elementary {
			run(f.name, func() { f.vector(results, positive) })
		}
	}
}
