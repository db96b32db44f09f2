package service

import (
	"context"

	"google.golang.org/protobuf/proto"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
	"example.com/gramian/solver"
)

// DescribeFormula says what a formula needs from the data.
func (s *Service) DescribeFormula(ctx context.Context, request *gramianv1.DescribeFormulaRequest) (_ *gramianv1.DescribeFormulaResponse, err error) {
	defer s.finish(ctx, &err)
	spec, err := s.solverSpec(request.GetSpec())
	if err != nil {
		return nil, err
	}
	var known []solver.Quantiles
	for _, q := range request.GetQuantiles() {
		known = append(known, solver.Quantiles{Expression: q.GetExpression(), Probabilities: q.GetProbabilities(), Values: q.GetValues()})
	}
	description, err := solver.Describe(spec, request.GetColumns(), known)
	if err != nil {
		return nil, err
	}
	response := &gramianv1.DescribeFormulaResponse{Formula: description.Formula, Inputs: inputMessages(description.Inputs)}
	for _, q := range description.Quantiles {
		response.Quantiles = append(response.Quantiles, &gramianv1.Quantiles{Expression: q.Expression, Column: q.Column, Probabilities: q.Probabilities})
	}
	return response, nil
}

// ListModels lists models by id.
func (s *Service) ListModels(ctx context.Context, request *gramianv1.ListModelsRequest) (_ *gramianv1.ListModelsResponse, err error) {
	defer s.finish(ctx, &err)
	const list = "ListModels"
	size, err := pageSize(request.GetPageSize(), 100, 1000)
	if err != nil {
		return nil, err
	}
	token, err := parsePageToken(request.GetPageToken(), list)
	if err != nil {
		return nil, err
	}
	p, response := newPage[*gramianv1.Model](size), &gramianv1.ListModelsResponse{}
	err = s.store.View(ctx, func(tx *store.Tx) error {
		ids, err := tx.ModelIDs(request.GetPrefix(), string(token.Key), size+1)
		if err != nil {
			return err
		}
		for i, id := range ids {
			model, err := getModel(tx, id)
			if err != nil {
				return err
			}
			if !p.add(model) {
				response.NextPageToken = pageToken{List: list, Key: []byte(ids[i-1])}.String()
				break
			}
		}
		return nil
	})
	response.Models = p.entries
	return response, err
}

// GetModel describes one model.
func (s *Service) GetModel(ctx context.Context, request *gramianv1.GetModelRequest) (_ *gramianv1.GetModelResponse, err error) {
	defer s.finish(ctx, &err)
	response := &gramianv1.GetModelResponse{}
	return response, s.store.View(ctx, func(tx *store.Tx) (err error) {
		response.Model, err = getModel(tx, request.GetModelId())
		return err
	})
}

func getModel(tx *store.Tx, id string) (*gramianv1.Model, error) {
	m, err := existing(tx, id, "")
	if err != nil {
		return nil, err
	}
	return describe(tx, m)
}

// UpdateModel changes a model's default options or its retention.
func (s *Service) UpdateModel(ctx context.Context, request *gramianv1.UpdateModelRequest) (_ *gramianv1.UpdateModelResponse, err error) {
	defer s.finish(ctx, &err)
	response := &gramianv1.UpdateModelResponse{}
	return response, s.store.Update(ctx, []string{request.GetModelId()}, func(tx *store.Tx) error {
		m, old, err := s.load(tx, request.GetModelId(), request.GetUid())
		if err != nil {
			return err
		}
		spec := proto.CloneOf(old.spec)
		if request.Options != nil {
			spec.Options = request.GetOptions()
		}
		if request.Retention != nil {
			spec.Retention = request.Retention
		}
		l := s.newLedger(tx, m, old)
		if !proto.Equal(spec, old.spec) {
			if err := l.update(newDefinition(spec, old.design)); err != nil {
				return err
			}
		}
		response.RemovedRows = l.expiredRows
		response.Model, err = describe(tx, m)
		return err
	})
}

func (l *ledger) update(d *definition) error {
	if err := d.check(); err != nil {
		return err
	}
	retentionChanged := d.spec.GetRetention() != l.def.spec.GetRetention()
	l.advance()
	if err := l.redefine(d); err != nil {
		return err
	}
	if retentionChanged {
		if err := l.reanchor(nil); err != nil {
			return err
		}
	}
	return l.close()
}

// reanchor applies the retention afresh, from the steps that are stored, to some
// groups in order, or to all.
func (l *ledger) reanchor(groups []string) error {
	keep := l.retention()
	if keep.steps == 0 {
		return nil
	}
	var last *string
	return (&selection{groups: groups}).scan(l.tx, l.model, store.FirstKey, func(parts []store.Part) (bool, error) {
		if err := open(l, keysOf(parts)); err != nil {
			return false, err
		}
		for _, p := range parts {
			g := l.groups[p.Group]
			if last == nil || *last != p.Group {
				g.Steps, g.floor, g.purged, last = nil, keepAll, keepAll, &p.Group
			}
			if p.Rows > 0 {
				g.see(keep, p.Step)
			}
		}
		return true, l.flush()
	})
}

// DeleteModel deletes a model.
func (s *Service) DeleteModel(ctx context.Context, request *gramianv1.DeleteModelRequest) (_ *gramianv1.DeleteModelResponse, err error) {
	defer s.finish(ctx, &err)
	return &gramianv1.DeleteModelResponse{}, s.store.Update(ctx, []string{request.GetModelId()}, func(tx *store.Tx) error {
		m, err := existing(tx, request.GetModelId(), request.GetUid())
		if err != nil {
			return err
		}
		return tx.DeleteModel(m)
	})
}
