// Package service implements RegressionService on a store and the solver.
//
// A write sums its rows outside any transaction, then hands the sums to commit,
// where a ledger adds them to the stored parts exactly once. A read takes one
// snapshot, and solves only the groups whose cached fits are out of date.
// Nothing that waits for a client holds a transaction.
package service

import (
	"cmp"
	"log/slog"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// Config is what a Service needs. Only Store is required.
type Config struct {
	Store    store.Store
	Limits   limits.Limits
	Logger   *slog.Logger
	Observer Observer
	// Now is the clock, for tests that move it.
	Now func() time.Time
}

// An Observer is told of the work done. It is called from many goroutines.
type Observer interface {
	// Committed reports one transaction. Duplicates and refused batches are not in its counts.
	Committed(batches int, rows, skipped int64, took time.Duration)
	// Solved reports the solve of one group.
	Solved(took time.Duration)
}

type noObserver struct{}

func (noObserver) Committed(int, int64, int64, time.Duration) {}
func (noObserver) Solved(time.Duration)                       {}

// Service is a gramianv1.RegressionServiceServer.
type Service struct {
	gramianv1.UnimplementedRegressionServiceServer

	store    store.Store
	limits   limits.Limits
	log      *slog.Logger
	observer Observer
	now      func() time.Time

	budget      *budget.Budget
	definitions *otter.Cache[string, *definition] // by model id
	fits        *otter.Cache[fitKey, cachedFit]
	committer   *committer

	draining chan struct{}
	drain    sync.Once
}

// memoryPatience is how long a call waits for memory before it is told to retry.
const memoryPatience = 20 * time.Second

// New starts a service. The store stays the caller's to close, after Close.
func New(c Config) *Service {
	s := &Service{
		store:    c.Store,
		limits:   c.Limits.WithDefaults(),
		log:      cmp.Or(c.Logger, slog.New(slog.DiscardHandler)),
		observer: cmp.Or[Observer](c.Observer, noObserver{}),
		now:      c.Now,
		draining: make(chan struct{}),
	}
	if s.now == nil {
		s.now = time.Now
	}
	// Half of the budget is for messages in transit, which never reach this
	// package. Calls get three eighths, and the caches one.
	s.budget = budget.New(s.limits.MemoryBytes/8*3, memoryPatience)
	s.definitions = newCache(s.limits.MemoryBytes/64, func(_ string, d *definition) int { return d.bytes() })
	s.fits = newCache(s.limits.MemoryBytes/64*7, weighFit)
	s.committer = startCommitter(s)
	return s
}

func newCache[K comparable, V any](bytes int64, weigh func(K, V) int) *otter.Cache[K, V] {
	const unit = 64 // so that a weight fits in 32 bits
	return otter.Must(&otter.Options[K, V]{
		MaximumWeight: uint64(bytes/unit + 1),
		Weigher:       func(key K, value V) uint32 { return uint32(weigh(key, value)/unit + 1) },
	})
}

// Drain makes every stream stop taking messages, acknowledge the batches that
// it has accepted, and end with UNAVAILABLE.
func (s *Service) Drain() {
	s.drain.Do(func() { close(s.draining) })
}

// Close abandons the writes that are still queued, and stops the service's goroutines.
func (s *Service) Close() {
	s.Drain()
	s.committer.close()
	s.definitions.StopAllGoroutines()
	s.fits.StopAllGoroutines()
}
