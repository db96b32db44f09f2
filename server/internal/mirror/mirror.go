// Package mirror copies the blocks of a model's kept rows to a temporary file. A refit goes
// over all of them, and the system's cache serves a file many times faster than a database
// does. So only new blocks are read from the store, and no refit holds its rows in memory.
package mirror

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
)

// Mirror has some of one model's blocks, by their stamps. It is safe for concurrent use.
type Mirror struct {
	set  *Set
	id   string
	uid  string
	made time.Time
	idle *time.Timer
	turn chan struct{}

	users int // under the set's lock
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

// Block returns the one with a stamp, which may be yet to be filled.
func (m *Mirror) Block(stamp int64) *Block {
	m.mu.Lock()
	defer m.mu.Unlock()
	b, s := m.blocks[stamp], m.set
	if b != nil {
		return b
	}
	b = &Block{mirror: m}
	if s.makeRoom(func() bool { return s.entries.Load() >= s.mostEntries }) { // or else it serves only this read
		m.blocks[stamp] = b
		s.entries.Add(1)
	}
	return b
}

// Filled reports whether the block can be read.
func (b *Block) Filled() bool { return b.filled.Load() }

// Fill gives the block its data, unless another caller has.
func (b *Block) Fill(data []byte) (err error) {
	m, s, size := b.mirror, b.mirror.set, int64(len(data))
	s.makeRoom(func() bool { return s.bytes.Load()+size > s.mostBytes })
	if err := model.CheckLimit(limits.SpoolBytes, "the bytes of the kept rows that this refit reads", m.bytes.Load()+size, s.mostBytes); err != nil {
		s.Forget(m.id) // some of its blocks may have gone from the store, so the next call may fit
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
	s.bytes.Add(m.file.Size() - m.bytes.Swap(m.file.Size()))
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
