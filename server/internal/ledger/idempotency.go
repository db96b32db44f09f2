package ledger

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// Identity tells a write's retry from new rows. The zero value counts every time.
type Identity struct {
	// BatchID names the write, and Digest is of its rows, if it has an id or a position.
	BatchID string
	Digest  []byte
	// Position is where the rows lie in a log.
	Position *gramianv1.Position
	// FirstRow is a digest of the first row alone, or 0.
	FirstRow int64
	Origins  Origins

	// outline stands for an import's rows at a position, since a replay may round its sums differently.
	outline []byte
	// untilChanged makes the batch id hold only until the model next changes.
	untilChanged bool
	// mergedPositions are those of the models that a merge brings.
	mergedPositions map[string]store.Position
}

func reusedID(batchID string) error {
	return model.Errorf(model.BatchIDReused,
		"the batch id %q was used before, for other rows or another spec; give each batch its own id", batchID).With("batch_id", batchID)
}

// records is what a model remembers of the identities of a transaction's writes.
type records struct {
	batches   recorded[string, store.Batch]
	positions recorded[string, store.Position]
	origins   recorded[store.OriginKey, store.Origin]
	newSource bool
}

// recorded holds values that were read from the store, and those to be written.
type recorded[K comparable, V any] struct{ all, changed map[K]V }

func (r *recorded[K, V]) load(key K, value V) {
	if r.all == nil {
		r.all = map[K]V{}
	}
	r.all[key] = value
}

func (r *recorded[K, V]) put(key K, value V) {
	if r.changed == nil {
		r.changed = map[K]V{}
	}
	r.changed[key] = value
	r.load(key, value)
}

func (r *recorded[K, V]) changes() []V { return slices.Collect(maps.Values(r.changed)) }

