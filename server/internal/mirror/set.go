package mirror

import (
	"sync"
	"sync/atomic"
	"time"

	"example.com/gramian/server/store"
)

const (
	// A mirror that no call has opened in this long is dropped.
	idleTime = 5 * time.Minute
	// So is any of this age, since it has the rows that the store has lost meanwhile.
	lifetime = time.Hour
	// And so is one that has grown to twice its model, and this much more.
	slackBytes = 64 << 20
	// entryBytes is about the memory that a mirror takes for a block.
	entryBytes = 64
)

// Set is a server's mirrors.
type Set struct {
	mostBytes, mostEntries int64
	bytes, entries         atomic.Int64

	mu   sync.Mutex
	byID map[string]*Mirror
}

// NewSet returns one that keeps to so much of the disk, and of memory.
func NewSet(fileBytes, memoryBytes int64) *Set {
	return &Set{mostBytes: fileBytes, mostEntries: memoryBytes / entryBytes, byID: map[string]*Mirror{}}
}

// Open returns a model's mirror, whose blocks last until the caller closes it.
func (s *Set) Open(of *store.Model) *Mirror {
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.byID[of.ID]
	if m != nil && (m.uid != of.UID || m.bytes.Load() > 2*of.Bytes+slackBytes || time.Since(m.made) > lifetime) {
		s.drop(m)
		m = nil
	}
	if m == nil {
		m = s.add(of)
	}
	m.users++
	m.idle.Reset(idleTime)
	return m
}

// add makes a mirror, of which the set is the first user.
func (s *Set) add(of *store.Model) *Mirror {
	m := &Mirror{set: s, id: of.ID, uid: of.UID, made: time.Now(), turn: make(chan struct{}, 1), users: 1, blocks: map[int64]*Block{}}
	m.idle = time.AfterFunc(idleTime, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop(m)
	})
	s.byID[of.ID] = m
	return m
}

// makeRoom drops mirrors that no call is using, while the set is full. It reports whether that was enough.
func (s *Set) makeRoom(full func() bool) bool {
	if !full() {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.byID {
		if m.users == 1 && full() {
			s.drop(m)
		}
	}
	return !full()
}

// Forget drops a model's mirror, if it has one.
func (s *Set) Forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.byID[id]; m != nil {
		s.drop(m)
	}
}

// Close drops every mirror.
func (s *Set) Close() {
	s.makeRoom(func() bool { return true })
}

// drop ends the set's own use of a mirror. It needs the lock.
func (s *Set) drop(m *Mirror) {
	if s.byID[m.id] != m {
		return
	}
	delete(s.byID, m.id)
	m.idle.Stop()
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
	m.set.bytes.Add(-m.bytes.Load())
	m.set.entries.Add(-int64(len(m.blocks)))
	if m.file != nil {
		m.file.Close()
	}
}
