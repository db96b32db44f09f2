package basis

import (
	"errors"
	"slices"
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

func (b naturalSpline) Expand(x []float64, columns [][]float64) {
	b.evaluate(x, columns, func(c cubic, _ float64) [4]float64 { return c.of })
}

// blockRows is few enough for the first-level cache.
const blockRows = 512

// evaluate gives each column the values of a polynomial that is made from its cubic and the length of that piece.
// It takes a block's rows piece by piece, so that no branch depends on one x.
func (b naturalSpline) evaluate(x []float64, columns [][]float64, polynomial func(cubic, float64) [4]float64) {
	var rows [blockRows]uint16
	var offsets [blockRows]float64
	ends := make([]uint16, len(b.pieces))
	for from := 0; from < len(x); from += blockRows {
		block := x[from:min(from+blockRows, len(x))]
		for _, column := range columns {
			clear(column[from:][:len(block)])
		}
		b.sortByPiece(block, &rows, ends)
		var start uint16
		for i, end := range ends {
			p, rows := &b.pieces[i], rows[start:end]
			start = end
			if len(rows) == 0 {
				continue
			}
			for k, row := range rows {
				offsets[k] = (block[row] - p.origin) / p.length
			}
			for _, c := range p.cubics {
				scatter(columns[c.column][from:], rows, offsets[:], polynomial(c, p.length))
			}
		}
	}
}

// scatter sets some rows of a column to a cubic's values at u.
func scatter(column []float64, rows []uint16, u []float64, of [4]float64) {
	c0, c1, c2, c3 := of[0], of[1], of[2], of[3]
	for k, u := range u[:len(rows)] {
		column[rows[k]] = c0 + u*(c1+u*(c2+u*c3))
	}
}

// sortByPiece lists the rows of a block, and where those of each piece end.
func (b naturalSpline) sortByPiece(x []float64, rows *[blockRows]uint16, ends []uint16) {
	var room [blockRows]int
	pieces := room[:len(x)]
	for n := len(b.pieces); n > 1; n -= n / 2 { // all the rows bisect in step
		half := n / 2
		middles := b.breaks[half-1:]
		for row, v := range x {
			past := 0
			if v >= middles[pieces[row]] {
				past = 1
			}
			pieces[row] += half * past
		}
	}
	clear(ends)
	for _, i := range pieces {
		ends[i]++
	}
	var start uint16
	for i, count := range ends {
		ends[i], start = start, start+count
	}
	for row, i := range pieces {
		rows[ends[i]] = uint16(row)
		ends[i]++
	}
}
