package estimate

import (
	"context"
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Test is a χ², or an F if it has a ResidualDF. The Statistic is NaN if the rows give none.
type Test struct{ Statistic, DF, ResidualDF float64 }

// Sargan tests that the instruments agree: it is n times the share of the
// residuals that they explain. That takes more of them than the fit needs.
func (e *Estimate) Sargan() Test {
	p := e.projection
	t := Test{Statistic: math.NaN(), DF: float64(len(p.basis) - e.Factor.Rank())}
	residualDF := e.N - float64(len(p.basis)+e.Absorbed.ExtraLevels())
	if t.DF > 0 && residualDF > 0 && e.RSS.Hi > 0 {
		explained := p.coordinatesOf(e.Residual(e.Centred))
		t.Statistic = e.N * linalg.Dot(explained, explained).Div(e.RSS).Hi
	}
	return t
}

// WuHausman tests that least squares would have done: it is the F of adding
// to its columns what the instruments leave of the instrumented ones.
func (s *System) WuHausman(ctx context.Context) (Test, error) {
	// The columns that have estimates, then their residuals, and the response last.
	var combinations, residuals [][]dd.Float
	var scales, residualScales []float64
	for _, j := range s.Factor.Kept {
		combinations, scales = append(combinations, s.alone(j)), append(scales, s.Scales[j])
		if s.endogenous(s.Columns[j]) {
			residuals, residualScales = append(residuals, s.unexplained(s.alone(j)[:len(s.Columns)])), append(residualScales, s.Scales[j])
		}
	}
	columns, response := len(combinations), len(s.Columns)
	combinations = append(append(combinations, residuals...), s.alone(response))
	gram := s.gramOfSparse(combinations)
	factor, err := linalg.Factorize(ctx, gram, append(scales, residualScales...))
	if err != nil {
		return Test{}, err
	}
	var added dd.Float
	t, left := Test{Statistic: math.NaN()}, s.Gram.At(response, response)
	for k, x := range factor.Project(gram.Row(gram.N - 1)) {
		left = left.Sub(x.Mul(x))
		if factor.Kept[k] >= columns {
			added, t.DF = added.Add(x.Mul(x)), t.DF+1
		}
	}
	t.ResidualDF = s.N - float64(factor.Rank()+s.Absorbed.ExtraLevels())
	if t.DF > 0 && t.ResidualDF > 0 && math.Sqrt(left.Hi) > s.Rounding(s.alone(response)) {
		t.Statistic = added.Div(left).Hi * t.ResidualDF / t.DF
	}
	return t, nil
}

// alone returns the combination that is one column of the Gram matrix.
func (s *System) alone(column int) []dd.Float {
	combination := make([]dd.Float, s.Gram.N)
	combination[column] = dd.New(1)
	return combination
}

// gramOfSparse returns the products of some combinations, at a cost that follows their entries that are not 0.
func (s *System) gramOfSparse(combinations [][]dd.Float) linalg.Symmetric {
	gram, entries := linalg.NewSymmetric(len(combinations)), make([][]int, len(combinations))
	for i, x := range combinations {
		products := make([]dd.Float, s.Gram.N)
		for j, weight := range x {
			if weight.Hi != 0 {
				entries[i] = append(entries[i], j)
				linalg.AddScaled(products, weight, s.Gram.Column(j))
			}
		}
		for k, y := range combinations[:i+1] {
			var product dd.Float
			for _, j := range entries[k] {
				product = product.Add(y[j].Mul(products[j]))
			}
			gram.Set(i, k, product)
		}
	}
	return gram
}
