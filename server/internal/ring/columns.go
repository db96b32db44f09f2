package ring

import (
	"slices"
	"unsafe"
)

// fill puts the values in the table's columns, in place of the reference.
func (s *Slot) fill(lend bool) {
	var floats reader[float64]
	var indices reader[uint32]
	for i, p := range s.places {
		switch c := s.table.Columns[i]; p.kind {
		case numbers:
			c.Numbers = floats.column(s, p, lend)
		case codes:
			c.Codes = indices.column(s, p, lend)
		}
	}
	floats.gather(int(s.rows))
	indices.gather(int(s.rows))
	s.table.Ring = nil
}

// A reader makes columns. Those of a matrix that lies row by row are filled by gather, all together.
type reader[T float64 | uint32] struct{ pending []strided[T] }

type strided[T any] struct {
	from, to []T
	step     int
}

// column relies on this, that all the machines that Gramian builds for are little-endian.
func (r *reader[T]) column(s *Slot, p place, lend bool) []T {
	step := p.stride / valueBytes[p.kind]
	from := unsafe.Slice((*T)(unsafe.Pointer(&s.ring[p.offset])), (s.rows-1)*step+1)
	switch {
	case uint64(len(from)) > s.rows:
		to := make([]T, s.rows)
		r.pending = append(r.pending, strided[T]{from, to, int(step)})
		return to
	case lend:
		return from
	}
	return slices.Clone(from) // which, unlike make, does not clear what it is about to fill
}

// blockRows is few enough that a column's cache lines are still there for its neighbours.
const blockRows = 128

func (r *reader[T]) gather(rows int) {
	for start := 0; start < rows; start += blockRows {
		for _, c := range r.pending {
			at, to := start*c.step, c.to[start:min(start+blockRows, rows)]
			for i := range to {
				to[i] = c.from[at]
				at += c.step
			}
		}
	}
}
