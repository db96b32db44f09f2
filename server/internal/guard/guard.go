// Package guard stands between the wire and the handlers. It bounds the calls
// in progress and the memory that their messages hold, and refuses a message
// that is too large, too costly or malformed before it is decoded.
package guard

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // grpc-go refuses a compression that is not registered
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// The defaults of Config.
const (
	DefaultCalls = 1024
	DefaultWait  = 30 * time.Second
	DefaultStall = 5 * time.Second
)

const (
	headerBytes = 16 << 10
	// sideMessageBytes bounds the requests of health and reflection, which hold a name.
	sideMessageBytes = 4 << 10
)

// Config sets up a Guard. A zero field takes its default.
type Config struct {
	Limits limits.Limits
	// Calls bounds the unary calls in progress.
	Calls int
	// Wait is how long a message may wait for memory.
	Wait time.Duration
	// Stall is how long a client may hold memory that others wait for, without
	// sending the next piece of its message or reading its reply.
	Stall time.Duration
	// Admit sees every decoded request before its handler does, and may change or refuse it.
	Admit func(context.Context, proto.Message) error
}

// A Guard protects the services of one grpc.Server, which must have its Options.
type Guard struct {
	limits limits.Limits
	calls  int
	stall  time.Duration
	admit  func(context.Context, proto.Message) error
	budget budget
}

// New returns a Guard.
func New(c Config) *Guard {
	l := c.Limits.WithDefaults()
	return &Guard{
		limits: l,
		calls:  cmp.Or(c.Calls, DefaultCalls),
		stall:  cmp.Or(c.Stall, DefaultStall),
		admit:  c.Admit,
		budget: budget{capacity: l.MemoryBytes / 8, patience: cmp.Or(c.Wait, DefaultWait), replies: backlog{of: map[*peer.Peer]int64{}}},
	}
}

// Options bound what the transport holds before the guard is asked.
func (g *Guard) Options() []grpc.ServerOption {
	// A sender may fill its stream's window unasked, and windows left to grow
	// reach 16 MiB each. A message that has been given room is not held to it.
	calls := int64(g.limits.OpenStreams + g.calls)
	window := min(max(g.limits.MemoryBytes/6/calls, 64<<10), 16<<20)
	return []grpc.ServerOption{
		grpc.StaticStreamWindowSize(int32(window)),
		grpc.StaticConnWindowSize(32 << 20), // holds no memory: grpc-go renews it on arrival
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2("proto")}),
		grpc.MaxHeaderListSize(headerBytes),
		// Above the guard's own limits, since a client queues in silence behind this one.
		grpc.MaxConcurrentStreams(uint32(min(2*calls, 1<<30))),
	}
}

// MessageBytes returns the memory that requests hold within the budget, and replies not yet sent.
func (g *Guard) MessageBytes() int64 {
	g.budget.mu.Lock()
	defer g.budget.mu.Unlock()
	return g.budget.used + g.budget.replies.total
}

// A Registrar is a grpc.Server whose services are guarded.
//
// Their unary interceptors run before the request is read, and get nil for it.
// So a caller whom they refuse costs no decoding, and they see every refusal.
type Registrar struct {
	*grpc.Server
	guard        *Guard
	messageBytes int64
	closing      context.Context
}

// Main registers the service that the limits are about.
func (g *Guard) Main(s *grpc.Server) Registrar {
	return Registrar{Server: s, guard: g, messageBytes: int64(g.limits.MessageBytes), closing: context.Background()}
}

// Side registers services such as health. Each counts its calls apart, takes
// only small messages, and has its streams ended when closing is done.
func (g *Guard) Side(closing context.Context, s *grpc.Server) Registrar {
	return Registrar{Server: s, guard: g, messageBytes: sideMessageBytes, closing: closing}
}

// RegisterService implements grpc.ServiceRegistrar.
func (r Registrar) RegisterService(desc *grpc.ServiceDesc, impl any) {
	s := &service{
		guard:        r.guard,
		closing:      r.closing,
		messageBytes: r.messageBytes,
		decodedBytes: r.guard.limits.MemoryBytes / 4,
		calls:        slots{name: "calls", allowed: int64(r.guard.calls)},
		streams:      slots{name: limits.OpenStreams, allowed: int64(r.guard.limits.OpenStreams)},
	}
	guarded := *desc
	guarded.Methods, guarded.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	for i, m := range desc.Methods {
		guarded.Methods[i].Handler = s.unary(desc.ServiceName, m)
	}
	for i, m := range desc.Streams {
		guarded.Streams[i].Handler = s.stream(m)
	}
	r.Server.RegisterService(&guarded, impl)
}

