package guard

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// jsonGrowth is about how many times its wire size a reply takes as JSON.
const jsonGrowth = 4

// An Exchange is the two directions of a call over HTTP. Its server needs ConnContext.
type Exchange struct {
	http.ResponseWriter
	// Request has one message in its body.
	Request *http.Request
	// JSON says that the messages are in JSON, and Framed that the request has gRPC's five bytes before it.
	JSON, Framed bool

	interrupted atomic.Bool // while it read the request
	writing     sync.WaitGroup
	wrote       func(bytes int) // nil between replies
}

// Write tells the guard of each piece that the client takes.
func (x *Exchange) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		n, err := x.ResponseWriter.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
		if x.wrote != nil {
			x.wrote(n)
		}
	}
	return written, nil
}

// Flush implements http.Flusher.
func (x *Exchange) Flush() {
	_ = http.NewResponseController(x.ResponseWriter).Flush() // the next write fails too
}

// Unwrap is for http.ResponseController.
func (x *Exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

// Settle must come between a stream's call and its status. It gives the client a
// last while to read a reply that the call gave up on: net/http allows no write to outlive its handler.
func (x *Exchange) Settle() {
	_ = http.NewResponseController(x).SetWriteDeadline(time.Now().Add(BodySilence)) // fails only if the connection has closed
	x.writing.Wait()
}

func (x *Exchange) setReadDeadline(wait time.Duration) {
	_ = http.NewResponseController(x).SetReadDeadline(time.Now().Add(wait)) // as above
}

func (x *Exchange) interruptRead(error) {
	x.interrupted.Store(true)
	x.setReadDeadline(0)
}

// closeIfInterrupted keeps net/http from cancelling the connection's later requests.
func (x *Exchange) closeIfInterrupted() {
	if x.interrupted.Load() && x.Request.ProtoMajor == 1 {
		x.Header().Set("Connection", "close")
	}
}

// UnaryOverHTTP guards a method of the main service for callers over HTTP. They share its slots
// and memory with those over gRPC, and pass the same Admit. Send has an encoded reply written to the Exchange.
func (g *Guard) UnaryOverHTTP(service string, desc grpc.MethodDesc, impl any) func(ctx context.Context, x *Exchange, send func(any) error) error {
	readOnly := isReadOnly(service, desc.MethodName)
	return func(ctx context.Context, x *Exchange, send func(any) error) error {
		c := g.main.newCall(ctx, readOnly)
		c.interruptRead = x.interruptRead
		message, err := c.serveUnary(desc.Handler, impl, func(m proto.Message) error { return c.receiveHTTP(x, m) })
		x.closeIfInterrupted()
		if err != nil {
			return err
		}
		data, r, err := c.encodeHTTP(x, message, readOnly)
		if err != nil {
			return err
		}
		return c.writeHTTP(x, r, data, send)
	}
}

// StreamOverHTTP is the same for a method that has one request and many replies, which it gives to inner, encoded.
func (g *Guard) StreamOverHTTP(service string, desc grpc.StreamDesc, impl any) func(x *Exchange, inner grpc.ServerStream) error {
	readOnly := isReadOnly(service, desc.StreamName)
	return func(x *Exchange, inner grpc.ServerStream) error {
		c := g.main.newCall(inner.Context(), readOnly)
		c.interruptRead = x.interruptRead
		return c.serveStream(desc.Handler, impl, &httpStream{ServerStream: inner, call: c, x: x})
	}
}

// An httpStream is a call over HTTP as its handler sees it.
type httpStream struct {
	grpc.ServerStream
	call    *call
	x       *Exchange
	hasSent bool
	sendErr error // a send that was given up is still running, so none may follow
}

func (s *httpStream) Context() context.Context { return s.call.ctx }

func (s *httpStream) RecvMsg(m any) error {
	c := s.call
	err := c.receiveHTTP(s.x, m.(proto.Message))
	c.slots.arrived(c)
	s.x.closeIfInterrupted()
	return cmp.Or(c.cause(), err)
}

func (s *httpStream) SendMsg(m any) error {
	if s.sendErr == nil {
		s.sendErr = s.send(m.(proto.Message))
	}
	return s.sendErr
}

// send follows the rules of a stream over gRPC.
func (s *httpStream) send(message proto.Message) error {
	c := s.call
	if err := c.outcome(nil); err != nil {
		return err
	}
	data, r, err := c.encodeHTTP(s.x, message, c.readOnly && !s.hasSent)
	if err != nil {
		return err
	}
	s.hasSent = true
	pause := c.clock.run()
	defer pause()
	s.x.writing.Add(1)
	return c.awaitClient(func() error {
		defer s.x.writing.Done()
		return c.writeHTTP(s.x, r, data, s.ServerStream.SendMsg)
	})
}

// encodeHTTP counts a reply in the backlog, until writeHTTP has returned.
func (c *call) encodeHTTP(x *Exchange, message proto.Message, refusable bool) ([]byte, *reply, error) {
	size, marshal := int64(proto.Size(message)), proto.MarshalOptions{UseCachedSize: true}.Marshal
	if x.JSON {
		size, marshal = jsonGrowth*size, protojson.Marshal
	}
	r, err := c.replies.add(c.connection, size, refusable)
	if err != nil {
		return nil, nil, err
	}
	data, err := marshal(message)
	if err != nil {
		r.remove()
		return nil, nil, err
	}
	if x.JSON && !x.Framed {
		data = append(data, '\n') // for a terminal
	}
	r.encoded(len(data))
	return data, r, nil
}

func (c *call) writeHTTP(x *Exchange, r *reply, data []byte, send func(any) error) error {
	defer r.remove()
	x.wrote = func(bytes int) {
		r.pieceRead()
		c.clock.passed(bytes)
	}
	defer func() { x.wrote = nil }()
	if err := send(data); err != nil {
		return transferFailure(err)
	}
	return nil
}
