package estimate

import (
	"iter"
	"slices"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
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

// Loadings yields each row in an orthonormal basis, which is given as by
// [linalg.Cholesky.BasisByColumn]. A row's may be changed, and last until the next.
func (w WideBlock) Loadings(basis [][]dd.Float) iter.Seq2[int, []float64] {
	rank := 0
	if len(basis) > 0 {
		rank = len(basis[0])
	}
	// Vectors run down the rows where those are many and have the same columns, and else along the basis.
	const fewRows, cachedValues = 16, 4096
	sparse := slices.ContainsFunc(w.entries, func(e wideColumn) bool { return e.offsets != nil })
	tile := min(w.rows, max(cachedValues/(rank+1)&^31, 64))
	return func(yield func(int, []float64) bool) {
		loadings := w.scratch.Floats(tile * rank)
		var totals []dd.Float
		for from := 0; from < w.rows; from += tile {
			to := min(from+tile, w.rows)
			byRow := sparse || to-from < fewRows
			if !byRow {
				w.whitenRows(loadings, basis, from, to)
			}
			for i := from; i < to; i++ {
				own := loadings[:rank]
				if byRow {
					totals = append(totals[:0], make([]dd.Float, rank)...)
					w.whitenRow(own, totals, basis, i)
				} else {
					own = loadings[(i-from)*rank:][:rank]
				}
				if !yield(i, own) {
					return
				}
			}
		}
	}
}

// whitenRow adds up a row's loadings in totals, which start at 0, and rounds them into dst.
func (w WideBlock) whitenRow(dst []float64, totals []dd.Float, basis [][]dd.Float, row int) {
	for k := range w.entries {
		e := &w.entries[k]
		if j, x := e.columnOf(row), e.At(row); j >= 0 && x.Hi != 0 {
			linalg.AddScaled(totals[len(totals)-len(basis[j]):], x, basis[j])
		}
	}
	for k, total := range totals {
		dst[k] = total.Hi
	}
}

// whitenRows writes the loadings of rows [from, to) one after another. No entry may have offsets.
func (w WideBlock) whitenRows(dst []float64, basis [][]dd.Float, from, to int) {
	if len(basis) == 0 {
		return
	}
	defer w.scratch.Release(w.scratch.Mark())
	rank, totals := len(basis[0]), kernel.Wide{High: w.scratch.Floats(to - from), Low: w.scratch.Floats(to - from)}
	for k := range rank {
		clear(totals.High)
		clear(totals.Low)
		for n := range w.entries {
			e := &w.entries[n]
			weights := basis[e.column]
			if at := k - rank + len(weights); at >= 0 && weights[at].Hi != 0 {
				totals.AddScaled(weights[at], e.Slice(from, to))
			}
		}
		for i, high := range totals.High {
			dst[i*rank+k] = high + totals.Low[i]
		}
	}
}
