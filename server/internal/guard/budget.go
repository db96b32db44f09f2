package guard

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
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
	replies   backlog
}

// An account is what one call holds of a budget, under the budget's lock.
type account struct {
	budget     *budget
	connection *peer.Peer
	shares     []*share // those that have been granted
	closed     bool
}

// A share is what one message holds.
type share struct {
	*account
	bytes int64
}

type claim struct {
	share   *share
	bytes   int64
	granted chan struct{}
}

// resize makes the share n bytes, and waits for them if need be.
func (s *share) resize(ctx context.Context, n int64) error {
	if n <= smallBytes {
		s.release()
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
		err = busy("other calls' messages fill")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(other *claim) bool { return other == c })
	return err
}

func busy(cause string) *rpcerr.Error {
	return rpcerr.New(codes.ResourceExhausted, rpcerr.Busy, "%s the server's limit %s: try again later", cause, limits.MemoryBytes).
		With("limit", limits.MemoryBytes)
}

func (s *share) release() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Contains(s.shares, s) {
		s.clear()
		b.serve()
	}
}

func (s *share) clear() {
	if s.budget.overdrawn == s {
		s.budget.overdrawn = nil
	}
	s.budget.used -= s.bytes
	s.bytes = 0
	s.shares = slices.DeleteFunc(s.shares, func(other *share) bool { return other == s })
}

// close releases every share and refuses new ones: a handler may return while
// its goroutine is still receiving.
func (a *account) close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.closed = true
	for len(a.shares) > 0 {
		a.shares[0].clear()
		a.budget.serve()
	}
}

// serve grants every claim that it can. The oldest is the first to overdraw,
// so none starves.
func (b *budget) serve() {
	// A grant can free what an earlier claim needs.
	for waiting := -1; waiting != len(b.queue); {
		waiting = len(b.queue)
		b.queue = slices.DeleteFunc(b.queue, b.grant)
	}
}

func (b *budget) grant(c *claim) bool {
	s := c.share
	switch {
	case s.closed:
		return false // its context is about to end
	case b.replies.behind(s.connection, b.capacity) && !slices.Contains(s.shares, s):
		return false // it starts no new message until it has read its replies
	case b.used-s.bytes+c.bytes <= b.capacity:
		s.clear()
		b.used += c.bytes
		s.bytes = c.bytes
	case b.overdrawn == nil || b.overdrawn == s:
		s.clear()
		b.overdrawn = s
	default:
		return false
	}
	s.shares = append(s.shares, s)
	close(c.granted)
	return true
}

// wanted says whether another call is waiting for memory while a holds some.
func (a *account) wanted() bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return len(a.shares) > 0 && slices.ContainsFunc(a.budget.queue, func(c *claim) bool {
		return c.share.account != a && !a.budget.replies.behind(c.share.connection, a.budget.capacity)
	})
}
