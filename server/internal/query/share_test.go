package query

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"example.com/gramian/solver/infer"
)

// call is one caller of a shared solve. Its own solve lasts until it is told how to end, or is cancelled.
type call struct {
	cancel  context.CancelFunc
	end     chan func() (infer.Outcome, error)
	solving bool

	done    bool
	outcome infer.Outcome
	err     error
}

func join(t *testing.T, s *sharedSolves, key string) *call {
	ctx, cancel := context.WithCancel(t.Context())
	c := &call{cancel: cancel, end: make(chan func() (infer.Outcome, error))}
	go func() {
		c.outcome, c.err = s.do(ctx, key, func() (infer.Outcome, error) {
			c.solving = true
			defer func() { c.solving = false }()
			select {
			case end := <-c.end:
				return end()
			case <-ctx.Done():
				return infer.Outcome{}, ctx.Err()
			}
		})
		c.done = true
	}()
	synctest.Wait()
	return c
}

func (c *call) finish(end func() (infer.Outcome, error)) {
	c.end <- end
	synctest.Wait()
}

func (c *call) leave() {
	c.cancel()
	synctest.Wait()
}

var someFit = &infer.Fit{}

func succeed() (infer.Outcome, error) { return infer.Outcome{Fit: someFit}, nil }

func TestOnlyEqualKeysShareASolve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sharedSolves
		first, second, other := join(t, &s, "a"), join(t, &s, "a"), join(t, &s, "b")
		equal(t, []bool{first.solving, second.solving, other.solving}, []bool{true, false, true})
		first.finish(succeed)
		equal(t, []bool{first.outcome.Fit == someFit, second.outcome.Fit == someFit, other.done}, []bool{true, true, false})
	})
}

func TestASolveEndsWhenNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sharedSolves
		first, second := join(t, &s, "a"), join(t, &s, "a")
		second.leave()
		equal(t, []any{second.err, first.solving}, []any{context.Canceled, true})
		first.leave()
		equal(t, []any{first.err, first.solving, second.solving}, []any{context.Canceled, false, false})
	})
}

func TestOneCallersFailureIsNoOthers(t *testing.T) {
	for want, fail := range map[string]func(*call){
		"canceled": (*call).leave,
		"busy":     func(c *call) { c.finish(func() (infer.Outcome, error) { return infer.Outcome{}, errors.New("busy") }) },
		"a panic":  func(c *call) { c.finish(func() (infer.Outcome, error) { panic("a caller's rows") }) },
	} {
		synctest.Test(t, func(t *testing.T) {
			var s sharedSolves
			first, second := join(t, &s, "a"), join(t, &s, "a")
			fail(first)
			if !strings.Contains(first.err.Error(), want) || strings.Contains(first.err.Error(), "rows") {
				t.Fatalf("got %v, want %s", first.err, want)
			}
			second.finish(succeed)
			equal(t, []any{second.outcome.Fit == someFit, second.err}, []any{true, nil})
		})
	}
}

// Its caller is about to give back the memory that the solve uses.
func TestACancelledCallOutlastsItsSolve(t *testing.T) {
	var s sharedSolves
	for range 1000 {
		ctx, cancel := context.WithCancel(t.Context())
		var memory sync.Mutex
		go cancel()
		_, _ = s.do(ctx, "a", func() (infer.Outcome, error) {
			if !memory.TryLock() {
				t.Error("the solve started after its call had ended")
				return infer.Outcome{}, nil
			}
			defer memory.Unlock()
			<-ctx.Done()
			return infer.Outcome{}, ctx.Err()
		})
		if !memory.TryLock() {
			t.Fatal("the call ended before its solve")
		}
	}
}

func TestFollowWaitsOnlyForASolveInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s sharedSolves
		_, followed := s.follow(t.Context(), "a")
		equal(t, followed, false)
		first := join(t, &s, "a")
		var outcome infer.Outcome
		go func() { outcome, followed = s.follow(t.Context(), "a") }()
		synctest.Wait()
		first.finish(succeed)
		equal(t, followed && outcome.Fit == someFit, true)
	})
}
