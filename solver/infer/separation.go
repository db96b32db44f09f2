package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/pass"
)

// separation is what a fit knows of the rows that it left out. Their columns
// are aliased in its system, but unlike other aliased columns they are not at 0:
// they are on their way to infinity. The zero value is for a fit of all its rows.
type separation struct {
	multipass.Separation
	relations [][]dd.Float // of the columns that are aliased in all the rows
}

// newSeparation takes a record's, which may be nil, and the system of all the rows.
func newSeparation(found *multipass.Separation, all *estimate.System, record *multipass.Record) (separation, error) {
	if found == nil {
		return separation{}, nil
	}
	for _, escape := range found.Escapes {
		if !escapeFits(escape, all, record.EffectsOf(all.Design, all.Model)) {
			return separation{}, damaged("its separated rows")
		}
	}
	if found.Islands != nil && !islandsFit(found.Islands, record.EffectsOf(all.Design, all.Model)) {
		return separation{}, damaged("its separated rows")
	}
	if slices.ContainsFunc(found.Columns, func(j int) bool { return j < 0 || j >= len(all.Columns) }) {
		return separation{}, damaged("its separated rows")
	}
	s := separation{Separation: *found}
	if !all.Model.Absorbs() {
		s.relations = all.Factor.Relations().Null
	}
	return s, nil
}

func escapeFits(escape pass.Coefficients, s *estimate.System, effects *estimate.Effects) bool {
	if len(escape.Effects) == 0 {
		return len(escape.Columns) == len(s.Columns)
	}
	return effects != nil && slices.EqualFunc(escape.Effects, effects.Each, onePerLevel)
}

func islandsFit(islands []estimate.Floats, effects *estimate.Effects) bool {
	return effects != nil && len(effects.Each) > 1 && slices.EqualFunc(islands, effects.Each[:2], onePerLevel)
}

func onePerLevel(values estimate.Floats, e estimate.Effect) bool { return len(values) == e.Levels }

func (f *Fit) separation() separation {
	if f.loss == nil {
		return separation{}
	}
	return f.loss.separation
}

func (s separation) hasAliased(column int) bool {
	_, found := slices.BinarySearch(s.Columns, column)
	return found
}

// limit returns the prediction of the block's ith row if it goes with the separated ones, and else NaN.
func (s *scorer) limit(i int) float64 {
	if s.limits == nil {
		s.limits = s.findLimits()
	}
	return s.limits[i]
}

func (s *scorer) findLimits() []float64 {
	separated, limits := s.fit.separation(), s.scratch.Filled(len(s.answered), math.NaN())
	if len(separated.Escapes) == 0 {
		return limits
	}
	for _, escape := range separated.Escapes {
		for i, move := range s.Along(escape.Columns, escape.Effects) {
			if math.IsNaN(limits[i]) {
				limits[i] = pass.Limit(s.design.Spec().Loss, move)
			}
		}
	}
	breaches := s.Breaches(separated.relations)
	// An escape may shift a whole island, which says nothing of a row between two.
	for i, between := range s.Along(nil, separated.Islands) {
		if between != 0 || breaches.Of(i) != nil {
			limits[i] = math.NaN()
		}
	}
	return limits
}

// divergent returns the columns whose coefficients have no finite limit.
func (s *summariser) divergent() (columns []int) {
	e := s.estimate
	if e.Shrinks && !e.OnlyBounds {
		return nil
	}
	diverges := make([]bool, len(e.Columns))
	for i, j := range e.Factor.Aliased {
		if !s.separation().hasAliased(j) {
			continue
		}
		diverges[j] = true
		noise := e.AliasRounding(i)
		for k, x := range s.reporter.Null[i][:j] {
			if x.Hi != 0 && !diverges[k] && s.loadings[k] != nil {
				diverges[k] = math.Abs(x.Hi) > noise(s.loadings[k])
			}
		}
	}
	for j := range diverges {
		if diverges[j] && j >= e.FirstListed() {
			columns = append(columns, j)
		}
	}
	return columns
}

// describeSeparation takes the estimates from the coefficients that diverge, and says why.
func (s *summariser) describeSeparation() {
	s.SeparatedRows = s.separation().Rows
	if s.SeparatedRows == 0 {
		return
	}
	nan, n, listed := math.NaN(), len(s.Coefficients), s.listed()
	var names []string
	divergent := s.divergent()
	for _, column := range divergent {
		names = design.JoinLevels(names, []string{s.columnName(column)})
		j, ok := slices.BinarySearch(listed, column)
		if !ok {
			continue
		}
		s.Coefficients[j] = s.coefficient(s.Coefficients[j].Name, nan, nil)
		if s.CovarianceMatrix == nil {
			continue
		}
		for k := range n {
			s.CovarianceMatrix[j*n+k], s.CovarianceMatrix[k*n+j] = nan, nan
		}
	}
	if slices.ContainsFunc(s.separation().Escapes, func(e pass.Coefficients) bool { return e.LargestEffects() > pass.LeastEscape }) {
		names = append(names, "some effects of "+s.estimate.Model.EffectNames())
	}
	advice := ""
	if s.estimate.FirstSlope() == 1 && slices.Contains(divergent, 0) {
		advice = "; if those rows are a reference level's, choose another with factor(column, ref=…)"
	}
	s.Notes.Add(note.Separated, "the terms predict the response exactly in %d of the rows, which were left out, so there is no finite estimate of %s%s",
		s.SeparatedRows, note.JoinNames(names), advice)
}
