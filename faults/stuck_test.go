//go:build faults && linux

package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
)

const methodPath = "/gramian.v1.RegressionService/"

// stall opens a call on a connection of its own, and sends it encoded messages.
// Its client reads nothing until it is asked to.
func (p *process) stall(ctx context.Context, method string, messages ...[]byte) grpc.ClientStream {
	conn, err := grpc.NewClient(p.address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(64<<10), grpc.WithDefaultCallOptions(asBytes, grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	must(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close() })
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, methodPath+method)
	must(p.t, err)
	for _, message := range messages {
		_ = stream.SendMsg(message) // a refusal is as good as an answer
	}
	return stream
}

// wave is how many calls come at once. Many more would be refused the memory to
// compute in, and so leave no replies.
const wave = 20

// leaveUnread makes so many calls, and returns when each has a reply or a refusal.
func (p *process) leaveUnread(calls int, method string, request proto.Message) {
	message := encode(p.t, request)
	for range calls / wave {
		var answered sync.WaitGroup
		for range wave {
			stream := p.stall(p.t.Context(), method, message)
			answered.Go(func() {
				_ = stream.CloseSend()
				_, _ = stream.Header()
			})
		}
		answered.Wait()
	}
}

// served makes a call and reads its replies, again for as long as the server says that it is busy.
func (p *process) served(method string, request proto.Message) {
	p.t.Helper()
	message := encode(p.t, request)
	eventually(p.t, method+" is served", func() bool {
		err := exchange(p.t.Context(), p.Conn(), methodPath+method, message, 1)
		if stubReason(err) != client.ReasonBusy {
			must(p.t, err)
		}
		return err == nil
	})
}

func storeModel(ctx context.Context, t *testing.T, rpc pb.RegressionServiceClient, id string, spec *pb.ModelSpec, table *pb.Table) {
	t.Helper()
	_, err := rpc.Fit(ctx, &pb.FitRequest{ModelId: id, Spec: spec, Table: table, OmitSummaries: true})
	must(t, err)
}

// with adds a column to a table.
func with(table *pb.Table, column *pb.Column) *pb.Table {
	table.Columns = append(table.Columns, column)
	return table
}

// cycle counts from 0 to period-1, again and again.
func cycle(name string, rows, period int) *pb.Column {
	values := make([]float64, rows)
	for i := range values {
		values[i] = float64(i % period)
	}
	return client.Numbers(name, values)
}

var (
	allColumns     = &pb.ModelSpec{Formula: "y ~ ."}
	withCovariance = &pb.ModelSpec{Formula: "y ~ .", Options: &pb.Options{CovarianceMatrix: new(true)}}
	byStep         = &pb.ModelSpec{Formula: "y ~ .", Time: &pb.Time{Column: "t", Step: 1}}
	byGroup        = &pb.ModelSpec{Formula: "y ~ .", GroupBy: []string{"g"}}
)

// storeLong stores the model "long", whose history and export take about 20 MiB each.
func storeLong(ctx context.Context, t *testing.T, rpc pb.RegressionServiceClient) {
	storeModel(ctx, t, rpc, "long", byStep, with(wide(20, 24_000), cycle("t", 24_000, 8000)))
}

func TestCrowdsThatNeverRead(t *testing.T) {
	// Each group's summary repeats the name, which makes a large reply at no cost.
	contrast := &pb.Contrast{Name: strings.Repeat("n", 500_000), Expression: "x1"}
	longName := &pb.ModelSpec{Formula: "y ~ x1", GroupBy: []string{"g"}, Options: &pb.Options{Contrasts: []*pb.Contrast{contrast}}}
	for name, crowd := range map[string]struct {
		method  string
		request proto.Message
		calls   int
	}{
		"large predictions": {"Predict", &pb.PredictRequest{ModelId: watchedModel, Table: wide(1, 500_000), Interval: pb.Interval_INTERVAL_PREDICTION}, 100},
		"covariances":       {"Summarize", &pb.SummarizeRequest{ModelId: "wide"}, 600},
		"fits":              {"Fit", &pb.FitRequest{Spec: longName, Table: with(wide(1, 100), cycle("g", 100, 20))}, 200},
		"histories":         {"History", &pb.HistoryRequest{ModelId: "long"}, 60},
		"exports":           {"ExportModel", &pb.ExportModelRequest{ModelId: "wide"}, 1000},
		"diagnoses":         {"Diagnose", &pb.DiagnoseRequest{ModelId: watchedModel, Table: wide(1, 200_000)}, 100},
	} {
		t.Run(name, func(t *testing.T) {
			p, rpc := serveWatched(t, newStore(t))
			storeModel(t.Context(), t, rpc, "wide", withCovariance, wide(600, 700))
			storeLong(t.Context(), t, rpc)
			p.leaveUnread(crowd.calls, crowd.method, crowd.request)
			p.served(crowd.method, crowd.request)
		})
	}
}

// serveHTTP is serveWatched with an address for JSON.
func serveHTTP(t *testing.T) (p *process, rpc pb.RegressionServiceClient, address string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	address = free.Addr().String()
	p, rpc = serveWatched(t, newStore(t), "--http-listen", address)
	return p, rpc, address
}

// startPost sends a request's headers, and as much of its body as it is given.
func startPost(t *testing.T, address, method, body string, size int, headers string) *bufio.Reader {
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n%s",
		methodPath+method, size, headers, body)
	must(t, err)
	return bufio.NewReader(conn)
}

