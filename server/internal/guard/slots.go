package guard

import (
	"context"
	"sync"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

// slots bound the open calls of one kind. When all are taken, a unary call whose
// request has not arrived gives its slot to a new one.
type slots struct {
	name    string
	allowed int

	mu       sync.Mutex
	open     map[*call]bool
	arriving map[*call]int64 // each with the turn at which it was last heard from
	turn     int64
}

func newSlots(name string, allowed int) *slots {
	return &slots{name: name, allowed: allowed, open: map[*call]bool{}, arriving: map[*call]int64{}}
}

func (s *slots) take(c *call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= s.allowed {
		quietest := s.quietest()
		if quietest == nil {
			return s.full("")
		}
		s.cutOff(quietest, s.full(", and this call's request had not arrived"))
		delete(s.open, quietest)
	}
	s.open[c] = true
	if c.interruptRead != nil {
		s.turn++
		s.arriving[c] = s.turn
	}
	return nil
}

func (s *slots) full(detail string) error {
	return rpcerr.From(model.Errorf(model.Busy, "the server is at its limit %s of %d%s: try again later", s.name, s.allowed, detail).
		With("limit", s.name).WithInt("allowed", int64(s.allowed)))
}

func (s *slots) quietest() (quietest *call) {
	for c, turn := range s.arriving {
		if quietest == nil || turn < s.arriving[quietest] {
			quietest = c
		}
	}
	return quietest
}

// heard notes that more of a call's request has come, or that it now has room to.
func (s *slots) heard(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, arriving := s.arriving[c]; arriving {
		s.turn++
		s.arriving[c] = s.turn
	}
}

// arrived makes a call's slot its own.
func (s *slots) arrived(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.arriving, c)
}

func (s *slots) release(c *call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.arriving, c)
	delete(s.open, c)
}

// review cuts off the open calls for which check returns an error.
func (s *slots) review(check func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.open {
		if err := check(c.ctx); err != nil {
			s.cutOff(c, err)
		}
	}
}

func (s *slots) cutOff(c *call, cause error) {
	c.cutOff(cause)
	if _, arriving := s.arriving[c]; arriving {
		delete(s.arriving, c)
		c.interruptRead(cause)
	}
}
