package family

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/kernel"
)

// Gamma is the gamma deviance under the log link, as in R's glm.
type Gamma struct {
	logLink
	dispersed
	expected bool
}

func (Gamma) String() string { return "gamma" }

// Range implements design.Loss.
func (Gamma) Range() (low, high float64) { return design.Positive, math.Inf(1) }

// Start implements Smooth.
func (Gamma) Start(y float64) float64 { return math.Log(y) }

func (Gamma) startColumn(eta, y []float64) { kernel.Log(eta, y) }

// Expected implements NonCanonical.
func (Gamma) Expected() Smooth { return Gamma{expected: true} }

// Evaluate implements Smooth.
func (g Gamma) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	ratio := y * math.Exp(-eta)
	return poissonDeviance(1, ratio, math.Log(ratio)), ratio - 1, g.curvature(ratio)
}

func (g Gamma) evaluateColumn(out evaluations, y, eta []float64) {
	ratios := floats.ScaleTo(out.scores, -1, eta)
	kernel.Exp(ratios, ratios)
	floats.Mul(ratios, y)
	if out.deviances != nil {
		kernel.Log(out.deviances, ratios)
	}
	for i, logRatio := range out.deviances {
		out.deviances[i] = poissonDeviance(1, ratios[i], logRatio)
	}
	for i, ratio := range ratios {
		out.scores[i], out.curvatures[i] = ratio-1, g.curvature(ratio)
	}
}

// curvature takes the response over the mean.
func (g Gamma) curvature(ratio float64) float64 {
	if g.expected {
		return 1
	}
	return ratio
}

// Saturated implements Likelihood, but for the part that LogLikelihood adds for the shape.
func (Gamma) Saturated(y, precision float64) float64 { return -precision * math.Log(y) }

// logLikelihood takes the dispersion to be the mean deviance, as R's logLik does.
func (Gamma) logLikelihood(saturated, deviance, weight float64) float64 {
	shape := weight / deviance
	return saturated + weight*(math.Log(shape/(2*math.Pi))/2-stirlingError(shape)) - weight/2
}
