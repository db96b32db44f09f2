package guard

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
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
	ctx        context.Context
	slots      *slots
	connection *peer.Peer
	latest     *budget.Lease // of the message last received
	begun      atomic.Int64
	waiting    atomic.Int64 // 1 while it waits for memory

	mu      sync.Mutex
	holding map[*budget.Lease]bool // its leases that are not empty
	ended   bool
}

// begin takes a slot for a call, which must then end.
func (g *gate) begin(ctx context.Context, in *slots) (*call, error) {
	if err := in.take(); err != nil {
		return nil, err
	}
	connection, _ := peer.FromContext(ctx)
	return &call{gate: g, ctx: ctx, slots: in, connection: connection, latest: g.requests.Lease(), holding: map[*budget.Lease]bool{}}, nil
}

func (c *call) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	for lease := range c.holding {
		lease.Release()
	}
	c.slots.taken.Add(-1)
}

// resize makes the latest message's lease so many bytes, and waits for them if need be.
func (c *call) resize(bytes int64) error {
	if bytes <= smallBytes {
		c.release(c.latest)
		return nil
	}
	if c.latest.Used() == 0 { // a connection starts no large message until it has read its replies
		if err := c.replies.awaitReader(c.ctx, c.connection); err != nil {
			return err
		}
	}
	c.waiting.Add(1)
	err := c.latest.Resize(c.ctx, bytes)
	c.waiting.Add(-1)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended: // a handler may return while its goroutine is still receiving
		c.latest.Release()
		return rpcerr.Errorf(model.Cancelled, "the call has ended")
	case errors.Is(err, budget.ErrBusy):
		return busy("other calls' messages fill")
	case err != nil:
		return status.FromContextError(c.ctx.Err()).Err()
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
// for the memory that this one holds.
func (c *call) awaitClient(operation func() error) error {
	done := make(chan error, 1)
	go func() { done <- operation() }()
	ticker := time.NewTicker(c.stall)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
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
		err := model.Exceeds(limits.MessageBytes, "the message's bytes", size, c.messageBytes)
		err.Message += "; send the rows in smaller messages"
		return rpcerr.From(err)
	}
	if size > c.decodedBytes {
		return c.tooLargeDecoded(size)
	}
	return c.resize(size + extra)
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
	return c.resize(cost)
}
