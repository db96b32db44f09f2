// Package rollup keeps a tree of sums over each group's steps, so that a read
// adds a logarithmic number of them however long the history is.
//
// A rollup of level 1 adds up about 16 parts, and one of a higher level about 16
// of the level below. Each level's rollups leave out no part between the first
// and the last of them, and lie within those above. Parts at either end, the
// newest among them, belong to none. So a write to the present touches no
// rollup, and a change to the past makes one of each level again.
package rollup

import (
	"math"
	"slices"
	"sort"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

const (
	fanout = 16
	// openParts is how many of the newest parts stay loose, since they are the likeliest to get more rows.
	openParts = fanout / 2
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

// Update makes a model's rollups follow its parts, once those are stored. Each
// statement serves all the groups, so that a database may take them together.
func Update(tx *store.Tx, m *store.Model, d *model.Definition, changes []*Changes) error {
	if !d.Timed() {
		return nil
	}
	u := updater{tx: tx, model: m, def: d, changes: map[string]*Changes{}}
	var stale []store.Range
	for _, c := range changes {
		if ranges := c.stale(); ranges != nil {
			u.changes[c.group.Key] = c
			stale = append(stale, ranges...)
		}
	}
	for level := int64(1); len(stale) > 0; level++ {
		var err error
		if stale, err = u.updateLevel(level, stale); err != nil {
			return err
		}
	}
	for _, e := range u.emptied {
		e.coverage.Levels = min(e.coverage.Levels, e.level-1)
	}
	return nil
}

type updater struct {
	tx      *store.Tx
	model   *store.Model
	def     *model.Definition
	changes map[string]*Changes
	emptied []emptyLevel // these count until the levels above them have been emptied too
}

type emptyLevel struct {
	coverage *store.Coverage
	level    int64
}

// A gap is the steps between two rollups of a level, or beyond the first or the last.
type gap struct {
	store.Range
	made []store.Rollup // newest first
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
	gaps, err := u.fill(level, ranges)
	if err != nil {
		return nil, err
	}
	var made []store.Rollup
	for _, g := range gaps {
		made = append(made, g.made...)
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
	return above, u.tx.PutRollups(u.model, level, made)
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

// fill makes the rollups of some gaps, from the level below.
func (u *updater) fill(level int64, ranges []store.Range) ([]gap, error) {
	b := newBuilder(u.def, ranges)
	var err error
	if level == 1 {
		err = u.addParts(b, slices.Clone(ranges))
	} else {
		err = u.tx.Rollups(u.model, level-1, ranges, b.addRollup)
	}
	return b.finish(), err
}

// addParts gives a builder the parts of each range in turn: the appended ones, then those before.
func (u *updater) addParts(b *builder, ranges []store.Range) error {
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
		for _, p := range slices.Backward(u.changes[r.Group].appendedIn(r)) {
			b.addPart(r.Group, p.step, p.sum)
		}
		begun++
	}
	err := u.tx.PartsNewestFirst(u.model, before, func(p store.Part) error {
		for begun == 0 || ranges[begun-1].Group != p.Group || ranges[begun-1].Last < p.Step {
			beginNext()
		}
		s, _ := sum.Unmarshal(u.def.Design, p.Sum)
		b.addPart(p.Group, p.Step, s)
		return nil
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
