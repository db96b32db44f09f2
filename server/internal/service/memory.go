package service

import (
	"context"
	"errors"
	"sync"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// memory counts one call's bytes against the server's budget.
type memory struct {
	mu    sync.Mutex
	lease *budget.Lease
	used  int64 // at most what the lease holds
}

func (s *Service) newMemory() *memory { return &memory{lease: s.budget.Lease()} }

// use counts more bytes, or fewer, and may wait for other calls to finish.
func (m *memory) use(ctx context.Context, bytes int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.lease.Resize(ctx, max(0, m.used+bytes)); err != nil {
		return err
	}
	m.used = m.lease.Held()
	return nil
}

// shortfall is the size that a lease could not reach at once.
type shortfall int64

func (shortfall) Error() string { return "short of memory" }

// take is use for inside [Service.view], where a call must not wait.
func (m *memory) take(bytes int64) error {
	if want := m.used + bytes; want > m.lease.Held() && !m.lease.TryResize(want) {
		return shortfall(want)
	}
	m.used += bytes
	return nil
}

func (m *memory) release() {
	m.lease.Release()
	m.used = 0
}

// view runs read on a snapshot. If read runs short of memory, view gives up the
// snapshot, waits for the memory, and runs read again from the start.
func (s *Service) view(ctx context.Context, mem *memory, read func(*store.Tx) error) error {
	for before := mem.used; ; {
		err := s.store.View(ctx, read)
		short, ok := errors.AsType[shortfall](err)
		if !ok {
			mem.lease.TryResize(mem.used)
			return err
		}
		mem.used = before
		mem.lease.TryResize(before)
		// Asking for twice as much bounds the number of attempts.
		if err := mem.lease.Resize(ctx, max(int64(short), min(2*int64(short), s.budget.Most()))); err != nil {
			return err
		}
	}
}

// metered runs a sum, counting its parts as they grow and for as long as mem lasts.
func metered(ctx context.Context, mem *memory, sum func(context.Context) (solver.Parts, error)) (solver.Parts, error) {
	parts, err := sum(solver.WithMeter(ctx, func(bytes int64) error { return mem.use(ctx, bytes) }))
	if err != nil {
		return nil, err
	}
	var bytes int64
	for key, sum := range parts {
		bytes += int64(sum.Bytes() + len(key.Group) + len(key.Label))
	}
	return parts, mem.use(ctx, bytes-mem.used)
}
