package service

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store/pgtest"
)

var richSpec = &pb.ModelSpec{Formula: "y ~ poly(x, 2) + c", GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 1}}

func TestAcknowledgementsComeInOrder(t *testing.T) {
	r := start(t)
	const batches = 3 * unacknowledged
	rows := sample(3, batches)
	var requests []*pb.PartialFitRequest
	for i := range batches {
		requests = append(requests, &pb.PartialFitRequest{BatchId: fmt.Sprint(i), Table: cut(rows, i, i+1)})
		if i%100 == 0 {
			requests = append(requests, requests[len(requests)-1])
		}
	}
	requests[0].ModelId, requests[0].Spec = "m", richSpec
	version := int64(0)
	for i, ack := range must(r.feed(requests...)) {
		duplicate := i > 0 && requests[i] == requests[i-1]
		if !duplicate {
			version++
		}
		equal(t, []any{ack.BatchId, ack.Duplicate, ack.Version, ack.Rows}, []any{requests[i].BatchId, duplicate, version, 1})
	}
	equal(t, version, batches)
	sameFits(t, r.summaries("m"), r.offline(richSpec, rows))
	r.consistent("m")
}

func TestABadBatchEndsItsStreamAfterTheEarlierOnes(t *testing.T) {
	for want, bad := range map[string]*pb.PartialFitRequest{
		"InvalidArgument BAD_VALUE":     {Table: table("x", nums{math.Inf(1)}, "y", nums{1})},
		"InvalidArgument BAD_REQUEST":   {ModelId: "other", Table: firstTwo},
		"AlreadyExists BATCH_ID_REUSED": {BatchId: "a", Table: secondTwo},
	} {
		r := start(t)
		acks, err := r.feed(
			&pb.PartialFitRequest{ModelId: "m", Spec: line, BatchId: "a", Table: firstTwo}, &pb.PartialFitRequest{Table: secondTwo},
			bad, &pb.PartialFitRequest{Table: secondTwo}, &pb.PartialFitRequest{Table: secondTwo},
		)
		refused(t, err, want, "batch=2")
		equal(t, len(acks), 2)
		equal(t, r.add("m", nil, nil).Summaries[0].Rows, 4)
	}
}

// queue sends batches, and waits until they are all behind the gate.
func (r *rig) queue(stream feeding, tables ...*pb.Table) {
	queued := func() int { return r.service.ledger.Queued() + int(r.store.waiting.Load()) }
	for _, t := range tables {
		want := queued() + 1
		if err := stream.Send(&pb.PartialFitRequest{Table: t}); err != nil {
			r.t.Fatal(err)
		}
		r.await("the batch to queue", func() bool { return queued() == want && r.store.waiting.Load() > 0 })
	}
}

// hold shuts the gate once the committer has nothing left to do.
func (r *rig) hold() (release func()) {
	r.add("idle", line, nil)
	r.add("idle", line, nil) // which waits for the tidying that follows a first commit
	r.store.gate.Lock()
	release = sync.OnceFunc(r.store.gate.Unlock)
	r.t.Cleanup(release)
	return release
}

func TestBatchesThatArriveDuringACommitShareTheNext(t *testing.T) {
	r := start(t)
	streams := []feeding{r.open("m", line, firstTwo), r.open("m", line, nil), r.open("n", line, nil)}
	release := r.hold()
	before := r.commits.Load()
	for _, stream := range streams {
		r.queue(stream, secondTwo, firstTwo, secondTwo)
	}
	release()
	for _, stream := range streams {
		equal(t, len(must(exchange(stream))), 3)
	}
	equal(t, []int64{r.commits.Load() - before, r.model("m").Rows, r.model("n").Rows}, []int{2, 14, 6})
}

func TestBatchesNeedNotWaitForTheOneThatMakesTheModel(t *testing.T) {
	r := start(t)
	stream := must(r.PartialFit(r.ctx))
	release := r.hold()
	equal(t, stream.Send(&pb.PartialFitRequest{ModelId: "m", Spec: line, Table: firstTwo}), nil)
	r.await("the first batch", func() bool { return r.store.waiting.Load() == 1 })
	r.queue(stream, secondTwo)
	release()
	acks := must(exchange(stream))
	equal(t, []any{len(acks), acks[1].Uid, acks[1].Version, r.model("m").Rows}, []any{2, acks[0].Uid, 2, 4})
}

