package server

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	middleware "github.com/grpc-ecosystem/go-grpc-middleware/v2"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc"
	"go.opentelemetry.io/contrib/instrumentation/google.golang.org/grpc/otelgrpc/filters"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// newTracer returns nil unless a variable names an exporter or an endpoint.
// The SDK's own default, to export to localhost, would dial where nobody asked.
//
// OpenTelemetry's specification has a value read in any letter case, and one
// that is not known logged and ignored.
func newTracer(ctx context.Context, logger *slog.Logger) (*sdktrace.TracerProvider, error) {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || !wantsOTLP(logger) {
		return nil, nil
	}
	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "gramian")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		logger.Warn("ignoring part of OTEL_RESOURCE_ATTRIBUTES", "error", err)
	}
	const usual = "http/protobuf"
	protocol := cmp.Or(strings.ToLower(strings.TrimSpace(otlpSetting("PROTOCOL"))), usual)
	if !slices.Contains([]string{usual, "http/json", "grpc"}, protocol) {
		logger.Warn("ignoring OTEL_EXPORTER_OTLP_PROTOCOL, which can be http/protobuf, http/json or grpc", "value", protocol)
		protocol = usual
	}
	var exporter sdktrace.SpanExporter
	if protocol == "grpc" {
		exporter, err = otlptracegrpc.New(ctx)
	} else {
		exporter, err = otlptracehttp.New(ctx) // it reads the variable too, for the encoding
	}
	if err != nil {
		return nil, err
	}
	logger.Info("exporting traces", "protocol", protocol)
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(described)), nil
}

func wantsOTLP(logger *slog.Logger) bool {
	wanted := otlpSetting("ENDPOINT") != ""
	for name := range strings.SplitSeq(strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")), ",") {
		name = strings.TrimSpace(name)
		switch name {
		case "":
		case "none":
			return false
		case "otlp":
			wanted = true
		default:
			logger.Warn("ignoring an exporter in OTEL_TRACES_EXPORTER, which can be otlp or none", "value", name)
		}
	}
	return wanted
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// traceCalls makes a span of each call to the regression service. A span takes
// the error's text only for the server's own failures, which quote no rows.
func traceCalls(tracer *sdktrace.TracerProvider) stats.Handler {
	return otelgrpc.NewServerHandler(
		otelgrpc.WithTracerProvider(tracer),
		otelgrpc.WithMeterProvider(noop.NewMeterProvider()),
		otelgrpc.WithPropagators(propagation.TraceContext{}),
		otelgrpc.WithFilter(filters.ServiceName(gramianv1.RegressionService_ServiceDesc.ServiceName)),
	)
}

// asLayer tells a handler of the calls that grpc-go does not see.
func asLayer(h stats.Handler) layer {
	report := func(ctx context.Context, method string, call func(context.Context) error) error {
		ctx = h.TagRPC(ctx, &stats.RPCTagInfo{FullMethodName: method})
		began := time.Now()
		err := call(ctx)
		h.HandleRPC(ctx, &stats.End{BeginTime: began, EndTime: time.Now(), Error: err})
		return err
	}
	return layer{
		unary: func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
			err = report(ctx, info.FullMethod, func(ctx context.Context) (err error) {
				reply, err = handler(ctx, request)
				return err
			})
			return reply, err
		},
		stream: func(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return report(stream.Context(), info.FullMethod, func(ctx context.Context) error {
				return handler(impl, &middleware.WrappedServerStream{ServerStream: stream, WrappedContext: ctx})
			})
		},
	}
}
