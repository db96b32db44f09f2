// Package arena reuses the memory of scratch columns.
package arena

import "example.com/gramian/solver/internal/vec"

// Arena lends scratch columns, so that a stream allocates them only once.
type Arena struct {
	buffers [][]float64
	lent    int
	bytes   int // of those lent
}

// Floats returns n values that hold anything.
func (a *Arena) Floats(n int) []float64 {
	if a.lent == len(a.buffers) {
		a.buffers = append(a.buffers, nil)
	}
	buffer := &a.buffers[a.lent]
	a.lent, a.bytes = a.lent+1, a.bytes+8*n
	if cap(*buffer) < n {
		*buffer = make([]float64, n)
	}
	return (*buffer)[:n]
}

// Zeros returns n values that are 0.
func (a *Arena) Zeros(n int) []float64 {
	x := a.Floats(n)
	clear(x)
	return x
}

// Filled returns n copies of a value.
func (a *Arena) Filled(n int, value float64) []float64 { return vec.Fill(a.Floats(n), value) }

// Product returns the elementwise product of x and y.
func (a *Arena) Product(x, y []float64) []float64 {
	z := a.Floats(len(x))
	for i := range z {
		z[i] = x[i] * y[i]
	}
	return z
}

// Reset takes back everything that was lent.
func (a *Arena) Reset() { a.lent, a.bytes = 0, 0 }

// A Mark is how much an arena had lent at some time.
type Mark struct{ lent, bytes int }

// Mark returns the present one.
func (a *Arena) Mark() Mark { return Mark{a.lent, a.bytes} }

// Release takes back what was lent after the mark.
func (a *Arena) Release(m Mark) { a.lent, a.bytes = m.lent, m.bytes }

// Bytes returns the size of what is lent.
func (a *Arena) Bytes() int { return a.bytes }
