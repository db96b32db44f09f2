package store_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/gramian/server/store"
	"example.com/gramian/server/store/pgtest"
)

// suite defines what a store is. Each test gets the location of an empty one.
var suite = map[string]func(t *testing.T, location string){
	"a model is stored whole":              testModel,
	"ids list by bytes and prefix":         testModelIDs,
	"parts sort by bytes":                  testPartOrder,
	"ranges and deletion":                  testRanges,
	"new parts are added all or nothing":   testAddParts,
	"many ranges keep their order":         testManyRanges,
	"groups and probes":                    testGroups,
	"records are stored in pieces":         testRecords,
	"damaged records are refused":          testDamagedRecords,
	"batches expire":                       testBatches,
	"pending rollups, lowest first":        testPendingRollups,
	"deleting a model spares the rest":     testDeleteModel,
	"a draft is copied and swept in pages": testDraft,
	"a failed update leaves nothing":       testRollback,
	"a view is one snapshot":               testSnapshot,
	"opening and updating all at once":     testConcurrentUpdates,
	"a newer store is refused":             testTooNew,
	"tasks share statements":               testTogether,
	"a cancelled update leaves nothing":    testCancel,
}

func TestSQLite(t *testing.T) {
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "models.db")) })
	}
}

func TestPostgreSQL(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, server.Database(t)) })
	}
	t.Run("a lost database is unavailable, then back", func(t *testing.T) { testRestart(t, server) })
	t.Run("errors hold no password", func(t *testing.T) { testPasswords(t, server.Database(t)) })
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v\nwant %#v", got, want)
	}
}

// must panics on an error, which also shows that a panic frees the transaction.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, location string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), location)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func update(t *testing.T, s store.Store, write func(*store.Tx)) {
	t.Helper()
	check(t, s.Update(t.Context(), []string{"m"}, func(tx *store.Tx) error { write(tx); return nil }))
}

func view(t *testing.T, s store.Store, read func(*store.Tx)) {
	t.Helper()
	check(t, s.View(t.Context(), func(tx *store.Tx) error { read(tx); return nil }))
}

func newModel(id string) *store.Model {
	m := store.NewModel(id, "uid of "+id, time.UnixMicro(1))
	m.Updated, m.Version, m.Definition = time.UnixMicro(2), 1, []byte("definition")
	return m
}

func part(group string, step int64, label string) store.Part {
	sum := fmt.Appendf(nil, "\x00%s/%d/%s", group, step, label)
	return store.Part{PartKey: store.PartKey{Group: group, Step: step, Label: label}, Rows: 2, Skipped: 1, Bytes: int64(len(sum)), Sum: sum}
}

func collect(parts *[]store.Part) func(store.Part) error {
	return func(p store.Part) error { *parts = append(*parts, p); return nil }
}

func testModel(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	update(t, s, func(tx *store.Tx) { check(t, tx.PutModel(m)) })
	m.Version, m.Revision, m.Rows, m.Skipped, m.Groups, m.Parts, m.Bytes = 9, 8, math.MaxInt64, 6, 5, 4, 3
	m.Updated, m.Definition = time.UnixMicro(1e15), []byte{0, 0xff}
	update(t, s, func(tx *store.Tx) { check(t, tx.PutModel(m)) })
	view(t, open(t, location), func(tx *store.Tx) {
		equal(t, must(tx.Model("m")), m)
		equal(t, must(tx.Model("M")), (*store.Model)(nil))
	})
}

func testModelIDs(t *testing.T, location string) {
	update(t, open(t, location), func(tx *store.Tx) {
		for _, id := range []string{"a_b", "axb", "a", "B", "a/é", "b"} {
			check(t, tx.PutModel(newModel(id)))
		}
		equal(t, must(tx.ModelIDs("", "", 10)), []string{"B", "a", "a/é", "a_b", "axb", "b"})
		equal(t, must(tx.ModelIDs("a", "a", 2)), []string{"a/é", "a_b"})
		equal(t, must(tx.ModelIDs("a_", "", 10)), []string{"a_b"})
		equal(t, must(tx.ModelIDs("a/", "B", 10)), []string{"a/é"})
	})
}

