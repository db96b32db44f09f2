// Package ordered works on several items of a stream at once, and keeps their order.
package ordered

import (
	"context"
	"iter"
	"sync"
)

// Map yields the result of work on each item, or the item's own error. It reads the items
// on another goroutine, about n ahead of the loop. When that ends, so does the context
// that items and work were given, and Map waits for them.
func Map[T, R any](ctx context.Context, n int, items func(context.Context) iter.Seq2[T, error], work func(context.Context, T) (R, error)) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		results, unwanted := make(chan func() (R, error), n), make(chan struct{})
		defer func() {
			close(unwanted)
			cancel()
			for result := range results {
				_, _ = result()
			}
		}()
		go func() {
			defer close(results)
			for item, err := range items(ctx) {
				result := sync.OnceValues(func() (none R, _ error) {
					if err != nil {
						return none, err
					}
					return work(ctx, item)
				})
				select {
				case <-unwanted:
					return
				default:
				}
				results <- result
				go result() //nolint:errcheck // The loop gets its error.
			}
		}()
		for result := range results {
			if !yield(result()) {
				return
			}
		}
	}
}
