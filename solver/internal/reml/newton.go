package reml

import "gonum.org/v1/gonum/floats"

// face is the criterion near a point, among the variances that have the same ranks. Its
// parameters stretch the axes that have some variance, and tilt them towards those that have none.
type face struct {
	*slopes
	frames  []matrix // by term, axes of both kinds
	changes matrix   // by rows, what each parameter does to the point's; 0 for one between two axes without variance
	slope   []float64
	hessian matrix // has 1 on the diagonal for those, and is made convex
}

func (s *slopes) face() *face {
	f := &face{slopes: s}
	for _, v := range s.variances {
		f.frames = append(f.frames, v.axes(1))
	}
	f.changes = s.localParameters(f.frames)
	outward := f.changes.apply(s.gradient())
	bend := zeros(s.parameters, s.parameters)
	for k, t := range s.terms {
		rank, rises := s.variances[k].rank(), t.unpack(outward)
		for _, e := range t.entries {
			if e.j >= rank {
				clear(f.changes.row(e.parameter))
				bend.row(e.parameter)[e.parameter] = 1
				continue
			}
			// A tilt gives its square as a variance to the axis that it is towards.
			for _, other := range t.entries {
				if e.i >= rank && other.i >= rank && other.j == e.j {
					bend.row(e.parameter)[other.parameter] = 2 * rises.at(e.i, other.i) / entry{i: e.i, j: other.i}.count()
				}
			}
		}
	}
	f.slope = f.changes.apply(s.gradient())
	f.hessian = convex(s.observed().between(f.changes).plus(1, bend), s.expected().between(f.changes).plus(1, bend))
	return f
}

// convex adds to a Hessian as little of its mean as makes it positive definite.
func convex(observed, expected matrix) matrix {
	for _, share := range []float64{0, 1.0 / 64, 1.0 / 8, 1} {
		sum := observed.plus(share, expected)
		if _, ok := sum.root(); ok {
			return sum
		}
	}
	return expected
}

// newton returns that step, unless it would leave the face.
func (f *face) newton() (_ step, ok bool) {
	inverse, ok := f.hessian.inverse()
	if !ok {
		return step{}, false
	}
	move := inverse.apply(f.slope)
	gain := dot(move, f.slope) / 2
	floats.Scale(-1, move)
	return step{gain: gain, take: func(share float64) []variance { return f.moved(move, share) }}, f.moved(move, 1) != nil
}

// moved returns nil if a multiple of a move leaves the face.
func (f *face) moved(move []float64, multiple float64) (variances []variance) {
	for k, t := range f.terms {
		rank, change := f.variances[k].rank(), zeros(t.width, t.width).plus(multiple, t.unpack(move))
		stretch, ok := identity(rank).plus(1, change.leading(rank)).root()
		if !ok {
			return nil
		}
		tilt := zeros(rank, t.width)
		for i := range rank {
			tilt.row(i)[i] = 1
			copy(tilt.row(i)[rank:], change.row(i)[rank:])
		}
		variances = append(variances, varianceOf(stretch.times(tilt).times(f.frames[k])))
	}
	return variances
}
