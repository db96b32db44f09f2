package family

import "math"

// Poisson is the Poisson deviance under the log link, as in R's glm.
type Poisson struct{}

func (Poisson) String() string { return "Poisson" }

// Range implements design.Loss.
func (Poisson) Range() (low, high float64) { return 0, math.Inf(1) }

// Mean implements design.Loss.
func (Poisson) Mean(eta float64) (mean, slope float64) {
	mean = math.Exp(eta)
	return mean, mean
}

// Start implements Smooth.
func (Poisson) Start(y float64) float64 { return math.Log(y + 0.1) }

// Evaluate implements Smooth.
func (Poisson) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	mean := math.Exp(eta)
	if y == 0 {
		return 2 * mean, -mean, mean
	}
	excess := eta - math.Log(y)
	if math.Abs(excess) < 0.1 { // y·excess and mean − y would cancel, and lose the digits of a large count
		return 2 * y * (math.Expm1(excess) - excess), y - mean, mean
	}
	return 2 * (mean - y - y*excess), y - mean, mean
}

// Saturated implements Likelihood.
func (Poisson) Saturated(y, precision float64) float64 {
	return precision * (xLogX(y) - y - logFactorial(y))
}
