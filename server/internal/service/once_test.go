package service

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/server/store/pgtest"
)

func onBothStores(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("SQLite", func(t *testing.T) { test(t, tempStore(t)) })
	t.Run("PostgreSQL", func(t *testing.T) {
		skipIfShort(t)
		test(t, pgtest.Start(t).Database(t))
	})
}

// read sends two rows as some offsets of a log.
func (r *rig) read(id string, first, end int64) (*pb.FitResponse, error) {
	position := &pb.Position{Source: "log", First: first, End: end, Fingerprint: fmt.Sprint("up to ", end)}
	return r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: line, Table: firstTwo, IfExists: add, Position: position, OmitSummaries: true})
}

func TestAReplacementWithoutRowsIsRefused(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	for spec, rows := range map[*pb.ModelSpec]*pb.Table{
		{Formula: "y ~ x"}:               nil,
		{Formula: "y ~ x"}:               table("x", nums{1}, "y", nums{math.NaN()}),
		{Formula: "y ~ x", Weights: "x"}: table("x", nums{0}, "y", nums{1}),
		{Formula: "log(y) ~ x", OnInvalid: pb.OnInvalid_ON_INVALID_SKIP}: table("x", nums{1}, "y", nums{-1}),
	} {
		refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows, IfExists: replace})), "FailedPrecondition NO_ROWS")
	}
	must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "empty", Spec: line}))
	refused(t, errOf(r.merge("m", replace, "empty")), "FailedPrecondition NO_ROWS")
	refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, must(r.export("empty")))), "FailedPrecondition NO_ROWS")
	equal(t, []int64{r.model("m").Version, r.summaries("m")[0].Rows}, []int{1, 2})
}

func TestAFitOfNoRowsIsRefused(t *testing.T) {
	r := start(t)
	gaps := table("x", nums{1, 0}, "y", nums{math.NaN(), math.NaN()}, "g", texts{"a", "b"})
	for _, spec := range []*pb.ModelSpec{line, {Formula: "y ~ x", Loss: pb.Loss_LOSS_LOGISTIC}, {Formula: "y ~ x", GroupBy: texts{"g"}}} {
		for _, id := range []string{"", "m"} {
			err := errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: gaps}))
			refused(t, err, "FailedPrecondition NO_ROWS")
			equal(t, strings.Contains(err.Error(), `"y" is missing or invalid in 2`), true)
			refused(t, errOf(r.fitStream(&pb.FitStreamRequest{ModelId: id, Spec: spec}, &pb.FitStreamRequest{Table: gaps})), "FailedPrecondition NO_ROWS")
		}
	}
	refused(t, errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: table("x", nums{}, "y", nums{})})), "FailedPrecondition NO_ROWS")
	// The first batch of a stream may be all gaps.
	equal(t, must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: line, Table: gaps, IfExists: add})).SkippedRows, 2)
}

func TestACorrectionOfSkippedRowsCannotEmptyAModel(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x", PartitionBy: "l"}
	r.add("m", spec, table("x", nums{1, 2}, "y", nums{1, 3}, "l", texts{"a", "b"}))
	correct := func(labels texts) error {
		rows := table("x", nums{1, 2}, "y", nums{math.NaN(), math.NaN()}, "l", labels)
		return errOf(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", Spec: spec, Table: rows, IfExists: pb.IfExists_IF_EXISTS_REPLACE_PARTS}))
	}
	refused(t, correct(texts{"a", "b"}), "FailedPrecondition NO_ROWS")
	equal(t, r.model("m").Rows, 2)
	equal(t, correct(texts{"a", "a"}), nil)
	equal(t, r.model("m").Rows, 1)
}

func TestACorrectionOfWeightZeroEmptiesItsParts(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ 1", Weights: "w", PartitionBy: "l"}
	r.add("m", spec, table("l", texts{"a", "b", "c"}, "y", nums{1, 9, 9}, "w", nums{1, 1, 0}))
	fixed := must(r.Fit(r.ctx, &pb.FitRequest{ModelId: "m", IfExists: replaceParts, Table: table("l", texts{"b"}, "y", nums{9}, "w", nums{0})}))
	equal(t, []any{fixed.RemovedRows, fixed.Summaries[0].Coefficients[0].GetEstimate(), len(r.parts("m"))}, []int{1, 1, 1})
	r.consistent("m")
}

func TestABatchInAGapCounts(t *testing.T) {
	r := start(t)
	must(r.read("m", 0, 2))
	must(r.read("m", 6, 8))
	refused(t, errOf(r.read("m", 4, 7)), "FailedPrecondition POSITION_OVERLAPS", "gap_end=6", "position=8")
	refused(t, errOf(r.read("m", 0, 8)), "FailedPrecondition POSITION_OVERLAPS", "position=2")
	for _, duplicate := range []bool{false, true} {
		equal(t, must(r.read("m", 2, 6)).Duplicate, duplicate)
	}
	equal(t, must(r.read("m", 1, 7)).Duplicate, true)
	m := r.model("m")
	equal(t, []any{m.Rows, m.Positions["log"], m.Fingerprints["log"], r.duplicates.Load(), r.solves.Load()}, []any{6, 8, "up to 8", 2, 0})
}

func TestUpdateModelMovesAPositionBack(t *testing.T) {
	r := start(t)
	must(r.read("m", 0, 8))
	move := func(source string, offset int64) (*pb.UpdateModelResponse, error) {
		return r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Positions: map[string]int64{source: offset}})
	}
	refused(t, errOf(move("log", 9)), "InvalidArgument BAD_REQUEST", "position=8")
	refused(t, errOf(move("lgo", 4)), "InvalidArgument BAD_REQUEST", "source=lgo")
	for range 2 {
		m := must(move("log", 4)).Model
		equal(t, []any{m.Version, m.Positions["log"], len(m.Fingerprints)}, []int{2, 4, 0})
	}
	equal(t, []bool{must(r.read("m", 2, 4)).Duplicate, must(r.read("m", 4, 6)).Duplicate}, []bool{true, false})
	equal(t, len(must(move("log", 0)).Model.Positions), 0)
}

