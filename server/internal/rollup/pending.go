package rollup

import (
	"cmp"
	"context"
	"math/rand/v2"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

const (
	// Of this many pending rollups, a batch takes some at random, so that replicas seldom make the same.
	candidates = 1024
	batchSize  = 256
)

// CompletePending makes a batch of a model's pending rollups.
//
// It adds them up in a snapshot, so writers wait only while they are stored. A
// write meanwhile replaces the rollups that it changes, and their sums are then dropped.
func CompletePending(ctx context.Context, c *model.Catalog, id string) error {
	m := newMaker(c.Memory)
	defer m.mem.Release()
	var level int64
	var made []store.Rollup
	err := m.mem.Attempt(ctx, func() error {
		return c.Store.View(ctx, func(tx *store.Tx) (err error) {
			m.tx, made = tx, nil
			if m.model, err = tx.Model(id); m.model == nil || err != nil {
				return err
			}
			if m.def, err = c.Definition(m.model); err != nil {
				return err
			}
			level, made, err = m.completeLowest()
			return err
		})
	})
	if len(made) == 0 || err != nil {
		return err
	}
	return c.Store.Update(ctx, []string{id}, func(tx *store.Tx) error { return tx.CompleteRollups(m.model, level, made) })
}

// completeLowest makes some of the lowest level that has any pending, since those above wait for them.
func (m *maker) completeLowest() (level int64, made []store.Rollup, err error) {
	level, pending, err := m.tx.PendingRollups(m.model, candidates)
	if err != nil {
		return 0, nil, err
	}
	rand.Shuffle(len(pending), func(i, j int) { pending[i], pending[j] = pending[j], pending[i] })
	for _, r := range pending {
		if m.full() || len(made) == batchSize {
			break
		}
		if shortage, err := m.complete(&r, level, nil); shortage != nil || err != nil {
			return 0, nil, cmp.Or(err, shortage)
		}
		made = append(made, r)
	}
	return level, made, nil
}
