package covariance

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Under the squared loss a part's total score is a linear form of its sum, so
// clusters that are labels, and time steps, need no rows.

// OfLabels returns the Cluster meat of a partition's labels.
func OfLabels(ctx context.Context, q estimate.Equation, parts estimate.Selection) (*Meat, error) {
	clusters := newRuns(q, 0)
	err := parts.EachLabel(ctx, func(label string, total *sum.Sum) error {
		clusters.add(q.ErrorProducts(estimate.Part{Label: label, Sum: total}))
		return nil
	})
	meat := &Meat{Kind: Cluster, Stage: q.Stage, Matrix: clusters.finish(), Clusters: []int{parts.Labels}}
	floats.Scale(fewClusters(parts.Labels), meat.Matrix)
	return meat, err
}

// OfSteps returns the NeweyWest meat. Without lags it takes Newey and West's rule.
func OfSteps(ctx context.Context, q estimate.Equation, parts estimate.Selection, lags *int) (*Meat, error) {
	meat := &Meat{Kind: NeweyWest, Stage: q.Stage}
	last := int64(design.NoStep)
	err := parts.EachPart(ctx, func(part estimate.Part) error {
		if part.Step != last {
			last = part.Step
			meat.Steps.add(parts.Decay(last))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	meat.Lags = meat.Steps.lags(lags)

	steps := newRuns(q, meat.Lags)
	var total []dd.Float
	last = design.NoStep
	err = parts.EachPart(ctx, func(part estimate.Part) error {
		if part.Step != last {
			if total != nil {
				steps.add(total)
			}
			last, total = part.Step, make([]dd.Float, q.Gram.N)
		}
		linalg.AddScaled(total, dd.New(parts.Decay(last)), q.ErrorProducts(part))
		return nil
	})
	steps.add(total)
	meat.Matrix = steps.finish()
	return meat, err
}

// OfDecayedLabels returns the Classical meat of a decayed fit that absorbs the labels.
func OfDecayedLabels(ctx context.Context, q estimate.Equation, parts estimate.Selection) (*Meat, error) {
	meat, squares := &Meat{Kind: Classical, Stage: q.Stage}, linalg.NewSymmetric(q.Gram.N)
	err := parts.EachLabelledPart(ctx, func(part estimate.Part) error {
		level, _ := q.Absorbed.Level(part.Label)
		gram, decay := q.GramOf(part.Sum), parts.Decay(part.Step)
		gram.ShearFromFirst(level.Shift)
		linalg.AddScaled(squares.Data, dd.Product(decay, decay), gram.Data)
		meat.EffectsTrace += decay * decay * part.Sum.Weight() * level.Leverage
		return nil
	})
	if err != nil {
		return nil, err
	}
	matrix, err := squares.GramOf(ctx, q.Directions)
	if err != nil {
		return nil, err
	}
	meat.Matrix = matrix.RawSymmetric().Data
	return meat, nil
}
