package service

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/compare"
)

// Compare tests nested fits against one another.
func (s *Service) Compare(ctx context.Context, request *gramianv1.CompareRequest) (_ *gramianv1.CompareResponse, err error) {
	defer s.finish(ctx, &err)
	tests, err := compare.Tests(ctx, request.GetFits(), &s.catalog.Limits)
	if err != nil {
		return nil, err
	}
	return &gramianv1.CompareResponse{Tests: tests}, nil
}
