package ledger

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
)

func (c *change) retention() retention {
	return newRetention(c.def.Spec.GetRetention(), c.def.Time(), c.now)
}

// expired returns the steps that the change does not keep of a group with these runs.
func (c *change) expired(runs []run) []stepRange {
	if c.keepsAll {
		return nil
	}
	return c.retention().expired(runs)
}

// age shows the retention some parts that hold rows, in groups that are open. It returns the rows that expire.
func (c *change) age(keys []design.PartKey, from slice) (rows int64, err error) {
	keep := c.retention()
	slices.SortFunc(keys, func(a, b design.PartKey) int { return cmp.Compare(a.Step, b.Step) })
	seen := map[*openGroup]bool{}
	for _, key := range keys {
		g := c.groups[key.Group]
		switch {
		case from.retention.steps != keep.steps:
			g.runs = keep.see(g.runs, key.Step)
		case !seen[g]: // the parts come from a model that has aged them alike
			g.runs = keep.join(g.runs, from.runs[key.Group])
		}
		seen[g] = true
	}
	return c.expire(maps.Keys(seen))
}

// expire deletes the stored and queued steps that some groups no longer keep, and returns the rows that they held.
func (c *change) expire(groups iter.Seq[*openGroup]) (rows int64, err error) {
	var stored []store.Range
	moved := false
	for g := range groups {
		before := g.expired
		g.expired = c.expired(g.runs)
		for _, steps := range g.expired {
			if slices.ContainsFunc(before, func(old stepRange) bool { return old.end == steps.end }) {
				continue // its run has not aged
			}
			moved = true
			maps.DeleteFunc(g.corrected, func(step int64, _ bool) bool { return steps.holds(step) })
			if g.stored {
				stored = append(stored, store.Range{Group: g.Key, First: steps.first, Last: steps.end - 1})
			}
		}
	}
	if !moved {
		return 0, nil
	}
	for key, sums := range c.pending {
		if c.groups[key.Group].tooOld(key.Step) {
			for _, sum := range sums {
				rows += sum.Rows()
				c.noteExpiry(key.Group, sum.Rows())
			}
			delete(c.pending, key)
		}
	}
	maps.DeleteFunc(c.blocks, func(key design.PartKey, _ []kept.Block) bool { return c.groups[key.Group].tooOld(key.Step) })
	if err := c.removeBlocks(nil, stored); err != nil {
		return 0, err
	}
	err = c.tx.DeletePartsIn(c.model, stored, func(p store.Part) error {
		rows += p.Rows
		c.noteExpiry(p.Group, p.Rows)
		return c.uncountPart(p)
	})
	return rows, err
}

// reapplyRetention finds the runs afresh, from the steps that are stored. It returns the rows that expire.
func (c *change) reapplyRetention(hadOne bool) (expired int64, err error) {
	keep := c.retention()
	if keep.steps == 0 {
		return 0, nil
	}
	var group *string
	var former []run // of that group
	for parts, err := range (&model.Selection{}).Scan(c.tx, c.model, store.FirstKey) {
		if err != nil {
			return 0, err
		}
		if err := openGroups(c, keysOf(parts)); err != nil {
			return 0, err
		}
		ageless := slices.DeleteFunc(keysOf(parts), func(key store.PartKey) bool { return !c.escapesRetention(design.PartKey(key)) })
		if err := c.removeBlocks(ageless, nil); err != nil {
			return 0, err
		}
		for _, p := range parts {
			g := c.groups[p.Group]
			if group == nil || *group != p.Group {
				group, former = &p.Group, nil
				if hadOne {
					former = g.runs
				}
				g.runs, g.expired = nil, nil
			}
			if p.Rows > 0 {
				g.runs = keep.refind(g.runs, former, p.Step)
			}
		}
		rows, err := c.expire(maps.Values(c.groups))
		if err != nil {
			return 0, err
		}
		expired += rows
		if err := c.flush(); err != nil {
			return 0, err
		}
	}
	return expired, nil
}

// shortenRuns keeps age from being measured from a step that has been deleted.
func (c *change) shortenRuns() error {
	var ranges []store.Range
	for _, g := range c.groups {
		if !g.shrunk {
			continue
		}
		for _, u := range g.runs {
			ranges = append(ranges, store.Range{Group: g.Key, First: u.first, Last: u.last})
		}
	}
	left := map[string][]int64{}
	err := c.tx.NewestSteps(c.model, ranges, 2, func(group string, step int64) { left[group] = append(left[group], step) })
	if err != nil {
		return err
	}
	for _, g := range c.groups {
		if g.shrunk {
			g.runs = shorten(g.runs, left[g.Key])
		}
	}
	return nil
}
