package estimate

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Errors is the weighted totals of some rows' errors, actual less predicted,
// and of their squares. Both are NaN if a row cannot be predicted.
type Errors struct{ Total, Squares float64 }

var unpredictable = Errors{math.NaN(), math.NaN()}

// Forecast is the Errors of those of a part's rows that can be predicted, and
// that its sum can tell from the others. Its Squares alone may be NaN.
type Forecast struct {
	Errors
	Rows   int64
	Weight float64
	Unseen *UnseenLevel // one of those that the part has, if any
}

// Forecast predicts a part's rows. Their errors are a linear and a quadratic
// form of its sum, so the rows themselves are not needed.
func (e *Estimate) Forecast(part Part) Forecast {
	level, seen := e.Absorbed.Level(part.Label)
	if e.Model.Absorbs() && !seen {
		return Forecast{Unseen: &UnseenLevel{Column: e.Model.Formula.Effects[0][0], Level: part.Label}}
	}
	unseen, indicators, countable := e.unseenLevels(part.Sum)
	if unseen != nil && e.interceptPenalised { // a cold start, whose prior answers for new levels
		return Forecast{Errors: e.uncentred().errorsOf(part.Sum, level), Rows: part.Sum.Rows(), Weight: part.Sum.Weight()}
	}
	if !countable || unseen != nil && len(e.Model.Random) > 0 {
		return Forecast{Unseen: unseen}
	}
	errors := e.errorsOf(part.Sum, level, indicators...)
	if math.IsNaN(errors.Total) {
		return Forecast{Unseen: unseen}
	}
	if len(e.Model.Random) > 0 {
		errors = e.randomErrors(part)
	}
	f := Forecast{Errors: errors, Rows: part.Sum.Rows(), Weight: part.Sum.Weight(), Unseen: unseen}
	for _, indicator := range indicators {
		count := part.Sum.GramAt(e.Centres, []sum.Address{indicator}).At(0, 0).Hi // centred, it has every level but the references
		f.Rows, f.Weight = f.Rows-int64(math.Round(count)), f.Weight-count
	}
	return f
}

// unseenLevels returns the first of a sum's levels that the estimate lacks, and the
// indicators of them all. Those count their rows if they are of one factor, without weights.
func (e *Estimate) unseenLevels(rows *sum.Sum) (first *UnseenLevel, indicators []sum.Address, countable bool) {
	for _, index := range e.Model.Regressors {
		v := &e.Design.Variables[index]
		if !v.Role.Keyed() {
			continue
		}
		keys := slices.DeleteFunc(rows.Levels(index, 0), func(key string) bool {
			_, seen := e.levels[index].index[key]
			return seen
		})
		if len(keys) == 0 {
			continue
		}
		if first != nil {
			return first, nil, false
		}
		first = &UnseenLevel{Column: v.Input.Name(), Level: slices.Min(keys)}
		if v.Role != design.Factor || e.Design.Spec().Weights != "" {
			return first, nil, false
		}
		for _, key := range keys {
			indicators = append(indicators, sum.Address{Block: design.Block{Term: v.Anchor, Cell: design.GroupKey(key)}})
		}
	}
	return first, indicators, true
}

// errorsOf takes rows of one absorbed level, if the model has those. It leaves
// out the rows of some indicators, which have no weights.
func (e *Estimate) errorsOf(rows *sum.Sum, level AbsorbedLevel, without ...sum.Address) Errors {
	gram := e.GramOf(rows)
	var scales []float64
	for _, null := range e.Relations {
		if scales == nil {
			scales = e.scalesOf(rows.CentredAt(e.Centres))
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
	total, squares := linalg.Dot(residual, e.columnTotals(rows, gram)), gram.Quadratic(residual)
	if len(without) == 0 {
		return Errors{Total: total.Hi, Squares: max(squares.Hi, 0)}
	}
	products := e.gramAfter(rows, without)
	for i := range without {
		own := linalg.Dot(residual, products.Column(i)[len(without):])
		total, squares = total.Sub(own), squares.Sub(own.Mul(own))
		if products.At(i, i).Hi > 1 {
			squares = dd.New(math.NaN()) // a sum has the total of a level's errors, but not of their squares
		}
	}
	return Errors{Total: total.Hi, Squares: max(squares.Hi, 0)}
}

// columnTotals returns each column's product with the intercept, which the model may not have.
func (c *Coding) columnTotals(rows *sum.Sum, gram linalg.Symmetric) []dd.Float {
	if c.FirstSlope() == 1 {
		return gram.Column(0)
	}
	return c.gramAfter(rows, []sum.Address{{Block: design.Block{Term: design.InterceptTerm}}}).Column(0)[1:]
}

// gramAfter is GramOf with other columns first.
func (c *Coding) gramAfter(rows *sum.Sum, others []sum.Address) linalg.Symmetric {
	gram := rows.GramAt(c.Centres, slices.Concat(others, c.addresses))
	c.divideByScales(gram, len(others), c.gramColumns)
	return gram
}
