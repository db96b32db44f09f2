package solver

// arena lends scratch columns, so that a stream allocates them only once.
type arena struct {
	buffers [][]float64
	lent    int
	bytes   int // of those lent
}

// floats returns n values that hold anything.
func (a *arena) floats(n int) []float64 {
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

// product returns the elementwise product of x and y.
func (a *arena) product(x, y []float64) []float64 {
	z := a.floats(len(x))
	for i := range z {
		z[i] = x[i] * y[i]
	}
	return z
}

// reset takes back everything that was lent.
func (a *arena) reset() { a.lent, a.bytes = 0, 0 }
