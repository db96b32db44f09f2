package estimate

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// A Form is what Rows computes of a row, written out: a constant, a multiple of
// each centred column, and a number for the row's level of each absorbed effect.
type Form struct {
	Constant float64
	Columns  []float64
	Effects  []Floats // in the order of EffectKeys
}

// Picks yields each variable of a column, with the index of its power less one, its basis column or its key.
func (c *Column) Picks() iter.Seq2[int, int] {
	return func(yield func(variable, index int) bool) {
		for _, p := range c.picks {
			if !yield(p.variable, p.index) {
				return
			}
		}
	}
}

// Centre returns what a column takes off one of its variables.
func (c *Coding) Centre(column *Column, v int) float64 { return c.Centres[v].Of(column.address.Cell) }

// Divisor returns what scale() divides a column by.
func (c *Coding) Divisor(column *Column) float64 { return c.divisor(column.monomial) }

// EffectKeys returns the GroupKeys of the levels of each absorbed effect.
func (e *Estimate) EffectKeys() (keys [][]string) {
	for _, effect := range e.StoredEffects() {
		keys = append(keys, SplitKeys(effect.Keys))
	}
	if keys != nil || !e.Model.Absorbs() {
		return keys
	}
	labels := make([]string, len(e.Absorbed.labels))
	for i, label := range e.Absorbed.labels {
		labels[i] = design.GroupKey(label)
	}
	return [][]string{labels}
}

// WithoutCentres returns as much of e as gives values, in the columns that EvaluateWithPrior starts from.
func (e *Estimate) WithoutCentres() *Estimate {
	system, plain := *e.System, *e
	system.Coding = e.plainCoding()
	plain.System, plain.Centred = &system, e.Plain(e.Centred)
	return &plain
}

// FittedForm is Rows.Fitted, without offsets and random effects.
func (e *Estimate) FittedForm() Form {
	f := e.movedForm(append(slices.Clip(e.Centred), dd.New(-1)))
	f.Constant += e.ResponseCentre()
	return f
}

// movedForm returns a combination of the columns, as the absorbed effects move those and the response.
func (e *Estimate) movedForm(combination []dd.Float) Form {
	f := Form{Columns: linalg.Rounded(combination, len(combination))[:len(e.Columns)]}
	a := &e.Absorbed
	if len(a.labels) > 0 {
		values := make(Floats, len(a.labels))
		for i := range values {
			values[i] = linalg.Dot(combination, a.shifts[i*len(combination):]).Hi
		}
		f.Effects = []Floats{values}
	}
	if a.stored == nil {
		return f
	}
	f.Constant = linalg.Dot(combination[1:], a.stored.means[1:]).Hi
	for _, effect := range a.stored.Each {
		values := make(Floats, effect.Levels)
		for level := range values {
			var total dd.Float
			for j := 1; j < len(combination); j++ {
				total = total.Sub(combination[j].Scale(effect.Values[level*(len(a.stored.Scales)-1)+a.stored.columns[j]-1]))
			}
			values[level] = total.Hi
		}
		f.Effects = append(f.Effects, values)
	}
	return f
}

// BreachForm is Rows.Breaches as one form, however many relations there are: each has
// an arbitrary weight, so that the misses of several do not cancel. A row breaks
// some if its value is over BreachTolerance times the scale and the sizes of its own terms.
func (e *Estimate) BreachForm(relations [][]dd.Float) (f Form, scale float64) {
	if len(relations) == 0 {
		return Form{}, 0
	}
	const (
		exactWeight = 1e30 // for a column that was always 0, in which any value is a miss
		rounding    = 1e-20
	)
	random, zeros := rand.New(rand.NewPCG(1, 1)), make([]dd.Float, len(e.Columns))
	combination := make([]dd.Float, len(e.Columns)+1)
	for _, null := range relations {
		own, weight := e.roundingScale(null, zeros), exactWeight*(1+random.Float64())
		if own > 0 {
			weight /= exactWeight * own
		}
		scale += weight * own
		for j, x := range null {
			if part := math.Abs(x.Hi) * e.rowScale(j); part == 0 || part > rounding*own {
				combination[j] = combination[j].Add(x.Scale(weight))
			}
		}
	}
	return e.movedForm(combination), scale
}

// BreachTolerance goes with BreachForm.
const BreachTolerance = estimableTolerance

// GapForm is 0 for a row unless it is Disconnected.
func (e *Estimate) GapForm() (f Form) {
	for k, effect := range e.StoredEffects() {
		gaps := make(Floats, effect.Levels)
		copy(gaps, effect.Null)
		for level := range gaps {
			if effect.IsEmpty(level) {
				gaps[level] = 1e9 * float64(k+1) // which no other level cancels
			} else if math.Abs(gaps[level]) < 1e-9 {
				gaps[level] = 0
			}
		}
		f.Effects = append(f.Effects, gaps)
	}
	return f
}
