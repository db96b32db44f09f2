package design

import (
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/refusal"
)

// Layer sends each row of a frame to one cell of a family with keys. A family of
// factors is one layer. A text basis gives a row many keys, so each is a layer.
type Layer struct {
	Family int
	keys   []Coded
	Counts []float64 // multiplies the cell's columns; nil means 1
}

// Layers returns those of every family with keys.
func (f *Frame) Layers() (layers []Layer, err error) {
	d := f.Design
	type partial struct {
		keys   []Coded
		counts []float64
	}
	choices := map[int][]partial{}
	for v := range d.Variables {
		switch d.Variables[v].Role {
		case Factor:
			choices[v] = []partial{{keys: []Coded{f.Texts[v]}}}
		case Counts:
			keys, columns, err := f.countKeys(v)
			if err != nil {
				return nil, err
			}
			zeros := make([]int32, f.Rows)
			for i, key := range keys {
				choices[v] = append(choices[v], partial{[]Coded{{zeros, []string{key}}}, columns[i]})
			}
		}
	}
	for i, family := range d.Families {
		if family.Keyed == nil {
			continue
		}
		partials := choices[family.Keyed[0]]
		for _, v := range family.Keyed[1:] {
			if len(layers)+len(partials)*len(choices[v]) > d.mostSummed() {
				return nil, d.TooWide(i)
			}
			var wider []partial
			for _, p := range partials {
				for _, q := range choices[v] {
					both := partial{slices.Concat(p.keys, q.keys), p.counts}
					if p.counts == nil {
						both.counts = q.counts
					} else if q.counts != nil {
						both.counts = f.Scratch.Product(p.counts, q.counts)
					}
					wider = append(wider, both)
				}
			}
			partials = wider
		}
		for _, p := range partials {
			layers = append(layers, Layer{Family: i, keys: p.keys, Counts: p.counts})
		}
	}
	return layers, nil
}

// Crossed reports whether the layer's cells are combinations of several keys.
func (l Layer) Crossed() bool { return len(l.keys) > 1 }

// Join gives each row its cell. There is one code for each, though a column's
// dictionary may hold a value twice.
func (l Layer) Join() Coded {
	cells := join(l.keys, GroupKey)
	distinct := classify(cells.Levels)
	if len(distinct.first) == len(cells.Levels) {
		return cells
	}
	for row, code := range cells.Codes {
		cells.Codes[row] = distinct.first[distinct.codes[code]]
	}
	return cells
}

// TooWide refuses a design that the levels of a family take past the limit on columns.
func (d *Design) TooWide(family int) error {
	return refusal.Exceeds("columns", int64(d.Limits.Columns)+1, int64(d.Limits.Columns),
		"with the levels of %s, the design needs more columns than the limit of %d", d.TermName(d.Families[family].Terms[0]), d.Limits.Columns)
}

// countKeys expands a text basis into a column for each key in the frame.
func (f *Frame) countKeys(v int) (keys []string, columns [][]float64, err error) {
	index, row := map[string]int{}, 0
	add := func(key string) {
		j, ok := index[key]
		if !ok {
			if len(keys) == f.Design.Limits.Levels {
				err = f.Design.tooManyLevels(v)
			}
			if err != nil || key == "" {
				return
			}
			j, index[key] = len(keys), len(keys)
			keys, columns = append(keys, key), append(columns, f.Scratch.Floats(f.Rows))
			clear(columns[j])
		}
		columns[j][row]++
	}
	for ; row < f.Rows && err == nil; row++ {
		f.Design.Variables[v].Basis.(basis.Text).Count(f.Texts[v].At(row), add)
	}
	return keys, columns, err
}
