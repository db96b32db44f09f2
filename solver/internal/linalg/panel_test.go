package linalg

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

func exact(x dd.Float) *big.Float {
	sum := new(big.Float).SetPrec(600).SetFloat64(x.Hi)
	return sum.Add(sum, big.NewFloat(x.Lo))
}

// randomVector has magnitudes that span so many orders.
func randomVector(rng *rand.Rand, n int, orders float64) []dd.Float {
	x := make([]dd.Float, n)
	for i := range x {
		x[i] = dd.Product(rng.NormFloat64(), math.Pow(10, orders*rng.Float64()))
	}
	return x
}

func TestEachCombineKeepsAHundredBits(t *testing.T) {
	fastest := combine
	defer func() { combine = fastest }()
	rng := rand.New(rand.NewPCG(1, 2))
	for _, combine = range []func(*panelRow, []dd.Float, panel){fastest, combinePortable} {
		for _, terms := range []int{0, 1, 7, 64, 65, 1500} {
			for _, orders := range []float64{0, 30} {
				a, p, start := randomVector(rng, terms, orders), make(panel, terms), randomVector(rng, panelWidth, orders)
				for k := range p {
					p[k].load(randomVector(rng, panelWidth, orders))
				}
				var got panelRow
				got.load(start)
				got.addCombination(a, p)
				for i, x := range start {
					left, size := exact(x), math.Abs(x.Hi)
					for k, scale := range a {
						left.Add(left, new(big.Float).Mul(exact(scale), exact(p[k].at(i))))
						size += math.Abs(scale.Hi * p[k].high[i])
					}
					miss, _ := left.Sub(left, exact(got.at(i))).Float64()
					if !(math.Abs(miss) <= 0x1p-100*size) || got.high[i]+got.low[i] != got.high[i] {
						t.Fatalf("%d terms of %g in all give %v, which is off by %g", terms, size, got.at(i), miss)
					}
				}
			}
		}
	}
}

func TestGramOfIsThatOfTheCombinedRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 1}, {5, 20}, {sharedColumns + 9, 3*panelWidth + 1}} {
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
