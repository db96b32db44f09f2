package service

import (
	"cmp"
	"context"
	"io"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
)

// ExportModel writes one version of a model as a file.
func (s *Service) ExportModel(request *gramianv1.ExportModelRequest, rpc gramianv1.RegressionService_ExportModelServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	var fit ledger.Fitter
	if request.GetOmitRows() {
		fit = s.fitter.InMemory(ctx, mem)
	}
	return s.ledger.Export(ctx, request.GetModelId(), fit, func(file *io.SectionReader) error {
		mem.Release()
		for left := file.Size(); left > 0; left -= streamedBytes {
			piece := make([]byte, min(left, streamedBytes))
			if _, err := io.ReadFull(file, piece); err != nil {
				return err
			}
			if err := rpc.Send(&gramianv1.ExportModelResponse{Data: piece}); err != nil {
				return err
			}
		}
		return nil
	})
}

// ImportModel reads an exported file, all or nothing.
func (s *Service) ImportModel(rpc gramianv1.RegressionService_ImportModelServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	next := keepSettings(receive(ctx, s, confirmEnd(ctx, rpc.Recv)), "data")
	first, err := next()
	if err != nil {
		return err
	}
	t, err := ledger.NewTarget(first.GetModelId(), first.GetUid(), first.GetIfExists())
	if err := cmp.Or(err, s.catalog.CheckBatchID(first.GetBatchId()), s.catalog.CheckPosition(first.GetPosition())); err != nil {
		return err
	}
	in := &upload{first.GetData(), func() ([]byte, error) {
		request, err := next()
		return request.GetData(), err
	}}
	first.Data = nil
	r, err := s.ledger.Import(ctx, t, first.GetBatchId(), first.GetPosition(), in)
	if err != nil {
		return err
	}
	return rpc.SendAndClose(&gramianv1.ImportModelResponse{Model: r.Model, Duplicate: r.Duplicate, RemovedRows: r.Removed, ExpiredRows: r.Expired})
}

// upload reads the data of a stream's messages.
type upload struct {
	data []byte
	next func() ([]byte, error)
}

func (u *upload) Read(into []byte) (int, error) {
	for len(u.data) == 0 {
		u.data = nil // an empty slice would keep its message alive
		data, err := u.next()
		if err != nil {
			return 0, err
		}
		u.data = data
	}
	n := copy(into, u.data)
	u.data = u.data[n:]
	return n, nil
}

// MergeModels adds up models with equal specs, all or nothing.
func (s *Service) MergeModels(ctx context.Context, request *gramianv1.MergeModelsRequest) (_ *gramianv1.MergeModelsResponse, err error) {
	defer s.finish(ctx, &err)
	t, err := ledger.NewTarget(request.GetModelId(), "", request.GetIfExists())
	if err := cmp.Or(err, s.catalog.CheckBatchID(request.GetBatchId())); err != nil {
		return nil, err
	}
	r, err := s.ledger.Merge(ctx, t, request.GetBatchId(), request.GetSourceIds())
	return &gramianv1.MergeModelsResponse{Model: r.Model, Duplicate: r.Duplicate, RemovedRows: r.Removed, ExpiredRows: r.Expired}, err
}

// CopyModel copies one version of a model.
func (s *Service) CopyModel(ctx context.Context, request *gramianv1.CopyModelRequest) (_ *gramianv1.CopyModelResponse, err error) {
	defer s.finish(ctx, &err)
	t, err := ledger.NewTarget(request.GetModelId(), request.GetUid(), request.GetIfExists())
	if err != nil {
		return nil, err
	}
	t.Version = request.GetVersion()
	r, err := s.ledger.Copy(ctx, t, request.GetSourceId())
	return &gramianv1.CopyModelResponse{Model: r.Model, Duplicate: r.Duplicate, RemovedRows: r.Removed}, err
}
