package server

import (
	"context"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/gramian/server/internal/auth"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// censusTimeout leaves a scrape, which Prometheus gives 10 s, time to report a store that has stopped answering.
const censusTimeout = 5 * time.Second

// serveMetrics shows a token the server's own metrics, and those of the models and prefixes that it can see.
func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), censusTimeout)
	defer cancel()
	tokens, stored := s.secrets.Load().tokens, map[string]int64{}
	err := s.metrics.models.Look(ctx, func(m store.Model) {
		if tokens == nil {
			return
		}
		if prefix, owned := tokens.Owner(m.ID); owned {
			stored[prefix] += m.Bytes
		}
	})
	if err != nil {
		s.logger.WarnContext(ctx, "the metrics of models are out of date", "error", err)
		stored = nil
	}
	grant, _ := auth.GrantOf(ctx)
	series := s.metrics.models.Series(grant.Prefix)
	if tokens != nil {
		series = append(series, s.shareSeries(tokens, grant.Prefix, stored)...)
	}
	visible := prometheus.NewRegistry()
	visible.MustRegister(fixedSeries(series))
	promhttp.HandlerFor(prometheus.Gatherers{s.metrics.registry, visible}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
}

var (
	shareUsed    = prometheus.NewDesc("gramian_prefix_used", "How much of a limit a prefix takes.", []string{"prefix", "limit"}, nil)
	shareAllowed = prometheus.NewDesc("gramian_prefix_allowed", "How much of a limit a prefix may take.", []string{"prefix", "limit"}, nil)
)

// shareSeries describes the prefixes that start with another. Stored has their bytes, or is nil if those are unknown.
func (s *Server) shareSeries(tokens *auth.Tokens, within string, stored map[string]int64) (series []prometheus.Metric) {
	for _, prefix := range tokens.Prefixes() {
		if !strings.HasPrefix(prefix, within) || !utf8.ValidString(prefix) {
			continue
		}
		name, share := teamName(prefix), s.shares.of(tokens, prefix)
		add := func(limit string, used, allowed float64) {
			series = append(series,
				prometheus.MustNewConstMetric(shareUsed, prometheus.GaugeValue, used, name, limit),
				prometheus.MustNewConstMetric(shareAllowed, prometheus.GaugeValue, allowed, name, limit))
		}
		calls, streams := s.guard.Held(name)
		add(limits.PrefixCalls, float64(calls), float64(share.Calls))
		add(limits.PrefixStreams, float64(streams), float64(share.Streams))
		if stored != nil && tokens.Stores(prefix) {
			add(limits.PrefixBytes, float64(stored[prefix]), float64(share.Bytes))
		}
	}
	return series
}

// fixedSeries is the collector of one scrape.
type fixedSeries []prometheus.Metric

func (fixedSeries) Describe(chan<- *prometheus.Desc) {}

func (series fixedSeries) Collect(into chan<- prometheus.Metric) {
	for _, metric := range series {
		into <- metric
	}
}
