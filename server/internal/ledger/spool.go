package ledger

import (
	"io"
	"math"

	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/store"
)

// spoolExport appends a model's export to a file, and returns it. The file stands
// between a transaction and a client, so that neither waits for the other and no
// model need fit in memory.
func spoolExport(s *spool.File, tx *store.Tx, m *store.Model, withBatches bool) (*io.SectionReader, error) {
	header, err := exportHeader(tx, m, withBatches)
	if err != nil {
		return nil, err
	}
	start := s.Size()
	w, err := export.NewWriter(s, header)
	if err != nil {
		return nil, err
	}
	err = tx.AllParts(m, func(p store.Part, groupSteps []int64) error {
		return w.WritePart(export.Part{PartKey: p.PartKey, Sum: p.Sum, GroupSteps: groupSteps})
	})
	if err != nil {
		return nil, err
	}
	if header.Blocks > 0 {
		err := tx.AllBlocks(m, math.MaxInt32, func(b store.Block) error {
			return w.WriteBlock(export.Block{PartKey: b.PartKey, Data: b.Data})
		})
		if err != nil {
			return nil, err
		}
	}
	if header.Pieces > 0 {
		err := tx.AllRecords(m, func(p store.Piece, groupRows int64) error {
			return w.WritePiece(export.Piece{Piece: p, GroupRows: groupRows})
		})
		if err != nil {
			return nil, err
		}
	}
	if withBatches {
		if err := tx.AllBatches(m, w.WriteBatch); err != nil {
			return nil, err
		}
	}
	err = w.Flush()
	return s.Since(start), err
}

// exportHeader leaves out origins that brought no rows, such as an empty model that gave every shard its spec.
func exportHeader(tx *store.Tx, m *store.Model, withBatches bool) (h export.Header, err error) {
	if h.Model, err = model.Describe(tx, m); err != nil {
		return h, err
	}
	h.Model.Gaps = nil // the positions have them
	if h.Positions, err = tx.AllPositions(m); err != nil {
		return h, err
	}
	for _, kind := range []store.OriginKind{store.ModelOrigin, store.FileOrigin} {
		origins, err := tx.NewestOrigins(m, kind, export.MaxOrigins)
		if err != nil {
			return h, err
		}
		h.Origins = append(h.Origins, origins...)
	}
	if h.Blocks, err = tx.CountBlocks(m); err != nil {
		return h, err
	}
	if h.Pieces, err = tx.CountPieces(m); err != nil {
		return h, err
	}
	if withBatches {
		h.Batches, err = tx.CountBatches(m)
	}
	return h, err
}
