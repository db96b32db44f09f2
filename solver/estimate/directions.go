package estimate

import (
	"math"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Unstopped returns a direction of the centred coefficients without the moves that an
// estimator's bounds would stop, and the names of the coefficients that those move.
func (s *System) Unstopped(estimator Estimator, direction []dd.Float) (rest []dd.Float, stopped []string) {
	box := BoxOf(estimator)
	if box == nil || direction == nil {
		return direction, nil
	}
	plain, norms := s.Plain(direction), s.Gram.Norms()
	rounding := 1e-9 * math.Sqrt(math.Abs(s.Gram.Quadratic(direction).Hi))
	for j, bounds := range box.of(s.Coding) {
		if math.Abs(plain[j].Hi)*norms[j] > rounding && !math.IsInf(bounds.End(plain[j].Hi), 0) {
			plain[j], stopped = dd.Float{}, append(stopped, s.Columns[j].Name)
		}
	}
	if stopped == nil {
		return direction, nil
	}
	return s.centred(plain), stopped
}

// OfDirections returns the estimator whose coefficients are the directions that another's bounds never stop.
func OfDirections(estimator Estimator) Estimator {
	box := BoxOf(estimator)
	if box == nil {
		return estimator
	}
	return Lasso{Box: &Box{Terms: cones(box.Terms), Coefficients: cones(box.Coefficients)}}
}

// cones moves every finite end to 0.
func cones[K comparable](all map[K]linalg.Interval) map[K]linalg.Interval {
	moved := make(map[K]linalg.Interval, len(all))
	for key, bounds := range all {
		moved[key] = linalg.Interval{Lower: zeroUnlessInfinite(bounds.Lower), Upper: zeroUnlessInfinite(bounds.Upper)}
	}
	return moved
}

func zeroUnlessInfinite(end float64) float64 {
	if math.IsInf(end, 0) {
		return end
	}
	return 0
}
