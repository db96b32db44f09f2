package ledger

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"

	"google.golang.org/protobuf/proto"

	"example.com/gramian/solver/refusal"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/spool"
	"example.com/gramian/server/store"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/kept"
)

// A Fitter makes a model of some rows, in memory.
type Fitter func(*gramianv1.ModelSpec, iter.Seq2[design.Table, error]) (*model.Definition, Summed, error)

// Export hands send the export of one version of a model. No snapshot waits for it.
// With a fitter, a model that keeps its rows is exported as what that makes of them.
func (l *Ledger) Export(ctx context.Context, id string, fit Fitter, send func(*io.SectionReader) error) error {
	file, err := spool.NewFile()
	if err != nil {
		return err
	}
	defer file.Close()
	var exported *io.SectionReader
	var keepsRows bool
	err = l.catalog.Store.View(ctx, func(tx *store.Tx) error {
		m, err := model.Find(tx, id, "")
		if err != nil {
			return err
		}
		keepsRows = model.KeepsRows(m)
		if keepsRows && fit == nil {
			if err := l.catalog.AuthorizeRows(ctx, model.Advice{Text: "set omit_rows to export the fit alone", Field: "omit_rows"}); err != nil {
				return err
			}
		}
		exported, err = spoolExport(file, tx, m, true)
		return err
	})
	if err == nil && keepsRows && fit != nil {
		exported, err = l.withoutRows(file, exported, fit)
	}
	if err != nil {
		return err
	}
	return send(exported)
}

// withoutRows appends to a file the export of a fit of another's rows, which takes over its positions, origins and batch ids.
func (l *Ledger) withoutRows(file *spool.File, exported *io.SectionReader, fit Fitter) (*io.SectionReader, error) {
	r, err := export.NewReader(exported, l.catalog.Limits.BatchBytes)
	if err != nil {
		return nil, err
	}
	live, err := model.Restore(r.Model, &l.catalog.Limits)
	if err != nil {
		return nil, err
	}
	if err := drain(r.NextPart, nil); err != nil {
		return nil, err
	}
	d, summed, err := fit(live.SpecWithoutRows(), exportedRows(live.Design, r))
	if err != nil {
		return nil, refusal.InBatch(err, -1)
	}
	if err := drain(r.NextPiece, nil); err != nil {
		return nil, err
	}
	start := file.Size()
	w, err := writeFit(file, r.Header, d, summed)
	if err != nil {
		return nil, err
	}
	err = drain(r.NextBatches, func(batches []store.Batch) error { return writeEach(batches, w.WriteBatch) })
	if err != nil {
		return nil, err
	}
	err = w.Flush()
	return file.Since(start), err
}

// drain hands all that next gives to each, unless that is nil.
func drain[T any](next func() (T, error), each func(T) error) error {
	for {
		item, err := next()
		if err == nil && each != nil {
			err = each(item)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func exportedRows(d *design.Design, r *export.Reader) iter.Seq2[design.Table, error] {
	return func(yield func(design.Table, error) bool) {
		err := drain(r.NextBlock, func(b export.Block) error {
			for t, err := range kept.Tables(d, b.Data) {
				if err != nil {
					return err
				}
				if !yield(t, nil) {
					return io.EOF
				}
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// writeFit writes all of an export but its batch ids.
func writeFit(out io.Writer, h export.Header, d *model.Definition, summed Summed) (*export.Writer, error) {
	h.Model, h.Blocks, h.Pieces = proto.CloneOf(h.Model), 0, 0
	m := h.Model
	m.Spec, m.Inputs, m.ResponseLevels, m.Frozen, m.Bytes = d.Spec, d.Message().GetInputs(), nil, d.Frozen(), 0
	var parts []export.Part
	for _, p := range InKeyOrder(summed.Parts) {
		data, err := p.Sum.MarshalBinary()
		if err != nil {
			return nil, err
		}
		parts = append(parts, export.Part{PartKey: p.PartKey, Sum: data})
		m.Bytes += int64(len(data))
	}
	var pieces []export.Piece
	for _, r := range recordsOf(summed.Parts, summed.Records) {
		for _, piece := range r.Pieces() {
			pieces = append(pieces, export.Piece{Piece: piece, GroupRows: r.rows})
		}
		m.Bytes += int64(len(r.Data))
	}
	m.Parts, h.Pieces = int64(len(parts)), int64(len(pieces))
	w, err := export.NewWriter(out, h)
	if err != nil {
		return nil, err
	}
	if err := writeEach(parts, w.WritePart); err != nil {
		return nil, err
	}
	return w, writeEach(pieces, w.WritePiece)
}

func writeEach[T any](items []T, write func(T) error) error {
	for _, item := range items {
		if err := write(item); err != nil {
			return err
		}
	}
	return nil
}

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
