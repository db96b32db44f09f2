package reml

import (
	"context"
	"math"
)

const (
	maxIterations = 200
	// A search ends when Newton's step is under 1e-7 standard errors.
	tolerance = 1e-14
	// With variances this far above the residual one, that is only rounding.
	largestVariance = 1e15
)

// descend returns the minimum that it comes to.
func (s *slopes) descend(ctx context.Context) (*slopes, error) {
	const roundingGain = 1e-7 // past this the criterion's rounding may end the search
	lastGain := math.Inf(1)
	for iteration := range maxIterations {
		next := s.chooseStep(iteration)
		if next.gain < tolerance || next.gain < roundingGain && next.gain > lastGain/2 && lastGain < roundingGain {
			return s, s.checkResidual()
		}
		lastGain = next.gain
		at, err := s.follow(ctx, next)
		if err != nil {
			return nil, err
		}
		if at == nil {
			break
		}
		if failure := s.failure(NoResidual, func(a int) bool { return at.values[a] > largestVariance }); failure.Terms != nil {
			return nil, failure
		}
		if s, err = at.differentiate(ctx); err != nil {
			return nil, err
		}
	}
	if failure := s.failure(NoResidual, func(a int) bool { return s.values[a] > math.Sqrt(largestVariance) }); failure.Terms != nil {
		return nil, failure
	}
	return nil, s.failure(NotConverged, func(int) bool { return true })
}

// chooseStep scores until the optimum is near and its ranks are known, and then takes Newton's steps.
func (s *slopes) chooseStep(iteration int) step {
	const scoringIterations, leastGain, wallGain = 8, 1e-10, 0.1
	next := s.score()
	far := iteration < scoringIterations && next.gain > max(1, 1e-3*dot(s.values, s.pairs.apply(s.values)))
	if !far && !next.falls && !(next.rises && next.gain > leastGain) {
		if newton, ok := s.face().newton(); ok {
			return newton
		}
		next = s.stepUnder(convex(s.observed(), s.expected()))
	}
	if !next.falls {
		return next
	}
	if next.gain > wallGain { // a leap to 0 could pass over a better optimum
		return step{gain: next.gain, take: func(share float64) []variance { return next.take(0.9 * share) }}
	}
	return step{gain: max(next.gain, leastGain), take: next.take}
}

// follow halves a step until it lowers the criterion, as far as rounding lets that show, or else returns nil.
func (s *slopes) follow(ctx context.Context, next step) (*point, error) {
	const mostHalvings, sureGain = 30, 1e-6 // so short a step is right to within rounding
	explained := 1 + 2*math.Abs(dot(s.spherical, s.spherical))/s.squares
	for j, x := range s.residual[:s.border] {
		explained += x * x * math.Abs(s.within.at(j, j)) / s.squares
	}
	rounding := 1e-14 * (math.Abs(s.logDet) + s.precision()*s.squares*explained)
	if next.gain < sureGain {
		rounding += sureGain
	}
	for halvings := range mostHalvings {
		at, err := s.evaluate(ctx, next.take(math.Ldexp(1, -halvings)))
		if err != nil || at.criterion <= s.criterion+rounding {
			return at, err
		}
	}
	return nil, nil
}