func testPartOrder(t *testing.T, location string) {
	var want []store.Part
	for _, group := range []string{"", "\x00", "\x00\x00", "Z", "a", "a\x00b", "a'; DROP TABLE x; --", "\xff"} {
		for _, step := range []int64{math.MinInt64, -1, 0, math.MaxInt64} {
			want = append(want, part(group, step, ""), part(group, step, "\x00"), part(group, step, "é"))
		}
	}
	if !slices.IsSortedFunc(want, func(a, b store.Part) int { return a.Compare(b.PartKey) }) {
		t.Fatal("Compare disagrees with the order of bytes")
	}
	m := newModel("m")
	update(t, open(t, location), func(tx *store.Tx) {
		backwards := slices.Clone(want)
		slices.Reverse(backwards)
		check(t, tx.PutParts(m, backwards))
		var all, paged []store.Part
		check(t, tx.AllParts(m, collectAll(&all)))
		equal(t, all, want)
		for from := store.FirstKey; len(paged) < len(want); from = paged[len(paged)-1].Next() {
			paged = append(paged, must(tx.ListParts(m, from, 5))...)
		}
		for i := range want {
			want[i].Sum = nil
		}
		equal(t, paged, want)
	})
}

func testManyRanges(t *testing.T, location string) {
	m := newModel("m")
	update(t, open(t, location), func(tx *store.Tx) {
		var ranges []store.Range
		var newestFirst, byLabel []store.Part
		for i := range 21 { // in no order of their own
			g := fmt.Sprint(i * 8 % 21)
			a1, b1, a2, b2 := part(g, 1, "a"), part(g, 1, "b"), part(g, 2, "a"), part(g, 2, "b")
			check(t, tx.PutParts(m, []store.Part{b1, a2, b2, a1}))
			ranges, newestFirst, byLabel = append(ranges, store.Whole(g)), append(newestFirst, b2, a2, b1, a1), append(byLabel, a1, a2, b1, b2)
		}
		var got []store.Part
		check(t, tx.PartsNewestFirst(m, ranges, collect(&got)))
		check(t, tx.PartsByLabel(m, ranges, collect(&got)))
		equal(t, got, slices.Concat(newestFirst, byLabel))
	})
}

func testRanges(t *testing.T, location string) {
	m := newModel("m")
	update(t, open(t, location), func(tx *store.Tx) {
		var parts, got []store.Part
		for step := range int64(4500) { // more than one round trip's worth
			parts = append(parts, part("a", step, ""))
		}
		check(t, tx.PutParts(m, append(parts, part("b", 1, ""))))
		parts[2].Sum, parts[2].Bytes, parts[2].Rows = []byte("new"), 3, 7
		check(t, tx.PutParts(m, parts[2:3]))
		check(t, tx.Parts(m, []store.PartKey{{Group: "c"}, parts[2].PartKey}, collect(&got)))
		equal(t, got, parts[2:3])

		got = nil
		check(t, tx.DeletePartsIn(m, []store.Range{{Group: "a", First: 3, Last: 4498}}, collect(&got)))
		check(t, tx.DeleteParts(m, []store.PartKey{{Group: "c"}, parts[0].PartKey}, collect(&got)))
		equal(t, len(got), 4497)
		equal(t, got[4496].Bytes, parts[0].Bytes)

		got = nil
		check(t, tx.PartsIn(m, []store.Range{store.Whole("b"), {Group: "a", First: 2, Last: 4499}}, collect(&got)))
		equal(t, got, []store.Part{part("b", 1, ""), parts[2], parts[4499]})
	})
}

func testGroups(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	m.Version, m.Revision = 5, 2
	a := &store.Group{Key: "a", Version: 3, Stamp: 77, Parts: 2, Steps: []int64{-1, 7}, LevelSet: []byte{0}}
	update(t, s, func(tx *store.Tx) {
		check(t, tx.PutModel(m))
		check(t, tx.PutGroups(m, []*store.Group{a, {Key: "b", Version: 4, Parts: 1}, {Key: "c", Version: 5, Parts: 1}}))
		check(t, tx.PutGroups(m, []*store.Group{{Key: "c"}}))
		check(t, tx.PutParts(m, []store.Part{part("a", -1, ""), part("a", 7, ""), part("b", 9, "")}))
		onlySkipped := part("a", 8, "")
		onlySkipped.Rows = 0
		check(t, tx.PutParts(m, []store.Part{onlySkipped}))
	})
	stateA, stateB := store.GroupState{Key: "a", Version: 3, Stamp: 77, Newest: 7}, store.GroupState{Key: "b", Version: 4, Newest: math.MinInt64}
	view(t, s, func(tx *store.Tx) {
		var groups []*store.Group
		check(t, tx.Groups(m, []string{"c", "a"}, func(g *store.Group) { groups = append(groups, g) }))
		equal(t, groups, []*store.Group{a})
		equal(t, must(tx.GroupStates(m, []string{"b", "c", "a"}, 8)), []store.GroupState{stateB, {Key: "c"}, stateA})
		equal(t, must(tx.GroupStatesFrom(m, "", 1, 8)), []store.GroupState{stateA})
		equal(t, must(tx.GroupStatesFrom(m, "a\x00", 5, 8)), []store.GroupState{stateB})
	})
	equal(t, must(s.Probe(t.Context(), "m", "a", 8)), store.Probe{UID: m.UID, Version: 5, Revision: 2, Updated: m.Updated, Group: stateA})
	equal(t, must(s.Probe(t.Context(), "m", "c", 8)).Group.Version, int64(0))
	equal(t, must(s.Probe(t.Context(), "other", "a", 8)).UID, "")
}

