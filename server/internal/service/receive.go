package service

import "context"

// receive returns a stream's Recv in a form that Drain and ctx can interrupt.
// It reads one message ahead, so the network works while the handler does.
func receive[T any](ctx context.Context, s *Service, recv func() (*T, error)) func() (*T, error) {
	type arrival struct {
		message *T
		err     error
	}
	arrivals := make(chan arrival)
	go func() {
		for {
			var a arrival
			a.err = safely(func() (err error) { a.message, err = recv(); return err })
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
	return func() (*T, error) {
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
			ended = a.err
			return a.message, a.err
		case <-s.draining:
			return nil, errDraining
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
