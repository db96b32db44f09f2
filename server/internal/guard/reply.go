package guard

import (
	"runtime"
	"sync"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

// grpc-go ends a unary call once its reply is queued, so a client that reads
// more slowly than the server answers would pile up replies without limit.
// The guard encodes the large ones itself, to learn when they have been sent.

// A backlog is the bytes of replies not yet sent, under its budget's lock.
type backlog struct {
	total int64
	of    map[*peer.Peer]int64 // grpc-go makes one Peer for each connection
}

// behind says whether the backlog is over limit, and this connection shares the blame.
func (l *backlog) behind(connection *peer.Peer, limit int64) bool {
	return l.total > limit && l.of[connection] > 0
}

// owe adds a reply to the backlog until sent is called. It declines one that
// may be dropped, when its connection is far behind.
func (a *account) owe(bytes int64, mayDrop bool) (sent func(), ok bool) {
	b, connection := a.budget, a.connection
	add := func(n int64) {
		b.replies.total += n
		if b.replies.of[connection] += n; b.replies.of[connection] == 0 {
			delete(b.replies.of, connection)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if mayDrop && b.replies.behind(connection, 2*b.capacity) {
		return nil, false
	}
	add(bytes)
	return sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		add(-bytes)
		b.serve()
	}), true
}

// encode returns what to hand to grpc-go in place of a unary reply.
func (c *call) encode(reply proto.Message, mayDrop bool) (any, error) {
	size := proto.Size(reply)
	if size <= smallBytes {
		return reply, nil
	}
	sent, ok := c.account.owe(int64(size), mayDrop)
	if !ok {
		return nil, busy("replies that this connection has not yet read fill")
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(make([]byte, 0, size), reply)
	if err != nil {
		sent()
		return nil, err
	}
	// A connection that breaks drops its buffers without freeing them.
	runtime.AddCleanup(&data, func(sent func()) { sent() }, sent)
	return mem.NewBuffer(&data, onFree{sent: sent}), nil
}

type onFree struct {
	mem.NopBufferPool
	sent func()
}

func (f onFree) Put(*[]byte) { f.sent() }

// codec passes on the replies that are already encoded.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if encoded, ok := v.(mem.Buffer); ok {
		return mem.BufferSlice{encoded}, nil
	}
	return c.CodecV2.Marshal(v)
}

// onlyReads says whether a method's reply can be refused after it has run.
func onlyReads(method protoreflect.FullName) bool {
	d, err := protoregistry.GlobalFiles.FindDescriptorByName(method)
	return err == nil && d.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}
