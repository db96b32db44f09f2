package ledger

import (
	"cmp"
	"maps"
	"slices"

	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
	"example.com/gramian/solver/refusal"
)

// No index finds the keys of a design's UnlistedColumns, so each group keeps their fingerprints. Only a
// key that seems to respell one of those is looked for among the stored labels or rows.

// A suspect is such a key, and its first row if that is known.
type suspect struct {
	value string
	first refusal.Place
}

// fingerprintQueued takes the keys of the queued labels and blocks, whose parts are given in order.
func (c *change) fingerprintQueued(parts []store.PartKey) error {
	d := c.def.Design
	columns := d.UnlistedColumns()
	if len(columns) == 0 || d.KeepsSpellings() {
		return nil
	}
	if c.def.KeepsRows() {
		parts = parts[:0:0]
		for key := range c.blocks {
			parts = append(parts, store.PartKey(key))
		}
		slices.SortFunc(parts, store.PartKey.Compare)
		if err := openGroups(c, parts); err != nil {
			return err
		}
	}
	for _, part := range parts {
		g, key := c.groups[part.Group], design.PartKey(part)
		if !c.def.KeepsRows() {
			c.fingerprint(g, c.labelKeys(columns, part.Label), c.pending[key][0].First())
		}
		for _, b := range c.blocks[key] {
			if b.Skipped {
				continue
			}
			keys, err := kept.Keys(d, b.Data, columns, mostFingerprints)
			if err != nil {
				return err
			}
			c.fingerprint(g, keys, 0)
		}
	}
	return nil
}

// labelKeys returns a label's key in each column.
func (c *change) labelKeys(columns []string, label string) [][]string {
	keys := make([][]string, len(columns))
	if label == "" {
		return keys
	}
	values := c.def.Design.SplitLabel(label)
	for i, column := range c.def.Design.LabelColumns() {
		keys[slices.Index(columns, column)] = values[i : i+1]
	}
	return keys
}

// fingerprint takes some keys, by column.
func (c *change) fingerprint(g *openGroup, keys [][]string, first refusal.Place) {
	copied := c.spellingsChecked && !c.partsAreNew // from one model, and so taken as it is
	for column, values := range keys {
		for _, value := range values {
			f := newFingerprint(c.def.Design, column, value)
			if !g.fingerprints.add(f) || copied {
				continue
			}
			if g.suspects == nil {
				g.suspects = map[fingerprint]suspect{}
			}
			if _, known := g.suspects[f.value()]; !known {
				g.suspects[f.value()] = suspect{value, first}
			}
		}
	}
}

// checkSuspects refuses one that the store, which by now has all that was queued, also spells otherwise.
func (c *change) checkSuspects() error {
	d := c.def.Design
	for _, key := range slices.Sorted(maps.Keys(c.groups)) {
		g := c.groups[key]
		if len(g.suspects) == 0 {
			continue
		}
		columns := d.UnlistedColumns()
		err := c.storedKeys(g.Key, columns, func(column int, held string) error {
			s, suspected := g.suspects[newFingerprint(d, column, held).value()]
			if !suspected {
				return nil
			}
			sent, other := design.GroupKey(s.value), design.GroupKey(held)
			if _, clashes := d.FindClash(1, []string{other}, []string{sent}); clashes {
				return d.RefuseClash(columns[column:], sent, other).In(s.first)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// storedKeys visits those of a group's labels or rows, until it gets an error.
func (c *change) storedKeys(group string, columns []string, visit func(column int, value string) error) error {
	var refused error
	visitAll := func(keys [][]string) {
		for column, values := range keys {
			for i := 0; i < len(values) && refused == nil; i++ {
				refused = visit(column, values[i])
			}
		}
	}
	if !c.def.KeepsRows() {
		err := c.tx.Labels(c.model, []string{group}, func(_, label string) { visitAll(c.labelKeys(columns, label)) })
		return cmp.Or(err, refused)
	}
	var listed []store.Block
	err := c.tx.BlocksIn(c.model, []store.Range{store.Whole(group)}, 0, func(b store.Block) error {
		if !b.Skipped {
			listed = append(listed, b)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.readBlocks(listed, func(b store.Block) error {
		keys, err := kept.Keys(c.def.Design, b.Data, columns, b.Rows)
		visitAll(keys)
		return cmp.Or(err, refused)
	})
}
