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
	// Totals are of the weights, then of each column times them.
	Totals *Totals
	// Values is found: by level, a value for each column.
	Values []float64
	// Weights is found too: each level's total.
	Weights []float64
	// Null is found if there are several effects: a generic null vector of their
	// dummies. A row is estimable if its entries sum to 0, as Connected tells.
	Null []float64
}

// Connected reports whether levels whose Null add up to this have a fit.
func Connected(null float64) bool { return math.Abs(null) < 1e-5 }

// Structure is how the rows connect the levels of some factors, whatever their weights.
type Structure struct {
	// Rank counts the independent levels: exactly for the first two factors, and
	// all but one of each further factor's.
	Rank int

	factors    []Factor
	largest    int
	kept       []bool  // nil if all the rows are
	components []int32 // of the levels of the first factor, and then of the second
	graph      *graph
	links      []int32 // of each row that is kept, if the rows have weights
}

// NewStructure takes the rows that are kept, or nil for all, and whether they have weights.
func NewStructure(factors []Factor, kept []bool, weighted bool) *Structure {
	s := &Structure{Rank: 1, factors: factors, kept: kept}
	some := make([]Factor, len(factors))
	for k, f := range factors {
		some[k] = f.Where(kept)
		if f.Levels > factors[s.largest].Levels {
			s.largest = k
		}
		// The components of two factors count their empty levels too.
		if kept == nil || k < 2 && len(factors) > 1 {
			s.Rank += f.Levels - 1
		} else {
			s.Rank += some[k].Used() - 1
		}
	}
	if len(factors) == 1 {
		return s
	}
	if weighted {
		s.links = make([]int32, len(some[0].Codes))
	}
	var count int
	s.components, count = ComponentsOf(some[0], some[1])
	s.Rank -= count - 1
	s.graph = newGraph(some[s.largest], slices.Delete(slices.Clone(some), s.largest, s.largest+1), s.links)
	if !weighted {
		s.graph.findDiagonal()
	}
	return s
}

// Solver finds the Values of some effects. It eliminates the largest exactly,
// and iterates on the others.
type Solver struct {
	// Within holds the norm of each column within the levels of the largest effect.
	Within []float64

	effects        []*Effect
	squares        []float64
	largest        *Effect
	others         []*Effect
	graph          *graph
	mindsFaintRows bool
}

// SolverBytes bounds the memory that the structure of several factors and its solver take, beside the effects' totals and values.
func SolverBytes(factors []Factor, weighted bool, columns, cores int) int64 {
	if len(factors) == 1 {
		return 0
	}
	var levels, most int64
	for _, f := range factors {
		levels, most = levels+int64(f.Levels), max(most, int64(f.Levels))
	}
	const vectors = 8
	parts := min(cores, columns/lanes+2)
	rowBytes := 4 + 4*len(factors)
	if weighted {
		rowBytes += 16
	}
	return int64(len(factors[0].Codes))*int64(rowBytes) + 40*levels + 48*most + (levels-most)*int64(parts*vectors*8*lanes)
}

// NewSolver takes each factor's finished totals, the rows' weights, and each column's weighted
// sum of squares. It takes care of faint rows if the totals were made for uneven weights.
func (st *Structure) NewSolver(totals []*Totals, weights, squares []float64) *Solver {
	s := &Solver{squares: squares, graph: st.graph}
	for k, f := range st.factors {
		s.effects = append(s.effects, &Effect{Factor: f, Totals: totals[k]})
	}
	s.largest = s.effects[st.largest]
	s.others = slices.Delete(slices.Clone(s.effects), st.largest, st.largest+1)
	if len(s.effects) == 1 {
		return s
	}
	if st.links != nil {
		s.graph = st.graph.reweighed(st.links, keptWeights(weights, st.kept))
		s.graph.findDiagonal()
	}
	s.mindsFaintRows = totals[0].lows != nil
	for _, e := range s.effects {
		e.Null = make([]float64, e.Levels)
	}
	first, second := s.effects[0], s.effects[1]
	for level := range first.Null {
		first.Null[level] = float64(st.components[level])
	}
	for level := range second.Null {
		second.Null[level] = -float64(st.components[first.Levels+level])
	}
	return s
}