// A service is the guard's state for one registered service.
type service struct {
	guard                      *Guard
	closing                    context.Context
	messageBytes, decodedBytes int64
	calls, streams             slots
}

type slots struct {
	name    string
	allowed int64
	taken   atomic.Int64
}

// run runs one RPC in a slot.
func (s *service) run(ctx context.Context, in *slots, handle func(*call) error) error {
	for {
		taken := in.taken.Load()
		if taken >= in.allowed {
			return rpcerr.New(codes.ResourceExhausted, rpcerr.Busy, "the server is at its limit %s of %d: try again later", in.name, in.allowed).
				With("limit", in.name).WithInt("allowed", in.allowed)
		}
		if in.taken.CompareAndSwap(taken, taken+1) {
			break
		}
	}
	defer in.taken.Add(-1)
	t, ok := grpc.ServerTransportStreamFromContext(ctx).(transport)
	if !ok {
		return rpcerr.New(codes.Internal, rpcerr.Internal, "the server was built with grpc-go %s, whose streams it cannot read", grpc.Version)
	}
	connection, _ := peer.FromContext(ctx)
	c := &call{service: s, ctx: ctx, transport: t, account: account{budget: &s.guard.budget, connection: connection}}
	c.share = &share{account: &c.account}
	defer c.account.close()
	return handle(c)
}

func (s *service) unary(serviceName string, desc grpc.MethodDesc) grpc.MethodHandler {
	method := "/" + serviceName + "/" + desc.MethodName
	mayDrop := onlyReads(protoreflect.FullName(serviceName + "." + desc.MethodName))
	return func(impl any, ctx context.Context, _ func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		handle := func(ctx context.Context, _ any) (reply any, err error) {
			err = s.run(ctx, &s.calls, func(c *call) (err error) {
				if reply, err = desc.Handler(impl, ctx, c.receiveOnly, nil); err == nil {
					reply, err = c.encode(reply.(proto.Message), mayDrop)
				}
				return err
			})
			return reply, err
		}
		if intercept == nil {
			return handle(ctx, nil)
		}
		return intercept(ctx, nil, &grpc.UnaryServerInfo{Server: impl, FullMethod: method}, handle)
	}
}

func (s *service) stream(desc grpc.StreamDesc) grpc.StreamHandler {
	return func(impl any, inner grpc.ServerStream) error {
		return s.run(inner.Context(), &s.streams, func(c *call) error {
			defer context.AfterFunc(s.closing, func() {
				_ = c.transport.WriteStatus(rpcerr.New(codes.Unavailable, rpcerr.Draining, "the server is stopping").GRPCStatus())
			})()
			c.ctx = context.WithValue(c.ctx, callKey{}, c)
			return desc.Handler(impl, &stream{ServerStream: inner, call: c, many: desc.ClientStreams})
		})
	}
}

// receiveOnly receives the request of an RPC that takes exactly one.
func (c *call) receiveOnly(m any) error {
	const wrongCount = "this call takes exactly one request message"
	if err := c.receive(m.(proto.Message)); errors.Is(err, io.EOF) {
		return rpcerr.Invalid(wrongCount)
	} else if err != nil {
		return err
	}
	defer c.hurry()()
	var header [5]byte
	switch err := c.transport.ReadMessageHeader(header[:]); {
	case err == nil:
		return rpcerr.Invalid(wrongCount)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return broken(err)
	}
}

type stream struct {
	grpc.ServerStream
	call *call
	many bool
}

func (s *stream) Context() context.Context { return s.call.ctx }

func (s *stream) RecvMsg(m any) error {
	if s.many {
		return s.call.receive(m.(proto.Message))
	}
	return s.call.receiveOnly(m)
}

func (s *stream) SendMsg(m any) error {
	defer s.call.hurry()()
	return s.ServerStream.SendMsg(m)
}
