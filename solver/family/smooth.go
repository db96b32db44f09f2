package family

import (
	"math"

	"example.com/gramian/solver/design"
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

// LogLikelihood returns that of a Likelihood's fit, given the totals of its rows.
func LogLikelihood(loss Likelihood, saturated, deviance, weight float64) float64 {
	if gamma, ok := loss.(Gamma); ok {
		return gamma.logLikelihood(saturated, deviance, weight)
	}
	return saturated - deviance/2
}

// NonCanonical is a Smooth loss whose curvature depends on the response. It is
// fitted by that, and as in R its standard errors are from the expected information.
type NonCanonical interface {
	// Expected returns the same loss, with the curvature that the mean would give.
	Expected() Smooth
}

// Dispersed is a Smooth loss whose deviance is known up to a factor, which Pearson's residuals estimate.
type Dispersed interface{ estimatesDispersion() }

type dispersed struct{}

func (dispersed) estimatesDispersion() {}

// columnar is a Smooth loss on whole columns, which lets it use the kernel's
// exponentials and logarithms. It may give anything for a row that is left out.
type columnar interface {
	// startColumn is Start.
	startColumn(eta, y []float64)
	// evaluateColumn is Evaluate.
	evaluateColumn(out evaluations, y, eta []float64)
}

// evaluations are the results of Evaluate for some rows.
type evaluations struct {
	deviances          []float64 // nil if they are not wanted
	scores, curvatures []float64
	spare              []float64 // room to work in, with the deviances
}

// byColumns returns the columnar form of a loss, for rows of the given weights.
func byColumns(loss Smooth, weights []float64) columnar {
	// This goes by type: a caller's loss that embeds one of ours inherits its columns, but may have other formulas.
	switch loss.(type) {
	case Logistic, Poisson, QuasiPoisson, Gamma, Tweedie:
		return loss.(columnar)
	}
	return rowByRow{loss, weights}
}

// rowByRow makes any loss columnar, and shows it no row of weight 0.
type rowByRow struct {
	Smooth
	weights []float64
}

func (l rowByRow) startColumn(eta, y []float64) {
	for i, weight := range l.weights {
		if weight != 0 {
			eta[i] = l.Start(y[i])
		}
	}
}

func (l rowByRow) evaluateColumn(out evaluations, y, eta []float64) {
	for i, weight := range l.weights {
		if weight == 0 {
			continue
		}
		deviance, score, curvature := l.Evaluate(y[i], eta[i])
		out.scores[i], out.curvatures[i] = score, curvature
		if out.deviances != nil {
			out.deviances[i] = deviance
		}
	}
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

// WithoutDeviance returns a linearisation that may be quicker, for a pass whose deviance is known.
func WithoutDeviance(loss Linearisation) Linearisation {
	if newton, ok := loss.(Newton); ok {
		newton.NoDeviance = true
		return newton
	}
	return loss
}

// KeepsWeights reports whether a linearisation is Newton's for a curvature that is 1 in every row.
func KeepsWeights(loss Linearisation) bool {
	newton, _ := loss.(Newton)
	gamma, _ := newton.Smooth.(Gamma)
	return gamma.expected
}
