package ledger

import (
	"slices"

	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
)

// A part's blocks come with its sum or after it, and go when it goes.

// Block is some of the rows that a write brings to one part.
type Block struct {
	design.PartKey
	kept.Block
}

// addBlocks queues blocks for flush, if their parts have been taken and have not expired since.
func (c *change) addBlocks(blocks []Block) error {
	if !c.def.KeepsRows() {
		return nil
	}
	taken := map[design.PartKey]bool{}
	var flushed []store.PartKey
	for _, b := range blocks {
		if _, seen := taken[b.PartKey]; seen || c.late[b.PartKey] || c.escapesRetention(b.PartKey) {
			continue
		}
		taken[b.PartKey] = c.pending[b.PartKey] != nil
		if !taken[b.PartKey] {
			flushed = append(flushed, store.PartKey(b.PartKey))
		}
	}
	if err := c.tx.HasParts(c.model, flushed, func(key store.PartKey) { taken[design.PartKey(key)] = true }); err != nil {
		return err
	}
	for _, b := range blocks {
		if taken[b.PartKey] {
			c.blocks[b.PartKey] = append(c.blocks[b.PartKey], b.Block)
		}
	}
	return nil
}

// escapesRetention reports whether a part's rows would be kept for ever in spite of one: those without a time or a group.
func (c *change) escapesRetention(key design.PartKey) bool {
	return c.def.Spec.GetRetention() > 0 && (key.Step == design.NoStep || c.def.Grouped() && key.Group == "")
}

// removeBlocks deletes those of some parts, and of some ranges.
func (c *change) removeBlocks(keys []store.PartKey, ranges []store.Range) error {
	if !c.def.KeepsRows() {
		return nil
	}
	ofKeys, err := c.tx.DeleteBlocks(c.model, keys)
	if err != nil {
		return err
	}
	ofRanges, err := c.tx.DeleteBlocksIn(c.model, ranges)
	c.model.Bytes -= ofKeys + ofRanges
	return err
}

// storeBlocks writes the queued blocks, and merges small ones with those that their parts have.
func (c *change) storeBlocks() error {
	var keys []store.PartKey
	for key := range c.blocks {
		keys = append(keys, store.PartKey(key))
	}
	slices.SortFunc(keys, store.PartKey.Compare)
	for some := range slices.Chunk(keys, model.PerSlice(c.model, c.model.Parts, 1024)) {
		if err := c.storeBlocksOf(some); err != nil {
			return err
		}
	}
	clear(c.blocks)
	return nil
}

func (c *change) storeBlocksOf(keys []store.PartKey) error {
	stored, err := c.mergeableBlocks(keys)
	if err != nil {
		return err
	}
	var merges []*blockMerge
	var added, taken []store.Block
	for _, key := range keys {
		for _, skipped := range []bool{false, true} {
			m, others := planMerge(blockKind{key, skipped}, stored, c.blocks[design.PartKey(key)])
			added = appendStored(added, key, others)
			if m != nil {
				merges, taken = append(merges, m), append(taken, m.stored...)
			}
		}
	}
	older := map[blockKind][]kept.Block{}
	err = c.tx.TakeBlocks(c.model, taken, func(b store.Block) error {
		c.model.Bytes -= int64(b.Bytes)
		older[kindOf(b)] = append(older[kindOf(b)], kept.Block{Head: model.BlockHead(b), Data: b.Data})
		return nil
	})
	if err != nil {
		return err
	}
	for _, m := range merges {
		merged, err := kept.Merge(c.def.Design, append(older[m.blockKind], m.queued...))
		if err != nil {
			return err
		}
		added = appendStored(added, m.PartKey, merged)
	}
	for _, b := range added {
		c.model.Bytes += int64(len(b.Data))
	}
	return c.tx.AddBlocks(c.model, added)
}

// A blockKind is what blocks must share to be merged.
type blockKind struct {
	store.PartKey
	skipped bool
}

func kindOf(b store.Block) blockKind { return blockKind{b.PartKey, b.Skipped} }

// mergeableBlocks lists those of the parts that have such blocks queued.
func (c *change) mergeableBlocks(keys []store.PartKey) (map[blockKind][]store.Block, error) {
	wanting := slices.DeleteFunc(slices.Clone(keys), func(key store.PartKey) bool {
		return c.blank || !slices.ContainsFunc(c.blocks[design.PartKey(key)], func(b kept.Block) bool { return b.Open })
	})
	stored := map[blockKind][]store.Block{}
	return stored, c.tx.MergeableBlocks(c.model, wanting, func(b store.Block) error {
		stored[kindOf(b)] = append(stored[kindOf(b)], b)
		return nil
	})
}

// A blockMerge is the newest of a part's stored blocks, and of its queued ones.
type blockMerge struct {
	blockKind
	stored []store.Block
	queued []kept.Block
}

// planMerge returns any merge that is due, and the queued blocks of the kind that it leaves as they are.
func planMerge(kind blockKind, mergeable map[blockKind][]store.Block, queued []kept.Block) (_ *blockMerge, others []kept.Block) {
	m := &blockMerge{blockKind: kind, stored: mergeable[kind]}
	var heads []kept.Head
	for _, b := range m.stored {
		heads = append(heads, model.BlockHead(b))
	}
	for _, b := range queued {
		switch {
		case b.Skipped != kind.skipped:
		case b.Open:
			m.queued, heads = append(m.queued, b), append(heads, b.Head)
		default:
			others = append(others, b)
		}
	}
	count := kept.ToMerge(heads)
	if count == 0 || len(m.queued) == 0 {
		return nil, append(others, m.queued...)
	}
	m.stored = m.stored[min(len(heads)-count, len(m.stored)):]
	return m, others
}

func appendStored(stored []store.Block, key store.PartKey, blocks []kept.Block) []store.Block {
	for _, b := range blocks {
		stored = append(stored, store.Block{PartKey: key, Rows: b.Rows, Total: b.Total, Skipped: b.Skipped, Mergeable: b.Open, Data: b.Data})
	}
	return stored
}

// readBlocks visits listed blocks with their data, and holds one at a time.
func (c *change) readBlocks(listed []store.Block, visit func(store.Block) error) error {
	for one := range slices.Chunk(listed, 1) {
		if err := c.tx.Blocks(c.model, one, visit); err != nil {
			return err
		}
	}
	return nil
}
