package estimate

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// randomRows is what some rows have of a model's random terms.
type randomRows struct {
	columns [][]float64
	levels  [][]int32 // by term; negative for one that had no rows
}

// evaluateRandom takes a new level as one whose effects are 0, unless it may be another spelling of a fitted one.
func (r *Rows) evaluateRandom(f *design.Frame, run design.Run) {
	e := r.estimate
	var unseen UnseenLevels
	r.random.columns, unseen = e.RandomColumns(f, run, r.own.scratch)
	for i, level := range unseen {
		if level != nil {
			r.Unseen.note(i, r.own.rows, level)
		}
	}
	for k, t := range e.Model.Random {
		r.random.levels = append(r.random.levels, e.Mixed.Indexes[k].findRows(f, run, t.Grouping, func(i int, key, like string) int32 {
			if like != "" {
				r.Unseen.note(i, r.own.rows, unseenLevel(t.Grouping, ":", key, like))
			}
			return -1
		}))
	}
}

// HasNewLevel reports whether a row has a level of a random term that no fitted row had.
func (r *Rows) HasNewLevel(i int) bool {
	return slices.ContainsFunc(r.random.levels, func(levels []int32) bool { return levels[i] < 0 })
}

func (r *Rows) addRandomEffects(values kernel.Wide) {
	columns := r.random.columns
	for k, levels := range r.random.levels {
		width, effects := len(r.estimate.Random[k]), r.estimate.Mixed.Effects[k]
		for j, column := range columns[:width] {
			for i, level := range levels {
				if level >= 0 {
					values.Add(i, dd.Product(column[i], effects[int(level)*width+j]))
				}
			}
		}
		columns = columns[width:]
	}
}

// PosteriorVariances returns those of a mixed model's fitted values, over its Scale. A new level adds the variance of all levels.
func (r *Rows) PosteriorVariances() []float64 {
	e := r.estimate
	rank := e.Hat.Rank()
	loadings := r.own.scratch.Floats(r.own.rows * rank)
	variances := r.Whiten(loadings)
	combination, values := e.Mixed.Posterior.NewCombination(), make([]float64, len(r.random.columns))
	for i := range variances {
		combination.Reset(loadings[i*rank:][:rank])
		for j, column := range r.random.columns {
			values[j] = column[i]
		}
		first := 0
		for k, levels := range r.random.levels {
			combination.Add(k, int(levels[i]), values[first:])
			first += len(e.Random[k])
		}
		variances[i] = combination.Variance()
	}
	return variances
}

// randomErrors is errorsOf a part, whose label gives its levels of the random terms.
func (e *Estimate) randomErrors(part Part) Errors {
	keys, err := e.levelKeys()(part.Label)
	if err != nil || e.Mixed == nil {
		return unpredictable
	}
	residual := e.Residual(e.Centred)
	for k, key := range keys {
		effects := make([]float64, len(e.Random[k]))
		if level := e.Mixed.Indexes[k].Find(key); level >= 0 {
			copy(effects, e.Mixed.Effects[k][level*len(effects):])
		}
		for _, effect := range effects {
			residual = append(residual, dd.New(-effect))
		}
	}
	gram := e.withRandom()(part.Sum)
	return Errors{Total: linalg.Dot(residual, gram.Row(gram.N-1)).Hi, Squares: math.Max(gram.Quadratic(residual).Hi, 0)}
}
