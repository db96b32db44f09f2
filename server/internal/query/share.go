package query

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/singleflight"

	"example.com/gramian/server/internal/panics"
	"example.com/gramian/solver/infer"
)

// sharedSolves lets the calls that want the same fit at the same time share one solve.
//
// A solve runs under the context, and in the memory, of the call that started it. So it
// ends when that call is cancelled, and its error is that call's alone: the others start again.
type sharedSolves struct{ flights singleflight.Group }

// do returns the outcome of the solve of a key that is in progress, or else that of its own.
func (s *sharedSolves) do(ctx context.Context, key string, solve func() (infer.Outcome, error)) (infer.Outcome, error) {
	for {
		outcome, own, err := s.try(ctx, key, solve)
		if err == nil || own {
			return outcome, err
		}
		if ctx.Err() != nil {
			return infer.Outcome{}, ctx.Err()
		}
	}
}

var errNotSolving = errors.New("no call is making the solve")

// follow returns the outcome of the solve of a key that is in progress, if there is one and it succeeds.
func (s *sharedSolves) follow(ctx context.Context, key string) (infer.Outcome, bool) {
	outcome, _, err := s.try(ctx, key, func() (infer.Outcome, error) { return infer.Outcome{}, errNotSolving })
	return outcome, err == nil
}

// try joins or starts one flight, and reports whether it ran this call's own solve.
func (s *sharedSolves) try(ctx context.Context, key string, solve func() (infer.Outcome, error)) (_ infer.Outcome, own bool, _ error) {
	var once sync.Once
	results := s.flights.DoChan(key, func() (any, error) {
		var outcome infer.Outcome
		err := errNotSolving
		once.Do(func() {
			own = true
			err = panics.Catch(func() (err error) { // or singleflight would end the process
				outcome, err = solve()
				return err
			})
		})
		return outcome, err
	})
	select {
	case result := <-results:
		return result.Val.(infer.Outcome), own, result.Err
	case <-ctx.Done():
		// The solve uses this call's memory and files, so this waits for it to stop, or keeps it from starting.
		once.Do(func() {})
		return infer.Outcome{}, own, ctx.Err()
	}
}
