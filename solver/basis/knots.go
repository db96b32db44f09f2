package basis

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// knots is a B-spline's whole knot sequence: each boundary degree+1 times, and
// the interior knots between them.
type knots struct {
	t      []float64
	degree int
}

// readKnots reads df, knots and Boundary.knots as R does, and leaves only the
// last two in the call. A spline has fixed columns, and one for each interior
// knot. While the quantiles are not known, evenly spaced knots stand for them.
func readKnots(c *Call, degree, fixed int) (knots, error) {
	var interior, boundary []float64
	if c.Has("knots") {
		interior = slices.Sorted(slices.Values(c.Numbers("knots")))
	}
	if c.Has("Boundary.knots") {
		boundary = slices.Sorted(slices.Values(c.Numbers("Boundary.knots")))
	}
	width := fixed + len(interior)
	if c.Has("df") {
		width = c.Count("df")
	}
	switch {
	case c.Err() != nil:
		return knots{}, c.Err()
	case c.Has("df") && c.Has("knots"):
		return knots{}, errors.New("give df or knots, not both")
	case c.Has("Boundary.knots") && (len(boundary) != 2 || boundary[0] == boundary[1]):
		return knots{}, errors.New("give Boundary.knots two different numbers, c(low, high)")
	case width < fixed:
		return knots{}, fmt.Errorf("df must be at least %d", fixed)
	case width > c.MaxColumns:
		return knots{}, ErrTooWide
	}

	if unplaced := width - fixed - len(interior); unplaced > 0 || boundary == nil {
		low, high := math.Inf(-1), math.Inf(1)
		if boundary != nil {
			low, high = boundary[0], boundary[1]
		}
		q, err := c.Quantiles(evenlySpaced(unplaced), low, high)
		if err != nil {
			return knots{}, err
		}
		if q == nil {
			return newKnots(0, evenlySpaced(width - fixed)[1:width-fixed+1], 1, degree), nil
		}
		interior = append(interior, q[1:unplaced+1]...)
		slices.Sort(interior) // rounding can swap quantiles that all but tie
		if boundary == nil {
			boundary = []float64{q[0], q[unplaced+1]}
		}
		if unplaced > 0 {
			moveInwards(interior, boundary[0], boundary[1])
		}
	}

	low, high := boundary[0], boundary[1]
	switch {
	case low >= high:
		return knots{}, fmt.Errorf("the input is always %v, and a spline needs a range of values", low)
	case math.IsInf(high-low, 0):
		return knots{}, errKnotScale
	case len(interior) > 0 && (interior[0] < low || interior[len(interior)-1] > high):
		return knots{}, fmt.Errorf("knots must lie between the boundary knots, %v and %v; move them or widen Boundary.knots", low, high)
	}
	delete(c.Args, "df")
	delete(c.Args, "knots")
	if len(interior) > 0 {
		c.Args["knots"] = interior
	}
	c.Args["Boundary.knots"] = boundary
	return newKnots(low, interior, high, degree), nil
}

// moveInwards moves the sorted quantiles that tie with a boundary an eighth of
// the way to the next one, as R does. If all tie with it, there is no next one.
func moveInwards(interior []float64, low, high float64) {
	if above := slices.IndexFunc(interior, func(x float64) bool { return x > low }); above > 0 {
		for i := range above {
			interior[i] = low + (interior[above]-low)/8
		}
	}
	if tied := slices.Index(interior, high); tied > 0 {
		for i := tied; i < len(interior); i++ {
			interior[i] = high - (high-interior[tied-1])/8
		}
	}
}

// allOnBoundary reports whether there are interior knots, and all tie with one boundary.
func (k knots) allOnBoundary() bool {
	low, high := k.Boundary()
	interior := k.t[k.degree+1 : k.splines()]
	return len(interior) > 0 && (interior[len(interior)-1] == low || interior[0] == high)
}

var errKnotScale = errors.New("the knots are too far apart or too close to compute with; rescale the input")

// evenlySpaced returns 0, n numbers in between, and 1.
func evenlySpaced(n int) []float64 {
	p := make([]float64, n+2)
	step := 1 / float64(n+1)
	for i := range p {
		p[i] = float64(i) * step
	}
	p[n+1] = 1
	return p
}

func newKnots(low float64, interior []float64, high float64, degree int) knots {
	t := slices.Concat(slices.Repeat([]float64{low}, degree+1), interior, slices.Repeat([]float64{high}, degree+1))
	return knots{t, degree}
}

// splines is how many B-splines the knots define.
func (k knots) splines() int { return len(k.t) - k.degree - 1 }

// Boundary implements Spline.
func (k knots) Boundary() (low, high float64) { return k.t[0], k.t[len(k.t)-1] }

// span finds the interval [t[s], t[s+1]) that holds x, or else the nearest one
// that is not empty.
func (k knots) span(x float64) int {
	low, high := k.Boundary()
	if x < high {
		x = max(x, low)
		return sort.Search(len(k.t), func(i int) bool { return k.t[i] > x }) - 1
	}
	return sort.SearchFloat64s(k.t, high) - 1
}

// eval fills b with a derivative (0 for the value) of the degree+1 B-splines
// that are not zero at x, and returns the index of the first. It is the Cox–de
// Boor recurrence, which beyond the boundary continues the outermost polynomial.
func (k knots) eval(b []float64, x float64, derivative int) (first int) {
	return k.evalIn(k.span(x), b, x, derivative)
}

// evalIn is eval of the polynomials of the span s.
func (k knots) evalIn(s int, b []float64, x float64, derivative int) (first int) {
	b[0] = 1
	for d := 1; d <= k.degree; d++ {
		carry := 0.0
		for r := range d {
			left, right := k.t[s+r+1-d], k.t[s+r+1]
			falling, rising := right-x, x-left
			if d > k.degree-derivative {
				falling, rising = -float64(d), float64(d)
			}
			share := b[r] / (right - left)
			b[r], carry = carry+falling*share, rising*share
		}
		b[d] = carry
	}
	return s - k.degree
}

// dropped is how many leading B-splines a call leaves out: one, unless
// intercept=TRUE, because all of them together sum to the model's intercept.
func dropped(c *Call) int {
	if c.Flag("intercept") {
		return 0
	}
	return 1
}
