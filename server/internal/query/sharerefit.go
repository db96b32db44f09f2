package query

import (
	"context"
	"sync"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

// sharedRefits makes one refit of a group at a time, of its rows as they are when it starts. It serves every
// call that came before then, so however fast the versions change, a crowd waits for two refits at most.
//
// Unlike a solve, a refit may outlast many a caller. So it belongs to none, and ends when the last has left.
type sharedRefits struct {
	mu      sync.Mutex
	flights map[wantedFit]*refitFlight
}

type refitFlight struct {
	waiters int // under the lock
	cancel  context.CancelFunc
	done    chan struct{}
	refitted
	err error
}

type refitted struct {
	infer.Outcome
	state store.GroupState
	def   *model.Definition
	seen  *sighting
}

// awaitRefit gives the batch's one group the outcome of a refit that has all the writes that it must.
func (b *batch) awaitRefit(ctx context.Context, g *group) error {
	for {
		r, err := b.reader.shareRefit(ctx, b.fitsOf(b.modelID), wantedFit{b.fitKey(g.state.Key), b.purpose})
		if refusal := model.Refusal(err); refusal != nil && refusal.Reason == model.ModelReplaced {
			return errOvertaken
		}
		if err != nil {
			return err
		}
		switch same := r.state == g.state && (!b.resums() || r.seen.written.Equal(b.seen.written)); {
		case same:
		case r.seen.version > b.seen.version:
			b.seen = r.seen
		case b.freshEnoughAt(r.seen):
			b.takeEarlier(g.state.Key, r.seen)
		default:
			continue
		}
		g.Outcome, g.stale, b.def = r.Outcome, nil, r.def
		return b.countFit(ctx, r.Fit)
	}
}

func (b *batch) countFit(ctx context.Context, fit *infer.Fit) error {
	if fit == nil {
		return nil
	}
	err := b.mem.Grow(ctx, int64(fit.Bytes()))
	if err == nil {
		b.bytes += int64(fit.Bytes())
	}
	return err
}

// shareRefit waits for the refit of a key that is in progress, or else for a new one.
func (r *Reader) shareRefit(ctx context.Context, like fitsOf, key wantedFit) (refitted, error) {
	s := &r.refits
	s.mu.Lock()
	f := s.flights[key]
	if f == nil {
		f = r.startRefit(like, key)
	}
	f.waiters++
	s.mu.Unlock()

	select {
	case <-f.done:
		return f.refitted, f.err
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.waiters--
	if f.waiters == 0 {
		s.end(key, f)
	}
	return refitted{}, ctx.Err()
}

// startRefit needs the lock.
func (r *Reader) startRefit(like fitsOf, key wantedFit) *refitFlight {
	s := &r.refits
	ctx, cancel := context.WithCancel(r.background)
	f := &refitFlight{cancel: cancel, done: make(chan struct{})}
	if s.flights == nil {
		s.flights = map[wantedFit]*refitFlight{}
	}
	s.flights[key] = f
	r.running.Go(func() {
		defer close(f.done)
		f.err = panics.Catch(func() error {
			return like.solve(ctx, []string{key.group}, true, func(b *batch, fits []groupFit) {
				f.refitted = refitted{fits[0].Outcome, b.groups[0].state, b.def, b.seen}
			})
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		s.end(key, f)
	})
	return f
}

// end needs the lock.
func (s *sharedRefits) end(key wantedFit, f *refitFlight) {
	f.cancel()
	if s.flights[key] == f {
		delete(s.flights, key)
	}
}
