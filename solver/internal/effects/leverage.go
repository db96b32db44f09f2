package effects

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Unknowns counts the levels of all effects but the largest.
func (s *Solver) Unknowns() int { return len(s.graph.inverseDiagonal) }

// LeverageBytes bounds the memory that Leverages takes for so many unknowns and rows.
func LeverageBytes(unknowns int, rows int64) int64 {
	return 48*int64(unknowns)*int64(unknowns) + 12*rows
}

// Leverages returns each row's d'(D'WD)⁻d, where D is the indicators of several
// effects. It inverts a dense matrix of the Unknowns.
func (s *Solver) Leverages(ctx context.Context) ([]float64, error) {
	inverse, err := s.graph.invert(ctx)
	if err != nil {
		return nil, err
	}
	order, starts := s.largest.sorted()
	leverages, unknowns := make([]float64, len(order)), make([]int, len(s.others))
	shares, products := newShares(s.Unknowns()), make([]float64, s.Unknowns())
	for level := range s.largest.Levels {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// About the level's mean indicators m, a row's part is (d − m)'·inverse·(d − m).
		weight := shares.load(s.graph, s.graph.starts[level], s.graph.starts[level+1]).Hi
		if weight == 0 {
			continue
		}
		shared := 1 / weight
		for _, u := range shares.unknowns {
			products[u] = 0
			for _, v := range shares.unknowns {
				products[u] += inverse.At(int(u), int(v)) * shares.weights[v].Hi / weight
			}
			shared += products[u] * shares.weights[u].Hi / weight
		}
		for _, row := range order[starts[level]:starts[level+1]] {
			leverages[row] = shared
			offset := 0
			for k, e := range s.others {
				u := offset + int(e.Codes[row])
				leverages[row] += inverse.At(u, u) - 2*products[u]
				for _, v := range unknowns[:k] {
					leverages[row] += 2 * inverse.At(u, v)
				}
				unknowns[k], offset = u, offset+e.Levels
			}
		}
	}
	return leverages, nil
}

// shares is the weight that each unknown has in one level of the largest factor.
type shares struct {
	unknowns []int32    // those with any
	weights  []dd.Float // by unknown
}

func newShares(unknowns int) *shares { return &shares{weights: make([]dd.Float, unknowns)} }

// load takes the links of a level, and returns their whole weight.
func (s *shares) load(g *graph, from, to int32) (total dd.Float) {
	for _, u := range s.unknowns {
		s.weights[u] = dd.Float{}
	}
	s.unknowns = s.unknowns[:0]
	for link := from; link < to; link++ {
		weight := dd.New(g.weights[link])
		total = total.Add(weight)
		for _, u := range g.unknownsOf(link) {
			if s.weights[u].Hi == 0 {
				s.unknowns = append(s.unknowns, u)
			}
			s.weights[u] = s.weights[u].Add(weight)
		}
	}
	return total
}

// invert returns a generalised inverse of the equations' matrix. That is summed
// in double-double, so that what is singular shows as such.
func (g *graph) invert(ctx context.Context) (*mat.SymDense, error) {
	n := len(g.inverseDiagonal)
	matrix, scales, shares := linalg.NewSymmetric(n), make([]float64, n), newShares(n)
	for _, m := range g.movers {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		total := shares.load(g, m.first, m.first+m.links)
		for i, u := range shares.unknowns {
			scales[u] += shares.weights[u].Hi
			mean := shares.weights[u].Div(total)
			for _, v := range shares.unknowns[:i+1] {
				matrix.Set(int(u), int(v), matrix.At(int(u), int(v)).Sub(mean.Mul(shares.weights[v])))
			}
		}
		for link := m.first; link < m.first+m.links; link++ {
			unknowns := g.unknownsOf(link)
			for i, u := range unknowns {
				for _, v := range unknowns[:i+1] {
					matrix.AddProduct(int(u), int(v), g.weights[link], 1)
				}
			}
		}
	}
	for u, squares := range scales {
		scales[u] = math.Sqrt(squares)
	}
	factor, err := linalg.Factorize(ctx, matrix, scales)
	if err != nil {
		return nil, err
	}
	basis := mat.NewDense(n, n, nil)
	for k, unit := range factor.Basis {
		basis.SetRow(k, linalg.Rounded(unit, n))
	}
	var inverse mat.SymDense
	inverse.SymOuterK(1, basis.T())
	return &inverse, nil
}
