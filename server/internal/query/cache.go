package query

import (
	"fmt"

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
		key.purpose = p.purpose
		fit = fit.ForPredictions(p.purpose == predictionsWithErrors)
	}
	p.reader.fits.Set(key, cachedFit{state, fit})
}

// cached answers for a group without reading its parts, if it can.
func (p *plan) cached(state store.GroupState) (infer.Outcome, bool) {
	if p.absent(state) {
		return infer.Outcome{}, true
	}
	if outcome, ok := p.cachedFor(anything, state); ok {
		return outcome, true
	}
	return p.cachedFor(p.purpose, state)
}

func (p *plan) cachedFor(purpose purpose, state store.GroupState) (infer.Outcome, bool) {
	key := p.fitKey(state.Key)
	key.purpose = purpose
	if hit, ok := p.reader.fits.GetIfPresent(key); ok && hit.state == state {
		return infer.Outcome{Fit: hit.fit}, true
	}
	return infer.Outcome{}, false
}

// solveKey is equal for the solves that give the same fit.
func (p *plan) solveKey(state store.GroupState) string {
	return fmt.Sprintf("%#v %#v", p.fitKey(state.Key), state)
}
