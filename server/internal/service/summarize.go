package service

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/budget"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
)

const summarizeList = "Summarize"

// decodedGrowth is about how many times its wire size a summary takes in memory.
const decodedGrowth = 4

// The codes of the notes that the service adds to the solver's.
const (
	noteNotSolved    = "NOT_SOLVED"
	noteUnknownGroup = "UNKNOWN_GROUP"
	noteTooLarge     = "TOO_LARGE"
	noteDatetime     = "DATETIME_AS_SECONDS"
)

// Summarize solves a page of a model's groups.
func (s *Service) Summarize(ctx context.Context, request *gramianv1.SummarizeRequest) (_ *gramianv1.SummarizeResponse, err error) {
	defer s.finish(ctx, &err)
	return s.summarize(ctx, request, false)
}

// summarize heeds no max_staleness if it must be current.
func (s *Service) summarize(ctx context.Context, request *gramianv1.SummarizeRequest, current bool) (*gramianv1.SummarizeResponse, error) {
	size, err := pageSize(request.GetPageSize(), math.MaxInt32, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	fields, err := findFields(request.GetFields())
	if err != nil {
		return nil, err
	}
	if err := refuseForecasts("fields", fields...); err != nil {
		return nil, err
	}
	by, err := findOrder(request)
	if err != nil {
		return nil, err
	}
	token, err := parsePageToken(request.GetPageToken(), by.list())
	if err != nil {
		return nil, err
	}
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	read := summaryRead{reader: s.reader, mem: mem, mostBytes: s.catalog.Memory.Most(), size: size, order: by, token: token, page: query.Page{
		ModelID: request.GetModelId(), UID: token.UID, Options: request.GetOptions(), Groups: request.GetGroups(),
		Bytes: pageBytes, Current: current,
	}}
	if len(fields) == 0 {
		return readSummaries(ctx, read, wholeSummaries{newPage[*gramianv1.Summary](size)})
	}
	sought := newItemSearch("fields", fields...)
	response, err := readSummaries(ctx, read, &summaryTables{tableBuilder{fields: append([]field{groupField}, fields...)}, sought})
	if err != nil {
		return nil, err
	}
	onlyPage := request.GetPageToken() == "" && response.GetNextPageToken() == ""
	return response, sought.check(onlyPage && len(request.GetGroups()) == 0)
}

// A summaryRead is the work of one page.
type summaryRead struct {
	reader    *query.Reader
	mem       *budget.Lease
	mostBytes int64 // that mem can grow to
	page      query.Page
	size      int
	order     *order // nil for that of the keys
	token     pageToken
}

// readSummaries fills a form with a page.
func readSummaries[T any](ctx context.Context, r summaryRead, form summaryForm[T]) (*gramianv1.SummarizeResponse, error) {
	r.page.Details = form.details()
	accept := func(entry T) (bool, error) {
		bytes, ok := form.add(entry)
		return ok, r.mem.Grow(ctx, int64(decodedGrowth*bytes))
	}
	read := readByKey[T]
	if r.order != nil {
		read = readInOrder[T]
	}
	version, next, err := read(ctx, r, form.encode, accept)
	if err != nil {
		return nil, err
	}
	response := form.response()
	response.Version, response.NextPageToken = version, next
	return response, nil
}

// readByKey offers accept the groups from the token's on, and returns the token of the next page.
func readByKey[T any](
	ctx context.Context, r summaryRead, encode func(*model.Definition, query.Summary) T, accept func(T) (bool, error),
) (version int64, next string, err error) {
	r.page.From, r.page.Limit = string(r.token.Key), r.size
	end, err := query.Summarize(ctx, r.reader, r.page, r.mem, encode, accept)
	if end.Next != "" {
		next = pageToken{List: summarizeList, UID: end.UID, Key: []byte(end.Next)}.String()
	}
	return end.Version, next, err
}

// groupMessage converts a group's summary, or says why it has none.
func groupMessage(d *model.Definition, s query.Summary) *gramianv1.Summary {
	var summary *gramianv1.Summary
	if s.Solved == nil {
		summary = &gramianv1.Summary{}
	} else {
		summary = summaryMessage(s.Solved)
		loss, parameter := d.Loss()
		summary.Loss, summary.LossParameter = loss, cmp.Or(parameter, summary.LossParameter)
	}
	summary.Group = design.GroupValues(s.Key)
	summary.Notes = convertAll(groupNotes(d, s), noteMessage)
	return summary
}

// groupNotes returns the solver's notes on a group, and the service's.
func groupNotes(d *model.Definition, s query.Summary) (notes note.Notes) {
	switch {
	case s.Failure != nil:
		notes.Add(noteNotSolved, "%s", infer.NotSolved(d.Design, s.Failure))
	case s.Solved == nil:
		notes.Add(noteUnknownGroup, "the model has no such group")
	default:
		notes = slices.Clip(s.Solved.Notes)
		if columns := d.Spec.GetDatetimeColumns(); len(columns) > 0 {
			notes.Add(noteDatetime, "the datetimes in %s were read as seconds since 1970, in UTC", strings.Join(columns, ", "))
		}
	}
	return notes
}

func newNote(code, format string, args ...any) *gramianv1.Note {
	return &gramianv1.Note{Code: code, Message: valid(fmt.Sprintf(format, args...))}
}

// noteOnly returns a summary that holds nothing but a note.
func noteOnly(group []string, code, format string, args ...any) *gramianv1.Summary {
	return &gramianv1.Summary{Group: group, Notes: []*gramianv1.Note{newNote(code, format, args...)}}
}
