package server_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/servertest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func line(id string) *pb.FitRequest {
	return &pb.FitRequest{ModelId: id, Spec: &pb.ModelSpec{Formula: "y ~ x"},
		Table: client.Table(client.Numbers("x", []float64{1, 2, 3, 4}), client.Numbers("y", []float64{1, 3, 2, 5}))}
}

// private is a request whose refusal quotes a value of its rows.
func private() *pb.FitRequest {
	request := line("")
	request.Table.Columns[1] = client.Strings("y", []string{"s3cret-row", "b", "c", "d"})
	return request
}

func TestLogsHoldNoTokensOrRows(t *testing.T) {
	for level, lines := range map[slog.Level]int{slog.LevelDebug: 3, slog.LevelInfo: 2} {
		var log bytes.Buffer
		s := servertest.StartWith(t, server.Config{
			Access: server.Access{TokensFile: tokensFile(t)},
			Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: level})),
		})
		_, err := s.Client.Fit(as(t, writer), line("m"))
		must(t, err)
		_, _ = s.Client.Fit(as(t, "s3cret-guess"), line("m"))
		if _, err = s.Client.Fit(as(t, writer), private()); !strings.Contains(status.Convert(err).Message(), "s3cret-row") {
			t.Fatalf("the refusal quotes no value, so the test proves nothing: %v", err)
		}
		s.Stop()
		if got := log.String(); strings.Contains(got, "s3cret") || strings.Count(got, "finished call") != lines ||
			!strings.Contains(got, "grpc.code=Unauthenticated reason=BAD_TOKEN") || !strings.Contains(got, "grpc.code=InvalidArgument reason=BAD_") {
			t.Errorf("at level %v:\n%s", level, got)
		}
	}
}

