package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/servertest"
)

var webProtocols = map[string][]connecthttp.Option{
	"Connect":          nil,
	"Connect in JSON":  {connecthttp.WithProtoJSON()},
	"gRPC-Web":         {connecthttp.WithGRPCWeb()},
	"gRPC-Web in JSON": {connecthttp.WithGRPCWeb(), connecthttp.WithProtoJSON()},
}

// A webClient is connect-go's client, with a token.
type webClient struct {
	*connect.Client
	token string
}

// dialWeb gives HTTP/2 a small window, so that the client takes no more than it reads.
func dialWeb(t *testing.T, s *servertest.Server, version int, token string, options ...connecthttp.Option) webClient {
	transport := &http.Transport{Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10}}
	transport.Protocols.SetHTTP1(version == 1)
	transport.Protocols.SetUnencryptedHTTP2(version == 2)
	t.Cleanup(transport.CloseIdleConnections)
	options = append(slices.Clone(options), connecthttp.WithReadMaxBytes(0))
	return webClient{connect.NewClient(connecthttp.NewTransport(&http.Client{Transport: transport}, "http://"+s.HTTPAddress, options...)), token}
}

func overEachWebProtocol(t *testing.T, s *servertest.Server, token string, test func(*testing.T, webClient)) {
	for name, options := range webProtocols {
		for version := 1; version <= 2; version++ {
			t.Run(fmt.Sprint(name, " over HTTP ", version), func(t *testing.T) { test(t, dialWeb(t, s, version, token, options...)) })
		}
	}
}

func (c webClient) withToken(ctx context.Context) context.Context {
	ctx, info := connect.NewClientContext(ctx)
	info.RequestHeader().Set("Authorization", "Bearer "+c.token)
	return ctx
}

func (c webClient) unary(ctx context.Context, method string, request, reply proto.Message) error {
	return c.CallUnary(c.withToken(ctx), connect.Spec{Procedure: methodPath + method}, request, reply)
}

func (c webClient) stream(ctx context.Context, t *testing.T, method string, request proto.Message) connect.ClientStream {
	stream, err := c.CallServerStream(c.withToken(ctx), connect.Spec{Procedure: methodPath + method, StreamType: connect.StreamTypeServer}, request)
	must(t, err)
	t.Cleanup(func() { _ = stream.Close() })
	return stream
}

// readHistory joins the messages that are left.
func readHistory(receive func(any) error) (all *pb.HistoryResponse, messages int, err error) {
	for all = new(pb.HistoryResponse); ; messages++ {
		var next pb.HistoryResponse
		if err := receive(&next); errors.Is(err, io.EOF) {
			return all, messages, nil
		} else if err != nil {
			return all, messages, err
		}
		proto.Merge(all, &next)
	}
}

// refusal is an error's code, its reason and any limit, as in "resource_exhausted BUSY open_streams".
func refusal(err error) string {
	refused, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return fmt.Sprint(err)
	}
	var info *errdetails.ErrorInfo
	for _, detail := range refused.Details() {
		m, _ := connectproto.UnmarshalErrorDetail(detail)
		info, _ = m.(*errdetails.ErrorInfo)
	}
	return strings.TrimSpace(fmt.Sprint(refused.Code(), " ", info.GetReason(), " ", info.GetMetadata()["limit"]))
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if got := refusal(err); got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestEachWebProtocolAnswersAsGRPCDoes(t *testing.T) {
	s := startWithTokens(t)
	_, err := s.Client.Fit(as(t, writer), longModel("long"))
	must(t, err)
	request := &pb.HistoryRequest{ModelId: "long", Fields: []string{"estimate", "std_error", "rows"}}
	direct, err := s.Client.History(as(t, reader), request)
	must(t, err)
	want, pages, err := readHistory(direct.RecvMsg)
	must(t, err)

	overEachWebProtocol(t, s, writer, func(t *testing.T, c webClient) {
		must(t, c.unary(t.Context(), "Fit", line("m"), new(pb.FitResponse)))
		var predicted pb.PredictResponse
		table := &pb.Table{Columns: []*pb.Column{{Name: "x", Numbers: append(slices.Repeat([]float64{10}, 5000), math.NaN())}}}
		must(t, c.unary(t.Context(), "Predict", &pb.PredictRequest{ModelId: "m", Table: table}, &predicted))
		if values := predicted.GetValues(); math.Abs(values[4999]-11) > 1e-12 || !math.IsNaN(values[5000]) {
			t.Errorf("the predictions end with %v", values[4999:])
		}
		must(t, c.unary(t.Context(), "DeleteModel", &pb.DeleteModelRequest{ModelId: "m"}, new(pb.DeleteModelResponse)))
		must(t, c.unary(t.Context(), "ListModels", new(pb.ListModelsRequest), new(pb.ListModelsResponse))) // of no bytes

		got, messages, err := readHistory(c.stream(t.Context(), t, "History", request).Receive)
		if err != nil || messages != pages || pages < 2 || !proto.Equal(got, want) {
			t.Errorf("the history differs: %d messages for %d, and %v", messages, pages, err)
		}

		expectRefusal(t, c.unary(t.Context(), "GetModel", &pb.GetModelRequest{ModelId: "m"}, new(pb.GetModelResponse)), "not_found MODEL_NOT_FOUND")
		_, _, err = readHistory(c.stream(t.Context(), t, "History", &pb.HistoryRequest{ModelId: "m"}).Receive)
		expectRefusal(t, err, "not_found MODEL_NOT_FOUND")
		_, _, err = readHistory(c.stream(t.Context(), t, "FitStream", new(pb.FitStreamRequest)).Receive)
		expectRefusal(t, err, "unimplemented BAD_REQUEST")
		for token, want := range map[string]string{"": "unauthenticated BAD_TOKEN", teamWriter: "permission_denied NOT_ALLOWED"} {
			_, _, err = readHistory(webClient{c.Client, token}.stream(t.Context(), t, "History", request).Receive)
			expectRefusal(t, err, want)
		}
	})

	_, page := get(t.Context(), http.DefaultClient, "http://"+serveAdmin(t, s)+"/metrics", reader)
	for _, line := range []string{
		`handled_total{grpc_code="OK",grpc_method="History".*} 9`,
		`handled_total{grpc_code="Unauthenticated",grpc_method="History".*} 8`,
		fmt.Sprint(`msg_sent_total{grpc_method="History".*} `, 9*pages),
	} {
		if !regexp.MustCompile(line + "\n").MatchString(page) {
			t.Errorf("the metrics lack %s", line)
		}
	}
}

