package infer

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"
)

func (s *summariser) noteLevels() {
	e := s.estimate
	for i, v := range e.Model.Variables {
		keys, written := e.Levels(v), e.Model.Formula.Variables[i]
		switch {
		case e.Design.Variables[v].Role != design.Factor || len(keys) == 0:
		case len(keys) == 1:
			s.Notes.Add(note.SingleLevel, "%v has the one level %q, so there is nothing to compare it with", written, keys[0])
		case written.Ref != "" && written.Ref != keys[0]:
			s.Notes.Add(note.ReferenceAbsent, "no row has the reference level %q of %v, so %q takes its place", written.Ref, written.Input, keys[0])
		}
		for _, level := range written.Omit {
			if len(keys) > 0 && !slices.Contains(keys, level) {
				s.Notes.Add(note.ReferenceAbsent, "no row has the reference level %q of %v", level, written.Input)
			}
		}
	}
}

// noteAliases says what the first few aliased columns are combinations of, and names the rest.
// The empty cells of an interaction may make hundreds.
func (s *summariser) noteAliases() {
	const mostExplained = 5
	e, explained := s.estimate, 0
	var empty, others []string
	for i, j := range e.Aliased {
		if s.separation().hasAliased(j) || e.InSmooth(j) { // see noteReach
			continue
		}
		name := e.Columns[j].Name
		if e.Scales[j] > 0 && explained == mostExplained {
			others = append(others, name)
		} else if names := s.combinedIn(i, j); names != nil {
			explained++
			s.Notes.Add(note.Aliased, "%s is a combination of %s, so it has no estimate", name, note.JoinNames(names))
		} else {
			empty = append(empty, name)
		}
	}
	s.noteWithoutEstimates(others, "is a combination of earlier columns", "are combinations of earlier columns")
	s.noteWithoutEstimates(empty, "is 0 in every row", "are 0 in every row")
}

func (s *summariser) noteWithoutEstimates(names []string, ofOne, ofSeveral string) {
	switch {
	case len(names) == 1:
		s.Notes.Add(note.Aliased, "%s %s, so it has no estimate", names[0], ofOne)
	case len(names) > 1:
		s.Notes.Add(note.Aliased, "%s %s, so they have no estimate", note.JoinNames(names), ofSeveral)
	}
}

// combinedIn names what the i-th aliased column, which is column j, is a combination of.
func (s *summariser) combinedIn(i, j int) (names []string) {
	e := s.estimate
	if e.Scales[j] == 0 {
		return nil
	}
	noise := e.AliasRounding(i)
	for k := e.FirstListed(); k < j; k++ {
		if u := s.loadings[k]; u != nil && math.Abs(s.reporter.Null[i][k].Hi) > noise(u) {
			names = design.JoinLevels(names, []string{s.columnName(k)})
		}
	}
	if e.Model.Absorbs() {
		names = append(names, "the absorbed "+e.Model.EffectNames())
	}
	return names
}

// noteUndefined says why statistics are missing.
func (s *summariser) noteUndefined() {
	e, u := s.estimate, &s.errors
	s.Notes = slices.Concat(s.Notes, e.Notes, u.notes)
	if s.plan.IgnoresClusters {
		s.Notes.Add(note.NoRobustErrors, "%s has no cluster-robust errors, so cluster_by plays no part in this fit", s.plan.Estimator.Traits().Name)
	}
	var withoutErrors []string
	estimates := [][]Coefficient{s.Coefficients, s.Contrasts}
	if s.plan.MarginsHaveErrors() {
		estimates = append(estimates, s.MarginalEffects)
	}
	for _, listed := range estimates {
		for _, c := range listed {
			if !math.IsNaN(c.Estimate) && math.IsNaN(c.StdError) {
				withoutErrors = append(withoutErrors, c.Name)
			}
		}
	}
	if withoutErrors != nil && e.HasStdErrors && u.known() {
		s.Notes.Add(note.NoRobustErrors, "too few rows or clusters bear on %s to give a robust standard error", note.JoinNames(withoutErrors))
	}
}

// noteGoodness says why those of a least-squares fit as a whole are missing.
func (s *summariser) noteGoodness() {
	e, u := s.estimate, &s.errors
	switch {
	case u.errorDF == 0 || e.Shrinks:
	case e.RSS.Hi == 0:
		s.Notes.Add(note.ExactFit, "the fit is exact to rounding, so there are no tests and no likelihood")
	case s.FDF == 0:
		s.Notes.Add(note.NoFTest, "there are no slopes to test")
	case math.IsNaN(s.FStatistic) && u.known():
		s.Notes.Add(note.NoFTest, "the robust covariance is singular, as with fewer clusters than slopes, so there is no F test")
	}
	if e.TSS.Hi == 0 {
		s.Notes.Add(note.ConstantResponse, "the response does not vary, so R-squared is undefined")
	}
	s.noteDecay()
}

func (s *summariser) noteDecay() {
	if s.estimate.Decayed {
		s.Notes.Add(note.Decayed, "decay weights give no likelihood, and the degrees of freedom are approximate")
	}
}

// columnName is that of the whole smooth for one of its columns, which no summary shows.
func (s *summariser) columnName(j int) string {
	e := s.estimate
	if e.InSmooth(j) {
		return e.TermName(e.Columns[j].ModelTerm)
	}
	return e.Columns[j].Name
}