func TestOneBatchsRefusalFailsNoOther(t *testing.T) {
	r := startOn(t, tempStore(t), Config{Limits: limits.Limits{Levels: 3}})
	spec := &pb.ModelSpec{Formula: "y ~ c"}
	level := func(name string) *pb.Table { return table("y", nums{1}, "c", texts{name}) }
	good, tooMany, orphan := r.open("m", spec, level("a")), r.open("m", spec, level("b")), r.open("gone", spec, nil)
	must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "gone"}))
	release := r.hold()
	r.queue(good, level("a"), level("c"))
	r.queue(tooMany, level("b"), level("d"), level("b"))
	r.queue(orphan, level("a"))
	r.queue(good, level("a"))
	release()
	equal(t, len(must(exchange(good))), 3)
	acks, err := exchange(tooMany)
	refused(t, err, "ResourceExhausted OVER_LIMIT", "limit=levels", "batch=2")
	refused(t, errOf(exchange(orphan)), "Aborted MODEL_REPLACED")
	equal(t, []int{len(acks), int(r.model("m").Rows)}, []int{1, 6})
	r.consistent("m")
}

func TestAnOpenStreamNeverFeedsAnotherModel(t *testing.T) {
	r := start(t)
	stream := r.open("m", line, firstTwo)
	uid := r.model("m").Uid
	must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "m"}))
	refused(t, errOf(roundTrip(stream, &pb.PartialFitRequest{Spec: line, Table: secondTwo})), "Aborted MODEL_REPLACED")
	refused(t, errOf(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: line, Uid: uid, Table: secondTwo})), "Aborted MODEL_REPLACED")
	refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "m"})), "NotFound MODEL_NOT_FOUND")

	stream = r.open("m", line, firstTwo)
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: secondTwo, IfExists: replace}))
	refused(t, errOf(roundTrip(stream, &pb.PartialFitRequest{Table: firstTwo})), "Aborted MODEL_REPLACED")
	sameFits(t, r.summaries("m"), r.offline(line, secondTwo))
}

// The consumer crashes at random, with batches in flight. It restarts from an
// offset that it saved earlier, and cuts its batches anew.
func TestAConsumerThatRecutsItsBatchesCountsEachRowOnce(t *testing.T) {
	r := start(t)
	const records = 600
	log, random := sample(4, records), rand.New(rand.NewPCG(4, 4))
	duplicates, overlaps := 0, 0
	for from, done := 0, false; !done; {
		var requests []*pb.PartialFitRequest
		for first := from; first < records && len(requests) < 8; {
			end := min(records, first+1+random.IntN(15))
			position := &pb.Position{Source: "orders/3", First: int64(first), End: int64(end)}
			requests, first = append(requests, &pb.PartialFitRequest{ModelId: "m", Spec: richSpec, Position: position, Table: cut(log, first, end)}), end
		}
		ctx, crash := context.WithCancel(r.ctx)
		stream := must(r.PartialFit(ctx))
		for _, request := range requests {
			_ = stream.Send(request)
		}
		acknowledged := from
		for _, request := range requests[:1+random.IntN(len(requests))] {
			ack, err := stream.Recv()
			if err != nil {
				refused(t, err, "FailedPrecondition POSITION_OVERLAPS", "source=orders/3")
				overlaps, acknowledged = overlaps+1, int(r.model("m").Positions["orders/3"])
				break
			}
			if acknowledged = int(request.Position.End); ack.Duplicate {
				duplicates++
			}
		}
		crash()
		done, from = acknowledged == records, max(0, acknowledged-random.IntN(2)*random.IntN(30))
	}
	sameFits(t, r.summaries("m"), r.offline(richSpec, log))
	equal(t, []any{r.model("m").Positions, duplicates > 0, overlaps > 0}, []any{map[string]int{"orders/3": records}, true, true})

	straddle := &pb.PartialFitRequest{ModelId: "m", Position: &pb.Position{Source: "orders/3", First: 599, End: 601}}
	refused(t, errOf(r.feed(straddle)), "FailedPrecondition POSITION_OVERLAPS", "position=600")
	straddle.Position.First = 601
	refused(t, errOf(r.feed(straddle)), "InvalidArgument BAD_REQUEST")
}

