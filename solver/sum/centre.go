package sum

import (
	"math"
	"math/bits"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
)

// A sum holds powers of x − c, with c near the mean of x: rounding x^10 to a
// float64 would cost half the digits, and timestamps differ only in their last
// ones. Each sum has its own centres, since a frozen one fails once the data
// drifts, and adding sums moves them to a common one.

// centre is the c of one variable.
type centre struct {
	value float64
	// A centre between 0 and limit is as near as 0 is to every row. It is kept
	// for a variable that is bounded.
	limit float64
}

// bounded reports whether a centre has a limit. The mean shortens the columns
// of a variable that stands alone. In a product it can lengthen them, since the
// other factor may pick out just the rows of small values.
func bounded(v *design.Variable) bool { return v.Centring.Shared || v.Centring.Multiplied }

// limitOf returns the limit of the values in [low, high].
func limitOf(low, high float64) float64 { return 2 * nearerLimit(low, high) }

// nearerLimit returns the limit that allows what both allow.
func nearerLimit(a, b float64) float64 {
	if a > 0 {
		return max(min(a, b), 0)
	}
	return min(max(a, b), 0)
}

func within(value, limit float64) bool { return nearerLimit(value, limit) == value }

// confine returns a value that is within a limit as it is, and else one just
// within it, or 0 if that would hardly help.
func confine(value, limit float64) float64 {
	switch {
	case within(value, limit):
		return value
	case !within(value/4, limit):
		return 0
	}
	return shortest(min(limit, 0.9*limit), max(limit, 0.9*limit))
}

// centreAt returns a variable's centre as near a value as its limit allows.
func centreAt(v *design.Variable, value, limit float64) centre {
	if !bounded(v) {
		return centre{value: value}
	}
	confined := confine(value, limit)
	if confined == 0 && value != 0 {
		return centre{} // for good, as each move adds rounding to the sum
	}
	return centre{confined, limit}
}

// centreOf returns the centre of variable v, which is in the given cell if it has one.
func (s *Sum) centreOf(cell, v int) float64 {
	if variable := &s.design.Variables[v]; variable.Centred() {
		return s.cells[cell].centres[variable.Centring.Index].value
	}
	return 0
}

// distribution describes the weighted distribution of a variable.
type distribution struct{ weight, mean, variance float64 }

// distributionOf describes x under the given weights, which may be nil.
func distributionOf(x, weights []float64) distribution {
	var total, first, second float64
	for i := range x {
		w, d := vec.OrOne(weights, i), x[i]-x[0]
		total, first, second = total+w, first+w*d, second+w*d*d
	}
	shift := first / total
	return distribution{total, x[0] + shift, max(second/total-shift*shift, 0)}
}

// distribution describes variable v in the cell that has its centre, with the
// weights multiplied by scale.
func (s *Sum) distribution(home, v int, scale float64) distribution {
	d := s.design
	anchor := &d.Terms[d.Variables[v].Anchor]
	x, one := anchor.Offset, d.Terms[anchor.Parent(v)].Offset
	var total, first, second dd.Float
	if c := &s.cells[home]; c.family == anchor.Family {
		total, first, second = c.gram.At(one, one), c.gram.At(x, one), c.gram.At(x, x)
	} else {
		for i := range s.cells {
			if c := &s.cells[i]; c.family == anchor.Family {
				total, first, second = total.Add(c.gram.At(one, one)), first.Add(c.gram.At(x, one)), second.Add(c.gram.At(x, x))
			}
		}
	}
	if total.Hi == 0 {
		return distribution{}
	}
	shift := first.Hi / total.Hi
	return distribution{total.Hi * scale, s.centreOf(home, v) + shift, max(second.Hi/total.Hi-shift*shift, 0)}
}

func (m distribution) merge(n distribution) distribution {
	if n.weight > m.weight {
		m, n = n, m // so that the mean rounds relative to the heavier one
	}
	total := m.weight + n.weight
	fraction, gap := n.weight/total, n.mean-m.mean
	return distribution{total, m.mean + fraction*gap, (1-fraction)*(m.variance+fraction*gap*gap) + fraction*n.variance}
}

// centre returns 0 unless a centre saves several bits in the powers up to
// degree. Then it returns current if that is near enough the mean, and else a
// short binary number that is, so that the powers of integers stay exact.
func (m distribution) centre(degree int, current float64) float64 {
	const leaveZero, returnToZero = 7, 5 // bits; apart, since every move adds rounding to the sum
	spread := math.Sqrt(m.variance)
	gain := 1.0
	for range degree {
		gain *= 1 + math.Abs(m.mean)/spread
	}
	if gain < 1<<returnToZero || gain < 1<<leaveZero && current == 0 {
		return 0
	}
	switch least := math.Pow(1e-120, 1/float64(degree)); {
	case spread > 0 && spread < least && least < math.Abs(m.mean)/1024:
		return shortest(m.mean+least, m.mean+2*least) // any nearer, and the highest power would underflow
	case math.Abs(current-m.mean) > spread/4:
		return shortest(m.mean-spread/8, m.mean+spread/8)
	}
	return current
}

// shortest returns a number in [low, high] with as few bits as it can. Near
// the ends of the float64 range it returns 0, so that an underflow or an
// overflow shows in the sum and does not hide in its centre.
func shortest(low, high float64) float64 {
	if high < 0 {
		return 0 - shortest(-high, -low)
	}
	if !(low > 1e-100 && high < design.MaxValue) {
		return 0
	}
	differing := bits.Len64(math.Float64bits(low) ^ math.Float64bits(high))
	dropped := max(differing-1, 0)
	return math.Float64frombits(math.Float64bits(high) >> dropped << dropped)
}

// matchCentres moves s to centres that suit other's rows too, and returns other
// at those. places has the place in s of each of other's cells.
func (s *Sum) matchCentres(other *Sum, places []int, scale float64, spare *Sum) *Sum {
	moves := make([]move, 0, 16)
	for i, place := range places {
		for j, v := range s.design.Families[other.cells[i].family].Centred {
			ours, theirs := s.cells[place].centres[j], other.cells[i].centres[j]
			if ours == theirs {
				continue
			}
			variable, value := &s.design.Variables[v], ours.value
			if value != theirs.value {
				value = s.distribution(place, v, 1).merge(other.distribution(i, v, scale)).centre(variable.Width, value)
			}
			moves = s.setCentre(moves, place, v, centreAt(variable, value, nearerLimit(ours.limit, theirs.limit)))
		}
	}
	s.recentre(moves)
	return other.movedTo(spare, func(cell, v int) float64 { return s.centreOf(places[cell], v) })
}
