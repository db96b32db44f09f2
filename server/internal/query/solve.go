package query

import (
	"context"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/refusal"
)

type groupFit struct {
	key string
	infer.Outcome
}

// each solves the batch's groups, and hands them to use in order, up to most at a
// time, until it wants no more. It calls use at least once.
func (b *batch) each(ctx context.Context, most int, use func([]groupFit) (more bool, err error)) error {
	for left := b.groups; ; {
		solved, more, err := b.useSome(ctx, left[:min(len(left), most)], use)
		if err != nil {
			return err
		}
		left = left[solved:]
		if !more || len(left) == 0 {
			return nil
		}
	}
}

// useSome solves as many of some groups as fit in a slice of memory, and hands them to use.
func (b *batch) useSome(ctx context.Context, groups []group, use func([]groupFit) (bool, error)) (solved int, more bool, err error) {
	pool := &solvePool{plan: b.plan, mem: b.mem}
	defer func() { b.mem.GiveBack(pool.kept.Load()) }()
	fits, err := pool.solveSome(ctx, len(groups), func(i int, w *workspace) (groupFit, error) {
		g := &groups[i]
		if g.stale == nil {
			return groupFit{g.state.Key, g.Outcome}, nil
		}
		outcome, err := b.solve(ctx, g, w)
		if err != nil {
			return groupFit{}, err
		}
		return groupFit{g.state.Key, outcome}, w.keep(ctx, outcome.Fit)
	})
	if err != nil {
		return 0, false, err
	}
	more, err = use(fits)
	return len(fits), more, err
}

// Among more groups than this, a small one is solved sooner than it is shared.
const (
	fewGroups       = 16
	smallSolveBytes = 64 << 10
)

// solve solves a stale group, unless another call does so first.
func (b *batch) solve(ctx context.Context, g *group, w *workspace) (infer.Outcome, error) {
	if g.stale.deferred {
		// Those that wait hold no memory, so the solve may wait for its own.
		return b.share(ctx, g, func() (infer.Outcome, error) {
			if err := b.loadDeferred(ctx, g); err != nil {
				return infer.Outcome{}, err
			}
			parts, err := b.selection(ctx, g)
			if err != nil {
				return b.outcome(nil, err)
			}
			return b.solveAlone(ctx, g, w, parts)
		})
	}
	if outcome, ok := b.cached(g.state); ok {
		return outcome, nil
	}
	rowBytes := b.rows.byGroup[g.state.Key].Bytes()
	w.takeTurn(rowBytes)
	parts, err := b.selection(w.metered(ctx), g)
	if err != nil {
		return b.outcome(nil, err)
	}
	small := b.solveBytes(g, parts)+rowBytes < smallSolveBytes
	if small && len(b.groups) > fewGroups {
		return b.solveAlone(ctx, g, w, parts)
	}
	if !small { // so as not to hold its memory while another call solves
		if outcome, ok := b.reader.solves.follow(ctx, b.solveKey(g.state)); ok {
			return outcome, nil
		}
	}
	// A call starts a solve only once it has the memory, which those that wait for it could otherwise be holding.
	if err := w.reserve(ctx, b.solveBytes(g, parts)); err != nil {
		return b.outcome(nil, err)
	}
	return b.share(ctx, g, func() (infer.Outcome, error) { return b.solveReserved(ctx, g, w, parts) })
}

// solveBytes estimates the memory of a stale group's solve.
func (b *batch) solveBytes(g *group, parts estimate.Selection) int64 {
	return b.workspaceBytes(parts) + g.stale.record.workspaceBytes()
}

// share runs solve, unless another call is solving the group or has just done so.
func (b *batch) share(ctx context.Context, g *group, solve func() (infer.Outcome, error)) (infer.Outcome, error) {
	if outcome, ok := b.cached(g.state); ok {
		return outcome, nil
	}
	return b.reader.solves.do(ctx, b.solveKey(g.state), func() (infer.Outcome, error) {
		if outcome, ok := b.cachedFor(anything, g.state); ok { // those that wait may need all of the fit
			return outcome, nil
		}
		return solve()
	})
}

func (b *batch) solveAlone(ctx context.Context, g *group, w *workspace, parts estimate.Selection) (infer.Outcome, error) {
	if err := w.reserve(ctx, b.solveBytes(g, parts)); err != nil {
		return b.outcome(nil, err)
	}
	return b.solveReserved(ctx, g, w, parts)
}

func (b *batch) solveReserved(ctx context.Context, g *group, w *workspace, parts estimate.Selection) (infer.Outcome, error) {
	record, err := b.recordFor(ctx, g, w, parts)
	if err != nil {
		return infer.Outcome{}, err
	}
	parts.Start = b.lastVariances(g.state.Key)
	outcome, err := b.outcome(w.solve(ctx, parts, record))
	if err == nil && !b.uncached && (outcome.Fit != nil || b.refits() || b.def.Design.Model.Mixed() && outcome.Failure.Kind == refusal.NotConverged) {
		b.cache(g.state, outcome)
	}
	return outcome, err
}

// recordFor returns the Record that a group's solve takes, or nil.
func (b *batch) recordFor(ctx context.Context, g *group, w *workspace, parts estimate.Selection) ([]byte, error) {
	if b.refits() {
		return b.refit(ctx, g, w, parts)
	}
	return b.record(g)
}
