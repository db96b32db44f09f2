package guard

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// counter answers with what it received.
type counter struct {
	pb.UnimplementedRegressionServiceServer
}

func (counter) Fit(ctx context.Context, r *pb.FitRequest) (*pb.FitResponse, error) {
	if r.GetModelId() == "hang" {
		<-ctx.Done()
	}
	return &pb.FitResponse{Rows: int64(proto.Size(r))}, nil
}

func (counter) Predict(context.Context, *pb.PredictRequest) (*pb.PredictResponse, error) {
	return &pb.PredictResponse{Values: make([]float64, 1<<17)}, nil
}

func (counter) Diagnose(stream pb.RegressionService_DiagnoseServer) error {
	for {
		r, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, column := range r.GetTable().GetColumns() {
			if err := stream.Send(&pb.DiagnoseResponse{Residuals: column.GetNumbers()}); err != nil {
				return err
			}
		}
	}
}

// PartialFit keeps every message until one names the batch "release".
func (counter) PartialFit(stream pb.RegressionService_PartialFitServer) error {
	for kept := []func(){}; ; {
		r, err := stream.Recv()
		if err != nil {
			return err
		}
		if kept = append(kept, Keep(stream.Context())); r.GetBatchId() == "release" {
			kept[0]()
		}
		if err := stream.Send(&pb.PartialFitResponse{}); err != nil {
			return err
		}
	}
}

type fixture struct {
	pb.RegressionServiceClient
	guard   *Guard
	address string
	conn    *grpc.ClientConn
}

func start(t testing.TB, c Config) fixture {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, c, l, "")
}

func serve(t testing.TB, c Config, l net.Listener, scheme string) fixture {
	t.Helper()
	c.Admit = func(context.Context, proto.Message) error { return nil }
	g, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	s := grpc.NewServer(g.Options(insecure.NewCredentials())...)
	pb.RegisterRegressionServiceServer(g.Main(s), counter{})
	go func() { _ = s.Serve(l) }()
	t.Cleanup(s.Stop)
	return fixture{guard: g, address: scheme + l.Addr().String()}.dial(t)
}

// dial returns the fixture with a new connection, which takes no more than it reads.
func (f fixture) dial(t testing.TB) fixture {
	conn, err := grpc.NewClient(f.address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return fixture{pb.NewRegressionServiceClient(conn), f.guard, f.address, conn}
}

// post sends a Fit's body as it is, which a gRPC client cannot.
func (f fixture) post(t testing.TB, body io.Reader) (codes.Code, string) {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+f.address+pb.RegressionService_Fit_FullMethodName, body)
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Grpc-Encoding": {"gzip"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return codes.Unknown, err.Error()
	}
	defer response.Body.Close()
	if response.Header.Get("Grpc-Status") == "" {
		_, _ = io.Copy(io.Discard, response.Body)
		response.Header = response.Trailer
	}
	code, err := strconv.Atoi(response.Header.Get("Grpc-Status"))
	if err != nil {
		return codes.Unknown, "no status"
	}
	return codes.Code(code), response.Header.Get("Grpc-Message")
}

func frame(flag byte, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flag}, uint32(len(data))), data...)
}

func zipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.Bytes()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never: " + what)
		}
	}
}

func (f fixture) overdrawn() bool { return f.guard.requests.Overdraft() > 0 }

func (f fixture) openCalls() (count int) {
	f.guard.Review(func(context.Context) error {
		count++
		return nil
	})
	return count
}

func TestTheMessageLimitFromBothSides(t *testing.T) {
	request := fit(&pb.Column{Numbers: make([]float64, 700_000)})
	f := start(t, Config{Limits: limits.Limits{MessageBytes: proto.Size(request)}})
	for _, compressor := range []string{"identity", "gzip"} {
		request.Table.Columns[0].Name = ""
		reply, err := f.Fit(t.Context(), request, grpc.UseCompressor(compressor))
		if err != nil || reply.GetRows() != int64(proto.Size(request)) {
			t.Errorf("%s at the limit: %v, %v", compressor, reply, err)
		}
		request.Table.Columns[0].Name = "x"
		_, err = f.Fit(t.Context(), request, grpc.UseCompressor(compressor))
		if status.Code(err) != codes.ResourceExhausted || rpcerr.Info(err).GetMetadata()["limit"] != limits.MessageBytes {
			t.Errorf("%s past the limit: %v", compressor, err)
		}
	}
}

