package service

import (
	"context"

	"example.com/gramian/server/internal/guard"
)

// receive returns a stream's Recv in a form that Drain and ctx can interrupt.
// It reads one message ahead, so the network works while the handler does. A
// message counts against the server's memory until the next is asked for.
func receive[T any](ctx context.Context, s *Service, recv func() (*T, error)) func() (*T, error) {
	type arrival struct {
		message *T
		err     error
		release func()
	}
	arrivals := make(chan arrival)
	go func() {
		for {
			var a arrival
			a.err = safely(func() (err error) { a.message, err = recv(); return err })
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
			return nil, errDraining
		default:
		}
		if ended != nil {
			return nil, ended
		}
		select {
		case a := <-arrivals:
			ended, release = a.err, a.release
			return a.message, a.err
		case <-s.draining:
			return nil, errDraining
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
