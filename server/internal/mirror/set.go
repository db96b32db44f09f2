package mirror

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

const (
	// A mirror that no call has opened in this long is dropped.
	idleTime = 5 * time.Minute
	// So is any of this age, since it has the rows that the store has lost meanwhile.
	lifetime = time.Hour
	// And so is one that has grown to twice its model, and this much more.
	slackBytes = 64 << 20
)

// Set is a server's mirrors.
type Set struct {
	memory    *budget.Budget
	mostBytes int64
	bytes     atomic.Int64
	watching  sync.WaitGroup

	mu   sync.Mutex
	byID map[string]*Mirror
}

// NewSet returns an empty one.
func NewSet(c *model.Catalog) *Set {
	return &Set{memory: c.Memory, mostBytes: c.Limits.SpoolBytes, byID: map[string]*Mirror{}}
}

// Open returns a model's mirror, whose blocks last until the caller closes it.
func (s *Set) Open(of *store.Model) *Mirror {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byID[of.ID]
	if m != nil && (m.uid != of.UID || m.bytes.Load() > 2*of.Bytes+slackBytes) {
		s.drop(m)
		m = nil
	}
	if m == nil {
		m = s.add(of)
	}
	m.users++
	m.used = true
	return m
}

// add makes a mirror, of which the set is the first user.
func (s *Set) add(of *store.Model) *Mirror {
	ctx, stop := context.WithTimeout(context.Background(), lifetime)
	m := &Mirror{set: s, id: of.ID, uid: of.UID, mem: s.memory.Lease(), turn: make(chan struct{}, 1), stop: stop, users: 1, blocks: map[int64]*Block{}}
	s.byID[of.ID] = m
	s.watching.Go(func() { s.watch(ctx, m) })
	return m
}

// watch drops a mirror that is idle or old, or whose memory a call is waiting for.
func (s *Set) watch(ctx context.Context, m *Mirror) {
	for wanted := true; wanted; {
		idle, cancel := context.WithTimeout(ctx, idleTime)
		reclaimed := false
		m.mem.Spare(idle, func() { reclaimed = true })
		cancel()
		s.mu.Lock()
		wanted, m.used = m.used && !reclaimed && ctx.Err() == nil, false
		if !wanted {
			s.drop(m)
		}
		s.mu.Unlock()
	}
}

// Forget drops a model's mirror, once rows have been deleted from it.
func (s *Set) Forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.byID[id]; m != nil {
		s.drop(m)
	}
}

// Close drops every mirror.
func (s *Set) Close() {
	s.mu.Lock()
	for _, m := range s.byID {
		s.drop(m)
	}
	s.mu.Unlock()
	s.watching.Wait()
}

// drop ends the set's own use of a mirror. It needs the lock.
func (s *Set) drop(m *Mirror) {
	if s.byID[m.id] != m {
		return
	}
	delete(s.byID, m.id)
	m.stop()
	m.release()
}

// Close ends a caller's use of the mirror.
func (m *Mirror) Close() {
	m.set.mu.Lock()
	defer m.set.mu.Unlock()
	m.release()
}

func (m *Mirror) release() {
	m.users--
	if m.users > 0 {
		return
	}
	m.mem.Release()
	m.set.bytes.Add(-m.bytes.Load())
	if m.file != nil {
		m.file.Close()
	}
}
