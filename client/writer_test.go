package client_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/servertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRows(t *testing.T, c *client.Client, want int64) {
	t.Helper()
	if got := must(c.Model(t.Context(), "m")).Rows; got != want {
		t.Errorf("the model has %d rows, want %d", got, want)
	}
}

// lossy breaks a connection in place of delivering what the server sent, once
// for each time that lose is set. Those batches are counted but not acknowledged.
type lossy struct {
	net.Conn
	lose *atomic.Bool
}

func (c lossy) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 50 && c.lose.CompareAndSwap(true, false) { // more than a ping or a window update
		_ = c.Close()
		return 0, net.ErrClosed
	}
	return n, err
}

func lossyConfig(lose *atomic.Bool) client.Config {
	return client.Config{MessageBytes: 2000, DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return lossy{conn, lose}, err
	})}}
}

func TestRowsCountOnceThroughRestartsAndLostAcknowledgements(t *testing.T) {
	s := servertest.Start(t)
	var lose atomic.Bool
	c := dial(t, s.Address, lossyConfig(&lose))
	var duplicates, table, row int
	w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x + kind"), Window: 16, OnAck: func(ack client.Ack) {
		if row == 500 {
			table, row = table+1, 0
		}
		if ack.Table != table || ack.Start != row {
			t.Errorf("acknowledged table %d from row %d, want %d from %d", ack.Table, ack.Start, table, row)
		}
		if row = ack.End; ack.Duplicate {
			duplicates++
		}
	}})
	var tables []*pb.Table
	for i := range 40 {
		tables = append(tables, sample(uint64(i), 500))
		check(t, w.Write(tables[i]))
		switch i % 10 {
		case 2, 7:
			lose.Store(true)
		case 4:
			s.Stop()
			s.Resume()
		}
	}
	check(t, w.Close())
	if table != 39 || row != 500 || duplicates == 0 {
		t.Errorf("acknowledged up to table %d, row %d, with %d duplicates", table, row, duplicates)
	}
	lose.Store(false)
	sameFit(t, must(c.Summarize(t.Context(), &pb.SummarizeRequest{ModelId: "m"})).Summaries[0],
		must(c.FitStream(t.Context(), &pb.FitRequest{Spec: spec("y ~ x + kind")}, client.Tables(tables...))).Summaries[0])
}

func TestFitCountsOnceWhenItsReplyIsLost(t *testing.T) {
	var lose atomic.Bool
	c := dial(t, servertest.Start(t).Address, lossyConfig(&lose))
	request := &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 20), IfExists: pb.IfExists_IF_EXISTS_ADD}
	must(c.Fit(t.Context(), request))
	lose.Store(true)
	if r := must(c.Fit(t.Context(), request)); !r.Duplicate {
		t.Error("the second attempt was not known for a duplicate")
	}
	wantRows(t, c, 40)
}

