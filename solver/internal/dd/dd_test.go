package dd_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

const trials = 5000

// wide returns a zero with room for the sum of any float64 values.
func wide() *big.Float { return new(big.Float).SetPrec(2200) }

func exact(a dd.Float) *big.Float { return wide().Add(big.NewFloat(a.Hi), big.NewFloat(a.Lo)) }

// random returns a number of about 2^exponent with all its bits in use.
func random(rng *rand.Rand, exponent int) dd.Float {
	hi := math.Ldexp(1+rng.Float64(), exponent) * float64(1-2*rng.IntN(2))
	return dd.Sum(hi, math.Ldexp(rng.NormFloat64(), exponent-53))
}

// check requires got to be normalised, and within a relative tolerance of want.
func check(t *testing.T, op string, got dd.Float, want *big.Float, tolerance float64, operands ...any) {
	t.Helper()
	if nearest, _ := exact(got).Float64(); got.Hi != nearest {
		t.Fatalf("%s%x = %x is not normalised", op, operands, got)
	}
	miss := wide().Sub(exact(got), want)
	allowed := wide().Mul(want, big.NewFloat(tolerance))
	if miss.Abs(miss).Cmp(allowed.Abs(allowed)) > 0 {
		t.Fatalf("%s%x = %.35g, want %.35g", op, operands, exact(got), want)
	}
}

const tolerance = 0x1p-102

func TestAddition(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range trials {
		exponent := rng.IntN(1861) - 930 // 1e-280 to 1e280
		a := random(rng, exponent)
		near := a.Neg().Add(random(rng, exponent-rng.IntN(110)))
		for _, b := range []dd.Float{random(rng, exponent+rng.IntN(121)-60), near, a.Neg(), {}} {
			check(t, "Sum", dd.Sum(a.Hi, b.Hi), wide().Add(big.NewFloat(a.Hi), big.NewFloat(b.Hi)), 0, a, b)
			check(t, "Add", a.Add(b), wide().Add(exact(a), exact(b)), tolerance, a, b)
			check(t, "Sub", a.Sub(b.Neg()), wide().Add(exact(a), exact(b)), tolerance, a, b)
		}
	}
}

func TestMultiplication(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range trials {
		exponent := rng.IntN(1861) - 930
		split := rng.IntN(931-max(exponent, -exponent)) + max(exponent, 0)
		a, b, c := random(rng, split), random(rng, exponent-split), random(rng, exponent)
		product := wide().Mul(big.NewFloat(a.Hi), big.NewFloat(b.Hi))
		check(t, "Product", dd.Product(a.Hi, b.Hi), product, 0, a, b)
		check(t, "Mul", a.Mul(b), wide().Mul(exact(a), exact(b)), tolerance, a, b)
		check(t, "Scale", a.Scale(b.Hi), wide().Mul(exact(a), big.NewFloat(b.Hi)), tolerance, a, b)
		check(t, "Div", c.Div(a), wide().Quo(exact(c), exact(a)), tolerance, c, a)
		for _, start := range []dd.Float{c, a.Mul(b).Neg()} {
			check(t, "AddProduct", start.AddProduct(a.Hi, b.Hi), wide().Add(exact(start), product), tolerance, start, a, b)
		}
		if c.Hi > 0 {
			check(t, "Sqrt", c.Sqrt(), wide().Sqrt(exact(c)), tolerance, c)
		}
	}
}

// A product written in a call must be rounded once and for all, not fused into
// some of the additions that the inlined callee makes.
func TestArgumentsAreNotFused(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range trials {
		x, y, z := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		rounded, _ := wide().Mul(big.NewFloat(x), big.NewFloat(y)).Float64()
		want := wide().Add(big.NewFloat(rounded), big.NewFloat(z))
		left, right := dd.Sum(x*y, z), dd.Sum(z, x*y)
		check(t, "Sum", left, want, 0, x, y, z)
		check(t, "Sum", right, want, 0, x, y, z)
	}
}

func TestSpecialValues(t *testing.T) {
	one, huge := dd.New(1), dd.New(math.MaxFloat64)
	for name, got := range map[string]dd.Float{
		"√0": dd.New(0).Sqrt(), "0/1": dd.New(0).Div(one), "1·0": one.Scale(0),
	} {
		if got != (dd.Float{}) {
			t.Errorf("%s = %v, want 0", name, got)
		}
	}
	for name, got := range map[string]dd.Float{
		"√-1": one.Neg().Sqrt(), "1/0": one.Div(dd.Float{}), "huge+huge": huge.Add(huge),
		"huge·huge": huge.Mul(huge), "1+NaN": one.AddProduct(math.NaN(), 0),
	} {
		if x := got.Hi; !math.IsNaN(x) && !math.IsInf(x, 0) {
			t.Errorf("%s = %v, want a non-finite result", name, got)
		}
	}
}
