package service

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// sliceBytes is about how much of a model is in memory at once while it is read or rewritten.
const sliceBytes = 16 << 20

// perSlice returns how many of a model's count parts, or groups, make a slice.
func perSlice(m *store.Model, count int64, most int) int {
	return int(max(1, min(int64(most), sliceBytes*max(1, count)/max(1, m.Bytes))))
}

// openGroup is a group that the transaction changes.
type openGroup struct {
	store.Group
	stored bool
	// floor is the lowest step that retention keeps, and purged the one below which nothing is stored.
	floor, purged int64
	added         []*solver.Sum
}

// open readies the groups of some parts for a change.
func open[K solver.PartKey | store.PartKey](l *ledger, keys []K) error {
	var unknown []string
	for _, key := range keys {
		name := store.PartKey(key).Group
		if l.groups[name] == nil {
			l.groups[name] = &openGroup{Group: store.Group{Key: name}, floor: keepAll, purged: keepAll}
			unknown = append(unknown, name)
		}
	}
	if l.blank {
		return nil
	}
	slices.Sort(unknown)
	keep := l.retention()
	return l.tx.Groups(l.model, unknown, func(g *store.Group) {
		floor := keep.floor(g.Steps)
		*l.groups[g.Key] = openGroup{Group: *g, stored: true, floor: floor, purged: floor}
	})
}

func (l *ledger) retention() retention {
	return newRetention(l.def.spec.GetRetention(), solverTime(l.def.spec.GetTime()), l.now)
}

// add queues sums for flush. Rows that have expired already count as skipped.
func (l *ledger) add(parts solver.Parts, r *result) error {
	keys := slices.Collect(maps.Keys(parts))
	if err := open(l, keys); err != nil {
		return err
	}
	if keep := l.retention(); keep.steps > 0 {
		slices.SortFunc(keys, func(a, b solver.PartKey) int { return cmp.Compare(a.Step, b.Step) })
		for _, key := range keys {
			if parts[key].Rows() > 0 {
				l.groups[key.Group].see(keep, key.Step)
			}
		}
	}
	for key, sum := range parts {
		r.skipped += sum.Skipped()
		if expired(key.Step, l.groups[key.Group].floor) {
			r.skipped, l.expiredRows = r.skipped+sum.Rows(), l.expiredRows+sum.Rows()
			continue
		}
		r.rows += sum.Rows()
		l.pending[key] = append(l.pending[key], sum)
	}
	return nil
}

func (g *openGroup) see(keep retention, step int64) {
	g.Steps = keep.see(g.Steps, step)
	g.floor = max(g.floor, keep.floor(g.Steps))
}

// remove deletes those of the parts that exist.
func (l *ledger) remove(keys []store.PartKey) error {
	if err := open(l, keys); err != nil {
		return err
	}
	return l.tx.DeleteParts(l.model, keys, l.uncount)
}

func (l *ledger) count(p store.Part, sign int64) {
	l.groups[p.Group].Parts += sign
	l.model.Parts += sign
	l.model.Rows += sign * p.Rows
	l.model.Skipped += sign * p.Skipped
	l.model.Bytes += sign * p.Bytes
}

func (l *ledger) uncount(p store.Part) error {
	l.count(p, -1)
	return nil
}

// flush writes the queued sums and the open groups.
func (l *ledger) flush() error {
	if err := l.purge(); err != nil {
		return err
	}
	keys := make([]store.PartKey, 0, len(l.pending))
	for key, sums := range l.pending {
		if g := l.groups[key.Group]; !expired(key.Step, g.floor) {
			keys, g.added = append(keys, store.PartKey(key)), append(g.added, sums...)
		}
	}
	slices.SortFunc(keys, store.PartKey.Compare)
	var touched int64
	for slice := range slices.Chunk(keys, perSlice(l.model, l.model.Parts, 4096)) {
		if err := l.rewrite(slice, &touched); err != nil {
			return err
		}
	}
	if err := l.putGroups(); err != nil {
		return err
	}
	clear(l.pending)
	clear(l.groups)
	l.blank = l.model.Parts == 0
	// A model that is over a limit lowered since may still do all but grow.
	m, before, allowed := l.model, l.before, l.s.limits
	grown := func(name, what string, now, before, allowed int64) error {
		if now <= before {
			return nil
		}
		return checkLimit(name, what, now, allowed)
	}
	return cmp.Or(
		grown(limits.Groups, "the model's groups", m.Groups, before.Groups, int64(allowed.Groups)),
		grown(limits.Parts, "the model's parts", m.Parts, before.Parts, int64(allowed.Parts)),
		grown(limits.ModelBytes, "the model's bytes", m.Bytes, before.Bytes, allowed.ModelBytes),
	)
}