func framed(message string) string {
	return fmt.Sprintf("\x00%s%s", []byte{byte(len(message) >> 24), byte(len(message) >> 16), byte(len(message) >> 8), byte(len(message))}, message)
}

func TestFramedBodiesFromBothSides(t *testing.T) {
	const limit = 100_000
	s := servertest.StartWith(t, server.Config{Limits: limits.Limits{MessageBytes: limit, MemoryBytes: 16 << 20}})
	padded := func(size int) string { return framed(strings.Repeat(" ", size-16) + `{"model_id":"m"}`) }
	for body, want := range map[string]string{
		padded(16):                  "MODEL_NOT_FOUND",
		padded(16<<10 + 1):          "MODEL_NOT_FOUND",
		padded(limit):               "MODEL_NOT_FOUND",
		padded(limit + 1):           "OVER_LIMIT",
		"":                          "exactly one message",
		`{"model_id":"m"}`:          "exactly one message",
		padded(16)[:20]:             "exactly one message",
		padded(16) + padded(16):     "exactly one message",
		"\x01" + padded(16)[1:]:     "not compressed",
		"\x00\xff\xff\xff\xff{}":    "exactly one message",
		framed(`{"model": "typo"}`): "unknown field",
	} {
		for name, reader := range map[string]io.Reader{"of known length": strings.NewReader(body), "in chunks": io.MultiReader(strings.NewReader(body))} {
			a := send(t, http.DefaultClient, http.MethodPost, "http://"+s.HTTPAddress+methodPath+"History", reader, "Content-Type", "application/connect+json")
			if !strings.Contains(a.body, want) {
				t.Errorf("%.20q, %d bytes %s: %q", body, len(body), name, a.body)
			}
		}
	}
}

func TestBinaryRequestsAreInspectedBeforeTheyAreDecoded(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Limits: limits.Limits{MessageBytes: 1 << 20}})
	flood := &pb.FitRequest{Table: &pb.Table{Columns: slices.Repeat([]*pb.Column{{}}, 100_000)}}
	large := &pb.FitRequest{ModelId: strings.Repeat("x", 1<<20)}
	for _, protocol := range []string{"Connect", "gRPC-Web"} {
		c := dialWeb(t, s, 2, "", webProtocols[protocol]...)
		if err := c.unary(t.Context(), "Fit", flood, new(pb.FitResponse)); !strings.Contains(fmt.Sprint(err), "no empty entries") {
			t.Errorf("a flood of empty columns over %s: %v", protocol, err)
		}
		expectRefusal(t, c.unary(t.Context(), "Fit", large, new(pb.FitResponse)), "resource_exhausted OVER_LIMIT message_bytes")
	}
}

// pausedHistory returns a stream of which only the first message has been read.
func pausedHistory(t *testing.T, c webClient) connect.ClientStream {
	stream := c.stream(t.Context(), t, "History", &pb.HistoryRequest{ModelId: "team-a"})
	must(t, stream.Receive(new(pb.HistoryResponse)))
	return stream
}

