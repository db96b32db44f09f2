package service

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
	"example.com/gramian/solver/cores"
)

// groupsAtOnce bounds the groups that are loaded and solved together.
const groupsAtOnce = 512

// reading is one call's way of looking at a model.
type reading struct {
	s       *Service
	def     *definition
	options options
	horizon int64
}

func (s *Service) newReading(d *definition, o options) *reading {
	o.Now = s.now()
	return &reading{s: s, def: d, options: o, horizon: d.design.Horizon(o.Options)}
}

// read is newReading for a call that has no rows, with its options over the defaults.
func (s *Service) read(d *definition, defaults options, overrides *gramianv1.Options) (*reading, error) {
	o, err := defaults.override(overrides)
	if err == nil && overrides != nil {
		err = d.design.Check(o.Options)
	}
	if err != nil {
		return nil, err
	}
	return s.newReading(d, o), nil
}

// groupFit is a group's fit, or why it has none. With neither, there is no such group.
type groupFit struct {
	key     string
	fit     *solver.Fit
	failure *solver.Error
}

// A cached fit is good while its group's state is the same. The state comes from
// the store on every call, so no writer, here or elsewhere, has to tell the cache.
type (
	fitKey struct {
		uid            string
		revision       int64
		group, options string
	}
	cachedFit struct {
		state store.GroupState
		fit   *solver.Fit
	}
)

func weighFit(key fitKey, cached cachedFit) int {
	return 256 + len(key.group) + len(key.options) + cached.fit.Bytes()
}

func (r *reading) fitKey(group string) fitKey {
	return fitKey{r.def.uid, r.def.revision, group, r.options.key}
}

// cached answers for a group without reading its parts, if it can.
func (r *reading) cached(state store.GroupState) (groupFit, bool) {
	if r.def.grouped() && (state.Version == 0 || state.Key == "") {
		return groupFit{key: state.Key}, true
	}
	hit, ok := r.s.fits.GetIfPresent(r.fitKey(state.Key))
	return groupFit{key: state.Key, fit: hit.fit}, ok && hit.state == state
}

// fits returns the fits of some groups, which stay counted in mem.
func (r *reading) fits(ctx context.Context, tx *store.Tx, m *store.Model, mem *memory, states []store.GroupState) ([]groupFit, error) {
	fits := make([]groupFit, len(states))
	var stale []int
	for i, state := range states {
		var ok bool
		if fits[i], ok = r.cached(state); !ok {
			stale = append(stale, i)
		}
	}
	for size := perSlice(m, m.Groups, groupsAtOnce); len(stale) > 0; {
		slice := stale[:min(size, len(stale))]
		stale = stale[len(slice):]
		keys, ranges := make([]string, len(slice)), make([]store.Range, 0, len(slice))
		for i, at := range slice {
			keys[i], ranges = states[at].Key, r.appendRanges(ranges, states[at])
		}
		solved, err := r.loadAndSolve(ctx, tx, m, mem, keys, ranges)
		if err != nil {
			return nil, err
		}
		for i, at := range slice {
			if fits[at] = solved[i]; solved[i].fit != nil {
				r.s.fits.Set(r.fitKey(keys[i]), cachedFit{states[at], solved[i].fit})
				if err := mem.take(int64(solved[i].fit.Bytes())); err != nil {
					return nil, err
				}
			}
		}
	}
	return fits, nil
}

// fitsOf is fits, given the groups' keys.
func (r *reading) fitsOf(ctx context.Context, tx *store.Tx, m *store.Model, mem *memory, keys []string) ([]groupFit, error) {
	states, err := tx.GroupStates(m, keys, r.horizon)
	if err != nil {
		return nil, err
	}
	return r.fits(ctx, tx, m, mem, states)
}

// appendRanges adds the steps of a group that the options can use.
func (r *reading) appendRanges(ranges []store.Range, state store.GroupState) []store.Range {
	if !r.def.timed() {
		return append(ranges, store.Whole(state.Key))
	}
	used := store.Range{Group: state.Key, First: r.def.design.Oldest(r.options.Options, state.Newest), Last: r.horizon}
	if r.options.AsOf == nil {
		used.Last = math.MaxInt64 // so that the summary can tell of rows dated in the future
	}
	return append(ranges, store.Range{Group: state.Key, First: solver.NoStep, Last: solver.NoStep}, used)
}

func (r *reading) loadAndSolve(ctx context.Context, tx *store.Tx, m *store.Model, mem *memory, keys []string, ranges []store.Range) ([]groupFit, error) {
	defer func(before int64) { mem.used = before }(mem.used)
	groups := make(map[string]solver.Parts, len(keys))
	err := tx.PartsIn(m, ranges, func(p store.Part) error {
		sum, err := r.def.design.UnmarshalSum(p.Sum)
		if err != nil {
			return err
		}
		if groups[p.Group] == nil {
			groups[p.Group] = solver.Parts{}
		}
		groups[p.Group][solver.PartKey(p.PartKey)] = sum
		return mem.take(int64(sum.Bytes()))
	})
	if err == nil {
		err = mem.take(workspace(groups))
	}
	if err != nil {
		return nil, err
	}
	return r.solve(ctx, keys, groups)
}

// workspace estimates what solving takes beside the parts: a few matrices on each core.
func workspace(groups map[string]solver.Parts) int64 {
	largest := 0
	for _, parts := range groups {
		for _, sum := range parts {
			largest = max(largest, sum.Bytes())
		}
	}
	return 4 * int64(largest) * int64(min(len(groups), cores.Count()))
}

// solve fails only as a whole. What the solver refuses for one of many groups is that group's failure.
func (r *reading) solve(ctx context.Context, keys []string, groups map[string]solver.Parts) ([]groupFit, error) {
	fits := make([]groupFit, len(keys))
	return fits, inParallel(ctx, len(keys), func(i int) error {
		start := time.Now()
		fit, err := r.def.design.Solve(ctx, groups[keys[i]], r.options.Options)
		r.s.observer.Solved(time.Since(start))
		fits[i] = groupFit{key: keys[i], fit: fit}
		if failure, ok := errors.AsType[*solver.Error](err); ok && r.def.grouped() {
			fits[i].failure, err = failure, nil
		}
		return err
	})
}

// inParallel calls work for 0 to n-1, on all cores, until one call fails.
func inParallel(ctx context.Context, n int, work func(i int) error) error {
	if n == 1 {
		return work(0)
	}
	workers, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, cores.Count()) {
		workers.Go(func() error {
			for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := safely(func() error { return work(i) }); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return workers.Wait()
}