func TestMergesKeepGapsAndRefuseOverlaps(t *testing.T) {
	r := start(t)
	must(r.read("a", 0, 2))
	must(r.read("b", 4, 6))
	must(r.read("c", 1, 3))
	const overlaps = "FailedPrecondition POSITION_OVERLAPS"
	refused(t, errOf(r.merge("sum", add, "a", "c")), overlaps, "source=log")
	refused(t, errOf(r.upload(&pb.ImportModelRequest{ModelId: "a", IfExists: add, BatchId: "id"}, must(r.export("c")))), overlaps, "source=log")
	for _, duplicate := range []bool{false, true} {
		equal(t, must(r.merge("a", add, "b")).Duplicate, duplicate)
	}
	must(r.upload(&pb.ImportModelRequest{ModelId: "restored"}, must(r.export("a"))))
	equal(t, []bool{must(r.read("restored", 2, 4)).Duplicate, must(r.read("restored", 4, 6)).Duplicate}, []bool{false, true})
}

func TestAFileCountsOnce(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ 1", PartitionBy: "x"}
	send := func(settings *pb.FitStreamRequest, files ...string) (*pb.FitStreamResponse, error) {
		settings.Spec, settings.Table = spec, firstTwo
		last := &pb.FitStreamRequest{}
		for _, name := range files {
			last.Origins = append(last.Origins, &pb.Origin{Fingerprint: name[:1], Name: name})
		}
		return r.fitStream(settings, last)
	}
	const repeated = "AlreadyExists ROWS_REPEATED"
	for _, duplicate := range []bool{false, true} {
		equal(t, must(send(&pb.FitStreamRequest{ModelId: "m", IfExists: add, BatchId: "b"}, "a.csv")).Duplicate, duplicate)
	}
	refused(t, errOf(send(&pb.FitStreamRequest{ModelId: "m", IfExists: add, BatchId: "c"}, "b.csv", "a copy.csv")), repeated, "origin=a copy.csv", "held_as=a.csv")
	refused(t, errOf(send(&pb.FitStreamRequest{ModelId: "m", IfExists: add}, "b.csv", "b.csv")), repeated, "origin=b.csv")
	must(send(&pb.FitStreamRequest{ModelId: "m", IfExists: replaceParts}, "a.csv"))
	must(send(&pb.FitStreamRequest{ModelId: "m", IfExists: add}, "b.csv"))
	must(send(&pb.FitStreamRequest{ModelId: "m", IfExists: add, AllowRepeats: true}, "a.csv"))
	equal(t, []any{r.model("m").Rows, convertAll(r.model("m").Origins, (*pb.Origin).GetName)}, []any{6, texts{"a.csv", "b.csv"}})

	must(send(&pb.FitStreamRequest{ModelId: "shard"}, "b.csv"))
	refused(t, errOf(r.merge("m", add, "shard")), repeated, "origin=b.csv", "source_id=shard")
	refused(t, errOf(r.merge("sum", add, "m", "shard")), repeated, "origin=b.csv")
	must(r.upload(&pb.ImportModelRequest{ModelId: "restored"}, must(r.export("m"))))
	refused(t, errOf(send(&pb.FitStreamRequest{ModelId: "restored", IfExists: add}, "b.csv")), repeated)
}

