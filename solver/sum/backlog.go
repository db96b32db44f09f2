package sum

import (
	"errors"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// Each run of rows has a fixed cost, and when many groups are interleaved a
// chunk has only a row or two of each. A backlog copies such chunks together,
// until the runs are long enough to repay it.
type backlog struct {
	rows   design.Buffer
	chunks []chunk // without their tables
	goal   int     // the rows to sum at once; 0 while runs are long enough
}

const (
	goodRun       = 32
	backlogValues = 1 << 21
)

// setGoal sets the goal from the last rows summed. It is in proportion to the parts
// that they fell into, and so is its memory.
func (b *backlog) setGoal(d *design.Design, rows, runs int) {
	b.goal = 0
	if runs > 1 && (rows < goodRun*runs/4 || b.chunks != nil) {
		b.goal = min(goodRun*runs, backlogValues/max(d.FixedWidth, len(d.Summing.Inputs)))
	}
}

func (b *backlog) add(c chunk, inputs []int) {
	b.rows.Append(c.table, inputs, c.from, c.to, b.goal)
	c.table = nil
	b.chunks = append(b.chunks, c)
}

func (b *backlog) empty() {
	b.rows.Reset()
	b.chunks = b.chunks[:0]
}

func (b *backlog) full() bool { return b.rows.Len() >= b.goal || b.rows.TextBytes() >= 8*backlogValues }

// whole returns the rows as one chunk.
func (b *backlog) whole() chunk {
	return chunk{table: b.rows.Table(), to: b.rows.Len(), pieces: b.chunks}
}

// culprit returns the chunk that an error about the whole came from.
func (b *backlog) culprit(err error) chunk {
	if e, ok := errors.AsType[*refusal.Error](err); ok {
		for _, c := range b.chunks {
			if e.Batch == c.batch && c.from <= e.Row && e.Row < c.to {
				return c
			}
		}
	}
	return b.chunks[len(b.chunks)-1]
}
