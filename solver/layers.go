package solver

import (
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/internal/kernel"
)

// layer sends each row of a frame to one block of a term with keys. A term of
// factors is one layer. A text basis gives a row many keys, so each is a layer.
type layer struct {
	term   int
	cells  coded
	counts []float64 // multiplies the term's columns; nil means 1

	// The cells that the current run has, and by cell their offsets in its sum.
	present []int32
	offsets []int
}

// sparseColumn stands for many indicator columns: each row adds to one.
type sparseColumn struct {
	positions []int
	values    []float64
}

// Up to this many cells, the kernel multiplies their zeros faster than scalar
// code skips them.
const denseCells = 8

func (a *accumulator) findLayers() error {
	d, f := a.design, &a.frame
	type partial struct {
		keys   []coded
		counts []float64
	}
	choices := map[int][]partial{}
	for v := range d.variables {
		switch d.variables[v].role {
		case factor:
			choices[v] = []partial{{keys: []coded{f.texts[v]}}}
		case counts:
			keys, columns, err := f.countKeys(v)
			if err != nil {
				return err
			}
			zeros := make([]int32, f.rows)
			for i, key := range keys {
				choices[v] = append(choices[v], partial{[]coded{{zeros, []string{key}}}, columns[i]})
			}
		}
	}
	a.layers = a.layers[:0]
	for i := range d.terms {
		t := &d.terms[i]
		if t.keyed == nil {
			continue
		}
		partials := choices[t.keyed[0]]
		for _, v := range t.keyed[1:] {
			if len(a.layers)+len(partials)*len(choices[v]) > d.limits.Columns {
				return d.tooWide(i)
			}
			var wider []partial
			for _, p := range partials {
				for _, q := range choices[v] {
					both := partial{slices.Concat(p.keys, q.keys), p.counts}
					if p.counts == nil {
						both.counts = q.counts
					} else if q.counts != nil {
						both.counts = f.scratch.product(p.counts, q.counts)
					}
					wider = append(wider, both)
				}
			}
			partials = wider
		}
		for _, p := range partials {
			cells := join(p.keys)
			a.layers = append(a.layers, layer{term: i, cells: cells, counts: p.counts, offsets: make([]int, len(cells.levels))})
		}
	}
	return nil
}

func (d *Design) tooWide(term int) error {
	return overLimit("columns", int64(d.limits.Columns)+1, int64(d.limits.Columns),
		"with the levels of %s, the design needs more columns than the limit of %d", d.termName(term), d.limits.Columns)
}

// countKeys expands a text basis into a column for each key in the frame.
func (f *frame) countKeys(v int) (keys []string, columns [][]float64, err error) {
	index, row := map[string]int{}, 0
	add := func(key string) {
		j, ok := index[key]
		if !ok {
			if len(keys) == f.design.limits.Levels {
				err = f.design.tooManyLevels(v)
			}
			if err != nil || key == "" {
				return
			}
			j, index[key] = len(keys), len(keys)
			keys, columns = append(keys, key), append(columns, f.scratch.floats(f.rows))
			clear(columns[j])
		}
		columns[j][row]++
	}
	for ; row < f.rows && err == nil; row++ {
		f.design.variables[v].Basis.(basis.Text).Count(f.texts[v].at(row), add)
	}
	return keys, columns, err
}

// addBlocks finds the run's cells in the sum, numbering those that are new.
// The sum had the given number of blocks before.
func (a *accumulator) addBlocks(s *Sum, r run, had int) error {
	d := a.design
	for i := range a.layers {
		l := &a.layers[i]
		for _, cell := range l.present {
			l.offsets[cell] = 0
		}
		l.present = l.present[:0]
		for row := r.from; row < r.to; row++ {
			cell := l.cells.codes[row]
			if l.offsets[cell] != 0 || l.counts != nil && l.counts[row] == 0 {
				continue
			}
			b := block{l.term, l.cells.levels[cell]}
			if l.offsets[cell] = s.offset(b); l.offsets[cell] < 0 {
				l.offsets[cell] = s.addBlock(b)
			}
			l.present = append(l.present, cell)
		}
		if s.width-1 > d.limits.Columns {
			if err := d.checkWidth(s.blocks); err != nil {
				return err
			}
			return d.tooWide(l.term)
		}
	}
	if len(s.blocks) == had {
		return nil
	}
	return d.checkWidth(s.blocks)
}

// appendLayer adds a layer's columns to the run's dense or sparse ones.
func (a *accumulator) appendLayer(s *Sum, l *layer, r run) {
	if len(l.present) == 0 {
		return
	}
	cells := l.cells.codes[r.from:r.to]
	for slot, product := range a.appendProducts(nil, &a.design.terms[l.term], s.centres, r) {
		values := product.Values
		if l.counts != nil {
			values = a.scratch.product(values, r.slice(l.counts))
		}
		if len(l.present) > denseCells {
			positions := make([]int, len(cells))
			for i, cell := range cells {
				positions[i] = l.offsets[cell] + slot // a cell that is not present has only zeros to add
			}
			a.sparse = append(a.sparse, sparseColumn{positions, values})
			continue
		}
		for _, cell := range l.present {
			masked := a.scratch.floats(len(cells))
			for i, c := range cells {
				if masked[i] = 0; c == cell {
					masked[i] = values[i]
				}
			}
			a.dense, a.positions = append(a.dense, kernel.Column{Values: masked}), append(a.positions, l.offsets[cell]+slot)
		}
	}
}

// addSparse adds every product that involves a sparse column, rounding each
// factor as the kernel does.
func (a *accumulator) addSparse(s *Sum, roots []float64) {
	if len(a.sparse) == 0 {
		return
	}
	if roots == nil {
		roots = a.ones[:len(a.sparse[0].values)]
	}
	for i := range a.sparse {
		column := &a.sparse[i]
		column.values = a.scratch.product(column.values, roots)
		for _, other := range a.sparse[:i+1] {
			for row, x := range column.values {
				s.gram.AddProduct(column.positions[row], other.positions[row], x, other.values[row])
			}
		}
		for j, other := range a.dense {
			for row, x := range column.values {
				s.gram.AddProduct(column.positions[row], a.positions[j], x, float64((other.Values[row]-other.Shift)*roots[row]))
			}
		}
		for row, at := range column.positions {
			if column.values[row] != 0 && s.gram.At(at, at).Hi == 0 {
				s.markUnderflow(at)
			}
		}
	}
}
