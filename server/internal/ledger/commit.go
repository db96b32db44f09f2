package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/store"
)

const (
	// A commit takes in waiting writes up to these sizes.
	sharedWrites = 1024
	sharedParts  = 50_000
	// Models share statements while each rewrites at most about this much.
	togetherBytes = 64 << 10
	// A commit of batches that others follow waits for those, for up to this many
	// times its own likely length. So a bulk load spends its time on summing.
	lingerCommits = 10
	longestLinger = time.Second
	// A commit is likely to take as long as the last, and at least this for each byte of its sums.
	timePerByte = 10 * time.Nanosecond
	// commitTimeout frees a lane from a database that has stopped answering.
	commitTimeout = 5 * time.Minute

	tidyEvery = time.Minute
	// forgetAtOnce is more than one commit can add, so forgetting keeps up.
	forgetAtOnce = 2 * sharedWrites
)

var errEarlierFailed = errors.New("an earlier batch of the stream failed")

// Stream ties writes together, so that all go into one model, and none is applied after one that failed.
type Stream struct {
	// These belong to the lane's goroutine.
	broken bool
	uid    string // of the model that the first write went into, or made
}

// Pending is a write that has been submitted.
type Pending struct {
	write    *Write
	mem      *budget.Lease
	stream   *Stream
	followed bool

	done chan struct{}
	outcome
}

type outcome struct {
	result Result
	err    error
}

// Wait returns once the write is on disk, or has failed.
func (p *Pending) Wait() (Result, error) {
	<-p.done
	return p.result, p.err
}

// Done reports whether Wait would return at once.
func (p *Pending) Done() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// finish drops the sums, so that an acknowledgement which waits for a slow client holds none.
func (p *Pending) finish() {
	p.write = nil
	p.mem.Release()
	close(p.done)
}

