// Package budget shares a number of bytes among calls whose needs grow as they run.
//
// A weighted semaphore would deadlock here, with two calls each waiting for what
// the other holds, and its queue would put small calls behind a large one.
package budget

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrBusy says that other calls hold the bytes. A retry may succeed.
var ErrBusy = errors.New("the memory budget is in use")

// TooLargeError says that one call needs more than any lease may hold.
type TooLargeError struct{ Needed int64 }

func (e *TooLargeError) Error() string { return fmt.Sprintf("the call needs %d bytes", e.Needed) }

// Budget is a number of bytes that leases share.
type Budget struct {
	size     int64
	patience time.Duration

	mu    sync.Mutex
	used  int64
	stuck int64         // held by the leases that are waiting for more
	freed chan struct{} // closed when bytes come back; nil when nobody waits
}

// New returns a budget in which nobody waits for longer than patience.
func New(size int64, patience time.Duration) *Budget {
	return &Budget{size: size, patience: patience}
}

// Most returns the size of the largest lease. The rest of the budget is kept for
// small ones, so that large calls whose clients have stalled do not stop those.
func (b *Budget) Most() int64 { return b.size - b.size/16 }

// ceiling is how full a lease of this size may make the budget.
func (b *Budget) ceiling(size int64) int64 {
	if size <= b.size/256 {
		return b.size
	}
	return b.Most()
}

// Used returns the bytes that leases hold.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Lease is one call's share. It serves one goroutine at a time.
type Lease struct {
	budget *Budget
	held   int64
}

// Lease returns an empty share.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// Held returns the size of the share.
func (l *Lease) Held() int64 { return l.held }

// TryResize sets the size of the share if it can do so at once. Shrinking always can.
func (l *Lease) TryResize(size int64) bool {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	return l.resize(size)
}

// Release gives everything back.
func (l *Lease) Release() { l.TryResize(0) }

// Resize sets the size of the share, waiting for room. It waits only if the
// calls that are not waiting can make that room by finishing, so the last to
// wait can always go on, and there is no deadlock.
func (l *Lease) Resize(ctx context.Context, size int64) error {
	b := l.budget
	if size > b.Most() {
		return &TooLargeError{size}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if l.resize(size) {
		return nil
	}
	held := l.held
	if held > 0 && b.stuck+size > b.ceiling(size) {
		return ErrBusy
	}
	b.stuck += held
	defer func() { b.stuck -= held }()
	ctx, cancel := context.WithTimeoutCause(ctx, b.patience, ErrBusy)
	defer cancel()
	for !l.resize(size) {
		if err := b.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lease) resize(size int64) bool {
	b := l.budget
	if size > l.held && size-l.held > b.ceiling(size)-b.used {
		return false
	}
	if size < l.held && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
	b.used += size - l.held
	l.held = size
	return true
}

// wait gives up the lock until bytes come back.
func (b *Budget) wait(ctx context.Context) error {
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	freed := b.freed
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-freed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
