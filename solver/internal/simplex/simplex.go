// Package simplex solves the linear program of a quantile regression, by
// Barrodale and Roberts's method: it moves from one exact fit of a few rows to
// a better one, and passes as many other rows on the way as helps. That takes
// several steps for each column, so an interior-point method first finds where to start.
package simplex

import (
	"context"

	"example.com/gramian/solver/internal/dd"
)

// Solution is an optimum, unless the program is Unbounded.
//
// Ties would let the method circle. So each y is thought of as moved by an
// infinitesimal times a random jitter, from −1/2 to 1/2. That moves the
// coefficients by their Tilt and the Residuals by their Ties, which put each row
// that is on the fit to one side of it.
type Solution struct {
	Coefficients    []dd.Float
	Tilt            []float64
	Residuals, Ties []float64
	Steps           int
	Unbounded       bool
}

// Solve starts from the given coefficients. If the rows say nothing in some
// direction and the Gradient has no part in it, the fit keeps its start there.
func (p *Program) Solve(ctx context.Context, start []dd.Float) (Solution, error) {
	v := newVertex(p, start)
	var nearest []int
	var steps int
	if p.repaysInterior() {
		v.moveTo(start)
		nearest, steps = p.nearOptimum(ctx, v.residuals, v.jitter)
	}
	v.enter(ctx, nearest)
	optimum, err := v.descend(ctx)
	optimum.Steps += steps
	return optimum, err
}

// repaysInterior is false where the simplex method is quicker by itself.
func (p *Program) repaysInterior() bool {
	const fewColumns, fewValues = 3, 1500
	return len(p.Gradient) > fewColumns && p.Rows()*len(p.Gradient) > fewValues
}
