package estimate

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Reporter turns centred coefficients into those that R reports: of the plain
// columns, with each aliased one folded into those it is made of.
type Reporter struct {
	coding  *Coding
	Aliased []int
	Null    [][]dd.Float // the factor's, in the plain columns
}

// Reporter returns the one for a factor of the coded columns.
func (c *Coding) Reporter(factor *linalg.Cholesky) Reporter {
	r := Reporter{coding: c, Aliased: factor.Aliased}
	for _, null := range factor.Null {
		r.Null = append(r.Null, r.Report(null)) // folds those before it
	}
	return r
}

// Report converts one vector of coefficients.
func (r Reporter) Report(centred []dd.Float) []dd.Float {
	return r.fold(r.coding.Plain(centred))
}

// ReportAll converts several.
func (r Reporter) ReportAll(centred [][]dd.Float) [][]dd.Float {
	p := len(r.coding.Columns)
	reported, all := make([][]dd.Float, len(centred)), make([]dd.Float, len(centred)*p)
	for k, w := range centred {
		reported[k] = r.fold(r.coding.plainIn(all[k*p:][:p:p], w))
	}
	return reported
}

func (r Reporter) fold(w []dd.Float) []dd.Float {
	for i, null := range slices.Backward(r.Null) {
		if multiple := w[r.Aliased[i]]; multiple.Hi != 0 {
			linalg.AddScaled(w, multiple.Neg(), null)
		}
	}
	return w
}
