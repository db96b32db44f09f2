package design

import (
	"cmp"
	"slices"

	"example.com/gramian/solver/internal/vec"
)

// Buffer copies rows of several tables together. The zero value is empty.
type Buffer struct {
	columns []source
	rows    int
	text    int // the bytes of its strings
}

// Len returns the number of rows.
func (b *Buffer) Len() int { return b.rows }

// TextBytes returns the size of the rows' strings.
func (b *Buffer) TextBytes() int { return b.text }

// Bytes returns the memory that the buffer holds.
func (b *Buffer) Bytes() int {
	bytes := b.text
	for _, s := range b.columns {
		if s.Column == nil {
			continue
		}
		bytes += 8*(cap(s.Numbers)+cap(s.Integers)) + cap(s.Booleans)
		if s.Sparse != nil {
			bytes += 4*cap(s.Sparse.Rows) + 8*cap(s.Sparse.Numbers)
		}
	}
	return bytes
}

// Matches reports whether a table holds its values as the buffer does.
func (b *Buffer) Matches(t *BoundTable) bool {
	return b.rows == 0 || slices.EqualFunc(b.columns, t.sources, func(ours, theirs source) bool {
		return ours.Column == nil || ours.Type == theirs.Type && ours.holdsText() == theirs.holdsText() && (ours.Sparse == nil) == (theirs.Sparse == nil) &&
			(len(ours.Numbers) > 0) == (len(theirs.Numbers) > 0) && (len(ours.Integers) > 0) == (len(theirs.Integers) > 0)
	})
}

// Append copies rows [from, to) of some inputs of a table that Matches. The
// buffer is expected to reach about goal rows.
func (b *Buffer) Append(t *BoundTable, inputs []int, from, to, goal int) {
	b.start(t, inputs)
	rows := to - from
	for _, input := range inputs {
		ours, theirs := &b.columns[input], t.sources[input]
		ours.Type, ours.reading = theirs.Type, theirs.reading
		switch {
		case len(theirs.Numbers) > 0:
			ours.Numbers = appendTowards(goal, ours.Numbers, theirs.Numbers[from:to])
		case theirs.Sparse != nil:
			ours.Sparse = cmp.Or(ours.Sparse, new(Sparse))
			ours.Sparse.appendRange(theirs.Sparse, from, to)
		case len(theirs.Integers) > 0:
			ours.Integers = appendTowards(goal, ours.Integers, theirs.Integers[from:to])
		case len(theirs.Booleans) > 0:
			ours.Booleans = appendTowards(goal, ours.Booleans, theirs.Booleans[from:to])
		default:
			for row := from; row < to; row++ {
				b.appendText(ours, theirs.text(row))
			}
		}
		if ours.missing != nil || theirs.missing != nil {
			ours.missing = append(ours.missing, make([]bool, b.rows+rows-len(ours.missing))...)
		}
		if theirs.missing != nil {
			copy(ours.missing[b.rows:], theirs.missing[from:to])
		}
	}
	b.rows += rows
}

// Gather is Append for rows that need not be adjacent.
func (b *Buffer) Gather(t *BoundTable, inputs []int, rows []int32, goal int) {
	b.start(t, inputs)
	for _, input := range inputs {
		ours, theirs := &b.columns[input], t.sources[input]
		ours.Type, ours.reading = theirs.Type, theirs.reading
		switch {
		case len(theirs.Numbers) > 0:
			ours.Numbers = gatherTowards(goal, ours.Numbers, theirs.Numbers, rows)
		case theirs.Sparse != nil:
			ours.Sparse = cmp.Or(ours.Sparse, new(Sparse))
			ours.Sparse.appendRows(theirs.Sparse, rows)
		case len(theirs.Integers) > 0:
			ours.Integers = gatherTowards(goal, ours.Integers, theirs.Integers, rows)
		case len(theirs.Booleans) > 0:
			ours.Booleans = gatherTowards(goal, ours.Booleans, theirs.Booleans, rows)
		default:
			for _, row := range rows {
				b.appendText(ours, theirs.text(int(row)))
			}
		}
		if ours.missing != nil || theirs.missing != nil {
			ours.missing = append(ours.missing, make([]bool, b.rows+len(rows)-len(ours.missing))...)
		}
		if theirs.missing != nil {
			vec.Gather(ours.missing[b.rows:], theirs.missing, rows)
		}
	}
	b.rows += len(rows)
}

func (b *Buffer) start(t *BoundTable, inputs []int) {
	if b.columns != nil {
		return
	}
	b.columns = make([]source, len(t.sources))
	for _, input := range inputs {
		b.columns[input].Column = &Column{Name: t.sources[input].Name}
	}
}

func (b *Buffer) appendText(column *source, text string) {
	column.Strings = append(column.Strings, text)
	b.text += 16 + len(text)
}

func gatherTowards[T any](goal int, dst, src []T, rows []int32) []T {
	end := len(dst)
	dst = slices.Grow(dst, max(goal-end, len(rows)))[:end+len(rows)]
	vec.Gather(dst[end:], src, rows)
	return dst
}

// appendTowards allocates once for a slice that is to reach about goal elements.
func appendTowards[T any](goal int, dst, src []T) []T {
	return append(slices.Grow(dst, max(goal-len(dst), 0)+len(src)), src...)
}

// Table returns the rows, which are not copied.
func (b *Buffer) Table() *BoundTable {
	sparse := slices.ContainsFunc(b.columns, func(s source) bool { return s.Column != nil && s.Sparse != nil })
	return &BoundTable{sources: b.columns, Rows: b.rows, sparse: sparse}
}

// Reset empties the buffer, and keeps its memory for numbers.
func (b *Buffer) Reset() {
	for i, s := range b.columns {
		if s.Column != nil {
			s.Numbers, s.Integers, s.Booleans = s.Numbers[:0], s.Integers[:0], s.Booleans[:0]
			s.Sparse, s.Strings, b.columns[i].missing = nil, nil, nil
		}
	}
	b.rows, b.text = 0, 0
}

// Unbound returns the buffer's rows as a table to be bound again. They are not copied.
func (b *Buffer) Unbound() (t Table) {
	for _, s := range b.columns {
		if s.Column == nil {
			continue
		}
		column := *s.Column
		for row, missing := range s.missing {
			if missing {
				column.Missing = append(column.Missing, uint32(row))
			}
		}
		t = append(t, column)
	}
	return t
}
