// Package dense multiplies and inverts matrices of float64, each a flat slice of its rows.
package dense

import (
	"context"
	"math"

	"gonum.org/v1/gonum/blas"
	blasgo "gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/lapack/gonum"
)

// small is the size up to which plain loops are quickest.
const small = 16

// Multiply sets dst to a·b, where a is rows × inner and b is inner × columns.
// dst must overlap neither.
func Multiply(dst, a, b []float64, rows, inner, columns int) {
	if rows*inner*columns > small*small*small {
		blasgo.Implementation{}.Dgemm(blas.NoTrans, blas.NoTrans, rows, columns, inner, 1, a, inner, b, columns, 0, dst, columns)
		return
	}
	for i := range rows {
		row := a[i*inner:][:inner]
		for j := range columns {
			sum := 0.0
			for k, x := range row {
				sum += x * b[k*columns+j]
			}
			dst[i*columns+j] = sum
		}
	}
}

// Invert replaces a symmetric n × n matrix, of which it reads only the lower
// triangle, by its whole inverse, and returns the log of its determinant. It
// fails, and spoils a, if that is not positive definite or ctx ends.
//
// It is Cholesky's method without pivoting, so the scale of one row and column
// does not affect the accuracy of the others.
func Invert(ctx context.Context, a []float64, n int) (logDet float64, ok bool) {
	if n <= small {
		return invertSmall(a, n)
	}
	var lapack gonum.Implementation
	if ctx.Err() != nil || !lapack.Dpotrf(blas.Lower, n, a, n) {
		return 0, false
	}
	for i := range n {
		logDet += 2 * math.Log(a[i*n+i])
	}
	if ctx.Err() != nil || !lapack.Dpotri(blas.Lower, n, a, n) {
		return 0, false
	}
	for i := range n {
		for j := range i {
			a[j*n+i] = a[i*n+j]
		}
	}
	return logDet, true
}

func invertSmall(a []float64, n int) (logDet float64, ok bool) {
	// Row by row, a becomes L and then W = L⁻¹.
	product := 1.0 // of the pivots whose log is not yet taken
	for i := range n {
		row := a[i*n:][:i+1]
		pivot := row[i]
		for j := range i {
			x := row[j]
			for k, l := range a[j*n:][:j] {
				x -= l * row[k]
			}
			row[j] = x * a[j*n+j]
			pivot -= row[j] * row[j]
		}
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return 0, false
		}
		row[i] = 1 / math.Sqrt(pivot)
		if next := product * pivot; next > 1e-300 && next < 1e300 {
			product = next
		} else {
			logDet += math.Log(pivot)
		}
	}
	for i := range n {
		row := a[i*n:][:i+1]
		for j := range i {
			x := 0.0
			for k := j; k < i; k++ {
				x -= row[k] * a[k*n+j]
			}
			row[j] = x * row[i]
		}
	}
	for i := range n { // W'W
		for j := range i + 1 {
			x := 0.0
			for k := i; k < n; k++ {
				x += a[k*n+i] * a[k*n+j]
			}
			a[i*n+j], a[j*n+i] = x, x
		}
	}
	return logDet + math.Log(product), true
}
