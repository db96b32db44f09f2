package linalg

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// Interval is the values that a coefficient may take. Either end may be infinite.
type Interval struct{ Lower, Upper float64 }

// Everything is the interval without ends.
var Everything = Interval{math.Inf(-1), math.Inf(1)}

// Inside reports whether x is in the interval, and rounds to neither end.
func (i Interval) Inside(x dd.Float) bool { return i.Lower < x.Hi && x.Hi < i.Upper }

// Clamp returns the nearest value to x. One that rounds to an end becomes that end.
func (i Interval) Clamp(x dd.Float) dd.Float {
	switch {
	case x.Hi <= i.Lower:
		return dd.New(i.Lower)
	case x.Hi >= i.Upper:
		return dd.New(i.Upper)
	}
	return x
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
