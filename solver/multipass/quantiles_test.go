package multipass

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/formula"
)

func TestQuantilesInPassesEqualThoseOfASort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, draw := range map[string]func() float64{
		"normal":     rng.NormFloat64,
		"ties":       func() float64 { return float64(rng.IntN(5) - 2) },
		"constant":   func() float64 { return -3 },
		"timestamps": func() float64 { return 1.7e12 + float64(rng.IntN(3000)) },
		"any scale":  func() float64 { return rng.NormFloat64() * math.Pow(10, 250*rng.Float64()-125) },
		"neighbours": func() float64 { return []float64{1 + float64(rng.IntN(900))*0x1p-52, -1e300}[rng.IntN(50)/49] },
	} {
		all, frequencies := make([]float64, 5000), make([]float64, 5000)
		var repeated []float64
		for i := range all {
			times := 1 + rng.IntN(3)*rng.IntN(4)
			all[i], frequencies[i] = draw(), float64(times)-0.5*float64(i%2)
			repeated = append(repeated, slices.Repeat(all[i:i+1], times)...)
		}
		probabilities := []float64{0, 1, 0.5, 1.0 / 3, 0.3334, 0.999, rng.Float64()}
		want, _ := formula.Quantiles(slices.Clone(all), probabilities)
		wantCounted, _ := formula.Quantiles(repeated, probabilities)
		for _, most := range []int{0, 40, 4999, 5000} {
			counted, err := quantiles(func(p valueProbe) error {
				p.take(all[:333], frequencies[:333])
				p.take(all[333:], frequencies[333:])
				return nil
			}, probabilities, selectionLimits{most, localLimits.bins})
			if err != nil || !slices.Equal(counted, wantCounted) {
				t.Errorf("%s with frequencies, holding %d: got %v, %v, want %v", name, most, counted, err, wantCounted)
			}
			passes := 0
			got, err := quantiles(func(p valueProbe) error {
				passes++
				for some := range slices.Chunk(all, 333) {
					p.take(some, nil)
				}
				return nil
			}, probabilities, selectionLimits{most, localLimits.bins})
			if err != nil || !slices.Equal(got, want) || passes > 6 {
				t.Errorf("%s, holding %d, in %d passes: got %v, %v, want %v", name, most, passes, got, err, want)
			}
		}
	}
}