func TestANameWithoutItsSpaceIsWarnedOf(t *testing.T) {
	var log bytes.Buffer
	file := filepath.Join(t.TempDir(), "tokens")
	must(t, os.WriteFile(file, []byte("etl: s3cret:1 write\nnightly:s3cret write\ns3cret: write\n"), 0o600))
	s := servertest.StartWith(t, server.Config{Access: server.Access{TokensFile: file}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	_, err := s.Client.Fit(as(t, "nightly:s3cret"), line("m"))
	must(t, err)
	s.Stop()
	if got := log.String(); strings.Count(got, "has a colon") != 1 || !strings.Contains(got, "line=2") || strings.Contains(got, "s3cret") {
		t.Errorf("the log is:\n%s", got)
	}
}

func TestABadMessageEndsAStreamAfterTheEarlierAcknowledgements(t *testing.T) {
	stream, err := servertest.Start(t).Client.PartialFit(t.Context())
	must(t, err)
	for range 20 {
		must(t, stream.Send(&pb.PartialFitRequest{ModelId: "m", Spec: line("").GetSpec(), Table: line("").GetTable()}))
	}
	latin1 := &pb.PartialFitRequest{}
	latin1.ProtoReflect().SetUnknown([]byte("\x1a\x04caf\xe9"))
	must(t, stream.Send(latin1))
	for range 20 {
		_, err := stream.Recv()
		must(t, err)
	}
	if _, err := stream.Recv(); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "batch_id is not valid UTF-8") {
		t.Error(err)
	}
}

func TestAnErrorAboutALongNameFitsInTheTrailers(t *testing.T) {
	// gRPC's C and Java cores accept this much.
	conn, err := grpc.NewClient(servertest.Start(t).Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithMaxHeaderListSize(8<<10))
	must(t, err)
	defer conn.Close()
	for _, letter := range []string{"y", "é", "列"} {
		name, request := strings.Repeat(letter, 3000), line("")
		request.Spec.Formula = "`" + name + "` ~ x"
		request.Table.Columns[1] = client.Numbers(name, []float64{1, 2, math.Inf(1), 4})
		_, err := pb.NewRegressionServiceClient(conn).Fit(t.Context(), request)
		if info := rpcerr.Info(err); info.GetReason() != "BAD_VALUE" || !strings.HasPrefix(info.GetMetadata()["column"], letter) {
			t.Errorf("%s: %.200v", letter, err)
		}
	}
}

func TestShutdownEndsEveryKindOfOpenStream(t *testing.T) {
	s := servertest.Start(t)
	_, err := s.Client.Fit(t.Context(), line("m"))
	must(t, err)
	streams := map[string]grpc.ClientStream{}
	for _, method := range []string{
		pb.RegressionService_FitStream_FullMethodName, pb.RegressionService_PartialFit_FullMethodName,
		pb.RegressionService_Diagnose_FullMethodName, pb.RegressionService_ImportModel_FullMethodName,
		grpc_reflection_v1.ServerReflection_ServerReflectionInfo_FullMethodName,
	} {
		streams[method], err = s.Conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		must(t, err)
	}
	watch, err := grpc_health_v1.NewHealthClient(s.Conn).Watch(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	must(t, err)
	if reply, err := watch.Recv(); reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		t.Fatal(reply, err)
	}
	streams["watch"] = watch

	s.Stop() // fails the test if a stream holds it up
	for name, stream := range streams {
		var err error
		for err == nil {
			err = stream.RecvMsg(&grpc_health_v1.HealthCheckResponse{})
		}
		if status.Code(err) != codes.Unavailable {
			t.Errorf("%s: %v", name, err)
		}
	}
	s.Resume()
	_, err = s.Client.GetModel(t.Context(), &pb.GetModelRequest{ModelId: "m"}, grpc.WaitForReady(true))
	must(t, err)
}

func serveAdmin(t *testing.T, s *servertest.Server) string {
	l, err := s.Config.Access.Listen("127.0.0.1:0")
	must(t, err)
	go func() { _ = s.ServeAdmin(l) }()
	return server.Target(l)
}

func get(ctx context.Context, c *http.Client, url, token string) (code int, body string) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := c.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestMetrics(t *testing.T) {
	s := servertest.Start(t)
	_, err := s.Client.Fit(t.Context(), line("m"))
	must(t, err)
	_, _ = s.Client.Fit(t.Context(), line("m"))
	_, err = s.Client.Predict(t.Context(), &pb.PredictRequest{ModelId: "m", Table: client.Table(client.Numbers("x", []float64{1, math.NaN(), math.NaN()}))})
	must(t, err)
	_, page := get(t.Context(), http.DefaultClient, "http://"+serveAdmin(t, s)+"/metrics", "")
	const fits = `grpc_method="Fit",grpc_service="gramian.v1.RegressionService",grpc_type="unary"}`
	for _, want := range []string{
		"gramian_rows_total 4\n", "gramian_batches_total 1\n", "gramian_commit_seconds_count ", "gramian_solve_seconds_count 1\n",
		"gramian_predicted_rows_total 3\n", `gramian_unanswered_rows_total{reason="MISSING_VALUE"} 2`, `gramian_unanswered_rows_total{reason="UNKNOWN_GROUP"} 0`,
		"gramian_store_up 1\n", "gramian_message_bytes 0\n", "go_goroutines ",
		`grpc_server_handled_total{grpc_code="OK",` + fits + " 1\n",
		`grpc_server_handled_total{grpc_code="AlreadyExists",` + fits + " 1\n",
		`grpc_server_handling_seconds_count{` + fits + " 2\n",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no %q", want)
		}
	}
}

func TestTheAdminPagesNeedTheSameCredentials(t *testing.T) {
	c := servertest.NewCertificates(t)
	s := servertest.StartWith(t, server.Config{Access: server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, TokensFile: tokensFile(t)}})
	address := serveAdmin(t, s)
	browser := httpsClient(t, c.CA, "", "")
	for _, test := range []struct {
		path, token string
		want        int
	}{
		{"/healthz", "", 200},
		{"/metrics", "", 401}, {"/metrics", "guess", 401}, {"/metrics", reader, 200},
		{"/debug/pprof/heap", "", 401}, {"/debug/pprof/heap", reader, 403}, {"/debug/pprof/heap", teamWriter, 403},
		{"/debug/pprof/heap", writer, 200}, {"/debug/pprof/cmdline", writer, 404},
	} {
		if code, body := get(t.Context(), browser, "https://"+address+test.path, test.token); code != test.want {
			t.Errorf("%+v: %d %.100s", test, code, body)
		}
	}
	if code, _ := get(t.Context(), browser, "http://"+address+"/metrics", reader); code == 200 {
		t.Error("the metrics are served without TLS")
	}
}

