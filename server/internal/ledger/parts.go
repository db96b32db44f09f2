package ledger

import (
	"cmp"
	"maps"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rollup"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// openGroup is a group that the transaction changes.
type openGroup struct {
	store.Group
	stored       bool
	last         int64 // its LastStep when it was opened
	runs         []run
	expired      []stepRange    // a copy or a merge may have left parts in them
	corrected    map[int64]bool // the steps that have lost parts since any last expired
	shrunk       bool           // parts have been removed, so its runs may end sooner
	added        []*sum.Sum
	unchecked    []design.PartKey // those that are queued, until all their labels are checked
	changes      rollup.Changes
	fingerprints fingerprints            // which the store keeps in the LevelSet
	suspects     map[fingerprint]suspect // by their values
	// rowsChanged says that rows have been added or removed. Skipped ones count only if they are kept.
	rowsChanged bool
	lostRows    bool
}

// tooOld reports whether rows arrive too late to be kept. Those that replace a stored part never do.
func (g *openGroup) tooOld(step int64) bool { return within(g.expired, step) && !g.corrected[step] }

// openGroups readies the groups of some parts for a change.
func openGroups[K design.PartKey | store.PartKey](c *change, keys []K) error {
	var unknown []string
	for _, key := range keys {
		name := store.PartKey(key).Group
		if c.groups[name] == nil {
			c.groups[name] = &openGroup{Group: store.Group{Key: name, LastStep: design.NoStep}, last: design.NoStep}
			unknown = append(unknown, name)
		}
	}
	if c.blank {
		return nil
	}
	slices.Sort(unknown)
	keep := c.retention()
	return c.tx.Groups(c.model, unknown, func(g *store.Group) {
		runs := keep.loadRuns(g.Steps)
		open := c.groups[g.Key]
		*open = openGroup{Group: *g, stored: true, last: g.LastStep, runs: runs, expired: c.expired(runs)}
		open.fingerprints, open.LevelSet = cutFingerprints(g.LevelSet)
	})
}

// add queues sums for flush, and applies the retention.
func (c *change) add(s slice, r *Result) error {
	parts := s.parts
	keys := make([]design.PartKey, 0, len(parts))
	for key, sum := range parts {
		// Rows of weight 0 name a part, and add nothing to it, unless they bear on knots.
		if sum.Rows()+sum.Skipped() > 0 || c.def.Design.KeepsWeightlessRows() {
			keys = append(keys, key)
		}
	}
	if err := openGroups(c, keys); err != nil {
		return err
	}
	if c.retention().steps > 0 {
		steps := slices.DeleteFunc(slices.Clone(keys), func(key design.PartKey) bool {
			return parts[key].Rows() == 0 || c.groups[key.Group].corrected[key.Step] // a correction brings no newer step
		})
		expired, err := c.age(steps, s)
		if err != nil {
			return err
		}
		r.Expired += expired
	}
	for _, key := range keys {
		sum := parts[key]
		r.Skipped += sum.Skipped()
		if c.groups[key.Group].tooOld(key.Step) {
			r.Expired += sum.Rows()
			c.noteExpiry(key.Group, sum.Rows())
			c.late[key] = true
			continue
		}
		delete(c.late, key)
		r.Rows += sum.Rows()
		c.pending[key] = append(c.pending[key], sum)
	}
	return nil
}

// remove deletes those of the parts that exist.
func (c *change) remove(keys []store.PartKey) error {
	if err := openGroups(c, keys); err != nil {
		return err
	}
	if err := c.removeBlocks(keys, nil); err != nil {
		return err
	}
	return c.tx.DeleteParts(c.model, keys, c.noteRemoved)
}

// removeSteps is remove for all the labels of some parts' groups and steps.
func (c *change) removeSteps(keys []store.PartKey) error {
	if err := openGroups(c, keys); err != nil {
		return err
	}
	steps := make([]store.Range, len(keys))
	for i, key := range keys {
		steps[i] = store.Range{Group: key.Group, First: key.Step, Last: key.Step}
	}
	if err := c.removeBlocks(nil, steps); err != nil {
		return err
	}
	return c.tx.DeletePartsIn(c.model, steps, c.noteRemoved)
}

func (c *change) noteRemoved(p store.Part) error {
	g := c.groups[p.Group]
	if g.corrected == nil {
		g.corrected = map[int64]bool{}
	}
	g.corrected[p.Step] = true
	g.shrunk = true
	return c.uncountPart(p)
}

func (c *change) countPart(p store.Part, sign int64) {
	g := c.groups[p.Group]
	g.Parts += sign
	g.LastStep = max(g.LastStep, p.Step)
	g.changes.Note(&g.Group, p.Step, sign)
	c.model.Parts += sign
	c.model.Rows += sign * p.Rows
	c.model.Skipped += sign * p.Skipped
	c.model.Bytes += sign * p.Bytes
}

func (c *change) uncountPart(p store.Part) error {
	c.countPart(p, -1)
	if g := c.groups[p.Group]; p.Rows > 0 || c.def.KeepsRows() {
		g.rowsChanged, g.lostRows = true, true
	}
	return nil
}

// flush writes the queued sums, blocks and Records, and the open groups.
func (c *change) flush() error {
	keys := make([]store.PartKey, 0, len(c.pending))
	for key, sums := range c.pending {
		keys = append(keys, store.PartKey(key))
		g := c.groups[key.Group]
		g.added, g.unchecked = append(g.added, sums...), append(g.unchecked, key)
		g.rowsChanged = g.rowsChanged || c.def.KeepsRows() || slices.ContainsFunc(sums, func(s *sum.Sum) bool { return s.Rows() > 0 })
	}
	if err := c.checkOpenGroups(); err != nil {
		return err
	}
	slices.SortFunc(keys, store.PartKey.Compare)
	if err := c.fingerprintQueued(keys); err != nil {
		return err
	}
	var touched int64
	for slice := range slices.Chunk(keys, model.PerSlice(c.model, c.model.Parts, 4096)) {
		if err := c.rewrite(slice, &touched); err != nil {
			return err
		}
	}
	if err := c.storeBlocks(); err != nil {
		return err
	}
	if err := c.checkSuspects(); err != nil {
		return err
	}
	if err := c.shortenRuns(); err != nil {
		return err
	}
	if err := c.endRecords(); err != nil {
		return err
	}
	if err := c.keepRecords(); err != nil {
		return err
	}
	if err := c.putGroups(); err != nil {
		return err
	}
	clear(c.pending)
	clear(c.groups)
	c.blank = c.model.Parts == 0
	return c.checkGrowth()
}

// checkGrowth lets a model that is over a limit lowered since do all but grow.
func (c *change) checkGrowth() error {
	m, before, allowed := c.model, c.before, c.catalog.Limits
	grown := func(name, what string, now, before, allowed int64) error {
		if now <= before {
			return nil
		}
		return model.CheckLimit(name, what, now, allowed)
	}
	return cmp.Or(
		grown(limits.Groups, "the model's groups", m.Groups, before.Groups, int64(allowed.Groups)),
		grown(limits.Parts, "the model's parts", m.Parts, before.Parts, int64(allowed.Parts)),
		c.def.AdviseRetention(grown(limits.ModelBytes, "the model's bytes", m.Bytes, before.Bytes, allowed.ModelBytes)),
	)
}

// rewrite adds the queued sums to some stored parts.
func (c *change) rewrite(keys []store.PartKey, touched *int64) error {
	totals := map[store.PartKey]*sum.Sum{}
	maybeStored := slices.DeleteFunc(slices.Clone(keys), func(key store.PartKey) bool {
		g := c.groups[key.Group]
		return c.partsAreNew || !g.stored || key.Step > g.last
	})
	err := c.tx.Parts(c.model, maybeStored, func(p store.Part) (err error) {
		*touched += p.Bytes
		if err := model.CheckLimit(limits.BatchBytes, "the stored bytes that one write adds to", *touched, c.catalog.Limits.BatchBytes); err != nil {
			return err
		}
		c.countPart(p, -1)
		totals[p.PartKey], err = sum.Unmarshal(c.def.Design, p.Sum)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.checkParts(keys, totals); err != nil {
		return err
	}
	parts := make([]newPart, len(keys))
	for i, key := range keys {
		total := totals[key]
		parts[i] = newPart{Part: store.Part{PartKey: key}, total: total, queued: c.pending[design.PartKey(key)], stored: total != nil}
	}
	if err := encodeAll(parts); err != nil {
		return err
	}
	return c.putParts(parts, len(totals))
}

// putParts stores and counts parts, of which so many replace stored ones.
func (c *change) putParts(parts []newPart, stored int) error {
	changed, added := make([]store.Part, 0, stored), make([]store.Part, 0, len(parts)-stored)
	for _, p := range parts {
		c.countPart(p.Part, 1)
		if g := c.groups[p.Group]; p.Step > g.last && c.def.Timed() {
			g.changes.Append(p.Step, p.total)
		}
		if p.stored {
			changed = append(changed, p.Part)
		} else {
			added = append(added, p.Part)
		}
	}
	if err := c.tx.PutParts(c.model, changed); err != nil {
		return err
	}
	return c.tx.AddParts(c.model, added)
}

func (c *change) putGroups() error {
	var changed, added []*store.Group
	changes := make([]*rollup.Changes, 0, len(c.groups))
	for _, key := range slices.Sorted(maps.Keys(c.groups)) {
		g := c.groups[key]
		if err := c.checkLevels(g); err != nil {
			return err
		}
		switch {
		case key == "" && c.def.Grouped(): // it only counts the rows that had no group
		case g.Parts > 0 && !g.stored:
			c.model.Groups++
		case g.Parts == 0 && g.stored:
			c.model.Groups--
		}
		g.Version = c.model.Version
		if g.lostRows || !g.stored {
			g.GrownSince = g.Version
		}
		g.restamp()
		g.Steps, g.LevelSet = storedRuns(g.runs), g.fingerprints.before(g.LevelSet)
		changes = append(changes, &g.changes)
		if g.stored {
			changed = append(changed, &g.Group)
		} else if g.Parts > 0 {
			added = append(added, &g.Group)
		}
	}
	pending, err := rollup.Update(c.tx, c.model, c.def, changes, c.catalog.Memory)
	if err != nil {
		return err
	}
	if pending {
		c.alarm.ring(c.model.ID)
	}
	if err := c.tx.PutGroups(c.model, changed); err != nil {
		return err
	}
	return c.tx.AddGroups(c.model, added)
}

// checkLevels refuses sums that give a group, over all of its parts, more levels
// than a read could solve.
func (c *change) checkLevels(g *openGroup) (err error) {
	if !c.def.Divided() || len(g.added) == 0 {
		return nil
	}
	g.LevelSet, err = sum.MergeLevels(c.def.Design, g.LevelSet, g.added...)
	if !refusal.Is(err, refusal.OverLimit) {
		return err
	}
	renewal := c.renewLevelSet(g)
	if refusal.Is(renewal, refusal.OverLimit) {
		return err // which names the row
	}
	return renewal
}
