package service

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/store/pgtest"
)

func keeping(retention float64, epoch bool) *pb.ModelSpec {
	return &pb.ModelSpec{Formula: "y ~ 1", GroupBy: texts{"g"}, Time: &pb.Time{Column: "t", Step: 1, EpochSeconds: epoch}, Retention: &retention}
}

func at(group string, times ...float64) *pb.Table {
	return table("g", slices.Repeat(texts{group}, len(times)), "t", times, "y", make(nums, len(times)))
}

func (r *rig) steps() (steps nums) {
	for _, p := range r.parts("m") {
		if p.Span != nil {
			steps = append(steps, p.Span.Start)
		}
	}
	return steps
}

func TestRetentionDeletesAsNewerRowsArrive(t *testing.T) {
	r := start(t)
	r.add("m", keeping(3, false), at("quiet", 0))
	for step := range 10 {
		r.add("m", nil, at("busy", float64(step), math.NaN()))
	}
	equal(t, r.steps(), nums{6, 7, 8, 9, 0})

	late := must(r.feed(&pb.PartialFitRequest{ModelId: "m", Table: at("busy", 5, 6, 2)}))[0]
	equal(t, []int64{late.Rows, late.SkippedRows, late.ExpiredRows, r.model("m").Rows}, []int{1, 0, 2, 6})
	r.consistent("m")
}

func TestMistypedTimesDeleteNothingLive(t *testing.T) {
	for _, wrong := range []nums{{11}, {12}, {13}, {1e9, 1e9}, {500, 5000, 1e15}, {500, 501}, {500, 501, 502, 503}} {
		r := start(t)
		r.add("m", keeping(3, false), at("g", 7, 8, 9))
		r.add("m", nil, at("g", wrong...))
		equal(t, r.add("m", nil, at("g", 7)).Rows, 1)
		equal(t, r.steps()[:3], nums{7, 8, 9})
	}
}

func TestNoNumberOfStrayTimesDeletesOrBlocksLiveRows(t *testing.T) {
	r := start(t)
	r.add("m", keeping(3, false), at("g", 0, 1, 2, 3))
	// One device's clock runs 12 ahead, so the live rows reach its old steps. Another sends milliseconds.
	for now := 4.0; now < 40; now++ {
		strays := nums{now + 12}
		for i := range 40 {
			strays = append(strays, 1000*now+10*float64(i))
		}
		r.add("m", nil, at("g", strays...))
		live := r.add("m", nil, at("g", now))
		equal(t, []any{live.Rows, live.ExpiredRows, r.steps()[:4]}, []any{1, 1, nums{now - 3, now - 2, now - 1, now}})
	}
	r.consistent("m")
}

func TestEveryReplyCountsWhatRetentionTook(t *testing.T) {
	r := start(t)
	equal(t, r.add("m", keeping(2, false), at("g", 1, 2, 3, 4)).ExpiredRows, 1)
	request := &pb.FitStreamRequest{ModelId: "m", IfExists: add, BatchId: "b", Table: at("g", 5, 1)}
	for range 2 {
		reply := must(r.fitStream(request))
		equal(t, []int64{reply.Rows, reply.SkippedRows, reply.RemovedRows, reply.ExpiredRows}, []int{1, 0, 0, 2})
	}
	stream := r.open("m", nil, nil)
	release := r.hold()
	r.queue(stream, nil, at("g", 6, 6), at("g", 7), at("g", 8), at("g", 9)) // the last four share a commit
	release()
	equal(t, convertAll(must(exchange(stream)), (*pb.PartialFitResponse).GetExpiredRows), []int{0, 1, 1, 1, 2})

	r.add("later", keeping(2, false), at("g", 10, 11))
	merged := must(r.merge("m", add, "later"))
	equal(t, []any{merged.RemovedRows, merged.ExpiredRows, r.steps()}, []any{0, 2, nums{9, 10, 11}})
	r.consistent("m")
}

