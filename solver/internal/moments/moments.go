// Package moments adds up the mean and the spread of some values. It keeps twice
// the digits that are reported, so their order hardly ever moves the last bit.
package moments

import (
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/vec"
)

// Moments describes some weighted values. The zero value describes none.
type Moments struct {
	Weight, Mean dd.Float
	Squares      dd.Float // about the mean
}

// Of describes x under positive weights, or weights of 1 if those are nil.
func Of(x, weights []float64) Moments {
	if len(x) == 0 {
		return Moments{}
	}
	var total, first, second dd.Float
	for i := range x {
		weight, deviation := vec.OrOne(weights, i), dd.Sum(x[i], -x[0])
		weighted := deviation.Scale(weight)
		total = total.Add(dd.New(weight))
		first = first.Add(weighted)
		second = second.Add(weighted.Mul(deviation))
	}
	shift := first.Div(total)
	return Moments{Weight: total, Mean: shift.Add(dd.New(x[0])), Squares: second.Sub(shift.Mul(first))}
}

// Scaled multiplies the weights.
func (m Moments) Scaled(by float64) Moments {
	return Moments{Weight: m.Weight.Scale(by), Mean: m.Mean, Squares: m.Squares.Scale(by)}
}

// Add describes the values of both.
func (m Moments) Add(n Moments) Moments {
	if n.Weight.Hi > m.Weight.Hi {
		m, n = n, m // so that the mean rounds relative to the heavier one
	}
	if n.Weight.Hi == 0 {
		return m
	}
	total, gap := m.Weight.Add(n.Weight), n.Mean.Sub(m.Mean)
	shift := gap.Mul(n.Weight.Div(total))
	between := m.Weight.Mul(shift).Mul(gap)
	return Moments{Weight: total, Mean: m.Mean.Add(shift), Squares: m.Squares.Add(n.Squares).Add(between)}
}
