package multipass

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// worker holds the buffers of one goroutine.
type worker struct {
	index         int
	frame         design.Frame
	values        []float64 // the tile's
	scaled, alone []float64 // its scores, and those of them that are in no cluster
	turned        []float64
	columns       []kernel.Column
	products      linalg.Symmetric
	kernel        kernel.Workspace
}

func (w *worker) load(ps *panels, c chunk) []design.Run {
	w.frame.Load(ps.design, ps.design.Summing, c.table, c.from, c.to)
	return dropSeparated(ps.groups, &w.frame, w.frame.SortIntoRuns())
}

// tile is a few rows of a block, one after another, in the columns of the system's Gram matrix.
type tile struct {
	*worker
	block    *block
	from, to int // in the block
	place    int // of the first in its panel
	width    int
}

// tileRows fill one of the kernel's blocks.
const tileRows = 512

func (t *tile) row(i int) []float64 { return t.values[i*t.width:][:t.width] }

// codes returns the levels of the tile's rows.
func (t *tile) codes(f effects.Factor) []int32 { return f.Codes[t.place:][:t.to-t.from] }

func (w *worker) eachTile(p *panel, r design.Run, place int, visit func(*tile)) {
	b := p.block(&w.frame, r, nil, nil)
	t := &tile{worker: w, block: b, width: p.Gram.N}
	for ; t.from < b.Rows; t.from = t.to {
		t.to, t.place = min(t.from+tileRows, b.Rows), place+t.from
		size := (t.to - t.from) * t.width
		w.values = slices.Grow(w.values[:0], size)[:size]
		b.Fill(w.values, t.width, t.from, t.to)
		for i, y := range b.target[t.from:t.to] {
			w.values[i*t.width+len(p.Columns)] = y - b.centre
		}
		visit(t)
	}
}

// addProducts adds to a Gram matrix those of some rows, one after another, each times its scale if there are any.
func (w *worker) addProducts(gram linalg.Symmetric, rows, scales []float64) {
	count := len(rows) / gram.N
	w.turned, w.columns = slices.Grow(w.turned[:0], len(rows))[:len(rows)], w.columns[:0]
	for j := range gram.N {
		column := w.turned[j*count:][:count]
		for i := range column {
			column[i] = rows[i*gram.N+j]
		}
		w.columns = append(w.columns, kernel.Column{Values: column})
	}
	w.kernel.Gram(gram.Data, w.columns, scales)
}
