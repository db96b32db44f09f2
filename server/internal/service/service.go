// Package service is RegressionService's handlers. They validate a request,
// convert it, call the package that does its work, cut the reply into pages, and
// turn errors into statuses.
package service

import (
	"context"
	"sync"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/fitting"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/infer"
)

// Config is what a Service needs.
type Config = model.Config

// Service is a gramianv1.RegressionServiceServer.
type Service struct {
	gramianv1.UnimplementedRegressionServiceServer

	catalog *model.Catalog
	reader  *query.Reader
	ledger  *ledger.Ledger
	fitter  *fitting.Fitter

	draining chan struct{}
	drain    sync.Once
}

// New starts a service. The store stays the caller's to close, after Close.
func New(c Config) *Service {
	s := &Service{catalog: model.NewCatalog(c), draining: make(chan struct{})}
	s.ledger = ledger.New(s.catalog)
	s.reader = query.NewReader(s.catalog, s.ledger.StoreRefit)
	s.fitter = fitting.New(s.catalog, s.ledger, s.reader)
	return s
}

// lease returns memory for a handler that may keep it while it waits for its client.
func (s *Service) lease(ctx context.Context) *budget.Lease {
	mem := s.catalog.Memory.Lease()
	guard.Hold(ctx, mem)
	return mem
}

// CatchUp finishes what the service's calls have left to the background.
func (s *Service) CatchUp(ctx context.Context) error { return s.ledger.CatchUp(ctx) }

// Drain makes every stream stop taking messages, acknowledge the batches that
// it has accepted, and end with UNAVAILABLE.
func (s *Service) Drain() {
	s.drain.Do(func() { close(s.draining) })
}

// Close abandons the writes that are still queued, and stops the service's goroutines.
func (s *Service) Close() {
	s.Drain()
	s.reader.Close()
	s.ledger.Close()
	s.catalog.Close()
}

// NewestForecast returns the forecast of a model's newest step, for its metrics.
func (s *Service) NewestForecast(ctx context.Context, id string) (infer.Forecast, error) {
	return s.reader.NewestForecast(ctx, id)
}
