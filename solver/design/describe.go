package design

import (
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Quantiles are those of one expression, as R's quantile computes them by
// default, over the values that are not missing.
type Quantiles struct {
	Expression    string
	Column        string // the expression's column, when it is nothing more
	Frequencies   string // the column that says how many times each row counts, rounded up; "" means once
	Probabilities []float64
	Values        []float64 // one for each probability; nil when they are asked for
}

// Description says what a spec needs from the data.
type Description struct {
	Formula   string // resolved, unless Quantiles asks for more, a smooth lacks its knots, or a function holds a scale or center without its constants
	Inputs    []Input
	Quantiles []Quantiles // those still needed
	// LabelColumns are those of [Design.LabelColumns].
	LabelColumns []string
}

// Describe lets a caller that reads its data twice resolve a formula. Given
// the data's column names it says which columns and quantiles are needed, and
// given those quantiles too it returns a formula that NewDesign accepts.
func Describe(spec Spec, columns []string, known []Quantiles) (*Description, error) {
	var needed []Quantiles
	quantiles := func(x *formula.Expr, probabilities []float64) ([]float64, error) {
		asked := Quantiles{Expression: x.String(), Frequencies: spec.frequencies(), Probabilities: probabilities}
		asked.Column, _ = x.Column()
		same := func(q Quantiles) bool {
			return q.Expression == asked.Expression && slices.Equal(q.Probabilities, probabilities)
		}
		if i := slices.IndexFunc(known, same); i >= 0 {
			if len(known[i].Values) != len(probabilities) {
				return nil, refusal.New(refusal.BadSpec, "the quantiles of %s need %d values, not %d", x, len(probabilities), len(known[i].Values))
			}
			return known[i].Values, nil
		}
		if !slices.ContainsFunc(needed, same) {
			needed = append(needed, asked)
		}
		return nil, nil
	}
	statistics := notYetKnown()
	statistics.Quantiles = quantiles
	f, err := spec.parse(columns, statistics)
	if err != nil {
		return nil, err
	}
	d, err := compileNew(spec, f, untyped(columns))
	if err != nil {
		return nil, err
	}
	return &Description{Formula: d.spec.Formula, Inputs: d.inputs, Quantiles: needed, LabelColumns: d.labelColumns}, nil
}
