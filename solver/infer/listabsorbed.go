package infer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/pass"
)

// absorbedList lists the model's kth effect.
func (f *Fit) absorbedList(k int) *EffectList {
	e := f.estimate
	columns := e.Model.Formula.Effects[k]
	l := &EffectList{Name: columns.String(), Columns: slices.Clone(columns), Terms: []string{design.InterceptName}}
	switch {
	case e.Rows == 0:
	case e.StoredEffects() == nil:
		labels, effect := e.LabelEffects()
		l.Levels = len(labels)
		l.key = func(i int) string { return design.GroupKey(labels[i]) }
		l.effects = func(i int) (_, _ []float64) { return []float64{effect(i)}, nil }
	default:
		index, values := e.EffectIndex(k), f.storedEffects()[k]
		l.Levels = index.Levels
		l.key = func(i int) string { return index.Key(index.Sorted(i)) }
		l.effects = func(i int) (_, _ []float64) { return []float64{values[index.Sorted(i)]}, nil }
	}
	return l
}

// findEffects returns, by effect and level, those that passes found. A fit does so once, when first asked.
func (f *Fit) findEffects() []estimate.Floats {
	n := normaliser{f.estimate.StoredEffects(), f.estimate.EffectIndex}
	values := f.estimate.EffectValues()
	n.normalise(values)
	n.dropEmpty(values)
	for _, escape := range slices.Backward(f.separation().Escapes) { // the first to move a level has the last word
		f.markEscaping(values, n, escape)
	}
	return values
}

// markEscaping takes the estimates from the levels that an escape moves. They are infinite if it moves
// nothing but levels whose rows it separates, and have no known sign if it takes a slope along.
func (f *Fit) markEscaping(values []estimate.Floats, n normaliser, escape pass.Coefficients) {
	if len(escape.Effects) == 0 {
		return
	}
	moves := make([]estimate.Floats, len(escape.Effects))
	for k := range moves {
		moves[k] = slices.Clone(escape.Effects[k])
	}
	floats.AddConst(f.estimate.Plain(escape.Columns)[0].Hi, moves[0])
	movesSlopes := len(escape.Columns) > 1 && slices.ContainsFunc(escape.Columns[1:], func(x dd.Float) bool { return x.Hi != 0 })
	switch {
	case movesSlopes:
		n.normalise(moves)
		setMoved(values, moves, math.NaN())
	case n.movesOnlyEmpty(moves):
		setMoved(values, moves, math.Inf(1))
	}
}

// setMoved gives each level that moves a size, with the sign of its move.
func setMoved(values, moves []estimate.Floats, size float64) {
	for k := range moves {
		for level, move := range moves[k] {
			if math.Abs(move) > pass.LeastEscape {
				values[k][level] = math.Copysign(size, move)
			}
		}
	}
}

// A normaliser chooses among the values of several effects that give every row the same sum. Each later
// effect is 0 at its first level, and the first effect holds the intercept. Two effects have such a
// reference in each set of levels that rows connect.
type normaliser struct {
	effects []estimate.Effect
	index   func(k int) *estimate.LevelIndex
}

// set names the levels that rows connect with this one. Among more than two effects it is not known.
func (n normaliser) set(k, level int) float64 {
	if len(n.effects) > 2 {
		return 0
	}
	return math.Abs(n.effects[k].Null[level])
}

func (n normaliser) normalise(values []estimate.Floats) {
	for k := 1; k < len(values); k++ {
		shifts := map[float64]float64{}
		for set, reference := range n.references(k) {
			shifts[set] = values[k][reference]
		}
		for level := range values[k] {
			values[k][level] -= shifts[n.set(k, level)]
		}
		for level := range values[0] {
			values[0][level] += shifts[n.set(0, level)]
		}
	}
}

// references returns the kth effect's first level in each set.
func (n normaliser) references(k int) map[float64]int {
	references := map[float64]int{}
	for i := n.effects[k].Levels - 1; i >= 0; i-- {
		if level := n.index(k).Sorted(i); !n.effects[k].IsEmpty(level) {
			references[n.set(k, level)] = level
		}
	}
	return references
}

func (n normaliser) dropEmpty(values []estimate.Floats) {
	for k := range values {
		for level := range values[k] {
			if n.effects[k].IsEmpty(level) {
				values[k][level] = math.NaN()
			}
		}
	}
}

func (n normaliser) movesOnlyEmpty(moves []estimate.Floats) bool {
	for k := range moves {
		for level, move := range moves[k] {
			if math.Abs(move) > pass.LeastEscape && !n.effects[k].IsEmpty(level) {
				return false
			}
		}
	}
	return true
}
