package service

import (
	"cmp"
	"context"
	"errors"
	"io"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/fitting"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
)

// unacknowledged is how many batches a stream may be ahead of its acknowledgements.
const unacknowledged = 256

// submittedBatch is a batch that is yet to be acknowledged.
type submittedBatch struct {
	*ledger.Pending
	index int
	id    string
}

// PartialFit runs four stages at once: receive reads, a feed sums, the
// ledger commits, and the handler acknowledges.
func (s *Service) PartialFit(rpc gramianv1.RegressionService_PartialFitServer) (err error) {
	defer s.finish(rpc.Context(), &err)
	ctx, cancel := context.WithCancel(rpc.Context())
	defer cancel()

	batches := make(chan submittedBatch, unacknowledged)
	var ended error
	go func() {
		defer close(batches)
		ended = panics.Catch(func() error { return s.feed(ctx, receive(ctx, s, rpc.Recv), batches) })
	}()
	for b := range batches {
		r, err := b.Wait()
		if err != nil {
			return model.InBatch(b.index, err)
		}
		ack := &gramianv1.PartialFitResponse{
			BatchId: b.id, Version: r.Version, Rows: r.Rows, SkippedRows: r.Skipped, Duplicate: r.Duplicate, Uid: r.UID, ExpiredRows: r.Expired,
		}
		if err := rpc.Send(ack); err != nil {
			return err
		}
	}
	return ended
}

// feed submits a stream's batches in order.
func (s *Service) feed(ctx context.Context, next func() (*gramianv1.PartialFitRequest, error), batches chan<- submittedBatch) error {
	feed := s.fitter.NewFeed()
	var tables *tableReader
	for index := 0; ; index++ {
		request, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		id := request.GetBatchId()
		if err := cmp.Or(s.catalog.CheckBatchID(id), s.catalog.CheckPosition(request.GetPosition())); err != nil {
			return model.InBatch(index, err)
		}
		if tables == nil {
			tables = &tableReader{catalog: s.catalog, modelID: request.GetModelId(), spec: request.GetSpec()}
		}
		table, err := tables.read(ctx, request.GetTable())
		if err != nil {
			return model.InBatch(index, err)
		}
		pending, err := feed.Add(ctx, fitting.Batch{
			ModelID: request.GetModelId(), UID: request.GetUid(), Resumed: request.GetResumed(), Spec: request.GetSpec(),
			ID: id, Position: request.GetPosition(), Table: table,
			Followed: func() bool { return guard.Begun(ctx) > index+1 },
		})
		if err != nil {
			return model.InBatch(index, err)
		}
		select {
		case batches <- submittedBatch{pending, index, id}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
