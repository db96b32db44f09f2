package service

import (
	"context"
	"math"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/rpcerr"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// ListParts lists a model's stored parts.
func (s *Service) ListParts(ctx context.Context, request *gramianv1.ListPartsRequest) (_ *gramianv1.ListPartsResponse, err error) {
	defer s.finish(ctx, &err)
	const list = "ListParts"
	size, err := pageSize(request.GetPageSize(), 1000, 10_000)
	if err != nil {
		return nil, err
	}
	token, err := parsePageToken(request.GetPageToken(), list)
	if err != nil {
		return nil, err
	}
	from := store.FirstKey
	if token.List != "" {
		from = store.PartKey{Group: string(token.Key), Step: token.Step, Label: string(token.Label)}
	}
	p, response := newPage[*gramianv1.Part](size), &gramianv1.ListPartsResponse{}
	err = s.store.View(ctx, func(tx *store.Tx) error {
		m, d, err := s.load(tx, request.GetModelId(), token.UID)
		if err != nil {
			return err
		}
		selected, err := d.selection(request.GetSelector())
		if err != nil {
			return err
		}
		return selected.scan(tx, m, from, func(parts []store.Part) (bool, error) {
			for _, part := range parts {
				if !p.add(d.partMessage(part)) {
					next := pageToken{List: list, UID: m.UID, Key: []byte(part.Group), Step: part.Step, Label: []byte(part.Label)}
					response.NextPageToken = next.String()
					return false, nil
				}
			}
			return true, nil
		})
	})
	response.Parts = p.entries
	return response, err
}

func (d *definition) partMessage(p store.Part) *gramianv1.Part {
	part := &gramianv1.Part{Group: solver.GroupValues(p.Group), Label: p.Label, Rows: p.Rows}
	if d.timed() && p.Step != solver.NoStep {
		span := solverTime(d.spec.GetTime()).Span(p.Step)
		part.Span = &gramianv1.Span{Start: span.Start, End: span.End}
	}
	return part
}

// DeleteParts deletes the selected parts, all or nothing.
func (s *Service) DeleteParts(ctx context.Context, request *gramianv1.DeletePartsRequest) (_ *gramianv1.DeletePartsResponse, err error) {
	defer s.finish(ctx, &err)
	response := &gramianv1.DeletePartsResponse{}
	return response, s.store.Update(ctx, []string{request.GetModelId()}, func(tx *store.Tx) error {
		m, d, err := s.load(tx, request.GetModelId(), request.GetUid())
		if err != nil {
			return err
		}
		selected, err := d.selection(request.GetSelector())
		if err != nil {
			return err
		}
		if len(selected.groups) == 0 && len(selected.labels) == 0 && !selected.timed {
			return rpcerr.Invalid("the selector is empty; name groups, labels or times, or delete the whole model")
		}
		l := s.newLedger(tx, m, d)
		var groups []string
		err = selected.scan(tx, m, store.FirstKey, func(parts []store.Part) (bool, error) {
			if !l.changed {
				l.advance()
			}
			if err := l.remove(keysOf(parts)); err != nil {
				return false, err
			}
			for _, p := range parts {
				if len(groups) == 0 || groups[len(groups)-1] != p.Group {
					groups = append(groups, p.Group)
				}
			}
			return true, l.flush()
		})
		if err == nil && len(groups) > 0 {
			err = l.reanchor(groups) // a deleted step no longer vouches for any other
		}
		if err != nil {
			return err
		}
		response.Version, response.RemovedParts, response.RemovedRows = m.Version, l.before.Parts-m.Parts, l.before.Rows-m.Rows
		return l.close()
	})
}

func keysOf(parts []store.Part) []store.PartKey {
	keys := make([]store.PartKey, len(parts))
	for i, p := range parts {
		keys[i] = p.PartKey
	}
	return keys
}

// selection is a PartSelector in terms of keys. The zero value selects all.
type selection struct {
	groups     []string // sorted
	labels     map[string]bool
	timed      bool
	start, end int64
}

func (d *definition) selection(selector *gramianv1.PartSelector) (s *selection, err error) {
	s = &selection{labels: setOf(selector.GetLabels()), start: solver.NoStep + 1, end: math.MaxInt64}
	if selector == nil {
		return s, nil
	}
	s.timed = selector.StartTime != nil || selector.EndTime != nil
	switch {
	case len(selector.GetGroups()) > 0 && !d.grouped():
		return nil, rpcerr.Invalid("the selector has groups, but the model has no group_by")
	case len(s.labels) > 0 && d.spec.GetPartitionBy() == "":
		return nil, rpcerr.Invalid("the selector has labels, but the model has no partition_by")
	case s.timed && !d.timed():
		return nil, rpcerr.Invalid("the selector has times, but the model has no time")
	}
	if s.groups, err = d.groupKeys(selector.GetGroups()); err == nil && selector.StartTime != nil {
		s.start, err = d.stepStarting("start_time", selector.GetStartTime())
	}
	if err == nil && selector.EndTime != nil {
		s.end, err = d.stepStarting("end_time", selector.GetEndTime())
	}
	if err == nil && s.start > s.end {
		err = rpcerr.Invalid("start_time is after end_time")
	}
	return s, err
}

// stepStarting allows for rounding, so that 0.3 starts the fourth step of 0.1.
func (d *definition) stepStarting(field string, time float64) (int64, error) {
	t := solverTime(d.spec.GetTime())
	steps := time / t.Step
	if nearest := math.Round(steps); math.Abs(steps-nearest) <= 1e-15*math.Abs(steps) && math.Abs(steps) <= 1<<53 {
		return int64(nearest), nil
	}
	span := t.Span(t.StepOf(time))
	return 0, rpcerr.Invalid("%s is %v, which is not where a step starts; the nearest are %v and %v", field, time, span.Start, span.End)
}

func (s *selection) holds(key store.PartKey) bool {
	_, named := slices.BinarySearch(s.groups, key.Group)
	return (named || len(s.groups) == 0) && (s.labels[key.Label] || len(s.labels) == 0) &&
		(!s.timed || s.start <= key.Step && key.Step < s.end)
}

// scan visits the selected parts in order, some at a time, from a key and for as
// long as visit asks for more. It reads no sums, and leaps to the groups named.
func (s *selection) scan(tx *store.Tx, m *store.Model, from store.PartKey, visit func([]store.Part) (more bool, err error)) error {
	const atOnce = 1024
	for {
		if at, inside := slices.BinarySearch(s.groups, from.Group); len(s.groups) > 0 && !inside {
			if at == len(s.groups) {
				return nil
			}
			from = store.PartKey{Group: s.groups[at], Step: solver.NoStep}
		}
		parts, err := tx.ListParts(m, from, atOnce)
		if err != nil || len(parts) == 0 {
			return err
		}
		from = parts[len(parts)-1].Next()
		if parts = slices.DeleteFunc(parts, func(p store.Part) bool { return !s.holds(p.PartKey) }); len(parts) == 0 {
			continue
		}
		if more, err := visit(parts); !more || err != nil {
			return err
		}
	}
}
