package infer

import (
	"context"
	"errors"
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// Step is a group's fit as of one step that has rows, or why it has none.
type Step struct {
	Outcome
	Index int64
	// Forecast is nil where the fit before cannot predict all of the step's rows.
	Forecast *Forecast
}

// Forecast describes the errors, actual less predicted, of a step's rows under
// the fit as of the last step with rows before it. Rows count by their weights.
type Forecast struct {
	Rows       int64
	Bias, RMSE float64
}

// History fits one group as of each of its steps in turn.
type History struct {
	design  *design.Design
	model   *design.Model
	options Options
	from    int64
	rolling *estimate.Rolling
	latest  *Fit
}

// NewHistory takes a group's parts in order of their steps, and fits those steps
// from one on. The options' AsOf plays no part.
func NewHistory(d *design.Design, group string, parts estimate.List, from int64, o Options) (*History, error) {
	m, err := o.model(d)
	if err != nil {
		return nil, err
	}
	return &History{design: d, model: m, options: o, from: from, rolling: o.Steps(d).Roll(d, group, parts, o.walks(d, m))}, nil
}

// Include is [estimate.Rolling.Include].
func (h *History) Include(t *estimate.Tally) error { return h.rolling.Include(t) }

// Next returns the next step, or nil after the last.
func (h *History) Next(ctx context.Context) (*Step, error) {
	for {
		var f forecaster
		index, ok, err := h.rolling.Next(ctx, func(part estimate.Part) { f.add(h.latest, part) })
		if err != nil || !ok {
			return nil, err
		}
		if index >= h.from {
			return h.solve(ctx, &Step{Index: index, Forecast: f.forecast()})
		}
	}
}

func (h *History) solve(ctx context.Context, step *Step) (*Step, error) {
	parts, err := h.rolling.Selection(step.Index)
	if err != nil {
		return nil, err
	}
	h.latest, err = solve(ctx, h.design, h.model, parts, h.options)
	step.Fit = h.latest
	if failure, ok := errors.AsType[*design.Error](err); ok && failure.Kind != design.Damaged {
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

// forecaster adds up a fit's errors over the parts of a step.
type forecaster struct {
	estimate.Errors
	rows   int64
	weight float64
}

func (f *forecaster) add(fit *Fit, part estimate.Part) {
	if fit == nil {
		return
	}
	e := fit.estimate.Forecast(part)
	f.Total += e.Total
	f.Squares += e.Squares
	f.rows += part.Sum.Rows()
	f.weight += part.Sum.Weight()
}

func (f *forecaster) forecast() *Forecast {
	if f.rows == 0 || !finite(f.Squares) {
		return nil
	}
	return &Forecast{Rows: f.rows, Bias: f.Total / f.weight, RMSE: math.Sqrt(f.Squares / f.weight)}
}
