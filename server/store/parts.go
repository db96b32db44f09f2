package store

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// PartKey names one part of a model.
type PartKey struct {
	Group string
	Step  int64
	Label string
}

// FirstKey sorts before every other key.
var FirstKey = PartKey{Step: math.MinInt64}

// Compare orders keys as the store does: by group, step and label.
func (k PartKey) Compare(other PartKey) int {
	switch {
	case k.Group != other.Group:
		return strings.Compare(k.Group, other.Group)
	case k.Step != other.Step:
		return cmp.Compare(k.Step, other.Step)
	}
	return strings.Compare(k.Label, other.Label)
}

// Next returns the least key after k.
func (k PartKey) Next() PartKey {
	k.Label += "\x00"
	return k
}

// Part is one stored sum.
type Part struct {
	PartKey
	Rows, Skipped int64
	// Bytes is the length of Sum, which methods that only list or delete leave out.
	Bytes int64
	Sum   []byte
}

// Range is the parts of one group whose steps are from First to Last.
type Range struct {
	Group       string
	First, Last int64
}

// Whole returns the range of all of a group's parts.
func Whole(group string) Range { return Range{group, math.MinInt64, math.MaxInt64} }

const (
	partHead = `grp, step, label, row_count, skip_count, length(sum)`
	atKey    = ` FROM gramian_parts WHERE model = $1 AND grp = $2 AND step = $3 AND label = $4`
	inRange  = ` FROM gramian_parts WHERE model = $1 AND grp = $2 AND step BETWEEN $3 AND $4`
	inOrder  = ` ORDER BY grp, step, label`
)

func (m *Model) keyArgs(k PartKey) []any {
	return []any{m.key, []byte(k.Group), k.Step, []byte(k.Label)}
}

func (m *Model) rangeArgs(r Range) []any { return []any{m.key, []byte(r.Group), r.First, r.Last} }

// scanParts reads any further columns into more.
func scanParts(withSum bool, each func(Part) error, more ...any) func(row) error {
	var p Part
	into := []any{(*text)(&p.Group), &p.Step, (*text)(&p.Label), &p.Rows, &p.Skipped, &p.Bytes}
	if withSum {
		into = append(into, &p.Sum)
	}
	into = append(into, more...)
	return func(r row) error {
		if err := r.Scan(into...); err != nil {
			return err
		}
		return each(p)
	}
}

// Parts hands over those of the parts that exist, with their sums.
func (tx *Tx) Parts(m *Model, keys []PartKey, each func(Part) error) error {
	return forEach(tx, `SELECT `+partHead+`, sum`+atKey, keys, m.keyArgs, scanParts(true, each))
}

// HasParts hands over those of the keys that are stored.
func (tx *Tx) HasParts(m *Model, keys []PartKey, each func(PartKey)) error {
	return forEach(tx, `SELECT `+partHead+atKey, keys, m.keyArgs, scanParts(false, func(p Part) error {
		each(p.PartKey)
		return nil
	}))
}

// PartsIn hands over the parts of each range in turn, in order and with their sums.
func (tx *Tx) PartsIn(m *Model, ranges []Range, each func(Part) error) error {
	return tx.partsIn(m, ranges, ` ORDER BY step, label`, each)
}

// PartsNewestFirst is PartsIn, with each range in reverse.
func (tx *Tx) PartsNewestFirst(m *Model, ranges []Range, each func(Part) error) error {
	return tx.partsIn(m, ranges, ` ORDER BY step DESC, label DESC`, each)
}

// PartsByLabel is PartsIn, with each range in order of label and then of step.
func (tx *Tx) PartsByLabel(m *Model, ranges []Range, each func(Part) error) error {
	return tx.partsIn(m, ranges, ` ORDER BY label, step`, each)
}

// partsIn reads no column that it can know otherwise, since each costs as much as finding the row.
func (tx *Tx) partsIn(m *Model, ranges []Range, order string, each func(Part) error) error {
	if len(ranges) == 0 {
		return nil
	}
	var p Part
	into := []any{&p.Step, (*text)(&p.Label), &p.Rows, &p.Skipped, &p.Sum}
	query := `SELECT step, label, row_count, skip_count, sum` + inRange + order
	args := func(i int) []any { return m.rangeArgs(ranges[i]) }
	return tx.session.run(statement{query: query, times: len(ranges), args: args, each: func(i int, r row) error {
		if err := r.Scan(into...); err != nil {
			return err
		}
		p.Group, p.Bytes = ranges[i].Group, int64(len(p.Sum))
		return each(p)
	}})
}

