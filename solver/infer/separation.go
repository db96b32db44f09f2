package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/multipass"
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

// limit returns the prediction of a row that goes with the separated ones.
func (s *scorer) limit() (value float64, ok bool) {
	separated := s.fit.separation()
	if _, broken := s.Breaks(separated.relations); broken {
		return 0, false
	}
	if s.Along(nil, separated.Islands) != 0 { // an escape may shift a whole island, which says nothing of a row between two
		return 0, false
	}
	for _, escape := range separated.Escapes {
		if limit := pass.Limit(s.design.Spec().Loss, s.Along(escape.Columns, escape.Effects)); !math.IsNaN(limit) {
			return limit, finite(limit)
		}
	}
	return 0, false
}

// divergent returns the columns whose coefficients have no finite limit.
func (s *summariser) divergent() (columns []int) {
	e := s.estimate
	if e.Shrinks {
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
	nan, n, first := math.NaN(), len(s.Coefficients), s.estimate.FirstListed()
	var names []string
	divergent := s.divergent()
	for _, column := range divergent {
		j := column - first
		names = append(names, s.Coefficients[j].Name)
		s.Coefficients[j] = s.coefficient(s.Coefficients[j].Name, nan, nan)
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
	s.Notes.Add(design.NoteSeparated, "the terms predict the response exactly in %d of the rows, which were left out, so there is no finite estimate of %s%s",
		s.SeparatedRows, design.List(names), advice)
}