func TestTwoServicesOnOneStore(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { testReplicas(t, tempStore(t)) })
	t.Run("PostgreSQL", func(t *testing.T) { testReplicas(t, pgtest.Start(t).Database(t)) })
}

func testReplicas(t *testing.T, location string) {
	a, b := startOn(t, location, Config{}), startOn(t, location, Config{})
	rows := sample(5, 400)
	var writers errgroup.Group
	for _, r := range []*rig{a, b, a, b} { // each creates the model and sends every batch
		writers.Go(func() error {
			var requests []*pb.PartialFitRequest
			for _, i := range rand.Perm(40) {
				requests = append(requests, &pb.PartialFitRequest{ModelId: "m", Spec: richSpec, BatchId: fmt.Sprint(i), Table: cut(rows, 10*i, 10*i+10)})
			}
			return errOf(r.feed(requests...))
		})
	}
	equal(t, writers.Wait(), nil)
	sameFits(t, b.summaries("m"), a.offline(richSpec, rows))
	b.consistent("m")

	// Whatever one changes, the other's cache does not hide.
	atZero := table("x", nums{0})
	expect := func(value float64) {
		t.Helper()
		for range 2 {
			near(t, b.predict("line", atZero).Values[0], value)
		}
	}
	a.add("line", line, firstTwo)
	expect(-1)
	a.add("line", nil, secondTwo)
	expect(0)
	must(a.UpdateModel(a.ctx, &pb.UpdateModelRequest{ModelId: "line", Options: &pb.Options{Formula: new("y ~ 1")}}))
	expect(2.75)
	must(a.DeleteModel(a.ctx, &pb.DeleteModelRequest{ModelId: "line"}))
	refused(t, errOf(b.Predict(b.ctx, &pb.PredictRequest{ModelId: "line", Table: atZero})), "NotFound MODEL_NOT_FOUND")
	a.add("line", &pb.ModelSpec{Formula: "y ~ x", GroupBy: texts{"g"}}, manyGroups(1))
	b.summaries("line")
	must(a.Fit(a.ctx, &pb.FitRequest{ModelId: "line", Spec: line, Table: secondTwo, IfExists: replace}))
	expect(-7)
}

func TestDrainAcknowledgesWhatWasAccepted(t *testing.T) {
	r := start(t)
	busy, idle := r.open("m", line, firstTwo), r.open("m", line, nil)
	release := r.hold()
	r.queue(busy, secondTwo, firstTwo)
	r.service.Drain()
	refused(t, errOf(idle.Recv()), "Unavailable DRAINING")
	release()
	acks, err := exchange(busy, &pb.PartialFitRequest{Table: firstTwo})
	refused(t, err, "Unavailable DRAINING")
	equal(t, []int{len(acks), int(r.model("m").Rows)}, []int{2, 6})
}

func TestClientsThatStopReadingBlockNobody(t *testing.T) {
	r := start(t)
	name := strings.Repeat("n", 24<<20) // more than any flow-control window
	r.add("big", &pb.ModelSpec{Formula: "y ~ c"}, table("y", nums{1}, "c", texts{name}))
	r.add("m", line, firstTwo)
	exporting := must(r.ExportModel(r.ctx, &pb.ExportModelRequest{ModelId: "big"}))
	start := must(exporting.Recv()).Data
	for range 20 { // more than the store has connections
		must(roundTrip(must(r.Diagnose(r.ctx)), &pb.DiagnoseRequest{ModelId: "m", Table: firstTwo}))
		_ = must(r.FitStream(r.ctx)).Send(&pb.FitStreamRequest{ModelId: "m", IfExists: add, Table: firstTwo})
		r.open("m", line, nil)
	}
	equal(t, r.add("m", nil, secondTwo).Summaries[0].Rows, 4)
	must(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "big"}))
	imported := must(r.upload(&pb.ImportModelRequest{ModelId: "copy"}, append(start, must(download(exporting))...)))
	equal(t, imported.Model.Rows, 1)
}
