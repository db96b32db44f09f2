package guard

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// tinyBytes is the largest reply that is not counted. A stream's own state takes more.
const tinyBytes = 2 << 10

// encode returns what to hand to grpc-go in place of a message whose size has just
// been taken, and a channel with room for each of its pieces, which gets their
// sizes as they leave. A tiny message has none.
//
// grpc-go ends a call once its reply is queued, so clients that read more slowly
// than the server answers would pile up replies without limit. The guard encodes
// them itself, to learn when they have been sent.
func (c *call) encode(message proto.Message, size int, refusable bool) (_ any, sent <-chan int, _ error) {
	if size <= tinyBytes {
		return message, nil, nil
	}
	r, err := c.replies.add(c.connection, int64(size), refusable)
	if err != nil {
		return nil, nil, err
	}
	data, err := proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(make([]byte, 0, size), message)
	if err != nil {
		r.remove()
		return nil, nil, err
	}
	r.encoded(size)
	// A connection that breaks drops its buffers without freeing them.
	runtime.AddCleanup(&data[0], (*reply).remove, r)
	pieces, sent := inPieces(data, r)
	return pieces, sent, nil
}

// sendUncompressed keeps grpc-go from answering a compressed request in kind,
// with a copy of the reply that nothing counts.
func sendUncompressed(ctx context.Context) error {
	return grpc.SetSendCompressor(ctx, encoding.Identity)
}

// inPieces cuts a reply into buffers that tell the backlog when they have been sent.
func inPieces(data []byte, r *reply) (pieces mem.BufferSlice, sent <-chan int) {
	// Of even sizes, since grpc-go would not report a short one.
	count := len(data)/pieceBytes + 1
	pool := &sentPieces{reply: r, sizes: make(chan int, count)}
	pool.left.Store(int64(count))
	for piece := range slices.Chunk(data, (len(data)+count-1)/count) {
		pieces = append(pieces, mem.NewBuffer(&piece, pool))
	}
	return pieces, pool.sizes
}

// sentPieces is the pool to which grpc-go returns a reply's pieces.
type sentPieces struct {
	mem.NopBufferPool
	reply *reply
	sizes chan int
	left  atomic.Int64
}

func (p *sentPieces) Put(piece *[]byte) {
	if p.left.Add(-1) > 0 {
		p.reply.pieceRead()
	} else {
		p.reply.remove()
	}
	p.sizes <- len(*piece)
}

// codec passes on the replies that are already encoded.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if encoded, ok := v.(mem.BufferSlice); ok {
		return encoded, nil
	}
	return c.CodecV2.Marshal(v)
}
