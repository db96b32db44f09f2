package store

import (
	"math/rand/v2"
	"time"
)

// Model is the record of one model.
type Model struct {
	ID, UID string
	// Version grows with every change. Revision is a NewStamp for each Definition.
	Version, Revision                   int64
	Rows, Skipped, Groups, Parts, Bytes int64
	Created, Updated                    time.Time
	Definition                          []byte
	// Serial grows with each block that is stored, and with each Record that a read stores.
	Serial int64

	key int64
}

// NewStamp returns a number that tells a state from every other. A version cannot:
// after a failover or a restore that lost commits, it is given out again.
func NewStamp() int64 { return rand.Int64() }

// NewModel returns a record to which no stored rows belong. PutModel stores it.
func NewModel(id, uid string, created time.Time) *Model {
	return &Model{ID: id, UID: uid, Created: created, key: rand.Int64()}
}

const modelColumns = `id, model, uid, version, definition_stamp, row_count, skip_count, group_count, part_count, byte_count,
	create_time, updated, serial, definition`

func scanModel(r row) (*Model, error) {
	var m Model
	var created, updated int64
	err := r.Scan((*text)(&m.ID), &m.key, &m.UID, &m.Version, &m.Revision, &m.Rows, &m.Skipped, &m.Groups, &m.Parts,
		&m.Bytes, &created, &updated, &m.Serial, &m.Definition)
	m.Created, m.Updated = time.UnixMicro(created), time.UnixMicro(updated)
	return &m, err
}

// Model returns the model with this id, or nil.
func (tx *Tx) Model(id string) (m *Model, err error) {
	err = tx.query(`SELECT `+modelColumns+` FROM gramian_models WHERE id = $1`, func(r row) (err error) {
		m, err = scanModel(r)
		return err
	}, []byte(id))
	return m, err
}

// ModelIDs returns, in order, the first ids that start with prefix and sort after after.
func (tx *Tx) ModelIDs(prefix, after string, limit int) (ids []string, err error) {
	const query = `SELECT id FROM gramian_models WHERE id >= $1 AND id < $2 ORDER BY id LIMIT $3`
	err = tx.query(query, collectText(&ids), []byte(max(prefix, after+"\x00")), []byte(prefix+"\xff"), limit) // no UTF-8 text holds 0xff
	return ids, err
}

// PutModel stores a model's record. Delete the model that had its id first.
func (tx *Tx) PutModel(m *Model) error {
	const query = `INSERT INTO gramian_models (` + modelColumns + `)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
		ON CONFLICT (id) DO UPDATE SET version = excluded.version, definition_stamp = excluded.definition_stamp,
			row_count = excluded.row_count, skip_count = excluded.skip_count, group_count = excluded.group_count,
			part_count = excluded.part_count, byte_count = excluded.byte_count, updated = excluded.updated,
			serial = excluded.serial, definition = excluded.definition`
	return tx.exec(query, []byte(m.ID), m.key, m.UID, m.Version, m.Revision, m.Rows, m.Skipped, m.Groups, m.Parts,
		m.Bytes, m.Created.UnixMicro(), m.Updated.UnixMicro(), m.Serial, blob(m.Definition))
}
