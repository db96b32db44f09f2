package estimate

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// Basis is an orthonormal basis of some columns, laid out to take rows into it.
// A row's values there are its loadings. The zero value has no vectors.
type Basis struct {
	Rank, Columns int
	// It has one of these. By column, a row costs as much under many levels as under a few.
	ByVector, ByColumn [][]dd.Float
}

// Basis returns that of a factor of the coding's columns.
func (c *Coding) Basis(factor *linalg.Cholesky) Basis {
	b := Basis{Rank: factor.Rank(), Columns: len(c.Columns)}
	if c.sparse() {
		b.ByColumn = factor.BasisByColumn()
	} else {
		b.ByVector = factor.Basis
	}
	return b
}

// apart returns a copy that keeps none of its factor's memory.
func (b Basis) apart() Basis {
	b.ByVector = slices.Clone(b.ByVector)
	for k, vector := range b.ByVector {
		b.ByVector[k] = slices.Clone(vector)
	}
	return b
}

// sparse reports whether a row is 0 in most of many columns, since they are of other levels.
func (c *Coding) sparse() bool {
	const leastColumns = 64
	if len(c.Columns) < leastColumns || c.Model.Absorbs() { // effects move every column
		return false
	}
	nonzero := 0
	for _, t := range c.Model.Terms {
		width := 1
		for _, m := range t.Members {
			if !c.Design.Variables[m.Variable].Role.Keyed() {
				width *= m.Width
			}
		}
		nonzero += width
	}
	return len(c.Columns) > 4*nonzero
}

// Whiten returns the sum of squares of each row's loadings. Unless loadings is nil, it gets them, row after row.
func (w WideBlock) Whiten(b Basis, loadings []float64) (squares []float64) {
	squares, done := w.scratch.Zeros(w.rows), 0
	if b.ByColumn == nil && w.rows >= kernel.PanelWidth {
		panel, loading := make(kernel.Panel, b.Columns), new(kernel.PanelRow)
		for ; done+kernel.PanelWidth <= w.rows; done += kernel.PanelWidth {
			w.fillPanel(panel, done)
			whitenPanel(b, panel, loading, done, squares, loadings)
		}
	}
	if done == w.rows {
		return squares
	}
	own, row := make([]dd.Float, b.Rank), make([]dd.Float, b.Columns)
	for i := done; i < w.rows; i++ {
		w.whitenRow(own, b, row, i)
		sum := 0.0
		for k, loading := range own {
			sum += float64(loading.Hi * loading.Hi)
			if loadings != nil {
				loadings[i*b.Rank+k] = loading.Hi
			}
		}
		squares[i] = sum
	}
	return squares
}

// fillPanel takes the rows from the given one on.
func (w WideBlock) fillPanel(panel kernel.Panel, from int) {
	clear(panel)
	last := -1 // the columns after it are still 0
	for k := range w.entries {
		switch e := &w.entries[k]; {
		case e.offsets != nil:
			for r := range kernel.PanelWidth {
				if j := e.columnOf(from + r); j >= 0 {
					panel[j].Wide().Add(r, e.At(from+r))
					last = max(last, j)
				}
			}
		case e.column > last:
			panel[e.column] = kernel.PanelRow{High: [kernel.PanelWidth]float64(e.High[from:]), Low: [kernel.PanelWidth]float64(e.Low[from:])}
			last = e.column
		default:
			panel[e.column].Wide().AddScaled(dd.New(1), e.Slice(from, from+kernel.PanelWidth))
		}
	}
}

// whitenPanel has room for one loading of each row.
func whitenPanel(b Basis, panel kernel.Panel, loading *kernel.PanelRow, from int, squares, loadings []float64) {
	sums := (*[kernel.PanelWidth]float64)(squares[from:])
	for k, vector := range b.ByVector {
		*loading = kernel.PanelRow{}
		loading.AddCombination(vector, panel)
		for r, x := range &loading.High {
			sums[r] += float64(x * x)
		}
		for r := 0; loadings != nil && r < kernel.PanelWidth; r++ {
			loadings[(from+r)*b.Rank+k] = loading.High[r]
		}
	}
}

// whitenRow sets dst to the ith row's loadings, with room for its columns.
func (w WideBlock) whitenRow(dst []dd.Float, b Basis, room []dd.Float, i int) {
	if b.ByColumn == nil {
		w.row(room, i)
		for k, vector := range b.ByVector {
			dst[k] = linalg.Dot(vector, room)
		}
		return
	}
	clear(dst)
	for k := range w.entries {
		e := &w.entries[k]
		if j, x := e.columnOf(i), e.At(i); j >= 0 && x.Hi != 0 {
			linalg.AddScaled(dst[b.Rank-len(b.ByColumn[j]):], x, b.ByColumn[j])
		}
	}
}
