package service

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/fitting"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/panics"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/server/limits"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// fitSettings is what FitRequest and FitStreamRequest share.
type fitSettings interface {
	GetModelId() string
	GetSpec() *gramianv1.ModelSpec
	GetIfExists() gramianv1.IfExists
	GetBatchId() string
	GetUid() string
	GetPosition() *gramianv1.Position
	GetOmitSummaries() bool
	GetOrigins() []*gramianv1.Origin
	GetAllowRepeats() bool
}

// Fit fits one table.
func (s *Service) Fit(ctx context.Context, request *gramianv1.FitRequest) (_ *gramianv1.FitResponse, err error) {
	defer s.finish(ctx, &err)
	mem := s.lease(ctx)
	defer mem.Release()
	origins := &ledger.Origins{}
	if err := s.addOrigins(ctx, origins, request, mem); err != nil {
		return nil, err
	}
	table, err := s.fitTables(request, true).read(ctx, request.GetTable())
	if err != nil {
		return nil, err
	}
	return s.fit(ctx, request, fitting.OneTable(table), origins)
}

// FitStream fits any number of tables, all or nothing.
func (s *Service) FitStream(rpc gramianv1.RegressionService_FitStreamServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	mem := s.lease(ctx)
	defer mem.Release()
	origins := &ledger.Origins{}
	next := s.keepOrigins(ctx, keepSettings(receive(ctx, s, confirmEnd(ctx, rpc.Recv)), "table", "more", "origins"), origins, mem)
	first, err := next()
	if err != nil {
		return err
	}
	rows, err := s.streamedRows(ctx, first, next)
	if err != nil {
		return err
	}
	r, err := s.fit(ctx, first, rows, origins)
	if err != nil {
		return err
	}
	return rpc.SendAndClose(&gramianv1.FitStreamResponse{
		ModelId: r.GetModelId(), Version: r.GetVersion(), Duplicate: r.GetDuplicate(), Summaries: r.GetSummaries(),
		NextPageToken: r.GetNextPageToken(), Uid: r.GetUid(), Rows: r.GetRows(), SkippedRows: r.GetSkippedRows(),
		RemovedRows: r.GetRemovedRows(), ExpiredRows: r.GetExpiredRows(),
	})
}

type nextFitRequest = func() (*gramianv1.FitStreamRequest, error)

// keepOrigins collects the origins of a stream's messages as they are read.
func (s *Service) keepOrigins(ctx context.Context, next nextFitRequest, origins *ledger.Origins, mem *budget.Lease) nextFitRequest {
	return func() (*gramianv1.FitStreamRequest, error) {
		request, err := next()
		if err != nil {
			return nil, err
		}
		return request, s.addOrigins(ctx, origins, request, mem)
	}
}

func (s *Service) addOrigins(ctx context.Context, origins *ledger.Origins, request fitSettings, mem *budget.Lease) error {
	origins.AllowRepeats = origins.AllowRepeats || request.GetAllowRepeats()
	for _, file := range request.GetOrigins() {
		if err := mem.Grow(ctx, ledger.OriginBytes); err != nil {
			return err
		}
		if err := s.ledger.AddFile(origins, file); err != nil {
			return err
		}
	}
	return nil
}

// streamedRows takes the table out of the first message, which outlives it.
func (s *Service) streamedRows(ctx context.Context, first *gramianv1.FitStreamRequest, next nextFitRequest) (*fitting.Rows, error) {
	tables, index := s.fitTables(first, false), 0
	table, err := tables.read(ctx, first.GetTable())
	if err != nil {
		return nil, model.InBatch(index, err)
	}
	first.Table = nil
	more := first.GetMore()
	return fitting.Stream(table, func() (design.Table, error) {
		request, err := next()
		if more && errors.Is(err, io.EOF) {
			return nil, model.Errorf(model.StreamCut, "the stream ended after a message that promised more, so nothing was fitted")
		}
		if err != nil {
			return nil, err
		}
		more = request.GetMore()
		index++
		table, err := tables.read(ctx, request.GetTable())
		return table, model.InBatch(index, err)
	})
}