// loadRecords reads all that admit needs to know about some writes.
func (c *change) loadRecords(writes []*Write) (err error) {
	var ids, sources []string
	var keys []store.OriginKey
	for _, w := range writes {
		if w.BatchID != "" {
			ids = append(ids, w.BatchID)
		}
		if w.Position != nil {
			sources = append(sources, w.Position.GetSource())
		}
		sources = slices.AppendSeq(sources, maps.Keys(w.mergedPositions))
		keys = slices.AppendSeq(keys, maps.Keys(w.Origins.index))
	}
	if c.batches.all, err = c.tx.Batches(c.model, ids); err != nil {
		return err
	}
	origins, err := c.tx.Origins(c.model, keys)
	if err != nil {
		return err
	}
	for _, o := range origins {
		c.origins.load(o.OriginKey, o)
	}
	slices.Sort(sources)
	positions, err := c.tx.Positions(c.model, slices.Compact(sources))
	for _, p := range positions {
		c.positions.load(p.Source, p)
	}
	return err
}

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
	case w.Mode == ReplaceParts && !w.Definition.Divided():
		return nil, model.Invalid("replacing parts needs a model with time or partition_by; replace the whole model instead")
	case c.model == nil || w.Mode == Replace:
		return nil, nil
	case w.Mode == FailIfExists:
		return nil, model.Exists(w.ID)
	}
	if err := cmp.Or(w.Definition.CheckLive("its rows cannot be added to others"), c.checkCompatible(w)); err != nil {
		return nil, err
	}
	if w.Position != nil {
		if err := checkNoSkip(c.positions.all[w.Position.GetSource()], w, c.model.UID); err != nil {
			return nil, err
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

func (c *change) findDuplicate(w *Write) (*Result, error) {
	again := &Result{UID: c.model.UID, Version: c.model.Version, Duplicate: true, Rows: w.rows, Skipped: w.skipped}
	if w.Position != nil {
		position := c.positions.all[w.Position.GetSource()]
		all, overlap := counted(position, w.Position)
		if overlap != nil {
			return nil, cmp.Or(checkSameRows(position, w.logBatch()), overlap)
		}
		if all {
			return again, cmp.Or(c.checkCompatible(w), checkSameRows(position, w.logBatch()))
		}
	}
	batch, remembered := c.batches.all[w.BatchID]
	same := remembered && bytes.Equal(batch.Digest, w.Digest)
	switch {
	case w.untilChanged && (!same || batch.Version != c.model.Version):
		return nil, nil
	case w.untilChanged && w.Mode == Replace && w.UID == c.model.UID:
		return nil, nil // it must use up the uid that it names, or its repetition could discard later rows
	case same && c.checkCompatible(w) == nil:
		again.Rows, again.Skipped, again.Expired = batch.Rows, batch.Skipped, batch.Expired
		return again, nil
	case remembered:
		return nil, reusedID(w.BatchID)
	case w.BatchID == "" && c.holdsSources(w) && c.checkCompatible(w) == nil:
		return again, nil
	}
	return nil, nil
}

// holdsSources reports whether a write is a merge of models that have all been merged in, as they are now.
func (c *change) holdsSources(w *Write) (all bool) {
	for _, o := range w.Origins.list {
		switch held := c.origins.all[o.OriginKey]; {
		case !o.merged:
		case bytes.Equal(o.Digest, held.Digest):
			all = true
		case o.Rows > 0 || held.Rows > 0: // a copy forgets the sources that had none
			return false
		}
	}
	return all
}

// checkNotHeld refuses to add rows that the model has under another identity.
func (c *change) checkNotHeld(w *Write) error {
	for _, o := range w.Origins.list {
		held := c.origins.all[o.OriginKey]
		itself := o.Kind == store.ModelOrigin && o.ID == c.model.UID
		if (held.Rows > 0 || itself) && o.Rows > 0 && !w.Origins.AllowRepeats {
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

// record remembers a write's identity.
func (c *change) record(w *Write, r Result) {
	if w.BatchID != "" {
		c.batches.put(w.BatchID, store.Batch{
			ID: w.BatchID, Digest: w.Digest, Version: r.Version, Rows: r.Rows, Skipped: r.Skipped, Expired: r.Expired,
			Expires: c.now.Add(c.catalog.Limits.BatchIDLifetime),
		})
	}
	for _, o := range w.Origins.list {
		if o.Kind == store.FileOrigin && r.Rows == 0 {
			continue // nothing of it is held
		}
		if !o.merged && !c.creates() {
			o.Digest = c.origins.all[o.OriginKey].Digest // only a new model takes another's place, and knows its merges
		}
		o.Version = r.Version
		o.Rows = max(o.Rows, c.origins.all[o.OriginKey].Rows)
		c.origins.put(o.OriginKey, o.Origin)
	}
	for source, p := range w.mergedPositions {
		c.move(union(c.positions.all[source], p))
	}
	if w.Position != nil {
		c.move(advanced(c.positions.all[w.Position.GetSource()], &w.Identity))
	}
}

// move sets what the model has counted of a source.
func (r *records) move(p store.Position) {
	r.newSource = r.newSource || r.positions.all[p.Source].Next == 0
	r.positions.put(p.Source, p)
}

// markRestored marks the sources whose writers may be ahead of a new model:
// those that it takes from others, and those of the model that it replaces.
func (c *change) markRestored(w *Write) (err error) {
	var sources []string
	if c.replaced != nil {
		if sources, err = c.tx.KnownSources(c.replaced, c.catalog.Limits.Sources); err != nil {
			return err
		}
	}
	for _, source := range slices.AppendSeq(sources, maps.Keys(w.mergedPositions)) {
		c.positions.put(source, store.Position{Source: source, Restored: true})
	}
	return nil
}

func (c *change) saveRecords() error {
	if err := c.tx.PutBatches(c.model, c.batches.changes()); err != nil {
		return err
	}
	if err := c.tx.PutOrigins(c.model, c.origins.changes()); err != nil {
		return err
	}
	if err := c.tx.PutPositions(c.model, c.positions.changes()); err != nil || !c.newSource {
		return err
	}
	sources, err := c.tx.CountPositions(c.model)
	if err != nil {
		return err
	}
	return model.CheckLimit(limits.Sources, "the model's log sources", sources, int64(c.catalog.Limits.Sources))
}
