package store

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// SQLite has one writer, so a transaction that makes or deletes a large model
// would hold up every other. Instead its rows are orphans for a while: stored
// under a key that no model's record has, and written or deleted a page at a time.

// A table holds rows that belong to a model.
type table struct {
	name        string
	keys, other string // its columns, after model
	pageRows    int
	sumBytes    string // of a row, in SQL
}

// A page also ends once it has this many bytes of sums, blocks or Records.
const pageSumBytes = 4 << 20

var partsTable = table{"gramian_parts", "grp, step, label", "row_count, skip_count, sum", 1024, "length(sum)"}

var modelTables = []table{
	partsTable,
	{"gramian_blocks", "grp, step, label, place", "stamp, row_count, total_count, skipped, mergeable, data", 1024, "length(data)"},
	{"gramian_records", "grp, byte_offset", "checksum, piece", 1024, "length(piece)"},
	{"gramian_groups", "grp", "version, stamp, part_count, steps, level_set, coverage, last_step, record_bytes, record_stamp, grown_since", 2048, "0"},
	{"gramian_rollups", "grp, level, last_step", "first_step, stamp, plain, decayed, pending", 256, "length(plain) + length(decayed)"},
	{"gramian_batches", "id", "digest, version, row_count, skip_count, expired_count, expires", 2048, "0"},
	{"gramian_origins", "kind, id", "name, digest, version, row_count", 2048, "0"},
	{"gramian_positions", "source", "next_offset, spans, unsure_below, fingerprint, batches, restored", 2048, "0"},
}

// A page is the condition, and its arguments, that picks some of a model's rows in a table.
type page struct {
	where string
	args  []any
	// next is the first key of the next page, or nil after the last.
	next []any
}

// page finds a model's first rows from a key on, or from the start if that is nil.
func (t table) page(tx *Tx, model int64, from []any) (page, error) {
	p := page{where: ` WHERE model = $1`, args: []any{model}}
	p.bound(t, ">=", from)
	query := fmt.Sprintf(`SELECT %s, %s FROM %s%s ORDER BY %[2]s LIMIT %[5]d`, t.sumBytes, t.keys, t.name, p.where, t.pageRows+1)
	var rows, bytes, rowBytes int
	key := make([]any, strings.Count(t.keys, ",")+1)
	into := []any{&rowBytes}
	for i := range key {
		into = append(into, &key[i])
	}
	err := tx.query(query, func(r row) error {
		if p.next != nil {
			return nil
		}
		err := r.Scan(into...)
		if rows == t.pageRows || bytes >= pageSumBytes {
			p.next = key
		}
		rows, bytes = rows+1, bytes+rowBytes
		return err
	}, p.args...)
	p.bound(t, "<", p.next)
	return p, err
}

func (p *page) bound(t table, comparison string, key []any) {
	if key == nil {
		return
	}
	var placeholders []string
	for _, value := range key {
		if data, ok := value.([]byte); ok {
			value = blob(data)
		}
		p.args = append(p.args, value)
		placeholders = append(placeholders, fmt.Sprint("$", len(p.args)))
	}
	p.where += fmt.Sprintf(` AND (%s) %s (%s)`, t.keys, comparison, strings.Join(placeholders, ", "))
}

// deletePages deletes a page from each table, and reports whether that was all.
func (tx *Tx) deletePages(model int64) (all bool, err error) {
	tx.session.noteDeletion()
	all = true
	for _, t := range modelTables {
		p, err := t.page(tx, model, nil)
		if err != nil {
			return false, err
		}
		if err := tx.exec(`DELETE FROM `+t.name+p.where, p.args...); err != nil {
			return false, err
		}
		all = all && p.next == nil
	}
	return all, nil
}

// DeleteModel deletes a model. Of a large one it leaves rows for Sweep.
func (tx *Tx) DeleteModel(m *Model) error {
	if err := tx.exec(`DELETE FROM gramian_models WHERE model = $1`, m.key); err != nil {
		return err
	}
	if all, err := tx.deletePages(m.key); all || err != nil {
		return err
	}
	return tx.exec(`INSERT INTO gramian_orphans VALUES ($1, 0)`, m.key)
}

// Sweep deletes a few pages of a deleted model or an expired draft, and reports whether there was one.
func (tx *Tx) Sweep(now time.Time) (found bool, err error) {
	// With expires at 0, a draft's writer can no longer renew it.
	const take = `UPDATE gramian_orphans SET expires = 0
		WHERE expires < $1 AND model = (SELECT min(model) FROM gramian_orphans WHERE expires < $1) RETURNING model`
	var model int64
	err = tx.query(take, func(r row) error {
		found = true
		return r.Scan(&model)
	}, now.UnixMicro())
	if !found || err != nil {
		return false, err
	}
	if all, err := tx.deletePages(model); !all || err != nil {
		return true, err
	}
	return true, tx.exec(`DELETE FROM gramian_orphans WHERE model = $1`, model)
}

// Fork returns a copy of a model's record to which no stored rows belong yet.
func (m *Model) Fork() *Model {
	fork := *m
	fork.key = rand.Int64()
	return &fork
}

// StartDraft lets a model's rows be stored before its record is. Sweep deletes them once they expire.
func (tx *Tx) StartDraft(m *Model, expires time.Time) error {
	return tx.exec(`INSERT INTO gramian_orphans VALUES ($1, $2)`, m.key, expires.UnixMicro())
}

// RenewDraft changes when a draft expires. It fails if Sweep has begun on it.
func (tx *Tx) RenewDraft(m *Model, expires time.Time) error {
	renewed, err := tx.count(`UPDATE gramian_orphans SET expires = $2 WHERE model = $1 AND expires > 0 RETURNING 1`, m.key, expires.UnixMicro())
	if err == nil && renewed == 0 {
		return fmt.Errorf("%w: a draft expired while it was being written", ErrUnavailable)
	}
	return err
}

// EndDraft keeps a draft's rows, in the transaction that has renewed it and stores its record.
func (tx *Tx) EndDraft(m *Model) error {
	return tx.exec(`DELETE FROM gramian_orphans WHERE model = $1`, m.key)
}

// A Copier copies all that belongs to one model to its Fork.
type Copier struct {
	From, To *Model

	table int
	next  []any
}

// Done reports whether every page has been copied.
func (c *Copier) Done() bool { return c.table == len(modelTables) }

// CopyPage copies the next page.
func (c *Copier) CopyPage(tx *Tx) error {
	t := modelTables[c.table]
	p, err := t.page(tx, c.From.key, c.next)
	if err != nil {
		return err
	}
	c.next = p.next
	if c.next == nil {
		c.table++
	}
	query := fmt.Sprintf(`INSERT INTO %s (model, %s, %s) SELECT $%d, %[2]s, %[3]s FROM %[1]s%[5]s`, t.name, t.keys, t.other, len(p.args)+1, p.where)
	return tx.exec(query, append(p.args, c.To.key)...)
}
