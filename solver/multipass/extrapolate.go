package multipass

import (
	"cmp"
	"math"

	"example.com/gramian/solver/pass"
)

// scaleSearch seeks the scale whose fit has that scale.
type scaleSearch struct {
	first, latest float64 // of the fits' own scales
	used, before  float64 // the scales that the last two steps used
	vanished      bool
}

func (s *scaleSearch) forget() { s.used, s.before = 0, 0 }

func (s *scaleSearch) vanishes(scale, rounding float64) bool {
	s.first = cmp.Or(s.first, scale)
	s.vanished = scale <= max(rounding, 1e-40*s.first)
	return s.vanished
}

// next returns the scale to use, given that of the last fit.
func (s *scaleSearch) next(fitted float64, extrapolate bool) float64 {
	next := fitted
	// Under a penalty a larger scale shrinks the slopes less, and can fit a far smaller one. Plain steps would then swing for ever.
	if slope := (fitted - s.latest) / (s.used - s.before); extrapolate && s.before > 0 && slope > -20 && slope < 0.9 {
		next = max(s.used+(fitted-s.used)/(1-slope), fitted/10)
	}
	s.latest, s.before, s.used = fitted, s.used, next
	return next
}

// trail is Aitken's extrapolation of an iteration that creeps along a line.
type trail struct {
	iterates []pass.Coefficients // the last three, since any leap
	last     *pass.Coefficients  // the step that the last leap followed
	turns    int                 // each halves the longest leap, so that leaps cannot circle
}

// leap takes an iterate, and may return a point most of the way to the limit.
func (t *trail) leap(f *fitter, own *problem, at pass.Coefficients) (_ pass.Coefficients, ok bool) {
	t.iterates = append(t.iterates[max(len(t.iterates)-2, 0):], at)
	if len(t.iterates) < 3 {
		return at, false
	}
	first, second := t.iterates[1].Minus(t.iterates[0]), at.Minus(t.iterates[1])
	length := f.length(own, second)
	ratio := length / f.length(own, first)
	bend := f.length(own, second.Plus(-ratio, first))
	steps := min(0.9*ratio/max(1-ratio, 0), math.Ldexp(100, -t.turns))
	if !(ratio > 0.5 && steps > 1 && steps*bend < 0.1*length) {
		return at, false
	}
	if t.last != nil && f.length(own, second.Plus(1, *t.last)) < f.length(own, second.Minus(*t.last)) {
		t.turns++
	}
	t.iterates, t.last = nil, &second
	return at.Plus(steps, second), true
}
