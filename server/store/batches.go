package store

import (
	"maps"
	"slices"
	"time"
)

// Batch remembers that a write was counted.
type Batch struct {
	ID                     string
	Digest                 []byte
	Version, Rows, Skipped int64
	Expires                time.Time
}

// Batches returns those of the ids that the model remembers.
func (tx *Tx) Batches(m *Model, ids []string) (map[string]Batch, error) {
	const query = `SELECT id, digest, version, row_count, skip_count, expires FROM gramian_batches WHERE model = $1 AND id = $2`
	found := map[string]Batch{}
	return found, forEach(tx, query, ids, func(id string) []any { return []any{m.key, []byte(id)} }, func(r row) error {
		var b Batch
		var expires int64
		err := r.Scan((*text)(&b.ID), &b.Digest, &b.Version, &b.Rows, &b.Skipped, &expires)
		b.Expires = time.UnixMicro(expires)
		found[b.ID] = b
		return err
	})
}

// BatchIDsFrom returns, in order, the first ids that are from or greater, of the batches that brought rows.
func (tx *Tx) BatchIDsFrom(m *Model, from string, limit int) (ids []string, err error) {
	const query = `SELECT id FROM gramian_batches WHERE model = $1 AND id >= $2 AND row_count > 0 ORDER BY id LIMIT $3`
	err = tx.query(query, collectText(&ids), m.key, []byte(from), limit)
	return ids, err
}

// PutBatches remembers batches.
func (tx *Tx) PutBatches(m *Model, batches []Batch) error {
	const query = `INSERT INTO gramian_batches (model, id, digest, version, row_count, skip_count, expires)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (model, id) DO UPDATE SET digest = $3, version = $4, row_count = $5, skip_count = $6, expires = $7`
	return forEach(tx, query, batches, func(b Batch) []any {
		return []any{m.key, []byte(b.ID), blob(b.Digest), b.Version, b.Rows, b.Skipped, b.Expires.UnixMicro()}
	}, nil)
}

// ForgetBatches deletes up to limit batches, of any model, that expired before
// now, and says how many.
func (tx *Tx) ForgetBatches(now time.Time, limit int) (forgotten int, err error) {
	const query = `DELETE FROM gramian_batches WHERE (model, id) IN
		(SELECT model, id FROM gramian_batches WHERE expires < $1 ORDER BY expires LIMIT $2) RETURNING 1`
	err = tx.query(query, func(row) error { forgotten++; return nil }, now.UnixMicro(), limit)
	return forgotten, err
}

// Positions returns the next offset of each of the model's log sources.
func (tx *Tx) Positions(m *Model) (map[string]int64, error) {
	positions := map[string]int64{}
	return positions, tx.query(`SELECT source, next_offset FROM gramian_positions WHERE model = $1`, func(r row) error {
		var source text
		var next int64
		err := r.Scan(&source, &next)
		positions[string(source)] = next
		return err
	}, m.key)
}

// PutPositions sets the next offsets of some sources.
func (tx *Tx) PutPositions(m *Model, positions map[string]int64) error {
	const query = `INSERT INTO gramian_positions (model, source, next_offset) VALUES ($1, $2, $3)
		ON CONFLICT (model, source) DO UPDATE SET next_offset = $3`
	return forEach(tx, query, slices.Collect(maps.Keys(positions)), func(source string) []any {
		return []any{m.key, []byte(source), positions[source]}
	}, nil)
}
