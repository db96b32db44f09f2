package basis

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

var nsFactory = Factory{Params: []string{"df", "knots", "intercept", "Boundary.knots"}, New: newNaturalSpline}

// naturalSpline has the columns of R's splines::ns: cubic B-splines, rotated
// so that all but the first two have no curvature at either boundary, and
// continued beyond it as straight lines. Any such rotation gives the same fit;
// Householder's QR of the two curvature vectors also gives R's coefficients.
type naturalSpline struct {
	labels
	knots
	dropped int
	// Reflection l is I − vv'/v[0], on a row's entries from l on.
	reflections [2][]float64
}

func newNaturalSpline(c *Call) (Basis, error) {
	drop, atQuantiles := dropped(c), c.Has("df")
	k, err := readKnots(c, 3, 2-drop)
	if err != nil {
		return nil, err
	}
	if atQuantiles && k.allOnBoundary() {
		return nil, errors.New("so many values tie at one end that df= puts every knot there; raise df, or give knots=c(…)")
	}
	b := naturalSpline{labels: numbered(k.splines() - drop - 2), knots: k, dropped: drop}
	low, high := k.Boundary()
	for l, x := range []float64{low, high} {
		curvature := make([]float64, k.splines())
		b.add(curvature, 1, x, 2)
		v := b.rotate(curvature)[l:]
		scale := 1 / floats.Norm(v, 2)
		if scale == 0 || math.IsInf(scale, 0) || math.IsNaN(scale) {
			return nil, errKnotScale
		}
		if v[0] < 0 {
			scale = -scale
		}
		floats.Scale(scale, v)
		v[0]++
		b.reflections[l] = v
	}
	return b, nil
}

func (b naturalSpline) Expand(x []float64, columns [][]float64) {
	low, high := b.Boundary()
	row := make([]float64, b.splines())
	for i, v := range x {
		clear(row)
		inside := min(max(v, low), high)
		b.add(row, 1, inside, 0)
		if v != inside {
			b.add(row, v-inside, inside, 1)
		}
		for j, value := range b.rotate(row)[2:] {
			columns[j][i] = value
		}
	}
}

// add adds to row a multiple of a derivative of every B-spline at x.
func (b *naturalSpline) add(row []float64, multiple, x float64, derivative int) {
	var values [4]float64
	first := b.eval(values[:], x, derivative)
	for r, value := range values {
		row[first+r] += multiple * value
	}
}

// rotate applies the reflections found so far to the entries of row that are
// not dropped, in place, and returns those entries.
func (b *naturalSpline) rotate(row []float64) []float64 {
	row = row[b.dropped:]
	for l, v := range b.reflections {
		if v != nil {
			floats.AddScaled(row[l:], -floats.Dot(v, row[l:])/v[0], v)
		}
	}
	return row
}
