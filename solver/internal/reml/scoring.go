package reml

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A step leads from a point, by some share of its length.
type step struct {
	gain float64 // in the criterion, that its quadratic model expects
	take func(share float64) []variance
	// These say that it ends with a term of lower rank, or of higher.
	falls, rises bool
}

// quadratic is a model of the criterion about some parameters.
type quadratic struct {
	*Problem
	centre, gradient []float64
	hessian          matrix
}

// slope also returns the change in the criterion.
func (q quadratic) slope(values []float64) (gradient []float64, change float64) {
	move := floats.SubTo(make([]float64, len(values)), values, q.centre)
	gradient = q.hessian.apply(move)
	change = dot(move, q.gradient) + dot(move, gradient)/2
	floats.Add(gradient, q.gradient)
	return gradient, change
}

// score returns the step of Fisher's scoring. For balanced levels that is to the optimum, from anywhere.
func (s *slopes) score() step {
	const leastLeft = 0.02
	expected := s.expected()
	next := s.stepUnder(expected)
	if s.knownScale || next.gain < 1 {
		return next
	}
	// The step is right for the variances themselves. Their ratios move further, as the residual variance falls.
	left := 1 - (dot(s.traces, s.pack(next.take(1)))-dot(s.traces, s.values))/s.df
	floats.Scale(max(left, leastLeft), expected.data)
	return s.stepUnder(expected)
}

// stepUnder returns the step to a quadratic model's minimum, among the matrices that are covariances.
func (s *slopes) stepUnder(hessian matrix) step {
	q := quadratic{s.Problem, s.values, s.gradient(), hessian}
	target := q.freeMinimum()
	if target == nil {
		target = q.barrierMinimum(s.variances)
	}
	_, change := q.slope(s.pack(target))
	next := step{gain: -change, take: func(share float64) []variance {
		if share == 1 {
			return target
		}
		mixed := make([]variance, len(target))
		for k, v := range s.variances {
			mixed[k] = v.towards(target[k], share)
		}
		return mixed
	}}
	for k, v := range s.variances {
		next.falls, next.rises = next.falls || target[k].rank() < v.rank(), next.rises || target[k].rank() > v.rank()
	}
	return next
}

// freeMinimum returns nil unless it is positive definite for every term.
func (q quadratic) freeMinimum() (variances []variance) {
	inverse, ok := q.hessian.inverse()
	if !ok {
		return nil
	}
	values := floats.SubTo(make([]float64, q.parameters), q.centre, inverse.apply(q.gradient))
	for _, t := range q.terms {
		root, ok := t.unpack(values).root()
		if !ok {
			return nil
		}
		variances = append(variances, varianceOf(root))
	}
	return variances
}

// barrierMinimum follows the minimum of the model less μ·log det Σ, as μ falls to nothing. Each of Newton's
// steps is Σ ← A'(I + Δ)A for the axes A of Σ, so the barrier has the same shape however near its wall is.
func (q quadratic) barrierMinimum(near []variance) []variance {
	const leastWeight, mostSteps = 1e-16, 300
	axes := make([]matrix, len(near))
	for k, v := range near {
		axes[k] = v.towards(spherical(v.columns, 1), 0.01).matrix
	}
	weight := 0.0
	for range mostSteps {
		gradient, hessian := q.local(axes)
		if weight == 0 {
			weight = max(floats.Norm(gradient, 2), 1)
		}
		move, length := q.barrierStep(gradient, hessian, weight)
		if !(length < math.Inf(1)) {
			break
		}
		if length < 1e-3 && weight <= leastWeight {
			return q.atWall(axes, hessian, weight)
		}
		floats.Scale(1/(1+length), move) // which cannot reach the wall
		for k, t := range q.terms {
			root, _ := identity(t.width).plus(1, t.unpack(move)).root()
			axes[k] = varianceOf(root.times(axes[k])).axes(faint)
		}
		if length < 0.5 && weight > leastWeight {
			weight /= 30
		}
	}
	_, hessian := q.local(axes)
	return q.atWall(axes, hessian, weight)
}

// local returns the model's derivatives in Δ.
func (q quadratic) local(axes []matrix) (gradient []float64, hessian matrix) {
	variances := make([]variance, len(axes))
	for k := range axes {
		variances[k] = variance{axes[k]}
	}
	gradient, _ = q.slope(q.pack(variances))
	changes := q.localParameters(axes)
	return changes.apply(gradient), q.hessian.between(changes)
}

// barrierStep returns Newton's, and its length in the barrier's own measure.
func (q quadratic) barrierStep(gradient []float64, hessian matrix, weight float64) (move []float64, length float64) {
	gradient, hessian = slices.Clone(gradient), hessian.clone()
	for _, t := range q.terms {
		for _, e := range t.entries {
			hessian.row(e.parameter)[e.parameter] += weight * e.count()
			if e.i == e.j {
				gradient[e.parameter] -= weight
			}
		}
	}
	inverse, ok := hessian.inverse()
	if !ok {
		return nil, math.NaN()
	}
	move = inverse.apply(gradient)
	floats.Scale(-1, move)
	return move, math.Sqrt(max(-dot(move, gradient), 0) / weight)
}

// atWall drops the axes that only the barrier holds up.
func (q quadratic) atWall(axes []matrix, hessian matrix, weight float64) (variances []variance) {
	for k, t := range q.terms {
		for _, e := range t.entries {
			if e.i == e.j && hessian.at(e.parameter, e.parameter) < 100*weight {
				clear(axes[k].row(e.i))
			}
		}
		variances = append(variances, varianceOf(axes[k]))
	}
	return variances
}
