package family

import (
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// Smooth is a loss that is convex in the linear predictor eta, and has two
// derivatives. Newton's method fits it. Its classical standard errors are right
// if the deviance is −2 times a log-likelihood, and its robust ones in any case.
// Its methods are called from many goroutines.
type Smooth interface {
	design.Loss
	// Start returns an eta that fits y roughly, and is finite.
	Start(y float64) (eta float64)
	// Evaluate returns one row's deviance, −1/2 times its derivative in eta, and
	// 1/2 times its second derivative.
	Evaluate(y, eta float64) (deviance, score, curvature float64)
}

// Likelihood is a Smooth loss whose deviance is twice what a fit lacks of a saturated log-likelihood.
type Likelihood interface {
	// Saturated returns the log-likelihood of a perfect fit to a row of the given precision.
	Saturated(y, precision float64) float64
}

// Newton linearises a smooth loss by its derivatives.
type Newton struct {
	Smooth
	// FromStart takes them at the loss's Start for each row, and not at the coefficients.
	FromStart bool
}

// vanishingWeight is that of a row which the fit is sure of. Its columns may be
// far larger than the others', so leastWeight would still give it a say.
const vanishingWeight = 1e-150

// Linearise implements Linearisation. Where a step has gone too far to go on from, the deviance is infinite.
func (n Newton) Linearise(r *Rows, scratch *arena.Arena) Working {
	w := Working{Weights: scratch.Floats(len(r.Response)), Residuals: scratch.Floats(len(r.Response))}
	for i, y := range r.Response {
		weight := r.Weight(i)
		if weight == 0 {
			w.Weights[i], w.Residuals[i] = 0, 0
			continue
		}
		eta, ahead := r.Linear[i]+r.Offset(i), 0.0
		if n.FromStart {
			start := n.Start(y)
			eta, ahead = start, start-eta
		}
		deviance, score, curvature := n.Evaluate(y, eta)
		if least := leastWeight*math.Abs(score) + vanishingWeight; curvature < least {
			curvature = least
		}
		residual := ahead + score/curvature
		if !(curvature < 1/leastWeight && math.Abs(residual) < design.MaxValue) {
			curvature, residual, deviance = 1, 0, math.Inf(1)
		}
		w.Weights[i], w.Residuals[i] = weight*curvature, residual
		w.Deviance += weight * deviance
	}
	return w
}

func xLogX(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	return x * math.Log(x)
}

func logFactorial(x float64) float64 {
	log, _ := math.Lgamma(x + 1)
	return log
}
