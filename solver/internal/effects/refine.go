package effects

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A solve in doubles leaves a faint row an error of about a rounding times the
// ratio of the weights. Past evenEnough, further rounds solve for that error.
// Past tooUneven they may not even see it.
const (
	evenEnough = 1e3
	tooUneven  = 1e20
	maxRounds  = 10
)

// findResiduals sets r to each unknown's total of what the Values leave of some
// columns, once it has fitted the largest effect to that.
//
// The totals nearly cancel, so these sums are in double-double. A link's own
// product may round, as its rows could have, since all its levels get the same.
func (s *Solver) findResiduals(r, scratch []quad, from, to int) {
	g, columns := s.graph, len(s.squares)
	x, sums := make([]quad, 0, len(r)), make([]wideQuad, 0, len(r))
	for _, e := range s.others {
		for level := range e.Levels {
			x, sums = append(x, quadOf(e.Values[level*columns:][from:to])), append(sums, e.Totals.exactly(level, 1+from, 1+to))
		}
	}
	for level := range s.largest.Levels {
		values, left := s.largest.Values[level*columns:][from:to], s.largest.Totals.exactly(level, 1+from, 1+to)
		first, weights := g.starts[level], g.weights[g.starts[level]:g.starts[level+1]]
		if len(weights) == 0 {
			continue
		}
		own := quadOf(values)
		g.fit(scratch, x, level)
		for i, weight := range weights {
			scratch[i] = scratch[i].plus(own).scaled(-weight)
			left.add(&scratch[i])
		}
		mean := left.rounded().scaled(1 / s.largest.Totals.of(level)[0])
		for i, weight := range weights {
			for _, u := range g.unknownsOf(first + int32(i)) {
				sums[u].add(&scratch[i])
				sums[u].low = sums[u].low.minus(mean.scaled(weight))
			}
		}
		means := mean.values()
		floats.Add(values, means[:to-from])
	}
	for u := range sums {
		r[u] = sums[u].rounded()
	}
}

// settled reports whether the step x moved no row, however faint, by more than
// the Tolerance times the greatest mean of a level. Those means may all be 0, so
// it allows for the rounding of the column's own values too.
func (s *Solver) settled(x, scratch []quad, from, to int) bool {
	g := s.graph
	var roundings [lanes]float64
	weight := floats.Sum(s.largest.Weights)
	for j, squares := range s.squares[from:to] {
		roundings[j] = 1e-14 * math.Sqrt(squares/weight)
	}
	moved, allowed := quad{}, quadOf(roundings[:])
	for level := range s.largest.Levels {
		mean := g.fit(scratch, x, level)
		for _, value := range scratch[:g.starts[level+1]-g.starts[level]] {
			moved = moved.atLeast(value.minus(mean))
		}
	}
	for _, e := range s.effects {
		for level := range e.Levels {
			if totals := e.Totals.of(level); totals[0] > 0 {
				allowed = allowed.atLeast(quadOf(totals[1:][from:to]).scaled(Tolerance / totals[0]))
			}
		}
	}
	return allowed.atLeast(moved) == allowed
}
