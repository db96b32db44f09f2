package solver

import (
	"errors"
	"slices"
)

// Each run of rows has a fixed cost, and when many groups are interleaved a
// chunk has only a row or two of each. A backlog copies such chunks together,
// until the runs are long enough to repay it.
type backlog struct {
	columns []source
	rows    int
	text    int     // the bytes of its strings
	chunks  []chunk // without their tables
	goal    int     // the rows to sum at once; 0 while runs are long enough
}

const (
	goodRun       = 32
	backlogValues = 1 << 21
)

// aim sets the goal from the last rows summed. It is in proportion to the parts
// that they fell into, and so is its memory.
func (b *backlog) aim(d *Design, rows, runs int) {
	b.goal = 0
	if runs > 1 && (rows < goodRun*runs/4 || b.columns != nil) {
		b.goal = min(goodRun*runs, backlogValues/max(d.fixedWidth, len(d.inputs)))
	}
}

// matches reports whether a table holds its values as the backlog does.
func (b *backlog) matches(t *boundTable) bool {
	return b.rows == 0 || slices.EqualFunc(b.columns, t.sources, func(ours, theirs source) bool {
		return ours.Column == nil ||
			(len(ours.Numbers) > 0) == (len(theirs.Numbers) > 0) && (len(ours.Integers) > 0) == (len(theirs.Integers) > 0)
	})
}

func (b *backlog) add(c chunk, inputs []int) {
	if b.columns == nil {
		b.columns = make([]source, len(c.table.sources))
		for _, input := range inputs {
			b.columns[input].Column = &Column{Name: c.table.sources[input].Name}
		}
	}
	rows := c.to - c.from
	for _, input := range inputs {
		ours, theirs := &b.columns[input], c.table.sources[input]
		switch {
		case len(theirs.Numbers) > 0:
			ours.Numbers = appendTowards(b.goal, ours.Numbers, theirs.Numbers[c.from:c.to])
		case len(theirs.Integers) > 0:
			ours.Integers = appendTowards(b.goal, ours.Integers, theirs.Integers[c.from:c.to])
		default:
			for row := c.from; row < c.to; row++ {
				text := theirs.text(row)
				ours.Strings, b.text = append(ours.Strings, text), b.text+16+len(text)
			}
		}
		if ours.missing != nil || theirs.missing != nil {
			ours.missing = append(ours.missing, make([]bool, b.rows+rows-len(ours.missing))...)
		}
		if theirs.missing != nil {
			copy(ours.missing[b.rows:], theirs.missing[c.from:c.to])
		}
	}
	c.table = nil
	b.rows, b.chunks = b.rows+rows, append(b.chunks, c)
}

// appendTowards allocates once for a slice that is to reach about goal elements.
func appendTowards[T any](goal int, dst, src []T) []T {
	return append(slices.Grow(dst, max(goal-len(dst), 0)+len(src)), src...)
}

func (b *backlog) full() bool { return b.rows >= b.goal || b.text >= 8*backlogValues }

func (b *backlog) bytes() int {
	bytes := b.text
	for _, s := range b.columns {
		if s.Column != nil {
			bytes += 8 * (cap(s.Numbers) + cap(s.Integers))
		}
	}
	return bytes
}

// whole returns the rows as one chunk.
func (b *backlog) whole() chunk { return chunk{table: &boundTable{b.columns, b.rows}, to: b.rows} }

// locate points an error about the whole at the chunk that it came from.
func (b *backlog) locate(err error) chunk {
	if e, ok := errors.AsType[*Error](err); ok && e.Row >= 0 {
		for _, c := range b.chunks {
			if e.Row += c.from; e.Row < c.to {
				return c
			}
			e.Row -= c.to
		}
	}
	return b.chunks[len(b.chunks)-1]
}

// empty keeps the buffers of numbers.
func (b *backlog) empty() {
	for i, s := range b.columns {
		if s.Column != nil {
			s.Numbers, s.Integers, s.Strings, b.columns[i].missing = s.Numbers[:0], s.Integers[:0], nil, nil
		}
	}
	b.rows, b.text, b.chunks = 0, 0, b.chunks[:0]
}
