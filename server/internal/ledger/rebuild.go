package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/rollup"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
)

const (
	// rebuildParts is the most that one transaction of a rebuild takes on.
	rebuildParts = 2048
	// The store is asked for its backlog this often, and less often after a failure.
	backlogEvery = time.Second
	backlogRetry = time.Minute
)

// An alarm wakes followBacklog with the id of a model to whose backlog a write is adding.
type alarm chan string

func (a alarm) ring(id string) {
	select {
	case a <- id:
	default:
	}
}

// followBacklog makes the rollups that writes have left pending, and those of the
// models that were migrated or whose default half-life has changed. Reads are right
// meanwhile, only slower. The store keeps the backlog, which replicas share.
func (l *Ledger) followBacklog(ctx context.Context) {
	for {
		pause, alarm := backlogEvery, l.alarm
		if err := l.clearBacklog(ctx); err != nil && ctx.Err() == nil {
			l.catalog.Logger.WarnContext(ctx, "cannot make the sums over steps", "error", err)
			pause, alarm = backlogRetry, nil
		}
		select {
		case <-time.After(pause):
		case id := <-alarm:
			// This waits for the write's lock, and so for its commit. clearBacklog reports any failure.
			_ = l.catalog.Store.Update(ctx, []string{id}, func(*store.Tx) error { return nil })
		case <-ctx.Done():
			return
		}
	}
}

// CatchUp stores the latest refits, and clears the store's backlog if this ledger may have added to it.
func (l *Ledger) CatchUp(ctx context.Context) error {
	l.storeRefits(ctx)
	if !l.hasWritten.Load() {
		return nil
	}
	return l.clearBacklog(ctx)
}

// clearBacklog lets the models take turns. One that fails stops no other.
func (l *Ledger) clearBacklog(ctx context.Context) error {
	failures := map[string]error{}
	for {
		ids, err := l.catalog.Store.Backlog(ctx)
		ids = slices.DeleteFunc(ids, func(id string) bool { return failures[id] != nil })
		if len(ids) == 0 || err != nil {
			return errors.Join(append(slices.Collect(maps.Values(failures)), err)...)
		}
		for _, id := range ids {
			if err := panics.Catch(func() error { return l.workOnBacklog(ctx, id) }); err != nil {
				failures[id] = err
			}
		}
	}
}

// workOnBacklog takes one step. A rebuild comes first, since it replaces the rollups that are pending.
func (l *Ledger) workOnBacklog(ctx context.Context, id string) error {
	var rebuilding bool
	err := l.catalog.Store.Update(ctx, []string{id}, func(tx *store.Tx) (err error) {
		rebuilding, err = l.rebuildPage(tx, id)
		return err
	})
	if rebuilding || err != nil {
		return err
	}
	return rollup.CompletePending(ctx, l.catalog, id)
}

// rebuildPage changes no answer, and so no version.
func (l *Ledger) rebuildPage(tx *store.Tx, id string) (more bool, err error) {
	progress, err := tx.Rebuild(id)
	if progress == nil || err != nil {
		return false, err
	}
	m, err := tx.Model(id)
	if err != nil {
		return false, err
	}
	if m == nil {
		return false, tx.EndRebuild(id)
	}
	d, err := l.catalog.Definition(m)
	if err != nil {
		return false, err
	}
	parts, err := tx.ListParts(m, store.PartKey{Group: progress.Group, Step: progress.Step}, model.PerSlice(m, m.Parts, rebuildParts))
	if err != nil {
		return false, err
	}
	if len(parts) == 0 || !d.Timed() {
		return false, tx.EndRebuild(id)
	}
	if err := l.redo(tx, m, d, parts); err != nil {
		return false, err
	}
	last := parts[len(parts)-1]
	return true, tx.PutRebuild(store.Rebuild{ID: id, Group: last.Group, Step: last.Step + 1})
}

// redo makes the rollups of some parts, which are in order.
func (l *Ledger) redo(tx *store.Tx, m *store.Model, d *model.Definition, parts []store.Part) error {
	steps := map[string][]int64{}
	for _, p := range parts {
		steps[p.Group] = append(steps[p.Group], p.Step)
	}
	var groups []*store.Group
	var changes []*rollup.Changes
	err := tx.Groups(m, slices.Sorted(maps.Keys(steps)), func(g *store.Group) {
		var c rollup.Changes
		for _, step := range steps[g.Key] {
			c.Redo(g, step)
		}
		groups, changes = append(groups, g), append(changes, &c)
	})
	if err != nil {
		return err
	}
	if _, err := rollup.Update(tx, m, d, changes, l.catalog.Memory); err != nil {
		return err
	}
	return tx.PutGroups(m, groups)
}

// startRebuild has a model's rollups made again, once the change is committed.
func (c *change) startRebuild() error {
	return c.tx.PutRebuild(store.Rebuild{ID: c.model.ID, Step: design.NoStep})
}
