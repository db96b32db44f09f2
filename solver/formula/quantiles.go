package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/internal/vec"
)

// Quantiles computes what R's quantile does by default (type 7), ignoring NaN.
// It may reorder values.
func Quantiles(values, probabilities []float64) ([]float64, error) {
	slices.Sort(values) // NaN sorts first
	for len(values) > 0 && math.IsNaN(values[0]) {
		values = values[1:]
	}
	return QuantilesByRank(len(values), probabilities, func(rank int) float64 { return values[rank] })
}

// QuantilesByRank is Quantiles of n values, given the one of each rank from 0.
func QuantilesByRank(n int, probabilities []float64, at func(rank int) float64) ([]float64, error) {
	if n == 0 {
		return nil, errors.New("there are no values to take quantiles of")
	}
	quantiles := make([]float64, len(probabilities))
	for i, p := range probabilities {
		if math.IsNaN(p) || p < 0 || p > 1 {
			return nil, fmt.Errorf("the probability %v is not between 0 and 1", p)
		}
		rank, h := math.Modf(1 + float64(float64(n-1)*p)) // not fused
		below := at(int(rank) - 1)
		quantiles[i] = below
		if h > 0 && at(int(rank)) != below {
			quantiles[i] = between(below, at(int(rank)), h)
		}
	}
	return quantiles, nil
}

// EvenQuantiles is QuantilesByRank for k probabilities from 0 to 1, where k is
// at least 2. If n is less than k, it returns all the values.
func EvenQuantiles(n, k int, at func(rank int) float64) []float64 {
	quantiles := make([]float64, min(n, k))
	for i := range quantiles {
		if n <= k {
			quantiles[i] = at(i)
			continue
		}
		rank, h := i*(n-1)/(k-1), float64(i*(n-1)%(k-1))/float64(k-1)
		quantiles[i] = at(rank)
		if h > 0 {
			quantiles[i] = between(quantiles[i], at(rank+1), h)
		}
	}
	return quantiles
}

// between interpolates. Its conversions stop multiply-adds from fusing, so that every CPU places the same knots.
func between(below, above, share float64) float64 {
	return float64((1-share)*below) + float64(share*above)
}

// quantilesOf adapts Config.Quantiles for a basis of the input x.
func (b *builder) quantilesOf(x *Expr) func([]float64, float64, float64) ([]float64, error) {
	return func(probabilities []float64, low, high float64) ([]float64, error) {
		if x.Unresolved() {
			return nil, nil
		}
		if b.Quantiles == nil {
			return nil, errors.New("df= and a missing Boundary.knots are worked out from all the rows, which are not at hand in a stream; " +
				"give knots=c(…) and Boundary.knots=c(low, high), fit all the rows at once, or keep them")
		}
		q, err := b.Quantiles(x.between(low, high), probabilities)
		if err != nil || q == nil {
			b.unresolved = true
			return nil, err
		}
		if len(q) != len(probabilities) || slices.ContainsFunc(q, func(v float64) bool { return !vec.Finite(v) }) {
			return nil, fmt.Errorf("expected %d finite quantiles", len(probabilities))
		}
		return q, nil
	}
}

// between returns an expression that is e from low to high and NaN elsewhere:
// e + 0 * sqrt(e - low) + 0 * sqrt(high - e). Being plain arithmetic, it needs
// nothing special from whoever computes its quantiles.
func (e *Expr) between(low, high float64) *Expr {
	number := func(x float64) *node { return &node{kind: numberNode, number: x, result: NumberType} }
	join := func(left *node, operator string, right *node) *node {
		operand := *right
		operand.operator = operator
		return &node{kind: chainNode, args: []*node{left, &operand}, result: NumberType}
	}
	x, masked := e.root, e.root
	if x.kind == chainNode || x.result == BooleanType {
		x = &node{kind: groupNode, args: []*node{x}, result: x.result}
	}
	if x.result == BooleanType && !math.IsInf(high-low, 0) {
		masked = x
	}
	require := func(larger, smaller *node) {
		root := &node{kind: callNode, text: "sqrt", apply: math.Sqrt, result: NumberType, args: []*node{join(larger, "-", smaller)}}
		masked = join(masked, "+", join(number(0), "*", root))
	}
	if !math.IsInf(low, 0) {
		require(x, number(low))
	}
	if !math.IsInf(high, 0) {
		require(number(high), x)
	}
	return newExpr(masked)
}