func TestBadBodiesAreTheCallersFault(t *testing.T) {
	f := start(t, Config{})
	good := marshal(t, fit(&pb.Column{Name: "x"}))
	understated := zipped(make([]byte, 1<<20))
	binary.LittleEndian.PutUint32(understated[len(understated)-4:], 10)
	for name, body := range map[string][]byte{
		"no message":         nil,
		"two messages":       slices.Concat(frame(0, good), frame(0, good)),
		"half a header":      {0, 0},
		"half a message":     frame(0, good)[:7],
		"only a header":      frame(0, good)[:5],
		"an unknown flag":    frame(7, good),
		"not gzip":           frame(1, good),
		"empty gzip":         frame(1, nil),
		"understated gzip":   frame(1, understated),
		"not protobuf":       frame(0, []byte{0xff}),
		"half a double":      frame(0, inColumn(nested(make([]byte, 4), 2))),
		"an id in Latin-1":   frame(0, nested([]byte("caf\xe9"), 1)),
		"zipped and garbled": frame(1, zipped([]byte{0xff})),
	} {
		if code, message := f.post(t, bytes.NewReader(body)); code != codes.InvalidArgument {
			t.Errorf("%s: %v: %s", name, code, message)
		}
	}
	for _, body := range [][]byte{frame(0, nil), frame(0, good), frame(1, zipped(nil)), frame(1, zipped(good)), frame(0, nested(good, 99))} {
		if code, message := f.post(t, bytes.NewReader(body)); code != codes.OK {
			t.Errorf("%x: %v: %s", body, code, message)
		}
	}
}

func FuzzBody(f *testing.F) {
	good := marshal(f, fit(&pb.Column{Name: "x", Integers: []int64{1, 300}}))
	f.Add(frame(0, good))
	f.Add(frame(1, zipped(good)))
	server := start(f, Config{Limits: limits.Limits{MessageBytes: 1 << 20}})
	f.Fuzz(func(t *testing.T, body []byte) {
		if bytes.Contains(body, []byte("hang")) {
			t.Skip()
		}
		code, message := server.post(t, bytes.NewReader(body))
		if code != codes.OK && code != codes.InvalidArgument && code != codes.ResourceExhausted {
			t.Errorf("%v: %s", code, message)
		}
	})
}

func TestLargeMessagesTakeTurns(t *testing.T) {
	f := start(t, Config{Limits: limits.Limits{MemoryBytes: 16 << 20}, Wait: time.Hour, Stall: time.Hour})
	request := fit(&pb.Column{Numbers: make([]float64, 300_000)}) // more than the budget's 2 MiB
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if _, err := f.Fit(t.Context(), request); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	if f.guard.MessageBytes() != 0 || f.overdrawn() {
		t.Error("memory is still held")
	}
}

func TestKeptMessagesCountUntilTheyAreReleased(t *testing.T) {
	f := start(t, Config{})
	stream, err := f.PartialFit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	table := fit(&pb.Column{Numbers: make([]float64, 1<<17)}).GetTable()
	for i, mebibytes := range []int64{1, 2, 1} {
		request := &pb.PartialFitRequest{Table: table}
		if i == 2 {
			request = &pb.PartialFitRequest{BatchId: "release"}
		}
		_ = stream.Send(request)
		if _, err := stream.Recv(); err != nil || f.guard.MessageBytes()>>20 != mebibytes {
			t.Fatalf("after message %d, %d bytes count: %v", i, f.guard.MessageBytes(), err)
		}
	}
	_ = stream.CloseSend()
	if _, _ = stream.Recv(); f.guard.MessageBytes() != 0 {
		t.Error("the call's end left memory held")
	}
}

func TestASlowSenderLosesItsMemoryOnlyWhenOthersWait(t *testing.T) {
	const stall = 300 * time.Millisecond
	f := start(t, Config{Limits: limits.Limits{MemoryBytes: 16 << 20}, Stall: stall})
	request := fit(&pb.Column{Numbers: make([]float64, 300_000)})
	body, sender := io.Pipe()
	defer sender.Close()
	outcome := make(chan codes.Code, 1)
	go func() {
		code, _ := f.post(t, body)
		outcome <- code
	}()
	_, _ = sender.Write(frame(0, marshal(t, request))[:1000])
	eventually(t, "the slow message holds memory", f.overdrawn)
	select {
	case code := <-outcome:
		t.Fatalf("with nobody waiting it ended with %v", code)
	case <-time.After(2 * stall):
	}
	if _, err := f.Fit(t.Context(), request); err != nil {
		t.Error(err)
	}
	if code := <-outcome; code != codes.ResourceExhausted {
		t.Errorf("the slow call ended with %v", code)
	}
}

