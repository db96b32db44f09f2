package infer

import (
	"math"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
)

// residual describes one of the observations that a fitted row stands for.
type residual struct {
	fitted, value float64
	frequency     float64
	// These have the row's precision. They are NaN under a loss without derivatives.
	score, curvature float64
	deviance         float64 // its signed root

	leverage         float64
	ofEffects        float64 // the part of that which an absorbed level gives
	oneMinusLeverage float64 // NaN where that is rounding
}

// residual returns the current row's, and fills in its Loadings.
func (s *scorer) residual() residual {
	r, precision := residual{frequency: 1}, 1.0
	switch {
	case s.frame.Weights == nil:
	case s.design.Spec().FrequencyWeights:
		r.frequency = s.frame.Weights[s.row]
	default:
		precision = s.frame.Weights[s.row]
	}
	if trials := s.frame.Trials(); trials != nil {
		precision *= trials[s.row]
	}
	eta := s.Fitted()
	r.fitted, r.value = eta.Hi, dd.Sum(s.Response(&s.frame, s.row), s.Offset).Sub(eta).Hi
	deviance, score, curvature := math.NaN(), math.NaN(), math.NaN()
	switch loss := s.design.Spec().Loss.(type) {
	case nil:
		deviance, score, curvature = r.value*r.value, r.value, 1
	case family.Smooth:
		y := s.fit.estimate.Scaled(s.fit.estimate.Model.Response, s.frame.Response[s.row])
		r.fitted, _ = loss.Mean(eta.Hi)
		r.value = y - r.fitted
		deviance, score, curvature = loss.Evaluate(y, eta.Hi)
	}
	r.score, r.curvature = precision*score, precision*curvature
	r.deviance = math.Copysign(math.Sqrt(precision*max(deviance, 0)), score)

	r.leverage, r.ofEffects = r.curvature*s.Leverage(), r.curvature*s.AbsorbedLeverage()
	r.oneMinusLeverage = 1 - r.leverage
	if math.Abs(r.oneMinusLeverage) < covariance.Saturation {
		r.leverage = 1
	}
	if r.oneMinusLeverage < covariance.Saturation {
		r.oneMinusLeverage = math.NaN()
	}
	return r
}

// influence returns R's rstandard, rstudent and cooks.distance.
func (f *Fit) influence(r residual) (standardized, studentized, cooksDistance float64) {
	u, nan := &f.errors, math.NaN()
	if !(u.unit > 0) || u.errorDF == 0 {
		return nan, nan, nan
	}
	spread := u.unit * math.Sqrt(r.oneMinusLeverage)
	standardized = r.deviance / spread
	pearson := r.score / math.Sqrt(r.curvature) / spread
	cooksDistance = pearson * pearson * r.leverage / (r.oneMinusLeverage * f.estimate.Parameters)
	switch left := u.errorDF - standardized*standardized; {
	case f.loss != nil:
		studentized = math.Copysign(math.Sqrt(r.deviance*r.deviance+r.leverage*pearson*pearson), r.deviance)
	case u.errorDF > 1 && left > 1e-12*u.errorDF:
		studentized = standardized * math.Sqrt((u.errorDF-1)/left)
	default:
		studentized = nan
	}
	return standardized, studentized, cooksDistance
}
