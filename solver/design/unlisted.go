package design

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// UnlistedColumns returns, sorted, the columns of keys that no sum and no label lists by
// itself: those of labels that join several, and the effects, groupings and clusters of kept rows.
func (d *Design) UnlistedColumns() []string {
	columns := d.LabelColumns()
	if d.spec.KeepRows {
		columns = d.levelColumns()
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	if len(d.LabelColumns()) != 1 {
		return columns
	}
	return slices.DeleteFunc(columns, func(column string) bool { return column == d.LabelColumns()[0] })
}

// Hashes returns one of a key as it is spelt, and one that all its spellings share.
func (d *Design) Hashes(value string) (own, shared uint64) {
	return xxh3.HashString(value), xxh3.HashString(d.normal(value))
}
