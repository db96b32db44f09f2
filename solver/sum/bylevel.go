package sum

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/vec"
)

// sparseLayer stands for the columns of many cells: each row adds to one.
type sparseLayer struct {
	*layer
	codes   []int32 // by row of the run
	columns []kernel.Column
}

// nowhere is a place that the kernel passes over, even with another place added.
const nowhere = -1 << 30

// setStarts says where each cell's products lie in some table. A row that counts
// a key 0 times may be sent anywhere, since its products are 0.
func (l *layer) setStarts(start func(i, cell int) int) {
	for _, code := range l.present {
		l.starts[code] = nowhere
	}
	for i, code := range l.summed {
		l.starts[code] = int32(start(i, l.places[code]))
	}
}

// addSparse adds every product that involves a sparse layer.
func (a *accumulator) addSparse(s *Sum, rows int, roots []float64) {
	a.places = vec.Resize(a.places, rows)
	a.crossings.count(s, rows)
	for i, l := range a.sparse {
		a.addByLevel(s, l, roots)
		for _, earlier := range a.sparse[:i] {
			a.crossings.add(l, earlier, a.places, roots)
		}
	}
}

// addByLevel adds a layer's products with the dense columns and with its own.
// It sums them in a table, which has a line for each column of each cell.
func (a *accumulator) addByLevel(s *Sum, l sparseLayer, roots []float64) {
	columns := append(a.dense, l.columns...) //nolint:gocritic // only its spare room is borrowed
	line, size := len(columns), len(l.columns)*len(columns)
	a.byLevel = append(a.byLevel[:0], make([]dd.Float, size*len(l.summed))...)
	l.setStarts(func(i, _ int) int { return i * size })
	places, starts := a.places[:len(l.codes)], l.starts
	for row, code := range l.codes {
		places[row] = starts[code]
	}
	for j, x := range l.columns {
		kernel.Scatter(a.byLevel[j*line:], places, x, columns[:len(a.dense)+j+1], roots)
	}
	for i, code := range l.summed {
		a.addLines(s, l.places[code], a.denseCells, func(j int) []dd.Float { return a.byLevel[i*size+j*line:] })
	}
	for j := range l.columns {
		l.markUnderflows(s, j)
	}
}

// markUnderflows finds the cells in which a column's squares have vanished.
func (l sparseLayer) markUnderflows(s *Sum, column int) {
	vanished := func(code int32) bool { return s.cells[l.places[code]].gram.At(column, column).Hi == 0 }
	if !slices.ContainsFunc(l.summed, vanished) {
		return
	}
	for row, code := range l.codes {
		if l.columns[column].Values[row] != 0 && l.places[code] != 0 && vanished(code) {
			s.cells[l.places[code]].markUnderflow(column)
		}
	}
}
