package service

import (
	"math"
	"math/rand/v2"
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// y is 2x, 10 for firm b and 100 for 2021, and an error of ±1 that is orthogonal to them all.
var firmYears = table(
	"firm", texts{"a", "a", "b", "b", "a", "a", "b", "b"}, "year", nums{2020, 2021, 2020, 2021, 2020, 2021, 2020, 2021},
	"x", nums{0, 0, 0, 0, 1, 1, 1, 1}, "y", nums{1, 99, 11, 109, 1, 103, 11, 113},
)

func TestEffectsAreStoredAndMovedButNotChanged(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x | firm + year", ClusterBy: []string{"year"}}
	want := r.create("m", spec, firmYears).GetSummaries()
	near(t, want[0].GetCoefficients()[0].GetEstimate(), 2)
	// The years' scores are ±2 over 2, and K is 3.
	near(t, want[0].GetCoefficients()[0].GetStdError(), math.Sqrt(2*2*7.0/5))
	equal(t, want[0].GetCovariance(), pb.Covariance_COVARIANCE_CLUSTER)
	equal(t, want[0].GetEffects()[1].GetName(), "year")
	equal(t, want[0].GetClusters()[0].GetLevels(), int64(2))

	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	must(r.CopyModel(r.ctx, &pb.CopyModelRequest{ModelId: "copied", SourceId: "m"}))
	for _, id := range []string{"imported", "copied"} {
		sameFits(t, r.summaries(id), want)
		near(t, r.predict(id, table("x", nums{3}, "firm", texts{"b"}, "year", texts{"2021"})).GetValues()[0], 116)
	}
	classical := &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLASSICAL}
	near(t, must(r.Summarize(r.ctx, &pb.SummarizeRequest{ModelId: "m", Options: classical})).GetSummaries()[0].GetCoefficients()[0].GetStdError(), 1)
	refused(t, errOf(r.tryAdd("m", nil, firmYears)), "FailedPrecondition MODEL_FROZEN")
}

func TestTwoWayErrorsOutlastAPredictionWithoutThem(t *testing.T) {
	r := start(t)
	want := r.add("m", &pb.ModelSpec{Formula: "y ~ x", ClusterBy: []string{"firm", "year"}}, firmYears).GetSummaries()
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	origin := table("x", nums{0})
	near(t, r.predict("imported", origin).GetValues()[0], 55)
	answer := must(r.Predict(r.ctx, &pb.PredictRequest{ModelId: "imported", Table: origin, Interval: pb.Interval_INTERVAL_CONFIDENCE}))
	near(t, answer.GetStdErrors()[0], want[0].GetCoefficients()[0].GetStdError())
	sameFits(t, r.summaries("imported"), want)
}

func TestAFrozenModelClustersByItsPartitionColumn(t *testing.T) {
	r := start(t)
	cluster := &pb.Options{Covariance: pb.Covariance_COVARIANCE_CLUSTER}
	got := r.add("m", &pb.ModelSpec{Formula: "y ~ x | firm + year", PartitionBy: "year", Options: cluster}, firmYears).GetSummaries()
	near(t, got[0].GetCoefficients()[0].GetStdError(), math.Sqrt(2*2*7.0/5))
	must(r.upload(&pb.ImportModelRequest{ModelId: "imported"}, must(r.export("m"))))
	sameFits(t, r.summaries("imported"), got)
}

func TestClustersThatAreThePartitionStayLive(t *testing.T) {
	r := start(t)
	spec := &pb.ModelSpec{Formula: "y ~ x | year", ClusterBy: []string{"year"}, PartitionBy: "year"}
	r.add("m", spec, cut(firmYears, 0, 3))
	got := r.add("m", spec, cut(firmYears, 3, 8)).GetSummaries()
	near(t, got[0].GetCoefficients()[0].GetStdError(), math.Sqrt(2*2*7.0/6))
}

func TestHeldRowsGiveWayToTheEffects(t *testing.T) {
	r, _ := spilling(t, 0)
	const rows = 90_000
	columns := []any{}
	for j, name := range []string{"y", "x", "a", "b", "c"} {
		random, values := rand.New(rand.NewPCG(1, uint64(j))), make(nums, rows)
		for i := range values {
			values[i] = float64(random.IntN([]int{1000, 1000, 3000, 300, 10}[j]))
		}
		columns = append(columns, name, values)
	}
	spec := &pb.ModelSpec{Formula: "y ~ x | a + b + c", ClusterBy: []string{"a"}}
	got := must(r.fitStream(inPieces(&pb.FitStreamRequest{ModelId: "m", Spec: spec}, table(columns...))...)).GetSummaries()
	sameFits(t, got, start(t).offline(spec, table(columns...)))
}
