package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
)

// Dropped lists the variables that a lasso has left out: those in no column
// that counts in its values, in its relations or in some other combinations.
func (e *Estimate) Dropped(others ...[]dd.Float) []int {
	if e.Lasso == 0 {
		return nil
	}
	used := make([]bool, len(e.Design.Variables))
	for _, combination := range slices.Concat([][]dd.Float{e.Centred}, e.Relations, others) {
		for j, x := range combination {
			for _, p := range e.Columns[j].picks {
				used[p.variable] = used[p.variable] || x.Hi != 0
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(e.Model.Regressors), func(v int) bool { return used[v] })
}

// omits reports whether a term has a variable that was not loaded, since it was dropped.
func (b *blockMaker) omits(t *design.ModelTerm) bool {
	return slices.ContainsFunc(t.Members, func(m design.Member) bool { return b.frame.Omits(m.Variable) })
}
