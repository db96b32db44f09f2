package dense

import (
	"context"
	"math"
	"unsafe"

	"example.com/gramian/solver/internal/kernel"
)

// Invert replaces a symmetric n × n matrix, of which it reads only the lower
// triangle, by its whole inverse, and returns the log of its determinant. It
// fails, and spoils a, if that is not positive definite, or is large and ctx ends.
//
// It is Cholesky's method without pivoting, so the scale of one row and column
// does not affect the accuracy of the others.
func Invert(ctx context.Context, a []float64, n int) (logDet float64, ok bool) {
	const small = 32 // the size up to which plain loops are quickest
	if n > small {
		return invertBlocks(ctx, a, n)
	}
	if logDet, ok = factor(a, n, n); !ok {
		return 0, false
	}
	for i := range n { // W = L⁻¹
		row := a[i*n:][:i+1]
		for j := range i {
			x := 0.0
			for k := j; k < i; k++ {
				x -= row[k] * a[k*n+j]
			}
			row[j] = x * row[i]
		}
	}
	for i := range n { // W'W
		for j := range i + 1 {
			x := 0.0
			for k := i; k < n; k++ {
				x += a[k*n+i] * a[k*n+j]
			}
			a[i*n+j], a[j*n+i] = x, x
		}
	}
	return logDet, true
}

// factor replaces the lower triangle of a, whose rows are down apart, by
// Cholesky's L, but with the reciprocals of its diagonal.
func factor(a []float64, down, n int) (logDet float64, ok bool) {
	product := 1.0 // of the pivots whose log is not yet taken
	for i := range n {
		row := a[i*down:][:i+1]
		pivot := row[i]
		for j := range i {
			x := row[j]
			for k, l := range a[j*down:][:j] {
				x -= l * row[k]
			}
			row[j] = x * a[j*down+j]
			pivot -= row[j] * row[j]
		}
		if !(pivot > 0 && pivot <= math.MaxFloat64) {
			return 0, false
		}
		row[i] = 1 / math.Sqrt(pivot)
		if next := product * pivot; next > 1e-300 && next < 1e300 {
			product = next
		} else {
			logDet += math.Log(pivot)
		}
	}
	return logDet + math.Log(product), true
}

// block is how many pivots are swept at once.
const block = 6 * width

// A sweep inverts by Goodnight's operator, a block of pivots at a time. If they have the matrix
// P = LL', and X is the rest of their rows, then P becomes −P⁻¹, X becomes P⁻¹X, and every other entry
// loses U'U, where U = L⁻¹X. That is the arithmetic of Cholesky's inverse, with nearly all of it in one kind of product.
type sweep struct {
	a        []float64 // its upper triangle is scratch
	n        int
	from, to int                     // the pivots
	l        [block * block]float64  // as factor leaves it, and 0 beyond the pivots
	u        [][block]kernel.TileRow // by strip of columns
}

func invertBlocks(ctx context.Context, a []float64, n int) (logDet float64, ok bool) {
	strips := covering(n, width)
	s := &sweep{a: a, n: n, u: make([][block]kernel.TileRow, strips)}
	work := n * n * block / 2
	for ; s.from < n; s.from = s.to {
		s.to = min(s.from+block, n)
		clear(s.l[:])
		for i := range s.to - s.from {
			copy(s.l[i*block:], a[(s.from+i)*n+s.from:][:i+1])
		}
		part, ok := factor(s.l[:], block, s.to-s.from)
		if !ok || ctx.Err() != nil {
			return 0, false
		}
		logDet += part
		inRooms(strips, work, s.solve)
		inRooms(strips, work, func(r *room, i int) { s.update(r, strips-1-i) }) // the longest first
	}
	inRooms(strips, work, s.finish)
	return logDet, true
}

func (s *sweep) isPivot(i int) bool { return s.from <= i && i < s.to }

