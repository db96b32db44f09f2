package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func randomWide(t *testing.T, rng *rand.Rand, n int) Wide {
	w := Wide{fenced(t, make([]float64, n), sentinel), fenced(t, make([]float64, n), sentinel)}
	for r, x := range randomFloats(rng, n) {
		w.Set(r, x)
	}
	return w
}

func TestWideSumsAreExactAndRoundEveryRowAlike(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths {
			got := randomWide(t, rng, n)
			start, scales := Wide{append([]float64{}, got.High...), append([]float64{}, got.Low...)}, randomFloats(rng, 4)
			columns := generate(len(scales), func() Wide { return randomWide(t, rng, n) })
			for j, x := range columns {
				got.AddScaled(scales[j], x)
			}
			for r := 0; r < n; r += 1 + n/200 {
				alone, want, size := start.Slice(r, r+1), exact(start.At(r)), math.Abs(start.High[r])
				for j, x := range columns {
					alone.AddScaled(scales[j], x.Slice(r, r+1))
					want.Add(want, wide().Mul(exact(scales[j]), exact(x.At(r))))
					size += math.Abs(scales[j].Hi * x.High[r])
				}
				if bits := correctBits(t, got.At(r), want, big.NewFloat(size)); bits < 102 {
					t.Fatalf("row %d of %d: %.1f bits", r, n, bits)
				}
				if alone.At(0) != got.At(r) {
					t.Fatalf("row %d of %d is %v, but %v alone", r, n, got.At(r), alone.At(0))
				}
			}
		}
	})
}
