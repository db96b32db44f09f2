package ledger

import (
	"maps"
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// receipts is what a model remembers of the identities of a transaction's writes.
type receipts struct {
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

// receiptKeys name the receipts that some writes need.
type receiptKeys struct {
	batches, sources []string
	origins          []store.OriginKey
}

// loadReceipts reads all that admit needs to know about some writes.
func (c *change) loadReceipts(writes []*Write) (err error) {
	var keys receiptKeys
	for _, w := range writes {
		for _, id := range w.identities {
			id.addKeys(&keys)
		}
		keys.sources = slices.AppendSeq(keys.sources, maps.Keys(w.mergedPositions))
		keys.origins = slices.AppendSeq(keys.origins, maps.Keys(w.origins.index))
	}
	if c.batches.all, err = c.tx.Batches(c.model, keys.batches); err != nil {
		return err
	}
	origins, err := c.tx.Origins(c.model, keys.origins)
	if err != nil {
		return err
	}
	for _, o := range origins {
		c.origins.load(o.OriginKey, o)
	}
	slices.Sort(keys.sources)
	positions, err := c.tx.Positions(c.model, slices.Compact(keys.sources))
	for _, p := range positions {
		c.positions.load(p.Source, p)
	}
	return err
}

// record remembers a write's identities, and where its rows are from.
func (c *change) record(w *Write, r Result) {
	for _, o := range w.origins.list {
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
	for _, id := range w.identities {
		id.record(c, r)
	}
}

func (c *change) recordBatch(id string, digest []byte, r Result) {
	c.batches.put(id, store.Batch{
		ID: id, Digest: digest, Version: r.Version, Rows: r.Rows, Skipped: r.Skipped, Expired: r.Expired,
		Expires: c.now.Add(c.catalog.Limits.BatchIDLifetime),
	})
}

// move sets what the model has counted of a source.
func (r *receipts) move(p store.Position) {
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

func (c *change) saveReceipts() error {
	if err := c.tx.PutBatches(c.model, c.batches.changes()); err != nil {
		return err
	}
	if err := c.tx.PutOrigins(c.model, c.origins.changes()); err != nil {
		return err
	}
	if err := c.tx.PutPositions(c.model, c.positions.changes()); err != nil {
		return err
	}
	if !c.newSource {
		return nil
	}
	sources, err := c.tx.CountPositions(c.model)
	if err != nil {
		return err
	}
	return model.CheckLimit(limits.Sources, "the model's log sources", sources, int64(c.catalog.Limits.Sources))
}
