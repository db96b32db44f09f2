package infer

import (
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// A Rule is how a fit answers a row, for those who translate Predict.
type Rule struct {
	*estimate.Estimate
	// Dropped lists the variables that it does not read.
	Dropped []int
	// A row that breaks a relation, or is disconnected, has the limit of the first of the Escapes
	// that moves it. It has none if it is between Islands, or breaks the relations of AllRows.
	Escapes []estimate.Form
	Islands estimate.Form
	AllRows [][]dd.Float
}

// Rule returns the fit's, or nil if it answers no row.
func (f *Fit) Rule() *Rule {
	if !f.answers() {
		return nil
	}
	separated := f.separation()
	r := &Rule{Estimate: f.estimate, Dropped: f.dropped(), Islands: estimate.Form{Effects: separated.Islands}, AllRows: separated.relations}
	for _, escape := range separated.Escapes {
		r.Escapes = append(r.Escapes, estimate.Form{Columns: linalg.Rounded(escape.Columns, len(escape.Columns)), Effects: escape.Effects})
	}
	return r
}

// answers reports whether the fit can evaluate rows.
func (f *Fit) answers() bool {
	return f.estimate.Rows > 0 || f.estimate.HasPrior && !f.estimate.Model.Absorbs()
}
