package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"example.com/gramian/server/internal/mirror"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/kept"
)

// keptRows is the blocks that a batch has listed. Small ones are in its spill buffer, and the others in the model's mirror.
type keptRows struct {
	byGroup map[string]kept.Rows
	all     kept.Rows // of the whole model, if they are to resolve its formula
	mirror  *mirror.Mirror
	missing []missingBlock
	bytes   int64 // of these lists, counted in the batch's memory
}

// missingBlock is one that the mirror has yet to be given.
type missingBlock struct {
	store.Block
	copy *mirror.Block
}

// listedBlockBytes is about the memory of a block's entries in those lists.
const listedBlockBytes = 256

// dataBytes returns the size of the largest block that is read with its entry, which is as quick as looking for it in a mirror.
func (s *Snapshot) dataBytes() int {
	const smallModel, smallBlock = 1 << 20, 2 << 10
	if s.model.Bytes <= smallModel {
		return smallModel
	}
	return smallBlock
}

// listRows lists the blocks of some ranges, unless the batch has them all.
func (b *batch) listRows(s *Snapshot, ranges []store.Range) error {
	if b.rows.all != nil {
		return nil
	}
	return s.tx.BlocksIn(s.model, ranges, s.dataBytes(), func(block store.Block) error {
		_, err := b.list(s, block)
		return err
	})
}

// listAllRows lists every block of the model.
func (b *batch) listAllRows(s *Snapshot) error {
	b.rows.all = kept.Rows{}
	return s.tx.AllBlocks(s.model, s.dataBytes(), func(block store.Block) error {
		stored, err := b.list(s, block)
		b.rows.all = append(b.rows.all, stored)
		return err
	})
}

func (b *batch) list(s *Snapshot, block store.Block) (stored kept.Stored, err error) {
	r := &b.rows
	stored = kept.Stored{Head: model.BlockHead(block), Step: block.Step, Place: block.Place, Bytes: block.Bytes}
	if block.Bytes <= s.dataBytes() {
		if err := kept.Verify(block.Data); err != nil {
			return stored, err
		}
		err = b.spill.put(block.Step, "", block.Data)
		stored.From, stored.Offset = &b.spill, b.spill.size()-int64(block.Bytes)
	} else {
		stored.From = r.mirrored(s, block)
	}
	if r.byGroup == nil {
		r.byGroup = map[string]kept.Rows{}
	}
	r.byGroup[block.Group] = append(r.byGroup[block.Group], stored)
	r.bytes += listedBlockBytes
	return stored, cmp.Or(err, s.mem.Take(listedBlockBytes))
}

func (r *keptRows) mirrored(s *Snapshot, block store.Block) *mirror.Block {
	if r.mirror == nil {
		r.mirror = s.reader.mirrors.Open(s.model)
	}
	copied := r.mirror.Block(block.Stamp)
	if !copied.Filled() {
		r.missing = append(r.missing, missingBlock{block, copied})
	}
	return copied
}

// fetchFew ends a load. It gives the mirror the missing blocks, unless they are so many that the snapshot would hold others up.
func (b *batch) fetchFew(s *Snapshot) error {
	missing := b.rows.missing
	if !s.loadsAtOnce && len(b.page(missing)) < len(missing) {
		return nil
	}
	b.rows.missing = nil
	return fetch(s.tx, s.model, missing)
}

// fetchMany takes a page in each snapshot. Blocks never change, but some may have gone meanwhile: the next load then has few to fetch.
func (b *batch) fetchMany(ctx context.Context) (overtaken error) {
	for missing := b.rows.missing; len(missing) > 0; {
		page := b.page(missing)
		missing = missing[len(page):]
		err := b.rows.mirror.InTurn(ctx, func() error {
			return b.reader.catalog.Store.View(ctx, func(tx *store.Tx) error {
				m, err := tx.Model(b.modelID)
				if m == nil || err != nil {
					return err
				}
				return fetch(tx, m, page)
			})
		})
		if err != nil {
			return err
		}
		if slices.ContainsFunc(page, func(m missingBlock) bool { return !m.copy.Filled() }) {
			overtaken = errOvertaken
		}
	}
	return overtaken
}

// page returns as many of the first blocks as one snapshot should read.
func (b *batch) page(blocks []missingBlock) []missingBlock {
	var bytes int64
	for i, block := range blocks {
		if bytes > b.reader.sliceBytes() {
			return blocks[:i]
		}
		bytes += int64(block.Bytes)
	}
	return blocks
}

func fetch(tx *store.Tx, m *store.Model, missing []missingBlock) error {
	var wanted []store.Block
	copies := map[int64]*mirror.Block{}
	for _, block := range missing {
		if !block.copy.Filled() {
			wanted, copies[block.Stamp] = append(wanted, block.Block), block.copy
		}
	}
	return tx.Blocks(m, wanted, func(block store.Block) error {
		if copies[block.Stamp] == nil { // it is of the model that has taken this one's place
			return nil
		}
		if err := kept.Verify(block.Data); err != nil {
			return err
		}
		return copies[block.Stamp].Fill(block.Data)
	})
}

func (r *keptRows) close() {
	if r.mirror != nil {
		r.mirror.Close()
	}
	r.mirror = nil
}

// loadWantedRows lists the rows that the fits of some groups are of, if the call wants them.
func (b *batch) loadWantedRows(s *Snapshot, states []store.GroupState) error {
	if !b.wantsRows {
		return nil
	}
	var ranges []store.Range
	for _, state := range states {
		ranges = append(ranges, b.ranges(state.Key, b.window.Oldest(state.Newest), math.MaxInt64)...)
	}
	return b.listRows(s, ranges)
}
