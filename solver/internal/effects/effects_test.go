package effects

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// panel is rows whose response is a sum of effects, so that each is fitted exactly whatever its weight.
type panel struct {
	factors    []Factor
	y, weights []float64
}

// newPanel takes each row's levels, and the orders of magnitude that the weights span.
func newPanel(rows int, orders float64, levels func(row int, rng *rand.Rand) []int) panel {
	var p panel
	rng := rand.New(rand.NewPCG(1, 1))
	for row := range rows {
		y := 0.0
		for k, level := range levels(row, rng) {
			if k == len(p.factors) {
				p.factors = append(p.factors, Factor{})
			}
			f := &p.factors[k]
			f.Codes, f.Levels = append(f.Codes, int32(level)), max(f.Levels, level+1)
			y += math.Sin(float64(level*level + k))
		}
		p.y, p.weights = append(p.y, y), append(p.weights, math.Pow(10, orders*rng.Float64()))
	}
	return p
}

// fit returns each row's fitted value.
func (p panel) fit(ctx context.Context, iterations int, reserve Reserve) ([]float64, error) {
	totals, squares := make([]*Totals, len(p.factors)), 0.0
	for k, f := range p.factors {
		totals[k] = NewTotals(f.Levels, 2, true)
		for row, y := range p.y {
			totals[k].Add(f.Codes[row:row+1], []float64{p.weights[row], p.weights[row] * y})
		}
		totals[k].Finish()
	}
	for row, y := range p.y {
		squares += p.weights[row] * y * y
	}
	s := NewStructure(p.factors, nil, true).NewSolver(totals, p.weights, []float64{squares})
	s.Start()
	parts, solve := s.Parts(ctx, iterations, reserve)
	for part := range parts {
		if err := solve(ctx, part); err != nil {
			return nil, err
		}
	}
	fitted := make([]float64, len(p.y))
	for _, e := range s.Effects() {
		for row, code := range e.Codes {
			fitted[row] += e.Values[code]
		}
	}
	return fitted, nil
}

func (p panel) wantExact(t *testing.T, iterations int, reserve Reserve) []float64 {
	t.Helper()
	fitted, err := p.fit(t.Context(), iterations, reserve)
	if err != nil {
		t.Fatal(err)
	}
	for row, want := range p.y {
		if !(math.Abs(fitted[row]-want) < 1e-9) {
			t.Fatalf("row %d has %v, not %v", row, fitted[row], want)
		}
	}
	return fitted
}

func granted(int64) error { return nil }

// A chain is the worst-connected design: each worker ties one firm to the next.
func chain(row int, _ *rand.Rand) []int { return []int{row / 2, (row + 1) / 2} }

// ring has 1,000 firms, and workers of four rows at firms that are near each other.
func ring(row int, rng *rand.Rand) []int { return []int{row / 4, (row/4 + rng.IntN(5)) % 1000} }

func TestWeaklyConnectedLevelsTakeFewIterations(t *testing.T) {
	for name, levels := range map[string]func(int, *rand.Rand) []int{
		"chain": chain,
		"ring":  ring,
		"islands": func(row int, rng *rand.Rand) []int {
			return []int{row / 4, row/4000*2000 + (row/4+rng.IntN(3))%500}
		},
		"grid": func(row int, rng *rand.Rand) []int {
			return []int{row / 4, (row/4 + rng.IntN(2) + 50*rng.IntN(2)) % 2500}
		},
		"years": func(row int, rng *rand.Rand) []int { return append(ring(row, rng), row%4) },
		"regions": func(row int, rng *rand.Rand) []int {
			levels := ring(row, rng)
			return append(levels, levels[1]/4)
		},
	} {
		for _, orders := range []float64{0, 2, 12} {
			t.Run(fmt.Sprint(name, orders), func(t *testing.T) {
				p := newPanel(12_000, orders, levels)
				if !slices.Equal(p.wantExact(t, 100, granted), p.wantExact(t, 100, granted)) {
					t.Error("a second fit has other bits")
				}
			})
		}
	}
}

