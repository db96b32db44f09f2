package store

import "time"

// ModelBytes hands over the size of every model whose id starts with prefix.
func (tx *Tx) ModelBytes(prefix string, each func(id string, bytes int64)) error {
	const query = `SELECT id, byte_count FROM gramian_models WHERE id >= $1 AND id < $2`
	return tx.query(query, scanKeyed(each), []byte(prefix), []byte(prefix+"\xff"))
}

// OldestModels hands over every model, oldest first, without its definition and most of its counts.
func (tx *Tx) OldestModels(each func(Model)) error {
	const query = `SELECT id, model, uid, version, row_count, byte_count, updated FROM gramian_models ORDER BY create_time, id`
	return tx.query(query, func(r row) error {
		var m Model
		var updated int64
		if err := r.Scan((*text)(&m.ID), &m.key, &m.UID, &m.Version, &m.Rows, &m.Bytes, &updated); err != nil {
			return err
		}
		m.Updated = time.UnixMicro(updated)
		each(m)
		return nil
	})
}

// Offsets hands over the positions of the first sources of some models, with the index of each one's model.
func (tx *Tx) Offsets(models []Model, limit int, each func(model int, source string, next int64)) error {
	if len(models) == 0 {
		return nil
	}
	return tx.session.run(statement{
		query: `SELECT source, next_offset FROM gramian_positions WHERE model = $1 AND next_offset > 0 ORDER BY source LIMIT $2`,
		times: len(models),
		args:  func(i int) []any { return []any{models[i].key, limit} },
		each: func(i int, r row) error {
			return scanKeyed(func(source string, next int64) { each(i, source, next) })(r)
		},
	})
}

// LastWrittenGroups returns the keys of the groups that changed last.
func (tx *Tx) LastWrittenGroups(m *Model, limit int) (keys []string, err error) {
	const query = `SELECT grp FROM gramian_groups WHERE model = $1 ORDER BY version DESC, grp LIMIT $2`
	err = tx.query(query, collectText(&keys), m.key, limit)
	return keys, err
}
