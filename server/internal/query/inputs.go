package query

import (
	"context"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/store"
)

// ModelForPredict describes only how a model reads the table of a prediction.
// Callers who may not learn its keys, levels, counts or positions can ask for this,
// so it leaves out even the formula, which may name levels and hold means.
func (r *Reader) ModelForPredict(ctx context.Context, id string) (*gramianv1.Model, error) {
	var whole *gramianv1.Model
	err := r.catalog.Store.View(ctx, func(tx *store.Tx) error {
		m, d, err := r.catalog.Load(tx, id, "")
		if err != nil {
			return err
		}
		if whole, err = model.Describe(tx, m); err != nil {
			return err
		}
		return narrowPredictors(whole.GetInputs(), d)
	})
	if err != nil {
		return nil, err
	}
	spec := whole.GetSpec()
	return &gramianv1.Model{
		ModelId: whole.GetModelId(), Uid: whole.GetUid(), Version: whole.GetVersion(), Inputs: whole.GetInputs(),
		Spec: &gramianv1.ModelSpec{
			Weights: spec.GetWeights(), GroupBy: spec.GetGroupBy(), PartitionBy: spec.GetPartitionBy(), ClusterBy: spec.GetClusterBy(),
			Time: spec.GetTime(), DatetimeColumns: spec.GetDatetimeColumns(), LevelCase: spec.GetLevelCase(),
		},
	}, nil
}

// narrowPredictors marks as predictors only the inputs of the default sub-model, if there is one.
func narrowPredictors(inputs []*gramianv1.Input, d *model.Definition) error {
	if d.PredictDefaults.Formula == "" {
		return nil
	}
	sub, err := d.Design.SubModel(d.PredictDefaults.Formula)
	if err != nil {
		return err
	}
	for i, input := range inputs {
		input.Predictor = slices.Contains(sub.Predicting.Inputs, i)
	}
	return nil
}
