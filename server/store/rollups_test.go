package store_test

import (
	"testing"

	"example.com/gramian/server/store"
)

func testPendingRollups(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	low, high := store.Range{Group: "g", First: 0, Last: 15}, store.Range{Group: "g", First: 0, Last: 255}
	pending := func(steps store.Range, stamp int64) []store.Rollup {
		return []store.Rollup{{Range: steps, Stamp: stamp, Pending: true}}
	}
	complete := func(level int64, steps store.Range, stamp int64) {
		update(t, s, func(tx *store.Tx) {
			check(t, tx.CompleteRollups(m, level, []store.Rollup{{Range: steps, Stamp: stamp, Plain: []byte("sum")}}))
		})
	}
	expect := func(wantLevel int64, want []store.Rollup) {
		t.Helper()
		view(t, s, func(tx *store.Tx) {
			level, got, err := tx.PendingRollups(m, 9)
			equal(t, []any{level, got, err}, []any{wantLevel, want, nil})
		})
		equal(t, len(must(s.Backlog(t.Context()))), len(want))
	}
	update(t, s, func(tx *store.Tx) {
		check(t, tx.PutModel(m))
		check(t, tx.PutRollups(m, 1, pending(low, 7)))
		check(t, tx.PutRollups(m, 2, pending(high, 8)))
	})
	complete(1, low, 6) // the sums of a rollup that a write has replaced since
	expect(1, pending(low, 7))
	complete(1, low, 7)
	expect(2, pending(high, 8))
	complete(2, high, 8)
	expect(0, nil)
}
