package ordered

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
)

// upTo yields 0 to n − 1, and then an error.
func upTo(n int, last error) func(context.Context) iter.Seq2[int, error] {
	return func(context.Context) iter.Seq2[int, error] {
		return func(yield func(int, error) bool) {
			for i := range n {
				if !yield(i, nil) {
					return
				}
			}
			yield(0, last)
		}
	}
}

func TestResultsKeepTheItemsOrder(t *testing.T) {
	secondDone, broken := make(chan struct{}), errors.New("broken")
	square := func(_ context.Context, i int) (int, error) {
		switch i {
		case 0:
			<-secondDone
		case 1:
			close(secondDone)
		}
		return i * i, nil
	}
	var got []int
	var last error
	for x, err := range Map(t.Context(), 2, upTo(4, broken), square) {
		got, last = append(got, x), err
	}
	if !slices.Equal(got, []int{0, 1, 4, 9, 0}) || !errors.Is(last, broken) {
		t.Errorf("got %v and %v", got, last)
	}
}

func TestLeavingTheLoopEndsAllWork(t *testing.T) {
	var started, running atomic.Int64
	wait := func(ctx context.Context, i int) (int, error) {
		started.Add(1)
		running.Add(1)
		defer running.Add(-1)
		if i > 0 {
			<-ctx.Done()
		}
		return i, nil
	}
	for range Map(t.Context(), 3, upTo(1000, nil), wait) {
		break
	}
	if running.Load() != 0 || started.Load() > 5 {
		t.Errorf("%d of %d are still running", running.Load(), started.Load())
	}
}