func TestAClientThatNeverReadsBlocksNobody(t *testing.T) {
	f := start(t, Config{Limits: limits.Limits{MemoryBytes: 16 << 20}, Stall: 300 * time.Millisecond})
	request := fit(slices.Repeat([]*pb.Column{{Numbers: make([]float64, 30_000)}}, 10)...)
	deaf, err := f.Diagnose(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := deaf.Send(&pb.DiagnoseRequest{Table: request.GetTable()}); err != nil {
		t.Fatal(err)
	}
	eventually(t, "its message holds memory", f.overdrawn)
	if _, err := f.Fit(t.Context(), request); err != nil {
		t.Error(err)
	}
}

func TestUnreadRepliesHoldBackOnlyTheirOwnConnection(t *testing.T) {
	f := start(t, Config{Limits: limits.Limits{MemoryBytes: 17 << 20}, Wait: 100 * time.Millisecond, Stall: time.Hour})
	for replies := range int64(4) { // all that twice their share has room for
		unread, err := f.conn.NewStream(t.Context(), &grpc.StreamDesc{}, pb.RegressionService_Predict_FullMethodName)
		if err != nil {
			t.Fatal(err)
		}
		_ = unread.SendMsg(&pb.PredictRequest{})
		eventually(t, "the reply counts", func() bool { return f.guard.MessageBytes()>>20 == replies+1 })
	}
	large := fit(&pb.Column{Numbers: make([]float64, 1<<15)})
	_, tooLarge := f.Fit(t.Context(), large)
	_, tooMany := f.Predict(t.Context(), &pb.PredictRequest{})
	if rpcerr.Info(tooLarge).GetReason() != "BUSY" || rpcerr.Info(tooMany).GetReason() != "BUSY" {
		t.Errorf("a large request: %v; a large reply: %v", tooLarge, tooMany)
	}
	if code, message := f.post(t, bytes.NewReader(frame(0, marshal(t, large)))); code != codes.OK {
		t.Errorf("another connection: %s", message)
	}
	_ = f.conn.Close()
	eventually(t, "the replies are forgotten", func() bool {
		runtime.GC()
		return f.guard.MessageBytes() == 0
	})
}

func TestFirstRepliesAreBoundedAndStalledReadersMakeRoom(t *testing.T) {
	for _, compressor := range []string{"identity", "gzip"} {
		f := start(t, Config{Limits: limits.Limits{MemoryBytes: 17 << 20}, Stall: 300 * time.Millisecond})
		for i := range int64(10) {
			unread, err := f.dial(t).conn.NewStream(t.Context(), &grpc.StreamDesc{}, pb.RegressionService_Predict_FullMethodName, grpc.UseCompressor(compressor))
			if err != nil {
				t.Fatal(err)
			}
			_ = unread.SendMsg(&pb.PredictRequest{})
			_, _ = unread.Header() // comes with the reply, or its refusal
			if held := f.guard.MessageBytes() >> 20; held != min(i+1, 4) {
				t.Fatalf("%s: %d replies hold %d MiB", compressor, i+1, held)
			}
		}
		eventually(t, "a client that reads is answered", func() bool {
			_, err := f.Predict(t.Context(), &pb.PredictRequest{})
			return err == nil
		})
	}
}

func TestARequestThatNeverComesGivesUpItsSlot(t *testing.T) {
	f := start(t, Config{Calls: 1})
	silent, err := f.conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, pb.RegressionService_Fit_FullMethodName)
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "it has the slot", func() bool { return f.openCalls() == 1 })
	if _, err := f.Fit(t.Context(), fit()); err != nil {
		t.Error(err)
	}
	if err := silent.RecvMsg(&pb.FitResponse{}); rpcerr.Info(err).GetMetadata()["limit"] != "calls" {
		t.Errorf("the silent call: %v", err)
	}
}

func TestRepliesStopCountingOnceSent(t *testing.T) {
	f := start(t, Config{})
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	if reply, err := f.Predict(t.Context(), &pb.PredictRequest{}); len(reply.GetValues()) != 1<<17 {
		t.Fatal(err)
	}
	eventually(t, "the reply is forgotten", func() bool { return f.guard.MessageBytes() == 0 })
}

func TestOpenStreamsFromBothSides(t *testing.T) {
	f := start(t, Config{Limits: limits.Limits{OpenStreams: 3}})
	open := func(ctx context.Context) error {
		stream, err := f.Diagnose(ctx)
		if err != nil {
			return err
		}
		_ = stream.Send(&pb.DiagnoseRequest{Table: &pb.Table{Columns: []*pb.Column{{}}}})
		_, err = stream.Recv()
		return err
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range 3 {
		if err := open(ctx); err != nil {
			t.Fatal(err)
		}
	}
	if err := open(ctx); status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), limits.OpenStreams) {
		t.Errorf("the fourth stream: %v", err)
	}
	if _, err := f.Fit(t.Context(), fit()); err != nil {
		t.Errorf("idle streams kept a call out: %v", err)
	}
	cancel()
	eventually(t, "a stream is let in again", func() bool { return open(t.Context()) == nil })
}

func TestCallsFromBothSides(t *testing.T) {
	f := start(t, Config{Calls: 2})
	outcomes := make(chan error, 3)
	for range 3 {
		go func() {
			_, err := f.Fit(t.Context(), &pb.FitRequest{ModelId: "hang"})
			outcomes <- err
		}()
	}
	if err := <-outcomes; rpcerr.Info(err).GetMetadata()["limit"] != "calls" {
		t.Errorf("the third call: %v", err)
	}
	select {
	case err := <-outcomes:
		t.Errorf("a call within the limit: %v", err)
	case <-time.After(100 * time.Millisecond):
	}
}

func TestHeadersFromBothSides(t *testing.T) {
	f := start(t, Config{})
	for _, size := range []int{HeaderBytes - 1024, HeaderBytes} {
		_, err := f.Fit(metadata.AppendToOutgoingContext(t.Context(), "padding", strings.Repeat("x", size)), fit())
		if (err == nil) != (size < HeaderBytes) {
			t.Errorf("a header of %d bytes: %v", size, err)
		}
	}
}
