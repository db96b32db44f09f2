package design

import (
	"fmt"

	"example.com/gramian/solver/formula"
)

// A Loss is what a fit minimises in place of the squared error. Package
// multipass has them, and says what a caller's own must add.
type Loss interface {
	// String names it, with any parameters: "quantile 0.9".
	String() string
	// Range returns the least and the greatest response that it takes.
	Range() (low, high float64)
	// Mean turns a linear predictor into a prediction, and gives the slope of that.
	Mean(eta float64) (mean, slope float64)
}

func lossName(loss Loss) string {
	if loss == nil {
		return "squared"
	}
	return loss.String()
}

// checkLoss refuses what no loss can be combined with.
func (s Spec) checkLoss(f *formula.Formula) error {
	_, scaled := f.Response.Scaling()
	var other string
	switch {
	case f.Response.IsCounts() && !isBinomial(s.Loss):
		return Refuse(BadSpec, "cbind(successes, failures) needs the logistic loss; for several responses, fit one model for each")
	case f.FactorResponse && !isBinomial(s.Loss):
		return Refuse(BadSpec, "factor(%s) as the response needs the logistic loss; under another, name the event, as in %[1]s == \"Yes\"", f.Response)
	case s.Loss == nil:
		return nil
	case len(f.Effects) > 0:
		other = "absorbed effects; write them as terms, such as factor(firm)"
	case len(f.Endogenous) > 0:
		other = "instruments"
	case scaled && boundsResponse(s.Loss):
		other = "a centred or scaled response, which leaves its range"
	case s.Time.Column != "":
		other = "time, which is for windows and decay"
	default:
		return nil
	}
	return Refuse(BadSpec, "the %v loss cannot be combined with %s", s.Loss, other)
}

func boundsResponse(loss Loss) bool {
	low, high := loss.Range()
	return low > -MaxValue || high < MaxValue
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
	if high > MaxValue {
		allowed = fmt.Sprintf("%g or more", low)
	}
	return fmt.Sprintf("the response %s is %g, and under the %v loss it must be %s", response, f.Response[row], loss, allowed)
}