func TestARetentionUnderOneStepIsRefused(t *testing.T) {
	r := start(t)
	refused(t, errOf(r.tryAdd("m", keeping(0.5, false), at("g", 1))), "InvalidArgument BAD_SPEC")
	r.add("m", keeping(0, false), at("g", 1, 2, 3, 4))
	refused(t, errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: new(0.5)})), "InvalidArgument BAD_SPEC")
	equal(t, r.model("m").Rows, 4)
}

func TestByTheClockAPauseKeepsNothingOld(t *testing.T) {
	r := start(t)
	now := float64(r.clock.Load())
	r.add("m", keeping(3, true), at("g", now-100, now-99))
	equal(t, r.add("m", nil, at("g", now-1, now)).ExpiredRows, 2)
}

func TestTimesAheadOfTheClockVouchForNothing(t *testing.T) {
	r := start(t)
	now := float64(r.clock.Load())
	r.add("m", keeping(3, true), at("g", now-9, now-1, now, now+100, now+101, now+102))
	equal(t, r.steps(), nums{now - 1, now, now + 100, now + 101, now + 102})
}

func TestDeletingWrongStepsLetsLiveRowsInAgain(t *testing.T) {
	r := start(t)
	r.add("m", keeping(3, false), at("g", 1000, 1003, 1004, math.NaN()))
	equal(t, r.add("m", nil, at("g", 999)).ExpiredRows, 1)
	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{StartTime: new(1000.0)}}))
	equal(t, r.add("m", nil, at("g", 999)).Rows, 1)
}

func TestDeletingALabelDoesNotHoldUpRetention(t *testing.T) {
	r := start(t)
	spec := keeping(3, false)
	spec.PartitionBy = "l"
	for step := range 10 {
		r.add("m", spec, table("g", texts{"g", "g"}, "l", texts{"kept", "gone"}, "t", nums{float64(step), float64(step)}, "y", nums{0, 0}))
		equal(t, must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{Labels: texts{"gone"}}})).RemovedRows, 1)
	}
	equal(t, r.steps(), nums{6, 7, 8, 9})
	r.consistent("m")
}

func TestUpdateModelAppliesARetention(t *testing.T) {
	r := start(t)
	var times nums
	for step := range 1500 { // more than one scan's worth
		times = append(times, float64(step))
	}
	r.add("m", keeping(0, false), at("a", times...))
	r.add("m", nil, at("b", times...))
	equal(t, r.model("m").Parts, 3000)
	updated := must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: new(1.5)}))
	equal(t, []any{updated.RemovedRows, r.steps()}, []any{2994, nums{1497, 1498, 1499, 1497, 1498, 1499}})
	equal(t, r.summaries("m")[0].Rows, 3)
	r.consistent("m")

	must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: new(0.0)}))
	equal(t, r.add("m", nil, at("a", 0)).Rows, 1)
	r.add("untimed", line, firstTwo)
	refused(t, errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "untimed", Retention: new(1.0)})), "InvalidArgument BAD_SPEC")
	refused(t, errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: new(math.NaN())})), "InvalidArgument BAD_SPEC")
}

func (r *rig) partsHeld(id string) texts {
	return convertAll(r.parts(id), func(p *pb.Part) string { return fmt.Sprint(p.Group, p.GetSpan().GetStart(), ":", p.Rows) })
}

// Rows wander forwards among strays and pauses. A copy holds what its source does, then and after the same writes.
func TestACopyAgesAsItsSourceDoes(t *testing.T) {
	skipIfShort(t)
	eachRestorer(t, func(t *testing.T, r *rig, restore func(*rig)) {
		random := rand.New(rand.NewPCG(5, 5))
		now := 0.0
		batch := func() *pb.Table {
			now += float64(random.IntN(3) + 6*(random.IntN(12)/11))
			stray := now + float64(random.IntN(24)-10)
			return table("g", texts{"a", "b", "b", "b"}, "t", nums{now, now, stray, stray + 1}, "y", make(nums, 4))
		}
		var expired int64
		for range 6 {
			for range 5 {
				expired += r.add("saved", keeping(5, false), batch()).ExpiredRows
			}
			restore(r)
			for range 3 {
				equal(t, r.partsHeld("m"), r.partsHeld("saved"))
				rows := batch()
				equal(t, r.add("m", nil, rows).ExpiredRows, r.add("saved", nil, rows).ExpiredRows)
			}
		}
		equal(t, expired > 0, true)
		r.consistent("m")
	})
}