func TestWithoutMemoryAChainIsFittedSlowlyOrNotAtAll(t *testing.T) {
	const links = 1000
	p := newPanel(2*links, 0.3, chain)
	for _, most := range []int64{0, 90 * links, 110 * links} {
		var held int64
		reserve := func(bytes int64) error {
			if held += bytes; held > most {
				return errors.New("no room")
			}
			return nil
		}
		if _, err := p.fit(t.Context(), links/2, reserve); !errors.Is(err, ErrNotConverged) {
			t.Fatalf("with too few iterations and %d bytes, got %v", most, err)
		}
		p.wantExact(t, MaxIterations, reserve)
	}
	if rank := NewStructure(p.factors, nil, false).Rank; rank != len(p.y) {
		t.Errorf("got rank %d", rank)
	}
}

func TestWellConnectedLevelsTakeNoMoreMemory(t *testing.T) {
	p := newPanel(10_000, 0, func(row int, rng *rand.Rand) []int { return []int{row / 10, rng.IntN(200), rng.IntN(50)} })
	p.wantExact(t, 30, func(bytes int64) error {
		t.Errorf("it asked for %d bytes", bytes)
		return nil
	})
}

func TestEachSweepIsTheProductOverTheRows(t *testing.T) {
	for others := 1; others <= 3; others++ {
		p := newPanel(900, 3, func(_ int, rng *rand.Rand) []int {
			return []int{rng.IntN(300), rng.IntN(20), rng.IntN(3), rng.IntN(2)}[:1+others]
		})
		st := NewStructure(p.factors, nil, true)
		g := st.graph.reweighed(st.links, p.weights)
		g.findDiagonal()
		x, want := make([]quad, len(g.inverseDiagonal)), make([]quad, len(g.inverseDiagonal))
		for u := range x {
			x[u] = quad{math.Sin(float64(u)), float64(u % 3), 1, math.Sqrt(float64(u))}
		}
		values, sums, weights := make([]quad, len(p.y)), make([]quad, 300), make([]float64, 300)
		for row, level := range p.factors[0].Codes {
			for k, f := range p.factors[1:] {
				values[row] = values[row].plus(x[g.offsets[k]+f.Codes[row]])
			}
			sums[level], weights[level] = sums[level].plus(values[row].scaled(p.weights[row])), weights[level]+p.weights[row]
		}
		for row, level := range p.factors[0].Codes {
			for k, f := range p.factors[1:] {
				u := g.offsets[k] + f.Codes[row]
				want[u] = want[u].plus(values[row].minus(sums[level].scaled(1 / weights[level])).scaled(p.weights[row]))
			}
		}
		for form, sweep := range []func(dst, x, scratch []quad, movers []mover, unknowns []int32, weights []float64, others int){sweep, sweepPortable} {
			got := make([]quad, len(x))
			sweep(got, x, make([]quad, g.longest), g.movers, g.unknowns, g.weights, g.others)
			for u := range got {
				if allowed := (quad{1e-9, 1e-9, 1e-9, 1e-9}); allowed.atLeast(got[u].minus(want[u])) != allowed {
					t.Fatalf("form %d with %d others gives unknown %d %v, not %v", form, others, u, got[u], want[u])
				}
			}
		}
	}
}

func TestCrossKeepsRowsThatAreAloneApart(t *testing.T) {
	pairs := Cross(Factor{Codes: []int32{1, 0, 1, 0, 1, 1}, Levels: 2}, Factor{Codes: []int32{0, 0, 0, 1, 1, 0}, Levels: 2}, nil)
	if want := []int32{0, Alone, 0, Alone, Alone, 0}; !slices.Equal(pairs.Codes, want) || pairs.Levels != 1 || pairs.Alone() != 3 {
		t.Errorf("got %v, with %d alone", pairs, pairs.Alone())
	}
}
