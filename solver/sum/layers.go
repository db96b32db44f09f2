package sum

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/refusal"
)

// layer places a Layer's cells in the sum of the current run.
type layer struct {
	design.Layer
	cells   design.Coded // once it has been placed
	present []int32      // the codes of the cells that the run has
	summed  []int32      // those of them that the sum does not omit
	places  []int        // by code: 0 for a cell that is not summed
	sizes   []int        // by code: the run's rows in a cell of factors
	starts  []int32      // by code: see setStarts
	next    []int        // by code: scratch for sortByCell
}

// Up to this many cells, the kernel multiplies their zeros faster than it
// sums them by level.
const maxDenseCells = 4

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
		a.settle()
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
	a.settle()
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
func (l *layer) place(s *Sum, r design.Run, placeOf func(row int) refusal.Place, novel []arrival) []arrival {
	if l.places == nil {
		l.cells = l.Join()
		n := len(l.cells.Levels)
		l.places, l.sizes, l.next, l.starts = make([]int, n), make([]int, n), make([]int, n), make([]int32, n)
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
		l.sizes[code]++
		if l.sizes[code] > 1 {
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
		a.sparse = append(a.sparse, sparseLayer{l, codes, columns})
		return
	}
	for _, cell := range l.summed {
		a.denseCells = append(a.denseCells, l.places[cell])
		for _, column := range columns {
			masked := a.scratch.Floats(len(codes))
			for i, code := range codes {
				masked[i] = 0
				if code == cell {
					masked[i] = column.Values[i]
				}
			}
			a.dense = append(a.dense, kernel.Column{Values: masked})
		}
	}
}

// addDense adds the Gram matrix of the dense columns to their cells.
func (a *accumulator) addDense(s *Sum) {
	top := 0
	for n, i := range a.denseCells {
		a.addLines(s, i, a.denseCells[:n], func(j int) []dd.Float { return a.gram.Row(top + j) })
		top += s.cells[i].width()
	}
}

// addLines adds a cell's products. The line of each of its columns has those
// with the columns of some other cells, and then with its own up to itself.
func (a *accumulator) addLines(s *Sum, cell int, others []int, line func(column int) []dd.Float) {
	c, left := &s.cells[cell], 0
	for _, other := range others {
		right := left + s.cells[other].width()
		a.products = a.products[:0]
		for j := range c.width() {
			a.products = append(a.products, line(j)[left:right]...)
		}
		if !allZero(a.products) {
			s.addTile(cell, other, a.products, 1)
		}
		left = right
	}
	for j := range c.width() {
		kernel.AddScaled(c.gram.Row(j), dd.New(1), line(j)[left:][:j+1])
	}
}
