package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

type shape struct{ rows, columns int }

// shapes straddles every boundary: of the tiny path, a step, a block, a strip and a panel.
func shapes() []shape {
	all := []shape{{5, 0}, {2, 50}, {35, panelWidth}, {3, panelWidth + 1}, {9, panelWidth + 2}, {5, 2*panelWidth + 4}, {4100, 3}}
	for _, rows := range []int{0, 1, tinyRows, tinyRows + 1, 4, 15, 16, 17, 31, 32, 33, 100} {
		for _, columns := range []int{1, 2, 3, 4, 5, 6, 7, 12} {
			all = append(all, shape{rows, columns})
		}
	}
	for _, rows := range []int{blockRows - 1, blockRows, blockRows + 1, 2*blockRows + 37} {
		all = append(all, shape{rows, 7})
	}
	return all
}

// exactGram is the oracle. It also returns the columns' norms.
func exactGram(columns []Column, rowScale []float64) (gram, norms []*big.Float) {
	z := make([][]big.Float, len(columns))
	product := wide()
	for i, c := range columns {
		z[i] = make([]big.Float, len(c.Values))
		for r, v := range c.Values {
			v -= c.Shift
			if rowScale != nil {
				v *= rowScale[r]
			}
			z[i][r].SetFloat64(v)
		}
		for j := range i + 1 {
			sum := wide()
			for r := range z[i] {
				sum.Add(sum, product.Mul(&z[i][r], &z[j][r]))
			}
			gram = append(gram, sum)
		}
		norms = append(norms, new(big.Float).SetPrec(53).Sqrt(gram[len(gram)-1]))
	}
	return gram, norms
}

// gramBits returns the correct bits of Gram's worst entry, relative to the product
// of the norms. It leaves out entries where that product is below the promised range.
func gramBits(t *testing.T, w *Workspace, columns []Column, rowScale []float64) float64 {
	t.Helper()
	dst := fenced(t, make([]dd.Float, rowStart(len(columns))), sentinelFloat)
	w.Gram(dst, columns, rowScale)
	w.Gram(dst, columns, rowScale) // It must add, not overwrite.
	want, norms := exactGram(columns, rowScale)
	worst := math.Inf(1)
	for i := range columns {
		for j := range i + 1 {
			scale := wide().Mul(norms[i], norms[j])
			bits := correctBits(t, dst[rowStart(i)+j].Scale(0.5), want[rowStart(i)+j], scale)
			if scale.Sign() == 0 || scale.Cmp(big.NewFloat(1e-285)) > 0 {
				worst = min(worst, bits)
			}
		}
	}
	return worst
}

func TestGram(t *testing.T) {
	normal := func(rng *rand.Rand, rows int, scale float64) []float64 {
		return generate(rows, func() float64 { return scale * rng.NormFloat64() })
	}
	for _, c := range []struct {
		name     string
		bits     float64
		weighted bool
		column   func(rng *rand.Rand, rows, j int) Column
	}{
		{"random", 96, false, func(rng *rand.Rand, rows, _ int) Column {
			return Column{Values: normal(rng, rows, 1)}
		}},
		{"shifted and weighted", 96, true, func(rng *rand.Rand, rows, _ int) Column {
			return Column{generate(rows, func() float64 { return 1e9 + rng.NormFloat64() }), 1e9 + rng.Float64()}
		}},
		{"constant", 88, false, func(rng *rand.Rand, rows, _ int) Column {
			return Column{Values: slices.Repeat(normal(rng, 1, 1), rows)}
		}},
		{"extreme scales", 96, false, func(rng *rand.Rand, rows, j int) Column {
			scales := []float64{1e140, 1e-140, 0, 1e-200, 1, 1e-310, 1e148}
			return Column{Values: normal(rng, rows, scales[j%len(scales)])}
		}},
		{"outliers and denormals", 96, false, func(rng *rand.Rand, rows, _ int) Column {
			values := normal(rng, rows, 1)
			if rows > 0 {
				values[rng.IntN(rows)] = 5e-324
				values[rng.IntN(rows)] *= 1e15
			}
			return Column{Values: values}
		}},
		{"integers", math.Inf(1), false, func(rng *rand.Rand, rows, j int) Column {
			limit := []int64{1, 1000, 1 << 33, 1 << 20}[j%4]
			return Column{generate(rows, func() float64 { return float64(rng.Int64N(2*limit + 1)) }), float64(limit)}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachVariant(t, func(t *testing.T, rng *rand.Rand) {
				var w Workspace // shared, so that each shape meets the leavings of others
				worst := math.Inf(1)
				for _, s := range shapes() {
					columns := make([]Column, s.columns)
					for j := range columns {
						columns[j] = c.column(rng, s.rows, j)
						columns[j].Values = fenced(t, columns[j].Values, sentinel)
					}
					var rowScale []float64
					if c.weighted {
						rowScale = fenced(t, generate(s.rows, rng.ExpFloat64), sentinel)
					}
					bits := gramBits(t, &w, columns, rowScale)
					if bits < c.bits {
						t.Errorf("%+v: %.1f correct bits, want %v", s, bits, c.bits)
					}
					worst = min(worst, bits)
				}
				t.Logf("at least %.1f correct bits", worst)
			})
		})
	}
}

func TestGramConfinesNonFiniteValues(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		const width = 5
		var w Workspace
		for _, bad := range []float64{math.NaN(), math.Float64frombits(math.MaxUint64), math.Inf(1), math.Inf(-1), 1e160} {
			for _, rows := range []int{1, 7, 64, blockRows + 40} {
				for spoilt := range width {
					columns := generate(width, func() Column { return Column{Values: generate(rows, rng.NormFloat64)} })
					columns[spoilt].Values[rng.IntN(rows)] = bad
					dst := make([]dd.Float, rowStart(width))
					w.Gram(dst, columns, nil)
					for j := range width {
						d := dst[rowStart(j)+j].Hi
						if finite := math.Abs(d) <= math.MaxFloat64; finite == (j == spoilt) {
							t.Fatalf("%v in column %d of %d rows: diagonal entry %d is %v", bad, spoilt, rows, j, d)
						}
					}
					if bits := gramBits(t, &w, []Column{{Values: []float64{1, 2, 3, 4, 5}}}, nil); !math.IsInf(bits, 1) {
						t.Fatalf("%v spoilt the workspace", bad)
					}
				}
			}
		}
	})
}

func TestGramReusesItsBuffers(t *testing.T) {
	var w Workspace
	dst := make([]dd.Float, rowStart(10))
	for _, rows := range []int{1, 1000} {
		columns := slices.Repeat([]Column{{Values: make([]float64, rows), Shift: 1}}, 10)
		if n := testing.AllocsPerRun(5, func() { w.Gram(dst, columns, nil) }); n != 0 {
			t.Errorf("%d rows: %v allocations a call", rows, n)
		}
	}
}
