package kernel

import (
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
)

// _asm/layout repeats the sizes that fix the layout of slot and strip.
const (
	blockRows   = 512 // rows summed between two additions to the double-double total
	stripHeight = 3   // rows of the triangle computed together, their columns held in the L1 cache
	panelWidth  = 48  // columns that every strip sweeps, held in the L2 cache; a multiple of each tile's sides
)

// A block has a fixed cost for each column and each entry. Scalar code is faster
// on up to tinyRows rows, and on up to tinyProducts products in all.
const (
	tinyRows     = 2
	tinyProducts = 256
)

// A slot holds one column of a block of rows.
type slot struct {
	values [blockRows]float64
	bound  float64    // a little over √2 times the norm of values
	_      [7]float64 // an odd number of cache lines spreads slots over the cache's sets
}

// A strip receives one block's products for stripHeight rows of a panel.
// Its entries are not normalised.
type strip [stripHeight][panelWidth]dd.Float

// A Workspace holds the buffers of Gram, about 4 KiB a column. The zero value is
// ready to use, by one goroutine at a time.
type Workspace struct {
	slots []slot
	strip strip

	tiny    []float64 // the columns of a tiny batch, one after another
	entries []dd.Float
}

// Gram adds to dst, a lower triangle packed by rows (entry i,j at i(i+1)/2+j),
// the dot products of the columns
//
//	z[r] = float64(float64(Values[r]-Shift) * rowScale[r])
//
// which must be equally long. A nil rowScale stands for ones.
//
// Relative to the product of the two columns' norms, an entry is good to over 95
// bits, or about 90 if the rounding errors all lean one way, as on constant
// columns. That holds while the product is between 1e-280 and 1e300. Columns of
// integers give exact entries while it is below 2⁸⁰. A column that holds a NaN or
// an infinity, or whose squares overflow, leaves a non-finite entry on the
// diagonal.
//
// The precision costs four operations a product. Each sum starts from an anchor
// over twice the product of the norms, which by Cauchy–Schwarz keeps successive
// partial sums within a factor of two. Their difference is then exact, and a
// second fused multiply-add recovers what the first one rounded away:
//
//	t = fma(a, b, hi);  lo += fma(a, b, hi-t);  hi = t
func (w *Workspace) Gram(dst []dd.Float, columns []Column, rowScale []float64) {
	if len(columns) == 0 {
		return
	}
	rows := len(columns[0].Values)
	checkLength(len(dst), rowStart(len(columns)))
	for _, c := range columns {
		if len(c.Values) != rows || rowScale != nil && len(rowScale) != rows {
			panic("kernel: columns differ in length")
		}
	}
	if rows <= tinyRows || rows*rowStart(len(columns)) <= tinyProducts {
		w.addTiny(dst, columns, rowScale, rows)
		return
	}

	w.slots = vec.Resize(w.slots, max(len(columns), stripHeight))
	for start := 0; start < rows; start += blockRows {
		end := min(start+blockRows, rows)
		var scale []float64
		if rowScale != nil {
			scale = rowScale[start:end]
		}
		for j, c := range columns {
			w.slots[j].fill(c.Values[start:end], scale, c.Shift)
		}
		w.addBlock(dst, len(columns), padded(end-start))
	}
}

// addTiny sums each entry's few products by itself, and adds the entries to dst
// many at a time.
func (w *Workspace) addTiny(dst []dd.Float, columns []Column, rowScale []float64, rows int) {
	if rows == 0 {
		return
	}
	w.tiny, w.entries = vec.Resize(w.tiny, rows*len(columns)), w.entries[:0]
	for i, c := range columns {
		a := w.tiny[i*rows : (i+1)*rows]
		packPortable(a, c.Values, rowScale, c.Shift)
		for earlier := w.tiny[:(i+1)*rows]; len(earlier) > 0; earlier = earlier[rows:] {
			b := earlier[:len(a)]
			sum := dd.Product(a[0], b[0])
			for r := 1; r < len(a); r++ {
				p := dd.Product(a[r], b[r])
				high := dd.Sum(sum.Hi, p.Hi)
				sum = dd.Float{Hi: high.Hi, Lo: sum.Lo + (high.Lo + p.Lo)}
			}
			w.entries = append(w.entries, sum)
		}
		if len(w.entries) >= tinyProducts || i == len(columns)-1 {
			AddScaled(dst, dd.New(1), w.entries)
			dst, w.entries = dst[len(w.entries):], w.entries[:0]
		}
	}
}

// addBlock adds the products of the filled slots. Panels and strips are counted
// from the last column, so that the ragged ones fall at the triangle's tip, where
// they waste least.
func (w *Workspace) addBlock(dst []dd.Float, columns, rows int) {
	for right := columns; right > 0; right -= panelWidth {
		left := max(right-panelWidth, 0)
		for bottom := columns; bottom > left; bottom -= stripHeight {
			top := max(bottom-stripHeight, 0)
			totals := func(i int) []dd.Float { return dst[rowStart(i):][left:min(i+1, right)] }
			for i := top; i < bottom; i++ {
				active.prefetch(totals(i)) // a wide triangle outgrows the cache
			}
			a := (*[stripHeight]slot)(w.slots[top:])
			if top > left {
				active.rectangle(&w.strip, a, w.slots[left:min(top, right)], rows)
			}
			if top < right {
				active.triangle(&w.strip, top-left, a, rows)
			}
			for i := top; i < bottom; i++ {
				AddScaled(totals(i), dd.New(1), w.strip[i-top][:len(totals(i))])
			}
		}
	}
}

// fill sets the slot to (values − shift)·rowScale, padded with zeros.
func (s *slot) fill(values, rowScale []float64, shift float64) {
	z := s.values[:len(values)]
	whole := span(len(values), unroll*active.lanes)
	var squares float64
	if whole > 0 {
		squares = active.pack(z, values[:whole], rowScale, shift)
	}
	if whole < len(values) {
		squares += packPortable(z[whole:], values[whole:], rowScale[min(whole, len(rowScale)):], shift)
		clear(s.values[len(values):padded(len(values))])
	}

	norm := math.Sqrt(squares)
	if squares < 0x1p-1000 { // Underflow may have hidden some of the norm.
		low, high := Range(z)
		norm = max(-low, high) * math.Sqrt(float64(len(z)))
	}
	// A bound of few bits gives anchors to which integers add without rounding.
	const dropped = 1<<48 - 1
	s.bound = math.Float64frombits((math.Float64bits(1.42*norm) + dropped) &^ dropped)
}

// padded rounds a number of rows up to whole steps.
func padded(rows int) int {
	step := unroll * active.lanes
	return (rows + step - 1) &^ (step - 1)
}

// Place returns that of entry i, j or j, i in a lower triangle packed by rows.
func Place(i, j int32) int32 { return int32(rowStart(int(max(i, j)))) + min(i, j) }

func rowStart(i int) int { return i * (i + 1) / 2 }
