//go:build faults && linux

package faults

import (
	"context"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store/pgtest"
)

// addOnce adds ten rows to a model, and is not retried.
func addOnce(ctx context.Context, rpc pb.RegressionServiceClient, batchID string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // only a hang reaches this
	defer cancel()
	_, err := rpc.Fit(ctx, &pb.FitRequest{
		ModelId: "m", Spec: &pb.ModelSpec{Formula: "y ~ x1"}, IfExists: pb.IfExists_IF_EXISTS_ADD, BatchId: batchID, Table: wide(1, 10),
	})
	return err
}

func expectUnavailable(t *testing.T, what string, err error) {
	t.Helper()
	if status.Code(err) != codes.Unavailable {
		t.Errorf("%s: got %v, want UNAVAILABLE", what, err)
	}
}

// The primary's connections stay open and say nothing more, and new ones reach its standby.
func TestSilentFailover(t *testing.T) {
	primary := pgtest.Start(t)
	relay := primary.Relay(t)
	p := serve(t, binary, relay.URL(primary.Database(t)))
	p.watchMemory()
	rpc := pb.NewRegressionServiceClient(p.Conn())
	must(t, addOnce(t.Context(), rpc, "before"))
	standby := primary.Standby(t)
	must(t, standby.Promote())
	must(t, addOnce(t.Context(), rpc, "before")) // so that the pool's connections are in recent use

	relay.Switch(standby)
	expectUnavailable(t, "a write", addOnce(t.Context(), rpc, "during"))
	p.watchPredictions(t.Context())
	must(t, addOnce(t.Context(), rpc, "during"))
	eventually(t, "the server is healthy", p.healthy)
	reply, err := rpc.GetModel(t.Context(), &pb.GetModelRequest{ModelId: "m"})
	must(t, err)
	if rows := reply.GetModel().GetRows(); rows != 20 {
		t.Errorf("the model has %d rows, want 20", rows)
	}
}

// Nothing answers, old connections or new, in the midst of writes.
func TestCrowdsOfWritersOutliveASilentDatabase(t *testing.T) {
	primary := pgtest.Start(t)
	relay := primary.Relay(t)
	p, tr := serve(t, binary, relay.URL(primary.Database(t))), newTraffic()
	p.watchMemory()
	rpc := pb.NewRegressionServiceClient(p.Conn())
	tr.start(t, p)
	tr.flow(t)

	relay.Switch(nil)
	eventually(t, "the server is unhealthy", func() bool { return !p.healthy() })
	expectUnavailable(t, "a prediction", predictOneRow(t.Context(), rpc))
	expectUnavailable(t, "a write", addOnce(t.Context(), rpc, "during"))

	must(t, primary.Restart()) // as a failover would, this ends the old sessions and their locks
	relay.Switch(primary)
	eventually(t, "the server is healthy", p.healthy)
	tr.flow(t)
	tr.verify(t, p)
}

func TestAReadOnlyDatabaseLeavesReplicasReady(t *testing.T) {
	database := pgtest.Start(t).Database(t)
	setReadOnly := func(value string) {
		pgtest.Exec(t, database, "SET default_transaction_read_only = off",
			"ALTER SYSTEM SET default_transaction_read_only = "+value, "SELECT pg_reload_conf()")
	}
	p, rpc := serveWatched(t, database)
	setReadOnly("on")
	eventually(t, "writes are refused", func() bool { return status.Code(addOnce(t.Context(), rpc, "")) == codes.Unavailable })
	for range 25 { // two of the server's probes
		time.Sleep(100 * time.Millisecond)
		if !p.healthy() {
			t.Fatal("a replica that can predict is not ready")
		}
	}
	setReadOnly("off")
	eventually(t, "writes resume", func() bool { return addOnce(t.Context(), rpc, "") == nil })
}
