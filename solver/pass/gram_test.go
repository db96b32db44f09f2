package pass_test

import (
	"fmt"
	"math"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/pass"
)

// With integers and weights that are squares, every product is exact.
func TestTheGramMatrixOfManyLevelsIsThatOfTheirIndicators(t *testing.T) {
	const n = 3000
	rng := Seeded(1)
	integers := func(name string) solver.Column {
		return Numbers(name, Generate(n, func(int) float64 { return float64(rng.IntN(9) - 4) })...)
	}
	levels := func(name string, count int) solver.Column {
		return Texts(name, Generate(n, func(int) string { return fmt.Sprint(rng.IntN(count)) })...)
	}
	w := Generate(n, func(int) float64 { return math.Pow(float64(1+rng.IntN(3)), 2) })
	table := solver.Table{integers("y"), integers("x"), integers("z"), levels("f", 9), levels("g", 12), levels("h", 3), Numbers("w", w...)}
	for _, formula := range []string{"y ~ f + x + g + z", "y ~ 0 + f*x + g:z", "y ~ h*f + poly(x, 2):g", "y ~ f*g"} {
		group := NewGroup(t, solver.Spec{Formula: formula, Weights: "w"}, solver.Options{}, table)
		p := pass.Pass{Coding: group.Coding, Loss: family.Squared{}}
		got := Must(pass.Run[*pass.Products](t.Context(), group.Streamed(2), p, pass.Gram{})).Gram
		spread := Must(pass.Run[*spreadColumns](t.Context(), group.Streamed(1), p, &spreadColumns{}))
		for i, a := range spread.columns {
			for j, b := range spread.columns[:i+1] {
				want := 0.0
				for row := range n {
					want += w[row] * a[row] * b[row]
				}
				if entry := got.At(i, j); entry.Hi != want || entry.Lo != 0 {
					t.Fatalf("%s: entry %d, %d is %v, want %v", formula, i, j, entry, want)
				}
			}
		}
	}
}

// spreadColumns lists every column of one worker's rows.
type spreadColumns struct{ columns [][]float64 }

func (*spreadColumns) Bytes(*pass.Pass) int64 { return 0 }

func (s *spreadColumns) Start(p *pass.Pass) pass.Totals {
	s.columns = make([][]float64, p.Coding.Width())
	return s
}

func (*spreadColumns) Add(pass.Totals) {}

func (s *spreadColumns) AddRows(b *pass.Block) {
	block, _ := b.Linearised()
	for j, column := range block.Columns(len(s.columns), b.Scratch) {
		s.columns[j] = append(s.columns[j], column...)
	}
}
