package infer

import (
	"maps"
	"slices"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
)

// checkBounds refuses a bound on a coefficient that the fit lacks, or notes it where other
// groups or later rows may have that level. It also says if other coefficients fit as well.
func (f *Fit) checkBounds() error {
	e, box := f.estimate, estimate.BoxOf(f.plan.Estimator)
	if box == nil || e.Rows == 0 {
		return nil
	}
	index := e.NameIndex()
	absent := slices.DeleteFunc(slices.Sorted(maps.Keys(box.Coefficients)), func(name string) bool {
		_, found := index.Find(name)
		return found
	})
	if len(absent) > 0 && !f.plan.Lenient && len(e.Design.Spec().GroupBy) == 0 {
		return refusal.New(refusal.BadOptions, "a bound names %q, which is not a coefficient; they are %s", absent[0], note.JoinNames(e.Names()[e.FirstListed():]))
	}
	if len(absent) > 0 {
		f.notes.Add(note.UnusedBound, "this fit has no coefficient for the bounds of %s: such a level has no rows, or is the reference", note.JoinNames(absent))
	}
	if e.OnlyBounds {
		f.noteDependent()
	}
	return nil
}

func (f *Fit) noteDependent() {
	e := f.estimate
	var names []string
	for _, j := range e.Factor.Aliased {
		if !f.separation().hasAliased(j) {
			names = append(names, e.Columns[j].Name)
		}
	}
	switch {
	case names == nil:
	case e.Aliased != nil:
		f.notes.Add(note.Aliased, "there is no estimate for a column that is a combination of earlier ones: %s", note.JoinNames(names))
	default:
		f.notes.Add(note.Aliased, "other coefficients within the bounds may fit as well, since some columns are combinations of earlier ones: %s", note.JoinNames(names))
	}
}
