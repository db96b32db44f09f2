package budget

import (
	"context"
	"errors"
	"sync"
)

// Lease is the memory of one call. It is safe for concurrent use.
type Lease struct {
	budget  *Budget
	growing sync.Mutex // one goroutine at a time waits for the lease

	// Under the budget's lock. The lease holds more than it uses only inside Attempt.
	used, held int64
}

// Lease returns an empty lease.
func (b *Budget) Lease() *Lease { return &Lease{budget: b} }

// Used returns the bytes that the call has counted.
func (l *Lease) Used() int64 {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	return l.used
}

// Grow counts more bytes, or fewer, and may wait for other calls to finish.
func (l *Lease) Grow(ctx context.Context, bytes int64) error {
	l.growing.Lock()
	defer l.growing.Unlock()
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if err := l.await(ctx, max(0, l.used+bytes)); err != nil {
		return err
	}
	l.used = l.held
	return nil
}

// GiveBack counts so many bytes fewer.
func (l *Lease) GiveBack(bytes int64) {
	_ = l.Grow(context.Background(), -bytes) // shrinking never waits or fails
}

// Resize is Grow to a given size.
func (l *Lease) Resize(ctx context.Context, bytes int64) error {
	return l.Grow(ctx, bytes-l.Used())
}

// ShrinkTo gives back all but some bytes.
func (l *Lease) ShrinkTo(bytes int64) {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.used = min(l.used, bytes)
	l.resize(l.used)
	l.budget.grantWaiters()
}

// Release gives everything back.
func (l *Lease) Release() { l.ShrinkTo(0) }

// shortfall is the size that a lease could not reach at once.
type shortfall int64

func (shortfall) Error() string { return "short of memory" }

// Attempt runs work that holds something which others need, such as a store's
// connection, and so counts its memory with Take. If it runs short, Attempt
// waits for the memory and runs it again from the start.
func (l *Lease) Attempt(ctx context.Context, work func() error) error {
	before := l.Used()
	for {
		err := work()
		short, ok := errors.AsType[shortfall](err)
		if !ok {
			l.ShrinkTo(l.Used())
			return err
		}
		l.ShrinkTo(before)
		// Asking for twice as much bounds the number of attempts.
		size := max(int64(short), min(2*int64(short), l.budget.Most()))
		l.budget.mu.Lock()
		err = l.await(ctx, size)
		l.budget.mu.Unlock()
		if err != nil {
			return err
		}
	}
}

// Take counts more bytes inside Attempt, and never waits.
func (l *Lease) Take(bytes int64) error {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	size := l.used + bytes
	if size > l.held && !l.resize(size) {
		return shortfall(size)
	}
	l.used = size
	return nil
}
