package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/gramian/server/store"
)

const (
	// A commit takes in waiting writes up to these sizes.
	sharedWrites = 1024
	sharedParts  = 50_000
	// A commit of batches that others follow waits for those, for up to this many
	// times the last commit's length. So a bulk load spends its time on summing.
	lingerCommits = 10
	longestLinger = 250 * time.Millisecond
	// commitTimeout frees a lane from a database that has stopped answering.
	commitTimeout = 5 * time.Minute

	forgetEvery = time.Minute
	// forgetAtOnce is more than one commit can add, so forgetting keeps up.
	forgetAtOnce = 2 * sharedWrites
)

var errEarlierFailed = errors.New("an earlier batch of the stream failed")

// committer lets the writes that arrive during one commit share the next. Each
// model's writes go down one lane, in order.
type committer struct {
	s      *Service
	lanes  []chan *write
	cancel context.CancelFunc
	done   sync.WaitGroup

	mu     sync.RWMutex
	closed bool

	nextForget atomic.Int64 // in nanoseconds since 1970
}

func startCommitter(s *Service) *committer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &committer{s: s, cancel: cancel}
	for range s.store.Writers() {
		lane := make(chan *write, sharedWrites)
		c.lanes = append(c.lanes, lane)
		c.done.Go(func() { c.run(ctx, lane) })
	}
	return c
}

func (c *committer) close() {
	c.cancel()
	c.mu.Lock()
	if !c.closed {
		c.closed = true
		for _, lane := range c.lanes {
			close(lane)
		}
	}
	c.mu.Unlock()
	c.done.Wait()
}

// submit queues a write. Unless it fails, the write's committed will be called.
func (c *committer) submit(ctx context.Context, w *write) error {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.closed {
		return errDraining
	}
	select {
	case c.lanes[xxh3.HashString(w.id)%uint64(len(c.lanes))] <- w:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *committer) run(ctx context.Context, lane chan *write) {
	var linger time.Duration
	for first := range lane {
		writes := share(first, lane, linger)
		ctx, cancel := context.WithTimeout(ctx, commitTimeout)
		start := time.Now()
		c.s.commit(ctx, writes)
		linger = min(lingerCommits*time.Since(start), longestLinger)
		for _, w := range writes {
			w.parts = nil // an acknowledgement that waits for a slow client holds no sums
			w.committed()
		}
		c.forget(ctx)
		cancel()
	}
}

// share returns the writes of one commit: first, and those in the lane. While
// nobody is waiting for any of them, it lingers for more.
func share(first *write, lane chan *write, linger time.Duration) []*write {
	writes, parts, awaited := []*write{first}, first.size, !first.followed
	for timeout := time.After(linger); len(writes) < sharedWrites && parts < sharedParts && (!awaited || len(lane) > 0); {
		select {
		case w, open := <-lane:
			if !open {
				return writes
			}
			writes, parts, awaited = append(writes, w), parts+w.size, awaited || !w.followed
		case <-timeout:
			awaited = true
		}
	}
	return writes
}

// forget deletes expired batch ids: once a minute, and with every commit while there are more.
func (c *committer) forget(ctx context.Context) {
	now, due := c.s.now(), c.nextForget.Load()
	if now.UnixNano() < due || !c.nextForget.CompareAndSwap(due, now.Add(forgetEvery).UnixNano()) {
		return
	}
	err := c.s.store.Update(ctx, nil, func(tx *store.Tx) error {
		forgotten, err := tx.ForgetBatches(now, forgetAtOnce)
		if forgotten == forgetAtOnce {
			c.nextForget.Store(due)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		c.s.log.WarnContext(ctx, "cannot delete expired batch ids", "error", err)
	}
}

// commitAndWait commits one write, and releases its memory. A write that takes
// anything out of a model has a transaction to itself.
func (s *Service) commitAndWait(ctx context.Context, w *write, mem *memory) (result, error) {
	if w.mode == replace || w.mode == replaceParts || w.describe {
		s.committer.forget(ctx) // first, so that nothing stands between the commit and its reply
		s.commit(ctx, []*write{w})
		w.parts = nil
		mem.release()
		return w.result, w.err
	}
	defer mem.release()
	done := make(chan struct{})
	w.committed = func() { close(done) }
	if err := s.committer.submit(ctx, w); err != nil {
		return result{}, err
	}
	<-done
	return w.result, w.err
}

// commit decides every write, in one transaction if it can.
//
// Most refusals come before a write changes anything, and the others go on. One
// that shows only as the sums are added, such as a level too many, undoes the
// transaction; then each half is tried by itself, until the culprit is alone.
func (s *Service) commit(ctx context.Context, writes []*write) {
	byModel := map[string][]*write{}
	for _, w := range writes {
		byModel[w.id] = append(byModel[w.id], w)
	}
	start, outcomes := time.Now(), make(map[*write]outcome, len(writes))
	var undone error // unlike a failed COMMIT, this is known to have stored nothing
	err := s.store.Update(ctx, slices.Collect(maps.Keys(byModel)), func(tx *store.Tx) error {
		for _, writes := range byModel {
			if undone = safely(func() error { return s.post(tx, writes, outcomes) }); undone != nil {
				break
			}
		}
		return undone
	})
	if undone != nil && len(writes) > 1 && !errors.Is(undone, store.ErrUnavailable) && ctx.Err() == nil {
		s.commit(ctx, writes[:len(writes)/2])
		s.commit(ctx, writes[len(writes)/2:])
		return
	}
	var batches int
	var rows, skipped int64
	for _, w := range writes {
		if w.result, w.err = outcomes[w].result, outcomes[w].err; err != nil {
			w.result, w.err = result{}, err
		}
		if w.err != nil && w.stream != nil {
			w.stream.broken = true
		}
		if w.err == nil && !w.result.duplicate {
			batches, rows, skipped = batches+1, rows+w.result.rows, skipped+w.result.skipped
		}
	}
	if batches > 0 {
		s.observer.Committed(batches, rows, skipped, time.Since(start))
	}
}

type outcome struct {
	result result
	err    error
}

// post applies one model's writes in order. An error must undo the transaction.
func (s *Service) post(tx *store.Tx, writes []*write, outcomes map[*write]outcome) error {
	l, err := s.openLedger(tx, writes)
	if err != nil {
		return err
	}
	broken := map[*stream]bool{}
	for _, w := range writes {
		if w.stream != nil && (w.stream.broken || broken[w.stream]) {
			outcomes[w] = outcome{err: errEarlierFailed}
			continue
		}
		switch duplicate, refusal := l.admit(w); {
		case refusal != nil:
			outcomes[w], broken[w.stream] = outcome{err: refusal}, true
		case duplicate != nil:
			outcomes[w] = outcome{result: *duplicate}
		default:
			applied, err := l.apply(w)
			if err != nil {
				return err
			}
			outcomes[w] = outcome{result: applied}
		}
	}
	if err := l.close(); err != nil {
		return err
	}
	if w := writes[0]; w.describe && outcomes[w].err == nil {
		// A merge has no count of skipped rows, so it reports all that retention took.
		described := outcomes[w]
		described.result.removed += l.expiredRows
		described.result.model, err = describe(tx, l.model)
		outcomes[w] = described
	}
	return err
}