func TestAcknowledgementsFarBeyondFlowControl(t *testing.T) {
	// A fixed window of 64 KiB, against about 2 MiB of acknowledgements.
	c := dial(t, servertest.Start(t).Address, client.Config{DialOptions: []grpc.DialOption{
		grpc.WithStaticStreamWindowSize(64 << 10), grpc.WithStaticConnWindowSize(64 << 10),
	}})
	const writers, each = 4, 2500
	acks := 0
	w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x"), Window: writers * each, OnAck: func(client.Ack) { acks++ }})
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range each {
				if err := w.WriteBatch(client.Batch{Table: sample(uint64(i), 1), ID: fmt.Sprint(writer, "-", i, strings.Repeat("x", 150))}); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	check(t, w.Flush())
	if acks != writers*each {
		t.Errorf("Flush returned after %d acknowledgements", acks)
	}
	wantRows(t, c, writers*each)
	check(t, w.Close())
	if err := w.Write(sample(1, 1)); !errors.Is(err, client.ErrClosed) {
		t.Errorf("a write after Close: %v", err)
	}
}

func TestARefusalStopsTheWriter(t *testing.T) {
	c := dial(t, servertest.Start(t).Address, tiny)
	var counted int64
	w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x"), OnAck: func(ack client.Ack) { counted += ack.Rows }})
	bad := sample(2, 1000)
	bad.Columns[1].Numbers[876] = math.Inf(-1)
	check(t, w.Write(sample(1, 300)))
	_ = w.Write(bad) // the refusal may or may not be here yet
	_ = w.Write(sample(3, 300))
	wantError(t, w.Flush(), "BAD_VALUE", 1, 876)
	wantError(t, w.Write(sample(4, 1)), "BAD_VALUE", 1, 876)
	wantError(t, w.Close(), "BAD_VALUE", 1, 876)
	if counted < 300+700 || counted > 300+876 {
		t.Errorf("%d rows were acknowledged", counted)
	}
	wantRows(t, c, counted)
}

func TestAResumedWriterNeverFeedsAnotherModel(t *testing.T) {
	for name, meanwhile := range map[string]func(*client.Client) error{
		"deleted": func(c *client.Client) error { return c.DeleteModel(t.Context(), &pb.DeleteModelRequest{ModelId: "m"}) },
		"replaced": func(c *client.Client) error {
			_, err := c.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(2, 5), IfExists: pb.IfExists_IF_EXISTS_REPLACE})
			return err
		},
	} {
		s := servertest.Start(t)
		c := dial(t, s.Address, tiny)
		w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x")})
		check(t, errors.Join(w.Write(sample(1, 10)), w.Flush(), meanwhile(c)))
		s.Stop()
		s.Resume()
		check(t, w.Write(sample(3, 10)))
		if err := w.Close(); status.Code(err) != codes.Aborted {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPositionsSurviveADifferentCut(t *testing.T) {
	c := dial(t, servertest.Start(t).Address, tiny)
	consume := func(spans ...[2]int64) error {
		w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x")})
		for _, span := range spans {
			_ = w.WriteBatch(client.Batch{Table: sample(1, int(span[1]-span[0])), Position: &pb.Position{Source: "log/0", First: span[0], End: span[1]}})
		}
		return w.Close()
	}
	check(t, consume([2]int64{0, 400}, [2]int64{400, 500}))
	if err := consume([2]int64{0, 300}, [2]int64{300, 600}); client.Reason(err) != "POSITION_OVERLAPS" {
		t.Errorf("got %v", err)
	}
	check(t, consume([2]int64{must(c.Model(t.Context(), "m")).Positions["log/0"], 600}))
	wantRows(t, c, 600)
}

func TestAWriterLearnsOfARollbackThoughItHasReconnected(t *testing.T) {
	s := servertest.Start(t)
	c := dial(t, s.Address, tiny)
	write := func(w *client.Writer, source string, first int64) error {
		_ = w.WriteBatch(client.Batch{Table: sample(1, 10), Position: &pb.Position{Source: source, First: first, End: first + 10}})
		return w.Flush()
	}
	open := func(uid string) *client.Writer {
		return c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Spec: spec("y ~ x"), UID: uid})
	}
	w := open("")
	check(t, write(w, "a", 0))
	must(c.Copy(t.Context(), &pb.CopyModelRequest{ModelId: "saved", SourceId: "m"}))
	check(t, write(w, "b", 0))
	must(c.Copy(t.Context(), &pb.CopyModelRequest{ModelId: "m", SourceId: "saved", IfExists: pb.IfExists_IF_EXISTS_REPLACE}))

	w = open("")
	check(t, write(w, "a", 10))
	s.Stop()
	s.Resume()
	refusal, _ := errors.AsType[*client.Error](write(w, "b", 10))
	if refusal == nil || refusal.Reason != client.ReasonPositionSkips || refusal.Metadata["position"] != "0" {
		t.Fatalf("got %v", refusal)
	}
	check(t, write(open(refusal.Metadata["uid"]), "b", 10))
	wantRows(t, c, 30)
}

func TestACopyThatExpectsAVersionIsRetried(t *testing.T) {
	var lose atomic.Bool
	c := dial(t, servertest.Start(t).Address, lossyConfig(&lose))
	must(c.Fit(t.Context(), &pb.FitRequest{ModelId: "saved", Spec: spec("y ~ x"), Table: sample(1, 10)}))
	version := must(c.Fit(t.Context(), &pb.FitRequest{ModelId: "m", Spec: spec("y ~ x"), Table: sample(1, 20)})).Version
	lose.Store(true)
	must(c.Copy(t.Context(), &pb.CopyModelRequest{ModelId: "m", SourceId: "saved", IfExists: pb.IfExists_IF_EXISTS_REPLACE, Version: version}))
	wantRows(t, c, 10)
}

func TestAFullWindowWaitsUntilTheWriterGivesUp(t *testing.T) {
	s := servertest.Start(t)
	c := dial(t, s.Address, tiny)
	s.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	for want, w := range map[codes.Code]*client.Writer{
		codes.Unavailable:      c.PartialFit(t.Context(), client.WriterConfig{ModelID: "m", Window: 2, RetryFor: 200 * time.Millisecond}),
		codes.DeadlineExceeded: c.PartialFit(ctx, client.WriterConfig{ModelID: "m", WindowBytes: 1}),
	} {
		if err := w.Write(sample(1, 1000)); status.Code(err) != want || !errors.Is(w.Close(), err) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestRandomTermsMakeLargeBatches(t *testing.T) {
	c := dial(t, servertest.Start(t).Address, client.Config{})
	table := sample(1, 300_000) // 5 MB
	for formula, whole := range map[string]bool{"y ~ x + kind": false, "y ~ x + (1 | kind)": true} {
		batches := 0
		w := c.PartialFit(t.Context(), client.WriterConfig{ModelID: fmt.Sprint(whole), Spec: spec(formula), OnAck: func(client.Ack) { batches++ }})
		check(t, errors.Join(w.Write(table), w.Close()))
		if (batches == 1) != whole {
			t.Errorf("%s took %d batches", formula, batches)
		}
	}
}
