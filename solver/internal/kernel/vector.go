package kernel

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// minVectorDot is the length from which vectors repay the summing of their lanes.
const minVectorDot = 8

// Range returns the least and the greatest value of x. Both are NaN if any value
// is, and they are +Inf and -Inf if x is empty.
func Range(x []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for step := unroll * active.lanes; len(x) >= step; {
		n := span(len(x), step)
		l, h := active.extremes(x[:n])
		low, high, x = min(low, l), max(high, h), x[n:]
	}
	l, h := extremesPortable(x)
	return min(low, l), max(high, h)
}

// Dot returns Σ a[i]·b[i] over the n elements of a; b must be at least as long.
// The error is at most (n+16)·2⁻¹⁰⁶·Σ |a[i]·b[i]|, as if summed with [dd.Float.Add],
// and does not grow with n when the signs are random.
func Dot(a, b []dd.Float) dd.Float {
	checkLength(len(b), len(a))
	whole := 0
	if len(a) >= minVectorDot {
		whole = len(a) &^ (active.lanes - 1)
	}
	total := collapse(dotPortable(a[whole:], b[whole:]))
	for a = a[:whole]; len(a) > 0; {
		n := span(len(a), active.lanes)
		total = total.Add(collapse(active.dot(a[:n], b[:n])))
		a, b = a[n:], b[n:]
	}
	return total
}

func collapse(high, middle, low float64) dd.Float {
	s := dd.Sum(high, middle)
	return dd.Sum(s.Hi, s.Lo+low)
}

// AddScaled adds s·x[i] to dst[i] for every element of x. dst must be at least as
// long as x, and may be x itself but not otherwise overlap it.
func AddScaled(dst []dd.Float, s dd.Float, x []dd.Float) {
	checkLength(len(dst), len(x))
	for len(x) >= active.lanes {
		n := span(len(x), active.lanes)
		active.addScaled(dst[:n], x[:n], s.Hi, s.Lo)
		dst, x = dst[n:], x[n:]
	}
	addScaledPortable(dst, x, s.Hi, s.Lo)
}

// checkLength catches what slicing would not: a short slice with spare capacity.
func checkLength(have, need int) {
	if have < need {
		panic("kernel: slice too short")
	}
}
