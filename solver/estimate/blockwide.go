package estimate

import (
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// WideBlock is a Block in double-doubles, for what must be right to the last digit in each row.
type WideBlock struct {
	rows    int
	entries []wideColumn // several may add to one column
	scratch *arena.Arena
}

// wideColumn is a blockColumn whose values are all written out.
type wideColumn struct {
	kernel.Wide
	column  int
	offsets []int32
}

// columnOf returns the column that a row has its value in, or a negative number.
func (e *wideColumn) columnOf(row int) int {
	switch {
	case e.offsets == nil:
		return e.column
	case e.offsets[row] < 0:
		return -1
	}
	return e.column + int(e.offsets[row])
}

// Wide returns the block's first so many columns. They last as long as the arena.
func (b Block) Wide(columns int, scratch *arena.Arena) WideBlock {
	w := WideBlock{rows: b.Rows, entries: make([]wideColumn, 0, len(b.entries)), scratch: scratch}
	ones := w.constant(dd.New(1))
	for _, e := range b.entries {
		if e.column >= columns {
			break
		}
		x := ones
		if e.values != nil {
			x.High = e.values
		}
		if e.lows != nil {
			x.Low = e.lows
		}
		if e.shift != 0 {
			shifted := w.constant(dd.New(-e.shift))
			shifted.AddScaled(dd.New(1), x)
			x = shifted
		}
		w.entries = append(w.entries, wideColumn{x, e.column, e.offsets})
	}
	return w
}

// constant returns a new column that has one value in every row.
func (w WideBlock) constant(x dd.Float) kernel.Wide {
	return kernel.Wide{High: w.scratch.Filled(w.rows, x.Hi), Low: w.scratch.Filled(w.rows, x.Lo)}
}

// Times returns each row's value in a combination of the columns.
func (w WideBlock) Times(combination []dd.Float) kernel.Wide {
	values := w.constant(dd.Float{})
	w.addTimes(values, combination)
	return values
}

func (w WideBlock) addTimes(dst kernel.Wide, combination []dd.Float) {
	for k := range w.entries {
		switch e := &w.entries[k]; {
		case e.column >= len(combination):
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if j := e.column + int(offset); offset >= 0 && j < len(combination) {
					dst.Add(i, combination[j].Mul(dd.Float{Hi: e.High[i], Lo: e.Low[i]}))
				}
			}
		case combination[e.column].Hi != 0:
			dst.AddScaled(combination[e.column], e.Wide)
		}
	}
}

// row sets dst to one row.
func (w WideBlock) row(dst []dd.Float, row int) {
	clear(dst)
	for k := range w.entries {
		if j := w.entries[k].columnOf(row); j >= 0 {
			dst[j] = dst[j].Add(w.entries[k].At(row))
		}
	}
}
