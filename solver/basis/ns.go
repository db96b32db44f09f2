package basis

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

var nsFactory = Factory{Params: []string{"df", "knots", "intercept", "Boundary.knots"}, New: newNaturalSpline}

// naturalSpline has the columns of R's splines::ns: cubic B-splines, rotated
// so that all but the first two have no curvature at either boundary, and
// continued beyond it as straight lines. It holds them as polynomials.
type naturalSpline struct {
	labels
	breaks []float64 // the distinct knots
	pieces []piece   // before, between and after them
}

// A piece has the few columns that are not 0 in an interval, as cubics in (x − origin) / length.
type piece struct {
	origin, length float64
	cubics         []cubic
}

type cubic struct {
	column int
	of     [4]float64 // the coefficients, by power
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
	return naturalSplineOn(k, drop)
}

func naturalSplineOn(k knots, dropped int) (naturalSpline, error) {
	r, err := newRotation(k, dropped)
	if err != nil {
		return naturalSpline{}, err
	}
	b := naturalSpline{labels: numbered(k.splines() - dropped - 2), breaks: slices.Compact(slices.Clone(k.t))}
	low, high := k.Boundary()
	b.pieces = append(b.pieces, r.piece(low, 1))
	for _, knot := range b.breaks[:len(b.breaks)-1] {
		b.pieces = append(b.pieces, r.piece(knot, 3))
	}
	b.pieces = append(b.pieces, r.piece(high, 1))
	return b, nil
}

// Boundary implements Spline.
func (b naturalSpline) Boundary() (low, high float64) { return b.breaks[0], b.breaks[len(b.breaks)-1] }

// pieceAt bisects with no branch that depends on x, which a processor could not predict.
func (b *naturalSpline) pieceAt(x float64) *piece {
	at := 0
	for n := len(b.pieces); n > 1; n -= n / 2 {
		past := 0
		if x >= b.breaks[at+n/2-1] {
			past = 1
		}
		at += n / 2 & -past
	}
	return &b.pieces[at]
}

func (b naturalSpline) Expand(x []float64, columns [][]float64) {
	for _, column := range columns {
		clear(column[:len(x)])
	}
	for i, v := range x {
		p := b.pieceAt(v)
		u := (v - p.origin) / p.length
		for j := range p.cubics {
			c := &p.cubics[j]
			columns[c.column][i] = c.of[0] + u*(c.of[1]+u*(c.of[2]+u*c.of[3]))
		}
	}
}

// A rotation turns B-splines into natural ones. Any that does gives the same fit;
// Householder's QR of the curvatures at the two boundaries also gives R's coefficients.
type rotation struct {
	knots
	dropped int
	// Reflection l is I − vv'/v[0], on a row's entries from l on.
	reflections [2][]float64
}

func newRotation(k knots, dropped int) (*rotation, error) {
	r := &rotation{knots: k, dropped: dropped}
	low, high := k.Boundary()
	if math.IsInf(high-low, 0) {
		return nil, errKnotScale
	}
	for l, x := range []float64{low, high} {
		var curvatures [4]float64
		first := k.eval(curvatures[:], x, 2)
		v := r.apply(first, curvatures)[l:]
		scale := 1 / floats.Norm(v, 2)
		if scale == 0 || math.IsInf(scale, 0) || math.IsNaN(scale) {
			return nil, errKnotScale
		}
		if v[0] < 0 {
			scale = -scale
		}
		floats.Scale(scale, v)
		v[0]++
		r.reflections[l] = v
	}
	return r, nil
}

// apply takes the values of four B-splines from the first on, and returns the
// entries that are not dropped, after the reflections found so far.
func (r *rotation) apply(first int, values [4]float64) []float64 {
	row := make([]float64, r.splines())
	copy(row[first:], values[:])
	row = row[r.dropped:]
	for l, v := range r.reflections {
		if v != nil {
			floats.AddScaled(row[l:], -floats.Dot(v, row[l:])/v[0], v)
		}
	}
	return row
}

// piece returns the Taylor series of the columns about a knot, up to a degree.
func (r *rotation) piece(origin float64, degree int) piece {
	s := r.span(origin)
	p := piece{origin: origin, length: r.t[s+1] - r.t[s]}
	local := knots{make([]float64, 8), 3} // in the piece's own units, where no derivative overflows
	for i := range local.t {
		local.t[i] = (r.t[s-3+i] - origin) / p.length
	}
	var series [4][]float64
	for power := range degree + 1 {
		var derivatives [4]float64
		local.evalIn(3, derivatives[:], 0, power)
		series[power] = r.apply(s-3, derivatives)[2:]
	}
	for column := range series[0] {
		c := cubic{column: column}
		for power, factorial := range []float64{1, 1, 2, 6}[:degree+1] {
			c.of[power] = series[power][column] / factorial
		}
		if c.of != [4]float64{} {
			p.cubics = append(p.cubics, c)
		}
	}
	return p
}
