package infer

import (
	"math"
	"slices"
	"sync"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/note"
)

// RandomEffect says how the levels of a grouping factor vary.
type RandomEffect struct {
	Name    string
	Levels  int
	Terms   []string
	StdDevs []float64
	// Correlations are the lower triangle, by column, or nil for terms that are uncorrelated.
	Correlations []float64
}

func (s *summariser) listRandomEffects() {
	e := s.estimate
	for k, t := range e.Model.Random {
		factor := e.Mixed.Variances[k]
		covariance := func(i, j int) (total float64) {
			for _, row := range factor {
				total += e.Mixed.Scale * row[i] * row[j]
			}
			return total
		}
		effect := RandomEffect{Name: t.Grouping.String(), Levels: e.Mixed.Indexes[k].Levels, Terms: namesOf(e.Random[k])}
		for j := range effect.Terms {
			effect.StdDevs = append(effect.StdDevs, math.Sqrt(covariance(j, j)))
		}
		for j := 0; j < len(effect.Terms) && !t.Uncorrelated; j++ {
			for i := j + 1; i < len(effect.Terms); i++ {
				effect.Correlations = append(effect.Correlations, max(-1, min(covariance(i, j)/effect.StdDevs[i]/effect.StdDevs[j], 1)))
			}
		}
		s.RandomEffects = append(s.RandomEffects, effect)
		if len(factor) < len(effect.Terms) {
			s.noteSingular(effect)
		}
	}
}

func namesOf(columns []estimate.Column) []string {
	names := make([]string, len(columns))
	for j := range columns {
		names[j] = columns[j].Name
	}
	return names
}

func (s *summariser) noteSingular(effect RandomEffect) {
	var constant []string
	for j, stdDev := range effect.StdDevs {
		if stdDev == 0 {
			constant = append(constant, effect.Terms[j])
		}
	}
	if constant != nil {
		s.Notes.Add(note.Singular, "the levels of %s differ in %s no more than chance would make them, so that variance is 0, as if the model did not have it",
			effect.Name, note.JoinNames(constant))
		return
	}
	s.Notes.Add(note.Singular, "the random effects of %s vary in fewer ways than they have terms, as when a correlation is 1 or -1; "+
		"the fit holds, and one with fewer slopes, or with || for |, is simpler", effect.Name)
}

// randomList has the effects of all the terms of one grouping, side by side.
func (f *Fit) randomList(first int) *EffectList {
	e := f.estimate
	grouping := e.Model.Random[first].Grouping
	list := &EffectList{Name: grouping.String(), Columns: grouping}
	var terms []int
	for k, t := range e.Model.Random {
		if slices.Equal(t.Grouping, grouping) {
			terms, list.Terms = append(terms, k), append(list.Terms, namesOf(e.Random[k])...)
		}
	}
	if e.Mixed == nil {
		return list
	}
	index, combinations := e.Mixed.Indexes[first], sync.Pool{New: func() any { return e.Mixed.Posterior.NewCombination() }}
	list.Levels, list.key = index.Levels, func(i int) string { return index.Key(index.Sorted(i)) }
	list.effects = func(i int) (estimates, stdErrors []float64) {
		combination := combinations.Get().(*estimate.Combination)
		defer combinations.Put(combination)
		for _, k := range terms {
			level, unit := e.Mixed.Indexes[k].Find(list.key(i)), make([]float64, len(e.Random[k]))
			estimates = append(estimates, e.Mixed.Effects[k][level*len(unit):][:len(unit)]...)
			for j := range unit {
				clear(unit)
				unit[j] = 1
				combination.Reset(nil)
				combination.Add(k, level, unit)
				stdErrors = append(stdErrors, math.Sqrt(e.Mixed.Scale*combination.ConditionalVariance()))
			}
		}
		return estimates, stdErrors
	}
	return list
}