// withStrays has days 25 to 35, and three that came too early.
func (r *rig) withStrays(id string) {
	for day := 1.0; day <= 35; day++ {
		if day == 31 {
			r.add(id, nil, at("g", 43, 44, 45))
		}
		r.add(id, keeping(10, false), at("g", day))
	}
}

func TestMergesAndDeletionsExpireNothing(t *testing.T) {
	onBothStores(t, func(t *testing.T, location string) {
		r := startOn(t, location, Config{})
		r.withStrays("m")
		r.withStrays("twin")
		held := r.steps()
		equal(t, len(held), 14)
		r.add("stale", keeping(10, false), at("g", 15, 16, 24))
		equal(t, must(r.merge("new", add, "stale", "m", "twin")).Model.Rows, 31)
		r.add("empty", keeping(10, false), nil)
		equal(t, must(r.merge("empty", add, "m")).Model.Rows, 14)
		equal(t, must(r.merge("m", add, "twin")).Model.Rows, 28)

		for _, day := range (nums{33, 45, 35, 25}) {
			deleted := must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{StartTime: &day, EndTime: new(day + 1)}}))
			held = slices.DeleteFunc(held, func(step float64) bool { return step == day })
			equal(t, []any{deleted.RemovedRows, r.steps()}, []any{2, held})
		}
		r.add("m", nil, at("g", 36, 37))
		equal(t, r.steps()[0], 27)
		r.consistent("m")
	})
}

func TestOnlyANewerStepExpiresWhatAMergeKept(t *testing.T) {
	for _, clocked := range []bool{false, true} {
		r := start(t)
		r.add("early", keeping(5, clocked), at("g", 1, 2, 3))
		r.add("late", keeping(5, clocked), at("g", 6, 7, 8, 9))
		must(r.merge("m", add, "early", "late"))
		correct := func(times ...float64) []int64 {
			reply := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: at("g", times...), IfExists: pb.IfExists_IF_EXISTS_REPLACE_PARTS}))
			return []int64{reply.Rows, reply.RemovedRows, reply.ExpiredRows}
		}
		equal(t, correct(2, 2), []int64{2, 1, 0})
		equal(t, r.add("m", nil, at("g", 0)).ExpiredRows, 1)
		equal(t, r.steps(), nums{1, 2, 3, 6, 7, 8, 9})

		equal(t, correct(2, 10), []int64{1, 2, 3})
		equal(t, r.steps(), nums{6, 7, 8, 9, 10})
		r.consistent("m")
	}
}

// Live rows that pass over a stray step take it into their run, which does not age by it.
func TestCorrectingAStrayStepExpiresNothing(t *testing.T) {
	r := start(t)
	for _, day := range (nums{1, 2, 3, 12, 7, 8, 13}) {
		r.add("m", keeping(5, false), at("g", day))
	}
	held := r.steps()
	reply := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: at("g", 12), IfExists: pb.IfExists_IF_EXISTS_REPLACE_PARTS}))
	equal(t, []any{reply.ExpiredRows, r.steps()}, []any{0, held})
}

func TestANewRetentionKeepsStraysApart(t *testing.T) {
	r := start(t)
	r.withStrays("m")
	for _, c := range []struct{ retention, oldest float64 }{{12, 25}, {9, 26}} {
		must(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Retention: &c.retention}))
		equal(t, r.steps()[0], c.oldest)
	}
}

