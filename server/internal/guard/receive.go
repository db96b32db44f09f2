package guard

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/rpcerr"
)

const (
	// frameHeaderBytes precede each gRPC message: a flag for compression, then the length.
	frameHeaderBytes = 5
	// pieceBytes is how much is asked of a sender, or handed to a reader, at a time.
	pieceBytes = 2 << 20
	// A message may decode to maxGrowth times its size, plus slackBytes. The
	// costliest honest one, rows of one boolean each, needs about 45 times.
	maxGrowth  = 64
	slackBytes = 1 << 20
)

var buffers = mem.NewTieredBufferPool(256, 4<<10, 16<<10, 64<<10, 256<<10, 1<<20, 5<<18, pieceBytes)

// receive decodes a gRPC call's next message, or returns io.EOF after the last.
func (c *call) receive(m proto.Message) error {
	c.release(c.latest)
	data, err := c.readMessage()
	if err != nil {
		return err
	}
	defer buffers.Put(data)
	return c.acceptBinary(*data, m)
}

func (c *call) acceptBinary(data []byte, m proto.Message) error {
	cost, err := c.inspect(data, m)
	if err != nil {
		return err
	}
	return c.accept(data, m, cost, func(data []byte, m proto.Message) error {
		if decode(data, m) != nil {
			return rpcerr.Invalid("the message %v", errGarbled)
		}
		return nil
	})
}

// receiveOnly receives the request of an RPC that takes exactly one.
func (c *call) receiveOnly(m proto.Message) error {
	const wrongCount = "this call takes exactly one request message"
	err := c.receive(m)
	if errors.Is(err, io.EOF) {
		return rpcerr.Invalid(wrongCount)
	}
	if err != nil {
		return err
	}
	err = c.awaitSender(func() error { return transportOf(c.ctx).ReadMessageHeader(make([]byte, frameHeaderBytes)) })
	switch {
	case err == nil:
		return rpcerr.Invalid(wrongCount)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return transferFailure(err)
	}
}

// inspect returns the memory that decoding data into m takes, or why it must not be tried.
func (g *Guard) inspect(data []byte, m proto.Message) (int64, error) {
	fair := maxGrowth*int64(len(data)) + slackBytes
	scan := scanner{limit: min(fair, g.decodedBytes)}
	switch bad := scan.message(data, shapeOf(m.ProtoReflect().Descriptor())); {
	case bad == nil:
		return scan.cost, nil
	case !errors.Is(bad.err, errCostly):
		return 0, rpcerr.Invalid("%s %v", cmp.Or(bad.path, "the message"), bad.err)
	case scan.limit == fair:
		return 0, rpcerr.Invalid("the message %v: its %d bytes would take over %d times as many; "+
			"send each list of numbers in one piece, and no empty entries", bad.err, len(data), maxGrowth)
	default:
		return 0, g.tooLargeDecoded(scan.cost)
	}
}

// readMessage returns the bytes of the next message, in one of the buffers.
func (c *call) readMessage() (*[]byte, error) {
	source := transportOf(c.ctx)
	header := make([]byte, frameHeaderBytes)
	err := source.ReadMessageHeader(header)
	if errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	if err != nil {
		return nil, transferFailure(err)
	}
	c.begun.Add(1)
	if header[0] > 1 {
		return nil, rpcerr.Invalid("the message is marked as neither plain nor compressed")
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	data, err := c.allocate(size, min(size, pieceBytes))
	if err != nil {
		return nil, err
	}
	for rest := *data; len(rest) > 0; {
		var frames mem.BufferSlice
		want := min(len(rest), pieceBytes)
		err := c.awaitSender(func() (err error) {
			frames, err = source.Read(want)
			return err
		})
		if err != nil {
			return nil, transferFailure(err)
		}
		rest = rest[frames.CopyTo(rest):]
		frames.Free()
		c.slots.heard(c)
		c.clock.passed(want)
	}
	if header[0] == 0 {
		return data, nil
	}
	defer buffers.Put(data)
	return c.gunzip(*data)
}

// allocate returns a buffer for a message, once there is room for it and for extra bytes.
func (c *call) allocate(size, extra int64) (*[]byte, error) {
	if err := c.reserve(size, extra); err != nil {
		return nil, err
	}
	data := buffers.Get(int(size))
	if int64(cap(*data)) > size+pieceBytes { // beyond its tiers, the pool hands out any that is large enough
		return new(make([]byte, size)), nil
	}
	return data, nil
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

// transferFailure is the status of a read or a write that could not finish.
func transferFailure(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return rpcerr.Invalid("the stream ended in the middle of a message")
	}
	if _, ok := status.FromError(err); ok {
		return err
	}
	return rpcerr.WithCode(codes.Unavailable, model.Errorf(model.Cancelled, "the connection was lost"))
}