func testBatches(t *testing.T, location string) {
	m := newModel("m")
	batch := func(id string, expires int64) store.Batch {
		return store.Batch{ID: id, Digest: []byte{1}, Version: 2, Rows: 3, Skipped: 4, Expired: 5, Expires: time.UnixMicro(expires)}
	}
	update(t, open(t, location), func(tx *store.Tx) {
		check(t, tx.PutBatches(m, []store.Batch{batch("a", 10), batch("b", 20), batch("\x00c", 5)}))
		check(t, tx.PutBatches(m, []store.Batch{batch("\x00c", 30)}))
		equal(t, must(tx.ForgetBatches(time.UnixMicro(25), 1)), 1)
		equal(t, len(must(tx.Batches(m, []string{"a", "b"}))), 1)
		equal(t, must(tx.ForgetBatches(time.UnixMicro(25), 9)), 1)
		equal(t, must(tx.Batches(m, []string{"a", "b", "\x00c"})), map[string]store.Batch{"\x00c": batch("\x00c", 30)})
		check(t, tx.PutBatches(m, []store.Batch{batch("\xfemade up", 1), batch("é", 1)}))
		var ids []string
		check(t, tx.AllBatches(m, func(b store.Batch) error {
			ids = append(ids, b.ID)
			return nil
		}))
		equal(t, []any{ids, must(tx.CountBatches(m))}, []any{[]string{"\x00c", "é"}, int64(2)})
	})
}

func testDeleteModel(t *testing.T, location string) {
	gone, kept := newModel("m"), newModel("kept")
	update(t, open(t, location), func(tx *store.Tx) {
		for _, m := range []*store.Model{gone, kept} {
			check(t, tx.PutModel(m))
			check(t, tx.PutParts(m, []store.Part{part("", 0, "")}))
			check(t, tx.PutGroups(m, []*store.Group{{Parts: 1}}))
			check(t, tx.PutBatches(m, []store.Batch{{ID: "b"}}))
			check(t, tx.PutPositions(m, []store.Position{{Source: "log", Next: 1}}))
			check(t, tx.PutOrigins(m, []store.Origin{{Rows: 1}}))
		}
		check(t, tx.DeleteModel(gone))
		for m, want := range map[*store.Model]int{gone: 0, kept: 1} {
			equal(t, len(must(tx.ModelIDs(m.ID, "", 9))), want)
			equal(t, len(must(tx.ListParts(m, store.FirstKey, 9))), want)
			equal(t, len(must(tx.GroupStatesFrom(m, "", 9, 0))), want)
			equal(t, len(must(tx.Batches(m, []string{"b"}))), want)
			equal(t, len(must(tx.AllPositions(m))), want)
			equal(t, len(must(tx.NewestOrigins(m, store.FileOrigin, 9))), want)
		}
	})
}

func testDraft(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	var parts []store.Part
	for i := range 2500 { // three pages, whose first keys have empty text
		parts = append(parts, part("", int64(i), ""))
	}
	position := store.Position{Source: "log", Next: 9, Spans: []store.Span{{First: 1, End: 2}, {First: 4, End: 9}}, UnsureBelow: 2, Fingerprint: "f"}
	origin := store.Origin{OriginKey: store.OriginKey{Kind: store.ModelOrigin, ID: "u"}, Name: "n", Digest: []byte{1}, Version: 2, Rows: 3}
	kept, dropped := m.Fork(), m.Fork()
	sweep := func(tx *store.Tx, now int64) {
		for more := true; more; {
			more = must(tx.Sweep(time.UnixMicro(now)))
		}
	}
	update(t, s, func(tx *store.Tx) {
		check(t, tx.PutModel(m))
		check(t, tx.PutParts(m, parts))
		check(t, tx.PutPositions(m, []store.Position{position}))
		check(t, tx.PutOrigins(m, []store.Origin{origin}))
		for _, draft := range []*store.Model{kept, dropped} {
			check(t, tx.StartDraft(draft, time.UnixMicro(10)))
			for copier := (&store.Copier{From: m, To: draft}); !copier.Done(); {
				check(t, copier.CopyPage(tx))
			}
		}
		sweep(tx, 5)
		check(t, tx.RenewDraft(kept, time.UnixMicro(10)))
		check(t, tx.EndDraft(kept))
		check(t, tx.DeleteModel(m))
		check(t, tx.PutModel(kept))
		equal(t, must(tx.Sweep(time.UnixMicro(11))), true)
		sweep(tx, 11)
		equal(t, errors.Is(tx.RenewDraft(dropped, time.UnixMicro(20)), store.ErrUnavailable), true)
	})
	view(t, s, func(tx *store.Tx) {
		var copied []store.Part
		m := must(tx.Model("m"))
		check(t, tx.AllParts(m, collectAll(&copied)))
		equal(t, copied, parts)
		equal(t, must(tx.Positions(m, []string{"log", "other"})), []store.Position{position})
		equal(t, must(tx.Origins(m, []store.OriginKey{{ID: "u"}, origin.OriginKey})), []store.Origin{origin})
		equal(t, must(tx.Setting(`SELECT CAST(count(*) AS TEXT) FROM gramian_parts`)), "2500")
	})
}

