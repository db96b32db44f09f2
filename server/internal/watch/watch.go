// Package watch keeps the metrics of each model, for a bounded number of them.
//
// A call only adds to counters in memory. All else is read from the store when the metrics
// are asked for, so every replica reports the same, and a restart forgets only the counters.
package watch

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/gramian/server/store"
)

// mostSources bounds the log positions that are shown of one model.
const mostSources = 100

// A Watcher follows the oldest models whose ids match a pattern. A newer one so never takes
// the place of another, and one that has fallen silent, which most needs watching, stays.
type Watcher struct {
	store   store.Store
	pattern *regexp.Regexp // nil matches all
	most    int

	looking sync.Mutex // held while the store is read
	closed  bool
	census  atomic.Pointer[census]
	wake    chan struct{}

	mu        sync.RWMutex
	counts    map[string]*counts // by model id
	forecasts map[string]forecast
}

type counts struct{ added, skipped, expired, predicted, unanswered atomic.Int64 }

// A census is what the store held at one time.
type census struct {
	models    []store.Model
	offsets   []map[string]int64 // of each, by source
	unwatched int                // the models that match, and are too many
}

// New returns a watcher of at most so many models.
func New(s store.Store, pattern *regexp.Regexp, most int) *Watcher {
	w := &Watcher{store: s, pattern: pattern, most: most, wake: make(chan struct{}, 1), counts: map[string]*counts{}, forecasts: map[string]forecast{}}
	w.census.Store(&census{})
	return w
}

// Close waits for any reading of the store, and allows no more.
func (w *Watcher) Close() {
	w.looking.Lock()
	defer w.looking.Unlock()
	w.closed = true
}

// Wrote counts the rows of a write.
func (w *Watcher) Wrote(id string, rows, skipped, expired int64) {
	if c := w.countsOf(id); c != nil {
		c.added.Add(rows)
		c.skipped.Add(skipped)
		c.expired.Add(expired)
	}
}

// Predicted counts the rows of a Predict.
func (w *Watcher) Predicted(id string, rows, unanswered int) {
	if c := w.countsOf(id); c != nil {
		c.predicted.Add(int64(rows))
		c.unanswered.Add(int64(unanswered))
	}
}

// countsOf makes room for a model that the next census may bring, unless as many again have asked for it.
func (w *Watcher) countsOf(id string) *counts {
	w.mu.RLock()
	c, full := w.counts[id], len(w.counts)/2 >= w.most
	w.mu.RUnlock()
	if c != nil || full || !w.matches(id) {
		return c
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ensure(id)
}

func (w *Watcher) ensure(id string) *counts {
	if w.counts[id] == nil {
		w.counts[id] = &counts{}
	}
	return w.counts[id]
}

func (w *Watcher) matches(id string) bool { return w.pattern == nil || w.pattern.MatchString(id) }

// Look takes a census, and shows see every model, watched or not. If it fails, the last one stands.
func (w *Watcher) Look(ctx context.Context, see func(store.Model)) error {
	w.looking.Lock()
	defer w.looking.Unlock()
	if w.closed {
		return store.ErrUnavailable
	}
	w.mu.RLock()
	counted := slices.Collect(maps.Keys(w.counts)) // a model that is counted from now on may be too new for the census
	w.mu.RUnlock()
	c := &census{}
	if err := w.store.View(ctx, func(tx *store.Tx) error { return w.take(tx, c, see) }); err != nil {
		return err
	}
	w.follow(c, counted)
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return nil
}

// take keeps the ids of the last census, since a model that is replaced or promoted is new to the store.
func (w *Watcher) take(tx *store.Tx, c *census, see func(store.Model)) error {
	watched := map[string]bool{}
	for _, m := range w.census.Load().models {
		watched[m.ID] = true
	}
	var others []store.Model
	matching := 0
	err := tx.OldestModels(func(m store.Model) {
		see(m)
		if !w.matches(m.ID) {
			return
		}
		matching++
		if watched[m.ID] {
			c.models = append(c.models, m)
		} else if len(others) < w.most {
			others = append(others, m)
		}
	})
	if err != nil {
		return err
	}
	c.models = append(c.models, others[:min(len(others), w.most-len(c.models))]...)
	c.unwatched = matching - len(c.models)
	for range c.models {
		c.offsets = append(c.offsets, map[string]int64{})
	}
	return tx.Offsets(c.models, mostSources, func(model int, source string, next int64) { c.offsets[model][source] = next })
}

// follow adopts a census, and forgets the models that were counted before it and are not in it.
func (w *Watcher) follow(c *census, counted []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	uids := make(map[string]string, len(c.models))
	for _, m := range c.models {
		uids[m.ID] = m.UID
		w.ensure(m.ID)
	}
	for _, id := range counted {
		if uids[id] == "" {
			delete(w.counts, id)
		}
	}
	maps.DeleteFunc(w.forecasts, func(id string, f forecast) bool { return uids[id] != f.uid })
	w.census.Store(c)
}
