package server

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	grpcauth "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/logging"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"example.com/gramian/server/internal/httpapi"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/rpcerr"
)

// A layer is one interceptor, for both kinds of call.
type layer struct {
	unary  grpc.UnaryServerInterceptor
	stream grpc.StreamServerInterceptor
}

// layers is every interceptor, outermost first. Metrics and logs come before
// authentication so that they see its refusals, and all of them run before the
// guard reads a request.
func (s *Server) layers() []layer {
	log := logging.LoggerFunc(s.logCall)
	logs := []logging.Option{
		logging.WithLogOnEvents(logging.FinishCall),
		logging.WithDisableLoggingFields(logging.SystemTag[0], logging.ComponentFieldKey, logging.MethodTypeFieldKey),
		logging.WithLevels(levelOf),
		logging.WithErrorFields(func(err error) logging.Fields { return logging.Fields{"reason", rpcerr.Info(err).GetReason()} }),
	}
	recovered := recovery.WithRecoveryHandlerContext(s.recovered)
	return []layer{
		{s.metrics.grpc.UnaryServerInterceptor(), s.metrics.grpc.StreamServerInterceptor()},
		{logging.UnaryServerInterceptor(log, logs...), logging.StreamServerInterceptor(log, logs...)},
		{grpcauth.UnaryServerInterceptor(s.authenticate), grpcauth.StreamServerInterceptor(s.authenticate)},
		{recovery.UnaryServerInterceptor(recovered), recovery.StreamServerInterceptor(recovered)},
	}
}

// middleware is the layers, for calls over gRPC.
func (s *Server) middleware() []grpc.ServerOption {
	var options []grpc.ServerOption
	for _, l := range s.layers() {
		options = append(options, grpc.ChainUnaryInterceptor(l.unary), grpc.ChainStreamInterceptor(l.stream))
	}
	return options
}

// httpMiddleware is the layers, for calls over HTTP.
func (s *Server) httpMiddleware() httpapi.Interceptors {
	layers := s.layers()
	if s.tracer != nil {
		layers = slices.Insert(layers, 0, asLayer(traceCalls(s.tracer)))
	}
	return httpapi.Interceptors{
		Unary: func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
			for _, l := range slices.Backward(layers) {
				inner := handler
				handler = func(ctx context.Context, request any) (any, error) { return l.unary(ctx, request, info, inner) }
			}
			return handler(ctx, request)
		},
		Stream: func(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			for _, l := range slices.Backward(layers) {
				inner := handler
				handler = func(impl any, stream grpc.ServerStream) error { return l.stream(impl, stream, info, inner) }
			}
			return handler(impl, stream)
		},
	}
}

// logCall leaves out the error's text, which may quote a caller's rows.
func (s *Server) logCall(ctx context.Context, level logging.Level, message string, fields ...any) {
	if !s.logger.Enabled(ctx, slog.Level(level)) {
		return
	}
	var kept []any
	for i := logging.Fields(fields).Iterator(); i.Next(); {
		if key, value := i.At(); key != "grpc.error" {
			kept = append(kept, key, value)
		}
	}
	s.logger.Log(ctx, slog.Level(level), message, kept...)
}

func levelOf(code codes.Code) logging.Level {
	switch code {
	case codes.OK, codes.Canceled:
		return logging.LevelDebug
	case codes.Unknown, codes.Internal, codes.DataLoss:
		return logging.LevelError
	case codes.Unauthenticated, codes.PermissionDenied, codes.ResourceExhausted, codes.Unavailable:
		return logging.LevelWarn
	default: // the caller's mistake
		return logging.LevelInfo
	}
}

// recovered logs where a handler panicked, and neither the value nor the
// stack: both can hold a caller's data.
func (s *Server) recovered(ctx context.Context, value any) error {
	method, _ := grpc.Method(ctx)
	s.logger.ErrorContext(ctx, "a handler panicked", "method", method, "type", fmt.Sprintf("%T", value), "at", panics.Site())
	return rpcerr.Errorf(model.Internal, "the server failed; its log says where")
}
