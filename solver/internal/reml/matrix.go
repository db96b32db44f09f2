package reml

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dense"
	"example.com/gramian/solver/internal/vec"
)

// matrix is stored by rows. Most here have a few entries, where gonum's would cost more than their arithmetic.
type matrix struct {
	rows, columns int
	data          []float64
}

func zeros(rows, columns int) matrix { return matrix{rows, columns, make([]float64, rows*columns)} }

func identity(n int) matrix {
	m := zeros(n, n)
	for i := range n {
		m.row(i)[i] = 1
	}
	return m
}

// resize keeps the memory, and whatever is in it.
func (m *matrix) resize(rows, columns int) {
	m.rows, m.columns, m.data = rows, columns, vec.Resize(m.data, rows*columns)
}

func (m matrix) row(i int) []float64 { return m.data[i*m.columns : (i+1)*m.columns] }
func (m matrix) at(i, j int) float64 { return m.data[i*m.columns+j] }
func (m matrix) clone() matrix       { return matrix{m.rows, m.columns, slices.Clone(m.data)} }

// leading returns a copy of the first n rows and columns.
func (m matrix) leading(n int) matrix {
	part := zeros(n, n)
	for i := range n {
		copy(part.row(i), m.row(i))
	}
	return part
}

func (m matrix) transposed() matrix {
	t := zeros(m.columns, m.rows)
	for i := range m.rows {
		for j, x := range m.row(i) {
			t.row(j)[i] = x
		}
	}
	return t
}

// transpose is for a square matrix, in place.
func (m matrix) transpose() {
	m.eachTile(func(i, from, to int) {
		for j := from; j < to; j++ {
			m.data[i*m.columns+j], m.data[j*m.columns+i] = m.data[j*m.columns+i], m.data[i*m.columns+j]
		}
	})
}

// eachTile visits the rows of the lower triangle, in pieces that stay in the cache with their mirror images.
func (m matrix) eachTile(visit func(i, from, to int)) {
	const size = 32
	for top := 0; top < m.rows; top += size {
		for left := 0; left <= top; left += size {
			for i := top; i < min(top+size, m.rows); i++ {
				visit(i, left, min(left+size, i))
			}
		}
	}
}

// mirror copies the lower triangle to the upper.
func (m matrix) mirror() {
	m.eachTile(func(i, from, to int) {
		for j := from; j < to; j++ {
			m.data[j*m.columns+i] = m.data[i*m.columns+j]
		}
	})
}

func (m matrix) times(other matrix) matrix {
	product := zeros(m.rows, other.columns)
	dense.Multiply(product.data, m.data, other.data, m.rows, m.columns, other.columns)
	return product
}

func (m matrix) apply(x []float64) []float64 {
	y := make([]float64, m.rows)
	for i := range y {
		y[i] = floats.Dot(m.row(i), x)
	}
	return y
}

// between returns a·m·a'.
func (m matrix) between(a matrix) matrix { return a.times(m).times(a.transposed()) }

// plus returns m + scale·other.
func (m matrix) plus(scale float64, other matrix) matrix {
	sum := m.clone()
	floats.AddScaled(sum.data, scale, other.data)
	return sum
}

// inverse fails unless m is positive definite.
func (m matrix) inverse() (_ matrix, ok bool) {
	inverse := m.clone()
	_, ok = dense.Invert(context.Background(), inverse.data, m.rows)
	return inverse, ok
}

// root returns the upper triangle U for which U'U = m. It fails unless m is positive definite.
func (m matrix) root() (_ matrix, ok bool) {
	u := m.clone()
	for j := range u.rows {
		row := u.row(j)
		clear(row[:j])
		for i := range j {
			floats.AddScaled(row[j:], -u.at(i, j), u.row(i)[j:])
		}
		if !(row[j] > 0) {
			return u, false
		}
		floats.Scale(1/math.Sqrt(row[j]), row)
	}
	return u, true
}

// addScaled is floats.AddScaled for vectors that are mostly too short to repay a call.
func addScaled(dst []float64, scale float64, x []float64) {
	dst = dst[:len(x)]
	for i, value := range x {
		dst[i] += scale * value
	}
}

// dot is floats.Dot, likewise.
func dot(x, y []float64) (total float64) {
	y = y[:len(x)]
	for i, value := range x {
		total += value * y[i]
	}
	return total
}
