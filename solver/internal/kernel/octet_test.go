package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

func TestDots(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range []int{1, 2, octetRun - 1, octetRun, octetRun + 1, 1000, maxSpan + 5} {
			a, b := fenced(t, randomFloats(rng, n), sentinelFloat), make([]Octet, n+1)
			for lane := range 8 {
				for i, x := range randomFloats(rng, n+1) {
					if lane == 0 && i < n {
						x = a[i] // so that nothing cancels
					}
					b[i].Set(lane, x)
				}
			}
			totals := Dots(a, b)
			for lane := range 8 {
				want, size := wide(), 0.0
				for i, x := range a {
					want.Add(want, wide().Mul(exact(x), exact(b[i].At(lane))))
					size += math.Abs(x.Hi * b[i].At(lane).Hi)
				}
				if bits := correctBits(t, totals.At(lane), want, big.NewFloat(size)); bits < 100 {
					t.Errorf("%d elements, lane %d: %.1f bits", n, lane, bits)
				}
			}
		}
		if Dots(nil, nil) != (Octet{}) {
			t.Error("no elements have a product")
		}
		mustPanic(t, "Dots", func() { Dots(make([]dd.Float, 2), make([]Octet, 1, 2)) })
	})
}
