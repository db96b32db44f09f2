// Package infer says how sure an estimate is: its covariance, tests, summary
// and predictions. A statistic that is undefined is NaN, and a note says why.
package infer

import (
	"context"
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/sum"
)

// Fit is the solution for one group, under one set of options. It never
// changes, and is safe for concurrent use.
type Fit struct {
	estimate  *estimate.Estimate
	errors    uncertainty
	objective objective
	sample    sample
	options   Options
	notes     design.Notes

	firstStages          []FirstStage
	crossValidationError float64
}

// sample describes the rows of a fit, beyond their Gram matrix.
type sample struct {
	group               string
	skipped             map[string]int64
	logWeight           float64
	firstStep, lastStep int64
	labels              int
}

// Solve fits the parts of one group, and leaves them as they are. The record is what
// passes over exactly these parts' rows found, or nil.
func Solve(ctx context.Context, d *design.Design, parts sum.Parts, record []byte, o Options) (*Fit, error) {
	m, err := o.model(d)
	if err != nil {
		return nil, err
	}
	selected, err := o.Steps(d).Select(d, parts)
	if err != nil {
		return nil, err
	}
	selected.Record = record
	return solve(ctx, d, m, selected, o)
}

// SolveSelection is Solve for parts that a store has selected, by the options'
// Steps and Walks, and that need not fit in memory.
func SolveSelection(ctx context.Context, d *design.Design, parts estimate.Selection, record []byte, o Options) (*Fit, error) {
	m, err := o.model(d)
	if err != nil {
		return nil, err
	}
	parts.Record = record
	return solve(ctx, d, m, parts, o)
}

// Walks says in which orders a fit under the options goes over its parts again.
func (o Options) Walks(d *design.Design) (estimate.Walks, error) {
	m, err := o.model(d)
	if err != nil {
		return estimate.Walks{}, err
	}
	return o.walks(d, m), nil
}

func (o Options) walks(d *design.Design, m *design.Model) estimate.Walks {
	if d.Frozen() != "" {
		return estimate.Walks{}
	}
	walks := o.withDefaults(d).covariance().walks()
	walks.Labels = walks.Labels || o.CrossValidate || o.LassoCV || m.Absorbs()
	return walks
}

func solve(ctx context.Context, d *design.Design, m *design.Model, parts estimate.Selection, o Options) (*Fit, error) {
	o = o.withDefaults(d)
	found := &Findings{}
	if total := parts.Total(1); d.Frozen() != "" && total.Rows() > 0 {
		var err error
		if found, err = frozenFindings(d, parts); err != nil {
			return nil, err
		}
		parts.Effects = found.Effects
	}
	if d.Model.Instrumented() {
		var err error
		if parts.Format2, err = hasFormat2Findings(parts.Record); err != nil {
			return nil, err
		}
	}
	system, err := estimate.NewSystem(ctx, d, m, parts)
	if err != nil {
		return nil, err
	}
	f := &Fit{sample: newSample(parts), options: o, crossValidationError: math.NaN()}
	if parts.Ahead > 0 {
		f.notes.Add(design.NoteFutureRows, "%d rows are too far ahead of the clock and were left out; set as_of to use them", parts.Ahead)
	}
	if d.Spec().Loss != nil && system.Rows > 0 {
		err = f.restoreLoss(ctx, system, found)
	} else {
		err = f.minimiseSquares(ctx, system, parts, found)
	}
	if err != nil {
		return nil, err
	}
	if o.CrossValidate {
		if f.crossValidationError, err = f.estimate.CrossValidate(ctx, parts, &f.notes); err != nil {
			return nil, err
		}
	}
	if err := f.checkHypotheses(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Fit) minimiseSquares(ctx context.Context, s *estimate.System, parts estimate.Selection, found *Findings) (err error) {
	f.objective = squaredError{}
	if f.options.Standardize {
		s.Standardise()
	}
	estimator := f.options.estimator()
	if tuner, ok := estimator.(estimate.Tuner); ok {
		if estimator, err = tuner.Tune(ctx, s, parts); err != nil {
			return err
		}
	}
	if f.estimate, err = s.Solve(ctx, estimator); err != nil {
		return err
	}
	if f.errors, err = findUncertainty(ctx, f.estimate.Equation(), parts, found.Clusters, f.options); err != nil {
		return err
	}
	return f.testFirstStages(ctx, parts)
}

func newSample(parts estimate.Selection) sample {
	total := parts.Total(1)
	s := sample{group: parts.Group, skipped: total.SkippedByColumn(), logWeight: total.LogWeight(), labels: parts.Labels}
	s.firstStep, s.lastStep = parts.Steps()
	return s
}

// Bytes estimates the memory that the fit holds.
func (f *Fit) Bytes() int {
	bytes := 256 + f.estimate.Bytes()
	if s, ok := f.errors.variance.(sandwich); ok {
		bytes += 8 * len(s.matrix.RawSymmetric().Data)
	}
	return bytes
}

// ForPredictions returns a smaller fit that can do nothing but predict, and
// give the errors of predictions only if those are wanted.
func (f *Fit) ForPredictions(errors bool) *Fit {
	small := *f
	small.estimate = f.estimate.ForRows(errors || f.estimate.HasPrior)
	if !errors {
		small.errors = uncertainty{}
	}
	return &small
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
