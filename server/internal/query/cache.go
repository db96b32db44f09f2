package query

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/zeebo/xxh3"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/estimate"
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
		skipsMeats     bool
	}
	cachedFit struct {
		state store.GroupState
		infer.Outcome
		purpose  purpose           // the most that the fit serves
		large    bool              // so that is the most that calls have needed
		resolved *model.Definition // if the model's formula needed that
		// seen is the latest version that the fit is known to be of.
		seen atomic.Pointer[sighting]
	}
)

// A sighting is a version of a model, which lacked no write at some time.
type sighting struct {
	version int64
	at      time.Time
	written time.Time // when the version was
}

func fitBytes(key fitKey, cached *cachedFit) int {
	bytes := 320 + len(key.group) + len(key.options)
	if cached.Fit == nil {
		return bytes + len(cached.Failure.Message)
	}
	return bytes + cached.Fit.Bytes()
}

// newFitCache returns one of so many bytes. A fit of a million levels may be twice that, and each call would take seconds
// to solve it again. So one such fit at a time may overdraw the cache, and counts as three quarters of it.
func newFitCache(share int64) *otter.Cache[fitKey, *cachedFit] {
	return budget.NewCache(share, func(key fitKey, cached *cachedFit) int {
		bytes := fitBytes(key, cached)
		if cached.Fit != nil && cached.Fit.HasEffects() && int64(bytes) <= 2*share {
			return min(bytes, int(share/4*3))
		}
		return bytes
	})
}

func (p *plan) fitKey(group string) fitKey {
	return fitKey{p.def.UID, p.def.Revision, group, p.options.Key, p.countsLabels(), p.skipsMeats()}
}

// countsLabels reports whether the store must count the fits' labels, which only a summary tells of.
// A fit whose effects they are counts them as it goes.
func (p *plan) countsLabels() bool {
	d := p.def.Design
	fitsLabels := d.Summable() && (d.Model.Absorbs() || len(d.Model.Random) > 0) && p.options.Formula == ""
	return d.Partitioned() && !fitsLabels && p.purpose == anything
}

// Of a fit larger than this, the cache keeps only what calls have needed of it, or of the one before.
const wholeFitBytes = 4 << 20

func (p *plan) cache(state store.GroupState, outcome infer.Outcome) {
	entry := &cachedFit{state: state, Outcome: outcome}
	if fit := outcome.Fit; fit != nil && fit.Bytes() > wholeFitBytes {
		entry.purpose = p.purpose
		if last := p.entry(state.Key); last != nil && last.large && last.purpose.serves(p.purpose) {
			entry.purpose = last.purpose
		}
		entry.large = true
		if entry.purpose != anything {
			entry.Fit = fit.ForPredictions(entry.purpose == predictionsWithErrors)
		}
	}
	if p.def.Resolved {
		entry.resolved = p.def
	}
	entry.seen.Store(p.seen)
	p.reader.fits.Set(p.fitKey(state.Key), entry)
}

// Adopt caches the fit that a write has made of one version of a model without groups, under its defaults.
// One with time is left to a read, since its window may have moved with the clock.
func (r *Reader) Adopt(ctx context.Context, id, uid string, version int64, fit *infer.Fit) {
	_ = r.View(ctx, id, uid, r.catalog.Memory.Lease(), func(s *Snapshot) error { // after an error, a read solves it again
		b := r.newPlan(s.Definition, s.Definition.Defaults).newBatch(s)
		states, err := b.states(s, nil, "", 1)
		if err == nil && s.Version == version && !b.def.Timed() {
			b.cache(states[0], infer.Outcome{Fit: fit})
		}
		return err
	})
}

// cached answers for a group without reading its parts, if it can.
func (p *plan) cached(state store.GroupState) (infer.Outcome, bool) {
	if p.absent(state) {
		return infer.Outcome{}, true
	}
	if p.unresolvable != nil {
		return infer.Outcome{Failure: p.unresolvable}, true
	}
	return p.cachedFor(p.purpose, state)
}

func (p *plan) cachedFor(purpose purpose, state store.GroupState) (infer.Outcome, bool) {
	hit := p.entry(state.Key)
	if hit == nil || !hit.purpose.serves(purpose) || hit.state != state || !p.sameFormula(hit) || p.outdated {
		return infer.Outcome{}, false
	}
	if !hit.seen.Load().at.After(p.seen.at) {
		hit.seen.Store(p.seen)
	}
	return hit.Outcome, true
}

// entry returns a group's latest fit, of any state, or nil.
func (p *plan) entry(group string) *cachedFit {
	hit, _ := p.reader.fits.GetIfPresent(p.fitKey(group))
	return hit
}

// lastVariances returns those of a group's latest fit, if it is mixed, for the next to start from.
func (p *plan) lastVariances(group string) estimate.Variances {
	if !p.def.Design.Model.Mixed() {
		return nil
	}
	if last := p.entry(group); last != nil {
		return last.Fit.Start()
	}
	return nil
}

func (p *plan) sameFormula(hit *cachedFit) bool {
	return hit.resolved == nil || hit.resolved.Design.Model.Text == p.def.Design.Model.Text
}

// solveKey is equal for the solves that give the same fit.
func (p *plan) solveKey(state store.GroupState) string {
	return fmt.Sprintf("%#v %#v %x", p.fitKey(state.Key), state, xxh3.HashString(p.def.Design.Model.Text))
}
