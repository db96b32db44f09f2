package ledger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

const (
	// draftLifetime is how long after its last transaction a draft is taken as abandoned.
	draftLifetime = time.Hour
	// A draft copies the model that it adds to, if that is at most this many times what it brings.
	draftCopyRatio = 8
)

// errNoDraft says that a write is better made in one transaction.
var errNoDraft = errors.New("the write cannot be drafted")

// commitDraft commits a large write of some bytes without holding up other
// models. It builds the next version beside the model, a slice in each
// transaction, and the last puts that in the model's place.
func (l *Ledger) commitDraft(ctx context.Context, w *Write, bytes int64) (r Result, err error) {
	start := time.Now()
	c, base, err := l.startDraft(ctx, w, bytes)
	if err != nil {
		return r, err
	}
	step := func(locks []string, work func() error) error {
		return l.catalog.Store.Update(ctx, locks, func(tx *store.Tx) error {
			c.tx = tx
			if err := tx.RenewDraft(c.model, l.catalog.Now().Add(draftLifetime)); err != nil {
				return err
			}
			return work()
		})
	}
	defer func() {
		if err != nil {
			l.abandon(ctx, c.model)
		}
		l.sweep(ctx)
	}()
	for copier := (&store.Copier{From: base, To: c.model}); base != nil && !copier.Done(); {
		if err := step(nil, func() error { return copier.CopyPage(c.tx) }); err != nil {
			return r, err
		}
	}
	for s, err := range w.slices {
		if err != nil {
			return r, err
		}
		err = step(nil, func() error {
			if err := c.addSlice(w, s, &r); err != nil {
				return err
			}
			return c.flush()
		})
		if err != nil {
			return r, err
		}
	}
	if w.CheckDraft != nil {
		if err := w.CheckDraft(c.model); err != nil {
			return r, err
		}
	}
	if err := step([]string{w.ID}, func() error { return l.publish(c, base, w, &r) }); err != nil {
		return r, err
	}
	l.catalog.Observer.Wrote(w.ID, r.Rows, r.Skipped, r.Expired)
	l.catalog.Observer.Committed(1, r.Rows, r.Skipped, time.Since(start))
	return r, nil
}

// startDraft begins a write's change on a model of its own. Base is the model that it adds to, if any.
func (l *Ledger) startDraft(ctx context.Context, w *Write, bytes int64) (c *change, base *store.Model, err error) {
	err = l.catalog.Store.Update(ctx, []string{w.ID}, func(tx *store.Tx) error {
		if c, err = l.openChange(tx, w); err != nil {
			return err
		}
		if duplicate, refusal := c.admit(w); duplicate != nil || refusal != nil {
			return errNoDraft
		}
		if c.model != nil && w.Extends() {
			base = c.model
			if base.Bytes > draftCopyRatio*bytes {
				return errNoDraft
			}
			// A rebuild would change the model under the copy, and not its version.
			if rebuild, err := tx.Rebuild(w.ID); rebuild != nil || err != nil {
				return cmp.Or(err, errNoDraft)
			}
			c.model = base.Fork()
		}
		if err := c.begin(w); err != nil {
			return err
		}
		return tx.StartDraft(c.model, c.now.Add(draftLifetime))
	})
	return c, base, err
}

// publish puts a draft in its model's place, unless that would lose a write made meanwhile.
func (l *Ledger) publish(c *change, base *store.Model, w *Write, r *Result) error {
	current, err := l.openChange(c.tx, w)
	if err != nil {
		return err
	}
	m := current.model
	unchanged := m == nil && base == nil || m != nil && base != nil && m.UID == base.UID && m.Version == base.Version && m.Serial == base.Serial
	if duplicate, refusal := current.admit(w); duplicate != nil || refusal != nil || !unchanged && w.Mode != Replace {
		return errNoDraft
	}
	c.replaced = nil
	if m != nil && w.Mode == Replace {
		c.replaced = m
		c.model.Version = max(c.model.Version, m.Version+1)
	}
	if err := c.end(w, r); err != nil {
		return err
	}
	c.replaced = m
	if err := c.save(); err != nil {
		return err
	}
	if r.Model, err = model.Describe(c.tx, c.model); err != nil {
		return err
	}
	return c.tx.EndDraft(c.model)
}

// abandon lets a draft be swept at once. If this fails, it expires by itself.
func (l *Ledger) abandon(ctx context.Context, draft *store.Model) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.catalog.Store.Update(ctx, nil, func(tx *store.Tx) error { return tx.RenewDraft(draft, time.UnixMicro(0)) })
}

// sweep deletes what deleted models and abandoned drafts left, a few pages in each
// transaction. It leaves time for the call's reply; tidy deletes the rest.
func (l *Ledger) sweep(ctx context.Context) {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	for more := true; more; {
		err := l.catalog.Store.Update(ctx, nil, func(tx *store.Tx) (err error) {
			more, err = tx.Sweep(l.catalog.Now())
			return err
		})
		if err != nil {
			return
		}
	}
}
