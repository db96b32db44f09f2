package design

import (
	"cmp"
	"slices"
)

// ChunkRows is small enough for the cache, and for a prompt cancellation.
func (d *Design) ChunkRows() int { return d.ChunkRowsOf(0) }

// ChunkRowsOf is ChunkRows where each core is known to have a share of so many
// rows. A narrow design with parts takes all that it can, since each part
// costs as much to visit as dozens of rows do to sum.
func (d *Design) ChunkRowsOf(share int) int {
	const mostRead = 1 << 21 // values, since a frame may have to fill in every input
	return min(d.bestChunkRows(share), max(512, mostRead/max(len(d.inputs), 1)))
}

func (d *Design) bestChunkRows(share int) int {
	switch {
	case slices.ContainsFunc(d.Variables, func(v Variable) bool { return v.Role == Counts }):
		return 512 // each of up to Limits.Columns keys becomes a column
	case len(d.Families) > 256:
		return 512 // each family has a code for every row
	case d.FixedWidth > 256:
		return 1024
	case d.FixedWidth <= 32 && d.hasParts():
		return max(32768, min(share, (1<<20)/max(d.FixedWidth, len(d.Summing.Inputs))))
	case d.FixedWidth <= 32 && 1 < len(d.Families) && len(d.Families) <= 32:
		// Each level costs a chunk as much to look up as several rows do to sum.
		return max(4096, min(cmp.Or(share, 16384), 16384, (1<<17)/d.FixedWidth))
	}
	return 4096
}

func (d *Design) hasParts() bool { return len(d.spec.GroupBy) > 0 || d.Summing.time || d.Summing.label }

// ListingChunkRows raises the usual rows of a chunk for a caller that is [Needs.Listing].
// A listed variable takes no room, but costs each chunk as much as hundreds of its rows.
func (d *Design) ListingChunkRows(t *BoundTable, usual int) int {
	const fewColumns, rows = 96, 16384
	if !t.sparse || len(d.Families) > 1 || d.hasParts() { // short runs may leave nothing listed
		return usual
	}
	columns := d.FixedWidth + len(d.inputs) // bounds those that a frame makes and reads
	for v := range d.Variables {
		if d.listedInput(v, t) >= 0 {
			columns -= 2
		} else {
			columns += len(d.inputsOf(v))
		}
	}
	for _, offset := range d.offsets {
		columns += len(offset.Columns())
	}
	if columns > fewColumns {
		return usual
	}
	return max(usual, rows)
}
