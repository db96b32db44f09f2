package service

import (
	"context"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/solver/design"
)

// DescribeFormula says what a formula needs from the data.
func (s *Service) DescribeFormula(ctx context.Context, request *gramianv1.DescribeFormulaRequest) (_ *gramianv1.DescribeFormulaResponse, err error) {
	defer s.finish(ctx, &err)
	message, err := model.ReadDurations(request.GetSpec(), nil, nil)
	if err != nil {
		return nil, err
	}
	spec, err := model.SolverSpec(message, &s.catalog.Limits)
	if err != nil {
		return nil, err
	}
	var known []design.Quantiles
	for _, q := range request.GetQuantiles() {
		known = append(known, design.Quantiles{Expression: q.GetExpression(), Probabilities: q.GetProbabilities(), Values: q.GetValues()})
	}
	description, err := design.Describe(spec, request.GetColumns(), known)
	if err != nil {
		return nil, err
	}
	response := &gramianv1.DescribeFormulaResponse{
		Formula: description.Formula, Inputs: model.InputMessages(description.Inputs), Spec: message, LabelColumns: description.LabelColumns,
	}
	for _, q := range description.Quantiles {
		response.Quantiles = append(response.Quantiles, &gramianv1.Quantiles{
			Expression: q.Expression, Column: q.Column, Frequencies: q.Frequencies, Probabilities: q.Probabilities,
		})
	}
	return response, nil
}

// ListModels lists models by id.
func (s *Service) ListModels(ctx context.Context, request *gramianv1.ListModelsRequest) (_ *gramianv1.ListModelsResponse, err error) {
	defer s.finish(ctx, &err)
	const list = "ListModels"
	size, token, err := askedPage(request, list, 100, 1000)
	if err != nil {
		return nil, err
	}
	p := newPage[*gramianv1.Model](size)
	var next string
	err = s.reader.Models(ctx, request.GetPrefix(), string(token.Key), size+1, func(m *gramianv1.Model) bool {
		if p.add(m) {
			return true
		}
		last := p.entries[len(p.entries)-1]
		next = pageToken{List: list, Key: []byte(last.GetModelId())}.String()
		return false
	})
	return &gramianv1.ListModelsResponse{Models: p.entries, NextPageToken: next}, err
}

// GetModel describes one model.
func (s *Service) GetModel(ctx context.Context, request *gramianv1.GetModelRequest) (_ *gramianv1.GetModelResponse, err error) {
	defer s.finish(ctx, &err)
	if request.GetForPredict() {
		if request.GetOptions() != nil {
			return nil, model.Invalid("for_predict is under the model's own options: send it or options, and not both")
		}
		m, err := s.reader.ModelForPredict(ctx, request.GetModelId())
		return &gramianv1.GetModelResponse{Model: m}, err
	}
	m, err := s.reader.Model(ctx, request.GetModelId())
	if err != nil || request.GetOptions() == nil {
		return &gramianv1.GetModelResponse{Model: m}, err
	}
	options, err := model.OptionsInForce(m.GetSpec(), request.GetOptions())
	return &gramianv1.GetModelResponse{Model: m, Options: options}, err
}

// UpdateModel changes a model's default options, its retention or its log positions.
func (s *Service) UpdateModel(ctx context.Context, request *gramianv1.UpdateModelRequest) (_ *gramianv1.UpdateModelResponse, err error) {
	defer s.finish(ctx, &err)
	r, err := s.ledger.Update(ctx, request.GetModelId(), request.GetUid(), ledger.Settings{
		Options: request.GetOptions(), Mask: request.GetUpdateMask().GetPaths(), Positions: request.GetPositions(),
		Retention: request.Retention, RetentionText: request.RetentionText,
	})
	return &gramianv1.UpdateModelResponse{Model: r.Model, RemovedRows: r.Expired}, err
}

// DeleteModel deletes a model.
func (s *Service) DeleteModel(ctx context.Context, request *gramianv1.DeleteModelRequest) (_ *gramianv1.DeleteModelResponse, err error) {
	defer s.finish(ctx, &err)
	defer s.reader.Forget(request.GetModelId())
	return &gramianv1.DeleteModelResponse{}, s.ledger.Delete(ctx, request.GetModelId(), request.GetUid())
}
