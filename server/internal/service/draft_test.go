package service

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

func TestALargeMergeOrDeleteLetsOtherWritesIn(t *testing.T) {
	const groups = 4500
	onBothStores(t, func(t *testing.T, location string) {
		r, other := startOn(t, location, Config{}), startOn(t, location, Config{})
		feed := func(id string, rows *pb.Table) {
			must(other.feed(&pb.PartialFitRequest{ModelId: id, Spec: lineByGroup, Table: rows}))
		}
		// during returns how often work ran between the transactions of a call.
		during := func(call func(), work func()) (times int) {
			r.store.before.Store(new(func() {
				times++
				work()
			}))
			defer r.store.before.Store(nil)
			call()
			return times
		}
		feed("large", manyGroups(groups))
		first := &pb.PartialFitRequest{ModelId: "m", Spec: lineByGroup, BatchId: "b", Table: manyGroups(2)}
		uid := must(other.feed(first))[0].Uid

		// Readers see the model before or after, and never between.
		pauses := during(func() { must(r.merge("m", add, "large")) }, func() {
			rows := other.model("m").Rows
			equal(t, rows == 6 || rows == 6+3*groups, true)
			other.consistent("m")
		})
		m := r.model("m")
		equal(t, []any{pauses > 5, m.Uid, m.Version, m.Groups, must(r.feed(first))[0].Duplicate}, []any{true, uid, 2, groups, true})
		near(t, r.predict("m", table("g", texts{"004000"}, "x", nums{2})).Values[0], 8000)
		equal(t, must(r.merge("m", add, "large")).Duplicate, true)

		// Writes to the target itself are kept by a merge, and replaced by a copy.
		pauses = during(func() { must(r.merge("busy", add, "large")) }, func() { feed("busy", manyGroups(1)) })
		equal(t, r.model("busy").Rows, 3*(groups+pauses))
		r.consistent("busy")
		var copied *pb.CopyModelResponse
		during(func() {
			copied = must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "busy", SourceId: "large", IfExists: replace}))
		}, func() { feed("busy", manyGroups(1)) })
		equal(t, []any{copied.Model.Rows, copied.RemovedRows > 3*int64(groups+pauses)}, []any{3 * groups, true})
		r.consistent("busy")

		equal(t, during(func() { must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "m"})) }, func() {}) > 3, true)
		must(0, r.store.Update(r.ctx, nil, func(tx *store.Tx) error {
			equal(t, must(tx.Sweep(r.service.catalog.Now().AddDate(1, 0, 0))), false)
			return nil
		}))
	})
}

func TestADraftIsAbandonedAfterAnHour(t *testing.T) {
	r := start(t)
	r.write(lineByGroup, manyGroups(4500))
	copyWhileSweeping := func(id string, after time.Duration) error {
		r.store.before.Store(new(func() {
			must(0, r.store.Store.Update(r.ctx, nil, func(tx *store.Tx) error { return errOf(tx.Sweep(r.service.catalog.Now().Add(after))) }))
		}))
		defer r.store.before.Store(nil)
		return errOf(r.merge(id, add, "m"))
	}
	equal(t, copyWhileSweeping("kept", time.Hour), nil)
	refused(t, copyWhileSweeping("swept", time.Hour+time.Second), "Unavailable STORE_UNAVAILABLE")
}

func TestAMergeIntoEightTimesItsSizeIsOneTransaction(t *testing.T) {
	skipIfShort(t)
	r := start(t)
	for _, id := range (texts{"first", "second"}) {
		must(r.feed(&pb.PartialFitRequest{ModelId: id, Spec: lineByGroup, Table: manyGroups(4500)}))
	}
	groups := 8 * 4500 * len(must(r.export("first"))) / int(r.model("first").Bytes)
	under, over := groups*95/100, groups*105/100
	transactions := func(source string) int64 {
		var count atomic.Int64
		r.store.before.Store(new(func() { count.Add(1) }))
		defer r.store.before.Store(nil)
		must(r.merge("m", add, source))
		return count.Load()
	}
	r.write(lineByGroup, manyGroups(under))
	equal(t, transactions("first") > 5, true)
	r.write(nil, where(manyGroups(over), func(row int) bool { return row%over >= under }))
	equal(t, transactions("second") > 5, false)
}

func TestALargeFitIsAllOrNothing(t *testing.T) {
	skipIfShort(t)
	const labels = 50_001
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Levels: 2}})
	r.add("m", line, firstTwo)
	rows := table("y", make(nums, labels), "l", names("", labels), "c", slices.Repeat(texts{"a"}, labels))
	request := &pb.FitRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ c", PartitionBy: "l"}, Table: rows, IfExists: replace, OmitSummaries: true}
	levels := column(rows, "c").Strings
	levels[1], levels[2] = "b", "c" // their parts are stored far apart, so the third level shows late
	refused(t, errOf(r.Fit(r.ctx, request)), "ResourceExhausted OVER_LIMIT", "limit=levels")
	equal(t, r.model("m").Rows, 2)

	levels[2] = "a"
	reply := must(r.Fit(r.ctx, request))
	equal(t, []int64{reply.Version, reply.Rows, reply.RemovedRows, r.model("m").Parts}, []int{2, labels, 2, labels})
	r.consistent("m")
}