func TestAPausedStreamOverHTTPHoldsItsSlotUntilItsTokenGoes(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Access: server.Access{TokensFile: tokensFile(t)}, Limits: limits.Limits{OpenStreams: 1}})
	_, err := s.Client.Fit(as(t, writer), longModel("team-a"))
	must(t, err)
	for _, protocol := range []string{"Connect", "gRPC-Web"} {
		reloadTokens(t, s, reader+" read")
		paused := pausedHistory(t, dialWeb(t, s, 2, reader, webProtocols[protocol]...))
		overGRPC := func() error {
			return call(as(t, "renewed"), s, methodPath+"History", &pb.HistoryRequest{ModelId: "team-a", EndTime: new(1.0)})
		}
		if err := overGRPC(); !strings.Contains(fmt.Sprint(err), limits.OpenStreams) {
			t.Errorf("beside the paused stream: %v", err)
		}
		reloadTokens(t, s, "")
		for overGRPC() != nil { // the slot is free before the client has read any more
			time.Sleep(time.Millisecond)
		}
		_, messages, err := readHistory(paused.Receive)
		expectRefusal(t, err, "unauthenticated BAD_TOKEN")
		if messages > 1 {
			t.Errorf("%d more messages came", messages)
		}
	}
}

func TestASlowReaderOverHTTPLosesItsMemoryToOthers(t *testing.T) {
	s := servertest.Start(t)
	_, err := s.Client.Fit(t.Context(), longModel("team-a"))
	must(t, err)
	s.Stop()
	s.Config.Limits.MemoryBytes, s.Config.MessageStall = 20<<20, 20*time.Millisecond // too little for two histories at once
	s.Resume()
	paused := pausedHistory(t, dialWeb(t, s, 2, ""))
	_, _, err = readHistory(dialWeb(t, s, 1, "").stream(t.Context(), t, "History", &pb.HistoryRequest{ModelId: "team-a", EndTime: new(9.0)}).Receive)
	must(t, err)
	_, _, err = readHistory(paused.Receive)
	expectRefusal(t, err, "resource_exhausted BUSY memory_bytes")
}

// postRaw writes a request whose body may stop short of its length.
func postRaw(conn net.Conn, method, headers string, length int, body string) {
	_, _ = fmt.Fprintf(conn, "POST %s%s HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: %d\r\n\r\n%s", methodPath, method, headers, length, body) // a failure shows in the reply
}

func readRaw(t *testing.T, replies *bufio.Reader) string {
	response, err := http.ReadResponse(replies, nil)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.Header, string(body), err)
}

func TestAPausedReaderOverHTTP1(t *testing.T) {
	const finished, expired, dropped = "\x02\x00\x00\x00\x02{}", "deadline_exceeded", "unexpected EOF"
	onAFakeClock(t, (*server.Server).ServeJSON, func(t *testing.T, conn net.Conn) {
		replies, fit := bufio.NewReader(conn), toJSON(t, longModel("m"))
		postRaw(conn, "Fit", "Content-Type: application/json", len(fit), fit)
		readRaw(t, replies)
		for _, c := range []struct {
			timeout string
			pause   time.Duration
			want    string
		}{
			{"", time.Hour, finished},
			{"\r\nConnect-Timeout-Ms: 1000", 50 * time.Second, expired},
			{"", time.Hour, finished},
			{"\r\nConnect-Timeout-Ms: 1000", 52 * time.Second, dropped},
		} {
			synctest.Wait() // bufconn may apply the deadline that ends one request's read to the next request
			request := framed(`{"model_id": "m", "end_time": 4000}`)
			postRaw(conn, "History", "Content-Type: application/connect+json"+c.timeout, len(request), request)
			time.Sleep(c.pause)
			if reply := readRaw(t, replies); !strings.Contains(reply, c.want) {
				t.Errorf("after %v the reply ends with %q", c.pause, reply[max(0, len(reply)-200):])
			}
		}
	})
}

func TestADeadlineEndsTheWaitForABody(t *testing.T) {
	for method, headers := range map[string]string{
		"History":    "Content-Type: application/connect+proto\r\nConnect-Timeout-Ms: 1000",
		"ListModels": "Content-Type: application/grpc-web\r\nGrpc-Timeout: 1S",
	} {
		onAFakeClock(t, (*server.Server).ServeJSON, func(t *testing.T, conn net.Conn) {
			start := time.Now()
			postRaw(conn, method, headers, 5, "\x00")
			reply := readRaw(t, bufio.NewReader(conn))
			if took := time.Since(start); took > 2*time.Second || !regexp.MustCompile(`deadline_exceeded|Grpc-Status:\[4]`).MatchString(reply) {
				t.Errorf("%s got %q after %v", method, reply, took)
			}
		})
	}
}
