package infer

import (
	"context"
	"errors"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/plan"
	"example.com/gramian/solver/refusal"
)

// Step is a group's fit as of one step that has rows, or why it has none.
type Step struct {
	Outcome
	Index int64
	// Forecast is nil at the first step. At another, a note says what it lacks.
	Forecast *Forecast
}

// Forecast describes the errors, actual less predicted, of a step's rows under
// the fit as of the last step with rows before it. Rows count by their weights.
type Forecast struct {
	Rows       int64   // those that it is of
	Bias, RMSE float64 // the latter is NaN if a new level has several rows
}

// History fits one group as of each of its steps in turn.
type History struct {
	solver  *Solver
	from    int64
	rolling *estimate.Rolling
	record  *multipass.Record
	refits  bool
	rows    kept.Rows
	latest  *Fit
	begun   bool // some step has been fitted, or has failed
}

// NewHistory takes a group's parts in order of their steps, and fits those steps
// from one on. The options' AsOf plays no part.
func NewHistory(d *design.Design, group string, parts estimate.List, from int64, o plan.Options) (*History, error) {
	solver, err := NewSolver(d, o)
	if err != nil {
		return nil, err
	}
	p := solver.plan
	if p.NeedsRows && !d.Spec().KeepRows {
		return nil, p.RefuseHistory()
	}
	return &History{solver: solver, from: from, rolling: o.Steps(d).Roll(d, group, parts, p.Walks())}, nil
}

// Use takes the group's record, for the step whose fit is of the same rows.
func (h *History) Use(record []byte) (err error) {
	if record != nil {
		h.record, err = multipass.UnmarshalRecord(record)
	}
	return err
}

// Refit has each step fitted from the group's kept rows, starting from the step before.
func (h *History) Refit(rows kept.Rows) { h.rows, h.refits = rows, true }

// Limit spares the work of all but some details. The steps' fits then serve only [Fit.SummaryWith] those.
func (h *History) Limit(details Details) { h.solver.details = details }

// Include is [estimate.Rolling.Include].
func (h *History) Include(t *estimate.Tally) error { return h.rolling.Include(t) }

// Next returns the next step, or nil after the last.
func (h *History) Next(ctx context.Context) (*Step, error) {
	for {
		var f forecaster
		if h.solver.details.hasAny(Forecasts) {
			f.fit = h.latest
		}
		f.byRows = !h.solver.plan.Design.Summable()
		index, ok, err := h.rolling.Next(ctx, f.add)
		if err != nil || !ok {
			return nil, err
		}
		if index >= h.from {
			return h.solve(ctx, index, &f)
		}
	}
}

func (h *History) solve(ctx context.Context, index int64, f *forecaster) (*Step, error) {
	parts, err := h.rolling.Selection(index)
	if err != nil {
		return nil, err
	}
	if h.refits {
		if err := f.addRows(ctx, h.rows.Fitted(index, index)); err != nil {
			return nil, err
		}
		if h.record, err = multipass.Refit(ctx, h.solver.plan, parts, h.rows, h.record, cores.Count()); err != nil {
			return nil, err
		}
	}
	parts.Start = h.latest.Start()
	h.latest, err = h.solver.solve(ctx, parts, h.record)
	step := &Step{Outcome: Outcome{Fit: h.latest}, Index: index, Forecast: f.forecast()}
	if h.begun && h.latest != nil && h.solver.details.hasAny(Forecasts) {
		f.note(step.Forecast, &h.latest.notes)
	}
	h.begun = true
	if failure, ok := errors.AsType[*refusal.Error](err); ok && failure.Kind != refusal.Damaged {
		step.Failure = failure
		return step, nil
	}
	return step, err
}

// Bytes estimates the memory that the history holds between steps.
func (h *History) Bytes() int {
	if h.latest == nil {
		return h.rolling.Bytes()
	}
	return h.rolling.Bytes() + 2*h.latest.Bytes() // the next is solved beside it
}
