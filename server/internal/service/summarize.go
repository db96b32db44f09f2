package service

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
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
	token, err := parsePageToken(request.GetPageToken(), summarizeList)
	if err != nil {
		return nil, err
	}
	wanted := query.Page{
		ModelID: request.GetModelId(), UID: token.UID, Options: request.GetOptions(), Groups: request.GetGroups(),
		From: string(token.Key), Limit: size, Bytes: pageBytes, Current: current, Details: infer.AllDetails,
	}
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	p := newPage[*gramianv1.Summary](size)
	end, err := query.Summarize(ctx, s.reader, wanted, mem, sizedMessage, func(summary sizedSummary) (bool, error) {
		if !p.addSized(summary.message, summary.bytes) {
			return false, nil
		}
		return true, mem.Grow(ctx, int64(decodedGrowth*summary.bytes))
	})
	if err != nil {
		return nil, err
	}
	response := &gramianv1.SummarizeResponse{Summaries: p.entries, Version: end.Version}
	if end.Next != "" {
		response.NextPageToken = pageToken{List: summarizeList, UID: end.UID, Key: []byte(end.Next)}.String()
	}
	return response, nil
}

type sizedSummary struct {
	message *gramianv1.Summary
	bytes   int
}

func sizedMessage(d *model.Definition, s query.Summary) sizedSummary {
	message := groupMessage(d, s)
	return sizedSummary{message, entryBytes(message)}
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
func groupNotes(d *model.Definition, s query.Summary) (notes design.Notes) {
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

func note(code, format string, args ...any) *gramianv1.Note {
	return &gramianv1.Note{Code: code, Message: valid(fmt.Sprintf(format, args...))}
}

// noteOnly returns a summary that holds nothing but a note.
func noteOnly(group []string, code, format string, args ...any) *gramianv1.Summary {
	return &gramianv1.Summary{Group: group, Notes: []*gramianv1.Note{note(code, format, args...)}}
}
