package estimate

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
)

// With returns the block with one more column.
func (b Block) With(column int, values []float64) Block {
	at, _ := slices.BinarySearchFunc(b.entries, column, func(e blockColumn, column int) int { return e.column - column })
	b.entries = slices.Concat(b.entries[:at], []blockColumn{{values: values, column: column}}, b.entries[at:])
	return b
}

// Times sets dst to each row's product with the coefficients w, which are 0 past their end.
func (b Block) Times(dst, w []float64) {
	clear(dst)
	for _, e := range b.entries {
		switch {
		case e.column >= len(w), e.offsets == nil && w[e.column] == 0:
		case e.offsets != nil:
			own := w[e.column:]
			for i, offset := range e.offsets {
				if offset >= 0 && int(offset) < len(own) {
					dst[i] += own[offset] * e.value(i)
				}
			}
		case e.values == nil:
			floats.AddConst(w[e.column], dst)
		default:
			e.dense().AddTo(dst, w[e.column])
		}
	}
}

// AddRows adds each row, times its multiplier, to dst.
func (b Block) AddRows(dst, multipliers []float64) {
	for _, e := range b.entries {
		switch {
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if offset >= 0 {
					dst[e.column+int(offset)] += multipliers[i] * e.value(i)
				}
			}
		case e.values == nil:
			dst[e.column] += floats.Sum(multipliers)
		default:
			dst[e.column] += e.dense().Dot(multipliers)
		}
	}
}

// Row sets dst to one row.
func (b Block) Row(dst []dd.Float, row int) {
	clear(dst)
	for i := range b.entries {
		switch e := &b.entries[i]; {
		case e.offsets == nil:
			dst[e.column].Hi = e.value(row)
		case e.offsets[row] >= 0:
			dst[e.column+int(e.offsets[row])].Hi = e.value(row)
		}
	}
}

// Fill writes the rows to dst, one after another, each times its multiplier if there are any.
func (b Block) Fill(dst []float64, width int, multipliers []float64) {
	clear(dst)
	for k := range b.entries {
		switch e := &b.entries[k]; {
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if offset >= 0 {
					dst[i*width+e.column+int(offset)] = e.value(i) * vec.OrOne(multipliers, i)
				}
			}
		case e.values == nil:
			for i := range b.Rows {
				dst[i*width+e.column] = vec.OrOne(multipliers, i)
			}
		default:
			column, shift := dst[e.column:], e.shift
			for i, x := range e.values {
				column[i*width] = (x - shift) * vec.OrOne(multipliers, i)
			}
		}
	}
}

// Columns returns a copy of each of so many columns.
func (b Block) Columns(count int, scratch *arena.Arena) [][]float64 {
	columns := make([][]float64, count)
	for j := range columns {
		columns[j] = scratch.Zeros(b.Rows)
	}
	for k := range b.entries {
		switch e := &b.entries[k]; {
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if offset >= 0 {
					columns[e.column+int(offset)][i] = e.value(i)
				}
			}
		case e.values == nil:
			floats.AddConst(1, columns[e.column])
		default:
			copy(columns[e.column], e.values)
			if e.shift != 0 {
				floats.AddConst(-e.shift, columns[e.column])
			}
		}
	}
	return columns
}

// AddSquares adds to dst each column's sum of squares, under weights that may be nil.
func (b Block) AddSquares(dst, weights []float64) {
	for k := range b.entries {
		e := &b.entries[k]
		for i, offset := range e.offsets {
			if x := e.value(i); offset >= 0 {
				dst[e.column+int(offset)] += x * x * vec.OrOne(weights, i)
			}
		}
		if e.offsets != nil {
			continue
		}
		total := 0.0
		for i := range b.Rows {
			x := e.value(i)
			total += x * x * vec.OrOne(weights, i)
		}
		dst[e.column] += total
	}
}

// Gather returns a block of some of the rows.
func (b Block) Gather(rows []int32, scratch *arena.Arena) Block {
	some := Block{Rows: len(rows), entries: slices.Clone(b.entries)}
	for k, e := range b.entries {
		if e.values != nil {
			some.entries[k].values = vec.Gather(scratch.Floats(len(rows)), e.values, rows)
		}
		if e.offsets != nil {
			some.entries[k].offsets = vec.Take(e.offsets, rows)
		}
	}
	return some
}
