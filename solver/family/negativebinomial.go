package family

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/kernel"
)

// NegativeBinomial is the deviance of counts whose variance is mean + mean²/θ, under
// the log link. A fit estimates θ by maximum likelihood, as R's MASS::glm.nb does.
type NegativeBinomial struct {
	logLink
	theta    float64 // 0 means 1, where a fit starts
	expected bool
}

func (NegativeBinomial) String() string { return "negative binomial" }

// Theta returns θ.
func (n NegativeBinomial) Theta() float64 { return cmp.Or(n.theta, 1) }

// At returns the loss of some θ, which may be infinite.
func (NegativeBinomial) At(theta float64) Smooth {
	if math.IsInf(theta, 1) {
		return Poisson{}
	}
	return NegativeBinomial{theta: theta}
}

// Expected implements NonCanonical.
func (n NegativeBinomial) Expected() Smooth { return NegativeBinomial{theta: n.theta, expected: true} }

// Evaluate implements Smooth.
func (n NegativeBinomial) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	theta, mean := n.Theta(), math.Exp(eta)
	deviance = -2 * theta * logRatio(y+theta, mean+theta, y-mean)
	if y > 0 {
		deviance += 2 * y * logRatio(y*(mean+theta), mean*(y+theta), theta*(y-mean))
	}
	share := theta / (mean + theta)
	curvature = mean * share
	if !n.expected {
		curvature *= (y + theta) / (mean + theta)
	}
	return deviance, (y - mean) * share, curvature
}

// logRatio returns log(a/b), given a − b with all its digits.
func logRatio(a, b, difference float64) float64 {
	if math.Abs(difference) < b/16 {
		return math.Log1p(difference / b)
	}
	return math.Log(a / b)
}

// Saturated implements Likelihood.
func (n NegativeBinomial) Saturated(y, precision float64) float64 {
	theta := n.Theta()
	return Poisson{}.Saturated(y, precision) + precision*(stirlingError(y+theta)-stirlingError(theta)-math.Log1p(y/theta)/2)
}

// ThetaSums are what some rows tell of θ.
type ThetaSums struct {
	Slope, Curvature float64 // the first two derivatives of the log-likelihood
	Means, Squares   float64 // the totals of the fitted means, and of their squares
}

// AddAt adds those of some rows, at some θ.
func (s *ThetaSums) AddAt(theta float64, r *Rows, scratch *arena.Arena) {
	means := scratch.Floats(len(r.Linear))
	copy(means, r.Linear)
	if r.Offsets != nil {
		floats.Add(means, r.Offsets)
	}
	kernel.Exp(means, means)
	atZero, slopeAtZero := digammaError(theta)
	addCount := func(y, weight float64) {
		value, slope := digammaError(y + theta)
		s.Slope += weight * (value - atZero)
		s.Curvature += weight * (slope - slopeAtZero)
	}
	var tally [32]float64 // small counts are costly, and repeat
	for i, y := range r.Response {
		weight, mean := r.Weight(i), means[i]
		if weight == 0 {
			continue
		}
		if k := uint(int(y)); k < uint(len(tally)) && float64(k) == y {
			tally[k] += weight
		} else {
			addCount(y, weight)
		}
		excess := (y - mean) / (mean + theta)
		s.Slope += weight * (logRatio(y+theta, mean+theta, y-mean) - excess)
		s.Curvature += weight * excess * excess / (y + theta)
		s.Means, s.Squares = s.Means+weight*mean, s.Squares+weight*mean*mean
	}
	for y, weight := range tally {
		if weight > 0 {
			addCount(float64(y), weight)
		}
	}
}
