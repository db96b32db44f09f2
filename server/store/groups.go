package store

// Group is what writers keep about one group, so that they need not read its parts.
type Group struct {
	Key string
	// Version is the model's version when the group last changed, and Stamp a NewStamp of that change.
	Version, Stamp int64
	Parts          int64
	// Steps are the steps from which retention is measured.
	Steps []int64
	// LevelSet lists the levels that the group's parts hold between them.
	LevelSet []byte
	Coverage Coverage
	// LastStep is a step after which the group has no part.
	LastStep int64
	Record   RecordHead
	// GrownSince is the version since which the group has lost no row.
	GrownSince int64
}

// GroupState is what a fit of one group depends on.
type GroupState struct {
	Key string
	// Version is 0 when the model has no such group.
	Version, Stamp int64
	// Newest is the group's highest step with rows, up to a horizon, or else math.MinInt64.
	Newest   int64
	Coverage Coverage
}

// newestStep finds GroupState.Newest for the group g and the horizon $1. The lowest horizon reads no part.
const newestStep = `coalesce(CASE WHEN $1 >= -9223372036854775807 THEN (SELECT p.step FROM gramian_parts p
	WHERE p.model = g.model AND p.grp = g.grp AND p.step <= $1 AND p.row_count > 0 ORDER BY p.step DESC LIMIT 1) END, -9223372036854775807 - 1)`

const selectStates = `SELECT g.grp, g.version, g.stamp, g.coverage, ` + newestStep + ` FROM gramian_groups g WHERE g.model = $2 AND `

func collectStates(states *[]GroupState) func(row) error {
	return func(r row) error {
		var g GroupState
		err := r.Scan((*text)(&g.Key), &g.Version, &g.Stamp, &g.Coverage, &g.Newest)
		*states = append(*states, g)
		return err
	}
}

// GroupStates returns the states of the groups with these keys, in the same order.
func (tx *Tx) GroupStates(m *Model, keys []string, horizon int64) ([]GroupState, error) {
	var found []GroupState
	args := func(key string) []any { return []any{horizon, m.key, []byte(key)} }
	if err := forEach(tx, selectStates+`g.grp = $3`, keys, args, collectStates(&found)); err != nil {
		return nil, err
	}
	states := make([]GroupState, len(keys))
	for i, key := range keys {
		states[i].Key = key
		if len(found) > 0 && found[0].Key == key {
			states[i], found = found[0], found[1:]
		}
	}
	return states, nil
}

// GroupStatesFrom returns the states of the first groups whose keys are from or greater.
func (tx *Tx) GroupStatesFrom(m *Model, from string, limit int, horizon int64) (states []GroupState, err error) {
	err = tx.query(selectStates+`g.grp >= $3 ORDER BY g.grp LIMIT $4`, collectStates(&states), horizon, m.key, []byte(from), limit)
	return states, err
}

// GroupStamps hands over the stamp of every group.
func (tx *Tx) GroupStamps(m *Model, each func(key string, stamp int64)) error {
	return tx.query(`SELECT grp, stamp FROM gramian_groups WHERE model = $1`, scanKeyed(each), m.key)
}

func (m *Model) groupArgs(key string) []any { return []any{m.key, []byte(key)} }

// Groups hands over those of the groups that exist.
func (tx *Tx) Groups(m *Model, keys []string, each func(*Group)) error {
	const query = `SELECT grp, version, stamp, part_count, steps, level_set, coverage, last_step, record_bytes, record_stamp, grown_since
		FROM gramian_groups WHERE model = $1 AND grp = $2`
	return forEach(tx, query, keys, m.groupArgs, func(r row) error {
		var g Group
		err := r.Scan((*text)(&g.Key), &g.Version, &g.Stamp, &g.Parts, (*integers)(&g.Steps), &g.LevelSet, &g.Coverage, &g.LastStep,
			&g.Record.Bytes, &g.Record.Stamp, &g.GrownSince)
		if err != nil {
			return err
		}
		each(&g)
		return nil
	})
}

// PutGroups stores groups, and deletes those that have no parts.
func (tx *Tx) PutGroups(m *Model, groups []*Group) error {
	var kept, emptied []*Group
	for _, g := range groups {
		if g.Parts > 0 {
			kept = append(kept, g)
		} else {
			emptied = append(emptied, g)
		}
	}
	const put = insertGroup + `
		ON CONFLICT (model, grp) DO UPDATE SET version = excluded.version, stamp = excluded.stamp,
			part_count = excluded.part_count, steps = excluded.steps, level_set = excluded.level_set,
			coverage = excluded.coverage, last_step = excluded.last_step,
			record_bytes = excluded.record_bytes, record_stamp = excluded.record_stamp, grown_since = excluded.grown_since`
	if err := forEach(tx, put, kept, m.wholeGroupArgs, nil); err != nil {
		return err
	}
	return forEach(tx, `DELETE FROM gramian_groups WHERE model = $1 AND grp = $2`, emptied,
		func(g *Group) []any { return m.groupArgs(g.Key) }, nil)
}

// AddGroups is PutGroups for those that are known to be new and have parts, and is quicker.
func (tx *Tx) AddGroups(m *Model, groups []*Group) error {
	return forEach(tx, insertGroup, groups, m.wholeGroupArgs, nil)
}

const insertGroup = `INSERT INTO gramian_groups (model, grp, version, stamp, part_count, steps, level_set, coverage, last_step, record_bytes, record_stamp, grown_since)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`

func (m *Model) wholeGroupArgs(g *Group) []any {
	return []any{
		m.key, []byte(g.Key), g.Version, g.Stamp, g.Parts, integers(g.Steps).bytes(), blob(g.LevelSet), g.Coverage.bytes(), g.LastStep,
		g.Record.Bytes, g.Record.Stamp, g.GrownSince,
	}
}
