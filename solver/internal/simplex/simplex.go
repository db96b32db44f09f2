// Package simplex solves the linear program of a quantile regression, by
// Barrodale and Roberts's method: it moves from one exact fit of a few rows to
// a better one, and passes as many other rows on the way as helps.
package simplex

import (
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/order"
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
	basis           []int // as in a vertex
}

// Solve starts from the given coefficients. If the rows say nothing in some
// direction and the Gradient has no part in it, the fit keeps its start there.
func (p *Program) Solve(ctx context.Context, start []dd.Float) (Solution, error) {
	s := Solution{Coefficients: start, basis: slices.Repeat([]int{-1}, len(start))}
	if p.Rows() > max(4096, 20*thinning*len(start)) {
		// A step costs as much as there are rows, so take most of them on fewer.
		for _, part := range []func([]float64) (*Program, []int){p.everyFew, p.nearest} {
			smaller, rows := part(p.residualsAt(s.Coefficients))
			closer, err := smaller.Solve(ctx, s.Coefficients)
			if err != nil {
				return s, err
			}
			s.Steps += closer.Steps
			if !closer.Unbounded {
				s.Coefficients, s.basis = closer.Coefficients, renumber(closer.basis, rows)
			}
		}
	}
	optimum, err := newVertex(p, s).descend(ctx)
	optimum.Steps += s.Steps
	return optimum, err
}

const thinning = 8

func renumber(basis, rows []int) []int {
	for k, i := range basis {
		if i >= 0 {
			basis[k] = rows[i]
		}
	}
	return basis
}

// everyFew returns the program of a few rows that stand for all.
func (p *Program) everyFew(residuals []float64) (*Program, []int) {
	return p.part(residuals, thinning, func(i int) bool { return i%thinning == 0 })
}

// nearest returns the program of the rows that are nearest a fit.
func (p *Program) nearest(residuals []float64) (*Program, []int) {
	distances := p.norms()
	for i, norm := range distances {
		distances[i] = math.Abs(residuals[i]) / max(norm, math.SmallestNonzeroFloat64)
	}
	bound, _ := order.Sample{Values: slices.Clone(distances)}.Reach(float64(p.Rows() / thinning))
	return p.part(residuals, 1, func(i int) bool { return distances[i] < bound })
}

// part returns the program of some rows, with their weights scaled, and those
// rows. It has the whole program's gradient at the fit that left the residuals.
func (p *Program) part(residuals []float64, scale float64, keep func(row int) bool) (part *Program, rows []int) {
	part = NewProgram(p.tau, p.sparse, len(p.columns))
	pulls, x := make([]float64, p.Rows()), make([]dd.Float, len(p.columns))
	for i, weight := range p.weights {
		if keep(i) {
			rows = append(rows, i)
			part.Add(p.entriesOf(i), p.denseRow(x, i), p.y[i], scale*weight)
			weight *= 1 - scale
		}
		pulls[i] = weight * p.tau
		if residuals[i] < 0 {
			pulls[i] -= weight
		}
	}
	copy(part.Gradient, p.Gradient)
	p.addRows(part.Gradient, pulls)
	return part, rows
}
