package ledger

import (
	"cmp"
	"maps"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// admit decides, without changing anything, whether a write may go ahead. For
// one that was counted before, it returns the result to give again.
func (c *change) admit(w *Write) (duplicate *Result, err error) {
	wrongUID := model.CheckUID(w.ID, w.UID, c.model)
	if c.model != nil && (wrongUID == nil || w.Mode == Replace) { // a replacement changes the uid that its retry names
		if duplicate, err := c.findDuplicate(w); duplicate != nil || err != nil {
			return duplicate, err
		}
	}
	switch {
	case wrongUID != nil:
		return nil, wrongUID
	case w.Version != 0 && c.model == nil:
		return nil, model.NotFound(w.ID)
	case w.Version != 0 && w.Version != c.model.Version:
		return nil, model.Errorf(model.ModelChanged, "the model %q is at version %d, not %d, so it was not replaced; see what has changed, "+
			"and give that version to replace it even so", w.ID, c.model.Version, w.Version).With("model_id", w.ID).WithInt("version", c.model.Version)
	case w.Mode == ReplaceParts && !w.Definition.Timed() && !w.Definition.ChoseLabels():
		return nil, model.Invalid("replacing parts needs a model with time or partition_by; replace the whole model instead").Naming("partition_by")
	case c.model == nil || w.Mode == Replace:
		return nil, nil
	case w.Mode == FailIfExists:
		return nil, model.Exists(w.ID)
	}
	if err := cmp.Or(w.Definition.CheckLive("its rows cannot be added to others"), c.checkCompatible(w)); err != nil {
		return nil, err
	}
	if err := c.def.CheckLive(noRowsAdded); err != nil { // its defaults may freeze it, and the write's do not
		return nil, err
	}
	for _, id := range w.identities {
		if p, inLog := id.(logPosition); inLog && !w.Informed {
			if err := checkNoSkip(c.positions.all[p.source], p.batch.First, c.model.UID); err != nil {
				return nil, err
			}
		}
	}
	if w.Mode == ReplaceParts {
		return nil, nil
	}
	return nil, c.checkNotHeld(w)
}

func (c *change) checkCompatible(w *Write) (err error) {
	if c.def == nil {
		if c.def, err = c.catalog.Definition(c.model); err != nil {
			return err
		}
	}
	return c.def.CheckCompatible(w.Definition)
}

// findDuplicate asks each of a write's identities in turn.
func (c *change) findDuplicate(w *Write) (*Result, error) {
	for _, id := range w.identities {
		if duplicate, err := id.findDuplicate(c, w); duplicate != nil || err != nil {
			return duplicate, err
		}
	}
	return nil, nil
}

// duplicate is the result of a repeated write whose first result is not remembered.
func (c *change) duplicate(w *Write) *Result {
	return c.duplicateOf(store.Batch{Rows: w.rows, Skipped: w.skipped})
}

func (c *change) duplicateOf(first store.Batch) *Result {
	return &Result{
		UID: c.model.UID, Version: c.model.Version, Duplicate: true,
		Rows: first.Rows, Skipped: first.Skipped, Expired: first.Expired,
	}
}

// checkNotHeld refuses to add rows that the model has under another identity.
func (c *change) checkNotHeld(w *Write) error {
	for _, o := range w.origins.list {
		held := c.origins.all[o.OriginKey]
		itself := o.Kind == store.ModelOrigin && o.ID == c.model.UID
		if (held.Rows > 0 || itself) && o.Rows > 0 && !w.origins.AllowRepeats {
			return heldError(o, held)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(w.mergedPositions)) {
		if err := checkDisjoint(c.positions.all[source], w.mergedPositions[source]); err != nil {
			return err
		}
	}
	return nil
}
