// Package infer says how sure an estimate is: its covariance, tests, summary
// and predictions. A statistic that is undefined is NaN, and a note says why.
package infer

import (
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// Fit is the solution for one group, under one set of options. It never
// changes, and is safe for concurrent use.
type Fit struct {
	plan     *plan.Plan
	estimate *estimate.Estimate
	errors   uncertainty
	loss     *lossFit // nil under the squared loss
	sample   sample
	notes    note.Notes
	// storedEffects serves a model that absorbs some.
	storedEffects func() []estimate.Floats

	firstStages          []FirstStage
	instrumentTests      *InstrumentTests
	margins              []multipass.Margin
	profiles             []*estimate.Profile
	folds                int
	crossValidationError float64
}

// sample describes the rows of a fit, beyond their Gram matrix.
type sample struct {
	group               string
	skipped             map[string]int64
	logWeight           float64
	firstStep, lastStep int64
	labels              int

	responseMean, responseSquares float64
}

func newSample(m *design.Model, parts estimate.Selection) sample {
	total := parts.Total(1)
	s := sample{group: parts.Group, skipped: total.SkippedByColumn(), logWeight: total.LogWeight(), labels: parts.Labels}
	s.firstStep, s.lastStep = parts.Steps()
	s.responseMean, s.responseSquares = responseMoments(m, total)
	return s
}

// responseMoments returns the mean, and the sum of squares about it.
func responseMoments(m *design.Model, total *sum.Sum) (mean, squares float64) {
	if total.Rows() == 0 {
		return math.NaN(), math.NaN()
	}
	gram := total.Gram([]sum.Address{{Block: design.Block{Term: design.InterceptTerm}}, {Block: design.Block{Term: m.ResponseTerm}}})
	centred := estimate.RemoveMeans(gram)[1]
	return centred.Add(dd.New(total.Centres()[m.Response].Of(""))).Hi, max(gram.At(1, 1).Hi, 0)
}

// mean turns a linear predictor into a prediction, and gives the slope of that.
func (f *Fit) mean(eta float64) (mean, slope float64) {
	if f.loss == nil {
		return eta, 1
	}
	return f.loss.Mean(eta)
}

// Bytes estimates the memory that the fit holds.
func (f *Fit) Bytes() int {
	bytes := 256 + f.estimate.Bytes()
	if s, ok := f.errors.variance.(sandwich); ok {
		bytes += 8 * len(s.matrix.RawSymmetric().Data)
	}
	for _, m := range f.margins {
		bytes += 128 + 24*len(m.Gradient)
	}
	for _, p := range f.profiles {
		bytes += p.Bytes()
	}
	for _, escape := range f.separation().Escapes {
		for _, values := range escape.Effects {
			bytes += 8 * len(values)
		}
	}
	return bytes
}

// ForPredictions returns a smaller fit that can do nothing but predict, and
// give the errors of predictions only if those are wanted.
func (f *Fit) ForPredictions(errors bool) *Fit {
	small := *f
	small.margins, small.profiles, small.storedEffects = nil, nil, nil
	small.estimate = f.estimate.ForRows(errors || f.estimate.HasPrior)
	if !errors {
		small.errors = uncertainty{}
	}
	return &small
}
