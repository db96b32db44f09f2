package multipass

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/order"
)

// distinct finds quantiles of distinct values exactly, in one pass and bounded memory.
// No number of passes that grows as slowly as log n could count them in such memory,
// so past most values it writes sorted runs to a file, and merges those.
type distinct struct {
	most          int
	keys, scratch []uint64 // kept from one use to the next
	file          *os.File
	ends          []int64 // of the runs
}

// quantiles is a formula.Config's DistinctQuantiles, of the values that each visits.
func (d *distinct) quantiles(ctx context.Context, each func(visit func([]float64) error) error, k int) ([]float64, error) {
	defer d.reset()
	if err := each(d.add); err != nil {
		return nil, err
	}
	d.sort()
	count, at := len(d.keys), func(rank int) float64 { return valueOf(d.keys[rank]) }
	if d.file != nil {
		var err error
		if count, at, err = d.merged(ctx, k); err != nil {
			return nil, err
		}
	}
	return formula.EvenQuantiles(count, k, at), nil
}

func (d *distinct) reset() {
	if d.file != nil {
		d.file.Close()
		os.Remove(d.file.Name())
	}
	d.keys, d.file, d.ends = d.keys[:0], nil, nil
}

func (d *distinct) add(values []float64) error {
	if len(d.keys) >= d.most {
		if d.sort(); len(d.keys) > d.most/2 {
			if err := d.spill(); err != nil {
				return err
			}
		}
	}
	if cap(d.keys)-len(d.keys) < len(values) { // in few steps, which append would not take
		d.keys = slices.Grow(d.keys, max(0, min(7*len(d.keys), d.most-len(d.keys)))+len(values))
	}
	for _, x := range values {
		d.keys = append(d.keys, keyOf(x+0)) // which makes -0 into 0
	}
	return nil
}

func (d *distinct) sort() {
	d.scratch = slices.Grow(d.scratch, len(d.keys))
	order.Sort(d.keys, d.scratch[:len(d.keys)])
	d.keys = slices.Compact(d.keys)
}

// spill moves the keys, which are sorted, to the file.
func (d *distinct) spill() (err error) {
	var end int64
	if d.file != nil {
		end = d.ends[len(d.ends)-1]
	} else if d.file, err = os.CreateTemp("", "gramian-*"); err != nil {
		return err
	}
	os.Remove(d.file.Name()) // so that no exit leaves it behind, where the system allows
	for some := range slices.Chunk(d.keys, 1<<13) {
		if err := binary.Write(d.file, binary.LittleEndian, some); err != nil {
			return err
		}
	}
	d.ends, d.keys = append(d.ends, end+8*int64(len(d.keys))), d.keys[:0]
	return nil
}

// merged counts the distinct values in all the runs, and finds those that k quantiles need.
func (d *distinct) merged(ctx context.Context, k int) (count int, at func(rank int) float64, err error) {
	if err := d.spill(); err != nil {
		return 0, nil, err
	}
	if count, err = d.merge(ctx, func(int, uint64) {}); err != nil {
		return 0, nil, err
	}
	var ranks []int
	formula.EvenQuantiles(count, k, func(rank int) float64 {
		ranks = append(ranks, rank)
		return float64(rank)
	})
	slices.Sort(ranks)
	found := map[int]float64{}
	_, err = d.merge(ctx, func(rank int, key uint64) {
		for ; len(ranks) > 0 && ranks[0] == rank; ranks = ranks[1:] {
			found[rank] = valueOf(key)
		}
	})
	return count, func(rank int) float64 { return found[rank] }, err
}

// merge visits the distinct keys of the runs in order.
func (d *distinct) merge(ctx context.Context, visit func(rank int, key uint64)) (count int, err error) {
	var runs sortedRuns // each starts at the key 0, which no value has
	var start int64
	for _, end := range d.ends {
		runs = append(runs, sortedRun{rest: bufio.NewReader(io.NewSectionReader(d.file, start, end-start))})
		start = end
	}
	var last uint64
	var next [8]byte
	for step := 0; len(runs) > 0; step++ {
		if key := runs[0].key; key != last {
			visit(count, key)
			last, count = key, count+1
		}
		_, err := io.ReadFull(runs[0].rest, next[:])
		if errors.Is(err, io.EOF) {
			heap.Pop(&runs)
			continue
		}
		if err != nil || step%(1<<16) == 0 && ctx.Err() != nil {
			return 0, cmp.Or(err, ctx.Err())
		}
		runs[0].key = binary.LittleEndian.Uint64(next[:])
		heap.Fix(&runs, 0)
	}
	return count, nil
}

type sortedRun struct {
	key  uint64
	rest *bufio.Reader
}

// sortedRuns is a heap, by key.
type sortedRuns []sortedRun

func (r *sortedRuns) Len() int           { return len(*r) }
func (r *sortedRuns) Less(i, j int) bool { return (*r)[i].key < (*r)[j].key }
func (r *sortedRuns) Swap(i, j int)      { (*r)[i], (*r)[j] = (*r)[j], (*r)[i] }
func (r *sortedRuns) Push(run any)       { *r = append(*r, run.(sortedRun)) }

func (r *sortedRuns) Pop() any {
	run := (*r)[len(*r)-1]
	*r = (*r)[:len(*r)-1]
	return run
}
