package estimate

import (
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// An absorbed level's effect is what it fits of the response, less what it fits of the reported slopes' sum.

// slopeResidual returns the combination of columns and response that the reported slopes leave
// over, and the constant that the centres of those hide.
func (e *Estimate) slopeResidual() (combination []dd.Float, constant dd.Float) {
	slopes := slices.Clone(e.Reported)
	slopes[0] = dd.Float{}
	combination = e.Residual(e.centred(slopes))
	constant, combination[0] = combination[0].Add(dd.New(e.ResponseCentre())), dd.Float{}
	return combination, constant
}

// LabelEffects returns the absorbed labels, in order, and a function that gives the ith one's effect.
func (e *Estimate) LabelEffects() (labels []string, effect func(i int) float64) {
	a, width := e.Absorbed, e.Gram.N
	combination, constant := e.slopeResidual()
	grand := constant.Add(linalg.Dot(combination, means(e.Gram)))
	return a.labels, func(i int) float64 { return grand.Sub(linalg.Dot(combination, a.shifts[i*width:])).Hi }
}

// StoredEffects returns those that passes found, or nil.
func (e *Estimate) StoredEffects() []Effect {
	if e.Absorbed.stored == nil {
		return nil
	}
	return e.Absorbed.stored.Each
}

// EffectIndex returns that of the kth of those.
func (e *Estimate) EffectIndex(k int) *LevelIndex { return e.Absorbed.stored.indexes[k] }

// EffectValues returns the effect of each level of the StoredEffects. Only their sums within a row mean anything.
func (e *Estimate) EffectValues() []Floats {
	stored := e.Absorbed.stored
	combination, constant := e.slopeResidual()
	values, width := make([]Floats, len(stored.Each)), len(stored.Scales)-1
	for k, effect := range stored.Each {
		values[k] = make(Floats, effect.Levels)
		for level := range values[k] {
			total := constant
			for j := 1; j < len(combination); j++ {
				total = total.Add(combination[j].Scale(effect.Values[level*width+stored.columns[j]-1]))
			}
			values[k][level] = total.Hi
		}
		constant = dd.Float{}
	}
	return values
}

// IsEmpty reports whether all of a level's rows were left out.
func (e *Effect) IsEmpty(level int) bool {
	if len(e.Weights) == e.Levels {
		return !(e.Weights[level] > 0)
	}
	return math.IsNaN(e.Null[level])
}
