package watch

import (
	"math"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("gramian_model_"+name, help, append([]string{"model"}, labels...), nil)
}

var (
	lastWrite = describe("last_write_timestamp_seconds", "When the model last changed.")
	rows      = describe("rows", "Rows that the model holds.")
	bytes     = describe("bytes", "Stored bytes of the model.")
	position  = describe("position", "The offset from which the model reads a log next.", "source")

	added      = describe("added_rows_total", "Rows that this server has added to the model.")
	skipped    = describe("skipped_rows_total", "Rows of this server's writes to the model that were skipped.")
	expired    = describe("expired_rows_total", "Rows that retention has deleted or kept out, in this server's writes to the model.")
	predicted  = describe("predicted_rows_total", "Rows that this server was asked to predict with the model.")
	unanswered = describe("unanswered_rows_total", "Those of the predicted rows that got no value.")

	forecastRows = describe("forecast_rows", "Rows of the newest step that the fit before it could predict.")
	forecastBias = describe("forecast_bias", "The mean of those rows' errors, actual less predicted.")
	forecastRMSE = describe("forecast_rmse", "The root of the mean square of those rows' errors.")

	unwatched = prometheus.NewDesc("gramian_unwatched_models", "Models that have no metrics, since they are too many.", nil, nil)
)

// Series returns those of the last census, for the models whose ids start with prefix.
func (w *Watcher) Series(prefix string) (series []prometheus.Metric) {
	add := func(kind prometheus.ValueType, desc *prometheus.Desc, value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil && !math.IsNaN(value) {
			series = append(series, metric) // only a label that is not UTF-8 fails
		}
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	c := w.census.Load()
	add(gauge, unwatched, float64(c.unwatched))
	for i, m := range c.models {
		counts, forecast := w.find(m.ID)
		if counts == nil || !strings.HasPrefix(m.ID, prefix) {
			continue
		}
		add(gauge, lastWrite, float64(m.Updated.UnixMicro())/1e6, m.ID)
		add(gauge, rows, float64(m.Rows), m.ID)
		add(gauge, bytes, float64(m.Bytes), m.ID)
		for source, next := range c.offsets[i] {
			add(gauge, position, float64(next), m.ID, source)
		}
		add(counter, added, float64(counts.added.Load()), m.ID)
		add(counter, skipped, float64(counts.skipped.Load()), m.ID)
		add(counter, expired, float64(counts.expired.Load()), m.ID)
		add(counter, predicted, float64(counts.predicted.Load()), m.ID)
		add(counter, unanswered, float64(counts.unanswered.Load()), m.ID)
		if forecast.Rows > 0 && forecast.uid == m.UID {
			add(gauge, forecastRows, float64(forecast.Rows), m.ID)
			add(gauge, forecastBias, forecast.Bias, m.ID)
			add(gauge, forecastRMSE, forecast.RMSE, m.ID)
		}
	}
	return series
}

// find returns no counts of a model that a later census has dropped.
func (w *Watcher) find(id string) (*counts, forecast) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.counts[id], w.forecasts[id]
}
