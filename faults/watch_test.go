//go:build faults && linux

package faults

import (
	"context"
	"testing"
	"time"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	// memoryCap is what the process may have resident under the default budget.
	memoryCap = 1 << 30
	// watchedModel is "y ~ x1", which watchPredictions makes.
	watchedModel = "watched"
	// predictionDeadline tells an answer from a hang, on a machine that may be busy.
	predictionDeadline = 20 * time.Second
)

// serveCapped runs a server whose peak memory is checked when the test ends.
func serveCapped(t *testing.T, flags ...string) (*process, pb.RegressionServiceClient) {
	t.Helper()
	p := serve(t, binary, newStore(t), flags...)
	p.watchMemory()
	return p, pb.NewRegressionServiceClient(p.Conn())
}

// serveWatched runs a server that must stay under memoryCap, and answer one-row
// predictions, until the test ends.
func serveWatched(t *testing.T, store string, flags ...string) (*process, pb.RegressionServiceClient) {
	t.Helper()
	p := serve(t, binary, store, flags...)
	p.watchMemory()
	p.watchPredictions(t.Context())
	return p, pb.NewRegressionServiceClient(p.Conn())
}

// watchMemory fails the test, at its end, if the process has ever passed memoryCap.
func (p *process) watchMemory() {
	p.t.Cleanup(func() {
		peak := p.peakBytes()
		p.t.Logf("peak memory: %d MiB", peak>>20)
		if peak > memoryCap {
			p.t.Error("the server passed its memory cap")
		}
	})
}

// watchPredictions asks for one-row predictions, on a connection of its own, until
// the test ends. One that fails fails the test. ctx may hold a token.
func (p *process) watchPredictions(ctx context.Context) {
	t := p.t
	t.Helper()
	c, err := client.Dial(p.address, client.Config{})
	must(t, err)
	rpc := pb.NewRegressionServiceClient(c.Conn())
	_, err = rpc.Fit(ctx, &pb.FitRequest{
		ModelId: watchedModel, IfExists: pb.IfExists_IF_EXISTS_REPLACE, Spec: &pb.ModelSpec{Formula: "y ~ x1"}, Table: wide(1, 10),
	})
	must(t, err)

	watching, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer c.Close()
		var slowest time.Duration
		for ; watching.Err() == nil; time.Sleep(20 * time.Millisecond) {
			start := time.Now()
			if err := predictOneRow(context.WithoutCancel(ctx), rpc); err != nil {
				t.Errorf("a one-row prediction: %v", err)
				return
			}
			slowest = max(slowest, time.Since(start))
		}
		t.Log("the slowest one-row prediction took", slowest.Round(time.Millisecond))
	}()
	t.Cleanup(func() {
		cancel()
		<-ended
	})
}

func predictOneRow(ctx context.Context, rpc pb.RegressionServiceClient) error {
	ctx, cancel := context.WithTimeout(ctx, predictionDeadline)
	defer cancel()
	_, err := rpc.Predict(ctx, &pb.PredictRequest{ModelId: watchedModel, Table: wide(1, 1)})
	return err
}