// solve finds a strip of U, and then sweeps that strip of the pivots' rows. Among the pivots X is −I.
func (s *sweep) solve(r *room, strip int) {
	first, pivots := strip*width, s.to-s.from
	columns := min(width, s.n-first)
	start, down, across := s.from*s.n+first, s.n, 1
	if first >= s.to { // the lower triangle has it transposed
		start, down, across = first*s.n+s.from, 1, s.n
	}
	stored, u := s.a[start:], s.u[strip][:covering(pivots, height)*height]
	clear(u)
	if s.isPivot(first) {
		for j := range columns {
			u[first-s.from+j][j] = -1
		}
	} else {
		for i := range pivots {
			for j := range u[i][:columns] {
				u[i][j] = stored[i*down+j*across]
			}
		}
	}
	s.forward(u)
	x := r.strips[0][:len(u)]
	copy(x, u)
	s.backward(x)
	for i := range pivots {
		for j, value := range x[i][:columns] {
			stored[i*down+j*across] = value
		}
	}
}

// forward replaces x by L⁻¹x.
func (s *sweep) forward(x []kernel.TileRow) {
	for i := 0; i < len(x); i += height {
		kernel.AddTile(flat(x[i:]), width, kernel.Strided{Values: s.l[i*block:], Down: block, Across: 1}, x[:i], -1)
		s.substitute(&x[i], &x[i+1], &x[i+2], &x[i+3], i, block, 1)
	}
}

// backward replaces x by L'⁻¹x.
func (s *sweep) backward(x []kernel.TileRow) {
	for i := len(x) - height; i >= 0; i -= height {
		if next := i + height; next < len(x) {
			kernel.AddTile(flat(x[i:]), width, kernel.Strided{Values: s.l[next*block+i:], Down: 1, Across: block}, x[next:], -1)
		}
		s.substitute(&x[i+3], &x[i+2], &x[i+1], &x[i], i+3, -1, -block)
	}
}

// substitute solves for a tile's rows, with the triangle of L that has these strides from a pivot.
func (s *sweep) substitute(x0, x1, x2, x3 *kernel.TileRow, pivot, down, across int) {
	l := func(i, j int) float64 { return s.l[pivot*(block+1)+i*down+j*across] }
	l00 := l(0, 0)
	l10, l11 := l(1, 0), l(1, 1)
	l20, l21, l22 := l(2, 0), l(2, 1), l(2, 2)
	l30, l31, l32, l33 := l(3, 0), l(3, 1), l(3, 2), l(3, 3)
	for j := range width {
		y0 := x0[j] * l00
		y1 := (x1[j] - l10*y0) * l11
		y2 := (x2[j] - l20*y0 - l21*y1) * l22
		y3 := (x3[j] - l30*y0 - l31*y1 - l32*y2) * l33
		x0[j], x1[j], x2[j], x3[j] = y0, y1, y2, y3
	}
}

func flat(rows []kernel.TileRow) []float64 { return unsafe.Slice(&rows[0][0], len(rows)*width) }

// update takes U'U from a band of rows, as far as the diagonal.
func (s *sweep) update(r *room, band int) {
	top := band * width
	if s.isPivot(top) {
		return
	}
	left := flat(s.u[band][:])
	for j := 0; j <= top; j += width {
		if s.isPivot(j) {
			continue
		}
		for i := top; i < min(top+width, s.n); i += height {
			r.addTile(s.a[i*s.n+j:], s.n, s.n-i, s.n-j, kernel.Strided{Values: left[i-top:], Down: 1, Across: width}, s.u[j/width][:s.to-s.from], -1)
		}
	}
}

// finish negates a band of rows, and mirrors it.
func (s *sweep) finish(_ *room, band int) {
	top, bottom := band*width, min((band+1)*width, s.n)
	for j := range bottom {
		for i := max(top, j); i < bottom; i++ {
			x := -s.a[i*s.n+j]
			s.a[i*s.n+j], s.a[j*s.n+i] = x, x
		}
	}
}
