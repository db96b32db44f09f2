package service

import (
	"math"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
)

// History solves a model's groups as of each of their steps.
func (s *Service) History(request *gramianv1.HistoryRequest, rpc gramianv1.RegressionService_HistoryServer) (err error) {
	ctx := rpc.Context()
	defer s.finish(ctx, &err)
	mem := s.lease(ctx)
	defer mem.Release()
	if err := mem.Grow(ctx, decodedGrowth*streamedBytes); err != nil {
		return err
	}
	pages := &historyPages{rpc: rpc}
	if err := query.History(ctx, s.reader, request, mem, pages); err != nil {
		return err
	}
	return pages.flush()
}

// historyPages is a query.Sink that sends a page whenever it has one.
type historyPages struct {
	rpc       gramianv1.RegressionService_HistoryServer
	summaries []*gramianv1.Summary
	bytes     int
}

type sizedSummary struct {
	message *gramianv1.Summary
	bytes   int
}

func (*historyPages) Encode(d *model.Definition, step query.Step) (sizedSummary, int) {
	m := groupMessage(d, step.Summary)
	m.Step = spanMessage(step.Span)
	if f := step.Forecast; f != nil {
		m.Forecast = &gramianv1.Forecast{Rows: f.Rows, Bias: &f.Bias}
		if !math.IsNaN(f.RMSE) {
			m.Forecast.Rmse = &f.RMSE
		}
	}
	bytes := entryBytes(m)
	return sizedSummary{m, bytes}, decodedGrowth * bytes
}

func (p *historyPages) Emit(s sizedSummary) error {
	if p.bytes+s.bytes > streamedBytes {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.summaries = append(p.summaries, s.message)
	p.bytes += s.bytes
	return nil
}

func (p *historyPages) flush() error {
	if len(p.summaries) == 0 {
		return nil
	}
	response := &gramianv1.HistoryResponse{Summaries: p.summaries}
	p.summaries, p.bytes = nil, 0
	return p.rpc.Send(response)
}
