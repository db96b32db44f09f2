// Package mirror copies the blocks of a model's kept rows to a temporary file. A refit goes
// over all of them, and the system's cache serves a file many times faster than a database
// does. So only new blocks are read from the store, and no refit holds its rows in memory.
package mirror

import (
	"context"
	"sync"
	"sync/atomic"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
)

// Mirror has some of one model's blocks, by their stamps. It is safe for concurrent use.
type Mirror struct {
	set  *Set
	id   string
	uid  string
	mem  *budget.Lease // for the index
	turn chan struct{}
	stop context.CancelFunc

	users int // under the set's lock, like the next
	used  bool
	bytes atomic.Int64

	mu     sync.Mutex
	file   *spool.File // nil until a block is filled
	blocks map[int64]*Block
}

// Block is the place of one block in a mirror.
type Block struct {
	mirror *Mirror
	offset int64
	filled atomic.Bool
}

// blockBytes is about what the index takes for a block.
const blockBytes = 64

// Block returns the one with a stamp, which may be yet to be filled. It never waits for memory.
func (m *Mirror) Block(stamp int64) *Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.blocks[stamp]
	if b != nil {
		return b
	}
	b = &Block{mirror: m}
	if m.mem.Take(blockBytes) == nil { // or else it serves only this read
		m.blocks[stamp] = b
	}
	return b
}

// Filled reports whether the block can be read.
func (b *Block) Filled() bool { return b.filled.Load() }

// Fill gives the block its data, unless another caller has.
func (b *Block) Fill(data []byte) (err error) {
	m := b.mirror
	if err := m.set.makeRoom(m, int64(len(data))); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if b.Filled() {
		return nil
	}
	if m.file == nil {
		if m.file, err = spool.NewFile(); err != nil {
			return err
		}
	}
	b.offset = m.file.Size()
	_, err = m.file.Write(data)
	m.set.bytes.Add(m.file.Size() - m.bytes.Swap(m.file.Size()))
	b.filled.Store(err == nil)
	return err
}

// ReadAt implements io.ReaderAt, for a block that is filled.
func (b *Block) ReadAt(data []byte, offset int64) (int, error) {
	return b.mirror.file.ReadAt(data, b.offset+offset)
}

// InTurn runs one fill at a time, so that calls which lack the same blocks fetch them once.
func (m *Mirror) InTurn(ctx context.Context, fill func() error) error {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
		return fill()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// makeRoom drops the mirrors that no call is using, if that is what it takes to keep to spool_bytes.
func (s *Set) makeRoom(m *Mirror, bytes int64) error {
	if s.bytes.Load()+bytes <= s.mostBytes {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, other := range s.byID {
		if other.users == 1 && s.bytes.Load()+bytes > s.mostBytes {
			s.drop(other)
		}
	}
	err := model.CheckLimit(limits.SpoolBytes, "the bytes of the kept rows that this refit reads", m.bytes.Load()+bytes, s.mostBytes)
	if err != nil {
		s.drop(m) // some of its blocks may be gone from the store
	}
	return err
}
