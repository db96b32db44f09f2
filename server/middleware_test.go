package server

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	pb "example.com/gramian/gen/go/gramian/v1"
)

type panicking struct {
	pb.UnimplementedRegressionServiceServer
}

func (panicking) Fit(_ context.Context, r *pb.FitRequest) (*pb.FitResponse, error) {
	panic(r.GetModelId())
}

func TestAPanicShowsNeitherItsValueNorTheStack(t *testing.T) {
	var log bytes.Buffer
	s := &Server{logger: slog.New(slog.NewTextHandler(&log, nil)), metrics: newMetrics(nil, nil, nil)}
	g := grpc.NewServer(s.middleware()...)
	pb.RegisterRegressionServiceServer(g, panicking{})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = g.Serve(l) }()
	conn, err := grpc.NewClient(l.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, err = pb.NewRegressionServiceClient(conn).Fit(t.Context(), &pb.FitRequest{ModelId: "s3cret"})
	g.GracefulStop()
	if status.Code(err) != codes.Internal || strings.Contains(err.Error(), "s3cret") || strings.Contains(err.Error(), "panicking") {
		t.Errorf("the caller was told: %v", err)
	}
	got := log.String()
	if strings.Contains(got, "s3cret") || strings.Contains(got, "goroutine") ||
		!strings.Contains(got, "panicking.Fit:") || !strings.Contains(got, "grpc.code=Internal") {
		t.Errorf("the log is:\n%s", got)
	}
}

func TestNothingIsTracedUnasked(t *testing.T) {
	for _, env := range []string{
		"", "OTEL_SERVICE_NAME=x", "OTEL_TRACES_EXPORTER=console",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:0 OTEL_TRACES_EXPORTER=None",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:0 OTEL_SDK_DISABLED=true",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:0 OTEL_TRACES_EXPORTER=none",
	} {
		t.Run(env, func(t *testing.T) {
			for _, name := range []string{"OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"} {
				t.Setenv(name, "")
			}
			for setting := range strings.FieldsSeq(env) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			if tracer, err := newTracer(t.Context(), slog.Default()); tracer != nil || err != nil {
				t.Error(tracer, err)
			}
		})
	}
}
