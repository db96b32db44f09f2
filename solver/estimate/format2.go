package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// format2Centres returns a sum at the centres that format 2 solved an instrumented
// model at, and stored its findings in: only lone terms beside an intercept had one.
func format2Centres(m *design.Model, total *sum.Sum) *sum.Sum {
	centres := total.Centres()
	for _, t := range slices.Concat(m.Terms, m.Instruments) {
		for _, member := range t.Members {
			if len(t.Members) > 1 || !m.Formula.Intercept {
				centres[member.Variable] = sum.Centre{}
			}
		}
	}
	return total.CentredAt(centres)
}
