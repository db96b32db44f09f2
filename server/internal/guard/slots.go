package guard

import (
	"context"
	"sync"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// slots bound the open calls of one kind, in all and for each team. When all that a call
// may have are taken, a unary call whose request has not arrived gives its slot to the new one.
type slots struct {
	name      string
	allowed   int
	shareName string
	share     func(limits.Share) int

	mu       sync.Mutex
	open     map[*call]string // each with its team
	held     map[string]int   // by team
	arriving map[*call]int64  // each with the turn at which it was last heard from
	turn     int64
}

func newSlots(name string, allowed int, shareName string, share func(limits.Share) int) *slots {
	return &slots{
		name: name, allowed: allowed, shareName: shareName, share: share,
		open: map[*call]string{}, held: map[string]int{}, arriving: map[*call]int64{},
	}
}

func (s *slots) take(c *call, team Team) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A share of the whole limit is no share, and its refusal names the server's limit.
	if share := s.share(team.Share); team.Name != "" && share < s.allowed && s.held[team.Name] >= share {
		full := model.Errorf(model.Busy, "the prefix %q is at its limit %s of %d", team.Name, s.shareName, share).
			With("limit", s.shareName).WithInt("allowed", int64(share)).With("prefix", team.Name)
		if err := s.makeRoom(full, func(other *call) bool { return s.open[other] == team.Name }); err != nil {
			return err
		}
	}
	if len(s.open) >= s.allowed {
		full := model.Errorf(model.Busy, "the server is at its limit %s of %d", s.name, s.allowed).
			With("limit", s.name).WithInt("allowed", int64(s.allowed))
		if err := s.makeRoom(full, func(*call) bool { return true }); err != nil {
			return err
		}
	}
	s.open[c] = team.Name
	s.held[team.Name]++
	if c.interruptRead != nil {
		s.turn++
		s.arriving[c] = s.turn
	}
	return nil
}

// makeRoom cuts off the quietest of some calls whose requests have not arrived. If there is none, it refuses.
func (s *slots) makeRoom(full *model.Error, among func(*call) bool) error {
	var quietest *call
	for c, turn := range s.arriving {
		if among(c) && (quietest == nil || turn < s.arriving[quietest]) {
			quietest = c
		}
	}
	if quietest == nil {
		full.Message += ": try again later"
		return rpcerr.From(full)
	}
	full.Message += ", and this call's request had not arrived: try again later"
	s.cutOff(quietest, rpcerr.From(full))
	s.forget(quietest)
	return nil
}

func (s *slots) forget(c *call) {
	if team, open := s.open[c]; open {
		s.held[team]--
		delete(s.open, c)
	}
}

func (s *slots) heldBy(team string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[team]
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
	s.forget(c)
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
