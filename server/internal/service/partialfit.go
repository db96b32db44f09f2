package service

import (
	"cmp"
	"context"
	"errors"
	"io"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/guard"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/solver"
)

// unacknowledged is how many batches a stream may be ahead of its acknowledgements.
const unacknowledged = 256

// PartialFit runs four stages at once: receive reads, a feed sums, the
// committer stores, and the handler acknowledges.
func (s *Service) PartialFit(rpc gramianv1.RegressionService_PartialFitServer) (err error) {
	defer s.finish(rpc.Context(), &err)
	ctx, cancel := context.WithCancel(rpc.Context())
	defer cancel()

	share := max(1, s.budget.Most()/4)
	f := &feed{s: s, batches: make(chan *batch, unacknowledged), share: share, inFlight: semaphore.NewWeighted(share)}
	var ended error
	go func() {
		defer close(f.batches)
		ended = safely(func() error { return f.run(ctx, receive(ctx, s, rpc.Recv)) })
	}()
	for b := range f.batches {
		if <-b.done; b.err != nil {
			return s.inBatch(b.index, b.err)
		}
		r := b.result
		ack := &gramianv1.PartialFitResponse{
			BatchId: b.batchID, Version: r.version, Rows: r.rows, SkippedRows: r.skipped, Duplicate: r.duplicate, Uid: r.uid,
		}
		if err := rpc.Send(ack); err != nil {
			return err
		}
	}
	return ended
}

// feed sums one stream's batches and submits them in order.
type feed struct {
	s       *Service
	target  target
	spec    *gramianv1.ModelSpec // the first message's
	stream  stream
	batches chan *batch

	// inFlight keeps the sums that await a commit to one stream's share of the memory.
	inFlight *semaphore.Weighted
	share    int64
}

type batch struct {
	*write
	index   int
	batchID string
	done    chan struct{}
}

func (f *feed) run(ctx context.Context, next func() (*gramianv1.PartialFitRequest, error)) error {
	for index := 0; ; index++ {
		request, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		b := &batch{index: index, batchID: request.GetBatchId(), done: make(chan struct{})}
		if err := f.submit(ctx, b, request); err != nil {
			return f.s.inBatch(index, err)
		}
		select {
		case f.batches <- b:
		case <-ctx.Done():
			return ctx.Err()
		}
		// The batch that creates the model mints the uid that all later ones must name.
		if f.target.uid == "" {
			if <-b.done; b.err != nil {
				return b.err
			}
			f.target.uid = b.result.uid
		}
	}
}

func (f *feed) submit(ctx context.Context, b *batch, request *gramianv1.PartialFitRequest) (err error) {
	table := solverTable(request.GetTable())
	if err := f.check(ctx, request, table); err != nil {
		return err
	}
	if f.target.def, err = f.target.def.settle(table); err != nil {
		return err
	}
	design, mem := f.target.def.design, f.s.newMemory()
	defer func() {
		if err != nil {
			mem.release()
		}
	}()
	parts, err := metered(ctx, mem, func(ctx context.Context) (solver.Parts, error) { return design.Sum(ctx, table) })
	if err != nil {
		return err
	}
	rows := newDigest(b.batchID, design)
	rows.add(table)
	if b.write, err = f.s.newWrite(f.target, parts, b.batchID, rows); err != nil {
		return err
	}
	weight := min(mem.used, f.share)
	if err := f.inFlight.Acquire(ctx, weight); err != nil {
		return err
	}
	b.position, b.stream = request.GetPosition(), &f.stream
	b.followed = f.target.uid != "" && guard.Begun(ctx) > b.index+1
	b.committed = func() {
		mem.release()
		f.inFlight.Release(weight)
		close(b.done)
	}
	return f.s.committer.submit(ctx, b.write)
}

// check takes the settings from the first message, and holds later ones to them.
func (f *feed) check(ctx context.Context, request *gramianv1.PartialFitRequest, table solver.Table) (err error) {
	if err := cmp.Or(f.s.checkKey("batch_id", request.GetBatchId()), f.s.checkPosition(request.GetPosition())); err != nil {
		return err
	}
	id, uid, spec := request.GetModelId(), request.GetUid(), request.GetSpec()
	switch {
	case f.target.def == nil:
		if f.target, err = f.s.newTarget(id, uid, add, ""); err != nil {
			return err
		}
		f.spec = spec
		return f.s.aim(ctx, &f.target, "", spec, table, false)
	case id != "" && id != f.target.id:
		return rpcerr.Invalid("this stream feeds %q; open another for %q", f.target.id, id)
	case uid != "" && uid != f.target.uid:
		return replaced(f.target.id)
	case spec != nil && !proto.Equal(spec, f.spec):
		return f.s.accepts(f.target.def, spec, table, false)
	}
	return nil
}
