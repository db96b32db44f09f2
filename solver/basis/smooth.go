package basis

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

var smoothFactory = Factory{Params: []string{"k", "knots", "bs"}, New: newSmooth}

const (
	defaultKnots = 10
	fewestKnots  = 3
)

// smooth spans, with the intercept, what mgcv's s(x, bs = "cr") does.
type smooth struct {
	naturalSpline
	at []float64
}

// Knots implements Smooth.
func (b smooth) Knots() []float64 { return b.at }

func newSmooth(c *Call) (Basis, error) {
	if c.Has("bs") && c.Args["bs"] != "cr" {
		return nil, errors.New(`the only kind of smooth is bs="cr", a natural cubic spline; leave bs out, or for a cycle write fourier(x, period, 3)`)
	}
	delete(c.Args, "bs")
	t, err := smoothKnots(c)
	if err != nil {
		return nil, err
	}
	last := len(t) - 1
	if len(slices.Compact(slices.Clone(t))) < len(t) {
		return nil, errors.New("a smooth's knots must all differ")
	}
	b, err := naturalSplineOn(newKnots(t[0], t[1:last], t[last], 3), 1)
	return smooth{b, t}, err
}

// smoothKnots reads k or knots, and leaves only the knots in the call. While
// those are not known, evenly spaced ones stand for them.
func smoothKnots(c *Call) ([]float64, error) {
	sized, k := c.Has("k"), c.CountOr("k", defaultKnots)
	var t []float64
	if c.Has("knots") {
		t = slices.Sorted(slices.Values(c.Numbers("knots")))
		if c.Err() == nil && sized && k != len(t) {
			return nil, fmt.Errorf("k is %d, and there are %d knots; leave k out", k, len(t))
		}
		k = len(t)
	}
	switch {
	case c.Err() != nil:
		return nil, c.Err()
	case k < fewestKnots:
		return nil, fmt.Errorf("a smooth needs at least %d knots, counting the lowest and the highest", fewestKnots)
	case k-1 > c.MaxColumns:
		return nil, ErrTooWide
	}
	if t == nil {
		q, err := c.DistinctQuantiles(k)
		switch {
		case err != nil:
			return nil, err
		case q == nil:
			return evenlySpaced(k - 2), nil
		case len(q) == 0:
			return nil, errors.New("no row has a value of every variable, so there is nowhere to place the knots")
		case len(q) < fewestKnots:
			return nil, fmt.Errorf("a smooth needs at least %d distinct values, and the rows of the fit have %d; use the input as a plain term", fewestKnots, len(q))
		case len(q) < k:
			return nil, fmt.Errorf("the rows of the fit have %d distinct values, too few for %d knots; give k=%[1]d or less", len(q), k)
		}
		t = q
	}
	delete(c.Args, "k")
	c.Args["knots"] = t
	return t, nil
}

// Roughness implements Smooth. The second derivative is 0 at the boundary and
// straight between knots, so the integral of its square is γ'Bγ, where γ has
// its values at the interior knots and B is tridiagonal. The rows are Uγ, for U'U = B.
func (b smooth) Roughness() [][]float64 {
	inner := b.pieces[1 : len(b.pieces)-1]
	rows := make([][]float64, len(inner)-1)
	above := 0.0 // U's entry over the diagonal one
	for i := range rows {
		before, after := inner[i], inner[i+1]
		diagonal := math.Sqrt((before.length+after.length)/3 - above*above)
		above = after.length / 6 / diagonal
		rows[i] = make([]float64, len(b.labels))
		after.addCurvature(rows[i], diagonal)
		if i+1 < len(rows) {
			inner[i+2].addCurvature(rows[i], above)
		}
	}
	return rows
}

// addCurvature adds to row a multiple of each column's second derivative at the piece's origin.
func (p piece) addCurvature(row []float64, multiple float64) {
	for _, c := range p.cubics {
		row[c.column] += multiple / p.length * 2 * c.of[2] / p.length
	}
}