// CountRows hands over the rows in each range that has parts.
func (tx *Tx) CountRows(m *Model, ranges []Range, each func(group string, rows int64)) error {
	return forEach(tx, `SELECT grp, CAST(sum(row_count) AS BIGINT)`+inRange+` GROUP BY grp`, ranges, m.rangeArgs, scanKeyed(each))
}

// CountLabels hands over how many labels have rows, in each range that has any.
func (tx *Tx) CountLabels(m *Model, ranges []Range, each func(group string, labels int64)) error {
	const query = `SELECT grp, count(DISTINCT label)` + inRange + ` AND row_count > 0 GROUP BY grp`
	return forEach(tx, query, ranges, m.rangeArgs, scanKeyed(each))
}

// scanKeyed reads rows of a key and a number.
func scanKeyed(each func(key string, n int64)) func(row) error {
	return func(r row) error {
		var key text
		var n int64
		if err := r.Scan(&key, &n); err != nil {
			return err
		}
		each(string(key), n)
		return nil
	}
}

// AllParts hands over every part in order, with its sum, and with the Steps of its group.
func (tx *Tx) AllParts(m *Model, each func(p Part, groupSteps []int64) error) error {
	const query = `SELECT ` + partHead + `, sum, (SELECT steps FROM gramian_groups g WHERE g.model = p.model AND g.grp = p.grp)
		FROM gramian_parts p WHERE model = $1` + inOrder
	var steps integers
	return tx.query(query, scanParts(true, func(p Part) error { return each(p, steps) }, &steps), m.key)
}

// NewestSteps hands over the last few steps that have rows in each range, newest first.
func (tx *Tx) NewestSteps(m *Model, ranges []Range, few int, each func(group string, step int64)) error {
	query := `SELECT DISTINCT grp, step` + inRange + ` AND row_count > 0 ORDER BY step DESC LIMIT ` + strconv.Itoa(few)
	return forEach(tx, query, ranges, m.rangeArgs, scanKeyed(each))
}

// ListParts returns the first parts whose keys are from or greater, without their sums.
func (tx *Tx) ListParts(m *Model, from PartKey, limit int) (parts []Part, err error) {
	const query = `SELECT ` + partHead + ` FROM gramian_parts WHERE model = $1 AND (grp, step, label) >= ($2, $3, $4)` +
		inOrder + ` LIMIT $5`
	err = tx.query(query, scanParts(false, func(p Part) error {
		parts = append(parts, p)
		return nil
	}), append(m.keyArgs(from), limit)...)
	return parts, err
}

const insertPart = `INSERT INTO gramian_parts (model, grp, step, label, row_count, skip_count, sum) VALUES ($1, $2, $3, $4, $5, $6, $7)`

func (m *Model) partArgs(p Part) []any {
	return []any{m.key, []byte(p.Group), p.Step, []byte(p.Label), p.Rows, p.Skipped, blob(p.Sum)}
}

// PutParts stores parts, in place of any with their keys.
func (tx *Tx) PutParts(m *Model, parts []Part) error {
	const query = insertPart + `
		ON CONFLICT (model, grp, step, label) DO UPDATE SET row_count = excluded.row_count, skip_count = excluded.skip_count,
			sum = excluded.sum`
	return forEach(tx, query, parts, m.partArgs, nil)
}

// AddParts is PutParts for those that are known to be new, and is quicker.
func (tx *Tx) AddParts(m *Model, parts []Part) error {
	return forEach(tx, insertPart, parts, m.partArgs, nil)
}

// DeleteParts deletes parts, and hands over those that existed, without their sums.
func (tx *Tx) DeleteParts(m *Model, keys []PartKey, each func(Part) error) error {
	return forEach(tx, `DELETE`+atKey+` RETURNING `+partHead, keys, m.keyArgs, tx.scanDeleted(each))
}

// DeletePartsIn is DeleteParts for ranges.
func (tx *Tx) DeletePartsIn(m *Model, ranges []Range, each func(Part) error) error {
	return forEach(tx, `DELETE`+inRange+` RETURNING `+partHead, ranges, m.rangeArgs, tx.scanDeleted(each))
}

func (tx *Tx) scanDeleted(each func(Part) error) func(row) error {
	return scanParts(false, func(p Part) error {
		tx.session.noteDeletion()
		return each(p)
	})
}
