package linalg

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func randomSymmetric(rng *rand.Rand, scales []float64) *mat.SymDense {
	a := mat.NewSymDense(len(scales), nil)
	for i := range scales {
		for j := range i + 1 {
			a.SetSym(i, j, rng.NormFloat64()*scales[i]*scales[j])
		}
	}
	return a
}

func TestEigenRebuildsEachEntryToItsOwnScale(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, scale := range map[string]func() float64{
		"even":         func() float64 { return 1 },
		"zero":         func() float64 { return 0 },
		"of low rank":  func() float64 { return float64(rng.IntN(2)) },
		"tiny":         func() float64 { return 1e-100 },
		"huge":         func() float64 { return 1e100 },
		"far in scale": func() float64 { return math.Pow(10, 12*rng.Float64()) },
	} {
		for _, n := range []int{1, 2, 3, 5, 10, 60} {
			scales := make([]float64, n)
			for i := range scales {
				scales[i] = scale()
			}
			a := randomSymmetric(rng, scales)
			values, vectors, err := Eigen(t.Context(), a)
			if err != nil {
				t.Fatalf("%s, %d: %v", name, n, err)
			}
			var rebuilt, identity mat.Dense
			rebuilt.Product(vectors.T(), mat.NewDiagDense(n, values), vectors)
			identity.Mul(vectors, vectors.T())
			for i := range n {
				identity.Set(i, i, identity.At(i, i)-1)
				for j := range n {
					if !(math.Abs(rebuilt.At(i, j)-a.At(i, j)) <= 1e-10*scales[i]*scales[j]) {
						t.Fatalf("%s, %d: entry %d, %d is %v, not %v", name, n, i, j, rebuilt.At(i, j), a.At(i, j))
					}
				}
			}
			if off := mat.Norm(&identity, 1); !(off < 1e-13) {
				t.Errorf("%s, %d: the vectors are %v from orthonormal", name, n, off)
			}
		}
	}
}

func TestEigenIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Eigen(ctx, mat.NewSymDense(2, []float64{1, 2, 2, 1})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
