package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers make every variant exact.
func TestATileIsAddedAndNothingBesideIt(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		whole := func() float64 { return float64(rng.IntN(19) - 9) }
		for _, terms := range []int{0, 1, 2, 7, 256} {
			for _, strides := range [][2]int{{300, 1}, {1, TileWidth}, {0, 1}} {
				const down = TileWidth + 5
				a := Strided{generate(4000, whole), strides[0], strides[1]}
				b := generate(terms, func() TileRow { return TileRow(generate(TileWidth, whole)) })
				got := generate((TileHeight+1)*down, whole)
				want := slices.Clone(got)
				for i := range TileHeight {
					for k, row := range b {
						for j, x := range row {
							want[1+i*down+j] -= 2 * a.From(i, k).Values[0] * x
						}
					}
				}
				if AddTile(got[1:], down, a, b, -2); !slices.Equal(got, want) {
					t.Errorf("%d terms at strides %v: got %v, want %v", terms, strides, got, want)
				}
			}
		}
	})
}
