package query

import (
	"context"
	"math"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// forecastGroups bounds the work of NewestForecast.
const forecastGroups = 100

// NewestForecast returns the forecast of a model's newest step, as its history has it, pooled
// over the groups that were written last. It has no rows if the model has none.
func (r *Reader) NewestForecast(ctx context.Context, id string) (infer.Forecast, error) {
	mem := r.catalog.Memory.Lease()
	defer mem.Release()
	var request *gramianv1.HistoryRequest
	err := r.View(ctx, id, "", mem, func(s *Snapshot) (err error) {
		request, err = newestStep(s)
		return err
	})
	if request == nil || err != nil {
		return infer.Forecast{}, err
	}
	pool := &forecastPool{}
	if err := History(ctx, r, request, mem, pool); pool.rows == 0 || err != nil {
		return infer.Forecast{}, err
	}
	return infer.Forecast{Rows: pool.rows, Bias: pool.errors / float64(pool.rows), RMSE: math.Sqrt(pool.squares / float64(pool.squaredRows))}, nil
}

// newestStep returns the request for the history of that step alone, or nil if there is none.
func newestStep(s *Snapshot) (*gramianv1.HistoryRequest, error) {
	d := s.Definition
	if !d.Timed() || d.Frozen() {
		return nil, nil
	}
	keys, err := s.tx.LastWrittenGroups(s.model, forecastGroups)
	if err != nil {
		return nil, err
	}
	window := s.reader.newPlan(d, d.Defaults).window
	window.AsOf = nil
	states, err := s.tx.GroupStates(s.model, keys, window.Horizon())
	if err != nil {
		return nil, err
	}
	newest := int64(design.NoStep)
	for _, state := range states {
		newest = max(newest, state.Newest)
	}
	if newest == design.NoStep {
		return nil, nil
	}
	span := d.Time().Span(newest)
	request := &gramianv1.HistoryRequest{ModelId: s.model.ID, StartTime: &span.Start, EndTime: &span.End}
	for _, state := range states {
		if state.Newest == newest && d.Grouped() {
			request.Groups = append(request.Groups, &gramianv1.Group{Values: design.GroupValues(state.Key)})
		}
	}
	return request, nil
}

// forecastPool is a Sink that adds up forecasts, each by its rows.
type forecastPool struct {
	rows, squaredRows int64
	errors, squares   float64
}

func (*forecastPool) Details() infer.Details { return infer.Forecasts }

func (*forecastPool) Encode(_ *model.Definition, step Step) (*infer.Forecast, int) {
	return step.Forecast, 0
}

func (p *forecastPool) Emit(f *infer.Forecast) error {
	if f == nil {
		return nil
	}
	p.rows += f.Rows
	p.errors += float64(f.Rows) * f.Bias
	if !math.IsNaN(f.RMSE) {
		p.squaredRows += f.Rows
		p.squares += float64(f.Rows) * f.RMSE * f.RMSE
	}
	return nil
}
