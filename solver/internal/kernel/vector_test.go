package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

var lengths = []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 100, 1000, maxSpan + 45}

func TestRange(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		if low, high := Range(nil); !math.IsInf(low, 1) || !math.IsInf(high, -1) {
			t.Errorf("Range(nil) = %v, %v", low, high)
		}
		same := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }
		for _, n := range lengths[1:] {
			x := fenced(t, generate(n, func() float64 { return 1 + rng.Float64() }), sentinel)
			for i := n - 1; i >= 0; i -= 1 + n/101*50 { // every place, in the short ones
				before := x[i]
				for _, x[i] = range []float64{before, 0.5, 3, 5e-324, -1e300, math.Inf(1), math.Inf(-1), math.NaN()} {
					if low, high := Range(x); !same(low, slices.Min(x)) || !same(high, slices.Max(x)) {
						t.Fatalf("Range of %d values with %v at %d = %v, %v", n, x[i], i, low, high)
					}
				}
				x[i] = before
			}
		}
		if low, high := Range(slices.Repeat([]float64{math.Inf(1), math.Inf(-1), 0}, 50)); !math.IsInf(low, -1) || !math.IsInf(high, 1) {
			t.Errorf("Range of both infinities = %v, %v", low, high)
		}
	})
}

func TestDot(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths {
			a, b := fenced(t, randomFloats(rng, n), sentinelFloat), fenced(t, randomFloats(rng, n), sentinelFloat)
			constant := slices.Repeat(randomFloats(rng, 1), n)
			for _, c := range []struct {
				name string
				a, b []dd.Float
				bits float64
			}{
				{"random", a, b, 102},
				{"constant", constant, constant, 106 - math.Log2(float64(n+16))},
			} {
				want, scale := wide(), wide()
				for i := range n {
					term := wide().Mul(exact(c.a[i]), exact(c.b[i]))
					want.Add(want, term)
					scale.Add(scale, term.Abs(term))
				}
				if bits := correctBits(t, Dot(c.a, c.b), want, scale); bits < c.bits {
					t.Errorf("%d %s elements: %.1f correct bits", n, c.name, bits)
				}
			}
		}
	})
}

func TestAddScaled(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths {
			s, x, before := randomFloats(rng, 1)[0], fenced(t, randomFloats(rng, n), sentinelFloat), randomFloats(rng, n)
			dst := fenced(t, before, sentinelFloat)
			AddScaled(dst, s, x)
			for i := range n {
				term, start := wide().Mul(exact(s), exact(x[i])), exact(before[i])
				want := wide().Add(start, term)
				if bits := correctBits(t, dst[i], want, term.Add(term.Abs(term), start.Abs(start))); bits < 102 {
					t.Fatalf("element %d of %d: %.1f correct bits", i, n, bits)
				}
			}
		}
	})
}

func TestAddScaledKeepsWhatCancellationLeaves(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		near := func() dd.Float { return dd.Sum(1, math.Ldexp(rng.NormFloat64(), -60-rng.IntN(30))) }
		x, before := generate(21, near), generate(21, near)
		dst := slices.Clone(before)
		AddScaled(dst, dd.New(-1), x)
		for i := range dst {
			want := new(big.Float).Sub(exact(before[i]), exact(x[i]))
			if bits := correctBits(t, dst[i], want, want); bits < 102 {
				t.Errorf("element %d: %.1f correct bits", i, bits)
			}
		}
		AddScaled(x, dd.New(-1), x)
		if !slices.Equal(x, make([]dd.Float, len(x))) {
			t.Errorf("x - x, in place = %v", x)
		}
	})
}
