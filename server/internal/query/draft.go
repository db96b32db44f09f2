package query

import (
	"context"

	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/infer"
)

// SolveDraft returns the fit, under its defaults, of a model without groups that a write has yet to publish.
func (r *Reader) SolveDraft(ctx context.Context, d *model.Definition, draft *store.Model, mem *budget.Lease) (fit *infer.Fit, err error) {
	var b *batch
	load := func(tx *store.Tx) error {
		s := &Snapshot{Definition: d, Version: draft.Version, reader: r, tx: tx, model: draft, mem: mem, loadsAtOnce: true}
		p := r.newPlan(d, d.Defaults)
		states, err := p.states(s, nil, "", 1)
		if err != nil {
			return err
		}
		if b, err = p.load(s, states, everything); err != nil {
			b.close()
		}
		return err
	}
	if err := mem.Attempt(ctx, func() error { return r.catalog.Store.View(ctx, load) }); err != nil {
		return nil, err
	}
	defer b.close()
	b.uncached = true // the draft's definition has no uid to be cached under
	err = b.each(ctx, 1, func(fits []groupFit) (bool, error) {
		fit = fits[0].Fit
		return false, nil
	})
	return fit, err
}
