package service

import (
	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/infer"
)

// A summaryForm holds a page of summaries, each of which it first encodes as a T.
type summaryForm[T any] interface {
	details() infer.Details
	// encode runs on any core.
	encode(*model.Definition, query.Summary) T
	// add returns the bytes that an entry takes, or false if the page is full. The first always fits.
	add(T) (bytes int, ok bool)
	response() *gramianv1.SummarizeResponse
}

// wholeSummaries is the form of a request without fields.
type wholeSummaries struct{ page *page[*gramianv1.Summary] }

func (wholeSummaries) details() infer.Details { return infer.AllDetails }

func (wholeSummaries) encode(d *model.Definition, s query.Summary) sizedSummary {
	message := groupMessage(d, s)
	return sizedSummary{message, entryBytes(message)}
}

func (w wholeSummaries) add(s sizedSummary) (int, bool) {
	if !w.page.addSized(s.message, s.bytes) {
		return 0, false
	}
	return s.bytes, true
}

func (w wholeSummaries) response() *gramianv1.SummarizeResponse {
	return &gramianv1.SummarizeResponse{Summaries: w.page.entries}
}

// summaryTables is the form of a request with fields.
type summaryTables struct {
	tables tableBuilder
	sought *itemSearch
}

func (t *summaryTables) details() infer.Details { return detailsOf(t.tables.fields) }

func (*summaryTables) encode(d *model.Definition, s query.Summary) *summaryRow {
	return groupRow(d, s)
}

func (t *summaryTables) add(row *summaryRow) (int, bool) {
	before := t.tables.bytes
	if before >= pageBytes/2 { // which leaves room for the row that passes it
		return 0, false
	}
	t.sought.lookIn(row)
	t.tables.add(row)
	return t.tables.bytes - before, true
}

func (t *summaryTables) response() *gramianv1.SummarizeResponse {
	return &gramianv1.SummarizeResponse{Tables: t.tables.take()}
}

type sizedSummary struct {
	message *gramianv1.Summary
	bytes   int
}
