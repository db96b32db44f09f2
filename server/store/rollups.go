package store

import (
	"context"
	"errors"
	"math"
)

// Rollup is what the parts of a range add up to. It is derived from them: one of
// level 1 from the parts, and one of each higher level from the level below.
type Rollup struct {
	Range
	// Stamp is a NewStamp for these contents.
	Stamp int64
	// Plain and Decayed are the sums without and with decay. Either may be empty.
	Plain, Decayed []byte
	// Pending says that the sums are yet to be made.
	Pending bool
}

// An Extent is a part or a rollup, without its sums.
type Extent struct {
	Range
	Bytes   int64 // of the sums
	Pending bool
}

// Coverage says what rollups a group has.
type Coverage struct {
	Levels int64
	// First and Last are the steps that level 1 reaches, while there are any levels.
	First, Last int64
	// Loose counts the parts that have been added after Last since it was last tried to move.
	Loose int64
}

// Scan implements sql.Scanner.
func (c *Coverage) Scan(value any) error {
	var list integers
	switch err := list.Scan(value); {
	case err != nil:
		return err
	case len(list) == 0:
		*c = Coverage{}
	case len(list) == 4:
		*c = Coverage{list[0], list[1], list[2], list[3]}
	default:
		return errors.New("a group's coverage is malformed")
	}
	return nil
}

func (c Coverage) bytes() []byte {
	if c == (Coverage{}) {
		return []byte{}
	}
	return integers{c.Levels, c.First, c.Last, c.Loose}.bytes()
}

const (
	// Without the cast, SQLite plans an ordered query anew each time that it is given level 1.
	atLevel      = ` FROM gramian_rollups WHERE model = $1 AND grp = $2 AND level = CAST($5 AS BIGINT)`
	newestWithin = atLevel + ` AND last_step BETWEEN $3 AND $4 AND first_step >= $3 ORDER BY last_step DESC`
)

func (m *Model) levelArgs(level int64) func(Range) []any {
	return func(r Range) []any { return append(m.rangeArgs(r), level) }
}

// Rollups hands over those of a level that lie within each range in turn, newest first.
func (tx *Tx) Rollups(m *Model, level int64, ranges []Range, each func(Rollup) error) error {
	const query = `SELECT grp, first_step, last_step, stamp, plain, decayed, pending` + newestWithin
	return forEach(tx, query, ranges, m.levelArgs(level), func(r row) error {
		var found Rollup
		if err := r.Scan((*text)(&found.Group), &found.First, &found.Last, &found.Stamp, &found.Plain, &found.Decayed, &found.Pending); err != nil {
			return err
		}
		return each(found)
	})
}

// RollupExtents is Rollups, without reading their sums.
func (tx *Tx) RollupExtents(m *Model, level int64, ranges []Range, each func(Extent)) error {
	const query = `SELECT grp, first_step, last_step, length(plain) + length(decayed), pending` + newestWithin
	return forEach(tx, query, ranges, m.levelArgs(level), scanExtents(each))
}

// PartExtents is PartsNewestFirst, without reading their sums.
func (tx *Tx) PartExtents(m *Model, ranges []Range, each func(Extent)) error {
	const query = `SELECT grp, step, step AS last_step, length(sum), FALSE` + inRange + ` ORDER BY step DESC`
	return forEach(tx, query, ranges, m.rangeArgs, scanExtents(each))
}

func scanExtents(each func(Extent)) func(row) error {
	var e Extent
	into := []any{(*text)(&e.Group), &e.First, &e.Last, &e.Bytes, &e.Pending}
	return func(r row) error {
		if err := r.Scan(into...); err != nil {
			return err
		}
		each(e)
		return nil
	}
}

// Widen stretches each range to the nearest rollups of a level that it does not
// touch. A side that has none becomes math.MinInt64 or math.MaxInt64.
func (tx *Tx) Widen(m *Model, level int64, ranges []Range) (widened []Range, err error) {
	const query = `SELECT
		coalesce((SELECT last_step + 1` + atLevel + ` AND last_step < $3 ORDER BY last_step DESC LIMIT 1), -9223372036854775807 - 1),
		coalesce((SELECT first_step - 1` + atLevel + ` AND last_step > $4 AND first_step > $4 ORDER BY last_step LIMIT 1), 9223372036854775807)`
	err = forEach(tx, query, ranges, m.levelArgs(level), func(r row) error {
		gap := Range{Group: ranges[len(widened)].Group}
		err := r.Scan(&gap.First, &gap.Last)
		widened = append(widened, gap)
		return err
	})
	return widened, err
}

