package effects

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Effect is a factor, with what it adds to the fit of each column.
type Effect struct {
	Factor
	// Totals is given before Start: of the weights, then of each column times them.
	Totals *Totals
	// Values is found: by level, a value for each column.
	Values []float64
	// Weights is found if the effect is alone: each level's total.
	Weights []float64
	// Null is found if there are several effects. It is values that fit 0 to
	// every row, and otherwise as arbitrary as can be. So the rows determine the
	// fit of a new combination of levels only if it gets 0 too: see Connected.
	Null []float64
}

// Connected reports whether levels whose Null add up to this have a fit.
func Connected(null float64) bool { return math.Abs(null) < 1e-5 }

// Solver finds the Values of some effects. It eliminates the largest exactly,
// and iterates on the others.
type Solver struct {
	// Rank counts the independent levels: exactly for the first two effects, and
	// all but one of each further effect's.
	Rank int
	// Within holds the norm of each column within the levels of the largest effect.
	Within []float64

	effects []*Effect
	squares []float64
	largest *Effect
	others  []*Effect
	graph   *graph
}

// SolverBytes bounds the memory that solving takes, beside the effects' totals and values.
func SolverBytes(effects []*Effect, weighted bool, columns, cores int) int64 {
	if len(effects) == 1 {
		return 0
	}
	var levels, most int64
	for _, e := range effects {
		levels, most = levels+int64(e.Levels), max(most, int64(e.Levels))
	}
	const vectors = 8
	parts := min(cores, columns/lanes+2)
	rowBytes := 4 + 4*len(effects)
	if weighted && len(effects) > 2 {
		rowBytes += 8
	}
	return int64(len(effects[0].Codes))*int64(rowBytes) + 40*levels + (levels-most)*int64(parts*vectors*8*lanes)
}

// NewSolver takes the rows' weights, or nil, and each column's weighted sum of squares.
func NewSolver(effects []*Effect, weights, squares []float64) *Solver {
	s := &Solver{effects: effects, squares: squares, Rank: 1}
	s.largest = slices.MaxFunc(effects, func(a, b *Effect) int { return a.Levels - b.Levels })
	var factors []Factor
	for _, e := range effects {
		s.Rank += e.Levels - 1
		if e != s.largest {
			s.others, factors = append(s.others, e), append(factors, e.Factor)
		}
	}
	if len(effects) == 1 {
		return s
	}
	s.graph = newGraph(s.largest.Factor, factors, weights)
	for _, e := range effects {
		e.Null = make([]float64, e.Levels)
	}
	first, second := effects[0], effects[1]
	components, count := componentsOf(first.Factor, second.Factor)
	s.Rank -= count - 1
	for level := range first.Null {
		first.Null[level] = float64(components[level])
	}
	for level := range second.Null {
		second.Null[level] = -float64(components[first.Levels+level])
	}
	return s
}

// Start fits the largest effect alone.
func (s *Solver) Start() {
	e, columns := s.largest, len(s.squares)
	for _, e := range s.effects {
		e.Values = make([]float64, e.Levels*columns)
	}
	if len(s.effects) == 1 {
		e.Weights = make([]float64, e.Levels)
	}
	s.Within = slices.Clone(s.squares)
	for level := range e.Levels {
		totals := e.Totals.of(level)
		if e.Weights != nil {
			e.Weights[level] = totals[0]
		}
		for j, total := range totals[1:] {
			mean := total / totals[0]
			e.Values[level*columns+j] = mean
			s.Within[j] -= mean * total
		}
	}
	for j, squares := range s.Within {
		s.Within[j] = math.Sqrt(max(squares, 0))
	}
}

// Parts returns how many calls of Solve are left to make after Start. They may run at once.
func (s *Solver) Parts() int {
	switch {
	case len(s.others) == 0:
		return 0
	case len(s.others) == 1:
		return (len(s.squares) + lanes - 1) / lanes
	}
	return s.probePart() + 1
}

