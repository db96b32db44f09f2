package design

import (
	"fmt"
	"math"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// A Loss is what a fit minimises in place of the squared error. Package
// family has them, and says what a caller's own must add.
type Loss interface {
	// String names it, with any parameters: "quantile 0.9".
	String() string
	// Range returns the least and the greatest response that it takes.
	Range() (low, high float64)
	// Mean turns a linear predictor into a prediction, and gives the slope of that.
	Mean(eta float64) (mean, slope float64)
}

// Positive is the low end of a Range that has every number over 0.
const Positive = math.SmallestNonzeroFloat64

func lossName(loss Loss) string {
	if loss == nil {
		return "squared"
	}
	return loss.String()
}

// checkLoss refuses a response that only the logistic and probit losses can read.
func (s Spec) checkLoss(f *formula.Formula) error {
	switch {
	case isBinomial(s.Loss):
	case f.Response.IsCounts():
		return refusal.New(refusal.BadSpec, "cbind(successes, failures) needs the logistic loss; for several responses, fit one model for each")
	case f.FactorResponse:
		return refusal.New(refusal.BadSpec, "factor(%s) as the response needs the logistic loss; under another, name the event, as in %[1]s == \"Yes\"", f.Response)
	}
	return nil
}

// HasLink reports whether a loss's linear predictor is on another scale than its response.
func HasLink(loss Loss) bool {
	if loss == nil {
		return false
	}
	const probe = 2 // no link in use leaves it where it is
	mean, _ := loss.Mean(probe)
	return mean != probe
}

// checkResponse flags the rows whose response the loss cannot take.
func (f *Frame) checkResponse() {
	d := f.Design
	low, high := d.spec.Loss.Range()
	for row, y := range f.Response {
		if y < low || y > high {
			f.flag(row, OutOfRange, d.inputsOf(d.Response())[0], d.Response())
		}
	}
}

func (f *Frame) explainResponse(row int, response string) string {
	if f.Trials() != nil {
		return fmt.Sprintf("the response %s has a negative count", response)
	}
	loss := f.Design.spec.Loss
	low, high := loss.Range()
	allowed := fmt.Sprintf("from %g to %g", low, high)
	if low == Positive {
		allowed = "positive; a Tweedie power under 2 allows 0"
	} else if high > MaxValue {
		allowed = fmt.Sprintf("%g or more", low)
	}
	return fmt.Sprintf("the response %s is %g, and under the %v loss it must be %s", response, f.Response[row], loss, allowed)
}
