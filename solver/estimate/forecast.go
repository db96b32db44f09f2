package estimate

import (
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Errors is the weighted totals of some rows' errors, actual less predicted,
// and of their squares. Both are NaN if a row cannot be predicted.
type Errors struct{ Total, Squares float64 }

var unpredictable = Errors{math.NaN(), math.NaN()}

// Forecast returns the errors of predicting a part's rows. They are a linear
// and a quadratic form of its sum, so the rows themselves are not needed.
func (e *Estimate) Forecast(part Part) Errors {
	for _, v := range e.Model.Regressors {
		if !e.Design.Variables[v].Role.Keyed() {
			continue
		}
		for _, key := range part.Sum.Levels(v, 0) {
			if _, seen := e.levels[v].index[key]; !seen {
				return unpredictable
			}
		}
	}
	level, seen := e.Absorbed.Level(part.Label)
	if e.Model.Absorbs() && !seen {
		return unpredictable
	}
	return e.errorsOf(part.Sum, level)
}

// errorsOf takes rows of one absorbed level, if the model has those.
func (e *Estimate) errorsOf(rows *sum.Sum, level AbsorbedLevel) Errors {
	rows = rows.CentredAt(e.Centres)
	gram := e.GramOf(rows)
	var scales []float64
	for _, null := range e.Relations {
		if scales == nil {
			scales = e.scalesOf(rows)
		}
		bound := 0.0
		for j, x := range null {
			bound += math.Abs(x.Hi) * max(scales[j], e.Scales[j]*math.Sqrt(rows.Weight()/e.Weight))
		}
		if math.Sqrt(gram.Quadratic(level.shifted(null)).Hi) > estimableTolerance*bound {
			return unpredictable
		}
	}
	residual := level.shifted(e.Residual(e.Centred))
	return Errors{Total: linalg.Dot(residual, e.columnTotals(rows, gram)).Hi, Squares: max(gram.Quadratic(residual).Hi, 0)}
}

// columnTotals returns each column's product with the intercept, which the model may not have.
func (c *Coding) columnTotals(rows *sum.Sum, gram linalg.Symmetric) []dd.Float {
	if c.FirstSlope() == 1 {
		return gram.Column(0)
	}
	addresses := []sum.Address{{Block: design.Block{Term: design.InterceptTerm}}}
	for _, column := range c.gramColumns() {
		addresses = append(addresses, column.address)
	}
	withIntercept := rows.Gram(addresses)
	c.divideByScales(withIntercept, 1)
	return withIntercept.Column(0)[1:]
}
