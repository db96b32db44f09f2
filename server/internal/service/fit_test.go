package service

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
)

func TestFitWithoutAnIDStoresNothing(t *testing.T) {
	r := start(t)
	s := r.offline(line, table("x", nums{1, 2, 3, 4, math.NaN()}, "y", nums{1, 3, 2, 5, 9}))[0]
	near(t, s.Coefficients[1].GetEstimate(), 1.1)
	equal(t, s.SkippedByColumn, map[string]int{"x": 1})
	equal(t, r.offline(line, firstTwo)[0].Sigma == nil, true)
	equal(t, len(must(r.ListModels(r.ctx, &pb.ListModelsRequest{})).Models), 0)
}

func TestIfExists(t *testing.T) {
	r := start(t)
	first := r.add("m", line, firstTwo)
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: secondTwo})), "AlreadyExists MODEL_EXISTS")
	refused(t, errOf(r.tryAdd("m", &pb.ModelSpec{Formula: "x ~ y"}, secondTwo)), "FailedPrecondition SPEC_DIFFERS")
	refused(t, errOf(r.tryAdd("other", nil, secondTwo)), "NotFound MODEL_NOT_FOUND")
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: secondTwo, IfExists: replaceParts})), "InvalidArgument BAD_REQUEST")

	added := r.add("m", nil, secondTwo)
	near(t, added.Summaries[0].Coefficients[1].GetEstimate(), 1.1)
	equal(t, []any{added.Uid, added.Version, added.Rows}, []any{first.Uid, 2, 2})

	again := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: secondTwo, IfExists: replace}))
	equal(t, []any{again.Uid != first.Uid, again.Version, again.RemovedRows, r.model("m").Rows}, []any{true, 3, 4, 2})
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: firstTwo, IfExists: add, Uid: first.Uid})), "Aborted MODEL_REPLACED")
	refused(t, errOf(r.DeleteModel(r.ctx, &pb.DeleteModelRequest{ModelId: "m", Uid: first.Uid})), "Aborted MODEL_REPLACED")
}

func TestARetryIsADuplicateInEveryMode(t *testing.T) {
	r := start(t)
	rows := sample(1, 40)
	rows.Columns = slices.DeleteFunc(rows.Columns, func(c *pb.Column) bool { return c.Name == "g" })
	backwards := proto.CloneOf(rows)
	slices.Reverse(backwards.Columns)
	for _, mode := range []pb.IfExists{failIfExists, replace, add, replaceParts} {
		for i, formula := range []string{"y ~ .", "y ~ ns(x, df=3)"} {
			request := &pb.FitRequest{ModelId: fmt.Sprint(mode, "-", i), Spec: &pb.ModelSpec{Formula: formula, PartitionBy: "l"}, Table: rows, IfExists: mode, BatchId: "b"}
			if mode == replace {
				request.Uid = r.add(request.ModelId, line, firstTwo).Uid
			}
			first := must(r.Fit(r.ctx, request))
			request.Table = backwards
			retry := must(r.Fit(r.ctx, request))
			equal(t, []any{first.Duplicate, retry.Duplicate, retry.Uid, retry.Version, retry.Rows}, []any{false, true, first.Uid, first.Version, 40})
			sameFits(t, retry.Summaries, first.Summaries)

			request.Table = proto.CloneOf(rows)
			column(request.Table, "y").Numbers[39]++
			refused(t, errOf(r.Fit(r.ctx, request)), "AlreadyExists BATCH_ID_REUSED", "batch_id=b")
		}
	}
	otherSpec := &pb.FitRequest{ModelId: fmt.Sprint(replace, "-", 1), Spec: line, Table: rows, IfExists: replace, BatchId: "b"}
	refused(t, errOf(r.Fit(r.ctx, otherSpec)), "AlreadyExists BATCH_ID_REUSED")
}