func testRollback(t *testing.T, location string) {
	s, refusal := open(t, location), errors.New("refused")
	equal(t, s.Update(t.Context(), []string{"m"}, func(tx *store.Tx) error {
		m := newModel("m")
		check(t, tx.PutModel(m))
		check(t, tx.PutParts(m, []store.Part{part("a", 0, ""), part("b", 0, "")}))
		return tx.PartsIn(m, []store.Range{store.Whole("a"), store.Whole("b")}, func(store.Part) error { return refusal })
	}), refusal)
	func() {
		defer func() { equal(t, recover(), "bug") }()
		update(t, s, func(tx *store.Tx) { check(t, tx.PutModel(newModel("m"))); panic("bug") })
	}()
	update(t, s, func(tx *store.Tx) { equal(t, len(must(tx.ModelIDs("", "", 9))), 0) })
}

func testCancel(t *testing.T, location string) {
	s := open(t, location)
	ctx, cancel := context.WithCancel(t.Context())
	err := s.Update(ctx, []string{"m"}, func(tx *store.Tx) error {
		check(t, tx.PutModel(newModel("m")))
		cancel()
		return tx.PutModel(newModel("n"))
	})
	equal(t, errors.Is(err, context.Canceled), true)
	update(t, s, func(tx *store.Tx) { equal(t, len(must(tx.ModelIDs("", "", 9))), 0) })
}

func testSnapshot(t *testing.T, location string) {
	s, m := open(t, location), newModel("m")
	update(t, s, func(tx *store.Tx) { check(t, tx.PutModel(m)) })
	view(t, s, func(snapshot *store.Tx) {
		equal(t, must(snapshot.Model("m")).Version, int64(1))
		m.Version++
		update(t, s, func(tx *store.Tx) {
			check(t, tx.PutModel(m))
			check(t, tx.PutParts(m, []store.Part{part("", 0, "")}))
		})
		equal(t, must(s.Probe(t.Context(), "m", "", 0)).Version, int64(2))
		equal(t, must(snapshot.Model("m")).Version, int64(1))
		equal(t, len(must(snapshot.ListParts(m, store.FirstKey, 9))), 0)
	})
}

// Each writer opens the new store by itself and counts up two models, which it
// creates if it must, naming them in its own order.
func testConcurrentUpdates(t *testing.T, location string) {
	const writers, rounds = 6, 10
	var group errgroup.Group
	for writer := range writers {
		ids := [][]string{{"m", "n"}, {"n", "m"}}[writer%2]
		group.Go(func() error {
			s, err := store.Open(t.Context(), location)
			if err != nil {
				return err
			}
			for range rounds {
				err = errors.Join(err, s.Update(t.Context(), ids, func(tx *store.Tx) (err error) {
					for _, id := range ids {
						m := must(tx.Model(id))
						if m == nil {
							m = newModel(id)
						}
						m.Rows++
						err = errors.Join(err, tx.PutModel(m))
					}
					return err
				}))
			}
			return errors.Join(err, s.Close())
		})
	}
	check(t, group.Wait())
	view(t, open(t, location), func(tx *store.Tx) {
		equal(t, must(tx.Model("m")).Rows, int64(writers*rounds))
		equal(t, must(tx.Model("n")).Rows, int64(writers*rounds))
	})
}

func testTooNew(t *testing.T, location string) {
	update(t, open(t, location), func(tx *store.Tx) { check(t, tx.Exec(`INSERT INTO gramian_migrations VALUES (1000)`)) })
	if _, err := store.Open(t.Context(), location); !errors.Is(err, store.ErrTooNew) {
		t.Fatalf("got %v", err)
	}
}

func collectAll(all *[]store.Part) func(store.Part, []int64) error {
	return func(p store.Part, _ []int64) error { return collect(all)(p) }
}
