package watch

import (
	"context"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

const (
	forecastTimeout = 5 * time.Second
	// After each forecast, all wait for so many times its length, and the same model's next for longer.
	restTimes, modelRestTimes = 19, 50
)

// A Forecaster returns the forecast of a model's newest step.
type Forecaster func(ctx context.Context, id string) (infer.Forecast, error)

// forecast is that of one version of a model. It has no rows if there was none.
type forecast struct {
	infer.Forecast
	uid       string
	version   int64 // 0 if it is to be tried again
	notBefore time.Time
}

// Forecast renews the forecasts of the models that a census finds changed, until ctx
// ends. It works for at most a twentieth of the time, and not at all unless somebody looks.
func (w *Watcher) Forecast(ctx context.Context, forecaster Forecaster) {
	for {
		select {
		case <-w.wake:
		case <-ctx.Done():
			return
		}
		for _, m := range w.census.Load().models {
			if !w.isDue(m) {
				continue
			}
			took := w.renew(ctx, forecaster, m)
			select {
			case <-time.After(restTimes * took):
			case <-ctx.Done():
				return
			}
		}
	}
}

func (w *Watcher) isDue(m store.Model) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	last := w.forecasts[m.ID]
	return last.uid != m.UID || last.version != m.Version && time.Now().After(last.notBefore)
}

func (w *Watcher) renew(ctx context.Context, forecaster Forecaster, m store.Model) (took time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, forecastTimeout)
	defer cancel()
	start, f := time.Now(), forecast{uid: m.UID}
	err := panics.Catch(func() (err error) {
		f.Forecast, err = forecaster(ctx, m.ID)
		return err
	})
	if err == nil || model.Refusal(err) != nil {
		f.version = m.Version
	}
	took = time.Since(start)
	f.notBefore = time.Now().Add(modelRestTimes * took)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.forecasts[m.ID] = f
	return took
}
