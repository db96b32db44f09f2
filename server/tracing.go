package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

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

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// newTracer returns nil unless a variable names an exporter or an endpoint.
// The SDK's own default, to export to localhost, would dial where nobody asked.
func newTracer(ctx context.Context, logger *slog.Logger) (*sdktrace.TracerProvider, error) {
	name := os.Getenv("OTEL_TRACES_EXPORTER")
	if name == "none" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || name == "" && otlpSetting("ENDPOINT") == "" {
		return nil, nil
	}
	if name != "" && name != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and must be otlp or none", name)
	}
	described, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "gramian")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	var exporter sdktrace.SpanExporter
	protocol := cmp.Or(otlpSetting("PROTOCOL"), "http/protobuf")
	switch protocol {
	case "http/protobuf":
		exporter, err = otlptracehttp.New(ctx)
	case "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	default:
		err = fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q, and must be http/protobuf or grpc", protocol)
	}
	if err != nil {
		return nil, err
	}
	logger.Info("exporting traces", "protocol", protocol)
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(described)), nil
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// traceCalls makes a span of each call to the regression service. A span takes
// the error's text only for the server's own failures, which quote no rows.
func traceCalls(tracer *sdktrace.TracerProvider) grpc.ServerOption {
	return grpc.StatsHandler(otelgrpc.NewServerHandler(
		otelgrpc.WithTracerProvider(tracer),
		otelgrpc.WithMeterProvider(noop.NewMeterProvider()),
		otelgrpc.WithPropagators(propagation.TraceContext{}),
		otelgrpc.WithFilter(filters.ServiceName(gramianv1.RegressionService_ServiceDesc.ServiceName)),
	))
}
