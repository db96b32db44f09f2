package kernel

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// exactExp sums Taylor's series at x/2²⁰, and squares that twenty times.
func exactExp(x *big.Float) *big.Float {
	const halvings = 20
	small, term, sum := wide().SetMantExp(x, -halvings), wide().SetInt64(1), wide().SetInt64(1)
	for n := 1.0; n <= 14; n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), big.NewFloat(n)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// exactLog takes two of Newton's steps on eʸ = x, from a y that has half its digits.
func exactLog(x *big.Float) *big.Float {
	mantissa := wide()
	exponent := x.MantExp(mantissa)
	m, _ := mantissa.Float64()
	y := wide().SetFloat64(math.Log(m) + float64(exponent)*math.Ln2)
	for range 2 {
		ratio := wide().Quo(x, exactExp(y))
		y.Add(y, ratio.Sub(ratio, big.NewFloat(1)))
	}
	return y
}

func exactLog1p(x *big.Float) *big.Float {
	if x.MantExp(nil) < -100 { // the next term, x²/2, is far below an ulp
		return x
	}
	return exactLog(wide().Add(x, big.NewFloat(1)))
}

// ulps returns the error of got, in units of the last place of want as a float64.
func ulps(got float64, want *big.Float) float64 {
	if rounded, _ := want.Float64(); math.IsInf(rounded, 0) && got == rounded {
		return 0
	}
	if math.IsNaN(got) {
		return math.Inf(1)
	}
	miss := wide().Sub(big.NewFloat(got), want)
	size, _ := miss.SetMantExp(miss, -max(want.MantExp(nil)-53, -1074)).Float64()
	return math.Abs(size)
}

var elementary = []struct {
	name   string
	vector func(dst, x []float64)
	scalar func(float64) float64
	exact  func(*big.Float) *big.Float
	// Arguments are drawn from each range evenly, and from each range of sizes by their bits.
	ranges, sizes [][2]float64
}{
	{
		"Exp", Exp, math.Exp, exactExp,
		[][2]float64{{-1, 1}, {-40, 40}, {-760, 720}, {-746, -707}, {709, 710}, {709.782712893383, 709.782712893385}, {-745.1332191019413, -745.133219101941}},
		[][2]float64{{1e-30, 700}, {-1e-30, -700}},
	},
	{
		"Log", Log, math.Log, exactLog,
		[][2]float64{{0.25, 4}, {0.7, 0.71}, {1.41, 1.42}, {1 - 1e-9, 1 + 1e-9}},
		[][2]float64{{5e-324, math.MaxFloat64}, {5e-324, 1e-320}, {5e-324, 1e-307}, {1e308, math.MaxFloat64}},
	},
	{
		"Log1p", Log1p, math.Log1p, exactLog1p,
		[][2]float64{{-1, 3}, {-0.3, -0.29}, {0.41, 0.42}, {-1 + 1e-15, -1 + 1e-12}, {-1e-15, 1e-15}},
		[][2]float64{{5e-324, math.MaxFloat64}, {5e-324, 1e-307}, {1e-20, 1e20}, {-1e-20, -0.999}},
	},
}

func TestElementaryFunctionsAreWithinTwoUlps(t *testing.T) {
	const draws = 256
	for _, f := range elementary {
		t.Run(f.name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			var x []float64
			for _, r := range f.ranges {
				x = append(x, generate(draws, func() float64 { return r[0] + (r[1]-r[0])*rng.Float64() })...)
			}
			for _, r := range f.sizes {
				from, to := math.Float64bits(r[0]), math.Float64bits(r[1])
				x = append(x, generate(draws, func() float64 { return math.Float64frombits(from + rng.Uint64N(to-from)) })...)
			}
			want := make([]*big.Float, len(x))
			for i := range x {
				want[i] = f.exact(wide().SetFloat64(x[i]))
			}
			eachVariant(t, func(t *testing.T, _ *rand.Rand) {
				got := make([]float64, len(x))
				f.vector(got, x)
				worst := 0
				for i := range x {
					if ulps(got[i], want[i]) > ulps(got[worst], want[worst]) {
						worst = i
					}
				}
				miss := ulps(got[worst], want[worst])
				t.Logf("at worst %.2f ulps: %v at %v, for %.20g", miss, got[worst], x[worst], want[worst])
				if miss > 2 {
					t.Fail()
				}
			})
		})
	}
}

// agree reports whether two results are as near as their errors allow, and alike if NaN, infinite or zero.
func agree(got, want float64) bool {
	if math.IsNaN(want) {
		return math.IsNaN(got)
	}
	if want == 0 || math.IsInf(want, 0) {
		return math.Float64bits(got) == math.Float64bits(want)
	}
	return math.Abs(got-want) <= 0x1p-50*math.Abs(want)
}

func TestElementaryFunctionsOfSpecialValues(t *testing.T) {
	eachVariant(t, func(t *testing.T, _ *rand.Rand) {
		for _, f := range elementary {
			for _, size := range []float64{0, 0x1p-1022, 1, 2, 800, 1e10, 1e300, math.MaxFloat64, math.Inf(1), math.NaN(), math.Float64frombits(1<<63 - 1)} {
				for _, v := range []float64{size, -size} {
					got := slices.Repeat([]float64{v}, 17)
					f.vector(got, got)
					if want := f.scalar(v); slices.ContainsFunc(got, func(g float64) bool { return !agree(g, want) }) {
						t.Errorf("%s(%v) = %v, want %v", f.name, v, got, want)
					}
				}
			}
		}
	})
}

func TestElementaryFunctionsOfEveryLength(t *testing.T) {
	eachVariant(t, func(t *testing.T, rng *rand.Rand) {
		for _, f := range elementary {
			for _, n := range lengths {
				x, got := fenced(t, generate(n, rng.NormFloat64), sentinel), fenced(t, make([]float64, n), sentinel)
				f.vector(got, x)
				for i := range x {
					if want := f.scalar(x[i]); !agree(got[i], want) {
						t.Fatalf("element %d of %d: %s(%v) = %v, want %v", i, n, f.name, x[i], got[i], want)
					}
				}
			}
		}
	})
}