// purge deletes the steps that have expired.
func (l *ledger) purge() error {
	var ranges []store.Range
	for _, g := range l.groups {
		if g.stored && g.floor > g.purged {
			ranges = append(ranges, store.Range{Group: g.Key, First: keepAll, Last: g.floor - 1})
		}
	}
	return l.tx.DeletePartsIn(l.model, ranges, func(p store.Part) error {
		l.expiredRows += p.Rows
		return l.uncount(p)
	})
}

// rewrite adds the queued sums to some stored parts.
func (l *ledger) rewrite(keys []store.PartKey, touched *int64) error {
	totals := map[store.PartKey]*solver.Sum{}
	maybeStored := slices.DeleteFunc(slices.Clone(keys), func(key store.PartKey) bool { return !l.groups[key.Group].stored })
	err := l.tx.Parts(l.model, maybeStored, func(p store.Part) (err error) {
		*touched += p.Bytes
		if err := checkLimit(limits.BatchBytes, "the stored bytes that one write adds to", *touched, l.s.limits.BatchBytes); err != nil {
			return err
		}
		l.count(p, -1)
		totals[p.PartKey], err = l.def.design.UnmarshalSum(p.Sum)
		return err
	})
	if err != nil {
		return err
	}
	parts := make([]store.Part, len(keys))
	for i, key := range keys {
		total, err := addUp(totals[key], l.pending[solver.PartKey(key)])
		if err != nil {
			return err
		}
		data, err := total.MarshalBinary()
		if err != nil {
			return err
		}
		parts[i] = store.Part{PartKey: key, Rows: total.Rows(), Skipped: total.Skipped(), Bytes: int64(len(data)), Sum: data}
		l.count(parts[i], 1)
	}
	return l.tx.PutParts(l.model, parts)
}

// addUp adds sums, which it leaves as they are, to total, which may be nil.
func addUp(total *solver.Sum, sums []*solver.Sum) (*solver.Sum, error) {
	if total == nil && len(sums) == 1 {
		return sums[0], nil
	}
	if total == nil {
		total, sums = sums[0].Clone(), sums[1:]
	}
	for _, sum := range sums {
		if err := total.Add(sum); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func (l *ledger) putGroups() error {
	groups := make([]*store.Group, 0, len(l.groups))
	for _, key := range slices.Sorted(maps.Keys(l.groups)) {
		g := l.groups[key]
		if err := l.widen(g); err != nil {
			return err
		}
		switch {
		case key == "" && l.def.grouped(): // it only counts the rows that had no group
		case g.Parts > 0 && !g.stored:
			l.model.Groups++
		case g.Parts == 0 && g.stored:
			l.model.Groups--
		}
		g.Version = l.model.Version
		groups = append(groups, &g.Group)
	}
	return l.tx.PutGroups(l.model, groups)
}

// widen refuses sums that give a group, over all of its parts, more levels
// than a read could solve.
func (l *ledger) widen(g *openGroup) (err error) {
	if !l.def.divided() || len(g.added) == 0 {
		return nil
	}
	design := l.def.design
	g.Outline, err = design.Widen(g.Outline, g.added...)
	if e, ok := errors.AsType[*solver.Error](err); !ok || e.Kind != solver.OverLimit {
		return err
	}
	// The outline may list levels whose parts have been deleted, so ask the parts.
	g.Outline = nil
	return l.tx.PartsIn(l.model, []store.Range{store.Whole(g.Key)}, func(p store.Part) error {
		sum, err := design.UnmarshalSum(p.Sum)
		if err == nil {
			g.Outline, err = design.Widen(g.Outline, sum)
		}
		return err
	})
}
