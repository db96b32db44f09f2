package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

// farColumn lies so far from 0 that its shift must come off first.
func farColumn(t *testing.T, rng *rand.Rand, n int) Column {
	const shift = 1e9
	return Column{Values: fenced(t, generate(n, func() float64 { return shift + rng.NormFloat64() }), sentinel), Shift: shift}
}

func TestColumnDot(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths[1:] {
			c, x := farColumn(t, rng, n), fenced(t, generate(n, rng.NormFloat64), sentinel)
			want, size := wide(), 0.0
			for r, v := range c.Values {
				want.Add(want, exact(dd.Product(x[r], v-c.Shift)))
				size += math.Abs(x[r] * (v - c.Shift))
			}
			if bits := correctBits(t, dd.New(c.Dot(x)), want, big.NewFloat(size)); bits < 50 {
				t.Errorf("%d rows: %.1f bits", n, bits)
			}
		}
	})
}

func TestColumnAddToRoundsEveryRowAlike(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range lengths {
			c, scale := farColumn(t, rng, n), rng.NormFloat64()
			got := fenced(t, generate(n, rng.NormFloat64), sentinel)
			want := slices.Clone(got)
			for r, v := range c.Values {
				want[r] += dd.Product(scale, v-c.Shift).Hi
			}
			if c.AddTo(got, scale); !slices.Equal(got, want) {
				t.Errorf("%d rows differ", n)
			}
		}
	})
}
