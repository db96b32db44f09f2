package kept

import (
	"cmp"
	"io"
	"iter"
	"slices"
	"sort"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// Stored is a block of some step, and where to read it. Its checksum has been verified.
type Stored struct {
	Head
	Step int64
	// Place is greater for a block that was stored later.
	Place  int64
	From   io.ReaderAt
	Offset int64
	Bytes  int
}

// Rows are some blocks, in order of their groups and steps.
type Rows []Stored

// Fitted returns those of one group that a fit of the steps from first to last takes.
func (r Rows) Fitted(first, last int64) Rows {
	r = r[sort.Search(len(r), func(i int) bool { return r[i].Step >= first }):]
	r = r[:sort.Search(len(r), func(i int) bool { return r[i].Step > last })]
	return slices.DeleteFunc(slices.Clone(r), func(b Stored) bool { return b.Skipped })
}

// Newest returns the blocks that were stored last, if some of those stand for exactly so many rows, and else nil.
func (r Rows) Newest(total int64) Rows {
	byAge := slices.SortedFunc(slices.Values(r), func(a, b Stored) int { return cmp.Compare(b.Place, a.Place) })
	for i, b := range byAge {
		total -= b.Total
		if total == 0 {
			return byAge[:i+1]
		}
	}
	return nil
}

// Count returns the rows that the blocks hold, and those that they stand for.
func (r Rows) Count() (held, total int64) {
	for _, b := range r {
		held, total = held+int64(b.Rows), total+b.Total
	}
	return held, total
}

// Bytes returns the size of the blocks as they are stored.
func (r Rows) Bytes() (bytes int64) {
	for _, b := range r {
		bytes += int64(b.Bytes)
	}
	return bytes
}

// A Reader decodes blocks some at a time, since small ones are quicker to fit together. It is safe for concurrent use.
type Reader struct {
	design  *design.Design
	names   []string
	pieces  []Rows
	counted bool // some rows repeat, so all have counts
}

// Reader returns that of a design whose rows these are.
func (r Rows) Reader(d *design.Design) *Reader {
	const fewRows, fewBytes = 512, 1 << 20
	held, total := r.Count()
	reader := &Reader{design: d, names: sortedInputs(d), counted: total > held}
	for len(r) > 0 {
		blocks, rows, bytes := 1, r[0].Rows, r[0].Bytes
		for ; blocks < len(r) && r[0].Rows < fewRows && r[blocks].Rows < fewRows && rows < 4*fewRows && bytes < fewBytes; blocks++ {
			rows, bytes = rows+r[blocks].Rows, bytes+r[blocks].Bytes
		}
		reader.pieces, r = append(reader.pieces, r[:blocks]), r[blocks:]
	}
	return reader
}

// Sizes returns the rows of each table that Load gives.
func (r *Reader) Sizes() []int {
	sizes := make([]int, len(r.pieces))
	for i, blocks := range r.pieces {
		held, _ := blocks.Count()
		sizes[i] = int(held)
	}
	return sizes
}

// Load returns one of the tables, with its counts. It may share the memory of scratch.
func (r *Reader) Load(i int, scratch *arena.Arena) (*design.BoundTable, error) {
	loaded, err := r.read(r.pieces[i], scratch)
	if err != nil {
		return nil, err
	}
	table, err := r.design.BindSettled(loaded.table)
	if err != nil {
		return nil, damaged("does not fit its model")
	}
	if r.counted {
		table.Counts = loaded.countsOrOnes(scratch)
	}
	return table, nil
}

func (r *Reader) read(blocks Rows, scratch *arena.Arena) (_ rows, err error) {
	buffer := aligned(scratch, int(blocks.Bytes())+8*len(blocks))
	decoded := make([]rows, len(blocks))
	for i, b := range blocks {
		data := buffer[:b.Bytes]
		buffer = buffer[(b.Bytes+7)&^7:]
		if _, err := b.From.ReadAt(data, b.Offset); err != nil {
			return rows{}, err
		}
		if decoded[i], err = decode(r.names, data, scratch); err != nil {
			return rows{}, err
		}
		if decoded[i].table.Len() != b.Rows {
			return rows{}, damaged("has other rows than the store says")
		}
	}
	return join(r.design, decoded)
}

// Tables yields every row as often as it came, with all of the design's columns, whichever are asked for.
func (r *Reader) Tables([]string) iter.Seq2[design.Table, error] {
	return func(yield func(design.Table, error) bool) {
		for _, blocks := range r.pieces {
			loaded, err := r.read(blocks, new(arena.Arena))
			if err != nil {
				yield(nil, err)
				return
			}
			for t := range loaded.repeated() {
				if !yield(t, nil) {
					return
				}
			}
		}
	}
}

// Tables is [Reader.Tables] for one block in memory.
func Tables(d *design.Design, data []byte) iter.Seq2[design.Table, error] {
	return func(yield func(design.Table, error) bool) {
		loaded, err := decode(sortedInputs(d), data, new(arena.Arena))
		if err := cmp.Or(Verify(data), err); err != nil {
			yield(nil, err)
			return
		}
		for t := range loaded.repeated() {
			if !yield(t, nil) {
				return
			}
		}
	}
}

// repeated yields each row as many times as its count.
func (r rows) repeated() iter.Seq[design.Table] {
	return func(yield func(design.Table) bool) {
		if r.counts == nil {
			yield(r.table)
			return
		}
		some := make([]int32, 0, min(int64(r.perBlock()), r.total()))
		for row, count := range r.counts {
			for range int64(count) {
				if len(some) == cap(some) {
					if !yield(r.table.Take(some)) {
						return
					}
					some = some[:0]
				}
				some = append(some, int32(row))
			}
		}
		yield(r.table.Take(some))
	}
}

// Cut yields a table of kept rows, at most so many at a time.
func Cut(t design.Table, most int) iter.Seq[design.Table] {
	return func(yield func(design.Table) bool) {
		for some := range slices.Chunk(inOrder(t.Len()), most) {
			if !yield(rows{table: t}.take(some).table) {
				return
			}
		}
	}
}
