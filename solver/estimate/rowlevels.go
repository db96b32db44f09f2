package estimate

import (
	"math"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/kernel"
)

// labelShifts returns how the rows' partition labels move each column and the response.
func (r *Rows) labelShifts(f *design.Frame, run design.Run) []kernel.Wide {
	e, shifts := r.estimate, r.newShifts()
	r.levelLeverages = r.own.scratch.Zeros(r.own.rows)
	for i := range r.own.rows {
		label := f.PartKey(run.From + i).Label
		level, ok := e.Absorbed.Level(label)
		if !ok && label != "" {
			other := e.Absorbed.like(label)
			if !other.Certain {
				r.Unseen.note(i, r.own.rows, &UnseenLevel{e.Model.Formula.Effects[0][0], label, other.Key})
				continue
			}
			level, _ = e.Absorbed.Level(other.Key)
		}
		r.levelLeverages[i] = level.Leverage
		for j := range min(len(shifts), len(level.Shift)) {
			shifts[j].Set(i, level.Shift[j])
		}
	}
	return shifts
}

// effectShifts is labelShifts for the effects that passes found.
func (r *Rows) effectShifts(f *design.Frame, run design.Run) []kernel.Wide {
	stored, shifts := r.estimate.Absorbed.stored, r.newShifts()
	for k := range stored.Each {
		r.levels = append(r.levels, r.findLevels(f, run, k))
	}
	fitted, width := r.own.constant(dd.Float{}), len(stored.Scales)-1
	for j := 1; j < len(shifts); j++ {
		shifts[j] = r.own.constant(stored.means[j])
		for k, levels := range r.levels {
			values := stored.Each[k].Values[stored.columns[j]-1:]
			for i, level := range levels {
				fitted.High[i] = values[int(level)*width]
			}
			shifts[j].AddScaled(dd.New(-1), fitted)
		}
	}
	r.connect()
	return shifts
}

// findLevels returns the rows' levels of the kth effect. A row that has none gets the first.
func (r *Rows) findLevels(f *design.Frame, run design.Run, k int) []int32 {
	columns := r.estimate.Model.Formula.Effects[k]
	return r.estimate.Absorbed.stored.indexes[k].findRows(f, run, columns, func(i int, key, like string) int32 {
		r.Unseen.note(i, r.own.rows, unseenLevel(columns, "^", key, like))
		return 0
	})
}

// findRows returns the levels that a run has in some columns, or 0 for a row with a fault.
// It asks for that of a key which it lacks, and gives any that may be another spelling of it.
func (x *LevelIndex) findRows(f *design.Frame, run design.Run, columns []string, unseen func(i int, key, like string) int32) []int32 {
	levels := make([]int32, run.To-run.From)
	for i := range levels {
		if f.Fault(run.From+i).Kind != design.Sound {
			continue
		}
		key := f.EffectKey(columns, run.From+i)
		if level := x.Find(key); level >= 0 {
			levels[i] = int32(level)
		} else if other := x.like(key); other.Certain {
			levels[i] = int32(x.Find(other.Key))
		} else {
			levels[i] = unseen(i, key, other.Key)
		}
	}
	return levels
}

func unseenLevel(columns []string, separator, key, like string) *UnseenLevel {
	spell := func(key string) string { return strings.Join(design.GroupValues(key), separator) }
	return &UnseenLevel{strings.Join(columns, separator), spell(key), spell(like)}
}

// connect finds the rows whose effects have no known sum, and the leverages of an effect that is alone.
func (r *Rows) connect() {
	each := r.estimate.Absorbed.stored.Each
	r.levelLeverages, r.Disconnected = r.own.scratch.Filled(r.own.rows, math.NaN()), make([]bool, r.own.rows)
	if len(each) == 1 {
		for i, level := range r.levels[0] {
			weight := each[0].Weights[level]
			r.levelLeverages[i], r.Disconnected[i] = 1/weight-1/r.estimate.Weight, !(weight > 0) // the level is empty
		}
		return
	}
	for i := range r.Disconnected {
		null := 0.0
		for k := range each {
			null += each[k].Null[r.levels[k][i]]
		}
		r.Disconnected[i] = !effects.Connected(null)
	}
}
