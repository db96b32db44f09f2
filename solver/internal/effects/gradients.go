package effects

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
)

// MaxIterations bounds the conjugate gradients.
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
	first, least  float64 // that the residual has been
	leastPlain    float64 // and the least over the diagonal
	direction     float64 // under the preconditioner
	// condition estimates how much larger the fit's error can be than the
	// residual. It is large where few rows connect the levels.
	condition float64
	done      bool
}

// record takes the new sizes of the residual, preconditioned and over the diagonal,
// and of the solution. It returns the share of the last direction in the next.
func (p *progress) record(residual, plain, solution float64) (share float64) {
	if p.done {
		return 0
	}
	if p.residual > 0 {
		share = residual / p.residual
	}
	p.residual, p.first = residual, cmp.Or(p.first, residual)
	p.least, p.leastPlain = min(p.least, residual), min(p.leastPlain, plain)
	p.direction = residual + share*share*p.direction
	rounding := 1e-14 * 1e-14 * cmp.Or(p.whole, solution)
	// Where three effects overlap in ways that no island shows, the residual grows again once only rounding is left.
	stalled := p.leastPlain <= 100*rounding && plain > 100*p.leastPlain
	p.done = residual*p.condition <= Tolerance*Tolerance*p.within || plain <= rounding || stalled
	return share
}

// The approximate factor is worth making when, after a trial of some iterations, the diagonal looks to need many more.
const trialIterations, manyIterations = 6, 40

// slow reports whether that is so, at the rate of the iterations so far.
func (p *progress) slow(iterations int) bool {
	if iterations < trialIterations {
		return false
	}
	gained, wanted := math.Log(p.first/p.least), math.Log(p.least/(Tolerance*Tolerance*p.first))
	return wanted*float64(iterations) > gained*manyIterations || iterations > 2*manyIterations
}

// diverges reports whether the residual has grown far. The approximate factor can magnify rounding past what counts as a stall.
func (p *progress) diverges(int) bool { return p.residual > 1e8*p.least }

// step returns how far to go along a direction of the given curvature.
func (p *progress) step(curvature float64) float64 {
	if p.done || !(curvature > 0) {
		return 0
	}
	p.condition = max(p.condition, p.direction/curvature)
	return p.residual / curvature
}

// errGaveUp says that a preconditioner does not suit.
var errGaveUp = errors.New("the preconditioner was given up")

// descend improves x, given its residual r and the least condition to allow for. Levels that are well connected
// need only the diagonal. The others get the approximate factor, and the diagonal again if that cannot be had or fails.
func (s system) descend(ctx context.Context, x, r []quad, columns *[lanes]progress, condition float64, iterations int) error {
	diagonal := preconditioner{inverses: s.inverseDiagonal}
	d := descent{graph: s.graph, x: x, r: r, columns: columns, condition: condition, iterations: iterations}
	d.direction, d.product, d.excesses = make([]quad, len(x)), make([]quad, len(x)), make([]quad, s.islandCount)
	if !s.hasManyLevels() {
		return d.run(ctx, diagonal, nil)
	}
	if err := d.run(ctx, diagonal, (*progress).slow); !errors.Is(err, errGaveUp) {
		return err
	}
	if factor, err := s.approximate(); err == nil {
		xBefore, rBefore, columnsBefore := slices.Clone(x), slices.Clone(r), *columns
		if err := d.run(ctx, factor, (*progress).diverges); !errors.Is(err, errGaveUp) {
			return err
		}
		copy(x, xBefore)
		copy(r, rBefore)
		*columns = columnsBefore
	}
	return d.run(ctx, diagonal, nil)
}

// descent is the preconditioned conjugate gradients of some columns.
type descent struct {
	*graph
	x, r       []quad
	columns    *[lanes]progress
	condition  float64
	iterations int

	direction, product, excesses []quad
}

// run goes on from x, until it is done or gives up on some column after so many iterations.
func (d descent) run(ctx context.Context, p preconditioner, givesUp func(*progress, int) bool) error {
	x, r, direction, product, columns := d.x, d.r, d.direction, d.product, d.columns
	for i, c := range columns {
		columns[i] = progress{within: c.within, whole: c.whole, done: c.done, least: math.Inf(1), leastPlain: math.Inf(1), condition: d.condition}
	}
	scratch := make([]quad, d.longest)
	var steps, shares [lanes]float64
	for iteration := range d.iterations + 1 {
		step := quadOf(steps[:])
		for u := range x {
			x[u] = x[u].plus(direction[u].times(step))
			r[u] = r[u].minus(product[u].times(step))
		}
		d.balance(r, d.excesses)
		plains, solutions := d.sizes(r, x)
		preconditioned, done, gaveUp := product, true, false
		for i, residual := range p.solve(preconditioned, r).values() {
			shares[i] = columns[i].record(residual, plains.values()[i], solutions.values()[i])
			if !columns[i].done {
				done, gaveUp = false, gaveUp || givesUp != nil && givesUp(&columns[i], iteration)
			}
		}
		if done || ctx.Err() != nil {
			return ctx.Err()
		}
		if gaveUp {
			return errGaveUp
		}
		share := quadOf(shares[:])
		for u := range direction {
			direction[u] = preconditioned[u].plus(direction[u].times(share))
		}
		d.multiply(product, direction, scratch)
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

// sizes returns those of a residual over the diagonal, and of a solution under it.
func (g *graph) sizes(r, x []quad) (residual, solution quad) {
	for u, inverse := range g.inverseDiagonal {
		if inverse > 0 {
			residual = residual.plus(r[u].scaled(inverse).times(r[u]))
			solution = solution.plus(x[u].times(x[u]).scaled(1 / inverse))
		}
	}
	return residual, solution
}
