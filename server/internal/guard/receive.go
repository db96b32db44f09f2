package guard

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
)

// transport is the part of grpc-go's own stream that the guard reads from.
// ServerStream.RecvMsg will not do: it buffers a whole message before anyone
// can ask whether there is room, and answers a bad one with INTERNAL at once,
// ahead of the acknowledgements still due. These methods are exported but not
// promised; every test of this package fails if they change.
type transport interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
	WriteStatus(*status.Status) error
}

const (
	// pieceBytes is how much is asked of the sender at a time.
	pieceBytes = 2 << 20
	// A message may decode to maxGrowth times its size, plus slackBytes. The
	// costliest honest one, a column of empty strings, needs 18 times.
	maxGrowth  = 32
	slackBytes = 1 << 20
)

var buffers = mem.NewTieredBufferPool(256, 4<<10, 16<<10, 64<<10, 256<<10, 1<<20, 5<<18, pieceBytes)

// A call receives the messages of one RPC.
type call struct {
	*service
	ctx       context.Context
	transport transport
	account   account
	share     *share // of the message last received
	begun     atomic.Int64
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
	kept := c.share
	c.share = &share{account: &c.account}
	return kept.release
}

// Begun returns how many of a stream's messages have begun to arrive.
func Begun(ctx context.Context) int {
	if c, guarded := ctx.Value(callKey{}).(*call); guarded {
		return int(c.begun.Load())
	}
	return 0
}

// receive decodes the next message, or returns io.EOF after the last. The
// message counts against the budget until the next receive or the call's end.
func (c *call) receive(m proto.Message) error {
	c.share.release()
	data, err := c.read()
	if err != nil {
		return err
	}
	defer buffers.Put(data)
	cost, err := c.inspect(*data, m)
	if err != nil {
		return err
	}
	if err := c.share.resize(c.ctx, int64(len(*data))+cost); err != nil {
		return err
	}
	if decode(*data, m) != nil {
		return rpcerr.Invalid("the message %v", errGarbled)
	}
	if err := c.guard.admit(c.ctx, m); err != nil {
		return err
	}
	return c.share.resize(c.ctx, cost)
}

// inspect returns the memory that decoding data into m takes, or why it must not be tried.
func (s *service) inspect(data []byte, m proto.Message) (int64, error) {
	fair := maxGrowth*int64(len(data)) + slackBytes
	scan := scanner{limit: min(fair, s.decodedBytes)}
	switch bad := scan.message(data, shapeOf(m.ProtoReflect().Descriptor())); {
	case bad == nil:
		return scan.cost, nil
	case !errors.Is(bad.err, errCostly):
		return 0, rpcerr.Invalid("%s %v", cmp.Or(bad.path, "the message"), bad.err)
	case scan.limit == fair:
		return 0, rpcerr.Invalid("the message %v: its %d bytes would take over %d times as many; "+
			"send each list of numbers in one piece, and no empty entries", bad.err, len(data), maxGrowth)
	default:
		return 0, s.tooLargeDecoded(scan.cost)
	}
}

func (s *service) tooLargeDecoded(size int64) error {
	return rpcerr.New(codes.ResourceExhausted, rpcerr.OverLimit,
		"the message would take over %d bytes once decoded, a quarter of the server's limit %s: send the rows in smaller messages",
		s.decodedBytes, limits.MemoryBytes).
		With("limit", limits.MemoryBytes).WithInt("given", size).WithInt("allowed", s.decodedBytes)
}

// read returns the bytes of the next message, in a buffer from the pool.
func (c *call) read() (*[]byte, error) {
	var header [5]byte // a flag for compression, then the length
	if err := c.transport.ReadMessageHeader(header[:]); errors.Is(err, io.EOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, broken(err)
	}
	c.begun.Add(1)
	compressed, size := header[0] == 1, int64(binary.BigEndian.Uint32(header[1:]))
	if header[0] > 1 || compressed && c.transport.RecvCompress() != "gzip" {
		return nil, rpcerr.Invalid("the message is marked as compressed, but the call does not name gzip")
	}
	data, err := c.allocate(size, min(size, pieceBytes))
	if err != nil {
		return nil, err
	}
	for rest := *data; len(rest) > 0; {
		done := c.hurry()
		frames, err := c.transport.Read(min(len(rest), pieceBytes))
		done()
		if err != nil {
			return nil, broken(err)
		}
		rest = rest[frames.CopyTo(rest):]
		frames.Free()
	}
	if !compressed {
		return data, nil
	}
	defer buffers.Put(data)
	return c.gunzip(*data)
}

// allocate returns a buffer for a message, once there is room for it and for extra bytes.
func (c *call) allocate(size, extra int64) (*[]byte, error) {
	if size > c.messageBytes {
		err := rpcerr.Limit(limits.MessageBytes, "the message's bytes", size, c.messageBytes)
		err.Message += "; send the rows in smaller messages"
		return nil, err
	}
	if size > c.decodedBytes {
		return nil, c.tooLargeDecoded(size)
	}
	if err := c.share.resize(c.ctx, size+extra); err != nil {
		return nil, err
	}
	if size > pieceBytes {
		return new(make([]byte, size)), nil // the pool may hand out a far larger one
	}
	return buffers.Get(int(size)), nil
}

// gunzip takes the size from gzip's last four bytes, and holds the sender to it.
func (c *call) gunzip(packed []byte) (*[]byte, error) {
	const notGzip = "the message is not one valid gzip stream"
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, rpcerr.Invalid(notGzip)
	}
	data, err := c.allocate(int64(binary.LittleEndian.Uint32(packed[len(packed)-4:])), int64(len(packed)))
	if err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(r, *data); err != nil {
		return nil, rpcerr.Invalid(notGzip)
	}
	if n, err := r.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
		return nil, rpcerr.Invalid(notGzip)
	}
	return data, nil
}

// broken is the status of a read that the transport could not finish.
func broken(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return rpcerr.Invalid("the stream ended in the middle of a message")
	}
	if _, ok := status.FromError(err); ok {
		return err
	}
	return rpcerr.New(codes.Unavailable, rpcerr.Cancelled, "the connection was lost")
}

// hurry ends the call if, until done is called, its client is slow while other
// calls wait for the memory that it holds.
func (c *call) hurry() (done func()) {
	var over atomic.Bool
	var check func()
	check = func() {
		switch {
		case over.Load():
		case c.account.wanted():
			_ = c.transport.WriteStatus(busy("this call was slow to send or to read while others waited for").GRPCStatus())
		default:
			time.AfterFunc(c.guard.stall, check)
		}
	}
	timer := time.AfterFunc(c.guard.stall, check)
	return func() { timer.Stop(); over.Store(true) }
}
