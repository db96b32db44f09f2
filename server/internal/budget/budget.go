// Package budget divides a server's memory, and shares it among calls whose
// needs grow as they run.
//
// A weighted semaphore would deadlock here, with two calls each waiting for what
// the other holds, and its queue would put small calls behind a large one.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// ErrBusy says that other calls hold the bytes. A retry may succeed.
var ErrBusy = errors.New("the memory budget is in use")

// TooLargeError says that one call needs more than any lease may hold.
type TooLargeError struct{ Needed, Allowed int64 }

func (e *TooLargeError) Error() string { return fmt.Sprintf("the call needs %d bytes", e.Needed) }

// Budget is a number of bytes that leases share.
type Budget struct {
	size     int64
	patience time.Duration

	overdraft bool

	mu        sync.Mutex
	used      int64
	overdrawn *Lease // the one that is not counted in used, if any
	waiters   []*waiter

	offers     []*offer
	reclaiming *offer // the one that is being given back, if any
}

// A waiter is a lease that wants a new size.
type waiter struct {
	lease   *Lease
	size    int64
	granted chan struct{}
}

// New returns a budget in which nobody waits for longer than patience. A lease
// is refused if its growth could leave calls waiting for each other.
func New(size int64, patience time.Duration) *Budget {
	return &Budget{size: size, patience: patience}
}

// NewWithOverdraft returns a budget that refuses no lease for its size. One at a
// time may leave the budget and take what it needs, which the caller must bound.
// It suits uploads, which a refusal would throw away.
func NewWithOverdraft(size int64, patience time.Duration) *Budget {
	return &Budget{size: size, patience: patience, overdraft: true}
}

// Most returns the size of the largest lease. The rest of the budget is kept for
// small ones, so that large calls do not stop those.
func (b *Budget) Most() int64 { return b.size - b.size/16 }

// ceiling is how full a lease of this size may make the budget.
func (b *Budget) ceiling(size int64) int64 {
	switch {
	case b.overdraft || size <= b.size/4096:
		return b.size
	case size <= b.size/256:
		return b.size - b.size/64 // nor does a crowd of small ones stop the smallest
	default:
		return b.Most()
	}
}

// Used returns the bytes that leases hold within the budget.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Overdraft returns the bytes that a lease holds outside the budget.
func (b *Budget) Overdraft() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overdrawn == nil {
		return 0
	}
	return b.overdrawn.held
}

// Waiting returns how many leases wait for room.
func (b *Budget) Waiting() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiters)
}

// await makes the lease hold size bytes. It gives up the lock while it waits.
func (l *Lease) await(ctx context.Context, size int64) error {
	b := l.budget
	if size > b.Most() && !b.overdraft {
		return &TooLargeError{Needed: size, Allowed: b.Most()}
	}
	if l.resize(size) {
		b.grantWaiters() // it may have shrunk, or left the budget
		return nil
	}
	if !b.overdraft && l.couldDeadlock(size) {
		return ErrBusy
	}
	w := &waiter{lease: l, size: size, granted: make(chan struct{})}
	b.waiters = append(b.waiters, w)
	b.reclaim()
	ctx, cancel := context.WithTimeoutCause(ctx, b.patience, ErrBusy)
	defer cancel()
	b.mu.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
	}
	b.mu.Lock()
	if i := slices.Index(b.waiters, w); i >= 0 {
		b.waiters = slices.Delete(b.waiters, i, i+1)
		return context.Cause(ctx)
	}
	return nil
}

// couldDeadlock says whether the room that a lease wants is held by others that
// wait. If not, it will come free, so the last to wait can always go on.
func (l *Lease) couldDeadlock(size int64) bool {
	if l.held == 0 {
		return false // nobody can be waiting for this one
	}
	var stuck int64
	for _, w := range l.budget.waiters {
		stuck += w.lease.held
	}
	return stuck+size > l.budget.ceiling(size)
}

// grantWaiters serves every waiter that it can, oldest first.
func (b *Budget) grantWaiters() {
	// A lease that overdraws frees room, which an earlier waiter may need.
	for waiting := -1; waiting != len(b.waiters); {
		waiting = len(b.waiters)
		b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
			granted := w.lease.resize(w.size)
			if granted {
				close(w.granted)
			}
			return granted
		})
	}
}

// resize makes the lease hold size bytes if it can do so at once. Shrinking always can.
func (l *Lease) resize(size int64) bool {
	b := l.budget
	counted := l.held
	if b.overdrawn == l {
		counted = 0
	}
	switch {
	case size <= counted || b.used-counted+size <= b.ceiling(size):
		b.used += size - counted
		if b.overdrawn == l {
			b.overdrawn = nil
		}
	case b.overdraft && (b.overdrawn == nil || b.overdrawn == l):
		b.used -= counted
		b.overdrawn = l
	default:
		return false
	}
	l.held = size
	return true
}
