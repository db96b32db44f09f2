package simplex

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/order"
)

// interior is Mehrotra's predictor–corrector method, as Portnoy and Koenker apply it. Its answer is only a start, so nothing rests on its accuracy.
//
// A row's residual is above − below, and its pull is its weight times τ − slack. At the optimum a row
// above the fit has no slack, and one below it has a slack of 1. The method keeps inside those bounds, and
// takes the gap, which is the mean of above·slack and below·(1 − slack), to 0.
type interior struct {
	*Program
	points []point
	moved  []float64 // the coefficients, since the start
	gap    float64
	*effort

	normal                  *normal
	curvatures, pulls, fits []float64 // by row: the weights and the response of a step's least squares, and its fit
}

// effort is shared with the parts of the rows that the method goes on with.
type effort struct {
	steps  int
	margin float64 // see unsure; it grows with each part that proves too small
}

// point is one row's place and its next step.
type point struct {
	above, below, slack, room float64 // room is 1 − slack, to its own last digit
	dAbove, dBelow, dSlack    float64
}

func (r *point) residual() float64 { return r.above - r.below }

// nearOptimum lists the rows that are likeliest to be the optimum's basis, in that order, and counts its steps.
func (p *Program) nearOptimum(ctx context.Context, residuals, jitter []float64) (rows []int, steps int) {
	const infinitesimal = 1e-7 // ties are broken as the simplex method will break them
	m := &interior{Program: p, points: make([]point, p.Rows()), effort: &effort{margin: 2}}
	size := typicalSize(residuals)
	for i, r := range residuals {
		r = r/size + infinitesimal*jitter[i]
		m.points[i] = point{above: max(r, 0) + 0.5, below: max(-r, 0) + 0.5, slack: p.tau, room: 1 - p.tau}
	}
	rows, _ = m.converge(ctx)
	return rows, m.steps
}

// typicalSize is the median, or if that is 0 the greatest, or 1.
func typicalSize(residuals []float64) float64 {
	sizes := make([]float64, len(residuals))
	for i, r := range residuals {
		sizes[i] = math.Abs(r)
	}
	median, _ := order.Sample{Values: sizes}.Reach(float64(len(sizes)) / 2)
	return cmp.Or(median, floats.Max(sizes), 1)
}

// converge returns no rows if it fails, as it does if the program is unbounded.
//
// Most rows are soon sure of their side. The method then goes on with the others alone, and comes back if it was wrong.
func (m *interior) converge(ctx context.Context) (nearest []int, ok bool) {
	const mostSteps = 100
	n, columns := m.Rows(), len(m.Gradient)
	m.moved, m.normal = make([]float64, columns), newNormal(m.Program)
	m.curvatures, m.pulls, m.fits = make([]float64, n), make([]float64, n), make([]float64, n)
	least := math.Inf(1)
	for range mostSteps {
		m.step()
		least = min(least, m.gap)
		if !(m.gap <= 1e3*least) || ctx.Err() != nil {
			break
		}
		if m.loose() <= columns || m.gap < 1e-15 {
			return m.nearest(), true
		}
		if n < max(256, 9*columns) {
			continue
		}
		if rows := m.unsure(); len(rows) < n/3 {
			if nearest, ok := m.convergeOn(ctx, rows); ok {
				return nearest, true
			}
			m.margin *= 4
		}
	}
	return nil, false
}

// loose counts the rows whose slack is at neither bound.
func (m *interior) loose() (count int) {
	bound := 1e-3 * min(m.tau, 1-m.tau)
	for i := range m.points {
		if r := &m.points[i]; r.slack > bound && r.room > bound {
			count++
		}
	}
	return count
}

// unsure lists the rows that may yet change sides: those within some gaps and last steps of the fit, and those
// that do not pull as their side would. Under an extreme quantile, few rows are on one side, so its gaps are wide.
func (m *interior) unsure() (rows []int) {
	for i := range m.points {
		r := &m.points[i]
		distance, share, lacking := r.residual(), m.tau, r.slack
		if distance < 0 {
			distance, share, lacking = -distance, 1-m.tau, r.room
		}
		if distance < m.margin*(m.gap/share+math.Abs(m.fits[i])/2) || m.margin*lacking > 2*share {
			rows = append(rows, i)
		}
	}
	return rows
}

// convergeOn goes on with some rows, while the others pull from their sides. It fails if any of those ends on its other side.
func (m *interior) convergeOn(ctx context.Context, rows []int) (nearest []int, ok bool) {
	some := &interior{Program: m.part(rows), points: make([]point, len(rows)), effort: m.effort}
	for i := range m.points {
		m.pulls[i] = m.weights[i] * m.tau
		if m.points[i].residual() < 0 {
			m.pulls[i] -= m.weights[i]
		}
	}
	for at, i := range rows {
		some.points[at], m.pulls[i] = m.points[i], 0
	}
	copy(some.Gradient, m.Gradient)
	m.addRows(some.Gradient, m.pulls, nil)
	if nearest, ok = some.converge(ctx); !ok {
		return nil, false
	}
	clear(m.fits)
	m.addTimes(m.fits, 1, some.moved)
	for i, pull := range m.pulls {
		if pull*(m.points[i].residual()-m.fits[i]) < 0 {
			return nil, false
		}
	}
	floats.Add(m.moved, some.moved)
	for k, at := range nearest {
		nearest[k] = rows[at]
	}
	return nearest, true
}

