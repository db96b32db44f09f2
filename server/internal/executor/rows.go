package executor

import (
	"encoding/binary"
	"io"
	"iter"
	"math"

	"example.com/gramian/solver/design"
)

// blocks yields those of one partition.
type blocks = iter.Seq2[[]byte, error]

// mappedBlocks are those of a file's contents.
func mappedBlocks(data []byte) blocks {
	return func(yield func([]byte, error) bool) {
		for w := (words{rest: data}); ; {
			block := w.section()
			if w.damaged {
				yield(nil, errDamaged)
				return
			}
			if len(block) == 0 || !yield(block, nil) {
				return
			}
		}
	}
}

// piped is the blocks that follow a task. They can be read once, unless they are kept.
type piped struct {
	in    io.Reader
	keeps bool
	kept  [][]byte
	ended bool
}

func (p *piped) blocks(yield func([]byte, error) bool) {
	for _, block := range p.kept {
		if !yield(block, nil) {
			return
		}
	}
	for !p.ended {
		block, err := p.next()
		p.ended = len(block) == 0
		if p.ended && err == nil {
			return
		}
		if p.keeps && err == nil {
			p.kept = append(p.kept, block)
		}
		if !yield(block, err) {
			return
		}
	}
}

// next never fails with io.EOF, which would pass for the end of the rows.
func (p *piped) next() ([]byte, error) {
	var length uint64
	if err := binary.Read(p.in, binary.LittleEndian, &length); err != nil || length > math.MaxInt32 {
		return nil, errDamaged
	}
	block := make([]byte, length)
	if _, err := io.ReadFull(p.in, block); err != nil {
		return nil, errDamaged
	}
	return block, nil
}

// drain reads any that a task has left.
func (p *piped) drain() error {
	p.keeps, p.kept = false, nil
	for _, err := range p.blocks {
		if err != nil {
			return err
		}
	}
	return nil
}

// partition is the tables of some blocks.
type partition struct {
	blocks  blocks
	columns design.Table
	starts  []int // of the tables so far, and then their end
}

// tables is a multipass.Rows.
func (p *partition) tables([]string) iter.Seq2[design.Table, error] {
	return func(yield func(design.Table, error) bool) {
		p.starts = []int{0}
		for block, err := range p.blocks {
			var table design.Table
			if err == nil {
				table, err = decodeBlock(block, p.columns)
			}
			p.starts = append(p.starts, p.starts[len(p.starts)-1]+table.Len())
			if !yield(table, err) || err != nil {
				return
			}
		}
	}
}
