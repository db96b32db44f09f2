//go:build faults && linux

package faults

import (
	"math"
	"os/exec"
	"strings"
	"testing"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store/pgtest"
)

// After a failover to a standby that lost commits, other rows come to have the
// lost version numbers. A replica that cached the lost fit must not serve it.
func TestFailoverToAStandbyThatLostCommits(t *testing.T) {
	primary := pgtest.Start(t)
	database := primary.Database(t)
	writer, reader := serve(t, binary, database), serve(t, binary, database)
	add := func(batchID string, x, y []float64) int64 {
		reply, err := writer.Fit(t.Context(), &pb.FitRequest{
			ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x"}, IfExists: pb.IfExists_IF_EXISTS_ADD, BatchId: batchID,
			Table: client.Table(client.Numbers("x", x), client.Numbers("y", y)),
		})
		must(t, err)
		return reply.GetVersion()
	}
	expectSlope := func(want float64) {
		t.Helper()
		for name, p := range map[string]*process{"writer": writer, "reader": reader} {
			summary, err := p.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "m"})
			must(t, err)
			answer, err := p.Predict(t.Context(), &pb.PredictRequest{ModelId: "m", Table: client.Table(client.Numbers("x", []float64{0, 1}))})
			must(t, err)
			summarized := summary.GetSummaries()[0].GetCoefficients()[1].GetEstimate()
			predicted := answer.GetValues()[1] - answer.GetValues()[0]
			if !(math.Abs(summarized-want) < 1e-9 && math.Abs(predicted-want) < 1e-9) {
				t.Errorf("the %s summarises the slope as %v and predicts with %v, want %v", name, summarized, predicted, want)
			}
		}
	}

	add("kept", []float64{1, 2}, []float64{1, 3})
	standby := primary.Standby(t)
	must(t, standby.Crash()) // from here on it falls behind
	lost := add("lost", []float64{3, 4}, []float64{1000, 2000})
	expectSlope(699.4)

	must(t, primary.Crash())
	eventually(t, "both replicas are unhealthy", func() bool { return !writer.healthy() && !reader.healthy() })
	out, err := exec.Command(binary, "health", "--server", writer.address).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "NOT_SERVING") {
		t.Errorf("gramian health: %v: %s", err, out)
	}
	must(t, standby.TakeOver(primary))
	eventually(t, "both replicas serve the standby's models", func() bool { return writer.healthy() && reader.healthy() })
	expectSlope(2)
	must(t, standby.Promote())
	if version := add("new", []float64{3, 4}, []float64{2, 5}); version != lost {
		t.Fatalf("version %d does not repeat the lost %d, so the test proves nothing", version, lost)
	}
	expectSlope(1.1)

	// The lost batch's id went with its rows, so sending it again mends the model.
	add("lost", []float64{3, 4}, []float64{1000, 2000})
	expectSlope(15011.0 / 41)
}

// Under this setting PostgreSQL answers a commit before it has written it.
func TestPostgresCrashesWithoutSynchronousCommit(t *testing.T) {
	postgres := pgtest.Start(t)
	database := postgres.Database(t)
	pgtest.Exec(t, database, "ALTER SYSTEM SET synchronous_commit = off", "ALTER SYSTEM SET wal_writer_delay = '10s'")
	must(t, postgres.Restart())
	p, tr := serve(t, binary, database), newTraffic()
	tr.start(t, p)
	tr.flow(t)
	must(t, postgres.Restart())
	tr.flow(t)
	tr.verify(t, p)
}
