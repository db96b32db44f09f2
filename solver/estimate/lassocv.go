package estimate

import (
	"cmp"
	"context"
	"errors"
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/sum"
)

// A Tuner is an estimator that must first see the parts, to choose its penalty.
type Tuner interface {
	Estimator
	Tune(ctx context.Context, s *System, parts Selection) (Estimator, error)
}

// LassoCV is Lasso with the penalty that best predicts each partition label
// from the others. As scikit-learn's LassoCV does, it tries 100, from the least
// that leaves no slope down to a thousandth of that. It then goes on while the
// penalty still holds the fit back, as it does when the scales lie far apart.
type LassoCV struct{ L1Ratio float64 }

// Traits implements Estimator.
func (LassoCV) Traits() Traits { return Traits{Name: "lasso_cv", Shrinks: true} }

// solve is for a system that has nothing to tune.
func (l LassoCV) solve(ctx context.Context, s *System) (*Estimate, error) {
	return Lasso{L1Ratio: l.L1Ratio}.solve(ctx, s)
}

// PathPoint is one penalty that was tried.
type PathPoint struct {
	Penalty float64
	Error   float64 // the mean squared error over held-out labels
}

// Tune implements Tuner.
func (l LassoCV) Tune(ctx context.Context, s *System, parts Selection) (Estimator, error) {
	if s.Rows == 0 {
		return l, nil
	}
	if parts.Labels < 2 {
		return nil, design.Refuse(design.BadOptions, "lasso_cv needs at least 2 partition labels")
	}
	path, err := l.validate(ctx, s, parts, nearFit)
	if len(path) > 0 && best(path) == len(path)-1 {
		path, err = l.validate(ctx, s, parts, min(nearFit, sameFit/s.N))
	}
	if len(path) == 0 {
		return l, err
	}
	return Lasso{Penalty: path[best(path)].Penalty, L1Ratio: l.L1Ratio, path: path}, nil
}

const (
	shortestPath = 100 // penalties, over a factor of 1,000
	longestPath  = 2000

	// A path goes on until its RSS is within this share of that of least squares.
	nearFit = 1e-3
	// If its end is best, it goes on until the gap is this many σ², and no coefficient can move by a tenth of its error.
	sameFit = 0.01
)

func best(path []PathPoint) (at int) {
	for i, point := range path {
		if point.Error < path[at].Error {
			at = i
		}
	}
	return at
}

// validate returns the errors along a path, or none if no penalty leaves a slope.
func (l LassoCV) validate(ctx context.Context, s *System, parts Selection, tolerance float64) ([]PathPoint, error) {
	penalties, err := l.penalties(ctx, s.lassoProblem(), tolerance)
	if len(penalties) == 0 {
		return nil, err
	}
	squares := make([]float64, len(penalties))
	err = s.eachFold(ctx, parts, func(training *System, held *sum.Sum, _ string) error {
		problem := training.lassoProblem()
		var w []dd.Float
		for i, penalty := range penalties {
			var err error
			w, err = problem.solve(ctx, Lasso{Penalty: penalty, L1Ratio: l.L1Ratio}, w)
			if endsPath(i, err) {
				penalties, squares = penalties[:i], squares[:i]
				break
			}
			if err != nil {
				return err
			}
			fold := &Estimate{System: training}
			fold.Centred, _ = problem.coefficients(w)
			squares[i] += fold.errorsOf(held, AbsorbedLevel{}).Squares
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var path []PathPoint
	for i, penalty := range penalties {
		path = append(path, PathPoint{penalty, squares[i] / s.Weight})
	}
	return path, nil
}

// penalties go down until the RSS is within a share of that of least squares or, if that is 0, of the TSS.
func (l LassoCV) penalties(ctx context.Context, problem lassoProblem, tolerance float64) ([]float64, error) {
	greatest := problem.greatestPenalty() / l.L1Ratio
	if !(greatest > 0) {
		return nil, nil
	}
	least := problem.residualSquares(problem.Factor.Solve(problem.ResponseProducts())).Hi
	enough := least + tolerance*cmp.Or(least, problem.TSS.Hi)
	var penalties []float64
	var w []dd.Float
	for i := range longestPath {
		penalty := greatest * math.Pow(1000, -float64(i)/(shortestPath-1))
		var err error
		w, err = problem.solve(ctx, Lasso{Penalty: penalty, L1Ratio: l.L1Ratio}, w)
		if endsPath(i, err) {
			break
		}
		if err != nil {
			return nil, err
		}
		penalties = append(penalties, penalty)
		centred, _ := problem.coefficients(w)
		if len(penalties) >= shortestPath && problem.residualSquares(centred).Hi <= enough {
			break
		}
	}
	return penalties, nil
}

// endsPath reports whether the ith penalty is beyond the shortest path, and too faint to solve under.
func endsPath(i int, err error) bool {
	refusal, ok := errors.AsType[*design.Error](err)
	return ok && refusal.Kind == design.NotConverged && i >= shortestPath
}

// greatestPenalty is the least under which the lasso has no slope.
func (p lassoProblem) greatestPenalty() (penalty float64) {
	products := p.gram.Row(len(p.Columns))
	for j := p.FirstSlope(); j < len(p.Columns); j++ {
		penalty = max(penalty, math.Abs(products[j].Hi)/p.Weight)
	}
	return penalty
}