func TestAKubeletProbesWithoutACertificate(t *testing.T) {
	c := servertest.NewCertificates(t)
	s := servertest.StartWith(t, server.Config{Access: server.Access{CertFile: c.ServerCert, KeyFile: c.ServerKey, ClientCAFile: c.CA}})
	admin := "https://" + serveAdmin(t, s)
	kubelet, member := httpsClient(t, c.CA, "", ""), httpsClient(t, c.CA, c.ClientCert, c.ClientKey)
	for path, want := range map[string]int{"/livez": 200, "/healthz": 200, "/metrics": 403, "/debug/pprof/heap": 403} {
		if code, body := get(t.Context(), kubelet, admin+path, ""); code != want {
			t.Errorf("%s without a certificate: %d %.100s", path, code, body)
		}
		if code, body := get(t.Context(), member, admin+path, ""); code != 200 {
			t.Errorf("%s with one: %d %.100s", path, code, body)
		}
	}
	other := servertest.NewCertificates(t)
	if code, _ := get(t.Context(), httpsClient(t, c.CA, other.ClientCert, other.ClientKey), admin+"/metrics", ""); code == 200 {
		t.Error("a stranger's certificate got the metrics")
	}
}

func TestReflectionHasTheComments(t *testing.T) {
	stream, err := grpc_reflection_v1.NewServerReflectionClient(servertest.Start(t).Conn).ServerReflectionInfo(t.Context())
	must(t, err)
	for symbol, want := range map[string]string{
		"gramian.v1.RegressionService": "Answers every row of a table",
		"grpc.health.v1.Health":        "HealthCheckRequest",
	} {
		must(t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
			MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: symbol},
		}))
		reply, err := stream.Recv()
		must(t, err)
		if !bytes.Contains(bytes.Join(reply.GetFileDescriptorResponse().GetFileDescriptorProto(), nil), []byte(want)) {
			t.Errorf("the file of %s has no %q: %v", symbol, want, reply.GetErrorResponse())
		}
	}
}

func TestConnectionsFromBothSides(t *testing.T) {
	s := servertest.StartWith(t, server.Config{Connections: 2})
	// A gRPC server speaks first.
	connect := func() (net.Conn, error) {
		conn, err := net.Dial("tcp", s.Address)
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		_, err = conn.Read(make([]byte, 1))
		return conn, err
	}
	first, err := connect()
	must(t, err)
	_, err = connect()
	must(t, err)
	if _, err := connect(); !errors.Is(err, io.EOF) {
		t.Errorf("the third connection: %v", err)
	}
	if _, page := get(t.Context(), http.DefaultClient, "http://"+serveAdmin(t, s)+"/metrics", ""); !strings.Contains(page, "gramian_refused_connections_total 1\n") {
		t.Error("the refusal is not in the metrics")
	}
	must(t, first.Close())
	_, err = s.Client.ListModels(t.Context(), &pb.ListModelsRequest{}, grpc.WaitForReady(true))
	must(t, err)
}

// BenchmarkCall sets a one-row Predict beside the cheapest call there is.
func BenchmarkCall(b *testing.B) {
	s := servertest.StartWith(b, server.Config{Logger: slog.New(slog.NewTextHandler(io.Discard, nil))})
	_, err := s.Client.Fit(b.Context(), line("m"))
	must(b, err)
	b.Run("health", func(b *testing.B) {
		for health := grpc_health_v1.NewHealthClient(s.Conn); b.Loop(); {
			_, err := health.Check(b.Context(), &grpc_health_v1.HealthCheckRequest{})
			must(b, err)
		}
	})
	b.Run("predict", func(b *testing.B) {
		for request := (&pb.PredictRequest{ModelId: "m", Table: client.Table(client.Numbers("x", []float64{5}))}); b.Loop(); {
			_, err := s.Client.Predict(b.Context(), request)
			must(b, err)
		}
	})
	b.Run("predict over HTTP", func(b *testing.B) {
		for b.Loop() {
			if a := post(b, s, "Predict", `{"model_id": "m", "table": {"columns": [{"name": "x", "numbers": [5]}]}}`); a.status != 200 {
				b.Fatal(a)
			}
		}
	})
}
