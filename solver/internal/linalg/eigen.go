package linalg

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	lapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"
)

// Eigen returns a matrix's eigenvalues, in no order, and its eigenvectors as rows.
// It works along rows, and can be cancelled. mat.EigenSym rotates the columns of a
// matrix that is stored by rows, which takes minutes when that outgrows the cache.
func Eigen(ctx context.Context, a mat.Symmetric) (values []float64, vectors *mat.Dense, err error) {
	// With the largest entries first, they do not swamp the small eigenvalues.
	n := a.SymmetricDim()
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(math.Abs(a.At(j, j)), math.Abs(a.At(i, i))) })
	sorted := mat.NewSymDense(n, nil)
	sorted.SubsetSym(a, order)

	t, err := tridiagonalise(ctx, sorted)
	if err != nil {
		return nil, nil, err
	}
	if err := t.diagonalise(ctx); err != nil {
		return nil, nil, err
	}
	t.basis.PermuteCols(order, true)
	return t.diagonal, t.basis, nil
}

// tridiagonal is a symmetric matrix in an orthonormal basis, by rows.
type tridiagonal struct {
	diagonal []float64
	beside   []float64 // entry k is at k, k+1
	basis    *mat.Dense
}

// tridiagonalise uses Householder's reflections, and overwrites a with their normals.
func tridiagonalise(ctx context.Context, a *mat.SymDense) (tridiagonal, error) {
	n, data := a.SymmetricDim(), a.RawSymmetric().Data
	upper := func(i int) []float64 { return data[i*n+i : (i+1)*n] }
	t := tridiagonal{make([]float64, n), make([]float64, n-1), mat.NewDense(n, n, nil)}
	taus, scratch := make([]float64, n-1), make([]float64, n)
	for k := range n - 1 {
		if err := ctx.Err(); err != nil {
			return t, err
		}
		normal := upper(k)[1:]
		t.beside[k], taus[k] = lapack.Implementation{}.Dlarfg(len(normal), normal[0], normal[1:], 1)
		normal[0] = 1

		// What is left of a loses normal·w' + w·normal'.
		w := scratch[:len(normal)]
		clear(w)
		for i := range normal {
			row := upper(k + 1 + i)
			w[i] += floats.Dot(row, normal[i:])
			floats.AddScaled(w[i+1:], normal[i], row[1:])
		}
		floats.Scale(taus[k], w)
		floats.AddScaled(w, -taus[k]/2*floats.Dot(w, normal), normal)
		for i := range normal {
			floats.AddScaled(upper(k+1+i), -normal[i], w[i:])
			floats.AddScaled(upper(k+1+i), -w[i], normal[i:])
		}
	}
	for i := range n {
		if err := ctx.Err(); err != nil {
			return t, err
		}
		t.diagonal[i] = upper(i)[0]
		t.basis.Set(i, i, 1)
		for k := i - 1; k >= 0; k-- {
			normal, row := upper(k)[1:], t.basis.RawRowView(i)[k+1:]
			floats.AddScaled(row, -taus[k]*floats.Dot(row, normal), normal)
		}
	}
	return t, nil
}

// diagonalise is the QR algorithm, which finds the last eigenvalue first.
func (t tridiagonal) diagonalise(ctx context.Context) error {
	last := len(t.beside)
	for range 30 * len(t.diagonal) { // it takes about two steps to an eigenvalue
		if err := ctx.Err(); err != nil {
			return err
		}
		for last > 0 && t.splitsAfter(last-1) {
			last--
		}
		if last == 0 {
			return nil
		}
		first := last - 1
		for first > 0 && !t.splitsAfter(first-1) {
			first--
		}
		t.step(first, last)
	}
	return errors.New("the eigenvalues did not converge")
}

func (t tridiagonal) splitsAfter(k int) bool {
	const roundoff = 0x1p-53
	return math.Abs(t.beside[k]) <= roundoff*(math.Abs(t.diagonal[k])+math.Abs(t.diagonal[k+1]))
}

// step is an implicit QR step with Wilkinson's shift, after Golub and Van Loan, section 8.3.
func (t tridiagonal) step(first, last int) {
	d, e := t.diagonal, t.beside
	gap := (d[last-1] - d[last]) / 2
	shift := d[last] - e[last-1]*(e[last-1]/(gap+math.Copysign(math.Hypot(gap, e[last-1]), gap)))
	kept, bulge := d[first]-shift, e[first]
	for k := first; k < last; k++ {
		cos, sin, length := lapack.Implementation{}.Dlartg(kept, bulge)
		if k > first {
			e[k-1] = length
		}
		turn := sin*(d[k+1]-d[k]) + 2*cos*e[k]
		d[k] += sin * turn
		d[k+1] -= sin * turn
		e[k] = cos*turn - e[k]
		if k+1 < last {
			kept, bulge = e[k], sin*e[k+1]
			e[k+1] *= cos
		}
		blas64.Implementation().Drot(len(d), t.basis.RawRowView(k), 1, t.basis.RawRowView(k+1), 1, cos, sin)
	}
}
