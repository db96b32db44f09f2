package kept

import (
	"context"
	"iter"
	"slices"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// SplitBytes is about the size of the rows that Split holds at once, beside the table that it is given.
// It takes a few times that much memory.
const SplitBytes = 8 << 20

// Split hands over the rows of some tables, which the design has summed, as blocks of their parts.
func Split(ctx context.Context, d *design.Design, tables iter.Seq2[design.Table, error], each func(design.PartKey, Block) error) error {
	var waiting []*design.BoundTable // small tables are joined, so that a part has few blocks
	bytes := 0
	flush := func() error {
		joined := rows{table: d.Canonical(waiting...)}
		classes := classify(d, waiting...)
		waiting, bytes = nil, 0
		return joined.split(ctx, d, classes, each)
	}
	for t, err := range tables {
		if err != nil {
			return err
		}
		table, err := d.BindSettled(t)
		if err != nil {
			return err
		}
		waiting, bytes = append(waiting, table), bytes+rows{table: t}.bytes()
		if bytes < SplitBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

func (r rows) split(ctx context.Context, d *design.Design, classes iter.Seq2[rowClass, []int32], each func(design.PartKey, Block) error) error {
	for class, members := range classes {
		for some := range slices.Chunk(members, r.perBlock()) {
			if err := ctx.Err(); err != nil {
				return err
			}
			for block := range r.take(some).distinct(d).cut() {
				if err := each(class.part, block.encode(class.skipped)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// take returns some rows, which ascend.
func (r rows) take(some []int32) rows {
	if len(some) == r.table.Len() && !slices.ContainsFunc(r.table, func(c design.Column) bool { return len(c.Strings) > len(some) }) {
		return r
	}
	taken := rows{table: r.table.Take(some)}
	if r.counts != nil {
		taken.counts = make([]float64, len(some))
		for i, row := range some {
			taken.counts[i] = r.counts[row]
		}
	}
	return taken
}

// cut yields the rows a block at a time.
func (r rows) cut() iter.Seq[rows] {
	return func(yield func(rows) bool) {
		for some := range slices.Chunk(inOrder(r.table.Len()), r.perBlock()) {
			if !yield(r.take(some)) {
				return
			}
		}
	}
}

func inOrder(n int) []int32 {
	places := make([]int32, n)
	for i := range places {
		places[i] = int32(i)
	}
	return places
}

// A rowClass is what the rows of one block share.
type rowClass struct {
	part    design.PartKey
	skipped bool
}

var frames = sync.Pool{New: func() any { return new(design.Frame) }}

// classify yields the rows of each class, by their places in the tables joined.
func classify(d *design.Design, tables ...*design.BoundTable) iter.Seq2[rowClass, []int32] {
	f := frames.Get().(*design.Frame)
	defer func() {
		*f = design.Frame{Scratch: f.Scratch}
		frames.Put(f)
	}()
	var classes []rowClass
	var members [][]int32
	index, at, place := map[rowClass]int{}, -1, int32(-1)
	for _, t := range tables {
		for from, size := 0, d.ChunkRows(); from < t.Rows; from += size {
			f.Load(d, d.Summing.Listing(d.Response()), t, from, min(from+size, t.Rows))
			for row := range f.Rows {
				place++
				fault := f.Fault(row).Kind
				if fault == design.ZeroWeight && !d.KeepsWeightlessRows() {
					continue
				}
				if class := (rowClass{f.PartKey(row), fault != design.Sound}); at < 0 || class != classes[at] {
					if _, known := index[class]; !known {
						index[class] = len(classes)
						classes, members = append(classes, class), append(members, nil)
					}
					at = index[class]
				}
				members[at] = append(members[at], place)
			}
		}
	}
	return func(yield func(rowClass, []int32) bool) {
		for i, class := range classes {
			if !yield(class, members[i]) {
				return
			}
		}
	}
}

// join returns the rows of some blocks as one table.
func join(d *design.Design, blocks []rows) (joined rows, err error) {
	if len(blocks) == 1 {
		return blocks[0], nil
	}
	tables := make([]*design.BoundTable, len(blocks))
	for i, r := range blocks {
		if tables[i], err = d.BindSettled(r.table); err != nil {
			return rows{}, damaged("does not fit its model")
		}
	}
	joined.table = d.Canonical(tables...)
	if !slices.ContainsFunc(blocks, func(r rows) bool { return r.counts != nil }) {
		return joined, nil
	}
	for _, r := range blocks {
		joined.counts = append(joined.counts, r.countsOrOnes(new(arena.Arena))...)
	}
	return joined, nil
}

func (r rows) countsOrOnes(scratch *arena.Arena) []float64 {
	if r.counts == nil {
		return scratch.Filled(r.table.Len(), 1)
	}
	return r.counts
}