// fit serves both RPCs.
func (s *Service) fit(ctx context.Context, settings fitSettings, rows *fitting.Rows, origins *ledger.Origins) (_ *gramianv1.FitResponse, err error) {
	if err := s.catalog.CheckPosition(settings.GetPosition()); err != nil {
		return nil, err
	}
	if settings.GetPosition() != nil && settings.GetIfExists() != ledger.Add {
		return nil, model.Invalid("a position needs IF_EXISTS_ADD")
	}
	if settings.GetModelId() == "" {
		return s.fitWithoutStoring(ctx, settings, rows)
	}
	request := fitting.Request{
		Spec: settings.GetSpec(), BatchID: settings.GetBatchId(), Position: settings.GetPosition(), Rows: rows, Origins: origins,
	}
	request.Target, err = ledger.NewTarget(settings.GetModelId(), settings.GetUid(), settings.GetIfExists())
	if err := cmp.Or(err, s.catalog.CheckBatchID(request.BatchID)); err != nil {
		return nil, err
	}
	request.Solved = func(r ledger.Result, fit *infer.Fit) { s.reader.Adopt(ctx, request.Target.ID, r.UID, r.Version, fit) }
	r, err := s.fitter.Store(ctx, request, s.lease(ctx))
	if err != nil {
		return nil, err
	}
	response := &gramianv1.FitResponse{
		ModelId: request.Target.ID, Uid: r.UID, Version: r.Version, Duplicate: r.Duplicate,
		Rows: r.Rows, SkippedRows: r.Skipped, RemovedRows: r.Removed, ExpiredRows: r.Expired,
	}
	if !settings.GetOmitSummaries() && (!r.Partial || len(r.Groups) > 0) {
		response.Summaries, response.NextPageToken = s.firstPage(ctx, request.Target.ID, r)
	}
	return response, nil
}

// firstPage cannot fail, since the write before it has been committed.
func (s *Service) firstPage(ctx context.Context, id string, written ledger.Result) (_ []*gramianv1.Summary, nextPageToken string) {
	if deadline, ok := ctx.Deadline(); ok { // leave time for the reply
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	var first *gramianv1.SummarizeResponse
	err := panics.Catch(func() (err error) {
		start := pageToken{List: summarizeList, UID: written.UID}
		groups := convertAll(written.Groups, func(key string) *gramianv1.Group { return &gramianv1.Group{Values: design.GroupValues(key)} })
		first, err = s.summarize(ctx, &gramianv1.SummarizeRequest{ModelId: id, Groups: groups, PageToken: start.String()}, true)
		return err
	})
	if err != nil {
		return []*gramianv1.Summary{noteOnly(nil, noteNotSolved, "the rows are stored, but were not solved: %v", s.status(ctx, err))}, ""
	}
	if summaries := first.GetSummaries(); len(summaries) == 1 && proto.Size(summaries[0]) > pageBytes {
		summaries[0] = shorten(summaries[0])
	}
	return first.GetSummaries(), first.GetNextPageToken()
}

// shorten makes a summary fit in a page.
func shorten(summary *gramianv1.Summary) *gramianv1.Summary {
	const advice = "the rows are stored, but the %s is too large for this reply; call Summarize"
	summary.CovarianceMatrix = nil
	if proto.Size(summary) >= pageBytes {
		return noteOnly(summary.GetGroup(), noteTooLarge, advice, "summary")
	}
	summary.Notes = append(summary.Notes, newNote(noteTooLarge, advice, "covariance matrix"))
	return summary
}

func (s *Service) fitWithoutStoring(ctx context.Context, settings fitSettings, rows *fitting.Rows) (*gramianv1.FitResponse, error) {
	if err := model.CheckEnum("if_exists", settings.GetIfExists()); err != nil {
		return nil, err
	}
	if settings.GetOmitSummaries() {
		return nil, model.Invalid("model_id is missing, so with omit_summaries the call would do nothing").Naming("model_id", "omit_summaries")
	}
	if settings.GetUid() != "" || (ledger.Target{Mode: settings.GetIfExists()}).Extends() {
		return nil, model.Invalid("model_id is missing, and uid and adding need one").Naming("model_id")
	}
	mem := s.lease(ctx)
	defer mem.Release()
	d, summed, err := s.fitter.Sum(ctx, settings.GetSpec(), rows, mem)
	if err != nil {
		return nil, err
	}
	response := &gramianv1.FitResponse{Rows: summed.Parts.Rows(), SkippedRows: summed.Parts.Skipped()}
	bytes := 0
	return response, s.reader.SummarizeParts(ctx, d, summed.Parts, summed.Records, mem, func(summary query.Summary) error {
		message := groupMessage(d, summary)
		response.Summaries = append(response.Summaries, message)
		added := entryBytes(message)
		bytes += added
		if allowed := s.catalog.Limits.MessageBytes; bytes > allowed {
			const what = "the bytes of the summaries, which come in pages only when the model has a model_id"
			return model.Exceeds(limits.MessageBytes, what, int64(bytes), int64(allowed)).Naming("model_id")
		}
		return mem.Grow(ctx, int64(decodedGrowth*added))
	})
}
