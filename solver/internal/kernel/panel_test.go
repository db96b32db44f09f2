package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

// spanning returns values whose magnitudes span so many orders.
func spanning(rng *rand.Rand, n int, orders float64) []dd.Float {
	return generate(n, func() dd.Float { return dd.Product(rng.NormFloat64(), math.Pow(10, orders*rng.Float64())) })
}

func TestACombinationKeepsAHundredBits(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, terms := range []int{0, 1, 7, 64, 65, 1500} {
			for _, orders := range []float64{0, 30} {
				a, p, start := spanning(rng, terms, orders), make(Panel, terms), spanning(rng, PanelWidth, orders)
				for k := range p {
					p[k].Load(spanning(rng, PanelWidth, orders))
				}
				var got PanelRow
				got.Load(start)
				got.AddCombination(a, p)
				for i, x := range start {
					left, size := exact(x), math.Abs(x.Hi)
					for k, scale := range a {
						left.Add(left, wide().Mul(exact(scale), exact(p[k].At(i))))
						size += math.Abs(scale.Hi * p[k].High[i])
					}
					miss, _ := left.Sub(left, exact(got.At(i))).Float64()
					if !(math.Abs(miss) <= 0x1p-100*size) || got.High[i]+got.Low[i] != got.High[i] {
						t.Fatalf("%d terms of %g in all give %v, which is off by %g", terms, size, got.At(i), miss)
					}
				}
			}
		}
	})
}
