package ledger

import (
	"maps"
	"slices"

	"example.com/gramian/server/store"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

// A group has a Record only while its rows are those that the Record was made with. One that
// keeps its rows has it while it only gains others, for a refit to start from.

// offeredRecord is a Record that a write brings, with or after the last of its group's parts.
type offeredRecord struct {
	store.Record
	rows int64 // that the write brings to the group
}

// recordsOf returns, in order, the Records that were made with some parts.
func recordsOf(parts sum.Parts, records multipass.Records) (offered []offeredRecord) {
	if len(records) == 0 {
		return nil
	}
	rows := make(map[string]int64, len(records))
	for key, s := range parts {
		rows[key.Group] += s.Rows()
	}
	for _, group := range slices.Sorted(maps.Keys(records)) {
		offered = append(offered, offeredRecord{store.Record{Group: group, Data: records[group]}, rows[group]})
	}
	return offered
}

// offer queues Records for flush.
func (c *change) offer(records []offeredRecord) error {
	keys := make([]store.PartKey, len(records))
	for i, r := range records {
		keys[i].Group = r.Group
	}
	c.offered = append(c.offered, records...)
	return openGroups(c, keys)
}

// noteExpiry counts rows that retention has taken from a group, or from a write to it.
func (c *change) noteExpiry(group string, rows int64) {
	if c.thinned == nil {
		c.thinned = map[string]int64{}
	}
	c.thinned[group] += rows
}

// endRecords ends the Records of the open groups whose rows have changed.
func (c *change) endRecords() error {
	var ended []string
	for key, g := range c.groups {
		switch {
		case !g.rowsChanged || g.Record.Bytes == 0:
		case c.def.KeepsRows() && !g.lostRows:
			g.Record.Stamp = 0
		default:
			c.model.Bytes -= g.Record.Bytes
			g.Record = store.RecordHead{}
			ended = append(ended, key)
		}
	}
	return c.tx.DeleteRecords(c.model, ended)
}

// keepRecords stores the offered Records whose groups hold just the rows that came with them.
// A group holds all of those that have not expired, so it is enough that it has had no more.
// If some have, the Record serves only a window that leaves them out.
func (c *change) keepRecords() error {
	if len(c.offered) == 0 {
		return nil
	}
	groups := make([]store.Range, len(c.offered))
	for i, r := range c.offered {
		groups[i] = store.Whole(r.Group)
	}
	held := map[string]int64{}
	if err := c.tx.CountRows(c.model, groups, func(group string, rows int64) { held[group] = rows }); err != nil {
		return err
	}
	var kept []store.Record
	for _, r := range c.offered {
		g := c.groups[r.Group]
		sameRows := held[r.Group] > 0 && held[r.Group] == r.rows-c.thinned[r.Group]
		refitted := c.def.KeepsRows() && c.thinned[r.Group] > 0
		if sameRows && !refitted && g.Record.Bytes == 0 {
			g.Record = store.RecordHead{Bytes: int64(len(r.Data)), Stamp: g.Stamp}
			c.model.Bytes += g.Record.Bytes
			kept = append(kept, r.Record)
		}
	}
	c.offered = nil
	return c.tx.PutRecords(c.model, kept)
}

// restamp gives a group a new stamp, which its Record follows: one that is left is of the same rows.
func (g *openGroup) restamp() {
	stamp := store.NewStamp()
	if g.Record.Bytes > 0 && g.Record.Stamp == g.Stamp {
		g.Record.Stamp = stamp
	}
	g.Stamp = stamp
}
