package query

import (
	"context"
	"fmt"
	"math"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/multipass"
	solverplan "example.com/gramian/solver/plan"
	"example.com/gramian/solver/sum"
)

// The reader keeps the Record of each group's latest refit, for the next to start from.
type (
	recordKey struct {
		uid, group string
		choices    string // its sub-model and window. Another penalty still gives a good start.
	}
	latestRecord struct {
		stamp int64
		data  []byte
	}
)

func recordBytes(key recordKey, r latestRecord) int {
	return 128 + len(key.group) + len(key.choices) + len(r.data)
}

// refitter has what the refits of a batch share.
type refitter struct {
	*solverplan.Plan
	choices string
}

func (p *plan) newRefitter() (refitter, error) {
	checked, err := solverplan.New(p.def.Design, p.solverOptions())
	if err != nil {
		return refitter{}, err
	}
	return refitter{checked, fmt.Sprint(p.options.Formula, checked.Choices().Steps)}, nil
}

// loadRows lists the rows of the stale groups whose fits need them: all but those that have a Record already.
func (b *batch) loadRows(s *Snapshot, groups []group) error {
	if !b.resums() && !b.refits() || b.wantsRows {
		return nil
	}
	var ranges []store.Range
	for i := range groups {
		g := &groups[i]
		if b.resums() { // with those ahead of the clock, which a note counts
			ranges = append(ranges, b.ranges(g.state.Key, b.window.Oldest(g.state.Newest), math.MaxInt64)...)
			continue
		}
		if _, err := b.findRecord(g); err != nil {
			return err
		}
		b.bytes += int64(len(g.stale.serving))
		if g.stale.serving == nil {
			ranges = append(ranges, store.Range{Group: g.state.Key, First: b.window.Oldest(g.state.Newest), Last: b.horizon})
		}
	}
	return b.listRows(s, ranges)
}

// findRecord looks, here and in the store, for a Record that serves a group as it is. Failing that it returns one to start from, or nil.
func (b *batch) findRecord(g *group) (start *multipass.Record, err error) {
	r, err := b.refitter()
	if err != nil {
		return nil, err
	}
	try := func(data []byte, current bool) {
		record, damage := multipass.UnmarshalRecord(data) // the rows can make another
		if damage == nil && current && record.Serves(r.Plan, g.state.Newest) {
			g.stale.serving = data
		}
		if start == nil {
			start = record
		}
	}
	if latest, ok := b.reader.records.GetIfPresent(recordKey{b.def.UID, g.state.Key, r.choices}); ok {
		try(latest.data, latest.stamp == g.state.Stamp)
	}
	if stored := g.stale.record; g.stale.serving == nil && stored.bytes > 0 && (stored.current || start == nil) {
		data, err := b.record(g)
		if err != nil {
			return nil, err
		}
		try(data, stored.current)
	}
	return start, nil
}

// refit returns the Record of a group's kept rows.
func (b *batch) refit(ctx context.Context, g *group, w *workspace, parts estimate.Selection) (_ []byte, err error) {
	var start *multipass.Record
	if g.stale.serving == nil {
		if start, err = b.findRecord(g); err != nil {
			return nil, err
		}
	}
	if g.stale.serving != nil {
		return g.stale.serving, nil
	}
	r, _ := b.refitter() // findRecord has seen its error
	rows, began := b.rows.byGroup[g.state.Key], time.Now()
	ctx = multipass.WithRoom(w.metered(ctx), multipass.Room{Bytes: b.reader.catalog.Memory.Most() / 4})
	record, err := multipass.Refit(ctx, r.Plan, parts, rows, start, b.workers())
	if err != nil {
		return nil, err
	}
	data, err := record.MarshalBinary()
	if err != nil {
		return nil, err
	}
	catalog := b.reader.catalog
	catalog.Observer.Refitted(start != nil, time.Since(began), catalog.Now().Sub(b.seen.written))
	if record.Failure == "" && parts.Rows() > 0 {
		b.keepRecord(g.state, r, data)
	}
	return data, sum.Meter(ctx, 2*int64(len(data)))
}

// workers leaves a core to the calls, if none of them is waiting.
func (p *plan) workers() int {
	if p.behind {
		return max(1, cores.Count()-1)
	}
	return cores.Count()
}

// keepRecord also has it stored, if it is of the model's own options.
func (b *batch) keepRecord(state store.GroupState, r refitter, data []byte) {
	b.reader.records.Set(recordKey{b.def.UID, state.Key, r.choices}, latestRecord{state.Stamp, data})
	if key := b.options.Key; key == b.def.Defaults.Key || key == b.def.PredictDefaults.Key {
		b.reader.storeRefit(model.Refit{ModelID: b.modelID, UID: b.def.UID, State: state, Record: data})
	}
}
