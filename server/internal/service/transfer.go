package service

import (
	"cmp"
	"context"
	"io"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/export"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/server/store"
)

// exportPieceBytes is just under the size of gRPC's largest pooled buffer.
const exportPieceBytes = 1<<20 - 64

// ExportModel writes one version of a model as a file.
func (s *Service) ExportModel(request *gramianv1.ExportModelRequest, rpc gramianv1.RegressionService_ExportModelServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	file, err := newSpool()
	if err != nil {
		return err
	}
	defer file.close()
	var exported *io.SectionReader
	err = s.store.View(ctx, func(tx *store.Tx) error {
		m, err := existing(tx, request.GetModelId(), "")
		if err == nil {
			exported, err = file.export(tx, m)
		}
		return err
	})
	if err != nil {
		return err
	}
	for left := exported.Size(); left > 0; left -= exportPieceBytes {
		piece := make([]byte, min(left, exportPieceBytes))
		if _, err := io.ReadFull(exported, piece); err != nil {
			return spoolError(err)
		}
		if err := rpc.Send(&gramianv1.ExportModelResponse{Data: piece}); err != nil {
			return err
		}
	}
	return nil
}

// ImportModel reads an exported file, all or nothing.
func (s *Service) ImportModel(rpc gramianv1.RegressionService_ImportModelServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	next := keepSettings(receive(ctx, s, rpc.Recv), "data")
	first, err := next()
	if err != nil {
		return err
	}
	t, err := s.newTarget(first.GetModelId(), "", first.GetIfExists(), first.GetBatchId())
	if err := cmp.Or(err, s.checkPosition(first.GetPosition())); err != nil {
		return err
	}
	file, err := newSpool()
	if err != nil {
		return err
	}
	defer file.close()
	in := &upload{first.GetData(), next}
	first.Data = nil
	if err := s.download(file, in); err != nil {
		return err
	}
	r, err := s.merge(ctx, t, first.GetBatchId(), first.GetPosition(), []*io.SectionReader{file.since(0)})
	if err != nil {
		return err
	}
	return rpc.SendAndClose(&gramianv1.ImportModelResponse{Model: r.model, Duplicate: r.duplicate, RemovedRows: r.removed})
}

// upload reads the data of a stream's messages.
type upload struct {
	data []byte
	next func() (*gramianv1.ImportModelRequest, error)
}

func (u *upload) Read(into []byte) (int, error) {
	for len(u.data) == 0 {
		u.data = nil // an empty slice would keep its message alive
		request, err := u.next()
		if err != nil {
			return 0, err
		}
		u.data = request.GetData()
	}
	n := copy(into, u.data)
	u.data = u.data[n:]
	return n, nil
}

// download spools an export, but no more of it than its header accounts for.
func (s *Service) download(file *spool, in io.Reader) error {
	r, err := export.NewReader(io.TeeReader(in, file), s.limits.BatchBytes)
	if err != nil {
		return err
	}
	if err := cmp.Or(
		checkLimit(limits.Parts, "the export's parts", r.Model.GetParts(), int64(s.limits.Parts)),
		checkLimit(limits.ModelBytes, "the export's bytes", r.Model.GetBytes(), s.limits.ModelBytes),
	); err != nil {
		return err
	}
	_, err = io.Copy(file, io.LimitReader(in, r.MaxBytes(s.limits.KeyBytes)+1))
	return err
}

// MergeModels adds up models with equal specs, all or nothing.
func (s *Service) MergeModels(ctx context.Context, request *gramianv1.MergeModelsRequest) (_ *gramianv1.MergeModelsResponse, err error) {
	defer s.finish(ctx, &err)
	t, err := s.newTarget(request.GetModelId(), "", request.GetIfExists(), request.GetBatchId())
	if err != nil {
		return nil, err
	}
	ids := request.GetSourceIds()
	if err := s.checkSources(t, ids); err != nil {
		return nil, err
	}
	file, err := newSpool()
	if err != nil {
		return nil, err
	}
	defer file.close()
	var exports []*io.SectionReader
	err = s.store.View(ctx, func(tx *store.Tx) error {
		var bytes int64
		for _, id := range ids {
			m, err := existing(tx, id, "")
			if err != nil {
				return err
			}
			if id == t.id && t.mode == replace {
				// Adding the others gives the same sum, loses no concurrent write, and can be retried.
				t.uid, t.mode = m.UID, add
				continue
			}
			bytes += m.Bytes
			if err := checkLimit(limits.ModelBytes, "the bytes of the sources", bytes, s.limits.ModelBytes); err != nil {
				return err
			}
			exported, err := file.export(tx, m)
			if err != nil {
				return err
			}
			exports = append(exports, exported)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r, err := s.merge(ctx, t, request.GetBatchId(), nil, exports)
	return &gramianv1.MergeModelsResponse{Model: r.model, Duplicate: r.duplicate, RemovedRows: r.removed}, err
}

func (s *Service) checkSources(t target, ids []string) error {
	if err := checkLimit(limits.Sources, "the models to merge", len(ids), s.limits.Sources); err != nil {
		return err
	}
	for i, id := range ids {
		switch {
		case slices.Contains(ids[:i], id):
			return rpcerr.Invalid("source_ids names %q twice, which would count its rows twice", id)
		case id == t.id && (t.mode == add || t.mode == replaceParts):
			return rpcerr.Invalid("%q cannot be added to itself; leave it out of source_ids", id)
		}
	}
	if len(ids) == 0 || len(ids) == 1 && ids[0] == t.id {
		return rpcerr.Invalid("source_ids names no model to merge into %q", t.id)
	}
	return nil
}
