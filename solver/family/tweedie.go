package family

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/refusal"
)

// Tweedie is the deviance of a variance that goes with some Power of the mean,
// under the log link, as in R's glm with statmod's tweedie family.
type Tweedie struct {
	logLink
	dispersed
	Power    float64 // 0 means 1.5
	expected bool
}

// Parameter returns Power, or its default.
func (t Tweedie) Parameter() float64 { return cmp.Or(t.Power, 1.5) }

func (t Tweedie) String() string { return fmt.Sprintf("Tweedie (power %v)", t.Parameter()) }

// Check refuses a Power that is out of range. Outside it the loss is not convex.
func (t Tweedie) Check() error {
	if !(t.Parameter() >= 1 && t.Parameter() <= 2) {
		return refusal.New(refusal.BadSpec, "%s must be from 1 to 2, such as 1.5, not %v", refusal.Setting("tweedie_power"), t.Power)
	}
	return nil
}

// Range implements design.Loss.
func (t Tweedie) Range() (low, high float64) {
	if t.Parameter() == 2 {
		return Gamma{}.Range()
	}
	return t.logLink.Range()
}

// Start implements Smooth.
func (t Tweedie) Start(y float64) float64 { return math.Log(y + t.startingCount()) }

func (t Tweedie) startColumn(eta, y []float64) { logPlus(eta, y, t.startingCount()) }

func (t Tweedie) startingCount() float64 {
	if t.Parameter() == 2 {
		return 0
	}
	return startingCount
}

// Expected implements NonCanonical.
func (t Tweedie) Expected() Smooth { return Tweedie{Power: t.Power, expected: true} }

// greatestExponent keeps a response of 0 from meeting an infinity. Near a power of 2, its row has weight until eta is far below that.
const greatestExponent = 700

// Evaluate implements Smooth.
func (t Tweedie) Evaluate(y, eta float64) (deviance, score, curvature float64) {
	p := t.Parameter()
	fitted, actual, logY := math.Exp((2-p)*eta), y*math.Exp(min((1-p)*eta, greatestExponent)), math.Log(y)
	return tweedieDeviance(p, fitted, actual, math.Exp((2-p)*logY), eta-logY), actual - fitted, t.curvature(fitted, actual)
}

func (t Tweedie) evaluateColumn(out evaluations, y, eta []float64) {
	p := t.Parameter()
	fitted, actual := floats.ScaleTo(out.curvatures, 2-p, eta), floats.ScaleTo(out.scores, 1-p, eta)
	for i := range actual {
		actual[i] = min(actual[i], greatestExponent)
	}
	kernel.Exp(fitted, fitted)
	kernel.Exp(actual, actual)
	floats.Mul(actual, y)
	if out.deviances != nil {
		logY, perfect := out.spare, out.deviances
		logPlus(logY, y, negligibleCount)
		kernel.Exp(perfect, floats.ScaleTo(perfect, 2-p, logY))
		for i := range perfect {
			out.deviances[i] = tweedieDeviance(p, fitted[i], actual[i], perfect[i], eta[i]-logY[i])
		}
	}
	for i := range fitted {
		out.scores[i], out.curvatures[i] = actual[i]-fitted[i], t.curvature(fitted[i], actual[i])
	}
}

// curvature takes mean^(2−p) and y·mean^(1−p).
func (t Tweedie) curvature(fitted, actual float64) float64 {
	if t.expected {
		return fitted
	}
	p := t.Parameter()
	return (2-p)*fitted + (p-1)*actual
}

// tweedieDeviance also takes y^(2−p) and x = log(mean/y).
func tweedieDeviance(p, fitted, actual, perfect, x float64) float64 {
	if actual == 0 && p < 2 {
		return 2 * fitted / (2 - p)
	}
	if x*x < 0.01 { // the two growths would cancel, so this is the difference of their series
		total, first, second := 0.0, x, x
		for k := 2.0; k < 12; k++ {
			first, second = first*(2-p)*x/k, second*(1-p)*x/k
			total += first - second
		}
		return 2 * perfect * total
	}
	return 2 * (growth(perfect, fitted, 2-p, x) - growth(perfect, actual, 1-p, x))
}

// growth returns (to − from) / rate, for to = from·exp(rate·x), and keeps its digits where the two would cancel.
func growth(from, to, rate, x float64) float64 {
	if z := rate * x; z*z < 1e-4 {
		return from * x * (1 + z*(1./2+z*(1./6+z*(1./24+z*(1./120+z*(1./720+z/5040))))))
	}
	return (to - from) / rate
}
