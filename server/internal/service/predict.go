package service

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
)

// Predict answers every row of a table, in order.
func (s *Service) Predict(ctx context.Context, request *gramianv1.PredictRequest) (_ *gramianv1.PredictResponse, err error) {
	defer s.finish(ctx, &err)
	if err := model.CheckEnum("interval", request.GetInterval()); err != nil {
		return nil, err
	}
	table, faults := request.GetTable(), unreadable{}
	mem := s.catalog.Memory.Lease()
	defer mem.Release()
	a, err := s.reader.Predict(ctx, query.Question{
		ModelID: request.GetModelId(),
		Table:   func(d *model.Definition) (design.Table, error) { return faults.read(table, d, anyPredictor) },
		Rows:    max(len(table.GetRows()), solverTable(table).Len()),
		Extras:  infer.Extras{Interval: infer.Interval(request.GetInterval()), Scores: request.GetScore(), Link: request.GetLink()},
		Options: request.GetOptions(),
	}, mem)
	if err != nil {
		return nil, err
	}
	return &gramianv1.PredictResponse{
		Values: a.Values, StdErrors: a.StdErrors, Lower: a.Lower, Upper: a.Upper, Leverages: a.Leverages,
		Residuals: a.Residuals, PredictionStdErrors: a.PredictionStdErrors, ZScores: a.ZScores, NewestTimes: a.NewestTimes,
		Problems: convertAll(a.Problems, faults.problem), Notes: convertAll(a.Notes, noteMessage), Uid: a.UID, Version: a.Version,
	}, nil
}
