package basis

import (
	"math"
	"slices"
)

// The built-in bases describe their columns here, for those who translate them.

// Piecewise is a basis whose columns are polynomials between some breaks.
type Piecewise interface {
	// Pieces returns one more piece than breaks. Each holds from the break before it.
	Pieces() (breaks []float64, pieces []Piece)
}

// A Piece has the columns that are not 0 in an interval, as polynomials in x − Origin.
type Piece struct {
	Origin, Length float64
	Columns        map[int][]float64 // the coefficients, by power
}

func newPiece(origin, length float64) Piece { return Piece{origin, length, map[int][]float64{}} }

// Pieces implements Piecewise.
func (b naturalSpline) Pieces() (breaks []float64, pieces []Piece) {
	for _, p := range b.pieces {
		piece := newPiece(p.origin, p.length)
		for _, c := range p.cubics {
			for power, coefficient := range c.of {
				piece.Columns[c.column] = append(piece.Columns[c.column], coefficient/math.Pow(p.length, float64(power)))
			}
		}
		pieces = append(pieces, piece)
	}
	return b.breaks, pieces
}

// Pieces implements Piecewise. Its origins are midway between knots, where high degrees lose the fewest digits.
func (b bSpline) Pieces() (breaks []float64, pieces []Piece) {
	distinct, derivatives := slices.Compact(slices.Clone(b.t)), make([]float64, b.degree+1)
	for i, knot := range distinct[:len(distinct)-1] {
		length := distinct[i+1] - knot
		piece, factorial := newPiece(knot+length/2, length), 1.0
		for power := range b.degree + 1 {
			first := b.evalIn(b.span(knot), derivatives, piece.Origin, power) - b.dropped
			for r, derivative := range derivatives {
				if first+r >= 0 {
					piece.Columns[first+r] = append(piece.Columns[first+r], derivative/factorial)
				}
			}
			factorial *= float64(power + 1)
		}
		pieces = append(pieces, piece)
	}
	return distinct[1 : len(distinct)-1], pieces
}

// Periodic is fourier's basis.
type Periodic interface{ Period() float64 }

// Period implements Periodic.
func (b fourier) Period() float64 { return b.period }

// Radial is rbf's basis.
type Radial interface {
	Bumps() (centers []float64, width float64)
}

// Bumps implements Radial.
func (b rbf) Bumps() (centers []float64, width float64) { return b.centers, b.width }

// Runs is kmers' basis.
type Runs interface{ RunLength() int }

// RunLength implements Runs.
func (b kmers) RunLength() int { return b.k }
