package effects

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// lanes is the number of columns that share a sweep of the graph.
const lanes = 4

// quad has a value for each lane. The compiler keeps a struct of four in
// registers, and would not an array.
type quad struct{ a, b, c, d float64 }

// quadOf has 0 in the lanes that are left over.
func quadOf(values []float64) quad {
	var x [lanes]float64
	copy(x[:], values)
	return quad{x[0], x[1], x[2], x[3]}
}

func (q quad) values() [lanes]float64 { return [lanes]float64{q.a, q.b, q.c, q.d} }
func (q quad) plus(r quad) quad       { return quad{q.a + r.a, q.b + r.b, q.c + r.c, q.d + r.d} }
func (q quad) minus(r quad) quad      { return quad{q.a - r.a, q.b - r.b, q.c - r.c, q.d - r.d} }
func (q quad) times(r quad) quad      { return quad{q.a * r.a, q.b * r.b, q.c * r.c, q.d * r.d} }
func (q quad) scaled(x float64) quad  { return quad{q.a * x, q.b * x, q.c * x, q.d * x} }

// atLeast raises each lane to the size of r's.
func (q quad) atLeast(r quad) quad {
	return quad{max(q.a, math.Abs(r.a)), max(q.b, math.Abs(r.b)), max(q.c, math.Abs(r.c)), max(q.d, math.Abs(r.d))}
}

// wideQuad is a sum that keeps what each addition rounds away.
type wideQuad struct{ high, low quad }

func (w *wideQuad) add(q *quad) {
	addExactly(&w.high.a, &w.low.a, q.a)
	addExactly(&w.high.b, &w.low.b, q.b)
	addExactly(&w.high.c, &w.low.c, q.c)
	addExactly(&w.high.d, &w.low.d, q.d)
}

func addExactly(high, low *float64, x float64) {
	sum := dd.Sum(*high, x)
	*high = sum.Hi
	*low += sum.Lo
}

func (w *wideQuad) rounded() quad { return w.high.plus(w.low) }