// nearest lists a few rows for each column, from the nearest to the fit.
func (m *interior) nearest() []int {
	rows := make([]int, m.Rows())
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(i, j int) int {
		return cmp.Compare(m.points[i].above+m.points[i].below, m.points[j].above+m.points[j].below)
	})
	return rows[:min(len(rows), 3*len(m.Gradient))]
}

// step predicts how far the gap can close, and then aims at that, correcting for what the prediction's products leave out.
func (m *interior) step() {
	m.steps++
	direction := slices.Clone(m.Gradient)
	m.addRows(direction, m.pulls, func(share, from, to int) {
		for i := from; i < to; i++ {
			r := &m.points[i]
			m.curvatures[i] = m.weights[i] * r.slack * r.room / (r.above*r.room + r.below*r.slack)
			r.dAbove, r.dBelow = -r.above, -r.below
			m.pulls[i] = m.pull(i)
		}
		m.normal.shares[share].add(m.blocks[from/blockRows], m.curvatures[from:to])
	})
	m.normal.finish(m.Program, m.curvatures)
	m.normal.factorize()
	predicted := m.follow(direction)
	primal, dual := predicted.lengths(1)
	gap := predicted.gap(0, 0)
	aim := gap * math.Pow(predicted.gap(primal, dual)/gap, 3)

	copy(direction, m.Gradient)
	m.addRows(direction, m.pulls, func(_, from, to int) {
		for i := from; i < to; i++ {
			r := &m.points[i]
			r.dAbove, r.dBelow = (aim-r.dAbove*r.dSlack)/r.slack-r.above, (aim+r.dBelow*r.dSlack)/r.room-r.below
			m.pulls[i] = m.pull(i)
		}
	})
	corrected := m.follow(direction)
	primal, dual = corrected.lengths(0.99)
	m.gap = corrected.gap(primal, dual)
	floats.AddScaled(m.moved, primal, direction)
	m.eachBlock(func(_, from, to int, _ []kernel.Wide) {
		for i := from; i < to; i++ {
			r := &m.points[i]
			r.above, r.below = r.above+primal*r.dAbove, r.below+primal*r.dBelow
			r.slack, r.room = r.slack+dual*r.dSlack, r.room-dual*r.dSlack
		}
	})
}

// pull returns what a row's would become if the fit stayed, given dAbove and dBelow as they would be if its slack stayed.
func (m *interior) pull(i int) float64 {
	r := &m.points[i]
	return m.weights[i]*(m.tau-r.slack) + m.curvatures[i]*(r.dBelow-r.dAbove)
}

// follow solves for the direction of the coefficients, and completes each row's step.
func (m *interior) follow(direction []float64) (whole path) {
	m.normal.solve(direction)
	paths := make([]path, m.shares())
	m.eachBlock(func(share, from, to int, _ []kernel.Wide) {
		clear(m.fits[from:to])
		m.addBlockTimes(m.fits, 1, direction, from, to)
		var block path
		for i := from; i < to; i++ {
			r, weight := &m.points[i], m.weights[i]
			change := (m.fits[i] + r.dAbove - r.dBelow) / (r.above*r.room + r.below*r.slack)
			r.dSlack = change * r.slack * r.room
			r.dAbove -= change * r.above * r.room
			r.dBelow += change * r.below * r.slack
			if -r.dAbove > block.primal*r.above || -r.dBelow > block.primal*r.below {
				block.primal = max(-r.dAbove/r.above, -r.dBelow/r.below)
			}
			if -change*r.room > block.dual || change*r.slack > block.dual {
				block.dual = max(-change*r.room, change*r.slack)
			}
			block.weight += 2 * weight
			block.start += weight * (r.above*r.slack + r.below*r.room)
			block.byPrimal += weight * (r.dAbove*r.slack + r.dBelow*r.room)
			block.byDual += weight * r.dSlack * (r.above - r.below)
			block.byBoth += weight * r.dSlack * (r.dAbove - r.dBelow)
		}
		paths[share].add(block)
	})
	for _, p := range paths {
		whole.add(p)
	}
	return whole
}

// path is what some rows make of a step. Their residuals take it by a primal length, and their slacks by a dual one.
type path struct {
	primal, dual                            float64 // the inverses of the longest that keep inside the bounds
	weight, start, byPrimal, byDual, byBoth float64 // the terms of the gap
}

func (p *path) add(q path) {
	p.primal, p.dual = max(p.primal, q.primal), max(p.dual, q.dual)
	p.weight, p.start = p.weight+q.weight, p.start+q.start
	p.byPrimal, p.byDual, p.byBoth = p.byPrimal+q.byPrimal, p.byDual+q.byDual, p.byBoth+q.byBoth
}

// lengths returns those of the whole step, or of a share of the way to the bounds.
func (p *path) lengths(share float64) (primal, dual float64) {
	return min(1, share/p.primal), min(1, share/p.dual)
}

func (p *path) gap(primal, dual float64) float64 {
	return max(p.start+primal*p.byPrimal+dual*p.byDual+primal*dual*p.byBoth, 0) / p.weight
}
