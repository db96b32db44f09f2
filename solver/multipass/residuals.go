package multipass

import (
	"math"
	"sync/atomic"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/order"
)

// newSample has room for a value of each of the group's rows, with its frequency.
func (g *group) newSample() order.Sample {
	s := order.Sample{Values: make([]float64, g.Rows)}
	if g.frequency() {
		s.Weights = make([]float64, g.Rows)
	}
	return s
}

// sampleBytes is the size of a newSample.
func (g *group) sampleBytes() int64 {
	if g.frequency() {
		return 16 * g.Rows
	}
	return 8 * g.Rows
}

// collect makes a pass, and fills s with a function of each row's residual and precision.
func (g *group) collect(s order.Sample, w []float64, value func(residual, precision float64) float64) error {
	var filled atomic.Int64
	return g.visit(1, func(b *block) {
		at := int(filled.Add(int64(b.Rows))) - b.Rows
		for i, r := range b.residuals(w) {
			s.Values[at+i] = value(r, g.precision(b, i))
		}
		if s.Weights != nil {
			copy(s.Weights[at:], b.weights)
		}
	})
}

// quantileOf is R's, of n values in all. It reorders the sample.
func quantileOf(s order.Sample, n, probability float64) float64 {
	q, _ := formula.QuantilesByRank(max(int(math.Round(n)), 1), []float64{probability}, func(rank int) float64 {
		value, _ := s.Reach(float64(rank) + 0.5)
		return value
	})
	return q[0]
}