func TestARestoredModelKnowsWhatItHad(t *testing.T) {
	for name, restore := range map[string]func(r *rig) error{
		"from an export": func(r *rig) error {
			return errOf(r.upload(&pb.ImportModelRequest{ModelId: "m", IfExists: replace}, must(r.export("saved"))))
		},
		"from a copy": func(r *rig) error {
			return errOf(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "m", SourceId: "saved", IfExists: replace}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			one := &pb.PartialFitRequest{ModelId: "m", Spec: line, BatchId: "one", Table: firstTwo}
			two := &pb.PartialFitRequest{BatchId: "two", Table: secondTwo}
			stream := must(r.PartialFit(r.ctx))
			must(roundTrip(stream, one))
			must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "saved", SourceId: "m"}))
			must(roundTrip(stream, two))
			equal(t, restore(r), nil)
			refused(t, errOf(roundTrip(stream, two)), "Aborted MODEL_REPLACED")
			acks := must(r.feed(one, two))
			equal(t, []any{acks[0].Duplicate, acks[0].Rows, acks[1].Duplicate}, []any{true, 2, false})
			near(t, r.summaries("m")[0].Coefficients[1].GetEstimate(), 1.1)
			equal(t, restore(r), nil)
			equal(t, r.model("m").Rows, 2)
		})
	}
}

func TestCopyModelRetriesAndRefusals(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	snapshot := &pb.CopyModelRequest{ModelId: "saved", SourceId: "m"}
	for _, duplicate := range []bool{false, true} {
		equal(t, must(r.CopyModel(r.ctx, snapshot)).Duplicate, duplicate)
	}
	r.add("saved", nil, secondTwo)
	refused(t, errOf(r.CopyModel(r.ctx, snapshot)), "AlreadyExists MODEL_EXISTS")
	refused(t, errOf(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "n", SourceId: "missing"})), "NotFound MODEL_NOT_FOUND")
	for _, bad := range []*pb.CopyModelRequest{{ModelId: "n"}, {ModelId: "m", SourceId: "m", IfExists: replace}, {ModelId: "n", SourceId: "m", IfExists: add}} {
		refused(t, errOf(r.CopyModel(r.ctx, bad)), "InvalidArgument BAD_REQUEST")
	}
}

func TestUpdateModelChangesOnlyTheOptionsNamed(t *testing.T) {
	r := start(t)
	r.add("m", &pb.ModelSpec{Formula: "y ~ x", Options: &pb.Options{Ridge: new(1.0)}}, firstTwo)
	update := func(options *pb.Options, paths ...string) (*pb.UpdateModelResponse, error) {
		return r.UpdateModel(r.ctx, &pb.UpdateModelRequest{ModelId: "m", Options: options, UpdateMask: &fieldmaskpb.FieldMask{Paths: paths}})
	}
	level := &pb.Options{ConfidenceLevel: new(0.9)}
	equal(t, proto.Equal(must(update(level)).Model.Spec.Options, &pb.Options{Ridge: new(1.0), ConfidenceLevel: new(0.9)}), true)
	equal(t, proto.Equal(must(update(&pb.Options{Anova: new(true)}, "options.ridge")).Model.Spec.Options, level), true)
	refused(t, errOf(update(level, "options.rigde")), "InvalidArgument BAD_REQUEST")
	equal(t, must(update(nil, "options")).Model.Spec.Options == nil, true)
}

func TestAFitThatAddsSolvesOnlyItsGroups(t *testing.T) {
	r := start(t)
	must(r.feed(&pb.PartialFitRequest{ModelId: "m", Spec: lineByGroup, Table: manyGroups(50)}))
	reply := r.add("m", nil, table("g", texts{"000007", ""}, "x", nums{1, 1}, "y", nums{7, 7}))
	equal(t, []any{len(reply.Summaries), reply.Summaries[0].Group, reply.Summaries[0].Rows, reply.NextPageToken}, []any{1, texts{"000007"}, 4, ""})
	equal(t, []any{len(r.add("m", nil, nil).Summaries), r.solves.Load()}, []int{0, 1})
}

// A standby that lost commits gives out their versions again.
func TestACacheIsNotFooledByARepeatedVersion(t *testing.T) {
	r := start(t)
	r.add("m", line, firstTwo)
	var standby *store.Model
	update := func(write func(*store.Tx) error) { must(0, r.store.Update(r.ctx, texts{"m"}, write)) }
	update(func(tx *store.Tx) error {
		m := must(tx.Model("m"))
		standby = m.Fork()
		for copier := (&store.Copier{From: m, To: standby}); !copier.Done(); {
			must(0, copier.CopyPage(tx))
		}
		return nil
	})
	lost := r.add("m", nil, table("x", nums{3}, "y", nums{1000}))
	update(func(tx *store.Tx) error {
		must(0, tx.DeleteModel(must(tx.Model("m"))))
		return tx.PutModel(standby)
	})
	again := r.add("m", nil, secondTwo)
	equal(t, []any{again.Uid, again.Version}, []any{lost.Uid, lost.Version})
	near(t, again.Summaries[0].Coefficients[1].GetEstimate(), 1.1)
}
