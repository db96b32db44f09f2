package sum

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// layer places a Layer's cells in the sum of the current run.
type layer struct {
	design.Layer
	cells   design.Coded // once it has been placed
	present []int32      // the codes of the cells that the run has
	summed  []int32      // those of them that the sum does not omit
	places  []int        // by code: 0 for a cell that is not summed
	sizes   []int        // by code: the run's rows in a cell of factors
	next    []int        // by code: scratch for sortByCell
}

// sparseLayer stands for the columns of many cells: each row adds to one.
type sparseLayer struct {
	codes   []int32 // by row
	places  []int
	columns []kernel.Column
}

// Up to this many cells, the kernel multiplies their zeros faster than scalar
// code skips them.
const maxDenseCells = 8

func (a *accumulator) findLayers() error {
	layers, err := a.frame.Layers()
	a.layers = a.layers[:0]
	for _, l := range layers {
		a.layers = append(a.layers, layer{Layer: l})
	}
	return err
}

// addCells finds the run's cells in the sum, and adds those that are new once
// the limits allow them.
func (a *accumulator) addCells(s *Sum, r design.Run) error {
	novel := a.placeLevels(s, r, make([]arrival, 0, 1))
	if len(novel) > 0 && len(a.layers) > 0 {
		before := s.Bytes()
		moved, err := s.admit(novel)
		if err != nil {
			return err
		}
		if moved {
			a.bytes += int64(s.Bytes() - before)
			novel = a.placeLevels(s, r, novel[:0])
		}
	}
	// Only now are the levels known to be few enough to cross.
	for i := range a.layers {
		if l := &a.layers[i]; l.Crossed() {
			novel = l.place(s, r, a.place, novel)
		}
	}
	if len(novel) == 0 {
		return nil
	}
	for _, c := range novel {
		a.bytes += int64(s.emptyCellBytes(c.cellKey))
	}
	if err := a.check(unmetered); err != nil {
		return err
	}
	s.cells = slices.Grow(s.cells, len(novel))
	for _, c := range novel {
		s.addCell(c.cellKey).first = c.first
	}
	return nil
}

// placeLevels appends to novel the run's cells that s lacks, but for those of crossed keys.
func (a *accumulator) placeLevels(s *Sum, r design.Run, novel []arrival) []arrival {
	if len(s.cells) == 0 {
		novel = append(novel, arrival{})
	}
	for i := range a.layers {
		if l := &a.layers[i]; !l.Crossed() {
			novel = l.place(s, r, a.place, novel)
		}
	}
	return novel
}

// place finds the layer's cells in a run, and appends those that s lacks to novel.
func (l *layer) place(s *Sum, r design.Run, placeOf func(row int) design.Place, novel []arrival) []arrival {
	if l.places == nil {
		l.cells = l.Join()
		n := len(l.cells.Levels)
		l.places, l.sizes, l.next = make([]int, n), make([]int, n), make([]int, n)
	}
	for _, code := range l.present {
		l.places[code], l.sizes[code] = 0, 0
	}
	l.present, l.summed = l.present[:0], l.summed[:0]
	for row := r.From; row < r.To; row++ {
		if l.Counts != nil && l.Counts[row] == 0 {
			continue
		}
		code := l.cells.Codes[row]
		if l.sizes[code]++; l.sizes[code] > 1 {
			continue
		}
		key := cellKey{l.Family, l.cells.Levels[code]}
		at := s.find(key)
		if at < 0 && s.lists(key) {
			at = len(s.cells) + len(novel)
			novel = append(novel, arrival{key, placeOf(row)})
		}
		if !s.omits(key) {
			l.places[code] = at
			l.summed = append(l.summed, code)
		}
		l.present = append(l.present, code)
		if l.Counts != nil && len(l.present) == len(l.places) {
			break // only factors need their sizes
		}
	}
	return novel
}

// appendLayer adds a layer's columns to the run's dense or sparse ones.
func (a *accumulator) appendLayer(s *Sum, l *layer, r design.Run) {
	if len(l.summed) == 0 {
		return
	}
	codes, columns := l.cells.Codes[r.From:r.To], a.appendColumns(nil, s, l, r)
	if l.Counts != nil {
		for j := range columns {
			columns[j].Values = a.scratch.Product(columns[j].Values, r.Slice(l.Counts))
		}
	}
	if len(l.summed) > maxDenseCells {
		a.sparse = append(a.sparse, sparseLayer{codes, l.places, columns})
		return
	}
	for _, cell := range l.summed {
		a.denseCells = append(a.denseCells, l.places[cell])
		for _, column := range columns {
			masked := a.scratch.Floats(len(codes))
			for i, code := range codes {
				if masked[i] = 0; code == cell {
					masked[i] = column.Values[i]
				}
			}
			a.dense = append(a.dense, kernel.Column{Values: masked})
		}
	}
}

// scatter adds the Gram matrix of the dense columns to their cells.
func (a *accumulator) scatter(s *Sum) {
	top := 0
	for n, i := range a.denseCells {
		rows, left := s.cells[i].width(), 0
		for _, j := range a.denseCells[:n] {
			right := left + s.cells[j].width()
			if products := a.denseTile(top, rows, left, right); slices.ContainsFunc(products, func(x dd.Float) bool { return x.Hi != 0 }) {
				s.addTile(i, j, products, 1)
			}
			left = right
		}
		for row := range rows {
			kernel.AddScaled(s.cells[i].gram.Row(row), dd.New(1), a.gram.Row(top + row)[top:])
		}
		top += rows
	}
}

// denseTile returns a rectangle of the dense columns' Gram matrix, by rows.
func (a *accumulator) denseTile(top, rows, left, right int) []dd.Float {
	if rows == 1 {
		return a.gram.Row(top)[left:right]
	}
	a.products = a.products[:0]
	for row := range rows {
		a.products = append(a.products, a.gram.Row(top + row)[left:right]...)
	}
	return a.products
}

// rowPiece is a row's values in one cell.
type rowPiece struct {
	cell   int
	values []float64
}

// addSparse adds every product that involves a sparse layer, a row at a time.
func (a *accumulator) addSparse(s *Sum, roots []float64) {
	if len(a.sparse) == 0 {
		return
	}
	if roots == nil {
		roots = a.ones[:len(a.sparse[0].codes)]
	}
	width := len(a.dense)
	for _, l := range a.sparse {
		width += len(l.columns)
	}
	buffer := a.scratch.Floats(width)
	var pieces []rowPiece
	for row, root := range roots {
		pieces = pieces[:0]
		at := 0
		for _, cell := range a.denseCells {
			end := at + s.cells[cell].width()
			if readRow(buffer[at:end], a.dense[at:end], row, root) {
				pieces = append(pieces, rowPiece{cell, buffer[at:end]})
			}
			at = end
		}
		for i := range a.sparse {
			l := &a.sparse[i]
			cell, values := l.places[l.codes[row]], buffer[at:][:len(l.columns)]
			if at += len(values); cell == 0 || !readRow(values, l.columns, row, root) {
				continue
			}
			s.cells[cell].addSquare(values)
			for _, p := range pieces {
				s.addOuter(cell, values, p.cell, p.values)
			}
			pieces = append(pieces, rowPiece{cell, values})
		}
	}
}

// readRow rounds a row's values as the kernel does, and reports whether any is not 0.
func readRow(dst []float64, columns []kernel.Column, row int, root float64) (found bool) {
	for j := range dst {
		dst[j] = (columns[j].Values[row] - columns[j].Shift) * root
		found = found || dst[j] != 0
	}
	return found
}