// DeleteRollups deletes those of a level that end within the ranges.
func (tx *Tx) DeleteRollups(m *Model, level int64, ranges []Range) error {
	return forEach(tx, `DELETE`+atLevel+` AND last_step BETWEEN $3 AND $4`, ranges, m.levelArgs(level), nil)
}

// PutRollups stores new rollups of a level.
func (tx *Tx) PutRollups(m *Model, level int64, rollups []Rollup) error {
	const query = `INSERT INTO gramian_rollups (model, grp, first_step, last_step, level, stamp, plain, decayed, pending)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`
	return forEach(tx, query, rollups, func(r Rollup) []any {
		return append(m.rangeArgs(r.Range), level, r.Stamp, blob(r.Plain), blob(r.Decayed), r.Pending)
	}, nil)
}

// PendingRollups returns the lowest level that has any, and the first of them.
func (tx *Tx) PendingRollups(m *Model, limit int) (level int64, rollups []Rollup, err error) {
	const pending = ` FROM gramian_rollups WHERE model = $1 AND pending`
	const query = `SELECT level, grp, first_step, last_step, stamp` + pending + ` AND level = (SELECT min(level)` + pending + `) LIMIT $2`
	err = tx.query(query, func(r row) error {
		found := Rollup{Pending: true}
		err := r.Scan(&level, (*text)(&found.Group), &found.First, &found.Last, &found.Stamp)
		rollups = append(rollups, found)
		return err
	}, m.key, limit)
	return level, rollups, err
}

// CompleteRollups stores the sums of those that are still pending under the same stamp.
func (tx *Tx) CompleteRollups(m *Model, level int64, rollups []Rollup) error {
	const query = `UPDATE gramian_rollups SET plain = $7, decayed = $8, pending = FALSE
		WHERE model = $1 AND grp = $2 AND first_step = $3 AND last_step = $4 AND level = $5 AND stamp = $6 AND pending`
	return forEach(tx, query, rollups, func(r Rollup) []any {
		return append(m.rangeArgs(r.Range), level, r.Stamp, blob(r.Plain), blob(r.Decayed))
	}, nil)
}

func (s *sqlStore) Backlog(ctx context.Context) (ids []string, err error) {
	const query = `SELECT id FROM gramian_models WHERE model IN (SELECT model FROM gramian_rollups WHERE pending)
		UNION SELECT id FROM gramian_rebuilds`
	err = s.point(ctx, query, nil, collectText(&ids))
	return ids, err
}

// RecentSteps returns, for each group, the step of the part that has n after it, or math.MinInt64.
func (tx *Tx) RecentSteps(m *Model, groups []string, n int) (map[string]int64, error) {
	steps := make(map[string]int64, len(groups))
	for _, group := range groups {
		steps[group] = math.MinInt64
	}
	const query = `SELECT grp, step FROM gramian_parts WHERE model = $1 AND grp = $2 ORDER BY step DESC LIMIT 1 OFFSET $3`
	args := func(group string) []any { return []any{m.key, []byte(group), n} }
	return steps, forEach(tx, query, groups, args, scanKeyed(func(group string, step int64) { steps[group] = step }))
}

// A Rebuild is a model whose rollups are to be made again, from a step of a group on.
type Rebuild struct {
	ID    string
	Group string
	Step  int64
}

// Rebuild returns a model's, or nil.
func (tx *Tx) Rebuild(id string) (found *Rebuild, err error) {
	err = tx.query(`SELECT grp, step FROM gramian_rebuilds WHERE id = $1`, func(r row) error {
		found = &Rebuild{ID: id}
		return r.Scan((*text)(&found.Group), &found.Step)
	}, []byte(id))
	return found, err
}

// PutRebuild starts one, or moves it on.
func (tx *Tx) PutRebuild(r Rebuild) error {
	const query = `INSERT INTO gramian_rebuilds (id, grp, step) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET grp = excluded.grp, step = excluded.step`
	return tx.exec(query, []byte(r.ID), blob([]byte(r.Group)), r.Step)
}

// EndRebuild deletes a model's.
func (tx *Tx) EndRebuild(id string) error {
	return tx.exec(`DELETE FROM gramian_rebuilds WHERE id = $1`, []byte(id))
}
