package family

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver/internal/arena"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(math.Abs(want), 1e-3)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func slope(f func(float64) float64, x float64) float64 {
	return fd.Derivative(f, x, &fd.Settings{Formula: fd.Central, Step: 1e-5})
}

var (
	shares, amounts = []float64{0, 0.2, 0.5, 1}, []float64{0, 0.3, 1, 2.1, 40}

	responses = map[Smooth][]float64{
		Logistic{}: shares, Probit{}: shares, Poisson{}: amounts, QuasiPoisson{}: amounts, Gamma{}: amounts[1:],
		NegativeBinomial{}: amounts, NegativeBinomial{theta: 0.05}: amounts, NegativeBinomial{theta: 1e7}: amounts,
		Tweedie{}: amounts, Tweedie{Power: 1}: amounts, Tweedie{Power: 1.001}: amounts, Tweedie{Power: 1.99}: amounts, Tweedie{Power: 2}: amounts[1:],
	}
)

func TestSmoothLossesHaveTheDerivativesOfTheirDeviance(t *testing.T) {
	for loss, ys := range responses {
		t.Run(loss.String(), func(t *testing.T) {
			for _, y := range ys {
				deviance := func(eta float64) float64 { d, _, _ := loss.Evaluate(y, eta); return d }
				score := func(eta float64) float64 { _, s, _ := loss.Evaluate(y, eta); return s }
				mean := func(eta float64) float64 { m, _ := loss.Mean(eta); return m }
				// Each loss changes its formula at one of these.
				for _, eta := range []float64{-6, -1, -0.1, 0, 0.05, 0.1, 0.7, 3.7, 6} {
					_, _, curvature := loss.Evaluate(y, eta)
					_, meanSlope := loss.Mean(eta)
					near(t, "score", score(eta), -slope(deviance, eta)/2, 1e-6)
					near(t, "curvature", curvature, -slope(score, eta), 1e-6)
					near(t, "slope of the mean", meanSlope, slope(mean, eta), 1e-6)
				}
			}
		})
	}
}

// The expected information is the slope of the score in the response, times that of the mean.
func TestExpectedInformationIsTheCurvatureAtTheMean(t *testing.T) {
	for _, loss := range []Smooth{Probit{}, Gamma{}, Tweedie{}, Tweedie{Power: 1.9}, NegativeBinomial{theta: 3}} {
		expected := loss.(NonCanonical).Expected()
		for _, eta := range []float64{-3, -0.2, 0, 0.7, 2} {
			mean, _ := loss.Mean(eta)
			deviance := func(eta float64) float64 { d, _, _ := expected.Evaluate(0.3, eta); return d }
			_, score, information := expected.Evaluate(0.3, eta)
			near(t, "score", score, -slope(deviance, eta)/2, 1e-6)
			near(t, "information", information, -slope(func(eta float64) float64 { _, s, _ := loss.Evaluate(mean, eta); return s }, eta), 1e-6)
		}
	}
}

func TestTheProbitLossIsSmoothWhereItsTailUnderflows(t *testing.T) {
	deviance := func(eta float64) float64 { d, _, _ := Probit{}.Evaluate(1, eta); return d }
	score := func(eta float64) float64 { _, s, _ := Probit{}.Evaluate(1, eta); return s }
	for _, eta := range []float64{-10, -24.99, -25, -40, -1000} {
		_, _, curvature := Probit{}.Evaluate(1, eta)
		near(t, "score", score(eta), -slope(deviance, eta)/2, 1e-7)
		near(t, "curvature", curvature, -slope(score, eta), 1e-6)
	}
}

func TestThetaSumsAreTheDerivativesOfTheLikelihood(t *testing.T) {
	for _, y := range []float64{0, 1, 2.5, 17, 400} {
		rows := &Rows{Response: []float64{y}, Linear: []float64{1}, Offsets: []float64{0.5}, Weights: []float64{3}}
		sums := func(theta float64) (s ThetaSums) { s.AddAt(theta, rows, new(arena.Arena)); return s }
		logLikelihood := func(theta float64) float64 { return 3 * negativeBinomialLogProb(y, math.Exp(1.5), theta) }
		for _, theta := range []float64{0.2, 1, 15.5, 16.5, 90} {
			near(t, "slope", sums(theta).Slope, slope(logLikelihood, theta), 1e-5)
			near(t, "curvature", sums(theta).Curvature, slope(func(theta float64) float64 { return sums(theta).Slope }, theta), 1e-6)
		}
	}
}

func negativeBinomialLogProb(y, mean, theta float64) float64 {
	return logFactorial(y+theta-1) - logFactorial(theta-1) - logFactorial(y) + theta*math.Log(theta/(mean+theta)) + y*math.Log(mean/(mean+theta))
}

