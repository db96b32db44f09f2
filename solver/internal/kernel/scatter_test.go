package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

func TestScatter(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for width := 1; width <= 9; width++ {
			for _, rows := range []int{0, 1, 50, scatterRows + 3} {
				x, columns := farColumn(t, rng, rows), generate(width, func() Column { return farColumn(t, rng, rows) })
				scale := generate(rows, rng.NormFloat64)
				switch width % 3 {
				case 1:
					scale = nil
				case 2:
					x, columns[0] = Column{}, Column{}
				}
				dst := fenced(t, randomFloats(rng, 5*width), sentinelFloat)
				places := generate(rows, func() int32 { return rng.Int32N(int32(len(dst)+4)) - 2 })
				checkScatter(t, dst, places, x, columns, scale)
			}
		}
	})
}

func checkScatter(t *testing.T, dst []dd.Float, places []int32, x Column, columns []Column, scale []float64) {
	t.Helper()
	value := func(c Column, r int) float64 {
		z := 1.0
		if c.Values != nil {
			z = c.Values[r] - c.Shift
		}
		if scale != nil {
			z *= scale[r]
		}
		return z
	}
	want, sizes := make([]*big.Float, len(dst)), make([]float64, len(dst))
	for i, start := range dst {
		want[i], sizes[i] = exact(start), math.Abs(start.Hi)
	}
	for r, place := range places {
		if place < 0 || int(place)+len(columns) > len(dst) {
			continue
		}
		for j, c := range columns {
			product, i := dd.Product(value(x, r), value(c, r)), int(place)+j
			want[i].Add(want[i], exact(product))
			sizes[i] += math.Abs(product.Hi)
		}
	}
	Scatter(dst, places, x, columns, scale)
	for i, got := range dst {
		if bits := correctBits(t, got, want[i], big.NewFloat(sizes[i])); bits < 100 {
			t.Errorf("%d rows of %d columns: entry %d has %.1f bits", len(places), len(columns), i, bits)
		}
	}
}
