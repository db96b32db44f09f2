package effects

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A chain is the worst-connected design: each worker ties one firm to the next.
func TestAChainIsFittedExactlyOrNotAtAll(t *testing.T) {
	const links = 1000
	rng := rand.New(rand.NewPCG(1, 1))
	factors := []Factor{{Levels: links}, {Levels: links + 1}}
	totals := []*Totals{NewTotals(links, 2, false), NewTotals(links+1, 2, false)}
	y, weights, squares := make([]float64, 2*links), make([]float64, 2*links), 0.0
	for row := range y {
		y[row], weights[row] = rng.NormFloat64(), 1+rng.Float64()
		squares += weights[row] * y[row] * y[row]
		for k := range factors {
			factors[k].Codes = append(factors[k].Codes, int32((row+k)/2))
			totals[k].Add(factors[k].Codes[row:], []float64{weights[row], weights[row] * y[row]})
		}
	}
	totals[0].Finish()
	totals[1].Finish()
	structure := NewStructure(factors, nil, true)
	s := structure.NewSolver(totals, weights, []float64{squares})
	workers, firms := s.Effects()[0], s.Effects()[1]
	s.Start()
	if err := s.Solve(t.Context(), 0, links/2); !errors.Is(err, ErrNotConverged) {
		t.Fatalf("with too few iterations, got %v", err)
	}
	if err := s.Solve(t.Context(), 0, MaxIterations); err != nil || structure.Rank != len(y) {
		t.Fatalf("got rank %d and %v", structure.Rank, err)
	}
	for row, want := range y {
		if got := workers.Values[workers.Codes[row]] + firms.Values[firms.Codes[row]]; !(math.Abs(got-want) < 1e-10) {
			t.Fatalf("row %d has %v, not %v", row, got, want)
		}
	}
}

func TestCrossKeepsRowsThatAreAloneApart(t *testing.T) {
	pairs := Cross(Factor{[]int32{1, 0, 1, 0, 1, 1}, 2}, Factor{[]int32{0, 0, 0, 1, 1, 0}, 2})
	if want := []int32{0, Alone, 0, Alone, Alone, 0}; !slices.Equal(pairs.Codes, want) || pairs.Levels != 1 || pairs.Alone() != 3 {
		t.Errorf("got %v, with %d alone", pairs, pairs.Alone())
	}
}
