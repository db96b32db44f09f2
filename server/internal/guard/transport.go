package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// This file holds all that the guard needs of grpc-go beyond what it promises:
// the three methods below.

// transport is the reading side of grpc-go's own stream. ServerStream.RecvMsg
// will not do: it buffers a whole message before anyone can ask whether there is
// room, and answers a bad one with INTERNAL at once, ahead of the
// acknowledgements still due.
type transport interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	// WriteStatus ends the call, and with it any read that is waiting.
	WriteStatus(*status.Status) error
}

func transportOf(ctx context.Context) transport {
	t, _ := grpc.ServerTransportStreamFromContext(ctx).(transport)
	return t
}

// checkTransport makes a call in memory, so that a grpc-go which differs
// stops the server at its start and not at every call.
var checkTransport = sync.OnceValue(func() error {
	if err := tryTransport(); err != nil {
		return fmt.Errorf("this server cannot work with grpc-go %s, which it was built with: %w", grpc.Version, err)
	}
	return nil
})

func tryTransport() error {
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		if err := expectMessage(transportOf(stream.Context()), []byte{0x08, 0x01}); err != nil {
			return err
		}
		return stream.SendMsg(&emptypb.Empty{})
	}))
	defer server.Stop()
	listener := bufconn.Listen(4 << 10)
	go func() { _ = server.Serve(listener) }() // a failure shows in the call

	client, err := grpc.NewClient("passthrough:check", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return listener.DialContext(ctx) }))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return client.Invoke(ctx, "/check/Read", wrapperspb.Bool(true), &emptypb.Empty{})
}

func expectMessage(t transport, want []byte) error {
	if t == nil {
		return errors.New("its streams lack ReadMessageHeader, Read or WriteStatus")
	}
	header := make([]byte, frameHeaderBytes)
	if err := t.ReadMessageHeader(header); err != nil {
		return err
	}
	frames, err := t.Read(int(header[frameHeaderBytes-1]))
	if err != nil {
		return err
	}
	defer frames.Free()
	if !bytes.Equal(frames.Materialize(), want) || !errors.Is(t.ReadMessageHeader(header), io.EOF) {
		return errors.New("its streams do not give the bytes that were sent")
	}
	return nil
}
