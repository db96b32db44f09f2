package guard

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/ring"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// smallBytes is what a message may hold without being counted, so that health
// checks and small predictions never queue behind large tables.
const smallBytes = 32 << 10

func busy(cause string) error {
	return rpcerr.From(model.Errorf(model.Busy, "%s the server's limit %s: try again later", cause, limits.MemoryBytes).
		With("limit", limits.MemoryBytes))
}

// A call is one RPC, over gRPC or HTTP.
type call struct {
	*gate
	slots      *slots
	connection *connection
	readOnly   bool

	// open ends when the call is cut off. So does ctx, which is the handler's, if the call only reads.
	open, ctx context.Context
	cutOff    context.CancelCauseFunc
	// interruptRead ends the wait for a call's only request. It is nil for a stream over gRPC.
	interruptRead func(cause error)
	clock         stallClock

	latest  *budget.Lease // of the message last received
	begun   atomic.Int64
	waiting atomic.Int64 // 1 while it waits for memory

	mu       sync.Mutex
	holding  map[*budget.Lease]bool       // its leases that are not empty
	borrowed map[*budget.Lease]*ring.Slot // by the lease of their message
	ended    bool
}

func (g *gate) newCall(ctx context.Context, readOnly bool) *call {
	c := &call{
		gate: g, connection: connectionOf(ctx), readOnly: readOnly, ctx: ctx,
		latest: g.requests.Lease(), holding: map[*budget.Lease]bool{},
	}
	c.open, c.cutOff = context.WithCancelCause(ctx)
	if readOnly {
		c.ctx = c.open
	}
	return c
}

// begin takes a slot. The call must end either way.
func (c *call) begin(in *slots) error {
	c.slots = in
	var team Team
	if c.team != nil {
		team = c.team(c.ctx)
	}
	return in.take(c, team)
}

var errEnded = rpcerr.Errorf(model.Cancelled, "the call has ended")

func (c *call) end() {
	c.slots.release(c)
	c.cutOff(errEnded)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	for lease := range c.holding {
		lease.Release()
	}
	for _, slot := range c.borrowed {
		slot.Leave()
	}
	c.borrowed = nil
}

// cause returns why the call was cut off, or nil if it was not.
func (c *call) cause() error {
	cause := context.Cause(c.open)
	if _, isStatus := status.FromError(cause); !isStatus {
		return nil // its client has gone, or its deadline has passed
	}
	return cause
}

// outcome returns how a call ends whose handler has returned err.
func (c *call) outcome(err error) error {
	if c.readOnly {
		return cmp.Or(c.cause(), err)
	}
	return err
}

// serveUnary takes a slot, and runs a handler on the request that receive gives.
func (c *call) serveUnary(handler grpc.MethodHandler, impl any, receive func(proto.Message) error) (proto.Message, error) {
	defer c.end()
	if err := c.begin(c.calls); err != nil {
		return nil, err
	}
	reply, err := handler(impl, c.ctx, func(m any) error {
		err := receive(m.(proto.Message))
		c.slots.arrived(c)
		return cmp.Or(c.cause(), err)
	}, nil)
	if err := c.outcome(err); err != nil {
		return nil, err
	}
	return reply.(proto.Message), nil
}

// serveStream takes a slot, and runs a handler on s, whose context is the call's.
func (c *call) serveStream(handler grpc.StreamHandler, impl any, s grpc.ServerStream) error {
	c.ctx = context.WithValue(c.ctx, callKey{}, c)
	c.clock = stallClock{allowed: c.stall, end: func() { c.cutOff(errStalled) }}
	defer c.end()
	if err := c.begin(c.streams); err != nil {
		return err
	}
	return c.outcome(handler(impl, s))
}

// resize makes the latest message's lease so many bytes, and waits for them if need be.
func (c *call) resize(bytes int64) error {
	if bytes <= smallBytes {
		c.release(c.latest)
		return nil
	}
	if c.latest.Used() == 0 { // a connection starts no large message until it has read its replies
		if err := c.replies.awaitReader(c.open, c.connection); err != nil {
			return err
		}
	}
	c.waiting.Add(1)
	err := c.latest.Resize(c.open, bytes)
	c.waiting.Add(-1)
	c.slots.heard(c)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended: // a handler may return while its goroutine is still receiving
		c.latest.Release()
		return errEnded
	case errors.Is(err, budget.ErrBusy):
		return busy("other calls' messages fill")
	case err != nil:
		return status.FromContextError(c.open.Err()).Err()
	}
	c.holding[c.latest] = true
	return nil
}

func (c *call) release(lease *budget.Lease) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holding[lease] {
		lease.Release()
		delete(c.holding, lease)
	}
	if slot := c.borrowed[lease]; slot != nil {
		slot.Leave()
		delete(c.borrowed, lease)
	}
}

func (c *call) holdsMemory() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.holding) > 0
}

// blocksOthers says whether another call waits for memory while this one holds some.
func (c *call) blocksOthers() bool {
	return c.holdsMemory() && int64(c.requests.Waiting()) > c.waiting.Load()
}

var errStalled = busy("this call was slow to send or to read while others waited for")

// awaitClient runs an operation that waits for the client. It gives up, and
// leaves the operation running, if the client is slow while other calls wait
// for the memory of this one's requests, or if the handler's context ends.
func (c *call) awaitClient(operation func() error) error {
	done := make(chan error, 1)
	go func() { done <- operation() }()
	ticker := time.NewTicker(c.stall)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-c.ctx.Done():
			return status.FromContextError(c.ctx.Err()).Err()
		case <-ticker.C:
			if c.blocksOthers() {
				return errStalled
			}
		}
	}
}

// awaitSender is awaitClient for a read. Only reads add to what a call holds,
// so one that holds nothing is spared the goroutine.
func (c *call) awaitSender(read func() error) error {
	if !c.holdsMemory() {
		return read()
	}
	return c.awaitClient(read)
}

// reserve waits for room for a message of size bytes, and for extra bytes beside it.
func (c *call) reserve(size, extra int64) error {
	if size > c.messageBytes {
		return messageTooLarge("the message's bytes", size, c.messageBytes)
	}
	if size > c.decodedBytes {
		return c.tooLargeDecoded(size)
	}
	return c.resize(size + extra)
}

func messageTooLarge(what string, bytes, allowed int64) error {
	err := model.Exceeds(limits.MessageBytes, what, bytes, allowed)
	err.Message += "; send the rows in smaller messages"
	return rpcerr.From(err)
}

func (g *Guard) tooLargeDecoded(size int64) error {
	return rpcerr.From(model.Errorf(model.OverLimit,
		"the message would take over %d bytes once decoded, a quarter of the server's limit %s: send the rows in smaller messages",
		g.decodedBytes, limits.MemoryBytes).
		WithLimit(limits.MemoryBytes, size, g.decodedBytes))
}

// accept decodes data into m, once there is room for the cost of that, and
// admits it. Every request reaches its handler through here, and counts against
// the budget until the next is received or the call ends.
func (c *call) accept(data []byte, m proto.Message, cost int64, decode func([]byte, proto.Message) error) error {
	if err := c.resize(int64(len(data)) + cost); err != nil {
		return err
	}
	if err := decode(data, m); err != nil {
		return err
	}
	if err := c.admit(c.ctx, m); err != nil {
		return err
	}
	zeros, err := c.sparseCost(m)
	if err != nil {
		return err
	}
	cost += zeros
	if zeros > 0 && cost > c.decodedBytes {
		return c.tooLargeDecoded(cost)
	}
	if err := c.resize(cost); err != nil {
		return err
	}
	return c.readRing(m, int64(len(data)), cost)
}