// keptWeights moves those of the kept rows to the front, and returns them.
func keptWeights(weights []float64, kept []bool) []float64 {
	if kept == nil {
		return weights
	}
	some := weights[:0]
	for row, weight := range weights {
		if kept[row] {
			some = append(some, weight)
		}
	}
	return some
}

// Effects returns those that the solver fills in.
func (s *Solver) Effects() []*Effect { return s.effects }

// Unevenness returns the greatest weight of a row over the least.
func (s *Solver) Unevenness() float64 { return s.graph.unevenness }

// Start fits the largest effect alone.
func (s *Solver) Start() {
	e, columns := s.largest, len(s.squares)
	for _, e := range s.effects {
		e.Values, e.Weights = make([]float64, e.Levels*columns), make([]float64, e.Levels)
		for level := range e.Weights {
			e.Weights[level] = e.Totals.of(level)[0]
		}
	}
	s.Within = slices.Clone(s.squares)
	for level := range e.Levels {
		totals := e.Totals.of(level)
		if totals[0] == 0 {
			continue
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

// Parts returns how many are left to solve after Start, and the function that solves one in at most
// so many iterations a round. They may run at once. What they hold in common is let go with that function.
func (s *Solver) Parts(ctx context.Context, iterations int, reserve Reserve) (int, func(ctx context.Context, part int) error) {
	if len(s.others) == 0 {
		return 0, nil
	}
	parts, shared := (len(s.squares)+lanes-1)/lanes, newSystem(ctx, s.graph, reserve)
	if len(s.others) > 1 {
		parts = s.probePart() + 1
	}
	return parts, func(ctx context.Context, part int) error {
		if part*lanes >= len(s.squares) && s.graph.unevenness > 1 { // it has only the probe
			return s.solve(ctx, newSystem(ctx, s.graph.unweighted(), reserve), part, iterations)
		}
		return s.solve(ctx, shared, part, iterations)
	}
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

// solve finds the values of one part of the columns.
func (s *Solver) solve(ctx context.Context, equations system, part, iterations int) error {
	g, columns := equations.graph, len(s.squares)
	if s.mindsFaintRows && s.graph.unevenness > tooUneven {
		return ErrNotConverged
	}
	from, to := min(part*lanes, columns), min((part+1)*lanes, columns)
	probes := len(s.others) > 1 && part == s.probePart()
	x, r, scratch := make([]quad, len(g.inverseDiagonal)), make([]quad, len(g.inverseDiagonal)), make([]quad, g.longest)
	var progresses [lanes]progress
	for j := from; j < to; j++ {
		progresses[j-from] = progress{within: s.Within[j] * s.Within[j], whole: s.squares[j]}
	}
	if probes {
		progresses[to-from] = g.startProbe(x, r, scratch, to-from)
	}
	refines := s.mindsFaintRows && g.unevenness > evenEnough
	if refines {
		s.findResiduals(r, scratch, from, to)
	} else {
		s.addTotals(r, from, to)
	}
	condition := 1.0
	if s.mindsFaintRows {
		condition = g.unevenness
	}
	for range maxRounds {
		if err := equations.descend(ctx, x, r, &progresses, condition, iterations); err != nil {
			return err
		}
		s.eachValue(g, x, scratch, func(e *Effect, level int, values [lanes]float64) {
			floats.Add(e.Values[level*columns:][from:to], values[:to-from])
			if probes {
				e.Null[level] = values[to-from]
			}
		})
		if !refines || s.settled(x, scratch, from, to) {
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
		visit(s.largest, level, g.fit(scratch, x, level).scaled(-1).values())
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
