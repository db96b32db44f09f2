package estimate

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/reml"
	"example.com/gramian/solver/sum"
)

// REML fits random terms and smooths, under the variances that maximise the restricted likelihood.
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
	fit, err := r.search(ctx, model)
	if failure, ok := errors.AsType[*reml.Failure](err); ok {
		return nil, s.explain(failure, model)
	}
	if err != nil {
		return nil, err
	}
	fit.Criterion += u.logDet

	// The estimate's factor has the directions that its covariance is in. It outlives the levels' sums.
	own, factor := *s, *u.Cholesky
	own.Factor, factor.Basis, own.random = &factor, fit.Directions, nil
	return &Estimate{
		System: &own, Traits: r.Traits(), refit: r, Mixed: s.newMixed(fit, model),
		Centred: fit.Coefficients, Reported: s.Reporter(own.Factor).Report(fit.Coefficients), Aliased: factor.Aliased,
		Hat: own.Factor, Relations: factor.Null, Parameters: float64(len(model.Free)) + floats.Sum(fit.EDF),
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

func (s *System) newMixed(fit *reml.Fit, model reml.Model) *Mixed {
	m := &Mixed{Fit: fit, DF: model.DF}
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

// explain says what to simplify.
func (s *System) explain(failure *reml.Failure, model reml.Model) error {
	var all, names []string
	for _, t := range s.Model.Random {
		all = append(all, "the random term of "+t.Grouping.String())
	}
	for _, smooth := range s.Model.Smooths {
		all = append(all, smooth.Name)
	}
	for _, k := range failure.Terms {
		names = append(names, all[k])
	}
	terms := design.List(slices.Compact(names))
	single := slices.IndexFunc(model.Sums.Terms, func(t reml.TermSums) bool { return t.Levels == 1 })
	refuse := func(format string, args ...any) error { return design.Refuse(design.NotConverged, format, args...) }
	switch {
	case failure.Cause == reml.TooManyColumns:
		return design.Exceeds("columns", int64(failure.Columns), int64(model.MostColumns),
			"the fit needs %d columns, over the limit of %d: one grouping factor may have any number of levels, with those that are nested in it, "+
				"and the levels of the others are columns; leave out %s, or join some levels", failure.Columns, model.MostColumns, terms)
	case !(model.DF > 0):
		return refuse("there are no more rows than coefficients, so nothing is left to estimate the variances from; add rows, or leave out a term")
	case single >= 0 && failure.Cause == reml.Confounded:
		return refuse("%s has one level, and a variance needs at least two; add rows of another level, or leave that term out", all[single])
	case failure.Cause == reml.Confounded:
		return refuse("the other terms explain all that %s could, so its variance is not known; leave out that term, or the one that has the same levels or shape", terms)
	case failure.Cause == reml.Unidentified:
		return refuse("the rows cannot tell apart the variances of %s, from each other or from the residual one, as when each level has one row, "+
			"two factors have the same levels, or a slope's input never varies within a level; add rows, leave out a term or a slope, or write || for |", terms)
	case failure.Cause == reml.NoResidual && terms == "":
		return refuse("the coefficients alone fit the response exactly, so there is no variance to estimate; leave out the random terms and smooths")
	case failure.Cause == reml.NoResidual:
		return refuse("the response is fitted exactly with %s, so the residual variance falls to 0; leave out a slope, use fewer knots, or make the factor an ordinary term", terms)
	}
	return refuse("the search for the variances of %s did not converge; leave out a slope or a term, write || for |, or use fewer knots", terms)
}
