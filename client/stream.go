package client

import (
	"context"
	"errors"
	"io"
	"iter"

	"google.golang.org/grpc"
)

type streamMethod[Request, Response any] = func(context.Context, *Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error)

// responses yields those of a call that reads. It is retried only until the first has arrived.
func responses[Request, Response any](ctx context.Context, c *Client, call streamMethod[Request, Response], request *Request) iter.Seq2[*Response, error] {
	return func(yield func(*Response, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var stream grpc.ServerStreamingClient[Response]
		receive := func() (*Response, error) {
			r, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil, nil
			}
			return r, err
		}
		r, err := retry(ctx, c, func() (_ *Response, err error) {
			if stream, err = call(ctx, request); err != nil {
				return nil, err
			}
			return receive()
		})
		for ; r != nil; r, err = receive() {
			if !yield(r, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, decode(err))
		}
	}
}

// open starts a stream, which is safe to repeat because nothing is sent yet.
func open[Stream any](ctx context.Context, c *Client, call func(context.Context, ...grpc.CallOption) (Stream, error)) (Stream, error) {
	return retry(ctx, c, func() (Stream, error) { return call(ctx) })
}

// sendFailed tells a fault on this side from io.EOF, which means that the
// stream has ended and that receiving will say why.
func sendFailed(err error) bool { return err != nil && !errors.Is(err, io.EOF) }
