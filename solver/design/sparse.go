package design

import (
	"math"
	"slices"

	"example.com/gramian/solver/refusal"
)

// Sparse is a column of numbers that are 0 but in the rows that it lists.
type Sparse struct {
	Length  int       // counts all the rows
	Rows    []uint32  // ascending
	Numbers []float64 // one for each of Rows
}

// At returns a row's number. The column may be malformed.
func (s *Sparse) At(row int) float64 {
	if i, listed := slices.BinarySearch(s.Rows, uint32(row)); listed && i < len(s.Numbers) {
		return s.Numbers[i]
	}
	return 0
}

// Fill sets dst to the numbers of the rows from the given one on. The column may be malformed.
func (s *Sparse) Fill(dst []float64, from int) {
	clear(dst)
	rows, numbers := s.between(from, from+len(dst))
	for i, row := range rows {
		if at := int(row) - from; at >= 0 && at < len(dst) {
			dst[at] = numbers[i]
		}
	}
}

// between returns what is listed of rows [from, to).
func (s *Sparse) between(from, to int) (rows []uint32, numbers []float64) {
	rows = s.Rows[:min(len(s.Rows), len(s.Numbers))]
	first, _ := slices.BinarySearch(rows, uint32(from))
	count, _ := slices.BinarySearch(rows[first:], uint32(to))
	return rows[first:][:count], s.Numbers[first:][:count]
}

// hasValue reports whether a row is not missing.
func (s *Sparse) hasValue() bool {
	return s.Length > len(s.Rows) || slices.ContainsFunc(s.Numbers, func(x float64) bool { return !math.IsNaN(x) })
}

func (c *Column) checkSparse() error {
	s := c.Sparse
	refuse := func(format string, args ...any) error {
		return refusal.New(refusal.BadTable, "sparse column %q "+format, append([]any{c.Name}, args...)...).At(c.Name, -1)
	}
	switch {
	case len(c.Numbers)+len(c.Integers)+len(c.Booleans)+len(c.Strings)+len(c.Codes) > 0:
		return refuse("also has values for every row; send one or the other")
	case len(c.Missing) > 0:
		return refuse("lists rows as missing; list them among its rows, with NaN as their numbers")
	case c.WallClock:
		return refuse("holds the times of a wall clock; send those for every row")
	case s.Length < 0 || s.Length > math.MaxInt32:
		return refuse("has the length %d, which is not from 0 to %d", s.Length, math.MaxInt32)
	case len(s.Rows) != len(s.Numbers):
		return refuse("lists %d rows but has %d numbers; each row needs one", len(s.Rows), len(s.Numbers))
	}
	for i, row := range s.Rows {
		if i > 0 && row <= s.Rows[i-1] {
			return refuse("lists row %d after row %d; list each once, in ascending order", row, s.Rows[i-1])
		}
		if int(row) >= s.Length {
			return refuse("lists row %d but has a length of %d", row, s.Length)
		}
	}
	return nil
}

// bindWhole is Bind for one frame of all the rows, which fills in whole columns.
func (d *Design) bindWhole(t Table, inputs []int) (*BoundTable, error) {
	const fewColumns, mostFilled = 4, 1 << 24
	table, err := d.Bind(t, inputs)
	if err != nil || !table.sparse {
		return table, err
	}
	columns := 0
	for _, s := range table.sources {
		if s.design != nil && s.Sparse != nil {
			columns++
		}
	}
	if columns > fewColumns && columns*table.Rows > mostFilled {
		return nil, refusal.New(refusal.BadTable, "%d sparse columns are read as groups or in one expression, and must be filled in; send at most %d rows at a time, not %d",
			columns, mostFilled/columns, table.Rows)
	}
	return table, nil
}

// appendRange appends rows [from, to) of another column.
func (s *Sparse) appendRange(other *Sparse, from, to int) {
	rows, numbers := other.between(from, to)
	for _, row := range rows {
		s.Rows = append(s.Rows, uint32(s.Length+int(row)-from))
	}
	s.Numbers, s.Length = append(s.Numbers, numbers...), s.Length+to-from
}

// appendRows appends some rows of another column. It is quickest where they ascend.
func (s *Sparse) appendRows(other *Sparse, rows []int32) {
	next := 0 // the first that is listed at or after the row
	for i, row := range rows {
		if next < len(other.Rows) && other.Rows[next] < uint32(row) || i > 0 && row < rows[i-1] {
			next, _ = slices.BinarySearch(other.Rows, uint32(row))
		}
		if next < len(other.Rows) && other.Rows[next] == uint32(row) {
			s.Rows, s.Numbers = append(s.Rows, uint32(s.Length+i)), append(s.Numbers, other.Numbers[next])
		}
	}
	s.Length += len(rows)
}
