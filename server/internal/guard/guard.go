// Package guard stands between the wire and the handlers. It bounds the calls
// in progress and the memory that their messages hold, and refuses a message
// that is too large, too costly or malformed before it is decoded.
package guard

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // grpc-go refuses a compression that is not registered
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/ring"
	"example.com/gramian/server/limits"
)

// The defaults of Config.
const (
	DefaultCalls = 1024
	DefaultWait  = 30 * time.Second
	DefaultStall = 5 * time.Second
)

const (
	// HeaderBytes bounds the headers of a call.
	HeaderBytes = 16 << 10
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
	// sending or reading the next piece.
	Stall time.Duration
	// Admit sees every decoded request before its handler does, and may change or refuse it.
	Admit func(context.Context, proto.Message) error
	// Team, if set, says whose share a call counts against. One without a name has only the server's limits.
	Team func(context.Context) Team
	// Ring, if set, may hold the tables of gRPC calls that come over a unix socket.
	Ring ring.Ring
}

// A Team is the callers that have one share.
type Team struct {
	Name  string
	Share limits.Share
}

// A Guard protects the services of one grpc.Server, which must have its Options.
type Guard struct {
	limits       limits.Limits
	calls        int
	stall        time.Duration
	admit        func(context.Context, proto.Message) error
	team         func(context.Context) Team
	ring         ring.Ring
	decodedBytes int64 // the most that one request may take
	windowBytes  int64 // of all calls together
	requests     *budget.Budget
	replies      *backlog
	main         *gate
}

// New returns a Guard, or an error if it cannot work with this build's grpc-go.
func New(c Config) (*Guard, error) {
	if err := checkTransport(); err != nil {
		return nil, err
	}
	l := c.Limits.WithDefaults()
	shares := budget.Split(l.MemoryBytes)
	wait, stall := cmp.Or(c.Wait, DefaultWait), cmp.Or(c.Stall, DefaultStall)
	g := &Guard{
		limits:       l,
		calls:        cmp.Or(c.Calls, DefaultCalls),
		stall:        stall,
		admit:        c.Admit,
		team:         c.Team,
		ring:         c.Ring,
		decodedBytes: shares.DecodedRequest,
		windowBytes:  shares.Windows,
		requests:     budget.NewWithOverdraft(shares.Requests, wait),
		replies:      newBacklog(shares.Replies, wait, stall),
	}
	g.main = g.newGate(int64(l.MessageBytes))
	return g, nil
}

// Options set a server's credentials, and bound what its transport holds before the guard is asked.
func (g *Guard) Options(creds credentials.TransportCredentials) []grpc.ServerOption {
	// A sender may fill its stream's window unasked, and windows left to grow
	// reach 16 MiB each. A message that has been given room is not held to it.
	calls := int64(g.limits.OpenStreams + g.calls)
	window := min(max(g.windowBytes/calls, 64<<10), 16<<20)
	return []grpc.ServerOption{
		grpc.Creds(withConnections{creds}),
		grpc.StaticStreamWindowSize(int32(window)),
		grpc.StaticConnWindowSize(32 << 20), // holds no memory: grpc-go renews it on arrival
		grpc.ForceServerCodecV2(codec{encoding.GetCodecV2("proto")}),
		grpc.MaxHeaderListSize(HeaderBytes),
		// Above the guard's own limits, since a client queues in silence behind this one.
		grpc.MaxConcurrentStreams(uint32(min(2*calls, 1<<30))),
	}
}

// MessageBytes returns the memory that large requests hold, and replies not yet sent.
func (g *Guard) MessageBytes() int64 {
	return g.requests.Used() + g.requests.Overdraft() + g.replies.bytes()
}

// Held returns the calls and streams of the main service that a team has open.
func (g *Guard) Held(team string) (calls, streams int) {
	return g.main.calls.heldBy(team), g.main.streams.heldBy(team)
}

// Review cuts off each open call of the main service for which check returns an
// error. A read stops at once. A write takes no further message, but finishes and
// acknowledges those that it has, so that its caller knows what was stored.
func (g *Guard) Review(check func(context.Context) error) {
	g.main.calls.review(check)
	g.main.streams.review(check)
}

// A gate counts the calls of some services, and limits their messages.
type gate struct {
	*Guard
	messageBytes   int64
	calls, streams *slots
}

func (g *Guard) newGate(messageBytes int64) *gate {
	return &gate{
		Guard:        g,
		messageBytes: messageBytes,
		calls:        newSlots("calls", g.calls, limits.PrefixCalls, func(s limits.Share) int { return s.Calls }),
		streams:      newSlots(limits.OpenStreams, g.limits.OpenStreams, limits.PrefixStreams, func(s limits.Share) int { return s.Streams }),
	}
}