// withRuns returns an export with other runs of steps. Formats 1 and 2 have none.
func withRuns(file []byte, steps []int64) []byte {
	reader := must(export.NewReader(bytes.NewReader(file), 1<<20))
	var parts []export.Part
	for range reader.Model.Parts {
		p := must(reader.NextPart())
		p.GroupSteps = steps
		parts = append(parts, p)
	}
	return forge(reader.Model, parts...)
}

func TestAnExportWithoutRunsAgesAsItsSourceDoes(t *testing.T) {
	r := start(t)
	r.withStrays("source")
	file := must(r.export("source"))
	must(r.upload(&pb.ImportModelRequest{ModelId: "m"}, withRuns(file, nil)))
	for day := 36.0; day < 60; day++ {
		equal(t, r.partsHeld("m"), r.partsHeld("source"))
		r.add("m", nil, at("g", day))
		r.add("source", nil, at("g", day))
	}
	for _, runs := range [][]int64{{5, 6, 4}, {1, 9, 9}, {1, 8, 9, 9, 10, 11}, {1, 8, math.MaxInt64}, {1, math.MinInt64 + 1, 9}} {
		damaged := withRuns(file, append([]int64{math.MinInt64}, runs...))
		refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "n"}, damaged)), "InvalidArgument BAD_EXPORT")
	}
}

// The cost is the bytes that the database sends.
func TestDeletingAStepCostsNoMoreInALongModel(t *testing.T) {
	skipIfShort(t)
	database := pgtest.Start(t)
	relay := database.Relay(t)
	r := startOn(t, relay.URL(database.Database(t)), Config{})
	cost := func(steps int) int64 {
		id, times := fmt.Sprint(steps), make(nums, steps)
		for i := range times {
			times[i] = float64(i)
		}
		for _, group := range (texts{"a", "b"}) {
			r.add(id, keeping(1e6, false), at(group, times...))
		}
		must(0, r.service.ledger.CatchUp(r.ctx))
		before := relay.Received()
		selector := &pb.PartSelector{StartTime: &times[steps/2], EndTime: &times[steps/2+1]}
		equal(t, must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: id, Selector: selector})).RemovedRows, 2)
		return relay.Received() - before
	}
	if short, long := cost(300), cost(6000); long > 2*short {
		t.Errorf("deleting a step read %d bytes of 300 steps, and %d of 6,000", short, long)
	}
}

// The oracle filters a list of all the parts.
func TestASelectorLeapsOverNothingThatItSelects(t *testing.T) {
	r := start(t)
	random := rand.New(rand.NewPCG(6, 6))
	groups := texts{"a", "a\x00", "a\x01", "ab", "b"}
	var g, l texts
	var times nums
	for range 4000 {
		g, l = append(g, groups[random.IntN(5)]), append(l, fmt.Sprint(random.IntN(3)))
		times = append(times, float64(random.IntN(200)-100))
	}
	spec := keeping(0, false)
	spec.PartitionBy = "l"
	r.add("m", spec, table("g", g, "l", l, "t", times, "y", times))
	all := r.parts("m")
	for range 40 {
		from := float64(random.IntN(240) - 130)
		selector := &pb.PartSelector{StartTime: &from, EndTime: new(from + float64(random.IntN(1+random.IntN(250))))}
		named := groups[random.IntN(5):]
		if random.IntN(2) == 0 {
			selector.Groups = convertAll(named, func(group string) *pb.Group { return &pb.Group{Values: texts{group}} })
		} else {
			named = groups
		}
		want := slices.DeleteFunc(slices.Clone(all), func(p *pb.Part) bool {
			return !slices.Contains(named, p.Group[0]) || p.Span.Start < from || p.Span.Start >= selector.GetEndTime()
		})
		equal(t, must(r.ListParts(r.ctx, &pb.ListPartsRequest{ModelId: "m", Selector: selector, PageSize: 10_000})).Parts, want)
	}
}
