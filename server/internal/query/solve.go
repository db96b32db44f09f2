package query

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
)

type groupFit struct {
	key string
	infer.Outcome
}

// each solves the batch's groups, and hands them to use in order, up to most at a
// time, until it wants no more. It calls use at least once.
func (b *batch) each(ctx context.Context, most int, use func([]groupFit) (more bool, err error)) error {
	for left := b.groups; ; {
		w := &workshop{plan: b.plan, mem: b.mem}
		fits, err := w.solveSome(ctx, min(len(left), most), func(i int) (groupFit, error) { return b.fit(ctx, w, &left[i]) })
		more := false
		if err == nil {
			more, err = use(fits)
		}
		b.release(w.kept.Load())
		if left = left[len(fits):]; !more || err != nil || len(left) == 0 {
			return err
		}
	}
}

// fit solves a group, unless it is cached or another call is solving it.
func (b *batch) fit(ctx context.Context, w *workshop, g *group) (groupFit, error) {
	if g.stale == nil {
		return groupFit{g.state.Key, g.Outcome}, nil
	}
	f, leads := g.stale.flight, g.stale.leads
	// A call leads only once it has its memory, which those that wait for it could otherwise be holding.
	lead := func() bool {
		if f == nil {
			f, leads = b.join(g.state)
		}
		return leads
	}
	defer func() {
		if leads {
			f.end(nil)
		}
	}()
	for ; ; f = nil {
		if f == nil || leads {
			outcome, err := w.solve(ctx, func() (estimate.Selection, error) { return b.selection(ctx, g) }, lead)
			if err == nil && leads {
				b.share(f, outcome)
			}
			if !errors.Is(err, errFollows) {
				return groupFit{g.state.Key, outcome}, err
			}
		}
		switch outcome, err := f.wait(ctx); {
		case err != nil:
			return groupFit{}, err
		case outcome != nil:
			return groupFit{g.state.Key, *outcome}, w.keep(ctx, outcome.Fit, 0)
		case g.stale.flight != nil: // so the parts were never loaded
			return groupFit{}, errAbandoned
		}
	}
}

// share hands an outcome to the calls that wait for it, and to later ones.
func (b *batch) share(f *flight, outcome infer.Outcome) {
	if outcome.Fit != nil && !b.scan {
		b.cache(f.key.state, outcome.Fit)
	}
	f.end(&outcome)
}

// errFollows says that another call is making the same solve.
var errFollows = errors.New("the solve has another leader")

// workshop solves some groups, and counts the memory that it takes.
type workshop struct {
	*plan
	mem   *budget.Lease
	kept  atomic.Int64 // the bytes of its fits
	large sync.Mutex   // one large solve at a time
}

// solveSome returns the first of n fits, and stops early when those fill a slice of memory.
func (w *workshop) solveSome(ctx context.Context, n int, fit func(i int) (groupFit, error)) ([]groupFit, error) {
	fits := make([]groupFit, n)
	full := func() bool { return w.kept.Load() > w.reader.sliceBytes() }
	done, err := inParallel(ctx, n, full, func(i int) (err error) {
		fits[i], err = fit(i)
		return err
	})
	return fits[:done], err
}

// solve returns an error only if the whole call must fail, or if it does not lead
// once it is ready. What is refused for one of many groups is that group's failure.
func (w *workshop) solve(ctx context.Context, selection func() (estimate.Selection, error), lead func() bool) (infer.Outcome, error) {
	parts, err := selection()
	var fit *infer.Fit
	if err == nil {
		fit, err = w.solveCounted(ctx, parts, lead)
	}
	if failure, ok := errors.AsType[*design.Error](err); ok && w.def.Grouped() && failure.Kind != design.Damaged {
		return infer.Outcome{Failure: failure}, nil
	}
	return infer.Outcome{Fit: fit}, err
}

func (w *workshop) solveCounted(ctx context.Context, parts estimate.Selection, lead func() bool) (*infer.Fit, error) {
	bytes := parts.WorkspaceBytes()
	if bytes > w.reader.sliceBytes() {
		w.large.Lock()
		defer w.large.Unlock()
	}
	if err := w.mem.Grow(ctx, bytes); err != nil {
		// A smaller group is not to blame, and so the call fails.
		if e, ok := errors.AsType[*budget.TooLargeError](err); ok && bytes > e.Allowed/2 {
			return nil, design.Exceeds(limits.MemoryBytes, e.Needed, e.Allowed,
				"the solve needs %d bytes, and one call may have %d of the server's limit %s", e.Needed, e.Allowed, limits.MemoryBytes)
		}
		return nil, err
	}
	if !lead() {
		release(w.mem, bytes)
		return nil, errFollows
	}
	options := w.options.Options
	if w.skipsClusters() {
		options.Covariance = infer.Classical
	}
	start := time.Now()
	fit, err := infer.SolveSelection(ctx, w.def.Design, parts, options)
	w.reader.catalog.Observer.Solved(time.Since(start))
	if err != nil {
		release(w.mem, bytes)
		return nil, err
	}
	return fit, w.keep(ctx, fit, bytes)
}

// keep counts a fit, if there is one, in place of some bytes.
func (w *workshop) keep(ctx context.Context, fit *infer.Fit, counted int64) error {
	if fit == nil {
		return nil
	}
	bytes := int64(fit.Bytes())
	if err := w.mem.Grow(ctx, bytes-counted); err != nil {
		return err
	}
	w.kept.Add(bytes)
	return nil
}

// inParallel calls work for 0 to n-1, on all cores, until one call fails or
// there is enough. It returns how many calls it made.
func inParallel(ctx context.Context, n int, enough func() bool, work func(i int) error) (int, error) {
	if n == 1 {
		return 1, work(0)
	}
	workers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, cores.Count()) {
		workers.Go(func() error {
			for !enough() {
				i := int(next.Add(1) - 1)
				if err := ctx.Err(); err != nil || i >= n {
					return err
				}
				if err := panics.Catch(func() error { return work(i) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	return min(int(next.Load()), n), err
}
