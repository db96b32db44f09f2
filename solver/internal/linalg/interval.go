package linalg

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// Interval is the values that a coefficient may take. Either end may be infinite.
type Interval struct{ Lower, Upper float64 }

// Everything is the interval without ends.
var Everything = Interval{math.Inf(-1), math.Inf(1)}

// Inside reports whether x is in the interval, and at neither end.
func (i Interval) Inside(x dd.Float) bool { return above(x, i.Lower) && above(x.Neg(), -i.Upper) }

func above(x dd.Float, end float64) bool { return x.Hi > end || x.Hi == end && x.Lo > 0 }

// Clamp returns the nearest value to x.
func (i Interval) Clamp(x dd.Float) dd.Float {
	if i.Inside(x) || math.IsNaN(x.Hi) {
		return x
	}
	if above(x, i.Lower) {
		return dd.New(i.Upper)
	}
	return dd.New(i.Lower)
}

// End returns the one that lies in a direction.
func (i Interval) End(direction float64) float64 {
	if direction < 0 {
		return i.Lower
	}
	return i.Upper
}

// side returns the part that is on the same side of 0 as x.
func (i Interval) side(x dd.Float) Interval {
	if x.Hi < 0 {
		return Interval{i.Lower, min(i.Upper, 0)}
	}
	return Interval{max(i.Lower, 0), i.Upper}
}
