package estimate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// LassoCV is Lasso with the penalty that best predicts each fold from the
// others. As scikit-learn's LassoCV does, it tries 100, from the least that
// leaves no slope down to a thousandth of that. It then goes on while the
// penalty still holds the fit back, as it does when the scales lie far apart.
type LassoCV struct {
	L1Ratio float64
	// OneStandardError takes the greatest penalty whose error is within one standard error of the least, as glmnet does.
	OneStandardError bool
	Box              *Box // nil for no bounds
}

// At returns the lasso of one penalty, and of the path that it was chosen along, if any.
func (l LassoCV) At(penalty float64, path []PathPoint) Lasso {
	return Lasso{Penalty: penalty, L1Ratio: l.L1Ratio, Box: l.Box, Path: path}
}

// Traits implements Estimator.
func (LassoCV) Traits() Traits { return Traits{Name: "lasso_cv", Shrinks: true} }

// solve is for a system that has nothing to tune.
func (l LassoCV) solve(ctx context.Context, s *System) (*Estimate, error) {
	return l.At(0, nil).solve(ctx, s)
}

// PathPoint is one penalty that was tried.
type PathPoint struct {
	Penalty  float64 `cbor:"Penalty"`
	Error    float64 `cbor:"Error"`    // the mean over held-out rows
	StdError float64 `cbor:"StdError"` // of that mean, from its spread over the folds
}

// HeldOut is how the rows of one fold were predicted from the others.
type HeldOut struct {
	Weight float64
	Errors []float64 // their total under each estimator, up to the first that found no fit
}

// A Validator holds out each fold in turn, under each lasso of a path.
type Validator func(path []Lasso) ([]HeldOut, error)

// Choose returns the lasso to fit. s is the system at the fit without slopes.
func (l LassoCV) Choose(ctx context.Context, s *System, validate Validator) (Lasso, error) {
	path, err := l.extend(ctx, s, validate, nil, nearFit)
	if len(path) > 0 && best(path) == len(path)-1 {
		path, err = l.extend(ctx, s, validate, path, min(nearFit, sameFit/s.N))
	}
	if len(path) == 0 || err != nil {
		return l.At(0, nil), err
	}
	chosen := path[best(path)]
	if l.OneStandardError {
		bound := chosen.Error + chosen.StdError
		chosen = path[slices.IndexFunc(path, func(p PathPoint) bool { return !(p.Error > bound) })]
	}
	return l.At(chosen.Penalty, path), nil
}

// ValidateLabels is the Validator whose folds are the partition's labels.
func (s *System) ValidateLabels(ctx context.Context, parts Selection) Validator {
	return func(path []Lasso) (folds []HeldOut, err error) {
		err = s.eachFold(ctx, parts, func(training *System, held *sum.Sum, _ string) error {
			if len(path) == 0 { // an earlier fold had no fit
				return nil
			}
			problem, fold := training.lassoProblem(path[0].Box, true), HeldOut{Weight: held.Weight()}
			e := &Estimate{System: training}
			for i, lasso := range path {
				var err error
				lasso.Start = e.Centred
				if e.Centred, _, err = problem.solve(ctx, lasso); EndsPath(i, err) {
					break
				} else if err != nil {
					return err
				}
				fold.Errors = append(fold.Errors, e.errorsOf(held, AbsorbedLevel{}).Squares)
			}
			folds, path = append(folds, fold), path[:len(fold.Errors)]
			return nil
		})
		return folds, err
	}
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

// extend adds to a path the errors of any further penalties that a tolerance asks for. There are none if no penalty leaves a slope.
func (l LassoCV) extend(ctx context.Context, s *System, validate Validator, path []PathPoint, tolerance float64) ([]PathPoint, error) {
	lassos, err := l.path(ctx, s.lassoProblem(l.Box, true), tolerance)
	if len(lassos) <= len(path) || err != nil {
		return path, err
	}
	lassos = lassos[len(path):]
	folds, err := validate(lassos)
	if EndsPath(len(path), err) {
		return path, nil
	}
	if err != nil {
		return nil, err
	}
	for _, fold := range folds {
		lassos = lassos[:min(len(lassos), len(fold.Errors))]
	}
	for i, lasso := range lassos {
		point := PathPoint{Penalty: lasso.Penalty}
		point.Error, point.StdError = MeanError(folds, i)
		path = append(path, point)
	}
	return path, nil
}

// MeanError returns the mean held-out error of the ith estimator, and its standard error as glmnet has it.
func MeanError(folds []HeldOut, i int) (mean, stdError float64) {
	var means, weights []float64
	for _, fold := range folds {
		if fold.Weight > 0 {
			means, weights = append(means, fold.Errors[i]/fold.Weight), append(weights, fold.Weight)
		}
	}
	mean, variance := stat.PopMeanVariance(means, weights)
	return mean, math.Sqrt(max(variance, 0) / float64(len(means)-1))
}

// path lowers the penalty until the RSS is within a share of that of least squares or, if that is 0, of that without slopes.
func (l LassoCV) path(ctx context.Context, problem lassoProblem, tolerance float64) ([]Lasso, error) {
	greatest, err := problem.greatestPenalty(ctx)
	greatest /= l.L1Ratio
	if !(greatest > 0) || err != nil {
		return nil, err
	}
	var unpenalised Estimator = LeastSquares{}
	if l.Box != nil {
		unpenalised = l.At(0, nil)
	}
	e, err := unpenalised.solve(ctx, problem.System)
	if err != nil {
		return nil, err
	}
	least := problem.residualSquares(e.Centred).Hi
	enough := least + tolerance*cmp.Or(least, problem.SquaresWithoutSlopes().Hi)
	var path []Lasso
	var centred []dd.Float
	for i := range longestPath {
		lasso := l.At(greatest*math.Pow(1000, -float64(i)/(shortestPath-1)), nil)
		started := lasso
		started.Start = centred
		centred, _, err = problem.solve(ctx, started)
		if EndsPath(i, err) {
			break
		}
		if err != nil {
			return nil, err
		}
		path = append(path, lasso)
		if len(path) >= shortestPath && problem.residualSquares(centred).Hi <= enough {
			break
		}
	}
	return path, nil
}

// EndsPath reports whether the ith penalty is beyond the shortest path, and too faint to solve under.
func EndsPath(i int, err error) bool {
	return i >= shortestPath && refusal.Is(err, refusal.NotConverged)
}

// greatestPenalty is the least under which each slope is 0, or as near to that as its bounds allow.
func (p lassoProblem) greatestPenalty(ctx context.Context) (penalty float64, err error) {
	pulls, bounds := p.gram.Row(len(p.Columns)), p.bounds()
	if bounds != nil {
		if pulls, err = p.pullsAtRest(ctx); err != nil {
			return 0, err
		}
	}
	for j := p.FirstSlope(); j < len(p.Columns); j++ {
		if pull := pulls[j].Hi; bounds == nil || bounds[j].End(pull) != bounds[j].Clamp(dd.Float{}).Hi {
			penalty = max(penalty, math.Abs(pull)/p.OwnWeight())
		}
	}
	return penalty, nil
}