// probePart is the one that solves for the Null of three or more effects, which
// components cannot tell. Weights have no bearing on it, and would only cost it
// digits, so it takes a spare lane only if they are even.
func (s *Solver) probePart() int {
	if s.graph.unevenness > 1 {
		return (len(s.squares) + lanes - 1) / lanes
	}
	return len(s.squares) / lanes
}

// Solve finds the values of one part of the columns, in at most so many iterations a round.
func (s *Solver) Solve(ctx context.Context, part, iterations int) error {
	g, columns := s.graph, len(s.squares)
	if g.unevenness > tooUneven {
		return ErrNotConverged
	}
	from, to := min(part*lanes, columns), min((part+1)*lanes, columns)
	probes := len(s.others) > 1 && part == s.probePart()
	if from == to && g.unevenness > 1 {
		g = g.unweighted()
	}
	x, r, scratch := make([]quad, len(g.inverseDiagonal)), make([]quad, len(g.inverseDiagonal)), make([]quad, g.longest)
	var progresses [lanes]progress
	for j := from; j < to; j++ {
		progresses[j-from] = progress{within: s.Within[j] * s.Within[j], whole: s.squares[j]}
	}
	if probes {
		progresses[to-from] = g.startProbe(x, r, scratch, to-from)
	}
	s.addTotals(r, from, to)
	for range maxRounds {
		if err := g.descend(ctx, x, r, &progresses, iterations); err != nil {
			return err
		}
		s.eachValue(g, x, scratch, func(e *Effect, level int, values [lanes]float64) {
			floats.Add(e.Values[level*columns:][from:to], values[:to-from])
			if probes {
				e.Null[level] = values[to-from]
			}
		})
		if g.unevenness <= evenEnough || s.settled(x, scratch, from, to) {
			return nil
		}
		clear(x)
		s.findResiduals(r, scratch, from, to)
		for j := from; j < to; j++ {
			progresses[j-from] = progress{within: s.Within[j] * s.Within[j] / g.unevenness}
		}
	}
	return ErrNotConverged
}

// eachValue visits every level of every effect, with its value under the unknowns x.
func (s *Solver) eachValue(g *graph, x, scratch []quad, visit func(e *Effect, level int, values [lanes]float64)) {
	for level := range s.largest.Levels {
		visit(s.largest, level, g.fit(scratch, x, int32(level)).scaled(-1).values())
	}
	for _, e := range s.others {
		for level := range e.Levels {
			visit(e, level, x[level].values())
		}
		x = x[e.Levels:]
	}
}

// startProbe sets a lane to fit a column of zeros from a random start.
func (g *graph) startProbe(x, r, scratch []quad, lane int) progress {
	random := rand.New(rand.NewPCG(1, 2))
	for u := range x {
		var values [lanes]float64
		values[lane] = random.Float64()
		x[u] = quadOf(values[:])
	}
	g.multiply(r, x, scratch)
	for u := range r {
		r[u] = r[u].scaled(-1)
	}
	weight := floats.Sum(g.weights[:g.starts[len(g.starts)-1]])
	return progress{within: weight, whole: weight}
}

// addTotals adds to r each unknown's totals of some columns, about the largest effect's means.
func (s *Solver) addTotals(r []quad, from, to int) {
	g, columns := s.graph, len(s.squares)
	// The two nearly cancel, so the sums keep what each addition rounds away.
	sums := make([]wideQuad, 0, len(r))
	for _, e := range s.others {
		for level := range e.Levels {
			sums = append(sums, wideQuad{high: quadOf(e.Totals.of(level)[1:][from:to])})
		}
	}
	for level := range s.largest.Levels {
		means := quadOf(s.largest.Values[level*columns:][from:to])
		for link := g.starts[level]; link < g.starts[level+1]; link++ {
			term := means.scaled(-g.weights[link])
			for _, u := range g.unknownsOf(link) {
				sum := &sums[u]
				term := term.plus(sum.low)
				high := sum.high.plus(term)
				sum.high, sum.low = high, term.minus(high.minus(sum.high))
			}
		}
	}
	for u, sum := range sums {
		r[u] = r[u].plus(sum.rounded())
	}
}
