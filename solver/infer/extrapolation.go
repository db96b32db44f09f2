package infer

import (
	"fmt"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"
)

// splineRange is the boundary of one of a model's splines, and whether a row has passed it.
type splineRange struct {
	variable  int
	low, high float64
	passed    bool
}

func splineRanges(d *design.Design, m *design.Model) (ranges []splineRange) {
	for _, v := range m.Regressors {
		if spline, ok := d.Variables[v].Basis.(basis.Spline); ok {
			low, high := spline.Boundary()
			ranges = append(ranges, splineRange{variable: v, low: low, high: high})
		}
	}
	return ranges
}

// checkSplines is for a block whose rows have their answers.
func (a *answerer) checkSplines() {
	for k := range a.splines {
		r := &a.splines[k]
		if a.frame.Omits(r.variable) {
			continue
		}
		for i, answered := range a.answered {
			x := a.frame.BasisInput(r.variable, a.run.From+i)
			r.passed = r.passed || answered && (x < r.low || x > r.high)
		}
	}
}

func (p *Predictor) noteExtrapolation() {
	var passed []string
	for _, r := range p.splines {
		if r.passed {
			passed = append(passed, fmt.Sprintf("%s (%s to %s)", p.design.Variables[r.variable].ColumnName(""), p.design.SpellInput(r.variable, r.low), p.design.SpellInput(r.variable, r.high)))
		}
	}
	if passed != nil {
		addOnce(&p.answers.Notes, note.Extrapolated, "some values are extrapolated: their rows lie beyond the boundary of "+note.JoinNames(passed))
	}
}
