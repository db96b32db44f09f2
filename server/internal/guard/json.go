package guard

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"example.com/gramian/server/internal/rpcerr"
)

// BodySilence is how long a client may send nothing in the middle of a request's body.
const BodySilence = 50 * time.Second

// jsonGrowth is about how many times its wire size a reply takes as JSON.
const jsonGrowth = 4

// An Exchange is the two directions of a unary call over HTTP. Its server needs ConnContext.
type Exchange struct {
	http.ResponseWriter
	// Request has the JSON in its body.
	Request *http.Request
	// Send has the JSON of the reply written to the Exchange.
	Send func([]byte) error

	reply *reply
}

// Write tells the backlog of each piece that the client takes.
func (x *Exchange) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		n, err := x.ResponseWriter.Write(piece)
		if written += n; err != nil {
			return written, err
		}
		if x.reply != nil {
			x.reply.pieceRead()
		}
	}
	return written, nil
}

// Unwrap is for http.ResponseController.
func (x *Exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *Exchange) setReadDeadline(wait time.Duration) {
	_ = http.NewResponseController(x).SetReadDeadline(time.Now().Add(wait)) // fails only if the connection has closed
}

// JSON guards a unary method of the main service for callers over HTTP. They
// share its slots and memory with those over gRPC, and pass the same Admit.
func (g *Guard) JSON(service string, desc grpc.MethodDesc, impl any) func(context.Context, *Exchange) error {
	readOnly := isReadOnly(service, desc.MethodName)
	return func(ctx context.Context, x *Exchange) error {
		c := g.main.newCall(ctx, readOnly)
		var interrupted atomic.Bool
		c.interruptRead = func(error) {
			interrupted.Store(true)
			x.setReadDeadline(0)
		}
		message, err := c.serveUnary(desc.Handler, impl, func(m proto.Message) error { return c.receiveJSON(x, m) })
		if interrupted.Load() && x.Request.ProtoMajor == 1 {
			x.Header().Set("Connection", "close") // net/http would cancel its later requests
		}
		if err != nil {
			return err
		}
		return c.sendJSON(x, message)
	}
}

func (c *call) receiveJSON(x *Exchange, m proto.Message) error {
	data, err := c.readBody(x)
	if err != nil {
		return err
	}
	cost := jsonCost(data)
	if cost > c.decodedBytes {
		return c.tooLargeDecoded(cost)
	}
	return c.accept(data, m, cost, decodeJSON)
}

// readBody reserves a body whole if its length is known, and else as it grows.
func (c *call) readBody(x *Exchange) ([]byte, error) {
	if size := x.Request.ContentLength; size >= 0 {
		if err := c.reserve(size, 0); err != nil {
			return nil, err
		}
		data := make([]byte, size)
		if _, err := c.fill(x, data); err != nil {
			return nil, transferFailure(err)
		}
		return data, nil
	}
	var data []byte
	for size := min(smallBytes/2, c.messageBytes); ; size = min(2*size, max(size+1, c.messageBytes)) {
		// The byte beyond size tells a body of just that size from a longer one.
		if err := c.reserve(size, int64(len(data))); err != nil {
			return nil, err
		}
		data = append(make([]byte, 0, size+1), data...)
		n, err := c.fill(x, data[len(data):size+1])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			return data, nil
		}
		if err != nil {
			return nil, transferFailure(err)
		}
	}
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
	x.setReadDeadline(BodySilence)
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

func (c *call) sendJSON(x *Exchange, message proto.Message) (err error) {
	if x.reply, err = c.replies.add(c.connection, jsonGrowth*int64(proto.Size(message)), c.readOnly); err != nil {
		return err
	}
	defer x.reply.remove()
	data, err := protojson.Marshal(message)
	if err != nil {
		return err
	}
	x.reply.encoded(len(data))
	if err := x.Send(append(data, '\n')); err != nil {
		return transferFailure(err)
	}
	return nil
}

// What decoding takes at most, beside its text, for each mark of JSON's syntax.
const (
	objectBytes = 512 // a message, or a map with room for its first entries
	arrayBytes  = 256 // a list and its first value
	valueBytes  = 128 // each further value or entry
)

// jsonCost bounds the memory that decoding takes. It counts marks inside strings too.
func jsonCost(data []byte) int64 {
	count := func(mark byte) int64 { return int64(bytes.Count(data, []byte{mark})) }
	return int64(len(data)) + objectBytes*count('{') + arrayBytes*count('[') + valueBytes*count(',')
}

// A body of so few bytes has no list worth lifting out.
const fewJSONBytes = 512

func decodeJSON(data []byte, m proto.Message) error {
	if len(data) == 0 {
		return rpcerr.Invalid("the request has no body: send a JSON object, such as {}")
	}
	// Windows PowerShell and Notepad start a file with a byte-order mark.
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(data) > fewJSONBytes && decodeTableJSON(data, m) == nil {
		return nil
	}
	if err := unmarshalJSON(data, m); err != nil {
		cause := strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
		return rpcerr.Invalid("the body is not a %s in JSON: %s", m.ProtoReflect().Descriptor().Name(), cause)
	}
	return nil
}

func unmarshalJSON(data []byte, m proto.Message) error {
	return protojson.UnmarshalOptions{RecursionLimit: maxDepth}.Unmarshal(data, m)
}
