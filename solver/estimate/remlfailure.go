package estimate

import (
	"slices"

	"example.com/gramian/solver/internal/reml"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// explain says what to simplify.
func (s *System) explain(failure *reml.Failure, mixed *Mixed) error {
	var all, names []string
	for _, t := range s.Model.Random {
		all = append(all, "the random term of "+t.Grouping.String())
	}
	for _, smooth := range s.Model.Smooths {
		all = append(all, smooth.Name)
	}
	for _, k := range failure.Terms {
		names = append(names, all[k])
	}
	terms := note.JoinNames(slices.Compact(names))
	refuse := func(format string, args ...any) error { return refusal.New(refusal.NotConverged, format, args...) }
	switch {
	case failure.Cause == reml.TooManyColumns:
		return refusal.Exceeds("columns", int64(failure.Columns), int64(s.Design.Limits.Columns),
			"the fit needs %d columns, over the limit of %d: one grouping factor may have any number of levels, with any that are nested in it, "+
				"and the levels of the others are columns; leave out %s, or join some levels", failure.Columns, s.Design.Limits.Columns, terms)
	case !(mixed.DF > 0):
		return refuse("there are no more rows than coefficients, so nothing is left to estimate the variances from; add rows, or leave out a term")
	case failure.Cause == reml.Confounded:
		return refuse("the other terms explain all that %s could, so its variance is not known; leave out that term, or the one that has the same levels or shape", terms)
	case failure.Cause == reml.Unidentified && len(s.Model.Random) == 0:
		return refuse("the rows cannot tell apart the smoothness of %s, as when two smooths are of the same values or there are few rows; add rows, or leave one out", terms)
	case failure.Cause == reml.Unidentified:
		return refuse("the rows cannot tell apart the variances of %s, from each other or from the residual one, as when each level has one row, "+
			"two factors have the same levels, or a slope's input never varies within a level; add rows, leave out a term or a slope, or write || for |", terms)
	case failure.Cause == reml.NoResidual && terms == "":
		return refuse("the coefficients alone fit the response exactly, so there is no variance to estimate; leave out the random terms and smooths")
	case failure.Cause == reml.NoResidual:
		return refuse("the response is fitted exactly with %s, so the residual variance falls to 0; leave out a slope, use fewer knots, or make the factor an ordinary term", terms)
	}
	return refuse("the search for the variances of %s did not converge; leave out a slope or a term, write || for |, or use fewer knots", terms)
}

// checkLevels refuses a factor that has only one.
func (s *System) checkLevels(mixed *Mixed) error {
	for k, index := range mixed.Indexes {
		if index.Levels == 1 {
			return refusal.New(refusal.NotConverged, "the random term of %v has one level, and a variance needs at least two; "+
				"add rows of another level, or leave that term out", s.Model.Random[k].Grouping)
		}
	}
	return nil
}
