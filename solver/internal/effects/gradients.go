package effects

import (
	"cmp"
	"context"
	"errors"
	"math"
)

// MaxIterations bounds the conjugate gradients. A chain of levels takes about one for each.
const MaxIterations = 20_000

// ErrNotConverged says that MaxIterations were not enough, or that rounding hides the faintest rows.
var ErrNotConverged = errors.New("the effects did not converge")

// Tolerance is the error left in a column's fit, as a fraction of the column's
// norm within the levels of the largest factor.
const Tolerance = 1e-11

// progress is one column's way to its solution. Sizes are squared norms.
type progress struct {
	within, whole float64 // of the column: in the largest factor's levels, and as it came; a later round has no whole
	residual      float64 // of the equations, preconditioned
	least         float64 // that the residual has been
	direction     float64 // under the preconditioner
	// condition estimates how much larger the fit's error can be than the
	// residual. It is large where few rows connect the levels.
	condition float64
	done      bool
}

// record takes the new sizes of the residual and the solution, and returns the
// share of the last direction in the next.
func (p *progress) record(residual, solution float64) (share float64) {
	if p.done {
		return 0
	}
	if p.residual > 0 {
		share = residual / p.residual
	}
	p.residual, p.least = residual, min(p.least, residual)
	p.direction = residual + share*share*p.direction
	rounding := 1e-14 * 1e-14 * cmp.Or(p.whole, solution)
	// Where three effects overlap in ways that no island shows, the residual grows again once only rounding is left.
	stalled := p.least <= 100*rounding && residual > 100*p.least
	p.done = residual*p.condition <= Tolerance*Tolerance*p.within || residual <= rounding || stalled
	return share
}

// step returns how far to go along a direction of the given curvature.
func (p *progress) step(curvature float64) float64 {
	if p.done || !(curvature > 0) {
		return 0
	}
	p.condition = max(p.condition, p.direction/curvature)
	return p.residual / curvature
}

// descend improves x by preconditioned conjugate gradients, given its residual r and the least condition to allow for.
func (g *graph) descend(ctx context.Context, x, r []quad, columns *[lanes]progress, condition float64, iterations int) error {
	for i := range columns {
		columns[i].least, columns[i].condition = math.Inf(1), condition
	}
	direction, product, scratch := make([]quad, len(x)), make([]quad, len(x)), make([]quad, g.longest)
	excesses := make([]quad, g.islandCount)
	var steps, shares [lanes]float64
	for range iterations + 1 {
		var residuals, solutions quad
		step := quadOf(steps[:])
		for u := range x {
			x[u] = x[u].plus(direction[u].times(step))
			r[u] = r[u].minus(product[u].times(step))
		}
		g.balance(r, excesses)
		for u, inverse := range g.inverseDiagonal {
			residuals = residuals.plus(r[u].scaled(inverse).times(r[u]))
			if inverse > 0 {
				solutions = solutions.plus(x[u].times(x[u]).scaled(1 / inverse))
			}
		}
		done := true
		for i, residual := range residuals.values() {
			shares[i] = columns[i].record(residual, solutions.values()[i])
			done = done && columns[i].done
		}
		if done || ctx.Err() != nil {
			return ctx.Err()
		}
		share := quadOf(shares[:])
		for u, inverse := range g.inverseDiagonal {
			direction[u] = r[u].scaled(inverse).plus(direction[u].times(share))
		}
		g.multiply(product, direction, scratch)
		var curvatures quad
		for u := range direction {
			curvatures = curvatures.plus(direction[u].times(product[u]))
		}
		for i, curvature := range curvatures.values() {
			steps[i] = columns[i].step(curvature)
		}
	}
	return ErrNotConverged
}
