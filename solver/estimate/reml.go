package estimate

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/reml"
	"example.com/gramian/solver/sum"
)

// REML fits random terms and smooths, under the variances that maximise the restricted likelihood. It uses up the system's RandomSums.
type REML struct {
	// Start, which may be nil, speeds up the search. With Resume, the search goes on from it wherever it lies.
	Start  Variances
	Resume bool
	// KnownScale says that the system's weights are the precisions of its rows, and not only in proportion to them.
	KnownScale bool
	// Absorbed counts the levels that were taken out of a system which does not say so.
	Absorbed int
}

// Variances are those of a mixed model's terms, over its residual variance.
type Variances = reml.Variances

// Combination is a linear function of a mixed model's coefficients and effects.
type Combination = reml.Combination

// Mixed is what REML finds beside the coefficients.
type Mixed struct {
	*reml.Fit
	// DF is the observations, less the coefficients that have no penalty.
	DF float64
	// Reaches has, for each smooth, the degrees of freedom that the rows could give it without a penalty.
	Reaches []int
	// Indexes has the levels of each random term.
	Indexes []*LevelIndex
	bytes   int
}

// Traits implements Estimator.
func (REML) Traits() Traits { return Traits{Name: "REML", HasStdErrors: true, HasIntervals: true} }

func (r REML) solve(ctx context.Context, s *System) (*Estimate, error) {
	if s.Rows == 0 {
		return s.leastSquares(r), nil
	}
	u, err := s.unpenalised(ctx)
	if err != nil {
		return nil, err
	}
	model := r.model(s, u)
	mixed := s.newMixed(model)
	if err := s.checkLevels(mixed); err != nil {
		return nil, err
	}
	s.random = nil // they are large, and the search needs only what it makes of them
	mixed.Fit, err = r.search(ctx, model)
	if failure, ok := errors.AsType[*reml.Failure](err); ok {
		return nil, s.explain(failure, mixed)
	}
	if err != nil {
		return nil, err
	}
	mixed.Criterion += u.logDet

	// The estimate's factor has the directions that its covariance is in.
	own, factor := *s, *u.Cholesky
	own.Factor, factor.Basis = &factor, mixed.Directions
	return &Estimate{
		System: &own, Traits: r.Traits(), refit: r, Mixed: mixed,
		Centred: mixed.Coefficients, Reported: s.Reporter(own.Factor).Report(mixed.Coefficients), Aliased: factor.Aliased,
		Hat: own.Factor, Relations: factor.Null, Parameters: float64(len(u.Basis)) + floats.Sum(mixed.EDF),
	}, nil
}

// model counts decayed rows as what they are worth, so that a level's noise is not mistaken for its effect.
func (r REML) model(s *System, u *unpenalised) reml.Model {
	m := reml.Model{
		Gram: s.Gram, Free: u.Basis, Sums: &reml.Sums{}, MostColumns: s.Design.Limits.Columns,
		DF: s.N - float64(len(u.Basis)+s.Absorbed.ExtraLevels()+r.Absorbed),
	}
	if r.KnownScale {
		m.Scale = s.MeanDecay
	}
	if s.random != nil {
		m.Sums = &s.random.Sums
	}
	for _, t := range s.Model.Random {
		m.Uncorrelated = append(m.Uncorrelated, t.Uncorrelated)
	}
	for i, smooth := range s.Model.Smooths {
		var wiggles [][]dd.Float
		for _, wiggle := range smooth.Shape().Wiggles {
			wiggles = append(wiggles, s.inColumns(i, wiggle))
		}
		m.Smooths = append(m.Smooths, wiggles)
	}
	return m
}

func (r REML) search(ctx context.Context, model reml.Model) (*reml.Fit, error) {
	var reserved int64
	defer func() { _ = sum.Meter(ctx, -reserved) }() // giving back is never refused
	problem, err := reml.New(ctx, model, func(bytes int64) error {
		err := sum.Meter(ctx, bytes)
		if err == nil {
			reserved = bytes
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if r.Resume {
		return problem.Resume(ctx, r.Start)
	}
	return problem.Search(ctx, r.Start)
}

func (s *System) newMixed(model reml.Model) *Mixed {
	m := &Mixed{DF: model.DF}
	for i := range s.Model.Smooths {
		m.Reaches = append(m.Reaches, s.reach(i))
	}
	if s.random == nil {
		return m
	}
	for k, t := range model.Sums.Terms {
		m.Indexes = append(m.Indexes, newLevelIndex(s.Design, len(s.Model.Random[k].Grouping), t.Levels, s.random.Keys[k]))
		m.bytes += m.Indexes[k].bytes()
	}
	return m
}

// Bytes estimates the memory that it holds. It takes nil.
func (m *Mixed) Bytes() int {
	if m == nil {
		return 0
	}
	if m.Posterior == nil {
		return m.bytes + m.Fit.Bytes()
	}
	return m.bytes + m.Fit.Bytes() + m.Posterior.Bytes()
}

// forRows is as an estimate's. It takes nil.
func (m *Mixed) forRows(errors bool) *Mixed {
	if m == nil {
		return nil
	}
	small := *m
	small.Fit = &reml.Fit{Scale: m.Scale, Variances: m.Variances, Effects: m.Effects}
	if errors {
		small.Posterior = m.Posterior
	}
	return &small
}
