package solver

import (
	"context"
	"encoding/binary"
)

// What a server needs to know before it spends memory or commits a write.

// Groups returns the keys of a table's groups, and for each row the index of
// its key, or -1 if it has none.
func (d *Design) Groups(t Table) (keys []string, rows []int32, err error) {
	n := d.withInputs(needs{})
	table, err := d.bind(t, n.inputs)
	if err != nil {
		return nil, nil, err
	}
	if len(d.spec.GroupBy) == 0 {
		return []string{""}, make([]int32, table.rows), nil
	}
	if table.rows == 0 {
		return nil, nil, nil
	}
	var f frame
	f.load(d, n, table, 0, table.rows)
	index := map[string]int32{"": -1}
	for _, key := range f.groups.levels {
		if _, ok := index[key]; !ok {
			index[key], keys = int32(len(keys)), append(keys, key)
		}
	}
	rows = make([]int32, table.rows)
	for row := range rows {
		rows[row] = index[f.groups.at(row)]
	}
	return keys, rows, nil
}

type meterKey struct{}

// WithMeter returns a context under which Sum and SumStream report the memory
// that they take and give back, from any goroutine, and before any large
// allocation. What is left at the end is the size of the parts. An error ends
// the call and is returned as it is.
func WithMeter(ctx context.Context, meter func(bytes int64) error) context.Context {
	return context.WithValue(ctx, meterKey{}, meter)
}

// Widen returns an outline of the levels in the given sums and in an earlier
// outline, which may be nil. It refuses levels that would be too many to solve
// together, so a store that keeps an outline for each group never holds a group
// that cannot be read. A design without levels has a nil outline.
//
// An outline is the format version of sums, then for each level its term and
// its cell, encoded as they are in a sum.
func (d *Design) Widen(outline []byte, sums ...*Sum) ([]byte, error) {
	var levels []block
	seen := map[block]bool{}
	if len(outline) > 0 {
		r := &sumReader{rest: outline[1:], bad: outline[0] != sumVersion}
		for len(r.rest) > 0 && !r.bad {
			b := block{int(r.count()), r.text()}
			levels, seen[b] = append(levels, b), true
		}
		if r.bad {
			return nil, refuse(Damaged, "a stored list of levels is damaged")
		}
	}
	had := len(levels)
	for _, s := range sums {
		for _, b := range s.blocks {
			if len(d.terms[b.term].variables) == 1 && !seen[b] {
				levels, seen[b] = append(levels, b), true
			}
		}
	}
	if len(levels) == had {
		return outline, nil
	}
	if err := d.checkWidth(levels); err != nil {
		return nil, err
	}
	outline = []byte{sumVersion}
	for _, b := range levels {
		outline = binary.AppendUvarint(outline, uint64(b.term))
		outline = append(binary.AppendUvarint(outline, uint64(len(b.cell))), b.cell...)
	}
	return outline, nil
}
