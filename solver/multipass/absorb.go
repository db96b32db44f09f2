package multipass

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
)

// addKeys spells the levels that are new in a run.
func (p *panel) addKeys(frame *design.Frame, r design.Run) {
	for k, e := range p.effects {
		f := p.factors[k]
		for i, code := range f.Codes[p.placed:][:r.To-r.From] {
			if int(code) == f.stored.Levels {
				f.stored.AppendKey(frame.EffectKey(f.columns, r.From+i))
			}
		}
		e.Factor = f.Factor
	}
}

// addTotals adds the rows to their levels. The intercept's column totals the weights.
func (p *panel) addTotals(t *tile) {
	if t.block.weights != nil {
		for i, weight := range t.block.weights[t.from:t.to] {
			floats.Scale(weight, t.row(i))
		}
	}
	for k, e := range p.effects {
		p.totals[k][t.index].Add(t.codes(e.Factor), t.values)
	}
}

// removeEffects leaves of each column what the effects do not fit.
func (p *panel) removeEffects(t *tile) {
	for _, e := range p.effects {
		codes, values, columns := t.codes(e.Factor), t.values, t.width-1
		effects.Prefetch(e.Values, codes, columns)
		for i, code := range codes {
			row := values[i*(columns+1):][:columns+1]
			row[0] = 0
			for j, fitted := range e.Values[int(code)*columns:][:columns] {
				row[j+1] -= fitted
			}
		}
	}
}

// absorb fits every column on the effects, and sums what is left of them. An
// error in that fit is orthogonal to what should be left, so it enters the sum only squared.
func (ps *panels) absorb() error {
	if err := ps.fitEffects(); err != nil {
		return err
	}
	workers := ps.mostWorkers()
	for _, p := range ps.all {
		for len(p.within) < workers {
			p.within = append(p.within, linalg.NewSymmetric(p.Gram.N))
		}
	}
	err := ps.pass(workers, func(p *panel, t *tile) {
		p.removeEffects(t)
		var roots []float64
		if t.block.weights != nil {
			roots = t.frame.Scratch.Floats(t.to - t.from)
			for i := range roots {
				roots[i] = math.Sqrt(t.block.weights[t.from+i])
			}
		}
		t.addProducts(p.within[t.index], t.values, roots)
	})
	if err != nil {
		return err
	}
	for _, p := range ps.all {
		for _, part := range p.within[1:] {
			linalg.AddScaled(p.within[0].Data, dd.New(1), part.Data)
		}
		p.within = nil
	}
	return nil
}

func (ps *panels) fitEffects() error {
	workers := ps.workers(func(p *panel) (levels int) {
		for _, e := range p.effects {
			levels += e.Levels
		}
		return levels
	})
	var kept, scratch int64
	for _, p := range ps.all {
		p.uneven = effects.Uneven(p.weights)
		for _, e := range p.effects {
			kept += 8 * int64(e.Levels) * int64(p.Gram.N)
			scratch += int64(workers) * effects.TotalsBytes(e.Levels, p.Gram.N, p.Rows, p.uneven)
		}
		scratch += effects.SolverBytes(p.effects, p.weights != nil, p.Gram.N-1, cores.Count())
	}
	if err := ps.hold(kept + scratch); err != nil {
		return err
	}
	// The solvers are set up from the levels alone, so that need not wait for the totals.
	err := together(ps.ctx, 2, func(ctx context.Context, i int) error {
		if i == 0 {
			return ps.addUpTotals(workers)
		}
		return inParallel(ctx, len(ps.all), func(i int) error {
			p := ps.all[i]
			squares := p.Gram.Norms()[1:]
			floats.Mul(squares, squares)
			p.solver = effects.NewSolver(p.effects, p.weights, squares)
			if leveragePower(p.Design, p.options) == 0 {
				return nil
			}
			return ps.findLeverages(p)
		})
	})
	if err != nil {
		return err
	}
	err = inParallel(ps.ctx, len(ps.all), func(i int) error { return ps.all[i].solveEffects() })
	return cmp.Or(err, ps.hold(-scratch))
}

func (ps *panels) addUpTotals(workers int) error {
	for _, p := range ps.all {
		p.totals = make([][]*effects.Totals, len(p.effects))
		for k, e := range p.effects {
			for range workers {
				p.totals[k] = append(p.totals[k], effects.NewTotals(e.Levels, p.Gram.N, p.uneven))
			}
		}
	}
	return ps.pass(workers, (*panel).addTotals)
}

func (p *panel) solveEffects() error {
	p.within = []linalg.Symmetric{linalg.NewSymmetric(p.Gram.N)}
	for k, e := range p.effects {
		e.Totals = p.totals[k][0]
		e.Totals.Finish(p.totals[k][1:]...)
	}
	solver := p.solver
	p.solver, p.totals = nil, nil
	solver.Start()
	err := inParallel(p.ctx, solver.Parts(), func(part int) error { return solver.Solve(p.ctx, part, effects.MaxIterations) })
	if errors.Is(err, effects.ErrNotConverged) && p.uneven {
		return p.fail(design.Refuse(design.NotConverged, "the effects %s did not converge under weights that run from %.3g to %.3g; "+
			"leave out the faintest rows, or absorb fewer effects", p.Model.EffectNames(), floats.Min(p.weights), floats.Max(p.weights)))
	}
	if errors.Is(err, effects.ErrNotConverged) {
		return p.fail(design.Refuse(design.NotConverged, "the effects %s did not converge in %d iterations, since too few rows connect their levels; "+
			"absorb fewer, or fit the sets of levels that hardly meet as groups", p.Model.EffectNames(), effects.MaxIterations))
	}
	if err != nil {
		return err
	}

	found := &estimate.Effects{Within: p.within[0], Rank: solver.Rank, Scales: make([]float64, p.Gram.N)}
	if len(p.effects) > 1 {
		floats.ScaleTo(found.Scales[1:], iterationScale, solver.Within)
	}
	for k, e := range p.effects {
		stored := p.factors[k].stored
		stored.Values, stored.Weights, stored.Null = e.Values, e.Weights, e.Null
		found.Each = append(found.Each, stored)
		e.Totals = nil
	}
	p.found.Effects = found
	return nil
}

// iterationScale is the scale, over a column's norm, at which rounding would
// do what the iteration's tolerance does.
const iterationScale = effects.Tolerance / 1e-14
