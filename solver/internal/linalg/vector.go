package linalg

import (
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// Vectors of coefficients are ragged: entries past the end are 0.

// AddScaled adds scale·x to dst, which is at least as long.
func AddScaled(dst []dd.Float, scale dd.Float, x []dd.Float) {
	kernel.AddScaled(dst[:len(x)], scale, x)
}

// Scaled returns scale·x.
func Scaled(x []dd.Float, scale dd.Float) []dd.Float {
	y := make([]dd.Float, len(x))
	AddScaled(y, scale, x)
	return y
}

// Dot returns x'y.
func Dot(x, y []dd.Float) dd.Float {
	n := min(len(x), len(y))
	return kernel.Dot(x[:n], y[:n])
}

// Rounded returns x as n float64s.
func Rounded(x []dd.Float, n int) []float64 {
	y := make([]float64, n)
	for i := range x {
		y[i] = x[i].Hi
	}
	return y
}

// Widened undoes Rounded.
func Widened(x []float64) []dd.Float {
	wide := make([]dd.Float, len(x))
	for i := range x {
		wide[i].Hi = x[i]
	}
	return wide
}
