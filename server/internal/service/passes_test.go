package service

import (
	"context"
	"math"
	"os"
	"slices"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

const robustFormula = "y ~ bs(exp(x), df=5) + scale(t)"

func robustSpec(groupBy ...string) *pb.ModelSpec {
	return &pb.ModelSpec{Formula: robustFormula, GroupBy: groupBy, Options: &pb.Options{Covariance: pb.Covariance_COVARIANCE_HC3}}
}

// inPieces returns a FitStream of a table's rows, 500 at a time.
func inPieces(first *pb.FitStreamRequest, t *pb.Table) []*pb.FitStreamRequest {
	requests := []*pb.FitStreamRequest{first}
	for from, rows := 0, len(column(t, "y").GetNumbers()); from < rows; from += 500 {
		requests = append(requests, &pb.FitStreamRequest{Table: cut(t, from, min(from+500, rows))})
	}
	return requests
}

// spilling starts a service that holds under a megabyte of a stream's rows, and the rest in folder.
func spilling(t *testing.T, spoolBytes int64) (r *rig, folder string) {
	r = startOn(t, tempStore(t), Config{Limits: limits.Limits{MemoryBytes: 16 << 20, SpoolBytes: spoolBytes}})
	folder = t.TempDir()
	t.Setenv("TMPDIR", folder)
	return r, folder
}

func TestAStreamsPassesEqualThoseOfOneTable(t *testing.T) {
	r, folder := spilling(t, 0)
	rows := sample(1, 40_000)
	for id, spec := range map[string]*pb.ModelSpec{"plain": robustSpec(), "grouped": robustSpec("g")} {
		request := &pb.FitStreamRequest{ModelId: id, Spec: spec, BatchId: "once"}
		got := must(r.fitStream(inPieces(request, rows)...)).GetSummaries()
		want := start(t).offline(spec, rows)
		sameFits(t, got, want)
		equal(t, got[0].GetFormula(), want[0].GetFormula())
		equal(t, got[0].GetCovariance(), pb.Covariance_COVARIANCE_HC3)
		equal(t, got[0].GetCoefficients()[1].GetStdError() > 0, true)
		equal(t, must(r.fitStream(inPieces(request, rows)...)).GetDuplicate(), true)
	}
	equal(t, len(must(os.ReadDir(folder))), 0)
}

func TestRobustErrorsLastUntilTheRowsChange(t *testing.T) {
	r, rows := start(t), sample(2, 600)
	spec := robustSpec("g")
	spec.Time = &pb.Time{Column: "t", Step: 2}
	want := r.create("m", spec, rows).GetSummaries()

	diagnosed := must(exchange(must(r.Diagnose(t.Context())), &pb.DiagnoseRequest{ModelId: "m", Table: rows, Covariance: pb.Covariance_COVARIANCE_HC3}))
	sameFits(t, want, diagnosed[1].GetSummaries())
	must(r.upload(&pb.ImportModelRequest{ModelId: "copy"}, must(r.export("m"))))
	sameFits(t, r.summaries("copy"), want)

	summarize := func(o *pb.Options) (*pb.SummarizeResponse, error) {
		return r.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "m", Options: o})
	}
	lacksErrors := func(s *pb.Summary) bool {
		return s.GetCoefficients()[1].StdError == nil && slices.Contains(noteCodes(s), "NO_ROBUST_ERRORS")
	}
	equal(t, lacksErrors(must(summarize(&pb.Options{Window: new(4.0)})).GetSummaries()[0]), true)
	equal(t, lacksErrors(must(summarize(&pb.Options{Formula: new("y ~ 1 + " + want[0].GetFormula()[4:])})).GetSummaries()[0]), false)
	refused(t, errOf(summarize(&pb.Options{Covariance: pb.Covariance_COVARIANCE_HC0})), "InvalidArgument BAD_OPTIONS")

	first := where(rows, func(row int) bool { return column(rows, "g").GetStrings()[row] == want[0].GetGroup()[0] })
	got := r.add("m", nil, cut(first, 0, 1)).GetSummaries()
	equal(t, lacksErrors(got[0]), true)
	sameFits(t, r.summaries("m")[1:], want[1:])
	equal(t, lacksErrors(must(summarize(&pb.Options{Covariance: pb.Covariance_COVARIANCE_CLASSICAL})).GetSummaries()[0]), false)
}

func TestOnlyAFitThatNeedsItsRowsSpoolsThem(t *testing.T) {
	r, _ := spilling(t, 1000)
	rows := sample(3, 40_000)
	must(r.fitStream(inPieces(&pb.FitStreamRequest{ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x + t"}}, rows)...))
	before := r.model("m")
	again := &pb.FitStreamRequest{ModelId: "m", Spec: robustSpec(), IfExists: replace}
	refused(t, errOf(r.fitStream(inPieces(again, rows)...)), "ResourceExhausted OVER_LIMIT", "limit="+limits.SpoolBytes)
	equal(t, r.model("m").GetUid(), before.GetUid())
}

func TestAFailedPassStoresNothing(t *testing.T) {
	r, folder := spilling(t, 0)
	rows := sample(4, 40_000)
	requests := inPieces(&pb.FitStreamRequest{ModelId: "m", Spec: robustSpec()}, rows)

	ctx, cancel := context.WithCancel(t.Context())
	stream := must(r.FitStream(ctx))
	for _, request := range requests {
		equal(t, stream.Send(request), nil)
	}
	cancel()

	column(requests[70].GetTable(), "y").Numbers[7] = math.Inf(1)
	refused(t, errOf(r.fitStream(requests...)), "InvalidArgument BAD_VALUE", "batch=70", "row=7")
	requests[0].IfExists = add // and so keeps its rows
	refused(t, errOf(r.fitStream(requests...)), "InvalidArgument BAD_VALUE", "batch=70", "row=7")
	mistyped := &pb.ModelSpec{Formula: "y ~ g", Options: &pb.Options{Contrasts: []*pb.Contrast{{Expression: "g[nobody]"}}}}
	refused(t, errOf(r.tryAdd("m", mistyped, cut(rows, 0, 50))), "InvalidArgument BAD_OPTIONS")
	refused(t, errOf(r.GetModel(t.Context(), &pb.GetModelRequest{ModelId: "m"})), "NotFound MODEL_NOT_FOUND")
	equal(t, len(must(os.ReadDir(folder))), 0)
}
