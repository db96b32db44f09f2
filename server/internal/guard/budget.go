package guard

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// smallBytes is what each call may hold outside the budget, so that health
// checks and small predictions never queue behind large tables.
const smallBytes = 32 << 10

// A budget shares memory among the messages in flight.
//
// A message learns what it needs in steps, so all could end up waiting for
// each other. One at a time may therefore overdraw: it leaves the budget and
// takes what it needs, which the limits on a single message bound.
type budget struct {
	capacity int64
	patience time.Duration // how long a message waits before it is refused

	mu        sync.Mutex
	used      int64
	overdrawn *share
	queue     []*claim
}

// A share is what one call holds of a budget.
type share struct {
	budget *budget
	bytes  int64
	closed bool
}

type claim struct {
	share   *share
	bytes   int64
	granted chan struct{}
}

// resize makes the share n bytes, and waits for them if need be.
func (s *share) resize(ctx context.Context, n int64) error {
	if n <= smallBytes {
		s.release(false)
		return nil
	}
	b := s.budget
	c := &claim{share: s, bytes: n, granted: make(chan struct{})}
	b.mu.Lock()
	b.queue = append(b.queue, c)
	b.serve()
	b.mu.Unlock()

	timer := time.NewTimer(b.patience)
	defer timer.Stop()
	var err error
	select {
	case <-c.granted:
		return nil
	case <-ctx.Done():
		err = status.FromContextError(ctx.Err()).Err()
	case <-timer.C:
		err = rpcerr.New(codes.ResourceExhausted, rpcerr.Busy,
			"other calls' messages fill the server's limit %s: try again later", limits.MemoryBytes).With("limit", limits.MemoryBytes)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(other *claim) bool { return other == c })
	return err
}

// release gives the share back. After the last release it takes nothing more:
// a handler may return while its goroutine is still receiving.
func (s *share) release(last bool) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	s.closed = s.closed || last
	if b.overdrawn == s {
		b.overdrawn = nil
	} else if s.bytes == 0 {
		return
	}
	b.used -= s.bytes
	s.bytes = 0
	b.serve()
}

// serve grants every claim that it can. The oldest is the first to overdraw,
// so none starves.
func (b *budget) serve() {
	for again := true; again; {
		before := b.used
		b.queue = slices.DeleteFunc(b.queue, b.grant)
		again = b.used < before
	}
}

func (b *budget) grant(c *claim) bool {
	switch s := c.share; {
	case s.closed:
		return false // its context is about to end
	case b.used-s.bytes+c.bytes <= b.capacity:
		b.used += c.bytes - s.bytes
		s.bytes = c.bytes
		if b.overdrawn == s {
			b.overdrawn = nil
		}
	case b.overdrawn == nil || b.overdrawn == s:
		b.overdrawn = s
		b.used -= s.bytes
		s.bytes = 0
	default:
		return false
	}
	close(c.granted)
	return true
}

// wanted says whether a message is waiting for memory while s holds some.
func (s *share) wanted() bool {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	return (s.bytes > 0 || b.overdrawn == s) &&
		slices.ContainsFunc(b.queue, func(c *claim) bool { return c.share != s })
}
