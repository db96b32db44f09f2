// Package dd is double-double arithmetic: a number is the unevaluated sum of two
// float64 values and carries about 106 bits.
//
// Every operation is within a relative 2⁻¹⁰² of its exact result, cancellation
// included, for magnitudes from 1e-280 to 1e280. An overflow or a non-finite
// operand gives a non-finite result, usually NaN.
//
// Go may fuse a multiplication into a later addition, even across inlined calls,
// which would break the error terms. The float64 conversions here forbid that.
package dd

import "math"

// Float is the number Hi + Lo, where Hi is that sum rounded to a float64.
// The zero value is 0.
type Float struct{ Hi, Lo float64 }

// New returns x as a Float.
func New(x float64) Float { return Float{Hi: float64(x)} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	a, b = float64(a), float64(b)
	s := a + b
	fromB := s - a
	return Float{s, (a - (s - fromB)) + (b - fromB)}
}

// orderedSum is Sum in half the operations, for |a| ≥ |b|.
func orderedSum(a, b float64) Float {
	s := a + b
	return Float{s, b - (s - a)}
}

// Product returns a·b exactly.
func Product(a, b float64) Float {
	p := float64(a * b)
	return Float{p, math.FMA(a, b, -p)}
}

// Neg returns −a.
func (a Float) Neg() Float { return Float{-a.Hi, -a.Lo} }

// Add returns a + b.
func (a Float) Add(b Float) Float {
	high, low := Sum(a.Hi, b.Hi), Sum(a.Lo, b.Lo)
	s := orderedSum(high.Hi, high.Lo+low.Hi)
	return orderedSum(s.Hi, s.Lo+low.Lo)
}

// Sub returns a − b.
func (a Float) Sub(b Float) Float { return a.Add(Float{-b.Hi, -b.Lo}) }

// AddProduct returns a + x·y.
func (a Float) AddProduct(x, y float64) Float {
	// This is a.Add(Product(x, y)), written out to save a call on a hot path.
	p := Product(x, y)
	high, low := Sum(a.Hi, p.Hi), Sum(a.Lo, p.Lo)
	s := orderedSum(high.Hi, high.Lo+low.Hi)
	return orderedSum(s.Hi, s.Lo+low.Lo)
}

// Scale returns a·x.
func (a Float) Scale(x float64) Float {
	p := Product(a.Hi, x)
	return orderedSum(p.Hi, math.FMA(a.Lo, x, p.Lo))
}

// Mul returns a·b.
func (a Float) Mul(b Float) Float {
	p := Product(a.Hi, b.Hi)
	return orderedSum(p.Hi, p.Lo+math.FMA(a.Lo, b.Hi, float64(a.Hi*b.Lo)))
}

// Div returns a / b.
func (a Float) Div(b Float) Float {
	q := a.Hi / b.Hi
	remainder := math.FMA(-q, b.Lo, math.FMA(-q, b.Hi, a.Hi)+a.Lo)
	return orderedSum(q, remainder/b.Hi)
}

// Sqrt returns the square root of a, or NaN if a is negative.
func (a Float) Sqrt() Float {
	if a.Hi == 0 {
		return Float{}
	}
	root := math.Sqrt(a.Hi)
	return orderedSum(root, (math.FMA(-root, root, a.Hi)+a.Lo)/(2*root))
}
