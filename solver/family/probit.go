package family

import "math"

// Probit is Logistic with the normal distribution function as its mean.
type Probit struct{ expected bool }

func (Probit) String() string { return "probit" }

// Range implements design.Loss.
func (Probit) Range() (low, high float64) { return 0, 1 }

// Mean implements design.Loss.
func (Probit) Mean(eta float64) (mean, slope float64) {
	return math.Erfc(-eta/math.Sqrt2) / 2, math.Exp(-eta*eta/2) / (math.Sqrt2 * math.SqrtPi)
}

// Start implements Smooth.
func (Probit) Start(y float64) float64 {
	const probitsPerLogit = 0.61
	return probitsPerLogit * Logistic{}.Start(y)
}

// Expected implements NonCanonical.
func (Probit) Expected() Smooth { return Probit{expected: true} }

// Saturated implements Likelihood.
func (Probit) Saturated(y, trials float64) float64 { return Logistic{}.Saturated(y, trials) }

// Evaluate implements Smooth.
func (p Probit) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	share, sign := unlikelyShare(y, eta)
	t := math.Abs(eta)
	tail, density := p.Mean(-t)
	// Each outcome's hazard is the density over its probability. The unlikely one's is a little over t.
	likely, excess := density/(1-tail), density/tail-t
	const far = 25 // beyond which the tail nears underflow, and Laplace's fraction has converged
	if t > far {
		excess = 1 / (t + 2/(t+3/(t+4/(t+5/(t+6/t)))))
	}
	unlikely := t + excess
	if share < 1 {
		deviance -= 2 * (1 - share) * math.Log1p(-tail)
	}
	if share > 0 {
		deviance += share * (t*t + 2*math.Log(math.Sqrt2*math.SqrtPi*unlikely))
	}
	curvature = share*unlikely*excess + (1-share)*likely*(likely+t)
	if p.expected {
		curvature = likely * unlikely
	}
	return deviance - 2*entropy(y), sign * (share*unlikely - (1-share)*likely), curvature
}
