package service

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

const summarizeList = "Summarize"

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
	return s.summarize(ctx, request)
}

func (s *Service) summarize(ctx context.Context, request *gramianv1.SummarizeRequest) (response *gramianv1.SummarizeResponse, err error) {
	size, err := pageSize(request.GetPageSize(), math.MaxInt32, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	token, err := parsePageToken(request.GetPageToken(), summarizeList)
	if err != nil {
		return nil, err
	}
	mem := s.newMemory()
	defer mem.release()
	err = s.view(ctx, mem, func(tx *store.Tx) error {
		m, d, err := s.load(tx, request.GetModelId(), token.UID)
		if err != nil {
			return err
		}
		r, err := s.read(d, d.defaults, request.GetOptions())
		if err != nil {
			return err
		}
		wanted, err := d.groupKeys(request.GetGroups())
		if err != nil {
			return err
		}
		response, err = r.page(ctx, tx, m, mem, wanted, string(token.Key), size)
		return err
	})
	return response, err
}

// page summarizes the wanted groups, or all, whose keys are from or greater.
func (r *reading) page(ctx context.Context, tx *store.Tx, m *store.Model, mem *memory, wanted []string, from string, size int) (*gramianv1.SummarizeResponse, error) {
	p, next := newPage[*gramianv1.Summary](size), ""
	for more := true; more; from = next {
		count := min(p.room, perSlice(m, m.Groups, groupsAtOnce))
		states, err := r.states(tx, m, wanted, from, count+1)
		if err != nil {
			return nil, err
		}
		if next = ""; len(states) > count {
			states, next = states[:count], states[count].Key
		}
		before, room := mem.used, p.bytes
		fits, err := r.fits(ctx, tx, m, mem, states)
		if err != nil {
			return nil, err
		}
		summaries, err := r.summaries(ctx, fits)
		if err != nil {
			return nil, err
		}
		more = next != ""
		for i, summary := range summaries {
			if !p.add(summary) {
				next, more = states[i].Key, false
				break
			}
		}
		more, mem.used = more && p.room > 0, before
		if err := mem.take(int64(decodedGrowth * (room - p.bytes))); err != nil {
			return nil, err
		}
	}
	response := &gramianv1.SummarizeResponse{Summaries: p.entries, Version: m.Version}
	if next != "" {
		response.NextPageToken = pageToken{List: summarizeList, UID: m.UID, Key: []byte(next)}.String()
	}
	return response, nil
}

// states lists up to limit of the wanted groups, or of all, whose keys are from or greater.
func (r *reading) states(tx *store.Tx, m *store.Model, wanted []string, from string, limit int) ([]store.GroupState, error) {
	switch {
	case !r.def.grouped():
		return tx.GroupStates(m, []string{""}, r.horizon)
	case len(wanted) > 0:
		start, _ := slices.BinarySearch(wanted, from)
		return tx.GroupStates(m, wanted[start:min(len(wanted), start+limit)], r.horizon)
	}
	return tx.GroupStatesFrom(m, max(from, "\x00"), limit, r.horizon) // "" is no group
}

func (r *reading) summaries(ctx context.Context, fits []groupFit) ([]*gramianv1.Summary, error) {
	summaries := make([]*gramianv1.Summary, len(fits))
	return summaries, inParallel(ctx, len(fits), func(i int) error {
		switch g, group := fits[i], solver.GroupValues(fits[i].key); {
		case g.failure != nil:
			summaries[i] = failedSummary(g.key, g.failure)
		case g.fit == nil:
			summaries[i] = noted(group, noteUnknownGroup, "the model has no such group")
		default:
			summaries[i] = r.def.summary(g.fit.Summary())
			summaries[i].Group = group
		}
		return nil
	})
}

func (d *definition) summary(s *solver.Summary) *gramianv1.Summary {
	summary := summaryMessage(s)
	if columns := d.spec.GetDatetimeColumns(); len(columns) > 0 {
		summary.Notes = append(summary.Notes,
			note(noteDatetime, "the datetimes in %s were read as seconds since 1970, in UTC", strings.Join(columns, ", ")))
	}
	return summary
}

const notSolved = "this group was not solved: "

func failedSummary(key string, failure *solver.Error) *gramianv1.Summary {
	return noted(solver.GroupValues(key), noteNotSolved, "%s%s", notSolved, failure.Message)
}

func note(code, format string, args ...any) *gramianv1.Note {
	return &gramianv1.Note{Code: code, Message: valid(fmt.Sprintf(format, args...))}
}

// noted returns a summary that holds nothing but a note.
func noted(group []string, code, format string, args ...any) *gramianv1.Summary {
	return &gramianv1.Summary{Group: group, Notes: []*gramianv1.Note{note(code, format, args...)}}
}