func TestADevianceIsTwiceWhatTheLogLikelihoodLacks(t *testing.T) {
	logLikelihood := func(loss Smooth, y, eta, precision float64) float64 {
		deviance, _, _ := loss.Evaluate(y, eta)
		return loss.(Likelihood).Saturated(y, precision) - precision*deviance/2
	}
	const trials = 5
	for _, eta := range []float64{-3, 0, 0.7, 2} {
		for count := range trials + 1 {
			k := float64(count)
			near(t, "binomial", logLikelihood(Logistic{}, k/trials, eta, trials), distuv.Binomial{N: trials, P: 1 / (1 + math.Exp(-eta))}.LogProb(k), 1e-12)
			near(t, "probit", logLikelihood(Probit{}, k/trials, eta, trials), distuv.Binomial{N: trials, P: distuv.UnitNormal.CDF(eta)}.LogProb(k), 1e-12)
			for _, theta := range []float64{0.3, 14, 200} {
				near(t, "negative binomial", logLikelihood(NegativeBinomial{theta: theta}, k, eta, 3), 3*negativeBinomialLogProb(k, math.Exp(eta), theta), 1e-11)
			}
			near(t, "Poisson", logLikelihood(Poisson{}, k, eta, 3), 3*distuv.Poisson{Lambda: math.Exp(eta)}.LogProb(k), 1e-12)
		}
	}
}

// A weight times a residual is the score, which is −1/2 times the slope of the row's loss.
func TestLinearisationsHaveTheScoresOfTheirLosses(t *testing.T) {
	const y, offset, frequency, precision, tau, bound = 1.0, 0.25, 3.0, 4.0, 0.3, 1.5
	huber := func(eta float64) float64 {
		size := math.Sqrt(precision) * math.Abs(y-eta)
		inside := min(size, bound)
		return inside * (2*size - inside) / precision
	}
	check := func(eta float64) float64 { return 2 * max(tau*(y-eta), (tau-1)*(y-eta)) }
	for name, c := range map[string]struct {
		Linearisation
		loss                     func(eta float64) float64
		hasDeviance, isCurvature bool
	}{
		"squared":        {Squared{}, func(eta float64) float64 { return (y - eta) * (y - eta) }, true, true},
		"logistic":       {Newton{Smooth: Logistic{}}, func(eta float64) float64 { return 2 * math.Log1p(math.Exp(-eta)) }, true, true},
		"Poisson":        {Newton{Smooth: Poisson{}}, func(eta float64) float64 { return 2 * (math.Exp(eta) - 1 - eta) }, true, true},
		"Huber":          {Clipped{Bound: bound, Damping: 1}, huber, false, false},
		"Huber, damped":  {Clipped{Bound: bound, Damping: 1e-9}, huber, false, true},
		"quantile":       {Quantile{Tau: tau}, check, true, false},
		"Powell's bread": {Kernel{Quantile: Quantile{Tau: tau}, Bandwidth: 2}, check, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			at := func(eta float64) Working {
				return c.Linearise(&Rows{
					Response: []float64{y}, Offsets: []float64{offset}, Targets: []float64{y - offset}, Linear: []float64{eta - offset},
					Weights: []float64{frequency * precision}, Precisions: []float64{precision},
				}, new(arena.Arena))
			}
			score := func(eta float64) float64 { w := at(eta); return w.Weight(0) * w.Residuals[0] }
			for _, eta := range []float64{-2, 0.1, 0.6, 1.3, 1.9, 4} {
				w := at(eta)
				near(t, "score", score(eta), -frequency*precision*slope(c.loss, eta)/2, 1e-6)
				if c.hasDeviance {
					near(t, "deviance", w.Deviance, frequency*precision*c.loss(eta), 1e-12)
				}
				if c.isCurvature {
					near(t, "curvature", w.Weight(0), -slope(score, eta), 1e-4)
				}
			}
		})
	}
}

func TestNewtonsWeightsAndResidualsStayFinite(t *testing.T) {
	for loss, ys := range responses {
		for _, y := range ys {
			for _, eta := range []float64{-1e300, -800, -40, 40, 800, 1e300} {
				w := Newton{Smooth: loss}.Linearise(&Rows{Response: []float64{y}, Linear: []float64{eta}}, new(arena.Arena))
				if !(w.Weights[0] > 0 && math.Abs(w.Weights[0]*w.Residuals[0]) < math.Inf(1) && w.Deviance >= 0) {
					t.Errorf("%v, of %v at %v: %+v", loss, y, eta, w)
				}
			}
		}
	}
}
