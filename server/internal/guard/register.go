package guard

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/rpcerr"
)

// A Registrar is a grpc.Server whose services are guarded.
//
// Their unary interceptors run before the request is read, and get nil for it.
// So a caller whom they refuse costs no decoding, and they see every refusal.
type Registrar struct {
	*grpc.Server
	gate    func() *gate
	closing context.Context // nil when the service ends its own streams
}

// Main registers the service that the limits are about.
func (g *Guard) Main(s *grpc.Server) Registrar {
	return Registrar{Server: s, gate: func() *gate { return g.main }}
}

// Side registers services such as health. Each counts its calls apart, takes
// only small messages, and has its streams ended when closing is done.
func (g *Guard) Side(closing context.Context, s *grpc.Server) Registrar {
	return Registrar{Server: s, gate: func() *gate { return g.newGate(sideMessageBytes) }, closing: closing}
}

// RegisterService implements grpc.ServiceRegistrar.
func (r Registrar) RegisterService(desc *grpc.ServiceDesc, impl any) {
	g := r.gate()
	guarded := *desc
	guarded.Methods = slices.Clone(desc.Methods)
	for i, m := range desc.Methods {
		guarded.Methods[i].Handler = g.guardUnary(desc.ServiceName, m)
	}
	guarded.Streams = slices.Clone(desc.Streams)
	for i, m := range desc.Streams {
		guarded.Streams[i].Handler = g.guardStream(desc.ServiceName, m)
		if r.closing != nil {
			guarded.Streams[i].Handler = endWhen(r.closing, guarded.Streams[i].Handler)
		}
	}
	r.Server.RegisterService(&guarded, impl)
}

func (g *gate) guardUnary(service string, desc grpc.MethodDesc) grpc.MethodHandler {
	method := "/" + service + "/" + desc.MethodName
	readOnly := isReadOnly(service, desc.MethodName)
	return func(impl any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		handle := func(ctx context.Context, _ any) (any, error) {
			c := g.newCall(ctx, readOnly)
			c.interruptRead = func(cause error) { _ = transportOf(ctx).WriteStatus(status.Convert(cause)) } // the client may have gone
			message, err := c.serveUnary(desc.Handler, impl, c.receiveOnly)
			if err != nil {
				return nil, err
			}
			if err := sendUncompressed(ctx); err != nil {
				return nil, err
			}
			encoded, _, err := c.encode(message, proto.Size(message), readOnly)
			return encoded, err
		}
		if intercept == nil {
			return handle(ctx, nil)
		}
		return intercept(ctx, nil, &grpc.UnaryServerInfo{Server: impl, FullMethod: method}, handle)
	}
}

func (g *gate) guardStream(service string, desc grpc.StreamDesc) grpc.StreamHandler {
	readOnly := isReadOnly(service, desc.StreamName)
	return func(impl any, inner grpc.ServerStream) error {
		if err := sendUncompressed(inner.Context()); err != nil {
			return err
		}
		c := g.newCall(inner.Context(), readOnly)
		return c.serveStream(desc.Handler, impl, &stream{ServerStream: inner, call: c, manyRequests: desc.ClientStreams})
	}
}

func isReadOnly(service, method string) bool {
	d, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service + "." + method))
	if err != nil {
		return false
	}
	return d.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}

// endWhen ends a stream once closing is done. grpc-go then cancels the stream's
// context and its reads, which makes the handler return too.
func endWhen(closing context.Context, handler grpc.StreamHandler) grpc.StreamHandler {
	return func(impl any, stream grpc.ServerStream) error {
		done := make(chan error, 1)
		go func() {
			defer func() {
				if recover() != nil { // no interceptor covers this goroutine
					done <- rpcerr.Errorf(model.Internal, "the server failed at %s", panics.Site())
				}
			}()
			done <- handler(impl, stream)
		}()
		select {
		case err := <-done:
			return err
		case <-closing.Done():
			return rpcerr.Errorf(model.Draining, "the server is stopping")
		}
	}
}
