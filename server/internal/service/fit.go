package service

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver"
)

// fitSettings is what FitRequest and FitStreamRequest share.
type fitSettings interface {
	GetModelId() string
	GetSpec() *gramianv1.ModelSpec
	GetIfExists() gramianv1.IfExists
	GetBatchId() string
	GetUid() string
}

// summer sums all of a fit's rows, and shows them to a digest.
type summer func(context.Context, *solver.Design, *digest) (solver.Parts, error)

// Fit fits one table.
func (s *Service) Fit(ctx context.Context, request *gramianv1.FitRequest) (_ *gramianv1.FitResponse, err error) {
	defer s.finish(ctx, &err)
	table := solverTable(request.GetTable())
	return s.fit(ctx, request, table, true, func(ctx context.Context, d *solver.Design, rows *digest) (solver.Parts, error) {
		rows.add(table)
		return d.Sum(ctx, table)
	})
}

// FitStream fits any number of tables, all or nothing.
func (s *Service) FitStream(rpc gramianv1.RegressionService_FitStreamServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	next := keepSettings(receive(ctx, s, rpc.Recv), "table", "more")
	first, err := next()
	if err != nil {
		return err
	}
	tables := &tableStream{next: next, more: first.GetMore(), sample: solverTable(first.GetTable())}
	first.Table = nil
	if err := tables.findSample(); err != nil {
		return err
	}
	r, err := s.fit(ctx, first, tables.sample, false, tables.sum)
	if err != nil {
		return err
	}
	return rpc.SendAndClose(&gramianv1.FitStreamResponse{
		ModelId: r.GetModelId(), Version: r.GetVersion(), Duplicate: r.GetDuplicate(), Summaries: r.GetSummaries(),
		NextPageToken: r.GetNextPageToken(), Uid: r.GetUid(), Rows: r.GetRows(), SkippedRows: r.GetSkippedRows(),
		RemovedRows: r.GetRemovedRows(),
	})
}

// tableStream is the tables of a FitStream.
type tableStream struct {
	next func() (*gramianv1.FitStreamRequest, error)
	more bool // the last message promised another

	// The first table with rows, which gives the columns their types, and its place in the stream.
	sample      solver.Table
	sampleIndex int
}

func (t *tableStream) read() (solver.Table, error) {
	request, err := t.next()
	if t.more && errors.Is(err, io.EOF) {
		return nil, rpcerr.New(codes.Aborted, rpcerr.StreamCut, "the stream ended after a message that promised more, so nothing was fitted")
	}
	t.more = request.GetMore()
	return solverTable(request.GetTable()), err
}

func (t *tableStream) findSample() error {
	for index := 1; rowsOf(t.sample) == 0; index++ {
		switch table, err := t.read(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(table) > 0:
			t.sample, t.sampleIndex = table, index
		}
	}
	return nil
}

// sum is a summer. It keeps no table once it has handed it on.
func (t *tableStream) sum(ctx context.Context, d *solver.Design, rows *digest) (solver.Parts, error) {
	parts, err := d.SumStream(ctx, func(yield func(solver.Table, error) bool) {
		table, err := t.sample, error(nil)
		for t.sample = nil; !errors.Is(err, io.EOF); table, err = t.read() {
			if rows.add(table); !yield(table, err) || err != nil {
				return
			}
		}
	})
	if e, ok := errors.AsType[*solver.Error](err); ok && e.Batch >= 0 {
		e.Batch += t.sampleIndex
	}
	return parts, err
}

