package server

import (
	"strings"
	"time"

	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/watch"
	"example.com/gramian/solver/infer"
)

// metrics is the service's Observer. Callers choose the ids of models, and would choose
// the number of series, so those of each model are left to a watcher that bounds them.
type metrics struct {
	models                  *watch.Watcher
	registry                *prometheus.Registry
	grpc                    *grpcprom.ServerMetrics
	batches, rows, skipped  prometheus.Counter
	predicted               prometheus.Counter
	unanswered              *prometheus.CounterVec
	refusedConnections      prometheus.Counter
	duplicates, passes      prometheus.Counter
	onPass                  func()
	commits, solves         prometheus.Histogram
	refits                  *prometheus.HistogramVec
	refitLags, staleAnswers prometheus.Histogram
	storeUp                 prometheus.Gauge
}

func newMetrics(g *guard.Guard, models *watch.Watcher, onPass func()) *metrics {
	seconds := prometheus.ExponentialBuckets(100e-6, 2.5, 15) // up to 37 s
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds})
	}
	m := &metrics{
		models:     models,
		onPass:     onPass,
		registry:   registry,
		grpc:       grpcprom.NewServerMetrics(grpcprom.WithServerHandlingTimeHistogram(grpcprom.WithHistogramBuckets(seconds))),
		batches:    counter("gramian_batches_total", "Batches committed."),
		rows:       counter("gramian_rows_total", "Rows committed."),
		skipped:    counter("gramian_skipped_rows_total", "Rows of committed batches that were skipped."),
		duplicates: counter("gramian_duplicate_batches_total", "Batches that had been counted before."),
		passes:     counter("gramian_passes_total", "Passes of fits over the rows that they are sent."),
		commits:    histogram("gramian_commit_seconds", "Time taken by each commit to the store."),
		solves:     histogram("gramian_solve_seconds", "Time taken by each solve."),
		storeUp:    with.NewGauge(prometheus.GaugeOpts{Name: "gramian_store_up", Help: "1 while the store answers and takes writes."}),
	}
	m.refits = with.NewHistogramVec(prometheus.HistogramOpts{
		Name: "gramian_refit_seconds", Help: "Time taken by each refit of a group's kept rows.", Buckets: seconds,
	}, []string{"start"})
	m.refitsFrom(true)
	m.refitsFrom(false)
	m.refitLags = histogram("gramian_refit_lag_seconds", "Time from a model's newest write to the end of each refit that has it.")
	m.staleAnswers = histogram("gramian_stale_answer_seconds", "How far behind each fit may have been that answered under max_staleness.")
	m.predicted = counter("gramian_predicted_rows_total", "Rows sent to Predict, answered or not.")
	m.unanswered = with.NewCounterVec(prometheus.CounterOpts{
		Name: "gramian_unanswered_rows_total", Help: "Rows for which Predict had no value.",
	}, []string{"reason"})
	for reason := infer.MissingValue; reason <= infer.InvalidValue; reason++ {
		m.unansweredFor(reason) // a series that starts at 0 shows its first increase
	}
	m.refusedConnections = counter("gramian_refused_connections_total", "Connections closed at once, over the limit on them.")
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "gramian_message_bytes", Help: "Memory held by requests and by replies not yet sent."},
		func() float64 { return float64(g.MessageBytes()) })
	registry.MustRegister(m.grpc, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) Committed(batches int, rows, skipped int64, took time.Duration) {
	m.batches.Add(float64(batches))
	m.rows.Add(float64(rows))
	m.skipped.Add(float64(skipped))
	m.commits.Observe(took.Seconds())
}

func (m *metrics) Duplicated(batches int) {
	m.duplicates.Add(float64(batches))
}

func (m *metrics) Passed() {
	m.passes.Inc()
	if m.onPass != nil {
		m.onPass()
	}
}

func (m *metrics) Solved(took time.Duration) {
	m.solves.Observe(took.Seconds())
}

func (m *metrics) Refitted(warm bool, took, lag time.Duration) {
	m.refitsFrom(warm).Observe(took.Seconds())
	m.refitLags.Observe(lag.Seconds())
}

func (m *metrics) refitsFrom(warm bool) prometheus.Observer {
	if warm {
		return m.refits.WithLabelValues("warm")
	}
	return m.refits.WithLabelValues("cold")
}

func (m *metrics) AnsweredStale(age time.Duration) {
	m.staleAnswers.Observe(age.Seconds())
}

func (m *metrics) Wrote(id string, rows, skipped, expired int64) {
	m.models.Wrote(id, rows, skipped, expired)
}

func (m *metrics) Predicted(id string, rows int, problems []infer.Problem) {
	m.models.Predicted(id, rows, len(problems))
	m.predicted.Add(float64(rows))
	counts := map[infer.Reason]float64{}
	for _, p := range problems {
		counts[p.Reason]++
	}
	for reason, count := range counts {
		m.unansweredFor(reason).Add(count)
	}
}

// unansweredFor names a reason as the API does, which numbers them alike.
func (m *metrics) unansweredFor(reason infer.Reason) prometheus.Counter {
	return m.unanswered.WithLabelValues(strings.TrimPrefix(gramianv1.Reason(reason).String(), "REASON_"))
}
