package guard

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/rpcerr"
)

// BodySilence is how long a client may send nothing in the middle of a request's body.
const BodySilence = 50 * time.Second

// receiveHTTP decodes the one message of a body. connect-go could read it, but
// would buffer it whole before anyone could ask whether there is room.
func (c *call) receiveHTTP(x *Exchange, m proto.Message) error {
	data, err := c.readBody(x)
	if err != nil {
		return err
	}
	if x.Framed {
		if data, err = unframe(data); err != nil {
			return err
		}
	}
	if x.JSON {
		return c.acceptJSON(data, m)
	}
	return c.acceptBinary(data, m)
}

func unframe(body []byte) ([]byte, error) {
	if len(body) < frameHeaderBytes || body[0] != 0 || int(binary.BigEndian.Uint32(body[1:])) != len(body)-frameHeaderBytes {
		return nil, rpcerr.Invalid("under this Content-Type the body is exactly one message, not compressed, " +
			"after a byte of 0 and its length in four bytes, big-endian")
	}
	return body[frameHeaderBytes:], nil
}

// readBody reserves a body whole if its length is known, and else as it grows.
func (c *call) readBody(x *Exchange) ([]byte, error) {
	var header int64 // which does not count in the message's size
	if x.Framed {
		header = frameHeaderBytes
	}
	if size := x.Request.ContentLength; size >= 0 {
		if err := c.reserve(size-header, header); err != nil {
			return nil, err
		}
		data := make([]byte, size)
		if _, err := c.fill(x, data); err != nil {
			return nil, c.bodyFailure(err)
		}
		return data, nil
	}
	var data []byte
	for size := min(smallBytes/2, c.messageBytes); ; size = min(2*size, max(size+1, c.messageBytes)) {
		if err := c.reserve(size, header+int64(len(data))); err != nil {
			return nil, err
		}
		// The byte beyond size tells a message of just that size from a longer one.
		data = append(make([]byte, 0, header+size+1), data...)
		n, err := c.fill(x, data[len(data):cap(data)])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			return data, nil
		}
		if err != nil {
			return nil, c.bodyFailure(err)
		}
	}
}

// bodyFailure asks the clock, since a read may time out a moment before its context does.
func (c *call) bodyFailure(err error) error {
	if deadline, ok := c.ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		return status.FromContextError(context.DeadlineExceeded).Err()
	}
	return transferFailure(err)
}

// fill reads the body into all of buffer. It returns io.EOF if the body ends first.
func (c *call) fill(x *Exchange, buffer []byte) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		end := min(len(buffer), filled+pieceBytes)
		err = c.awaitHTTP(func() (err error) {
			// Not io.ReadFull, which would not tell a body that ends from one that is cut.
			for n := 0; filled < end && err == nil; filled += n {
				n, err = c.readSome(x, buffer[filled:end])
			}
			return err
		})
	}
	if filled == len(buffer) {
		return filled, nil
	}
	return filled, err
}

func (c *call) readSome(x *Exchange, buffer []byte) (int, error) {
	wait := BodySilence
	if deadline, ok := c.ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline))
	}
	x.setReadDeadline(wait)
	if err := c.open.Err(); err != nil { // that may have undone an interruption
		x.setReadDeadline(0)
		return 0, err
	}
	defer c.slots.heard(c)
	return x.Request.Body.Read(buffer)
}

// awaitHTTP is awaitSender, but ends the read too: net/http allows none to outlive its handler.
func (c *call) awaitHTTP(read func() error) error {
	ended := make(chan struct{})
	err := c.awaitSender(func() error {
		defer close(ended)
		return read()
	})
	select {
	case <-ended:
	default:
		c.cutOff(err)
		c.interruptRead(err)
		<-ended
	}
	return err
}
