// Package rollup keeps a tree of sums over each group's steps, so that a read
// adds a logarithmic number of them however long the history is.
//
// A rollup of level 1 adds up about 16 parts, and one of a higher level about 16
// of the level below. Each level's rollups leave out no part between the first
// and the last of them, and lie within those above. Parts at either end, the
// newest among them, belong to none. So a write to the present touches no
// rollup, and a change to the past makes one of each level again.
//
// A write decides which rollups there are, but adds up only those that cost it
// little. It leaves the others pending, without sums, for CompletePending.
package rollup

import (
	"math"
	"slices"
	"sort"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

const (
	fanout = 16
	// openParts is how many of the newest parts stay loose, since they are the likeliest to get more rows.
	openParts = fanout / 2
	// readBackBytes is the stored sums that one Update may read, while other writers wait.
	// It may also read as much as it makes, so that a large append leaves no backlog.
	readBackBytes = 256 << 10
)

// Changes is what a transaction has done to one group's parts. Update keeps
// that group's Coverage. The zero value is no change.
type Changes struct {
	group *store.Group
	steps []int64 // that rollups may have to follow
	// newest is the highest step that has been written.
	newest  int64
	written bool
	// appended are all the parts from the first of them on, in order.
	appended []part
}

type part struct {
	step int64
	sum  *sum.Sum
}

// Append spares Update reading a part back. It is for all those, in order, that
// were stored after the group's last step. The sum must not change.
func (c *Changes) Append(step int64, s *sum.Sum) { c.appended = append(c.appended, part{step, s}) }

// Note takes a part that has been stored, with the sign 1, or deleted, with -1. One that is rewritten is both.
func (c *Changes) Note(g *store.Group, step, sign int64) {
	if step == design.NoStep {
		return
	}
	c.group = g
	if sign > 0 && (!c.written || step > c.newest) {
		c.newest, c.written = step, true
	}
	switch covered := &c.group.Coverage; {
	case covered.Levels == 0 || step > covered.Last:
		covered.Loose += sign
	case step >= covered.First || sign > 0:
		c.steps = append(c.steps, step)
	}
}

// Redo has the rollups of a step that has parts made, or made again.
func (c *Changes) Redo(g *store.Group, step int64) {
	c.Note(g, step, 1)
	g.Coverage.Loose = fanout
}

// stale returns the ranges that rollups must be made for, in order.
func (c *Changes) stale() (ranges []store.Range) {
	if c.group == nil {
		return nil
	}
	covered := &c.group.Coverage
	if covered.Loose >= fanout && c.written && (covered.Levels == 0 || c.newest > covered.Last) {
		c.steps = append(c.steps, c.newest)
		covered.Loose = 0
	}
	covered.Loose = max(covered.Loose, 0)
	slices.Sort(c.steps)
	for _, step := range c.steps {
		if n := len(ranges); n > 0 && step-ranges[n-1].Last <= fanout {
			ranges[n-1].Last = step
		} else {
			ranges = append(ranges, store.Range{Group: c.group.Key, First: step, Last: step})
		}
	}
	return ranges
}

// Update makes a model's rollups follow its parts, once those are stored, and
// reports whether it has left any pending. It never waits for memory.
func Update(tx *store.Tx, m *store.Model, d *model.Definition, changes []*Changes, memory *budget.Budget) (pending bool, err error) {
	if !d.Timed() {
		return false, nil
	}
	u := updater{maker: newMaker(memory), changes: map[string]*Changes{}, allowance: readBackBytes}
	defer u.mem.Release()
	u.tx, u.model, u.def = tx, m, d
	var stale []store.Range
	for _, c := range changes {
		if ranges := c.stale(); ranges != nil {
			u.changes[c.group.Key] = c
			stale = append(stale, ranges...)
		}
	}
	for level := int64(1); len(stale) > 0; level++ {
		if stale, err = u.updateLevel(level, stale); err != nil {
			return false, err
		}
	}
	for _, e := range u.emptied {
		e.coverage.Levels = min(e.coverage.Levels, e.level-1)
	}
	return u.pending, nil
}

type updater struct {
	maker
	allowance int64 // what it may still read
	pending   bool
	changes   map[string]*Changes
	emptied   []emptyLevel // these count until the levels above them have been emptied too
}

type emptyLevel struct {
	coverage *store.Coverage
	level    int64
}

// A gap is the steps between two rollups of a level, or beyond the first or the last.
type gap struct {
	store.Range
	// made are its new rollups, newest first. Each has the stored bytes of its members, and is pending if one of them is.
	made []store.Extent
}

func (g *gap) opensBefore() bool { return g.First == math.MinInt64 }
func (g *gap) opensAfter() bool  { return g.Last == math.MaxInt64 }

// updateLevel deletes the rollups that touch some ranges, and fills the gaps
// that this leaves. It returns the ranges that the level above must follow.
func (u *updater) updateLevel(level int64, stale []store.Range) (above []store.Range, err error) {
	ranges, err := u.tx.Widen(u.model, level, stale)
	if err != nil {
		return nil, err
	}
	ranges = join(ranges)
	if err := u.tx.DeleteRollups(u.model, level, ranges); err != nil {
		return nil, err
	}
	gaps, err := u.plan(level, ranges)
	if err != nil {
		return nil, err
	}
	var planned []store.Extent
	for _, g := range gaps {
		planned = append(planned, g.made...)
		covered := &u.changes[g.Group].group.Coverage
		if level < covered.Levels || len(g.made) > 0 {
			above = append(above, g.Range)
		}
		if len(g.made) > 0 {
			covered.Levels = max(covered.Levels, level)
		} else if g.opensBefore() && g.opensAfter() {
			u.emptied = append(u.emptied, emptyLevel{covered, level})
		}
		if level == 1 {
			g.moveEnds(covered)
		}
	}
	return above, u.put(level, planned)
}

// put stores new rollups of a level, with their sums as far as the allowance and the memory go.
func (u *updater) put(level int64, planned []store.Extent) error {
	rollups := make([]store.Rollup, len(planned))
	for i, members := range planned {
		rollups[i] = store.Rollup{Range: members.Range, Stamp: store.NewStamp(), Pending: true}
		if members.Pending || members.Bytes > u.allowance || u.full() {
			continue
		}
		u.allowance -= members.Bytes
		if _, err := u.complete(&rollups[i], level, u.changes[members.Group].appendedIn(members.Range)); err != nil {
			return err
		}
		u.allowance += int64(len(rollups[i].Plain) + len(rollups[i].Decayed))
	}
	u.pending = u.pending || slices.ContainsFunc(rollups, func(r store.Rollup) bool { return r.Pending })
	return u.tx.PutRollups(u.model, level, rollups)
}

// join merges the ranges of a group that overlap or meet. They are in order.
func join(ranges []store.Range) (joined []store.Range) {
	for _, r := range ranges {
		if n := len(joined); n > 0 && joined[n-1].Group == r.Group && max(r.First, design.NoStep+1)-1 <= joined[n-1].Last {
			joined[n-1].Last = max(joined[n-1].Last, r.Last)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// moveEnds says where level 1 starts and ends, now that the gap is filled.
func (g *gap) moveEnds(covered *store.Coverage) {
	n := len(g.made)
	switch {
	case g.opensBefore() && n > 0:
		covered.First = g.made[n-1].First
	case g.opensBefore() && !g.opensAfter():
		covered.First = g.Last + 1
	}
	switch {
	case g.opensAfter() && n > 0:
		covered.Last = g.made[0].Last
	case g.opensAfter() && !g.opensBefore():
		covered.Last = g.First - 1
	}
}

// plan cuts some gaps into rollups, from the level below. It reads no sums.
func (u *updater) plan(level int64, ranges []store.Range) ([]gap, error) {
	p := newPlanner(ranges)
	var err error
	if level == 1 {
		err = u.planParts(p, slices.Clone(ranges))
	} else {
		err = u.tx.RollupExtents(u.model, level-1, ranges, p.add)
	}
	return p.finish(), err
}

// planParts gives a planner the parts of each range in turn: the appended ones, then those before.
func (u *updater) planParts(p *planner, ranges []store.Range) error {
	if err := u.spareOpenParts(ranges); err != nil {
		return err
	}
	before := slices.Clone(ranges)
	for i, r := range ranges {
		if appended := u.changes[r.Group].appended; len(appended) > 0 {
			before[i].Last = min(r.Last, appended[0].step-1)
		}
	}
	begun := 0
	beginNext := func() {
		r := ranges[begun]
		for _, appended := range slices.Backward(u.changes[r.Group].appendedIn(r)) {
			p.add(store.Extent{Range: store.Range{Group: r.Group, First: appended.step, Last: appended.step}})
		}
		begun++
	}
	err := u.tx.PartExtents(u.model, before, func(stored store.Extent) {
		for begun == 0 || ranges[begun-1].Group != stored.Group || ranges[begun-1].Last < stored.Last {
			beginNext()
		}
		p.add(stored)
	})
	for begun < len(ranges) {
		beginNext()
	}
	return err
}

func (c *Changes) appendedIn(r store.Range) []part {
	from := sort.Search(len(c.appended), func(i int) bool { return c.appended[i].step >= r.First })
	rest := c.appended[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].step > r.Last })]
}

// spareOpenParts narrows gaps to the parts that level 1 may take. It stops at
// the last change, so that a rebuild can go a page at a time.
func (u *updater) spareOpenParts(gaps []store.Range) error {
	var groups []string
	for _, g := range gaps {
		if g.Last == math.MaxInt64 {
			groups = append(groups, g.Group)
		}
	}
	open, err := u.tx.RecentSteps(u.model, groups, openParts)
	if err != nil {
		return err
	}
	for i := range gaps {
		g := &gaps[i]
		g.First = max(g.First, design.NoStep+1)
		if g.Last < math.MaxInt64 {
			continue
		}
		c := u.changes[g.Group]
		reach := c.steps[len(c.steps)-1]
		if c.group.Coverage.Levels > 0 {
			reach = max(reach, c.group.Coverage.Last)
		}
		g.Last = min(reach, max(open[g.Group], design.NoStep+1)-1)
	}
	return nil
}
