package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// randomVector has magnitudes that span so many orders.
func randomVector(rng *rand.Rand, n int, orders float64) []dd.Float {
	x := make([]dd.Float, n)
	for i := range x {
		x[i] = dd.Product(rng.NormFloat64(), math.Pow(10, orders*rng.Float64()))
	}
	return x
}

func TestGramOfIsThatOfTheCombinedRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 1}, {5, 20}, {sharedColumns + 9, 3*kernel.PanelWidth + 1}} {
		gram, combinations := NewSymmetric(shape[0]), make([][]dd.Float, shape[1])
		for k := range combinations {
			combinations[k] = randomVector(rng, rng.IntN(gram.N+1), 0)
		}
		want := NewSymmetric(len(combinations))
		for range 10 {
			row, combined := randomVector(rng, gram.N, 0), make([]dd.Float, want.N)
			for k, combination := range combinations {
				combined[k] = Dot(combination, row)
			}
			gram.AddOuter(dd.New(1), row)
			want.AddOuter(dd.New(1), combined)
		}
		got, err := gram.GramOf(t.Context(), combinations)
		for k := range want.N {
			for l := range want.N {
				if err != nil || got.At(k, l) != want.At(k, l).Hi {
					t.Fatalf("%v: entry %d, %d is %v, not %v; %v", shape, k, l, got.At(k, l), want.At(k, l), err)
				}
			}
		}
	}
}
