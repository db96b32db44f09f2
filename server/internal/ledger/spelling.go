package ledger

import (
	"errors"
	"maps"
	"slices"

	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// Only a key that is new to the model is checked, so one that it holds is always taken.

// checksSpellings reports whether the queued sums could respell a key.
func (c *change) checksSpellings() bool { return !c.spelt && !c.def.Design.KeepsSpellings() }

// checkOpenGroups refuses queued sums that respell a group, or a level of one that has several parts.
func (c *change) checkOpenGroups() error {
	if !c.checksSpellings() {
		return nil
	}
	novel := sum.SentKeys{}
	for key, g := range c.groups {
		if !g.stored {
			addKey(novel, key, g.added)
		}
		if c.def.Divided() && len(g.added) > 0 {
			if err := c.checkLevelSet(g); err != nil {
				return err
			}
		}
	}
	return c.def.CheckGroups(c.tx, c.model, novel)
}

func addKey(keys sum.SentKeys, key string, sums []*sum.Sum) {
	for _, s := range sums {
		keys.Add(key, s.First())
	}
}

func (c *change) checkLevelSet(g *openGroup) error {
	err := sum.CheckLevelSet(c.def.Design, g.LevelSet, g.added)
	if e, ok := errors.AsType[*design.Error](err); !ok || e.Kind != design.BadValue {
		return err
	}
	if err := c.renewLevelSet(g); err != nil {
		return err
	}
	return sum.CheckLevelSet(c.def.Design, g.LevelSet, g.added)
}

// renewLevelSet asks a group's stored parts, since its set may list the levels of some that were deleted.
func (c *change) renewLevelSet(g *openGroup) error {
	g.LevelSet = nil
	return c.tx.PartsIn(c.model, []store.Range{store.Whole(g.Key)}, func(p store.Part) error {
		s, err := sum.Unmarshal(c.def.Design, p.Sum)
		if err == nil {
			g.LevelSet, err = sum.MergeLevels(c.def.Design, g.LevelSet, s)
		}
		return err
	})
}

// checkParts refuses the queued sums of some parts if they respell a label, or a
// level of a group that has one part. Stored has the sums of those that exist.
func (c *change) checkParts(keys []store.PartKey, stored map[store.PartKey]*sum.Sum) error {
	switch {
	case !c.checksSpellings():
	case c.def.Partitioned():
		return c.checkLabels(slices.DeleteFunc(slices.Clone(keys), func(key store.PartKey) bool { return stored[key] != nil || key.Label == "" }))
	case !c.def.Divided():
		for _, key := range keys {
			if err := sum.CheckLevels(c.def.Design, stored[key], c.pending[design.PartKey(key)]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *change) checkLabels(novel []store.PartKey) error {
	labels := map[string]sum.SentKeys{}
	var sought []store.PartKey
	for _, key := range novel {
		if labels[key.Group] == nil {
			labels[key.Group] = sum.SentKeys{}
		}
		label, g := design.GroupKey(key.Label), c.groups[key.Group]
		if _, seen := labels[key.Group][label]; !seen && (g.stored || g.Parts > 0) {
			sought = append(sought, key)
		}
		addKey(labels[key.Group], label, c.pending[design.PartKey(key)])
	}
	held, err := c.def.LabelsLike(c.tx, c.model, sought)
	if err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(labels)) {
		for i, label := range held[group] {
			held[group][i] = design.GroupKey(label)
		}
		if err := labels[group].Check(c.def.Design, []string{c.def.Spec.GetPartitionBy()}, held[group]); err != nil {
			return err
		}
	}
	return nil
}
