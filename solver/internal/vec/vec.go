// Package vec has the few operations on columns and numbers that gonum's floats lacks.
package vec

import (
	"math"
	"slices"
)

// Gather sets dst to some rows of src, and returns it.
func Gather[T any, Row int | int32](dst, src []T, rows []Row) []T {
	for i, row := range rows {
		dst[i] = src[row]
	}
	return dst
}

// Take is Gather into a new column.
func Take[T any, Row int | int32](src []T, rows []Row) []T {
	return Gather(make([]T, len(rows)), src, rows)
}

// Resize returns n elements of unspecified value, in the array of s if they fit.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Fill sets all of x to value, and returns it.
func Fill(x []float64, value float64) []float64 {
	for done := copy(x, []float64{value}); done < len(x); done *= 2 { // copies are vectorised, and loops are not
		copy(x[done:], x[:done])
	}
	return x
}

// OrOne returns a row of a column for which nil stands for ones.
func OrOne(column []float64, row int) float64 {
	if column == nil {
		return 1
	}
	return column[row]
}

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
