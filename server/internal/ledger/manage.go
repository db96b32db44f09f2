package ledger

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// edit runs a change to a model that must exist, in a transaction of its own.
func (l *Ledger) edit(ctx context.Context, id, uid string, edit func(*change) error) error {
	return l.catalog.Store.Update(ctx, []string{id}, func(tx *store.Tx) error {
		m, d, err := l.catalog.Load(tx, id, uid)
		if err != nil {
			return err
		}
		return edit(l.newChange(tx, m, d))
	})
}

// Settings are changes to a model. What is unset stays as it is.
type Settings struct {
	Options *gramianv1.Options
	// Mask names the options to change, if not those that are set. See [model.Definition.Update].
	Mask          []string
	Retention     *float64
	RetentionText *string
	// Positions are the offsets to move log sources back to.
	Positions map[string]int64
}

// Update changes a model's settings.
func (l *Ledger) Update(ctx context.Context, id, uid string, s Settings) (r Result, err error) {
	err = l.edit(ctx, id, uid, func(c *change) error {
		if r.Expired, err = c.changeSpec(s); err != nil {
			return err
		}
		if err := c.rewind(s.Positions); err != nil {
			return err
		}
		if err := c.save(); err != nil {
			return err
		}
		r.Model, err = model.Describe(c.tx, c.model)
		return err
	})
	if err == nil {
		l.catalog.Observer.Wrote(id, 0, 0, r.Expired)
	}
	return r, err
}

// changeSpec returns the rows that a new retention deletes.
func (c *change) changeSpec(s Settings) (expired int64, err error) {
	old := c.def
	retention, err := old.ReadRetention(s.Retention, s.RetentionText)
	if err != nil {
		return 0, err
	}
	d, err := old.Update(s.Options, s.Mask, retention)
	if err != nil || proto.Equal(d.Spec, old.Spec) {
		return 0, err
	}
	c.advance()
	if err := c.redefine(d); err != nil {
		return 0, err
	}
	if halfLife := d.Defaults.HalfLife; halfLife > 0 && halfLife != old.Defaults.HalfLife {
		if err := c.startRebuild(); err != nil {
			return 0, err
		}
	}
	if d.Spec.GetRetention() == old.Spec.GetRetention() {
		return 0, nil
	}
	return c.reapplyRetention(old.Spec.GetRetention() > 0)
}

func (c *change) rewind(offsets map[string]int64) error {
	sources := slices.Sorted(maps.Keys(offsets))
	stored, err := c.tx.Positions(c.model, sources)
	if err != nil {
		return err
	}
	for _, p := range stored {
		c.positions.load(p.Source, p)
	}
	for _, source := range sources {
		p, offset := c.positions.all[source], offsets[source]
		if offset < 0 || offset > p.Next {
			return model.Invalid("the position of %q is %d, and can only be moved back, not to %d", source, p.Next, offset).
				With("source", source).WithInt("position", p.Next)
		}
		if offset == p.Next {
			continue
		}
		if !c.changed {
			c.advance()
		}
		c.positions.put(source, rewind(p, offset))
	}
	return nil
}

// Delete deletes a model.
func (l *Ledger) Delete(ctx context.Context, id, uid string) error {
	err := l.catalog.Store.Update(ctx, []string{id}, func(tx *store.Tx) error {
		m, err := model.Find(tx, id, uid)
		if err != nil {
			return err
		}
		return tx.DeleteModel(m)
	})
	if err == nil {
		l.sweep(ctx)
		l.erase(ctx)
	}
	return err
}

// erase fails no call: the deletion is committed, and the store goes on erasing by itself.
func (l *Ledger) erase(ctx context.Context) {
	if err := l.catalog.Store.Erase(ctx); err != nil && ctx.Err() == nil {
		l.catalog.Logger.WarnContext(ctx, "cannot erase what was deleted", "error", err)
	}
}

// Deleted is what DeleteParts removed, and the model's version afterwards.
type Deleted struct{ Version, Parts, Rows int64 }

// DeleteParts deletes the selected parts, all or nothing.
func (l *Ledger) DeleteParts(ctx context.Context, id, uid string, selector *gramianv1.PartSelector) (deleted Deleted, err error) {
	err = l.edit(ctx, id, uid, func(c *change) error {
		selected, err := c.def.Select(selector)
		if err != nil {
			return err
		}
		if err := selected.CheckDeletable(); err != nil {
			return err
		}
		if selected.All() {
			return model.Invalid("the selector is empty; name groups, labels or times, or delete the whole model")
		}
		if err := c.deleteSelected(selected); err != nil {
			return err
		}
		deleted = Deleted{Version: c.model.Version, Parts: c.before.Parts - c.model.Parts, Rows: c.before.Rows - c.model.Rows}
		return c.save()
	})
	if err == nil {
		l.erase(ctx)
	}
	return deleted, err
}

func (c *change) deleteSelected(selected *model.Selection) error {
	for parts, err := range selected.Scan(c.tx, c.model, store.FirstKey) {
		if err != nil {
			return err
		}
		if !c.changed {
			c.advance()
		}
		if err := c.remove(keysOf(parts)); err != nil {
			return err
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
	return nil
}

func keysOf(parts []store.Part) []store.PartKey {
	keys := make([]store.PartKey, len(parts))
	for i, p := range parts {
		keys[i] = p.PartKey
	}
	return keys
}
