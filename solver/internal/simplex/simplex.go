// Package simplex solves the linear program of a quantile regression, by
// Barrodale and Roberts's method: it moves from one exact fit of a few rows to
// a better one, and passes as many other rows on the way as helps.
package simplex

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/order"
)

// Program minimises Σ weight·ρ(y − x'b) − Gradient'b, where ρ(r) is τr above 0
// and (τ − 1)r below. Its columns should be about orthonormal.
type Program struct {
	Gradient []float64

	tau        float64
	columns    [][]float64
	lows       [][]float64 // what rounding took from the columns
	y, weights []float64
}

// NewProgram returns one that has no rows yet.
func NewProgram(tau float64, columns int) *Program {
	return &Program{Gradient: make([]float64, columns), tau: tau, columns: make([][]float64, columns), lows: make([][]float64, columns)}
}

// Add adds a row of positive weight.
func (p *Program) Add(x []dd.Float, y, weight float64) {
	for k := range p.columns {
		p.columns[k], p.lows[k] = append(p.columns[k], x[k].Hi), append(p.lows[k], x[k].Lo)
	}
	p.y, p.weights = append(p.y, y), append(p.weights, weight)
}

// Rows returns their number.
func (p *Program) Rows() int { return len(p.y) }

// Weights returns the rows', not a copy.
func (p *Program) Weights() []float64 { return p.weights }

// Bytes estimates the memory that solving takes.
func (p *Program) Bytes() int64 { return 8 * int64(cap(p.y)) * int64(2*len(p.columns)+11) }

// residualsAt returns the rows', each good to its own last digit however large the fit.
func (p *Program) residualsAt(b []dd.Float) []float64 {
	residuals, x := make([]float64, p.Rows()), make([]dd.Float, len(b))
	for i, y := range p.y {
		residuals[i] = dd.New(y).Sub(kernel.Dot(p.row(x, i), b)).Hi
	}
	return residuals
}

// addTimes adds scale·Xb to dst, a stretch at a time so that dst stays in the cache.
func (p *Program) addTimes(dst []float64, scale float64, b []float64) {
	const stretch = 1024
	for from := 0; from < len(dst); from += stretch {
		to := min(from+stretch, len(dst))
		for k, column := range p.columns {
			floats.AddScaled(dst[from:to], scale*b[k], column[from:to])
		}
	}
}

// row fills x with one, and returns it.
func (p *Program) row(x []dd.Float, i int) []dd.Float {
	for k, column := range p.columns {
		x[k] = dd.Float{Hi: column[i], Lo: p.lows[k][i]}
	}
	return x
}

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
	part = NewProgram(p.tau, len(p.columns))
	pulls, x := make([]float64, p.Rows()), make([]dd.Float, len(p.columns))
	for i, weight := range p.weights {
		if keep(i) {
			rows = append(rows, i)
			part.Add(p.row(x, i), p.y[i], scale*weight)
			weight *= 1 - scale
		}
		pulls[i] = weight * p.tau
		if residuals[i] < 0 {
			pulls[i] -= weight
		}
	}
	for k, column := range p.columns {
		part.Gradient[k] = p.Gradient[k] + floats.Dot(pulls, column)
	}
	return part, rows
}

func (p *Program) norms() []float64 {
	norms := make([]float64, p.Rows())
	for _, column := range p.columns {
		for i, x := range column {
			norms[i] += x * x
		}
	}
	for i := range norms {
		norms[i] = math.Sqrt(norms[i])
	}
	return norms
}
