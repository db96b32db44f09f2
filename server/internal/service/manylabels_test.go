package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

// visits has rows of so many users in no order, with a group g, a category c and a time t.
func visits(seed uint64, rows, users int) *pb.Table {
	t, random := sample(seed, rows), rand.New(rand.NewPCG(seed, 2))
	x, y, names := column(t, "x").Numbers, column(t, "y").Numbers, make(texts, rows)
	for i := range names {
		user := random.IntN(users)
		names[i] = fmt.Sprint("u", user)
		y[i] += math.Sin(float64(user)) + (x[i]-100)*math.Cos(float64(3*user))
	}
	x[7] = math.NaN()
	t.Columns = append(t.Columns, &pb.Column{Name: "user", Strings: names})
	return t
}

// cramped starts a service whose sums move to a file after some hundreds of labels.
func cramped(t *testing.T) *rig {
	return startOn(t, tempStore(t), Config{Limits: limits.Limits{BatchBytes: 2 << 20}})
}

func TestAFitMayHaveMoreLabelsThanItsMemoryHolds(t *testing.T) {
	r, roomy, rows := cramped(t), start(t), visits(1, 9000, 3000)
	for i, spec := range []*pb.ModelSpec{
		{Formula: "y ~ x + c | user", PartitionBy: "user"},
		{Formula: "y ~ x + (1 | user) + (1 | c)", GroupBy: texts{"g"}, Time: byStep, Options: &pb.Options{Window: new(3.0)}},
	} {
		id, want := fmt.Sprint("m", i), roomy.offline(spec, rows)
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{Spec: spec, Table: rows})), "ResourceExhausted OVER_LIMIT", "limit=batch_bytes")

		whole := r.create(id, spec, rows)
		equal(t, []int64{whole.Rows, whole.SkippedRows}, []int64{8999, 1})
		sameAnswers(t, whole.Summaries, want)

		first := &pb.FitStreamRequest{ModelId: id + "streamed", Spec: spec, BatchId: "once"}
		must(r.fitStream(inPieces(first, cut(rows, 0, 5000))...))
		equal(t, must(r.fitStream(inPieces(first, cut(rows, 0, 5000))...)).Duplicate, true)
		sameAnswers(t, r.add(id+"streamed", nil, cut(rows, 5000, 9000)).Summaries, want)
		r.consistent(id)
		r.consistent(id + "streamed")
	}
}

func TestSpooledLabelsThatHaveNoFitAreRefused(t *testing.T) {
	r, rows, loners := cramped(t), visits(1, 9000, 3000), visits(1, 9000, 3000)
	for i := range column(loners, "user").Strings {
		column(loners, "user").Strings[i] = fmt.Sprint("u", i)
	}
	for i, spec := range []*pb.ModelSpec{{Formula: "y ~ x + c + (1 | user)"}, {Formula: "y ~ x + c + (1 | user)", Time: byStep}} {
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{Spec: spec, Table: rows})), "ResourceExhausted OVER_LIMIT", "limit=batch_bytes") // so they are spooled
		id, before := fmt.Sprint("m", i), r.solves.Load()
		want := r.create(id, spec, rows).Summaries
		if spec.Time == nil { // or else its window may have moved since the check
			equal(t, r.solves.Load()-before, 1)
		}
		sameAnswers(t, want, start(t).offline(spec, rows))

		for _, request := range []*pb.FitRequest{{ModelId: "new"}, {ModelId: id, IfExists: replace}} {
			request.Spec, request.Table, request.OmitSummaries = spec, loners, true
			refused(t, errOf(r.Fit(r.ctx, request)), "FailedPrecondition NOT_CONVERGED")
		}
		refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "new"})), "NotFound MODEL_NOT_FOUND")
		sameAnswers(t, r.summaries(id), want)
		r.consistent(id)
	}
}

func TestASecondSpellingIsFoundAmongSpooledLabels(t *testing.T) {
	r, spec := cramped(t), &pb.ModelSpec{Formula: "y ~ c + (1 | l) + (1 | user)"}
	for name, respelling := range map[string]string{"user": "U7", "l": "L1", "c": "C1"} {
		rows := visits(1, 9000, 3000)
		column(rows, "user").Strings[0], column(rows, name).Strings[8990] = "u7", respelling
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows})), respelt, "column="+name, "row=8990")
	}
}

// These levels are to this memory as a million are to the default.
func TestAFitOfManyLevelsIsSolvedOnceThoughItOutgrowsTheCache(t *testing.T) {
	skipIfShort(t)
	location, rows := tempStore(t), visits(2, 60_000, 21_000)
	want := startOn(t, location, Config{}).create("m", summedMixed["slopes"], rows).Summaries
	r := startOn(t, location, Config{Limits: limits.Limits{MemoryBytes: 16 << 20}})
	sameAnswers(t, r.summaries("m"), want)
	equal(t, len(r.effects(&pb.ListEffectsRequest{ModelId: "m", PageSize: 1000})), want[0].RandomEffects[0].Levels)
	must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Table: cut(rows, 0, 1), Interval: pb.Interval_INTERVAL_PREDICTION}))
	equal(t, r.solves.Load(), 1)
}
