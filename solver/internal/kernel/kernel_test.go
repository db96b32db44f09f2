package kernel

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

var wantKernel = flag.String("kernel", "", "fail unless this variant is the one chosen")

func TestFastestVariantIsChosen(t *testing.T) {
	for _, v := range supported() {
		if v.lanes > active.lanes {
			t.Errorf("chose %s over %s", Name(), v.name)
		}
	}
	if *wantKernel != "" && Name() != *wantKernel {
		t.Errorf("chose %s, want %s", Name(), *wantKernel)
	}
}

// use makes v the active variant until the test ends.
func use(tb testing.TB, v variant) {
	before := active
	active = v
	tb.Cleanup(func() { active = before })
}

// eachVariant runs test under every variant that the CPU offers, on the same random numbers.
func eachVariant(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for _, v := range supported() {
		t.Run(v.name, func(t *testing.T) {
			use(t, v)
			test(t, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

// fenced returns a copy of s that lies, oddly aligned, between runs of sentinels,
// and requires those to be intact when the test ends.
func fenced[T comparable](t *testing.T, s []T, sentinel T) []T {
	fence := slices.Repeat([]T{sentinel}, 33)
	all := slices.Concat(fence, s, fence)
	t.Cleanup(func() {
		if !slices.Equal(all[:len(fence)], fence) || !slices.Equal(all[len(fence)+len(s):], fence) {
			t.Errorf("wrote outside a slice of %d elements", len(s))
		}
	})
	return all[len(fence):][:len(s)]
}

// The sentinels are large enough to spoil a result if read. Their low part is not
// normalised, so that even adding zero shows as a write.
const sentinel = 7e77

var sentinelFloat = dd.Float{Hi: sentinel, Lo: sentinel}

func generate[T any](n int, next func() T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = next()
	}
	return s
}

func randomFloats(rng *rand.Rand, n int) []dd.Float {
	return generate(n, func() dd.Float { return dd.Product(rng.NormFloat64(), rng.NormFloat64()) })
}

func wide() *big.Float { return new(big.Float).SetPrec(320) }

func exact(a dd.Float) *big.Float { return wide().Add(big.NewFloat(a.Hi), big.NewFloat(a.Lo)) }

// correctBits returns -log₂(|got − want| / scale), and requires got to be normalised.
func correctBits(t *testing.T, got dd.Float, want, scale *big.Float) float64 {
	t.Helper()
	if got.Hi+got.Lo != got.Hi {
		t.Fatalf("got %x, which is NaN or not normalised; want %g", got, want)
	}
	miss := wide().Sub(exact(got), want)
	if miss.Sign() == 0 {
		return math.Inf(1)
	}
	relative, _ := miss.Quo(miss, scale).Float64()
	return -math.Log2(math.Abs(relative))
}

func mustPanic(t *testing.T, name string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s did not panic", name)
		}
	}()
	f()
}

func TestShortSlicesPanic(t *testing.T) {
	long, values := make([]dd.Float, 64), make([]float64, 64)
	var w Workspace
	mustPanic(t, "Dot", func() { Dot(long, long[:63]) })
	mustPanic(t, "AddScaled", func() { AddScaled(long[:63], dd.New(1), long) })
	mustPanic(t, "Column.Dot", func() { Column{Values: values}.Dot(values[:63]) })
	mustPanic(t, "Column.AddTo", func() { Column{Values: values}.AddTo(values[:63], 1) })
	mustPanic(t, "Exp", func() { Exp(values[:63], values) })
	mustPanic(t, "Scatter", func() { Scatter(long, make([]int32, 64), Column{}, []Column{{Values: values[:63]}}, nil) })
	mustPanic(t, "Gram with a short dst", func() { w.Gram(long[:2], []Column{{Values: values}, {Values: values}}, nil) })
	mustPanic(t, "Gram with a short column", func() { w.Gram(long, []Column{{Values: values}, {Values: values[:63]}}, nil) })
	mustPanic(t, "Gram with a short rowScale", func() { w.Gram(long, []Column{{Values: values}}, values[:63]) })
}
