// Package httpapi serves the methods of a gRPC service that take one request,
// over Connect and gRPC-Web. A call passes the same interceptors and the same
// guard as one over gRPC, so this package holds no rule about callers or limits.
package httpapi

import (
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"example.com/gramian/server/internal/guard"
)

// Interceptors are a grpc.Server's, each kind chained into one.
type Interceptors struct {
	Unary  grpc.UnaryServerInterceptor
	Stream grpc.StreamServerInterceptor
}

// New returns the handler of every method's path. Its http.Server needs guard.ConnContext.
func New(desc *grpc.ServiceDesc, impl any, g *guard.Guard, intercept Interceptors) http.Handler {
	methods, kinds := connect.NewServer(), map[string]connect.StreamType{}
	prefix := "/" + desc.ServiceName + "/"
	register := func(name string, kind connect.StreamType, handler connect.ServerFunc) {
		kinds[prefix+name] = kind
		methods.Register(connect.Method{Spec: connect.Spec{StreamType: kind, Procedure: prefix + name}, Handler: handler})
	}
	for _, m := range desc.Methods {
		register(m.MethodName, connect.StreamTypeUnary, serveUnary(g.UnaryOverHTTP(desc.ServiceName, m, impl), intercept.Unary))
	}
	for _, m := range desc.Streams {
		if m.ClientStreams {
			kinds[prefix+m.StreamName] = connect.StreamTypeClient
			continue
		}
		register(m.StreamName, connect.StreamTypeServer, serveStream(g.StreamOverHTTP(desc.ServiceName, m, impl), intercept.Stream))
	}
	mux := http.NewServeMux()
	// The guard reads each request, so Connect must not promise to inflate it.
	codecs := connecthttp.WithCodecs(preEncoded{&connectproto.BinaryCodec{}}, preEncoded{&connectproto.JSONCodec{}})
	connecthttp.Mount(mux, methods, codecs, connecthttp.WithCompressors())

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && !admitContentType(w, r, kinds) {
			return
		}
		x := &guard.Exchange{ResponseWriter: w, Request: r}
		mux.ServeHTTP(x, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x)))
	})
}

type exchangeKey struct{}

// begin returns a call's Exchange, and the context that grpc-go would have given it.
func begin(ctx context.Context, spec connect.Spec) (context.Context, *guard.Exchange) {
	x := ctx.Value(exchangeKey{}).(*guard.Exchange)
	info, _ := connect.CallInfoForServerContext(ctx)
	x.JSON = info.Codec == connect.CodecNameJSON
	x.Framed = info.Protocol != connect.ProtocolNameConnect || spec.StreamType != connect.StreamTypeUnary
	headers := metadata.MD{}
	for name, values := range x.Request.Header {
		headers.Set(name, values...)
	}
	ctx = metadata.NewIncomingContext(ctx, headers)
	return grpc.NewContextWithServerTransportStream(ctx, method(spec.Procedure)), x
}

func serveUnary(guarded func(context.Context, *guard.Exchange, func(any) error) error, intercept grpc.UnaryServerInterceptor) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		ctx, x := begin(ctx, spec)
		_, err := intercept(ctx, nil, &grpc.UnaryServerInfo{FullMethod: spec.Procedure}, func(ctx context.Context, _ any) (any, error) {
			return nil, guarded(ctx, x, stream.Send)
		})
		return toConnect(err)
	}
}

func serveStream(guarded func(*guard.Exchange, grpc.ServerStream) error, intercept grpc.StreamServerInterceptor) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		ctx, x := begin(ctx, spec)
		defer x.Settle()
		info := &grpc.StreamServerInfo{FullMethod: spec.Procedure, IsServerStream: true}
		return toConnect(intercept(nil, replyStream{ctx: ctx, out: stream}, info, func(_ any, intercepted grpc.ServerStream) error {
			return guarded(x, intercepted)
		}))
	}
}

// method is the grpc.ServerTransportStream from which grpc.Method takes a call's name.
type method string

func (m method) Method() string             { return string(m) }
func (method) SetHeader(metadata.MD) error  { return nil }
func (method) SendHeader(metadata.MD) error { return nil }
func (method) SetTrailer(metadata.MD) error { return nil }

// A replyStream is the grpc.ServerStream that interceptors wrap. The guard does the receiving.
type replyStream struct {
	ctx context.Context
	out connect.ServerStream
}

func (s replyStream) Context() context.Context   { return s.ctx }
func (s replyStream) SendMsg(reply any) error    { return s.out.Send(reply) }
func (replyStream) RecvMsg(any) error            { return io.EOF }
func (replyStream) SetHeader(metadata.MD) error  { return nil }
func (replyStream) SendHeader(metadata.MD) error { return nil }
func (replyStream) SetTrailer(metadata.MD)       {}

// preEncoded passes on the replies, which the guard has encoded. Connect's own codec is left a status of gRPC-Web.
type preEncoded struct{ connect.Codec }

func (c preEncoded) MarshalWrite(ctx context.Context, w io.Writer, message any) error {
	if encoded, ok := message.([]byte); ok {
		_, err := w.Write(encoded)
		return err
	}
	return c.Codec.MarshalWrite(ctx, w, message)
}