// Submit queues a write of a stream, and releases mem once it is decided. Followed
// says that the stream's next write is on its way, so its sender is not waiting for this one.
func (l *Ledger) Submit(ctx context.Context, w *Write, mem *budget.Lease, stream *Stream, followed bool) (*Pending, error) {
	p := &Pending{write: w, mem: mem, stream: stream, followed: followed, done: make(chan struct{})}
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.closed {
		return nil, model.ErrDraining
	}
	select {
	case l.lanes[xxh3.HashString(w.ID)%uint64(len(l.lanes))] <- p:
		return p, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Commit commits one write, and releases mem. A merge, a write of spooled rows, and one
// that takes anything out of a model, has a transaction to itself.
func (l *Ledger) Commit(ctx context.Context, w *Write, mem *budget.Lease) (r Result, err error) {
	defer mem.Release()
	if w.Extends() && w.Definition.Grouped() && w.kind == ofRows {
		groups := w.groups()
		defer func() { r.Partial, r.Groups = true, groups }()
	}
	if w.parts > sharedParts || w.summed.spools() {
		// At 0 bytes, only a write that makes a new model is drafted.
		if r, err := l.commitDraft(ctx, w.inSlices(), w.summed.Bytes); !errors.Is(err, errNoDraft) {
			return r, err
		}
	}
	if w.Mode == Replace || w.Mode == ReplaceParts || w.kind == ofModels || w.summed.spools() {
		l.tidy(ctx)
		p := &Pending{write: w, stream: &Stream{}}
		l.commit(ctx, []*Pending{p})
		if w.Mode == Replace && p.err == nil {
			l.sweep(ctx)
		}
		return p.result, p.err
	}
	p, err := l.Submit(ctx, w, mem, &Stream{}, false)
	if err != nil {
		return Result{}, err
	}
	return p.Wait()
}

// run lets the writes that arrive during one commit share the next.
func (l *Ledger) run(ctx context.Context, lane chan *Pending) {
	var last time.Duration
	for first := range lane {
		likely := max(last, time.Duration(first.mem.Used())*timePerByte)
		writes := collect(first, lane, min(lingerCommits*likely, longestLinger))
		ctx, cancel := context.WithTimeout(ctx, commitTimeout)
		start := time.Now()
		l.commit(ctx, writes)
		last = time.Since(start)
		for _, p := range writes {
			p.finish()
		}
		l.tidy(ctx)
		cancel()
	}
}

// collect returns the writes of one commit: first, and those in the lane. While
// nobody is waiting for any of them, it lingers for more.
func collect(first *Pending, lane chan *Pending, linger time.Duration) []*Pending {
	writes := []*Pending{first}
	parts := first.write.parts
	awaited := !first.followed
	timeout := time.After(linger)
	for len(writes) < sharedWrites && parts < sharedParts && (!awaited || len(lane) > 0) {
		select {
		case p, open := <-lane:
			if !open {
				return writes
			}
			writes = append(writes, p)
			parts += p.write.parts
			awaited = awaited || !p.followed
		case <-timeout:
			awaited = true
		}
	}
	return writes
}

// tidy deletes expired batch ids and orphaned rows: once a minute, and with every commit while there are more.
func (l *Ledger) tidy(ctx context.Context) {
	now, due := l.catalog.Now(), l.nextTidy.Load()
	if now.UnixNano() < due || !l.nextTidy.CompareAndSwap(due, now.Add(tidyEvery).UnixNano()) {
		return
	}
	err := l.catalog.Store.Update(ctx, nil, func(tx *store.Tx) error {
		forgotten, err := tx.ForgetBatches(now, forgetAtOnce)
		if err != nil {
			return err
		}
		swept, err := tx.Sweep(now)
		if swept || forgotten == forgetAtOnce {
			l.nextTidy.Store(due)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		l.catalog.Logger.WarnContext(ctx, "cannot delete expired batch ids or the rows of deleted models", "error", err)
	}
}

// commit decides every write, in one transaction if it can.
//
// Most refusals come before a write changes anything, and the others go on. One
// that shows only as the sums are added, such as a level too many, undoes the
// transaction; then each half is tried by itself, until the culprit is alone.
func (l *Ledger) commit(ctx context.Context, writes []*Pending) {
	byModel := map[string][]*Pending{}
	for _, p := range writes {
		p.write.UID = cmp.Or(p.write.UID, p.stream.uid)
		byModel[p.write.ID] = append(byModel[p.write.ID], p)
	}
	start := time.Now()
	var undone error // unlike a failed COMMIT, this is known to have stored nothing
	err := l.catalog.Store.Update(ctx, slices.Collect(maps.Keys(byModel)), func(tx *store.Tx) error {
		undone = panics.Catch(func() error { return store.Together(tx, slices.Collect(maps.Values(byModel)), l.applyWrites) })
		return undone
	})
	if undone != nil && len(writes) > 1 && !errors.Is(undone, store.ErrUnavailable) && ctx.Err() == nil {
		l.commit(ctx, writes[:len(writes)/2])
		l.commit(ctx, writes[len(writes)/2:])
		return
	}
	var batches, duplicates int
	var rows, skipped int64
	for _, p := range writes {
		if err != nil {
			p.outcome = outcome{err: err}
		}
		p.stream.uid = cmp.Or(p.stream.uid, p.result.UID)
		switch {
		case p.err != nil:
			p.stream.broken = true
		case p.result.Duplicate:
			duplicates++
		default:
			batches++
			rows += p.result.Rows
			skipped += p.result.Skipped
			l.catalog.Observer.Wrote(p.write.ID, p.result.Rows, p.result.Skipped, p.result.Expired)
		}
	}
	l.catalog.Observer.Duplicated(duplicates)
	if batches > 0 {
		l.catalog.Observer.Committed(batches, rows, skipped, time.Since(start))
	}
}

// applyWrites applies one model's writes in order, and sets their outcomes. An error must undo the transaction.
func (l *Ledger) applyWrites(tx *store.Tx, writes []*Pending) error {
	requests := make([]*Write, len(writes))
	var parts int64
	for i, p := range writes {
		requests[i] = p.write
		parts += int64(p.write.parts)
	}
	c, err := l.openChange(tx, requests...)
	if err != nil {
		return err
	}
	if m := c.model; m != nil && parts*m.Bytes > togetherBytes*m.Parts {
		tx.Alone()
	}
	broken := map[*Stream]bool{} // in this transaction, which may yet be undone
	for _, p := range writes {
		if p.stream.broken || broken[p.stream] {
			p.outcome = outcome{err: errEarlierFailed}
			continue
		}
		switch duplicate, refusal := c.admit(p.write); {
		case refusal != nil:
			p.outcome = outcome{err: refusal}
			broken[p.stream] = true
		case duplicate != nil:
			p.outcome = outcome{result: *duplicate}
		default:
			result, err := c.apply(p.write)
			if err != nil {
				return err
			}
			p.outcome = outcome{result: result}
		}
	}
	if err := c.save(); err != nil {
		return err
	}
	if p := writes[0]; p.write.kind == ofModels && p.err == nil {
		p.result.Model, err = model.Describe(tx, c.model)
	}
	return err
}
