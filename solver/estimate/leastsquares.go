package estimate

import (
	"context"
	"slices"
)

// LeastSquares minimises the RSS, and leaves aliased columns without an
// estimate, as R's lm does.
type LeastSquares struct{}

// Traits implements Estimator.
func (LeastSquares) Traits() Traits {
	return Traits{Name: "least squares", HasStdErrors: true, HasIntervals: true}
}

func (l LeastSquares) solve(_ context.Context, s *System) (*Estimate, error) {
	return s.leastSquares(l), nil
}

// leastSquares is also where other estimators start from.
func (s *System) leastSquares(refit Estimator) *Estimate {
	w := s.Factor.Solve(s.ResponseProducts())
	return &Estimate{
		System: s, Traits: LeastSquares{}.Traits(), refit: refit,
		Centred: w, Reported: s.Reporter(s.Factor).Report(w), Aliased: s.Factor.Aliased,
		Hat: s.Factor, Relations: s.Factor.Null, Parameters: float64(s.Factor.Rank()),
	}
}

// Leading is least squares on the first so many columns, with the others at 0.
type Leading struct{ Columns int }

// Traits implements Estimator.
func (Leading) Traits() Traits { return LeastSquares{}.Traits() }

func (l Leading) solve(_ context.Context, s *System) (*Estimate, error) {
	rank, _ := slices.BinarySearch(s.Factor.Kept, l.Columns)
	e := s.leastSquares(l)
	e.Centred = s.Factor.Combine(s.Factor.Project(s.ResponseProducts())[:rank], len(s.Columns))
	e.Reported, e.Parameters = s.Plain(e.Centred), float64(rank)
	return e, nil
}
