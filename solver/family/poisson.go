package family

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/kernel"
)

// Poisson is the Poisson deviance under the log link, as in R's glm.
type Poisson struct{ counts }

func (Poisson) String() string { return "Poisson" }

// Saturated implements Likelihood.
func (Poisson) Saturated(y, precision float64) float64 {
	return precision * (xLogX(y) - y - logFactorial(y))
}

// QuasiPoisson is the Poisson fit with its dispersion estimated, as in R's glm.
type QuasiPoisson struct {
	counts
	dispersed
}

func (QuasiPoisson) String() string { return "quasi-Poisson" }

// counts is what the two share.
type counts struct{ logLink }

// Evaluate implements Smooth.
func (counts) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	mean := math.Exp(eta)
	if y == 0 {
		return 2 * mean, -mean, mean
	}
	return poissonDeviance(y, mean, eta-math.Log(y)), y - mean, mean
}

func (counts) evaluateColumn(out evaluations, y, eta []float64) {
	means := out.curvatures
	kernel.Exp(means, eta)
	floats.SubTo(out.scores, y, means)
	if out.deviances == nil {
		return
	}
	logPlus(out.deviances, y, negligibleCount) // a branch for counts of 0 would be mispredicted
	for i, logY := range out.deviances {
		out.deviances[i] = poissonDeviance(y[i], means[i], eta[i]-logY)
	}
}

// poissonDeviance takes x = log(mean/y).
func poissonDeviance(y, mean, x float64) float64 {
	if x*x < 0.01 {
		// y·x and mean − y would cancel, and lose the digits of a large count. This is Taylor's series of 2y·(eˣ − 1 − x).
		return y * x * x * (1 + x*(2./6+x*(2./24+x*(2./120+x*(2./720+x*(2./5040+x*(2./40320+x*(2./362880+x*(2./3628800)))))))))
	}
	return 2 * (mean - y - y*x)
}
