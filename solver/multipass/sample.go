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
	asTheyAre residualKind = iota
	byPrecision
	standardSizes // |residual|·√precision
)

// newSample has room for each of the fitter's rows. It can be collected again and again.
func (f *fitter) newSample(kind residualKind) *residualSample {
	s := &residualSample{kind: kind}
	s.Values = make([]float64, f.plain.Rows)
	if f.plan.Design.Spec().FrequencyWeights || f.selected.Decayed() {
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
	rows, values, weights := b.Evaluated(), b.Floats()[:0], b.Floats()[:0]
	for i := range b.Len() {
		if rows.Weight(i) == 0 {
			continue
		}
		value := rows.Residual(i)
		switch s.kind {
		case byPrecision:
			value *= rows.Precision(i)
		case standardSizes:
			value = math.Abs(value) * math.Sqrt(rows.Precision(i))
		}
		values = append(values, value)
		if s.Weights != nil {
			weights = append(weights, b.Frequency(i)*b.Decay(i))
		}
	}
	at := min(int(s.filled.Add(int64(len(values))))-len(values), len(s.Values))
	copy(s.Values[at:], values)
	if s.Weights != nil {
		copy(s.Weights[at:], weights)
	}
}

// quantile is R's, of n values in all. It reorders the sample.
func (s *residualSample) quantile(n, probability float64) float64 {
	q, _ := formula.QuantilesByRank(max(int(math.Round(n)), 1), []float64{probability}, func(rank int) float64 {
		value, _ := s.Reach(float64(rank) + 0.5)
		return value
	})
	return q[0]
}
