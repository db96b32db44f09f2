package guard

import (
	"cmp"
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A stream is a call as its handler sees it.
type stream struct {
	grpc.ServerStream
	call         *call
	manyRequests bool
	hasSent      bool
	sendErr      error // a send that was given up is still running, so none may follow
}

func (s *stream) Context() context.Context { return s.call.ctx }

func (s *stream) RecvMsg(m any) error {
	receive := s.call.receiveOnly
	if s.manyRequests {
		receive = s.call.receive
	}
	err := receive(m.(proto.Message))
	return cmp.Or(s.call.cause(), err)
}

func (s *stream) SendMsg(m any) error {
	if s.sendErr == nil {
		s.sendErr = s.send(m.(proto.Message))
	}
	return s.sendErr
}

// send returns once a large message has left, so that a stream whose client
// pauses holds only that one. A stream that is under way is not refused room.
func (s *stream) send(message proto.Message) error {
	c := s.call
	if err := c.outcome(nil); err != nil {
		return err
	}
	size := proto.Size(message)
	encoded, sent, err := c.encode(message, size, c.readOnly && !s.hasSent)
	if err != nil {
		return err
	}
	s.hasSent = true
	pause := c.clock.run()
	defer pause()
	if err := c.awaitClient(func() error { return s.ServerStream.SendMsg(encoded) }); err != nil {
		return err
	}
	if size <= smallBytes {
		c.clock.passed(size)
		return nil
	}
	return c.awaitPieces(sent)
}

// awaitPieces gives the client its time for each piece of a message, however many they are.
func (c *call) awaitPieces(sent <-chan int) error {
	next := func() error {
		select {
		case bytes := <-sent:
			c.clock.passed(bytes)
			return nil
		case <-c.ctx.Done():
			return status.FromContextError(c.ctx.Err()).Err()
		}
	}
	for range cap(sent) {
		if err := c.awaitClient(next); err != nil {
			return err
		}
	}
	return nil
}

type callKey struct{}

// streamOf returns the call of a stream, which only the guard can have started.
func streamOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// Keep makes the message that a stream has just received count against the
// budget until release is called or the call ends, and not only until the next
// Recv. A handler that receives ahead of its work calls it after each Recv, on
// the same goroutine. A read must not use the message's table after that.
func Keep(ctx context.Context) (release func()) {
	c := streamOf(ctx)
	kept := c.latest
	c.latest = c.requests.Lease()
	return func() { c.release(kept) }
}

// Begun returns how many of a stream's messages have begun to arrive.
func Begun(ctx context.Context) int { return int(streamOf(ctx).begun.Load()) }
