package design

import (
	"cmp"
	"slices"
)

// WithFixedReferences returns m with columns that mean the same whichever levels
// have rows, as a prior on their coefficients needs. A factor keeps the reference
// that the formula or the spec gives it, and otherwise has a column for every level.
func (d *Design) WithFixedReferences(m *Model) *Model {
	fixed, f := *m, *m.Formula
	f.Variables = slices.Clone(f.Variables)
	fixed.Formula = &f
	everyLevel := map[int]bool{}
	for i, v := range m.Variables {
		written := *f.Variables[i]
		if d.Variables[v].Role != Factor || d.Variables[v].Boolean || written.Omit != nil {
			continue
		}
		reference := cmp.Or(written.Ref, cmp.Or(d.declaredLevels(m, i)...))
		if reference == "" {
			everyLevel[v] = true
			continue
		}
		written.Ref, written.Omit = "", []string{reference}
		f.Variables[i] = &written
	}
	fixed.Terms = slices.Clone(m.Terms)
	for i, t := range m.Terms {
		members := slices.Clone(t.Members)
		for j, member := range members {
			members[j].Contrast = member.Contrast && !everyLevel[member.Variable]
		}
		fixed.Terms[i].Members = members
	}
	return &fixed
}
