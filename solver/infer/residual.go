package infer

import (
	"math"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/design"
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

// describe fills in the residual of the block's ith row, given its linear predictor and the sum of squares of its loadings.
func (s *scorer) describe(r *residual, spec *design.Spec, i int, eta dd.Float, squares float64) {
	precision, row := 1.0, s.run.From+i
	r.frequency = 1
	switch {
	case s.frame.Weights == nil:
	case spec.FrequencyWeights:
		r.frequency = s.frame.Weights[row]
	default:
		precision = s.frame.Weights[row]
	}
	if trials := s.frame.Trials(); trials != nil {
		precision *= trials[row]
	}
	e := s.fit.estimate
	target := e.Scaled(e.Model.Response, s.frame.Values[e.Model.Response][0][row])
	r.fitted, r.value = eta.Hi, dd.Sum(target, s.Offset(i)).Sub(eta).Hi
	deviance, score, curvature := math.NaN(), math.NaN(), math.NaN()
	switch loss := s.fit.lossOfErrors().(type) {
	case nil:
		deviance, score, curvature = r.value*r.value, r.value, 1
	case family.Smooth:
		y := e.Scaled(e.Model.Response, s.frame.Response[row])
		r.fitted, _ = loss.Mean(eta.Hi)
		r.value = y - r.fitted
		deviance, score, curvature = loss.Evaluate(y, eta.Hi)
	}
	r.score, r.curvature = precision*score, precision*curvature
	r.deviance = math.Copysign(math.Sqrt(precision*max(deviance, 0)), score)

	r.leverage, r.ofEffects = r.curvature*(squares+s.LevelLeverage(i)), r.curvature*s.AbsorbedLeverage(i)
	r.oneMinusLeverage = 1 - r.leverage
	if math.Abs(r.oneMinusLeverage) < covariance.Saturation {
		r.leverage = 1
	}
	if r.oneMinusLeverage < covariance.Saturation {
		r.oneMinusLeverage = math.NaN()
	}
}

// lossOfErrors returns the fit's, with the curvature that its errors are from. It is nil for the squared loss.
func (f *Fit) lossOfErrors() design.Loss {
	if f.loss == nil {
		return nil
	}
	if loss, ok := f.loss.Loss.(family.NonCanonical); ok {
		return loss.Expected()
	}
	return f.loss.Loss
}

// influence returns R's rstandard, rstudent and cooks.distance.
func (f *Fit) influence(r *residual) (standardized, studentized, cooksDistance float64) {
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
		studentized = math.Copysign(math.Sqrt(r.deviance*r.deviance+r.leverage*pearson*pearson*u.unit*u.unit), r.deviance) / f.scaleWithout(r)
	case u.errorDF > 1 && left > 1e-12*u.errorDF:
		studentized = standardized * math.Sqrt((u.errorDF-1)/left)
	default:
		studentized = nan
	}
	return standardized, studentized, cooksDistance
}

// scaleWithout returns the root of the other rows' mean deviance, or 1 under a loss that R takes to have no dispersion.
func (f *Fit) scaleWithout(r *residual) float64 {
	if !f.loss.dispersed() && f.loss.theta == 0 {
		return 1
	}
	others := f.loss.deviance - r.deviance*r.deviance/r.oneMinusLeverage
	if !(others > 0 && f.errors.errorDF > 1) {
		return math.NaN()
	}
	return math.Sqrt(others / (f.errors.errorDF - 1))
}
