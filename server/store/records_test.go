package store_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"example.com/gramian/server/store"
)

// putRecords gives the groups "", "a" and so on a part, and Records of these sizes.
func putRecords(t *testing.T, tx *store.Tx, m *store.Model, sizes ...int) (records []store.Record) {
	random := rand.NewChaCha8([32]byte{})
	for i, size := range sizes {
		r := store.Record{Group: "abc"[:i], Data: make([]byte, size)}
		must(random.Read(r.Data))
		records = append(records, r)
		check(t, tx.PutParts(m, []store.Part{part(r.Group, 0, "")}))
		check(t, tx.PutGroups(m, []*store.Group{{Key: r.Group, Parts: 1, Stamp: 7, Record: store.RecordHead{Bytes: int64(size), Stamp: 7}}}))
	}
	check(t, tx.PutRecords(m, records))
	return records
}

func joinPieces(records *[]store.Record) func(store.Piece) error {
	return func(p store.Piece) error {
		if p.Offset == 0 {
			*records = append(*records, store.Record{Group: p.Group})
		}
		last := &(*records)[len(*records)-1]
		last.Data = append(last.Data, p.Data...)
		return nil
	}
}

func testRecords(t *testing.T, location string) {
	m := newModel("m")
	update(t, open(t, location), func(tx *store.Tx) {
		want := putRecords(t, tx, m, 1, 5*store.PieceBytes+1, store.PieceBytes)
		holds := func(m *store.Model, want ...store.Record) {
			t.Helper()
			var named, all []store.Record
			check(t, tx.Records(m, []string{"", "a", "ab", "absent"}, func(p store.Piece, current bool) error {
				if !current {
					return nil
				}
				return joinPieces(&named)(p)
			}))
			check(t, tx.AllRecords(m, func(p store.Piece, groupRows int64) error {
				equal(t, groupRows == 2, p.Offset == 0)
				return joinPieces(&all)(p)
			}))
			equal(t, []bool{reflect.DeepEqual(named, want), reflect.DeepEqual(all, want)}, []bool{true, true})
		}
		holds(m, want...)
		equal(t, must(tx.CountPieces(m)), int64(8))

		copied := m.Fork()
		for copier := (&store.Copier{From: m, To: copied}); !copier.Done(); {
			check(t, copier.CopyPage(tx))
		}
		check(t, tx.DeleteRecords(m, []string{"a"}))
		overtaken := &store.Group{Key: "", Parts: 1, Stamp: 8, Record: store.RecordHead{Bytes: 1, Stamp: 7}}
		check(t, tx.PutGroups(m, []*store.Group{overtaken, {Key: "a", Parts: 1}}))
		holds(m, want[2])
		holds(copied, want...)

		check(t, tx.DeleteModel(copied))
		for must(tx.Sweep(m.Updated)) {
			equal(t, must(tx.CountPieces(m)), int64(1))
		}
		equal(t, must(tx.Setting(`SELECT CAST(count(*) AS TEXT) FROM gramian_records`)), "2")
	})
}

func testDamagedRecords(t *testing.T, location string) {
	s := open(t, location)
	for _, damage := range []string{
		`UPDATE gramian_records SET checksum = checksum + 1`,
		`UPDATE gramian_records SET piece = (SELECT sum FROM gramian_parts LIMIT 1)`,
		`DELETE FROM gramian_records WHERE byte_offset = 0`,
		`DELETE FROM gramian_records WHERE byte_offset > 0`,
		`DELETE FROM gramian_records`,
		`UPDATE gramian_groups SET record_bytes = record_bytes + 1`,
	} {
		update(t, s, func(tx *store.Tx) {
			m := newModel("m")
			putRecords(t, tx, m, store.PieceBytes+1)
			check(t, tx.Exec(damage))
			named := tx.Records(m, []string{""}, func(store.Piece, bool) error { return nil })
			all := tx.AllRecords(m, func(store.Piece, int64) error { return nil })
			if !errors.Is(named, store.ErrDamaged) || !errors.Is(all, store.ErrDamaged) {
				t.Errorf("%s: got %v and %v", damage, named, all)
			}
		})
	}
}
