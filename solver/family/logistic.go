package family

import (
	"math"

	"example.com/gramian/solver/internal/kernel"
)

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
func (Logistic) Start(y float64) float64 { return math.Log(startingOdds(y)) }

func (Logistic) startColumn(eta, y []float64) {
	for i := range eta {
		eta[i] = startingOdds(y[i])
	}
	kernel.Log(eta, eta)
}

func startingOdds(y float64) float64 { return (y + 0.5) / (1.5 - y) }

// Evaluate implements Smooth.
func (Logistic) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	odds := math.Exp(-math.Abs(eta))
	share, sign := unlikelyShare(y, eta)
	score, curvature = logisticDerivatives(share, sign, odds)
	return logisticDeviance(share, eta, math.Log1p(odds), entropy(y)), score, curvature
}

func (Logistic) evaluateColumn(out evaluations, y, eta []float64) {
	odds := out.curvatures
	for i := range odds {
		odds[i] = -math.Abs(eta[i])
	}
	kernel.Exp(odds, odds)
	if out.deviances != nil {
		kernel.Log1p(out.deviances, odds)
	}
	for i, surprise := range out.deviances {
		share, _ := unlikelyShare(y[i], eta[i])
		out.deviances[i] = logisticDeviance(share, eta[i], surprise, entropy(y[i]))
	}
	for i := range odds {
		share, sign := unlikelyShare(y[i], eta[i])
		out.scores[i], out.curvatures[i] = logisticDerivatives(share, sign, odds[i])
	}
}

// unlikelyShare returns y and 1 if failure is the more likely outcome, and otherwise 1 − y and −1.
// The formulas go by the less likely outcome, which keeps its digits however small its probability.
func unlikelyShare(y, eta float64) (share, sign float64) {
	sign = math.Copysign(1, -eta) // a branch here would be mispredicted
	return (1-sign)/2 + sign*y, sign
}

// logisticDerivatives takes the odds of the less likely outcome.
func logisticDerivatives(share, sign, odds float64) (score, curvature float64) {
	unlikely := odds / (1 + odds)
	return sign * (share - unlikely), unlikely * (1 - unlikely)
}

// logisticDeviance takes the surprise of the more likely outcome: −log of its probability.
func logisticDeviance(share, eta, surprise, entropy float64) float64 {
	return 2 * (surprise + share*math.Abs(eta) - entropy)
}

// entropy is small enough to be inlined, and its one branch goes the same way for 0 and 1.
func entropy(y float64) float64 {
	if y*(1-y) == 0 {
		return 0
	}
	return proportionEntropy(y)
}

func proportionEntropy(y float64) float64 { return -xLogX(y) - xLogX(1-y) }

// Saturated implements Likelihood, for whole numbers of trials as in R.
func (Logistic) Saturated(y, trials float64) float64 {
	if y == 0 || y == 1 {
		return 0
	}
	successes := math.Round(trials * y)
	choices := logFactorial(math.Round(trials)) - logFactorial(successes) - logFactorial(math.Round(trials)-successes)
	return choices - trials*entropy(y)
}
