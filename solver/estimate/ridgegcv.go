package estimate

import (
	"context"
	"math"

	"example.com/gramian/solver/internal/linalg"
)

// RidgeGCV is Ridge with the penalty chosen by generalised cross-validation.
type RidgeGCV struct{}

// Traits implements Estimator.
func (RidgeGCV) Traits() Traits {
	traits := Ridge{}.Traits()
	traits.Name = "ridge_gcv"
	return traits
}

func (RidgeGCV) solve(ctx context.Context, s *System) (*Estimate, error) {
	penalty, err := s.chooseRidge(ctx, s.penaltyMatrix())
	if err != nil {
		return nil, err
	}
	return Ridge{Penalty: penalty}.solve(ctx, s)
}

// A fit that leaves less than this share of its rows to spare has a score of mostly rounding.
const leastResidualShare = 1e-9

// chooseRidge minimises RSS / (n − parameters)². That can have several local
// minima, so a grid finds the valley and a golden-section search its floor.
func (s *System) chooseRidge(ctx context.Context, penalty linalg.Symmetric) (ridge float64, err error) {
	score := func(logRidge float64) float64 {
		var fit ridgeSolution
		if err == nil {
			fit, err = s.ridgeAt(ctx, penalty, math.Exp(logRidge))
		}
		residualDF := s.N - fit.parameters - float64(s.Absorbed.ExtraLevels())
		if err != nil || !(residualDF > leastResidualShare*s.N) || fit.factor.Rank() < s.Factor.Rank() { // the penalty has rounded the data away
			return math.Inf(1)
		}
		return s.Gram.Quadratic(s.Residual(fit.w)).Hi / (residualDF * residualDF)
	}
	low, high := s.ridgeRange()
	const gridPoints, refinements = 40, 30
	step, best, least := (high-low)/gridPoints, low, math.Inf(1)
	for i := range gridPoints + 1 {
		if value := score(low + float64(i)*step); value < least {
			best, least = low+float64(i)*step, value
		}
	}
	low, high = max(low, best-step), min(high, best+step)
	for range refinements {
		far, near := &low, &high
		if high-best > best-low {
			far, near = near, far
		}
		trial := best + (*far-best)*(2-math.Phi)
		if value := score(trial); value < least {
			*near, best, least = best, trial, value
		} else {
			*far = trial
		}
	}
	return math.Exp(best), err
}

// ridgeRange returns the logarithms of a penalty too small to change the fit
// and of one that leaves no slopes.
func (s *System) ridgeRange() (low, high float64) {
	var trace, inverseTrace float64
	first := s.FirstSlope()
	for j, column := range s.PlainCoordinates() {
		if j >= first && len(column) > first {
			trace += linalg.Dot(column[first:], column[first:]).Hi / (s.unit(j) * s.unit(j))
		}
	}
	for _, unit := range s.Factor.Basis {
		slopes := s.penalised(unit)
		inverseTrace += linalg.Dot(slopes, slopes).Hi
	}
	if !(trace > 0 && inverseTrace > 0) {
		return 0, 0
	}
	const margin = 1e6
	return -math.Log(inverseTrace) - math.Log(margin), math.Log(trace) + math.Log(margin)
}
