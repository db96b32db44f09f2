package linalg

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

// SpectralNorm returns the largest singular value of a matrix, by Lanczos
// iteration: to rounding when it has few columns, and to about three digits
// when it has thousands, where an SVD would cost more than the fit. The rows
// must be of one length.
func SpectralNorm(rows [][]float64) float64 {
	n := len(rows[0])
	work := make([]float64, 3*n)
	previous, v, next := work[:n], work[n:2*n], work[2*n:]
	for i := range v {
		v[i] = math.Sin(float64(i*i + 1)) // orthogonal to no structure that data has
	}
	floats.Scale(1/floats.Norm(v, 2), v)
	// The rows of a triangular matrix are half zeros.
	type span struct{ from, to int }
	spans := make([]span, len(rows))
	for i, row := range rows {
		s := span{0, n}
		for s.to > 0 && row[s.to-1] == 0 {
			s.to--
		}
		for s.from < s.to && row[s.from] == 0 {
			s.from++
		}
		spans[i] = s
	}
	steps := min(n+2, 40)
	diagonal, offDiagonal := make([]float64, 0, steps), make([]float64, 0, steps)
	for beta := 0.0; len(diagonal) < steps; previous, v, next = v, next, previous {
		floats.ScaleTo(next, -beta, previous)
		for i, s := range spans {
			row := rows[i][s.from:s.to]
			floats.AddScaled(next[s.from:s.to], floats.Dot(row, v[s.from:s.to]), row)
		}
		alpha := floats.Dot(next, v)
		floats.AddScaled(next, -alpha, v)
		beta = floats.Norm(next, 2)
		if !(alpha+beta <= math.MaxFloat64) {
			return math.NaN()
		}
		diagonal, offDiagonal = append(diagonal, alpha), append(offDiagonal, beta)
		if beta <= 1e-10*alpha {
			break
		}
		floats.Scale(1/beta, next)
	}
	if !(gonum.Implementation{}).Dsterf(len(diagonal), diagonal, offDiagonal) {
		return math.NaN()
	}
	return math.Sqrt(slices.Max(diagonal))
}
