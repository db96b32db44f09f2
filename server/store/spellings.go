package store

// A Seek asks for the least key that is not less than From: of the groups, or of one Group's labels.
type Seek struct{ Group, From string }

// SeekGroups returns the key that each seek finds, or "".
func (tx *Tx) SeekGroups(m *Model, seeks []Seek) ([]string, error) {
	const query = `SELECT grp FROM gramian_groups WHERE model = $1 AND grp >= $2 ORDER BY grp LIMIT 1`
	return tx.seek(query, len(seeks), func(i int) []any { return []any{m.key, []byte(seeks[i].From)} })
}

// SeekLabels returns the label that each seek finds, or "". The primary key
// orders those of step 0, and so all of a model without time. An index has the others.
func (tx *Tx) SeekLabels(m *Model, seeks []Seek) ([]string, error) {
	const labels = `SELECT label FROM gramian_parts WHERE model = $1 AND grp = $2 AND label >= $3 AND `
	const query = `SELECT label FROM (` + labels + `step = 0 ORDER BY label LIMIT 1) untimed UNION ALL
		SELECT label FROM (` + labels + `step <> 0 AND length(label) > 0 ORDER BY label LIMIT 1) timed`
	return tx.seek(query, len(seeks), func(i int) []any { return []any{m.key, []byte(seeks[i].Group), []byte(seeks[i].From)} })
}

// Labels hands over the labels of some groups, each at most twice. It takes them from the indexes that SeekLabels does.
func (tx *Tx) Labels(m *Model, groups []string, each func(group, label string)) error {
	const ofGroup = ` label FROM gramian_parts WHERE model = $1 AND grp = $2 AND length(label) > 0 AND `
	const query = `SELECT` + ofGroup + `step = 0 UNION ALL SELECT DISTINCT` + ofGroup + `step <> 0`
	args := func(i int) []any { return []any{m.key, []byte(groups[i])} }
	return tx.session.run(statement{query: query, times: len(groups), args: args, each: func(i int, r row) error {
		var label text
		err := r.Scan(&label)
		each(groups[i], string(label))
		return err
	}})
}

// seek returns the least key of each run of a query.
func (tx *Tx) seek(query string, times int, args func(int) []any) ([]string, error) {
	found := make([]string, times)
	err := tx.session.run(statement{query: query, times: times, args: args, each: func(i int, r row) error {
		var key text
		err := r.Scan(&key)
		if found[i] == "" || string(key) < found[i] {
			found[i] = string(key)
		}
		return err
	}})
	return found, err
}
