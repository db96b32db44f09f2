package service

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
)

// ListEffects lists a page of the levels of a random term or an absorbed effect.
func (s *Service) ListEffects(ctx context.Context, request *gramianv1.ListEffectsRequest) (response *gramianv1.ListEffectsResponse, err error) {
	defer s.finish(ctx, &err)
	const list = "ListEffects"
	size, token, err := askedPage(request, list, 10_000, 100_000)
	if err != nil {
		return nil, err
	}
	factor := query.Factor{
		ModelID: request.GetModelId(), UID: token.UID, Group: request.GetGroup(), Name: request.GetName(), Options: request.GetOptions(),
	}
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	err = s.reader.Effects(ctx, factor, mem, func(e query.Effects) error {
		response = &gramianv1.ListEffectsResponse{Name: e.Name, Columns: e.Columns, Terms: convertAll(e.Terms, valid), Version: e.Version}
		p := newPage[*gramianv1.LevelEffects](size)
		for i := e.Search(design.GroupValues(string(token.Key))...); i < e.Levels; i++ {
			level := e.At(i)
			if !p.add(&gramianv1.LevelEffects{Level: convertAll(level.Level, valid), Estimates: level.Estimates, StdErrors: level.StdErrors}) {
				response.NextPageToken = pageToken{List: list, UID: e.UID, Key: []byte(design.GroupKey(level.Level...))}.String()
				break
			}
		}
		response.Levels = p.entries
		return nil
	})
	return response, err
}
