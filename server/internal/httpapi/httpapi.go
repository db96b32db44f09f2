// Package httpapi serves the unary methods of a gRPC service as JSON over HTTP,
// in Connect's convention. A call passes the same interceptors and the same
// guard as one over gRPC, so this package holds no rule about callers or limits.
package httpapi

import (
	"context"
	"io"
	"mime"
	"net/http"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"connectrpc.com/connect/v2/connectproto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

const contentType = "application/json"

// New returns the handler of every method's path. Its http.Server needs guard.ConnContext.
func New(desc *grpc.ServiceDesc, impl any, g *guard.Guard, intercept grpc.UnaryServerInterceptor) http.Handler {
	methods := connect.NewServer()
	register := func(name string, handler connect.ServerFunc) {
		spec := connect.Spec{StreamType: connect.StreamTypeUnary, Procedure: "/" + desc.ServiceName + "/" + name}
		methods.Register(connect.Method{Spec: spec, Handler: handler})
	}
	for _, m := range desc.Methods {
		register(m.MethodName, serveUnary(g.JSON(desc.ServiceName, m, impl), intercept))
	}
	for _, m := range desc.Streams {
		register(m.StreamName, func(context.Context, connect.Spec, connect.ServerStream) error {
			return toConnect(rpcerr.WithCode(codes.Unimplemented, model.Invalid(
				"%s is a stream, which needs gRPC; over HTTP, add each batch with Fit, if_exists IF_EXISTS_ADD and a batch_id", m.StreamName)))
		})
	}
	mux := http.NewServeMux()
	// The guard reads each request, so Connect must not promise to inflate it.
	connecthttp.Mount(mux, methods, connecthttp.WithCodecs(encodedJSON{}), connecthttp.WithCompressors())

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page can send another site a form or plain text without its consent, but not JSON.
		if given, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); r.Method == http.MethodPost && given != contentType {
			w.Header().Set("Accept-Post", contentType)
			refuse(w, http.StatusUnsupportedMediaType, rpcerr.Invalid(`send the header "Content-Type: %s"`, contentType))
			return
		}
		r.Header.Set("Content-Type", contentType) // Connect would refuse a charset that it does not expect
		x := &guard.Exchange{ResponseWriter: w, Request: r}
		mux.ServeHTTP(x, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, x)))
	})
}

type exchangeKey struct{}

func serveUnary(guarded func(context.Context, *guard.Exchange) error, intercept grpc.UnaryServerInterceptor) connect.ServerFunc {
	return func(ctx context.Context, spec connect.Spec, stream connect.ServerStream) error {
		x := ctx.Value(exchangeKey{}).(*guard.Exchange)
		x.Send = func(reply []byte) error { return stream.Send(reply) }
		headers := metadata.MD{}
		for name, values := range x.Request.Header {
			headers.Set(name, values...)
		}
		ctx = metadata.NewIncomingContext(ctx, headers)
		ctx = grpc.NewContextWithServerTransportStream(ctx, method(spec.Procedure))
		_, err := intercept(ctx, nil, &grpc.UnaryServerInfo{FullMethod: spec.Procedure}, func(ctx context.Context, _ any) (any, error) {
			return nil, guarded(ctx, x)
		})
		if err != nil {
			return toConnect(err)
		}
		return nil
	}
}

// method is the grpc.ServerTransportStream from which grpc.Method takes a call's name.
type method string

func (m method) Method() string             { return string(m) }
func (method) SetHeader(metadata.MD) error  { return nil }
func (method) SendHeader(metadata.MD) error { return nil }
func (method) SetTrailer(metadata.MD) error { return nil }

// encodedJSON is Connect's codec for the replies that the guard has encoded.
type encodedJSON struct{ connect.Codec }

func (encodedJSON) Name() string { return connect.CodecNameJSON }

func (encodedJSON) MarshalWrite(_ context.Context, w io.Writer, reply any) error {
	_, err := w.Write(reply.([]byte))
	return err
}

// toConnect keeps an error's code, message and ErrorInfo.
func toConnect(err error) *connect.Error {
	s := status.Convert(err)
	converted := connect.NewError(connect.Code(s.Code()), s.Message())
	if info := rpcerr.Info(err); info != nil {
		detail, _ := connectproto.NewErrorDetail(info) // it was decoded a moment ago
		converted = converted.WithDetail(detail)
	}
	return converted
}

// refuse writes an error as Connect does, but under an HTTP status of our choice.
func refuse(w http.ResponseWriter, httpStatus int, err error) {
	asJSON := &http.Request{Method: http.MethodPost, Header: http.Header{"Content-Type": {contentType}}}
	_ = connecthttp.NewErrorWriter().Write(withStatus{w, httpStatus}, asJSON, toConnect(err)) // the caller may have gone
}

type withStatus struct {
	http.ResponseWriter
	status int
}

func (w withStatus) WriteHeader(int) { w.ResponseWriter.WriteHeader(w.status) }
