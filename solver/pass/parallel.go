package pass

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// workerPanic carries a panic, which a caller's own basis or loss may raise, to
// the caller's goroutine, where it can be recovered.
type workerPanic struct{ value any }

func (workerPanic) Error() string { return "a worker panicked" }

// Together makes n calls at once, until one fails.
func Together(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	if n == 1 {
		return work(ctx, 0)
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range n {
		group.Go(func() (err error) {
			defer func() {
				if value := recover(); value != nil {
					err = workerPanic{value}
				}
			}()
			return work(ctx, i)
		})
	}
	err := group.Wait()
	if caught, ok := errors.AsType[workerPanic](err); ok {
		panic(caught.value)
	}
	return err
}

// InParallel calls work for 0 to n − 1, on so many goroutines, until one call fails.
func InParallel(ctx context.Context, workers, n int, work func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	return Together(ctx, min(n, workers), func(ctx context.Context, _ int) error {
		for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			if err := work(ctx, i); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}
