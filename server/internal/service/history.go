package service

import (
	"math"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/infer"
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
	if len(request.GetFields()) == 0 {
		pages := &summaryPages{rpc: rpc}
		if err := query.History(ctx, s.reader, request, mem, pages); err != nil {
			return err
		}
		return pages.flush()
	}
	fields, err := findFields(request.GetFields())
	if err != nil {
		return err
	}
	pages := &tablePages{
		rpc: rpc, details: detailsOf(fields), sought: newItemSearch("fields", fields...),
		tables: tableBuilder{fields: append([]field{groupField, stepField}, fields...)},
	}
	if err := query.History(ctx, s.reader, request, mem, pages); err != nil {
		return err
	}
	everyFit := len(request.GetGroups()) == 0 && request.StartTime == nil && request.EndTime == nil
	if err := pages.sought.check(everyFit); err != nil {
		return err
	}
	return pages.flush()
}

// tablePages is a query.Sink that sends a page of tables whenever it has one.
type tablePages struct {
	rpc     gramianv1.RegressionService_HistoryServer
	details infer.Details
	tables  tableBuilder
	sought  *itemSearch
}

func (p *tablePages) Details() infer.Details { return p.details }

func (p *tablePages) Encode(d *model.Definition, step query.Step) (*summaryRow, int) {
	row := &summaryRow{step, d}
	return row, row.bytes()
}

func (p *tablePages) Emit(row *summaryRow) error {
	p.sought.lookIn(row)
	p.tables.add(row)
	if p.tables.bytes < streamedBytes/2 { // which leaves room for the row that passes it
		return nil
	}
	if err := p.sought.check(false); err != nil {
		return err
	}
	return p.flush()
}

func (p *tablePages) flush() error {
	tables := p.tables.take()
	if len(tables) == 0 {
		return nil
	}
	return p.rpc.Send(&gramianv1.HistoryResponse{Tables: tables})
}

// summaryPages is the same for whole summaries.
type summaryPages struct {
	rpc       gramianv1.RegressionService_HistoryServer
	summaries []*gramianv1.Summary
	bytes     int
}

func (*summaryPages) Details() infer.Details { return infer.AllDetails }

func (*summaryPages) Encode(d *model.Definition, step query.Step) (sizedSummary, int) {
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

func (p *summaryPages) Emit(s sizedSummary) error {
	if p.bytes+s.bytes > streamedBytes {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.summaries = append(p.summaries, s.message)
	p.bytes += s.bytes
	return nil
}

func (p *summaryPages) flush() error {
	if len(p.summaries) == 0 {
		return nil
	}
	response := &gramianv1.HistoryResponse{Summaries: p.summaries}
	p.summaries, p.bytes = nil, 0
	return p.rpc.Send(response)
}
