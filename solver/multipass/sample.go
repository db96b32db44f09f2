package multipass

import (
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/order"
	"example.com/gramian/solver/pass"
)

// residualSample is both the want and the totals of a pass that lists the rows' residuals, in any order.
// Each has its frequency times its decay as its weight.
type residualSample struct {
	order.Sample
	kind   residualKind
	filled atomic.Int64
}

// residualKind says what a sample makes of a residual.
type residualKind int

const (
	asTheyAre residualKind = iota // with their precisions in their weights
	byPrecision
	standardSizes // |residual|·√precision
)

// newSample has room for each of the fitter's rows. It can be collected again and again.
func (f *fitter) newSample(kind residualKind) *residualSample {
	s := &residualSample{kind: kind}
	s.Values = make([]float64, f.plain.Rows)
	if spec := f.plan.Design.Spec(); spec.FrequencyWeights || f.repeats() || f.selected.Decayed() || kind == asTheyAre {
		s.Weights = make([]float64, f.plain.Rows)
	}
	return s
}

// collect makes a pass at some coefficients. It scales the weights to add up to n.
func (f *fitter) collect(s *residualSample, at pass.Coefficients) error {
	s.filled.Store(0)
	if _, err := pass.Run[*residualSample](f.ctx, f.source, f.at(at, nil), s); err != nil || !f.selected.Decayed() {
		return err
	}
	floats.Scale(f.plain.N/floats.Sum(s.Weights), s.Weights)
	return nil
}

func (*residualSample) Bytes(*pass.Pass) int64 { return 0 }

func (s *residualSample) Start(*pass.Pass) pass.Totals { return s }

func (*residualSample) Add(pass.Totals) {}

func (s *residualSample) Held() int64 { return 8 * int64(len(s.Values)+len(s.Weights)) }

func (s *residualSample) AddRows(b *pass.Block) {
	some := s.kind.of(b, s.Weights != nil)
	at := min(int(s.filled.Add(int64(len(some.Values))))-len(some.Values), len(s.Values))
	copy(s.Values[at:], some.Values)
	if s.Weights != nil {
		copy(s.Weights[at:], some.Weights)
	}
}

// of returns the residuals of a block's selected rows. Their weights hold anything unless they are asked for.
func (k residualKind) of(b *pass.Block, weighted bool) order.Sample {
	values, weights := k.residuals(b), b.Floats()
	if weighted {
		for i := range weights {
			weights[i] = b.Frequency(i) * b.Decay(i)
			if k == asTheyAre {
				weights[i] *= b.Precision(i)
			}
		}
	}
	if b.Weights != nil {
		kept := 0
		for i, weight := range b.Weights {
			if weight > 0 {
				values[kept], weights[kept] = values[i], weights[i]
				kept++
			}
		}
		values, weights = values[:kept], weights[:kept]
	}
	return order.Sample{Values: values, Weights: weights}
}

func (k residualKind) residuals(b *pass.Block) []float64 {
	values := floats.SubTo(b.Floats(), b.Targets, b.Evaluated().Linear)
	if k == standardSizes {
		for i, residual := range values {
			values[i] = math.Abs(residual)
		}
	}
	switch {
	case b.Precisions == nil:
	case k == byPrecision:
		floats.Mul(values, b.Precisions)
	case k == standardSizes:
		for i, precision := range b.Precisions {
			values[i] *= math.Sqrt(precision)
		}
	}
	return values
}

// quantile is R's, of n values in all. It reorders the sample.
func (s *residualSample) quantile(n, probability float64) float64 {
	q, _ := formula.QuantilesByRank(max(int(math.Round(n)), 1), []float64{probability}, func(rank int) float64 {
		value, _ := s.Reach(float64(rank) + 0.5)
		return value
	})
	return q[0]
}
