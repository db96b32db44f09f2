package fitting

import (
	"context"

	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/sum"
)

// blockSpool keeps a call's blocks until they are committed: the first in memory, and the rest in a file.
type blockSpool struct {
	mostHeld  int64 // 0 holds them all
	mostBytes int64

	bytes     int64
	held      []ledger.Block
	heldBytes int64 // with what is held of the others
	file      *spool.File
	filed     []ledger.Block // without their data
	sizes     []int
}

// blockHeadBytes is about the memory of a block without its data.
const blockHeadBytes = 128

func (s *blockSpool) add(ctx context.Context, b ledger.Block) (err error) {
	s.bytes += int64(len(b.Data))
	memory := int64(blockHeadBytes)
	if s.mostHeld == 0 || s.bytes <= s.mostHeld {
		s.held = append(s.held, b)
		memory += int64(cap(b.Data))
	} else if err := s.write(b); err != nil {
		return err
	}
	s.heldBytes += memory
	return sum.Meter(ctx, memory)
}

func (s *blockSpool) write(b ledger.Block) (err error) {
	if err := model.CheckLimit(limits.SpoolBytes, "the bytes of the rows that this fit keeps", s.bytes, s.mostBytes); err != nil {
		return err
	}
	if s.file == nil {
		if s.file, err = spool.NewFile(); err != nil {
			return err
		}
	}
	_, err = s.file.Write(b.Data)
	s.sizes = append(s.sizes, len(b.Data))
	b.Data = nil
	s.filed = append(s.filed, b)
	return err
}

// spooled yields the blocks in the file, fewer at a time than it holds in memory.
func (s *blockSpool) spooled(yield func([]ledger.Block, error) bool) {
	const mostAtOnce = 2048
	var some []ledger.Block
	var offset, start int64
	for i, b := range s.filed {
		b.Data = make([]byte, s.sizes[i])
		if _, err := s.file.ReadAt(b.Data, offset); err != nil {
			yield(nil, err)
			return
		}
		some, offset = append(some, b), offset+int64(len(b.Data))
		if offset-start < s.mostHeld/2 && len(some) < mostAtOnce && i < len(s.filed)-1 {
			continue
		}
		if !yield(some, nil) {
			return
		}
		some, start = nil, offset
	}
}

func (s *blockSpool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
