package family

import "math"

// Logistic is the binomial deviance under the logit link, as in R's glm. The
// response is 0 or 1, or a proportion whose weight is the number of trials.
type Logistic struct{}

func (Logistic) String() string { return "logistic" }

// Range implements design.Loss.
func (Logistic) Range() (low, high float64) { return 0, 1 }

// Mean implements design.Loss.
func (Logistic) Mean(eta float64) (mean, slope float64) {
	mean = 1 / (1 + math.Exp(-eta))
	return mean, mean / (1 + math.Exp(eta))
}

// Start implements Smooth.
func (Logistic) Start(y float64) float64 { return math.Log((y + 0.5) / (1.5 - y)) }

// Evaluate implements Smooth.
func (Logistic) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	// The less likely outcome keeps its digits however small its probability.
	odds := math.Exp(-math.Abs(eta))
	unlikely, sign := odds/(1+odds), 1.0
	if eta > 0 {
		y, sign = 1-y, -1
	}
	deviance = 2 * (math.Log1p(odds) + y*math.Abs(eta) + xLogX(y) + xLogX(1-y))
	return deviance, sign * (y - unlikely), unlikely * (1 - unlikely)
}

// Saturated implements Likelihood, for whole numbers of trials as in R.
func (Logistic) Saturated(y, trials float64) float64 {
	if y == 0 || y == 1 {
		return 0
	}
	successes := math.Round(trials * y)
	choices := logFactorial(math.Round(trials)) - logFactorial(successes) - logFactorial(math.Round(trials)-successes)
	return choices + trials*(xLogX(y)+xLogX(1-y))
}
