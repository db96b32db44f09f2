package guard

import (
	"context"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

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
		guarded.Streams[i].Handler = g.guardStream(m)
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
			c, err := g.begin(ctx, &g.calls)
			if err != nil {
				return nil, err
			}
			defer c.end()
			reply, err := desc.Handler(impl, ctx, c.receiveOnly, nil)
			if err != nil {
				return nil, err
			}
			return c.encode(reply.(proto.Message), readOnly)
		}
		if intercept == nil {
			return handle(ctx, nil)
		}
		return intercept(ctx, nil, &grpc.UnaryServerInfo{Server: impl, FullMethod: method}, handle)
	}
}

func (g *gate) guardStream(desc grpc.StreamDesc) grpc.StreamHandler {
	return func(impl any, inner grpc.ServerStream) error {
		c, err := g.begin(inner.Context(), &g.streams)
		if err != nil {
			return err
		}
		defer c.end()
		c.ctx = context.WithValue(c.ctx, callKey{}, c)
		return desc.Handler(impl, &stream{ServerStream: inner, call: c, manyRequests: desc.ClientStreams})
	}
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

type stream struct {
	grpc.ServerStream
	call         *call
	manyRequests bool
	sendErr      error // a send that was given up is still running, so none may follow
}

func (s *stream) Context() context.Context { return s.call.ctx }

func (s *stream) RecvMsg(m any) error {
	if s.manyRequests {
		return s.call.receive(m.(proto.Message))
	}
	return s.call.receiveOnly(m)
}

func (s *stream) SendMsg(m any) error {
	if s.sendErr == nil {
		s.sendErr = s.call.awaitClient(func() error { return s.ServerStream.SendMsg(m) })
	}
	return s.sendErr
}

type callKey struct{}

// Keep makes the message that a stream has just received count against the
// budget until release is called or the call ends, and not only until the next
// Recv. A handler that receives ahead of its work calls it after each Recv, on
// the same goroutine.
func Keep(ctx context.Context) (release func()) {
	c, guarded := ctx.Value(callKey{}).(*call)
	if !guarded {
		return func() {}
	}
	kept := c.latest
	c.latest = c.requests.Lease()
	return func() { c.release(kept) }
}

// Begun returns how many of a stream's messages have begun to arrive.
func Begun(ctx context.Context) int {
	if c, guarded := ctx.Value(callKey{}).(*call); guarded {
		return int(c.begun.Load())
	}
	return 0
}
