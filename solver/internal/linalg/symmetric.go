// Package linalg holds the double-double matrices that a fit is solved with.
package linalg

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// Symmetric is a Gram matrix, stored as its lower triangle by rows, so a new
// column only appends. The zero value has no columns.
type Symmetric struct {
	N    int
	Data []dd.Float
}

// NewSymmetric returns an n × n matrix of zeros.
func NewSymmetric(n int) Symmetric { return Symmetric{n, make([]dd.Float, triangle(n))} }

func triangle(n int) int { return n * (n + 1) / 2 }

func index(i, j int) int { return triangle(max(i, j)) + min(i, j) }

// Complete reports whether a matrix that was stored is whole, and has n columns.
func (s Symmetric) Complete(n int) bool { return s.N == n && len(s.Data) == triangle(n) }

// At returns entry i, j.
func (s Symmetric) At(i, j int) dd.Float { return s.Data[index(i, j)] }

// Set sets entries i, j and j, i.
func (s Symmetric) Set(i, j int, x dd.Float) { s.Data[index(i, j)] = x }

// AddProduct adds x·y to entries i, j and j, i.
func (s Symmetric) AddProduct(i, j int, x, y float64) {
	entry := &s.Data[index(i, j)]
	*entry = entry.AddProduct(x, y)
}

// Row returns row i up to the diagonal, not a copy.
func (s Symmetric) Row(i int) []dd.Float { return s.Data[triangle(i):triangle(i+1)] }

// Leading returns the first n rows and columns, not a copy.
func (s Symmetric) Leading(n int) Symmetric { return Symmetric{n, s.Data[:triangle(n)]} }

// Clone returns a copy.
func (s Symmetric) Clone() Symmetric { return Symmetric{s.N, slices.Clone(s.Data)} }

// Grow appends columns of zeros until there are n.
func (s *Symmetric) Grow(n int) {
	s.N, s.Data = n, append(s.Data, make([]dd.Float, triangle(n)-len(s.Data))...)
}

// Reset makes s an n × n matrix of zeros, reusing its memory.
func (s *Symmetric) Reset(n int) {
	s.Data = s.Data[:0]
	s.Grow(n)
}

// Select returns the Gram matrix of the given columns; -1 is a column of zeros.
func (s Symmetric) Select(columns []int) Symmetric {
	selected := NewSymmetric(len(columns))
	for i, from := range columns {
		row := selected.Row(i)
		for j, other := range columns[:i+1] {
			if from >= 0 && other >= 0 {
				row[j] = s.At(from, other)
			}
		}
	}
	return selected
}

// Shear updates the matrix for column i having gained by times column j.
func (s Symmetric) Shear(i, j int, by dd.Float) {
	cross := s.At(i, j)
	for k := range s.N {
		if k != i {
			entry := &s.Data[index(i, k)]
			*entry = entry.Add(by.Mul(s.At(j, k)))
		}
	}
	s.Set(i, i, s.At(i, i).Add(by.Mul(cross.Add(s.At(i, j)))))
}

// ShearFromFirst is Shear(i, 0, by[i]) for every column but the first at once,
// as one or two vector operations a row. by[0] must be 0.
func (s Symmetric) ShearFromFirst(by []dd.Float) {
	after := s.Column(0)
	kernel.AddScaled(after, s.At(0, 0), by)
	for i := 1; i < s.N; i++ {
		row := s.Row(i)
		if before := row[0]; before.Hi != 0 { // it is 0 for a single row about its own values
			kernel.AddScaled(row[1:], before, by[1:i+1])
		}
		kernel.AddScaled(row[1:], by[i], after[1:i+1])
		row[0] = after[i]
	}
}

// Divide updates the matrix for column j having been divided by a number.
func (s Symmetric) Divide(j int, by float64) {
	for k := range s.N {
		s.Set(j, k, s.At(j, k).Div(dd.New(by)))
	}
	s.Set(j, j, s.At(j, j).Div(dd.New(by)))
}

// AddOuter adds scale·x·x'.
func (s Symmetric) AddOuter(scale dd.Float, x []dd.Float) {
	for i := range s.N {
		kernel.AddScaled(s.Row(i), scale.Mul(x[i]), x[:i+1])
	}
}

// Column returns a copy of column j.
func (s Symmetric) Column(j int) []dd.Float { return s.copyColumn(make([]dd.Float, s.N), j) }

func (s Symmetric) copyColumn(dst []dd.Float, j int) []dd.Float {
	copy(dst, s.Row(j))
	for i, at := j+1, index(j+1, j); i < s.N; i, at = i+1, at+i+1 {
		dst[i] = s.Data[at]
	}
	return dst
}

// Times returns s·x. Entries past the end of x are 0.
func (s Symmetric) Times(x []dd.Float) []dd.Float {
	y := make([]dd.Float, s.N)
	for i := range s.N {
		row := s.Row(i)
		if i >= len(x) {
			y[i] = kernel.Dot(row[:len(x)], x)
			continue
		}
		y[i] = kernel.Dot(row, x[:i+1])
		kernel.AddScaled(y[:i], x[i], row[:i])
	}
	return y
}

// Quadratic returns x'·s·x. Entries past the end of x are 0.
func (s Symmetric) Quadratic(x []dd.Float) dd.Float {
	return kernel.Dot(x, s.Leading(len(x)).Times(x))
}

// Norms returns the length of each column.
func (s Symmetric) Norms() []float64 {
	norms := make([]float64, s.N)
	for j := range norms {
		norms[j] = math.Sqrt(math.Abs(s.At(j, j).Hi))
	}
	return norms
}

// GramOf returns the Gram matrix of some combinations of a Gram matrix's columns.
func (s Symmetric) GramOf(ctx context.Context, combinations [][]dd.Float) (*mat.SymDense, error) {
	gram := mat.NewSymDense(len(combinations), nil)
	rooms := make([]kernel.Panel, min(cores.Count(), 1+s.N/sharedColumns))
	for core := range rooms {
		rooms[core] = make(kernel.Panel, 2*s.N+1)
	}
	inPanels(len(combinations), rooms, func(from, to int, room kernel.Panel) {
		if ctx.Err() != nil {
			return
		}
		clear(room)
		reached := s.Leading(longest(combinations[:to]))
		x, y, products, column := room[:s.N], room[s.N:], &room[2*s.N], make([]dd.Float, reached.N)
		for i, combination := range combinations[from:to] {
			x.SetVector(i, combination)
		}
		for j := range reached.N {
			y[j].AddCombination(reached.copyColumn(column, j), x)
		}
		for l, other := range combinations[:to] {
			*products = kernel.PanelRow{}
			products.AddCombination(other, y)
			for k := max(from, l); k < to; k++ {
				gram.SetSym(k, l, products.High[k-from])
			}
		}
	})
	return gram, ctx.Err()
}

func longest(vectors [][]dd.Float) (length int) {
	for _, vector := range vectors {
		length = max(length, len(vector))
	}
	return length
}
