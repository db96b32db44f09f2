package service

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
)

// ListParts lists a model's stored parts.
func (s *Service) ListParts(ctx context.Context, request *gramianv1.ListPartsRequest) (_ *gramianv1.ListPartsResponse, err error) {
	defer s.finish(ctx, &err)
	const list = "ListParts"
	size, token, err := askedPage(request, list, 1000, 10_000)
	if err != nil {
		return nil, err
	}
	from := design.PartKey{Step: design.NoStep}
	if token.List != "" {
		from = design.PartKey{Group: string(token.Key), Step: token.Step, Label: string(token.Label)}
	}
	p := newPage[*gramianv1.Part](size)
	var next string
	err = s.reader.View(ctx, request.GetModelId(), token.UID, s.catalog.Memory.Lease(), func(m *query.Snapshot) error {
		selected, err := m.Definition.Select(request.GetSelector())
		if err != nil {
			return err
		}
		for part, err := range m.Parts(selected, from) {
			if err != nil {
				return err
			}
			if !p.add(partMessage(m.Definition, part)) {
				next = pageToken{List: list, UID: m.Definition.UID, Key: []byte(part.Group), Step: part.Step, Label: []byte(part.Label)}.String()
				break
			}
		}
		return nil
	})
	return &gramianv1.ListPartsResponse{Parts: p.entries, NextPageToken: next}, err
}

func partMessage(d *model.Definition, p query.Part) *gramianv1.Part {
	part := &gramianv1.Part{Group: design.GroupValues(p.Group), Label: p.Label, Rows: p.Rows}
	if d.Timed() && p.Step != design.NoStep {
		part.Span = spanMessage(new(d.Time().Span(p.Step)))
	}
	return part
}

// DeleteParts deletes the selected parts, all or nothing.
func (s *Service) DeleteParts(ctx context.Context, request *gramianv1.DeletePartsRequest) (_ *gramianv1.DeletePartsResponse, err error) {
	defer s.finish(ctx, &err)
	deleted, err := s.ledger.DeleteParts(ctx, request.GetModelId(), request.GetUid(), request.GetSelector())
	if deleted.Parts > 0 {
		s.reader.Forget(request.GetModelId())
	}
	return &gramianv1.DeletePartsResponse{Version: deleted.Version, RemovedParts: deleted.Parts, RemovedRows: deleted.Rows}, err
}
