package ledger

import (
	"maps"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Only a key that is new to the model is checked, so one that it holds is always taken.

// checksSpellings reports whether the queued sums could respell a key.
func (c *change) checksSpellings() bool { return !c.spellingsChecked && !c.def.Design.KeepsSpellings() }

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
	if !refusal.Is(err, refusal.BadValue) {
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
	case len(c.def.Design.LabelColumns()) == 1:
		return c.checkLabels(slices.DeleteFunc(slices.Clone(keys), func(key store.PartKey) bool { return stored[key] != nil }))
	case !c.def.Divided():
		for _, key := range keys {
			if err := sum.CheckLevels(c.def.Design, stored[key], c.pending[design.PartKey(key)]); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLabels takes some new parts, in order. Where many are queued beside those that a
// group has, it lists the group's labels once, and otherwise it seeks each new one's spellings.
func (c *change) checkLabels(novel []store.PartKey) error {
	sent := map[string]sum.SentKeys{}
	var listed []string
	var sought []store.PartKey
	for _, key := range novel {
		g := c.groups[key.Group]
		switch {
		case g.unchecked == nil || key.Label == "":
		case g.Parts <= int64(model.KeysPerSearch*len(g.unchecked)):
			for _, queued := range g.unchecked {
				c.addLabel(sent, queued)
			}
			if g.stored {
				listed = append(listed, g.Key)
			}
			g.unchecked = nil
		case c.addLabel(sent, design.PartKey(key)):
			sought = append(sought, key)
		}
	}
	held, err := c.def.LabelsLike(c.tx, c.model, sought)
	if err != nil {
		return err
	}
	if err := c.tx.Labels(c.model, listed, func(group, label string) { held[group] = append(held[group], label) }); err != nil {
		return err
	}
	for _, group := range slices.Sorted(maps.Keys(sent)) {
		for i, label := range held[group] {
			held[group][i] = design.GroupKey(label)
		}
		if err := sent[group].Check(c.def.Design, c.def.Design.LabelColumns(), held[group]); err != nil {
			return err
		}
	}
	return nil
}

// addLabel notes a queued part's label under its group, and reports whether it is the first to have it.
func (c *change) addLabel(sent map[string]sum.SentKeys, key design.PartKey) (first bool) {
	if sent[key.Group] == nil {
		sent[key.Group] = sum.SentKeys{}
	}
	before := len(sent[key.Group])
	addKey(sent[key.Group], design.GroupKey(key.Label), c.pending[key])
	return len(sent[key.Group]) > before
}