func TestTheDigestIgnoresCutsAndEncodings(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x + c"}
	whole := table("x", nums{1, 2, math.NaN(), 4}, "y", nums{1, 3, 2, 5}, "c", texts{"a", "b", "a", ""}, "unread", nums{1, 2, 3, 4})
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: whole, BatchId: "b"}))
	retry := must(r.fitStream(
		&pb.FitStreamRequest{ModelId: "m", Spec: spec, BatchId: "b"},
		&pb.FitStreamRequest{Table: cut(whole, 0, 1)},
		&pb.FitStreamRequest{Table: &pb.Table{Columns: []*pb.Column{
			{Name: "c", Strings: texts{"a", "b"}, Codes: []uint32{1, 0, 0}, Missing: []uint32{2}},
			{Name: "y", Numbers: nums{3, 2, 5}},
			{Name: "x", Integers: []int64{2, 0, 4}, Missing: []uint32{1}},
		}}},
	))
	equal(t, retry.Duplicate, true)
	swapped := table("y", column(whole, "x").Numbers, "x", column(whole, "y").Numbers, "c", column(whole, "c").Strings)
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: swapped, BatchId: "b"})), "AlreadyExists BATCH_ID_REUSED")
}

func TestBatchIDsLastSevenDays(t *testing.T) {
	r := start(t)
	request := &pb.FitRequest{ModelId: "m", Spec: line, Table: firstTwo, IfExists: add, BatchId: "b"}
	must(r.Fit(r.ctx, request))
	for _, days := range []float64{6.9, 0.2} {
		r.clock.Add(int64(days * 24 * time.Hour.Seconds()))
		r.add("other", line, firstTwo)
		r.add("other", line, firstTwo) // it follows the pruning that the last set off
		equal(t, must(r.Fit(r.ctx, request)).Duplicate, days > 1)
	}
}

func TestFitStreamIsAllOrNothing(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	_, err := r.fitStream(
		&pb.FitStreamRequest{ModelId: "m", Spec: line, IfExists: replace},
		&pb.FitStreamRequest{Table: secondTwo},
		&pb.FitStreamRequest{Table: table("x", nums{1, math.Inf(1)}, "y", nums{1, 2})},
	)
	refused(t, err, "InvalidArgument BAD_VALUE", "batch=2", "row=1", "column=x")
	if !strings.Contains(err.Error(), "batch 2, row 1: ") {
		t.Error(err)
	}
	promise := &pb.FitStreamRequest{ModelId: "m", IfExists: add, Table: secondTwo, More: true}
	refused(t, errOf(r.fitStream(promise)), "Aborted STREAM_CUT")
	refused(t, errOf(r.fitStream(&pb.FitStreamRequest{ModelId: "m", Spec: line, IfExists: replace}, &pb.FitStreamRequest{More: true})), "Aborted STREAM_CUT")
	equal(t, r.model("m").Version, 1)
	equal(t, must(r.fitStream(promise, promise, &pb.FitStreamRequest{})).Rows, 4)
	refused(t, errOf(r.feed(&pb.PartialFitRequest{ModelId: "new", Spec: &pb.ModelSpec{Formula: "y ~ bs(x, df=2)"}, Table: firstTwo})), "InvalidArgument BAD_FORMULA")
	refused(t, errOf(r.fitStream()), "InvalidArgument BAD_REQUEST")
}

func TestAModelWithoutRowsTakesItsTypesFromTheFirst(t *testing.T) {
	r := start(t)
	late := r.open("m", line, nil)
	equal(t, noteCodes(r.summaries("m")[0]), texts{"NO_ROWS"})
	r.add("m", nil, table("x", texts{"a", "b"}, "y", nums{1, 3}))
	near(t, r.predict("m", table("x", texts{"b"})).Values[0], 3)
	refused(t, errOf(roundTrip(late, &pb.PartialFitRequest{Table: firstTwo})), "FailedPrecondition SPEC_DIFFERS", "column=x", "batch=1")
}

func TestAWriteNeverCommitsAndThenFails(t *testing.T) {
	r := start(t)
	clash := &pb.ModelSpec{Formula: "y ~ x", Options: &pb.Options{Ridge: new(1.0), Lasso: new(1.0)}}
	refused(t, errOf(r.tryAdd("m", clash, firstTwo)), "InvalidArgument BAD_OPTIONS")
	refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "m"})), "NotFound MODEL_NOT_FOUND")

	unknown := &pb.ModelSpec{Formula: "y ~ x", Options: &pb.Options{Contrasts: []*pb.Contrast{{Weights: map[string]float64{"z": 1}}}}}
	if response, err := r.tryAdd("m", unknown, firstTwo); err == nil {
		equal(t, noteCodes(response.Summaries[0]), texts{noteNotSolved})
	} else {
		refused(t, errOf(r.GetModel(r.ctx, &pb.GetModelRequest{ModelId: "m"})), "NotFound MODEL_NOT_FOUND")
	}

	// Two columns and a long name make a reply of over 4 MiB, which this client would refuse.
	name := strings.Repeat("n", 2<<20)
	wide := table("y", nums{1, 2, 3, 5}, "c", texts{"a", name + "1", name + "2", "a"})
	equal(t, noteCodes(r.add("wide", &pb.ModelSpec{Formula: "y ~ c"}, wide).Summaries[0]), texts{noteTooLarge})
	equal(t, r.model("wide").Rows, 4)
}

