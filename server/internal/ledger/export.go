package ledger

import (
	"context"
	"errors"
	"io"
	"iter"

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
	err = drain(r.NextBatches, func(batches []store.Batch) (err error) {
		for i := 0; i < len(batches) && err == nil; i++ {
			err = w.WriteBatch(batches[i])
		}
		return err
	})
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
	for i := 0; i < len(parts) && err == nil; i++ {
		err = w.WritePart(parts[i])
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = w.WritePiece(pieces[i])
	}
	return w, err
}
