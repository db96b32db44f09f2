package service

import (
	"context"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
)

// receive returns a stream's Recv in a form that Drain and ctx can interrupt.
// It reads two messages ahead, so the network works while the handler does. A
// message counts against the server's memory until the next is asked for.
func receive[T any](ctx context.Context, s *Service, recv func() (*T, error)) func() (*T, error) {
	type arrival struct {
		message *T
		err     error
		release func()
	}
	arrivals := make(chan arrival, 1)
	go func() {
		for {
			var a arrival
			a.err = panics.Catch(func() (err error) {
				a.message, err = recv()
				return err
			})
			a.release = guard.Keep(ctx)
			select {
			case arrivals <- a:
			case <-ctx.Done():
				return
			}
			if a.err != nil {
				return
			}
		}
	}()
	var ended error
	release := func() {}
	return func() (*T, error) {
		release()
		select {
		case <-s.draining:
			return nil, model.ErrDraining
		default:
		}
		if ended != nil {
			return nil, ended
		}
		open, resume := guard.AwaitClient(ctx)
		defer resume()
		select {
		case a := <-arrivals:
			ended, release = a.err, a.release
			return a.message, a.err
		case <-s.draining:
			return nil, model.ErrDraining
		case <-open.Done():
			return nil, context.Cause(open)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// keepSettings is for a stream whose settings, which are all fields but the
// payload, come from its first message. It refuses a stream without one, and a
// later message that would have a setting of its own ignored.
func keepSettings[M proto.Message](next func() (M, error), payload ...protoreflect.Name) func() (M, error) {
	var settings protoreflect.Message
	return func() (message M, err error) {
		first := settings == nil
		if message, err = next(); first && errors.Is(err, io.EOF) {
			return message, model.Invalid("the stream had no message")
		} else if err != nil {
			return message, err
		}
		if first {
			settings = message.ProtoReflect().New()
		}
		for field, value := range message.ProtoReflect().Range {
			switch {
			case slices.Contains(payload, field.Name()):
			case first:
				settings.Set(field, value)
			case !value.Equal(settings.Get(field)):
				return message, model.Invalid("only the stream's first message sets %s, and a later one has another", field.Name()).
					Naming(string(field.Name()))
			}
		}
		return message, nil
	}
}
