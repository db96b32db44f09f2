package estimate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Standardise makes penalties apply to each slope times its column's standard
// deviation, so that the columns' units do not matter. Without an intercept it
// takes the root mean square.
func (s *System) Standardise() {
	s.units = make([]float64, len(s.Columns))
	for j, coordinates := range s.PlainCoordinates() {
		spread := coordinates[min(s.FirstSlope(), len(coordinates)):]
		norm := math.Sqrt(linalg.Dot(spread, spread).Hi)
		s.units[j] = norm / math.Sqrt(s.Weight)
		if !(norm > 1e-12*s.Scales[j]) {
			s.units[j] = 1 // it is constant, so any penalty makes its slope 0
		}
	}
}

// unit returns what a plain coefficient is multiplied by in a penalty.
func (s *System) unit(j int) float64 {
	if s.units == nil {
		return 1
	}
	return s.units[j]
}

// penalised returns the slopes of some centred coefficients, as a penalty takes them.
func (s *System) penalised(centred []dd.Float) []dd.Float {
	w := s.Plain(centred)
	for j, unit := range s.units {
		w[j] = w[j].Scale(unit)
	}
	return w[s.firstPenalised():]
}

// Penalty returns what an estimator adds to the deviance for some centred coefficients. Beyond its bounds that is infinite.
func (s *System) Penalty(estimator Estimator, centred []dd.Float) float64 {
	slopes := linalg.Rounded(s.penalised(centred), len(centred)-s.firstPenalised())
	switch e := estimator.(type) {
	case Ridge:
		return e.Penalty * floats.Dot(slopes, slopes)
	case Lasso:
		if !e.Box.holds(s, centred) {
			return math.Inf(1)
		}
		squares := floats.Dot(slopes, slopes)
		return e.Penalty*s.OwnWeight()*(2*e.L1Ratio*floats.Norm(slopes, 1)+(1-e.L1Ratio)*squares) + e.Ridge*squares
	}
	return 0
}
