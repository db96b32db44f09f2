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
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// solvePool solves some groups on all cores, and counts the memory that it takes.
type solvePool struct {
	*plan
	mem   *budget.Lease
	kept  atomic.Int64 // the bytes of its fits
	large sync.Mutex   // one large solve at a time

	making  sync.Once
	made    *infer.Solver
	refusal error
}

// solveSome returns the first of n fits, and stops early when those fill a slice of memory.
func (p *solvePool) solveSome(ctx context.Context, n int, solve func(i int, w *workspace) (groupFit, error)) ([]groupFit, error) {
	fits := make([]groupFit, n)
	full := func() bool { return p.kept.Load() > p.reader.sliceBytes() }
	done, err := inParallel(ctx, n, full, func(i int) (err error) {
		w := workspace{pool: p}
		defer w.close()
		fits[i], err = solve(i, &w)
		return err
	})
	return fits[:done], err
}

// outcome returns an error only if the whole call must fail. What is refused for one of many groups
// is that group's failure, and so is the lack of a fit that more rows may yet give a stored model.
func (p *plan) outcome(fit *infer.Fit, err error) (infer.Outcome, error) {
	failure, refused := errors.AsType[*refusal.Error](err)
	switch {
	case !refused || failure.Kind == refusal.Damaged:
	case p.def.Grouped(), p.awaitsRows() && failure.Kind == refusal.NotConverged:
		return infer.Outcome{Failure: failure}, nil
	}
	return infer.Outcome{Fit: fit}, err
}

func (p *plan) awaitsRows() bool {
	return p.def.KeepsRows() || p.def.UID != "" && p.def.Design.Model.Mixed() && !p.def.Frozen()
}

// workspace is the memory of one solve.
type workspace struct {
	pool  *solvePool
	bytes int64 // counted in the pool's lease
	large bool  // it holds the pool's lock
}

// reserve waits for the memory of a solve.
func (w *workspace) reserve(ctx context.Context, bytes int64) error {
	w.takeTurn(bytes)
	err := w.pool.mem.Grow(ctx, bytes)
	if err == nil {
		w.bytes += bytes
	}
	// A smaller group is not to blame, and so the call fails.
	if e, ok := errors.AsType[*budget.TooLargeError](err); ok && bytes > e.Allowed/2 {
		return refusal.Exceeds(limits.MemoryBytes, e.Needed, e.Allowed,
			"the solve needs %d bytes, and one call may have %d of the server's limit %s", e.Needed, e.Allowed, limits.MemoryBytes)
	}
	return err
}

// workspaceBytes is what a solve of some parts reserves. Much of the memory of random terms' levels becomes the cached
// fit, so the one solve that needs over three quarters of the budget may leave the cache's share of it uncounted.
func (p *plan) workspaceBytes(parts estimate.Selection) int64 {
	bytes, catalog := parts.WorkspaceBytes(), p.reader.catalog
	if len(p.def.Design.Model.Random) == 0 {
		return bytes
	}
	return min(bytes, max(catalog.Memory.Most()/4*3, bytes-budget.Split(catalog.Limits.MemoryBytes).Fits))
}

// takeTurn waits for any other large solve, if one of so many bytes is large too.
func (w *workspace) takeTurn(bytes int64) {
	if bytes > w.pool.reader.sliceBytes() && !w.large {
		w.pool.large.Lock()
		w.large = true
	}
}

// metered returns a context under which the solver counts its memory in the workspace.
func (w *workspace) metered(ctx context.Context) context.Context {
	var mu sync.Mutex
	return sum.WithMeter(ctx, func(bytes int64) error {
		mu.Lock()
		defer mu.Unlock()
		err := w.pool.mem.Grow(ctx, bytes)
		if err == nil {
			w.bytes += bytes
		}
		return err
	})
}

// solve fits the parts that the workspace was reserved for.
func (w *workspace) solve(ctx context.Context, parts estimate.Selection, record []byte) (*infer.Fit, error) {
	p := w.pool
	solver, err := p.solver()
	if err != nil {
		return nil, err
	}
	if p.def.Design.Model.Mixed() { // only the search can tell how many columns its levels make
		ctx = w.metered(ctx)
	}
	start := time.Now()
	fit, err := solver.Solve(ctx, parts, record)
	p.reader.catalog.Observer.Solved(time.Since(start))
	return fit, err
}

// solver returns the pool's, which it makes when it first needs one.
func (p *solvePool) solver() (*infer.Solver, error) {
	p.making.Do(func() { p.made, p.refusal = infer.NewSolver(p.def.Design, p.solverOptions()) })
	return p.made, p.refusal
}

// keep counts a fit, if there is one, in place of the workspace.
func (w *workspace) keep(ctx context.Context, fit *infer.Fit) error {
	if fit == nil {
		return nil
	}
	bytes := int64(fit.Bytes())
	if err := w.pool.mem.Grow(ctx, bytes-w.bytes); err != nil {
		return err
	}
	w.bytes = 0
	w.pool.kept.Add(bytes)
	return nil
}

func (w *workspace) close() {
	if w.bytes > 0 {
		w.pool.mem.GiveBack(w.bytes)
	}
	if w.large {
		w.pool.large.Unlock()
	}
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
