package server_test

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server"
	"example.com/gramian/server/servertest"
)

// collector takes OTLP in both of its protocols.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	exports chan *otlp.ExportTraceServiceRequest
}

func (c collector) Export(_ context.Context, r *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.exports <- r
	return &otlp.ExportTraceServiceResponse{}, nil
}

func (c collector) start(t *testing.T, protocol string) (url string) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if export := new(otlp.ExportTraceServiceRequest); r.URL.Path == "/v1/traces" && proto.Unmarshal(body, export) == nil {
			c.exports <- export
		}
	}))
	if protocol == "GRPC" {
		g := grpc.NewServer()
		otlp.RegisterTraceServiceServer(g, c)
		go func() { _ = g.Serve(s.Listener) }()
		t.Cleanup(g.Stop)
	} else {
		s.Start()
		t.Cleanup(s.Close)
	}
	return "http://" + s.Listener.Addr().String()
}

func TestTraces(t *testing.T) {
	const trace = "0af7651916cd43dd8448eb211c80319c"
	for _, protocol := range []string{"http/protobuf", "GRPC", "unheard-of"} {
		t.Run(protocol, func(t *testing.T) {
			c := collector{exports: make(chan *otlp.ExportTraceServiceRequest, 10)}
			t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", c.start(t, protocol))
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
			t.Setenv("OTEL_TRACES_EXPORTER", "console, OTLP")
			t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "no-equals-sign")
			t.Setenv("OTEL_SERVICE_NAME", "regressions")
			s := servertest.StartWith(t, server.Config{Trace: true, Access: server.Access{TokensFile: tokensFile(t)}})
			ctx := metadata.AppendToOutgoingContext(as(t, writer), "traceparent", "00-"+trace+"-b7ad6b7169203331-01")
			_, err := s.Client.Fit(ctx, line("m"))
			must(t, err)
			_, _ = s.Client.Fit(ctx, private())
			_, err = grpc_health_v1.NewHealthClient(s.Conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
			must(t, err)
			post(t, s, "Fit", toJSON(t, private()), "Authorization", "Bearer "+writer, "Traceparent", "00-"+trace+"-b7ad6b7169203331-01")
			post(t, s, "History", framed("{}"), "Content-Type", "application/connect+json", "Traceparent", "00-"+trace+"-b7ad6b7169203331-01")
			s.Stop() // exports what is left

			spans := 0
			for len(c.exports) > 0 {
				export := <-c.exports
				if text := export.String(); strings.Contains(text, "s3cret") || !strings.Contains(text, "regressions") {
					t.Errorf("the export is %s", text)
				}
				for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
					spans++
					if !slices.Contains([]string{methodPath + "Fit", methodPath + "History"}, "/"+span.GetName()) || hex.EncodeToString(span.GetTraceId()) != trace {
						t.Errorf("a span is %v", span)
					}
				}
			}
			if spans != 4 {
				t.Errorf("%d spans", spans)
			}
		})
	}
}
