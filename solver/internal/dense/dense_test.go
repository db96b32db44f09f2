package dense_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dense"
)

func normals(r *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = r.NormFloat64()
	}
	return x
}

func positiveDefinite(r *rand.Rand, n int) *mat.SymDense {
	var s mat.SymDense
	s.SymOuterK(1/float64(n), mat.NewDense(n, 2*n+3, normals(r, n*(2*n+3))))
	return &s
}

// lowerOf has NaN where Invert must not read.
func lowerOf(s *mat.SymDense) []float64 {
	n := s.SymmetricDim()
	a := slices.Repeat([]float64{math.NaN()}, n*n)
	for i := range n {
		for j := range i + 1 {
			a[i*n+j] = s.At(i, j)
		}
	}
	return a
}

var sizes = []int{1, 2, 3, 5, 8, 13, 32, 33, 49, 72, 73, 144, 150, 291}

func TestMultiply(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		rows, inner, columns := sizes[r.IntN(len(sizes))], sizes[r.IntN(len(sizes))], sizes[r.IntN(len(sizes))]
		a, b := normals(r, rows*inner), normals(r, inner*columns)
		var want mat.Dense
		want.Mul(mat.NewDense(rows, inner, a), mat.NewDense(inner, columns, b))
		got := slices.Repeat([]float64{math.NaN()}, rows*columns)
		dense.Multiply(got, a, b, rows, inner, columns)
		if !floats.EqualApprox(got, want.RawMatrix().Data, 1e-12) {
			t.Errorf("%d × %d × %d is wrong", rows, inner, columns)
		}
	}
}

// Every third diagonal entry is huge, as the precision of an effect with no variance is.
func TestInvertKeepsTheDigitsOfSmallEntries(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, n := range sizes {
		for _, huge := range []float64{0, 1e40} {
			s := positiveDefinite(r, n)
			for i := 0; i < n; i += 3 {
				s.SetSym(i, i, s.At(i, i)+huge)
			}
			var factor mat.Cholesky
			var want mat.SymDense
			factor.Factorize(s)
			_ = factor.InverseTo(&want) // it warns of the condition number
			got := lowerOf(s)
			logDet, ok := dense.Invert(t.Context(), got, n)
			if !ok || math.Abs(logDet-factor.LogDet()) > 1e-10 {
				t.Fatalf("n = %d: %v, %v; want %v", n, logDet, ok, factor.LogDet())
			}
			for at, x := range got {
				i, j := at/n, at%n
				if size := want.At(i, i) * want.At(j, j); !(math.Abs(x-want.At(i, j)) <= 1e-12*max(size, math.Abs(want.At(i, j)))) {
					t.Fatalf("n = %d: entry %d, %d is %v, not %v", n, i, j, x, want.At(i, j))
				}
			}
		}
	}
}

func TestInvertFails(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, n := range sizes {
		a := lowerOf(positiveDefinite(r, n))
		for _, bad := range []float64{0, -1, math.NaN()} {
			a[n*n-1] = bad
			if _, ok := dense.Invert(t.Context(), slices.Clone(a), n); ok {
				t.Errorf("n = %d: inverted with %v on the diagonal", n, bad)
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, ok := dense.Invert(ctx, lowerOf(positiveDefinite(r, 100)), 100); ok {
		t.Error("inverted after the context ended")
	}
}

func TestSmallMatricesAllocateNothing(t *testing.T) {
	a := lowerOf(positiveDefinite(rand.New(rand.NewPCG(7, 8)), 8))
	ctx, square := t.Context(), make([]float64, len(a))
	if n := testing.AllocsPerRun(10, func() {
		dense.Invert(ctx, a, 8)
		dense.Multiply(square, a, a, 8, 8, 8)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// The blocks of pivots are nearly singular too, which multiplying by their inverses would not survive.
func TestInvertIsAsAccurateAsCholeskyOnANearlySingularMatrix(t *testing.T) {
	const n, rank, ridge = 150, 20, 1e-10
	var s mat.SymDense
	s.SymOuterK(1.0/rank, mat.NewDense(n, rank, normals(rand.New(rand.NewPCG(9, 10)), n*rank)))
	for i := range n {
		s.SetSym(i, i, s.At(i, i)+ridge)
	}
	var factor mat.Cholesky
	var want mat.SymDense
	factor.Factorize(&s)
	_ = factor.InverseTo(&want)
	got := lowerOf(&s)
	logDet, ok := dense.Invert(t.Context(), got, n)
	if miss := floats.Distance(got, mat.DenseCopyOf(&want).RawMatrix().Data, math.Inf(1)) * ridge; !ok || !(miss < 1e-4) || math.Abs(logDet-factor.LogDet()) > 1e-3 {
		t.Errorf("off by %v, with a log determinant of %v for %v", miss, logDet, factor.LogDet())
	}
}

func TestTheCoresChangeNoBit(t *testing.T) {
	const n = 401
	s := positiveDefinite(rand.New(rand.NewPCG(11, 12)), n)
	squaredInverse := func(cores int) []float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		a, square := lowerOf(s), make([]float64, n*n)
		dense.Invert(t.Context(), a, n)
		dense.Multiply(square, a, a, n, n, n)
		return square
	}
	if !slices.Equal(squaredInverse(1), squaredInverse(3)) {
		t.Error("one core and three differ")
	}
}

func Benchmark(b *testing.B) {
	for _, n := range []int{2, 8, 32, 33, 100, 1000, 2048} {
		s := mat.NewSymDense(n, normals(rand.New(rand.NewPCG(1, 1)), n*n))
		for i := range n {
			s.SetSym(i, i, float64(10*n))
		}
		whole, lower, a := mat.DenseCopyOf(s), lowerOf(s), make([]float64, n*n)
		run := func(name string, f func()) {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					f()
				}
			})
		}
		run("Invert", func() { dense.Invert(b.Context(), a[:copy(a, lower)], n) })
		run("Multiply", func() { dense.Multiply(a, whole.RawMatrix().Data, whole.RawMatrix().Data, n, n, n) })
		run("gonum's inverse", func() {
			var factor mat.Cholesky
			factor.Factorize(s)
			_ = factor.InverseTo(mat.NewSymDense(n, a))
		})
		run("gonum's product", func() { mat.NewDense(n, n, a).Mul(whole, whole) })
	}
}
