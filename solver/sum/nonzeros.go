package sum

import (
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/vec"
)

// pairs are products on their way to their places in a Gram matrix.
type pairs struct {
	places      [2048]int32
	left, right [2048]float64
	count       int
}

func (p *pairs) addTo(gram []dd.Float) {
	kernel.Scatter(gram, p.places[:p.count], kernel.Column{Values: p.left[:]}, []kernel.Column{{Values: p.right[:]}}, nil)
	p.count = 0
}

// addListed adds a run of a frame that has listed variables, and so a design of one
// cell. The other columns go to the kernel, and a listed number meets only those of its row.
func (a *accumulator) addListed(s *Sum, r design.Run, roots []float64) {
	d, c := a.design, &s.cells[0]
	columnOf := make([]int32, len(d.Variables))
	var denseColumns []int32
	for i := range d.Terms {
		t := &d.Terms[i]
		if a.listed(t) {
			columnOf[t.Variables[0]] = int32(t.Offset)
			continue
		}
		for j := range t.Width {
			denseColumns = append(denseColumns, int32(t.Offset+j))
		}
	}
	a.gram.Reset(len(a.dense))
	a.kernel.Gram(a.gram.Data, a.dense, roots)
	for i, row := range denseColumns {
		for j, product := range a.gram.Row(i) {
			c.gram.Set(int(row), int(denseColumns[j]), c.gram.At(int(row), int(denseColumns[j])).Add(product))
		}
	}
	a.addNonzeros(c, r, roots, columnOf, denseColumns)
	for i, column := range a.dense {
		c.checkUnderflow(int(denseColumns[i]), column)
	}
}

// listed reports whether a term is a listed variable.
func (a *accumulator) listed(t *design.Term) bool {
	return len(t.Variables) == 1 && a.frame.Listed(t.Variables[0])
}

// addNonzeros rounds each number as the kernel does. columnOf is by variable.
func (a *accumulator) addNonzeros(c *cell, r design.Run, roots []float64, columnOf, denseColumns []int32) {
	if a.pairs == nil {
		a.pairs = new(pairs)
	}
	p, columns, values := a.pairs, denseColumns, make([]float64, len(denseColumns))
	var faint []int32 // columns with a number whose square may vanish
	for row := range r.To - r.From {
		root := vec.OrOne(roots, row)
		columns, values = columns[:len(a.dense)], values[:len(a.dense)]
		for j, column := range a.dense {
			values[j] = (column.Values[row] - column.Shift) * root
		}
		variables, numbers := a.frame.Nonzeros.Row(r.From + row)
		for k, v := range variables {
			i, x := columnOf[v], numbers[k]*root
			if x*x == 0 && numbers[k] != 0 {
				faint = append(faint, i)
			}
			columns, values = append(columns, i), append(values, x)
			for n, j := range columns {
				if p.count == len(p.places) {
					p.addTo(c.gram.Data)
				}
				p.places[p.count], p.left[p.count], p.right[p.count] = kernel.Place(i, j), x, values[n]
				p.count++
			}
		}
	}
	p.addTo(c.gram.Data)
	for _, i := range faint {
		if c.gram.At(int(i), int(i)).Hi == 0 {
			c.markUnderflow(int(i))
		}
	}
}
