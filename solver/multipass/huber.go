package multipass

import (
	"math"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// huber is the method of Huber's loss, whose scale is estimated with the coefficients.
type huber struct{ family.Huber }

// rlm's iteration is sure but slow. So for a while this one gives the outliers
// less of rlm's weight and more of a residual, which nears Newton's method, and
// extrapolates the scale. For the rest of each round it takes rlm's steps, and
// leaps where they creep. The fixed point is the same.
const (
	acceleratedIterations = 30
	roundIterations       = 100
	huberIterations       = 1000
	leastDamping          = 1e-3
)

// Folds are scored by the absolute error, since the loss itself changes with each fit's scale.
func (huber) heldOutLoss() family.Linearisation { return family.Quantile{} }

func (h huber) minimise(f *fitter, estimator estimate.Estimator, near *optimum) (*optimum, error) {
	s, err := h.search(f, estimator, near)
	if err != nil {
		return nil, err
	}
	return s.latest, nil
}

func (h huber) withoutSlopes(f *fitter) (*estimate.System, error) {
	null, err := h.minimise(f, estimate.Leading{Columns: f.plain.FirstSlope()}, nil)
	if err != nil {
		return nil, err
	}
	return null.problem.System, nil
}

// huberSearch is the state of the iteration.
type huberSearch struct {
	huber
	*fitter
	estimator estimate.Estimator
	latest    *optimum
	sizes     sizes
	scales    scaleSearch
	scale     float64 // of the latest fit, once that is the last
}

func (h huber) search(f *fitter, estimator estimate.Estimator, near *optimum) (*huberSearch, error) {
	own, err := f.ownProblem()
	if err != nil {
		return nil, err
	}
	s := &huberSearch{huber: h, fitter: f, estimator: estimator, latest: near, sizes: f.newSizes()}
	if near == nil {
		if s.latest, err = own.solve(f.ctx, estimator, nil); err != nil {
			return nil, err
		}
	}
	return s, s.iterate(own)
}

func (s *huberSearch) iterate(own *problem) error {
	var (
		n, rows   = s.plain.N, float64(s.plain.Rows)
		at        = s.latest.Coefficients
		accepted  = at
		stepped   bool // from accepted to at
		trail     trail
		objective = math.Inf(1)
		damping   = 1.0
		tolerance = min(1e-11*rows, 1e-6) * math.Sqrt(min(n/rows, 1)) // faint frequencies shorten every length
		unit      = math.Sqrt(s.plain.Weight / n)                     // of residuals times the roots of weights that have a mean of 1
	)
	for iteration := range huberIterations {
		if err := s.sizes.measure(at); err != nil {
			return err
		}
		if damping < 1 {
			reached, err := s.objective(at, s.scales.used)
			if err != nil {
				return err
			}
			if reached > objective*(1+1e-12) {
				at, stepped = accepted, false
				damping, objective = 1, math.Inf(1)
				s.scales.forget()
				continue
			}
		}
		size, err := s.sizes.median()
		if err != nil {
			return err
		}
		median, noise := size/0.6745, s.noise(own.System, at)*unit
		if s.scales.vanishes(median, 100*noise/math.Sqrt(n)) {
			break
		}
		moved := s.length(own, at.Minus(accepted)) * unit
		// A scale on its way to 0 soon moves by less than rounding, but still by a part of itself.
		steady := math.Abs(median-s.scales.used) <= 1e-9*median+min(noise/math.Sqrt(n), 1e-5*median)
		if stepped && steady && moved <= tolerance*median+noise {
			s.scale, s.latest.iterations = median, iteration
			return nil
		}
		accelerated := iteration%roundIterations < acceleratedIterations
		if stepped && accelerated {
			damping = max(damping/10, leastDamping)
		} else {
			damping = 1
		}
		scale := s.scales.next(median, damping == leastDamping)
		accepted = at
		if objective, err = s.objective(at, scale); err != nil {
			return err
		}
		if err := s.step(at, scale, damping); err != nil {
			return err
		}
		at, stepped = s.latest.Coefficients, true
		if accelerated {
			trail.iterates = nil
		} else if leap, ok := trail.leap(s.fitter, own, at); ok {
			at, accepted, stepped = leap, leap, false // it is no step, so it cannot be the last
		}
	}
	if s.scales.latest < 1e-6*s.scales.first || s.scales.vanished {
		return refusal.New(refusal.NotConverged, "the Huber scale is 0, since %s fits half of the rows or more exactly; use the squared or the quantile loss", s.plan.Model.Brief)
	}
	return refusal.New(refusal.NotConverged, "the Huber fit did not converge in %d iterations", huberIterations)
}

// objective is half the deviance and the penalty, at the coefficients that the sizes are of.
func (s *huberSearch) objective(at pass.Coefficients, scale float64) (float64, error) {
	clipped, err := s.sizes.clip(s.Parameter() * scale)
	return clipped.Loss*s.decayedShare() + s.plain.Penalty(s.estimator, at.Columns)/2, err
}

// decayedShare is what the decayed rows weigh, over what they are worth.
func (f *fitter) decayedShare() float64 {
	return f.selected.Observations(2) / f.selected.Observations(1)
}

func (s *huberSearch) step(at pass.Coefficients, scale, damping float64) error {
	s.latest = nil // or two systems would be in memory
	p, err := s.pose(s.at(at, family.Clipped{Bound: s.Parameter() * scale, Damping: damping}), iterating)
	if err != nil {
		return err
	}
	s.latest, err = p.solve(s.ctx, s.estimator, at.Columns)
	return err
}

func (h huber) record(f *fitter, estimator estimate.Estimator, r *Record) error {
	s, err := h.search(f, estimator, f.warm.optimum())
	if err != nil {
		return err
	}
	s.latest.problem = nil
	clipped, err := s.sizes.clip(h.Parameter() * s.scale)
	if err != nil {
		return err
	}
	loss := f.newLossFit(s.latest, f.own, r)
	loss.Scale, loss.Variance = s.scale, clipped.variance(f.plain.N, f.own.parameters())
	if f.effects != nil {
		loss.Information = f.own.Weighted()
	}
	if estimator.Traits().Shrinks || f.own.Factor.Rank() == 0 {
		return nil
	}
	if f.wantsRobustMeats() {
		// An outlier has no curvature, but a level of nothing else still needs a mean.
		const faint = 1e-10
		bread, err := f.pose(f.at(s.latest.Coefficients, family.Clipped{Bound: h.Parameter() * s.scale, Damping: faint}), iterating)
		if err != nil {
			return err
		}
		if r.Meats, err = f.enclosedMeats(f.own, bread, nil); err != nil {
			return err
		}
	}
	if !f.selected.Decayed() {
		return nil
	}
	decayed, err := f.classicalMeats(f.own, false)
	r.Meats = append(r.Meats, decayed...)
	return err
}

// variance is that of summary.rlm, or 0 if there is none.
func (c clipping) variance(n, parameters float64) float64 {
	inside := c.Inside / n
	kappa := 1 + parameters*(1-inside)/((n-1)*inside)
	variance := c.Squares / (n - parameters) * (kappa * kappa) / (inside * inside)
	if !(variance > 0 && variance < math.Inf(1)) {
		return 0
	}
	return variance
}
