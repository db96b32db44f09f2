//go:build faults && linux

package faults

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/limits"
)

const clickColumns = 20

// clicks draws rows that do not compress. The log odds of y are x1 alone.
func clicks(r *rand.Rand, rows int) *pb.Table {
	table := client.Table()
	for j := range clickColumns {
		x := make([]float64, rows)
		for i := range x {
			x[i] = 2*r.Float64() - 1
		}
		table.Columns = append(table.Columns, client.Numbers(fmt.Sprint("x", j+1), x))
	}
	y := make([]bool, rows)
	for i, x := range table.Columns[0].GetNumbers() {
		y[i] = r.Float64() < logistic(x)
	}
	table.Columns = append(table.Columns, client.Bools("y", y))
	return table
}

// A largeModel keeps its rows, and knows how many are acknowledged.
type largeModel struct {
	*process
	rows atomic.Int64
}

// pour writes batches for as long as they are wanted, with some unacknowledged, and returns the longest wait to write one.
func (m *largeModel) pour(ctx context.Context, r *rand.Rand, batchRows int, wanted func() bool) (longest time.Duration, err error) {
	w := m.PartialFit(ctx, client.WriterConfig{
		ModelID: "large", Spec: &pb.ModelSpec{Formula: "y ~ .", Loss: pb.Loss_LOSS_LOGISTIC}, Window: 4, RetryFor: -1,
		OnAck: func(ack client.Ack) { m.rows.Add(int64(ack.End - ack.Start)) },
	})
	for err == nil && wanted() {
		table, start := clicks(r, batchRows), time.Now()
		err = w.Write(table)
		longest = max(longest, time.Since(start))
	}
	return longest, w.Close()
}

// summarize checks that the fit is near the truth and, unless it may be stale, of every acknowledged row.
func (m *largeModel) summarize(ctx context.Context, rpc pb.RegressionServiceClient, options *pb.Options) error {
	least := m.rows.Load()
	reply, err := rpc.Summarize(ctx, &pb.SummarizeRequest{ModelId: "large", Options: options})
	if err != nil {
		return err
	}
	summary := reply.GetSummaries()[0]
	if options.GetMaxStaleness() == 0 && summary.GetRows() < least {
		return fmt.Errorf("the fit has %d rows, and %d were acknowledged", summary.GetRows(), least)
	}
	if c := summary.GetCoefficients(); len(c) < 2 || !(math.Abs(c[1].GetEstimate()-1) < 0.01) {
		return fmt.Errorf("want a first slope of about 1, got %v", summary)
	}
	return nil
}

func (m *largeModel) predict(ctx context.Context, rpc pb.RegressionServiceClient, options *pb.Options) error {
	row := clicks(rand.New(rand.NewPCG(*seed, 0)), 1)
	reply, err := rpc.Predict(ctx, &pb.PredictRequest{ModelId: "large", Table: row, Options: options})
	if err != nil {
		return err
	}
	if want := logistic(row.Columns[0].GetNumbers()[0]); !(math.Abs(reply.GetValues()[0]-want) < 0.01) {
		return fmt.Errorf("want a prediction of about %v, got %v", want, reply)
	}
	return nil
}

type largeRead func(context.Context, pb.RegressionServiceClient, *pb.Options) error

// The first reads find no fit at all. The crowd stays until each patient caller has had its answers.
func TestCrowdsOfReadersOfKeptRows(t *testing.T) {
	const writers, patient, hasty, answersEach = 4, 120, 120, 2
	p, _ := serveWatched(t, newStore(t))
	m, ctx := &largeModel{process: p}, t.Context()
	enough := 3 * limits.Default().MemoryBytes
	_, err := m.pour(ctx, rand.New(rand.NewPCG(*seed, 0)), 50_000, func() bool { return m.rows.Load()*8*clickColumns < enough })
	must(t, err)
	model, err := p.Model(ctx, "large")
	must(t, err)
	if model.GetBytes() < enough {
		t.Fatalf("the model has only %d MiB", model.GetBytes()>>20)
	}

	var done atomic.Bool
	var crowd, others sync.WaitGroup
	for i := range writers {
		others.Go(func() {
			longest, err := m.pour(ctx, rand.New(rand.NewPCG(*seed, uint64(1+i))), 1000, func() bool {
				time.Sleep(20 * time.Millisecond)
				return !done.Load()
			})
			t.Logf("writer %d waited %v at most", i, longest.Round(time.Millisecond))
			if err != nil || longest > predictionDeadline {
				t.Errorf("writer %d was held up: %v", i, err)
			}
		})
	}
	c, err := client.Dial(p.address, client.Config{})
	must(t, err)
	defer c.Close()
	rpc, reads := pb.NewRegressionServiceClient(c.Conn()), []largeRead{m.summarize, m.predict}
	options := []*pb.Options{nil, {MaxStaleness: new(1.0)}, {MaxStaleness: new(60.0)}, {Covariance: pb.Covariance_COVARIANCE_HC1}, {Ridge: new(1.0)}}
	var refused, expired atomic.Int64
	// call reports whether a caller was answered. Each has a read and options of its own.
	call := func(caller int, deadline time.Duration) bool {
		ctx, cancel := context.WithTimeout(ctx, deadline)
		defer cancel()
		err := reads[caller%len(reads)](ctx, rpc, options[caller%len(options)])
		switch {
		case status.Code(err) == codes.ResourceExhausted && strings.Contains(err.Error(), "try again"):
			refused.Add(1)
			time.Sleep(100 * time.Millisecond)
		case status.Code(err) == codes.DeadlineExceeded && caller >= patient:
			expired.Add(1)
		case err != nil:
			t.Errorf("caller %d: %v", caller, err)
		}
		return err == nil
	}
	start := time.Now()
	for caller := range patient {
		crowd.Go(func() {
			for answers := 0; answers < answersEach && !t.Failed(); {
				if call(caller, time.Until(start.Add(10*time.Minute))) {
					answers++
				}
			}
		})
	}
	for caller := patient; caller < patient+hasty; caller++ {
		others.Go(func() {
			for r := rand.New(rand.NewPCG(*seed, uint64(caller))); !done.Load(); time.Sleep(100 * time.Millisecond) {
				call(caller, time.Duration(r.Int64N(int64(time.Second))))
			}
		})
	}
	crowd.Wait()
	done.Store(true)
	others.Wait()
	t.Logf("%d rows in %d MiB, and %d more during %v of reads; %d calls ran out of time, and %d were told to come back",
		model.GetRows(), model.GetBytes()>>20, m.rows.Load()-model.GetRows(), time.Since(start).Round(time.Second), expired.Load(), refused.Load())
	if expired.Load() == 0 {
		t.Error("no caller left during a refit")
	}
	reply, err := rpc.Summarize(ctx, &pb.SummarizeRequest{ModelId: "large"})
	must(t, err)
	if rows := reply.GetSummaries()[0].GetRows(); rows != m.rows.Load() {
		t.Errorf("the fit has %d rows, and %d were acknowledged", rows, m.rows.Load())
	}
}
