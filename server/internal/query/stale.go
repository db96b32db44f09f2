package query

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

// Any write that a cached fit lacks came after the fit was last seen to be current. So the
// time since then bounds its staleness, by this server's clock alone, whoever the writer was.

// cachedOrStale is cached, but also takes an earlier fit if max_staleness allows. It serves one goroutine.
func (p *plan) cachedOrStale(state store.GroupState) (infer.Outcome, bool) {
	if outcome, ok := p.cached(state); ok {
		return outcome, true
	}
	hit := p.freshEnough(state)
	if hit == nil || !p.sameFormula(hit) {
		return infer.Outcome{}, false
	}
	p.takeEarlier(state.Key, hit.seen.Load())
	return hit.Outcome, true
}

// freshEnough returns the group's most recent fit, if max_staleness allows it.
func (p *plan) freshEnough(state store.GroupState) *cachedFit {
	hit := p.entry(state.Key)
	if hit == nil || !hit.purpose.serves(p.purpose) || !p.freshEnoughAt(hit.seen.Load()) {
		return nil
	}
	return hit
}

func (p *plan) freshEnoughAt(seen *sighting) bool {
	return p.options.MaxStaleness > 0 && p.seen.at.Sub(seen.at) <= p.options.MaxStaleness
}

// takeEarlier notes that a group is answered from an earlier version.
func (p *plan) takeEarlier(group string, seen *sighting) {
	if p.lacking == nil || seen.version < p.oldest {
		p.oldest = seen.version
	}
	p.lacking = append(p.lacking, group)
	p.reader.catalog.Observer.AnsweredStale(p.seen.at.Sub(seen.at))
}

// answeredVersion is the version that the call's answer is of or, of several, the oldest.
func (p *plan) answeredVersion() int64 {
	if p.lacking != nil {
		return p.oldest
	}
	return p.seen.version
}

// wantedFit names a fit that is being made for a purpose.
type wantedFit struct {
	fitKey
	purpose purpose
}

// followers has the groups that reads have found stale, until they are fitted again.
type followers struct {
	mu     sync.Mutex
	groups map[wantedFit]map[string]bool // by the key without its group
}

// catchUp has the groups that the call answered from earlier versions fitted behind it.
func (p *plan) catchUp(id string) {
	if p.lacking == nil {
		return
	}
	r, key := p.reader, wantedFit{p.fitKey(""), p.purpose}
	f := &r.followers
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.groups[key] == nil {
		if f.groups == nil {
			f.groups = map[wantedFit]map[string]bool{}
		}
		f.groups[key] = map[string]bool{}
		like := p.fitsOf(id)
		like.behind = true
		staleness := p.options.MaxStaleness
		r.running.Go(func() { r.follow(key, like, staleness) })
	}
	for _, group := range p.lacking {
		f.groups[key][group] = true
	}
}

// take returns the groups that wait. If there are none, their follower must end.
func (f *followers) take(key wantedFit) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	groups := slices.Sorted(maps.Keys(f.groups[key]))
	clear(f.groups[key])
	if len(groups) == 0 {
		delete(f.groups, key)
	}
	return groups
}

// follow fits stale groups for as long as reads find some. It rests between rounds, to
// leave the cores to calls, but no longer than lets the next fit come before this one is too old.
func (r *Reader) follow(key wantedFit, like fitsOf, staleness time.Duration) {
	const leastRest = 5 * time.Millisecond
	ctx := r.background
	for groups := r.followers.take(key); len(groups) > 0; groups = r.followers.take(key) {
		start := time.Now()
		err := panics.Catch(func() error {
			return like.solve(ctx, groups, false, func(*batch, []groupFit) {})
		})
		if err != nil && ctx.Err() == nil && model.Refusal(err) == nil {
			r.catalog.Logger.WarnContext(ctx, "cannot refit behind a read", "error", err)
		}
		took := time.Since(start)
		select {
		case <-time.After(max(min(8*took, staleness-4*took), leastRest)):
		case <-ctx.Done():
			return
		}
	}
}

// fitsOf is what makes the fits of a plan again, from the model as it is then.
type fitsOf struct {
	reader   *Reader
	id, uid  string
	revision int64
	options  model.Options
	purpose  purpose
	behind   bool
}

func (p *plan) fitsOf(id string) fitsOf {
	f := fitsOf{p.reader, id, p.def.UID, p.def.Revision, p.options, p.purpose, p.behind}
	f.options.MaxStaleness = 0
	return f
}

// solve fits some groups, in memory of its own. Unless it is alone, it may share the refit of one.
func (f fitsOf) solve(ctx context.Context, groups []string, alone bool, use func(*batch, []groupFit)) error {
	mem := f.reader.catalog.Memory.Lease()
	defer mem.Release()
	load := func(s *Snapshot) (*batch, error) {
		if s.Definition.Revision != f.revision {
			return nil, model.Replaced(f.id)
		}
		p := f.reader.newPlan(s.Definition, f.options)
		p.purpose, p.behind, s.alone = f.purpose, f.behind, alone
		states, err := s.tx.GroupStates(s.model, groups, p.newestUpTo())
		if err != nil {
			return nil, err
		}
		return p.load(s, states, everything)
	}
	return f.reader.read(ctx, f.id, f.uid, mem, load, func(b *batch) error {
		return b.each(ctx, groupsAtOnce, func(fits []groupFit) (bool, error) {
			use(b, fits)
			return true, nil
		})
	})
}