// fit serves both RPCs. If whole, the sample holds all the rows.
func (s *Service) fit(ctx context.Context, settings fitSettings, sample solver.Table, whole bool, sum summer) (*gramianv1.FitResponse, error) {
	if settings.GetModelId() == "" {
		return s.fitWithoutStoring(ctx, settings, sample, whole, sum)
	}
	batchID := settings.GetBatchId()
	t, err := s.newTarget(settings.GetModelId(), settings.GetUid(), settings.GetIfExists(), batchID)
	if err == nil {
		err = s.aim(ctx, &t, batchID, settings.GetSpec(), sample, whole)
	}
	if err == nil {
		t.def, err = t.def.settle(sample)
	}
	if err != nil {
		return nil, err
	}
	mem, rows := s.newMemory(), newDigest(batchID, t.def.design)
	defer mem.release()
	parts, err := metered(ctx, mem, func(ctx context.Context) (solver.Parts, error) { return sum(ctx, t.def.design, rows) })
	if err != nil {
		return nil, err
	}
	w, err := s.newWrite(t, parts, batchID, rows)
	if err != nil {
		return nil, err
	}
	r, err := s.commitAndWait(ctx, w, mem)
	if err != nil {
		return nil, err
	}
	response := &gramianv1.FitResponse{
		ModelId: t.id, Uid: r.uid, Version: r.version, Duplicate: r.duplicate, Rows: r.rows, SkippedRows: r.skipped, RemovedRows: r.removed,
	}
	response.Summaries, response.NextPageToken = s.firstPage(ctx, t.id, r.uid)
	return response, nil
}

// firstPage cannot fail, since the write before it has been committed.
func (s *Service) firstPage(ctx context.Context, id, uid string) (_ []*gramianv1.Summary, nextPageToken string) {
	if deadline, ok := ctx.Deadline(); ok { // leave time for the reply
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	var first *gramianv1.SummarizeResponse
	err := safely(func() (err error) {
		start := pageToken{List: summarizeList, UID: uid}
		first, err = s.summarize(ctx, &gramianv1.SummarizeRequest{ModelId: id, PageToken: start.String()})
		return err
	})
	if err != nil {
		return []*gramianv1.Summary{noted(nil, noteNotSolved, "the rows are stored, but were not solved: %v", s.status(ctx, err))}, ""
	}
	if summaries := first.GetSummaries(); len(summaries) == 1 && proto.Size(summaries[0]) > pageBytes {
		const advice = "the rows are stored, but the %s is too large for this reply; call Summarize"
		summaries[0].CovarianceMatrix = nil
		if proto.Size(summaries[0]) < pageBytes {
			summaries[0].Notes = append(summaries[0].Notes, note(noteTooLarge, advice, "covariance matrix"))
		} else {
			summaries[0] = noted(summaries[0].GetGroup(), noteTooLarge, advice, "summary")
		}
	}
	return first.GetSummaries(), first.GetNextPageToken()
}

func (s *Service) fitWithoutStoring(ctx context.Context, settings fitSettings, sample solver.Table, whole bool, sum summer) (*gramianv1.FitResponse, error) {
	if err := checkEnum("if_exists", settings.GetIfExists()); err != nil {
		return nil, err
	}
	if settings.GetUid() != "" || settings.GetIfExists() == add || settings.GetIfExists() == replaceParts {
		return nil, rpcerr.Invalid("model_id is missing, and uid and adding need one")
	}
	d, err := s.define(settings.GetSpec(), sample, whole)
	if err != nil {
		return nil, err
	}
	mem := s.newMemory()
	defer mem.release()
	parts, err := metered(ctx, mem, func(ctx context.Context) (solver.Parts, error) { return sum(ctx, d.design, nil) })
	if err != nil {
		return nil, err
	}
	groups := parts.Groups()
	if d.grouped() {
		delete(groups, "")
	} else {
		groups = map[string]solver.Parts{"": parts}
	}
	if err := mem.use(ctx, workspace(groups)); err != nil {
		return nil, err
	}
	r := s.newReading(d, d.defaults)
	response, bytes := &gramianv1.FitResponse{Rows: parts.Rows(), SkippedRows: parts.Skipped()}, 0
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(groups)), groupsAtOnce) {
		fits, err := r.solve(ctx, keys, groups)
		if err != nil {
			return nil, err
		}
		summaries, err := r.summaries(ctx, fits)
		if err != nil {
			return nil, err
		}
		added := proto.Size(&gramianv1.FitResponse{Summaries: summaries})
		response.Summaries, bytes = append(response.Summaries, summaries...), bytes+added
		const what = "the bytes of the summaries, which come in pages only when the model has a model_id"
		if err := checkLimit(limits.MessageBytes, what, bytes, s.limits.MessageBytes); err != nil {
			return nil, err
		}
		if err := mem.use(ctx, int64(decodedGrowth*added)); err != nil {
			return nil, err
		}
	}
	return response, nil
}

// decodedGrowth is about how many times its wire size a summary takes in memory.
const decodedGrowth = 4