func post(t *testing.T, address, method, body string) (status int) {
	response, err := http.Post("http://"+address+methodPath+method, "application/json", strings.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	must(t, err)
	return response.StatusCode
}

func TestCrowdsThatNeverReadOverHTTP(t *testing.T) {
	const body = `{"model_id": "wide"}`
	_, rpc, address := serveHTTP(t)
	storeModel(t.Context(), t, rpc, "wide", withCovariance, wide(600, 700))
	for range 300 / wave {
		var replies []*bufio.Reader
		for range wave {
			replies = append(replies, startPost(t, address, "Summarize", body, len(body), ""))
		}
		for _, reply := range replies {
			_, _ = reply.Peek(1) // a closed connection is an answer too
		}
	}
	eventually(t, "a client that reads is served", func() bool { return post(t, address, "Summarize", body) == http.StatusOK })
}

func TestRequestsThatStopHalfwayKeepNobodyOut(t *testing.T) {
	const calls = server.DefaultCalls + 100
	check := func(t *testing.T, rpc pb.RegressionServiceClient, address string) {
		must(t, predictOneRow(t.Context(), rpc))
		if status := post(t, address, "ListModels", "{}"); status != http.StatusOK {
			t.Errorf("a call over HTTP: %d", status)
		}
	}
	t.Run("over HTTP", func(t *testing.T) {
		_, rpc, address := serveHTTP(t)
		for range calls {
			// The server answers this header once the call has its slot.
			_, err := startPost(t, address, "Predict", `{"model_id": `, 1000, "Expect: 100-continue\r\n").Peek(1)
			must(t, err)
		}
		check(t, rpc, address)
	})
	t.Run("over gRPC", func(t *testing.T) {
		p, rpc, address := serveHTTP(t)
		ended := make(chan error, calls)
		for range calls {
			stream, err := p.Conn().NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, methodPath+"Predict")
			must(t, err)
			go func() { ended <- stream.RecvMsg(&pb.PredictResponse{}) }()
		}
		must(t, refusedBy("calls", <-ended))
		check(t, rpc, address)
	})
}

func TestCrowdsOfPausedHistoriesLetAnotherThrough(t *testing.T) {
	p, rpc := serveWatched(t, newStore(t))
	storeLong(t.Context(), t, rpc)
	request := encode(t, &pb.HistoryRequest{ModelId: "long"})
	for range 12 {
		paused := p.stall(t.Context(), "History", request)
		must(t, paused.CloseSend())
		must(t, paused.RecvMsg(&pb.HistoryResponse{}))
	}
	must(t, exchange(t.Context(), p.Conn(), methodPath+"History", request, 1))
}

// largeFit needs most of the memory for work.
func largeFit() *pb.FitRequest {
	return &pb.FitRequest{ModelId: "large", Spec: byGroup, Table: with(wide(60, 3000), ids("g", 3000)), OmitSummaries: true}
}

func TestCrowdsOfPausedLogisticFitsStopNobodyAndFinish(t *testing.T) {
	p, rpc := serveWatched(t, newStore(t))
	table := wide(15, 1<<13) // 1 MiB
	table.Columns[0] = cycle("y", 1<<13, 2)
	message := encode(t, &pb.FitStreamRequest{Spec: &pb.ModelSpec{Formula: "y ~ .", Loss: pb.Loss_LOSS_LOGISTIC}, Table: table})
	var paused []grpc.ClientStream
	for range 3 {
		paused = append(paused, p.stall(t.Context(), "FitStream", slices.Repeat([][]byte{message}, 150)...))
	}
	_, err := rpc.Fit(t.Context(), largeFit())
	must(t, err)
	for _, stream := range paused {
		var reply pb.FitStreamResponse
		must(t, stream.CloseSend())
		if err := stream.RecvMsg(&reply); reply.GetRows() != 150<<13 {
			t.Errorf("a fit that went on has %d rows: %v", reply.GetRows(), err)
		}
	}
}

// awaitQuiet returns once the server has done what it can of the calls that it has.
func (p *process) awaitQuiet() {
	const second = 100 // in ticks
	ticks := func() (total int) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.cmd.Process.Pid))
		must(p.t, err)
		for _, field := range strings.Fields(string(stat))[13:15] { // user and system time
			n, err := strconv.Atoi(field)
			must(p.t, err)
			total += n
		}
		return total
	}
	eventually(p.t, "the server is quiet", func() bool {
		before := ticks()
		time.Sleep(2 * time.Second)
		return ticks()-before < second/4 // the one-row predictions take a little
	})
}

func TestCrowdsOfPausedSendersStopNobody(t *testing.T) {
	groups := with(wide(60, 1000), ids("g", 1000))
	for name, crowd := range map[string]struct {
		method  string
		request func(exported []byte) proto.Message
		calls   int
	}{
		"grouped fits": {"FitStream", func([]byte) proto.Message { return &pb.FitStreamRequest{Spec: byGroup, Table: groups} }, 10},
		"feeds":        {"PartialFit", func([]byte) proto.Message { return &pb.PartialFitRequest{ModelId: "wide", Table: wide(600, 200)} }, 300},
		"diagnoses":    {"Diagnose", func([]byte) proto.Message { return &pb.DiagnoseRequest{ModelId: "wide", Table: wide(600, 1)} }, 100},
		"imports":      {"ImportModel", func(exported []byte) proto.Message { return &pb.ImportModelRequest{ModelId: "copy", Data: exported} }, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			p, rpc := serveWatched(t, newStore(t))
			storeModel(t.Context(), t, rpc, "wide", allColumns, wide(600, 700))
			export, err := rpc.ExportModel(t.Context(), &pb.ExportModelRequest{ModelId: "wide"})
			must(t, err)
			start, err := export.Recv()
			must(t, err)
			message := encode(t, crowd.request(start.GetData()))
			for range crowd.calls {
				p.stall(t.Context(), crowd.method, message)
			}
			p.awaitQuiet()
			_, err = rpc.Fit(t.Context(), largeFit())
			must(t, err)
		})
	}
}