func TestCorrectionsLeaveNoTrace(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ poly(x, 2) + c", GroupBy: texts{"g"}, PartitionBy: "l", Time: &pb.Time{Column: "t", Step: 2}}
	good := sample(2, 300)
	labels, times := column(good, "l").Strings, column(good, "t").Numbers
	bad := proto.CloneOf(good)
	for row, label := range labels {
		if label == "l1" {
			column(bad, "x").Numbers[row], column(bad, "c").Strings[row] = 1e15, "a wrong level"
		}
	}
	r.add("m", spec, bad)
	fix := where(good, func(row int) bool { return labels[row] == "l1" })
	fixed := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Table: fix, IfExists: replaceParts}))
	equal(t, fixed.RemovedRows, fixed.Rows)
	sameFits(t, fixed.Summaries, r.offline(spec, good))

	selector := &pb.PartSelector{Labels: texts{"l0", "l2"}, StartTime: new(2.0), EndTime: new(4.0)}
	rest := where(good, func(row int) bool { return labels[row] == "l1" || times[row] < 2 || times[row] >= 4 })
	deleted := must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: selector}))
	equal(t, []int64{deleted.RemovedParts, deleted.RemovedRows}, []int{4, 300 - len(column(rest, "y").Numbers)})
	sameFits(t, r.summaries("m"), r.offline(spec, rest))
	equal(t, must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: selector})).Version, deleted.Version)

	must(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: &pb.PartSelector{Groups: []*pb.Group{{Values: texts{"g\x000"}}}}}))
	sameFits(t, r.summaries("m"), r.offline(spec, rest)[1:])
	r.consistent("m")
	for _, selector := range []*pb.PartSelector{nil, {}, {StartTime: new(1.0)}, {EndTime: new(math.NaN())}, {Groups: []*pb.Group{{}}}} {
		refused(t, errOf(r.DeleteParts(r.ctx, &pb.DeletePartsRequest{ModelId: "m", Selector: selector})), "InvalidArgument BAD_REQUEST")
	}
}

func TestUnknownEnumsAreRefused(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	for _, err := range []error{
		errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "n", Spec: line, IfExists: 9})),
		errOf(r.tryAdd("n", &pb.ModelSpec{Formula: "y ~ x", WeightKind: 9}, firstTwo)),
		errOf(r.tryAdd("n", &pb.ModelSpec{Formula: "y ~ x", OnInvalid: -1}, firstTwo)),
		errOf(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "m", Interval: 9})),
		errOf(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: &pb.Options{Covariance: 9}})),
		errOf(r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: &pb.Options{Covariance: 9}})),
		errOf(exchange(must(r.Diagnose(r.ctx)), &pb.DiagnoseRequest{ModelId: "m", Covariance: 9})),
		errOf(r.MergeModels(r.ctx, &pb.MergeModelsRequest{ModelId: "n", SourceIds: texts{"m"}, IfExists: 9})),
	} {
		refused(t, err, "InvalidArgument BAD_REQUEST")
	}
}

func TestStorageErrorsHaveCodesAndNoDriverText(t *testing.T) {
	r := start(t)
	for kind, want := range map[error]string{
		store.ErrFull: "ResourceExhausted STORE_FULL", store.ErrUnavailable: "Unavailable STORE_UNAVAILABLE", store.ErrDamaged: "DataLoss STORE_DAMAGED",
	} {
		r.store.failure.Store(new(fmt.Errorf("%w: driver text", kind)))
		for _, err := range []error{errOf(r.tryAdd("m", line, firstTwo)), errOf(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: line}))} {
			refused(t, err, want)
			equal(t, strings.Contains(err.Error(), "driver"), false)
		}
	}
}
