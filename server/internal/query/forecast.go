package query

import (
	"context"
	"maps"
	"math"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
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
	ranges := make([]store.Range, len(keys))
	for i, key := range keys {
		ranges[i] = store.Range{Group: key, First: design.NoStep + 1, Last: window.Horizon()}
	}
	groups := map[int64][]*gramianv1.Group{} // by step
	err = s.tx.NewestSteps(s.model, ranges, recentSteps, func(key string, step int64) {
		groups[step] = append(groups[step], &gramianv1.Group{Values: design.GroupValues(key)})
	})
	if len(groups) == 0 || err != nil {
		return nil, err
	}
	steps := slices.Sorted(maps.Keys(groups))
	if !d.Time().EpochSeconds { // or else the horizon has left them out
		steps = withoutStrays(steps)
	}
	newest := slices.Max(steps)
	span := d.Time().Span(newest)
	request := &gramianv1.HistoryRequest{ModelId: s.model.ID, StartTime: &span.Start, EndTime: &span.End}
	if d.Grouped() {
		request.Groups = groups[newest]
	}
	return request, nil
}

const (
	// recentSteps is how many of each group's last steps tell the usual gap between two.
	recentSteps = 16
	// strayGaps is how many such gaps ahead of the step before it a step is taken for a mistyped time.
	strayGaps = 10
)

// withoutStrays cuts those off the end of some sorted steps. After a true leap in time, the next step ends the doubt.
func withoutStrays(steps []int64) []int64 {
	var gaps []int64
	for i, step := range steps[1:] {
		gaps = append(gaps, step-steps[i])
	}
	if len(gaps) == 0 {
		return steps
	}
	median := slices.Sorted(slices.Values(gaps))[(len(gaps)-1)/2]
	for gaps[len(steps)-2] > strayGaps*median {
		steps = steps[:len(steps)-1]
	}
	return steps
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
