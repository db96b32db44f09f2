// Package ledger changes models, and counts each row exactly once.
//
// A Write brings sums that were made outside any transaction. Each Identity of it says
// how to tell a retry from new rows. Writes that arrive together share a commit,
// in which one change for each model adds them to the stored parts.
package ledger

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/gramian/server/internal/model"
)

// Ledger makes every change to a catalog's models.
type Ledger struct {
	catalog *model.Catalog

	// Each model's writes go down one lane, in order.
	lanes   []chan *Pending
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.RWMutex // keeps the lanes open while a write is sent down one
	closed bool

	refits     refitQueue
	alarm      alarm
	hasWritten atomic.Bool
	nextTidy   atomic.Int64 // in nanoseconds since 1970
}

// New starts a ledger.
func New(c *model.Catalog) *Ledger {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Ledger{catalog: c, cancel: cancel, alarm: make(alarm, 1)}
	l.refits = refitQueue{mem: c.Memory.Lease(), wake: make(chan struct{}, 1), byModel: map[modelKey]map[string]model.Refit{}}
	l.running.Go(func() { l.followRefits(ctx) })
	l.running.Go(func() { l.followBacklog(ctx) })
	l.running.Go(func() { l.followOrphans(ctx) })
	for range c.Store.Writers() {
		lane := make(chan *Pending, sharedWrites)
		l.lanes = append(l.lanes, lane)
		l.running.Go(func() { l.run(ctx, lane) })
	}
	return l
}

// followOrphans finishes the deletions that a deadline or a crash cut short, though no write may follow them.
func (l *Ledger) followOrphans(ctx context.Context) {
	for {
		select {
		case <-time.After(tidyEvery):
			l.sweep(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// Close stores the latest refits, abandons the writes that are still queued, and stops the ledger's goroutines.
func (l *Ledger) Close() {
	const grace = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	context.AfterFunc(ctx, l.cancel)
	l.storeRefits(ctx)
	l.cancel()
	l.mu.Lock()
	if !l.closed {
		l.closed = true
		for _, lane := range l.lanes {
			close(lane)
		}
	}
	l.mu.Unlock()
	l.running.Wait()
}

// Queued returns the number of writes that wait for a commit to start.
func (l *Ledger) Queued() (writes int) {
	for _, lane := range l.lanes {
		writes += len(lane)
	}
	return writes
}
