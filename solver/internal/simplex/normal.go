package simplex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// normal is the normal equations of a program's weighted rows, and then their Cholesky factor.
// It is in doubles, since it only steers the way to a basis.
type normal struct {
	lower  [][]float64
	starts []int // of the values in each row that may not be 0; the levels of a factor have only their diagonal
	shares []denseShare
}

// denseShare is one goroutine's products of the dense columns.
type denseShare struct {
	kernel.Workspace
	products []dd.Float
	columns  []kernel.Column
	roots    []float64
}

func newNormal(p *Program) *normal {
	n := len(p.Gradient)
	e := &normal{starts: make([]int, n), shares: make([]denseShare, p.shares())}
	for j := range p.sparse {
		e.starts[j] = j
	}
	for i := range p.ends {
		for _, entry := range p.entriesOf(i) {
			e.starts[entry.Column] = min(e.starts[entry.Column], p.entriesOf(i)[0].Column)
		}
	}
	for j := range n {
		e.lower = append(e.lower, make([]float64, j+1))
	}
	for s := range e.shares {
		e.shares[s].products = make([]dd.Float, p.dense*(p.dense+1)/2)
	}
	return e
}

// add adds the products of a block of dense columns.
func (s *denseShare) add(block []kernel.Wide, weights []float64) {
	s.columns, s.roots = s.columns[:0], s.roots[:0]
	for _, column := range block {
		s.columns = append(s.columns, kernel.Column{Values: column.High})
	}
	for _, weight := range weights {
		s.roots = append(s.roots, math.Sqrt(weight))
	}
	s.Gram(s.products, s.columns, s.roots)
}

// finish takes the products out of the shares, and adds those of the sparse columns.
func (e *normal) finish(p *Program, weights []float64) {
	for j, row := range e.lower {
		clear(row[e.starts[j]:])
	}
	for s := range e.shares {
		products := e.shares[s].products
		for _, row := range e.lower[p.sparse:] {
			for k := range row[p.sparse:] {
				row[p.sparse+k] += products[k].Hi
			}
			products = products[len(row)-p.sparse:]
		}
		clear(e.shares[s].products)
	}
	for i := range p.ends {
		entries := p.entriesOf(i)
		for at, entry := range entries {
			x := weights[i] * entry.Value
			for _, earlier := range entries[:at+1] {
				e.lower[entry.Column][earlier.Column] += x * earlier.Value
			}
			for k, column := range p.blocks[i/blockRows] {
				e.lower[p.sparse+k][entry.Column] += x * column.High[i%blockRows]
			}
		}
	}
}

// factorize leaves the inverse of each pivot on the diagonal, or 0 for a column that the earlier ones explain.
func (e *normal) factorize() {
	for j, row := range e.lower {
		e.forward(row[:j], e.starts[j])
		squares := row[j] - floats.Dot(row[e.starts[j]:j], row[e.starts[j]:j])
		if squares > 1e-14*row[j] {
			row[j] = 1 / math.Sqrt(squares)
		} else {
			row[j] = 0
		}
	}
}

// forward substitutes in x, which is 0 before the start.
func (e *normal) forward(x []float64, start int) {
	for k := start; k < len(x); k++ {
		from := max(start, e.starts[k])
		x[k] = (x[k] - floats.Dot(x[from:k], e.lower[k][from:k])) * e.lower[k][k]
	}
}

// solve replaces x with the solution for it.
func (e *normal) solve(x []float64) {
	e.forward(x, 0)
	for k, row := range slices.Backward(e.lower) {
		x[k] *= row[k]
		floats.AddScaled(x[e.starts[k]:k], -x[k], row[e.starts[k]:k])
	}
}
