package reml

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Variances has, for each term, the rows of an R whose R'R is its covariance matrix, in the columns that were summed.
type Variances [][][]float64

const (
	maxIterations = 200
	// A search ends when Newton's step is under 1e-7 standard errors.
	tolerance = 1e-14
	// With variances this far above the residual one, that is only rounding.
	largestVariance = 1e15
)

// Search finds the best variances, or fails with a *Failure. Those of an earlier fit, which may be nil, only speed it up.
// They are passed over if they could lead to another local optimum: when they are singular, or far from the best.
func (p *Problem) Search(ctx context.Context, earlier Variances) (*Fit, error) {
	const farGain = 10
	if start := p.restore(earlier); start != nil && !slices.ContainsFunc(start, variance.singular) {
		if s, err := p.begin(ctx, start); err == nil && s.score().gain < farGain {
			return s.descend(ctx)
		}
	}
	return p.Resume(ctx, nil)
}

// Resume is Search from the given variances, if they suit the terms, wherever they lie.
func (p *Problem) Resume(ctx context.Context, from Variances) (*Fit, error) {
	if start := p.restore(from); start != nil {
		if s, err := p.begin(ctx, start); err == nil {
			return s.descend(ctx)
		}
	}
	start := make([]variance, len(p.terms))
	for k, t := range p.terms {
		start[k] = variance{identity(t.width)}
	}
	s, err := p.begin(ctx, start)
	if err != nil {
		return nil, err
	}
	return s.descend(ctx)
}

func (v variance) singular() bool { return v.rank() < v.columns }

// restore returns nil for the variances of other terms.
func (p *Problem) restore(stored Variances) (variances []variance) {
	if len(stored) != len(p.terms) {
		return nil
	}
	for k, t := range p.terms {
		if len(stored[k]) > len(t.coordinates) {
			return nil
		}
		r := zeros(len(stored[k]), t.width)
		for i, row := range stored[k] {
			if len(row) != len(t.coordinates) {
				return nil
			}
			for column, coordinates := range t.coordinates {
				for j, x := range coordinates {
					r.row(i)[j] += row[column] * x.Hi
				}
			}
		}
		variances = append(variances, varianceOf(r))
	}
	return variances
}

// begin refuses variances that the rows cannot tell.
func (p *Problem) begin(ctx context.Context, start []variance) (*slopes, error) {
	at, err := p.evaluate(ctx, start)
	if err != nil {
		return nil, err
	}
	if math.IsInf(at.criterion, 1) {
		return nil, p.failure(NoResidual, func(int) bool { return true })
	}
	s, err := at.differentiate(ctx)
	if err != nil {
		return nil, err
	}
	return s, s.checkIdentified()
}

func (s *slopes) checkIdentified() error {
	const rounding = 1e-10
	if s.parameters == 0 {
		return nil
	}
	flat := func(a int) bool { return !(s.pairs.at(a, a)*math.Pow(1+math.Abs(s.values[a]), 2) > rounding*rounding) }
	if failure := s.failure(Confounded, flat); failure.Terms != nil {
		return failure
	}
	scales := zeros(s.parameters, s.parameters)
	for a := range s.parameters {
		scales.row(a)[a] = 1 / math.Sqrt(s.pairs.at(a, a))
	}
	scaled := s.expected().between(scales)
	if _, ok := scaled.plus(-rounding, identity(s.parameters)).root(); ok {
		return nil
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(s.parameters, scaled.data), true) {
		return s.failure(NotConverged, func(int) bool { return true })
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	return s.failure(Unidentified, func(a int) bool { return math.Abs(vectors.At(a, 0)) > 0.01 })
}

// failure blames the terms of some parameters.
func (p *Problem) failure(cause Cause, atFault func(parameter int) bool) *Failure {
	failure := &Failure{Cause: cause}
	for k, t := range p.terms {
		if slices.ContainsFunc(t.entries, func(e entry) bool { return atFault(e.parameter) }) {
			failure.Terms = append(failure.Terms, k)
		}
	}
	return failure
}

func (s *slopes) descend(ctx context.Context) (*Fit, error) {
	const roundingGain = 1e-7 // past this the criterion's rounding may end the search
	lastGain := math.Inf(1)
	for iteration := range maxIterations {
		next := s.chooseStep(iteration)
		if next.gain < tolerance || next.gain < roundingGain && next.gain > lastGain/2 && lastGain < roundingGain {
			return s.fit(ctx, iteration)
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
