package query

import (
	"context"
	"sync"

	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

// A cached fit is good while its group's state is the same. The state comes from
// the store on every call, so no writer, here or elsewhere, has to tell the cache.
type (
	fitKey struct {
		uid            string
		revision       int64
		group, options string
		countsLabels   bool
		skipsClusters  bool
		purpose        purpose
	}
	cachedFit struct {
		state store.GroupState
		fit   *infer.Fit
	}
)

func fitBytes(key fitKey, cached cachedFit) int {
	return 256 + len(key.group) + len(key.options) + cached.fit.Bytes()
}

func (p *plan) fitKey(group string) fitKey {
	return fitKey{p.def.UID, p.def.Revision, group, p.options.Key, p.countsLabels(), p.skipsClusters(), anything}
}

// countsLabels reports whether the fits must know their labels, which only a summary tells of.
func (p *plan) countsLabels() bool { return p.def.Partitioned() && p.purpose == anything }

// skipsClusters reports whether the fits do without two-way cluster errors, which in a wide model are most of a solve.
func (p *plan) skipsClusters() bool {
	return len(p.def.Spec.GetClusterBy()) == 2 && p.purpose == predictions
}

// Of a fit larger than this, the cache keeps only what its call needed.
const wholeFitBytes = 4 << 20

func (p *plan) cache(state store.GroupState, fit *infer.Fit) {
	key := p.fitKey(state.Key)
	if p.purpose != anything && fit.Bytes() > wholeFitBytes {
		key.purpose, fit = p.purpose, fit.ForPredictions(p.purpose == predictionsWithErrors)
	}
	p.reader.fits.Set(key, cachedFit{state, fit})
}

// cached answers for a group without reading its parts, if it can.
func (p *plan) cached(state store.GroupState) (infer.Outcome, bool) {
	if p.absent(state) {
		return infer.Outcome{}, true
	}
	key := p.fitKey(state.Key)
	for _, key.purpose = range []purpose{anything, p.purpose} {
		if hit, ok := p.reader.fits.GetIfPresent(key); ok && hit.state == state {
			return infer.Outcome{Fit: hit.fit}, true
		}
	}
	return infer.Outcome{}, false
}

// A flight is a solve in progress, whose outcome other calls wait for.
type flight struct {
	key     flightKey
	flights *sync.Map
	ended   chan struct{}
	outcome *infer.Outcome // nil if its leader gave up
}

type flightKey struct {
	fitKey
	state store.GroupState
}

// join returns the flight that solves a group. A caller that leads it must end
// it, and may wait for no other flight before it has.
func (p *plan) join(state store.GroupState) (f *flight, leads bool) {
	f = &flight{key: flightKey{p.fitKey(state.Key), state}, flights: &p.reader.flights, ended: make(chan struct{})}
	if other, joined := f.flights.LoadOrStore(f.key, f); joined {
		return other.(*flight), false
	}
	if outcome, ok := p.cached(state); ok { // another has just ended
		f.end(&outcome)
		return f, false
	}
	return f, true
}

// end does nothing after the first time.
func (f *flight) end(outcome *infer.Outcome) {
	if f.flights.CompareAndDelete(f.key, f) {
		f.outcome = outcome
		close(f.ended)
	}
}

func (f *flight) wait(ctx context.Context) (*infer.Outcome, error) {
	select {
	case <-f.ended:
		return f.outcome, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
