package absorb_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/absorb"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/effects"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/pass"
)

// dummyBasis returns orthonormal columns that span the dummies, once each row is multiplied by the root of its weight.
func dummyBasis(factors []effects.Factor, weights []float64) mat.Matrix {
	var columns []float64
	for _, f := range factors {
		for level := range int32(f.Levels) {
			for row, code := range f.Codes {
				columns = append(columns, 0)
				if code == level {
					columns[len(columns)-1] = math.Sqrt(weights[row])
				}
			}
		}
	}
	var svd mat.SVD
	var basis mat.Dense
	svd.Factorize(mat.NewDense(len(columns)/len(weights), len(weights), columns).T(), mat.SVDThinU)
	svd.UTo(&basis)
	return basis.Slice(0, len(weights), 0, svd.Rank(1e-10))
}

func TestAProjectionIsTheFitOnDummies(t *testing.T) {
	const n = 400
	table := Careers(Seeded(1), n, 40, 4, 2, 0.3)
	all := [][]string{{"worker"}, {"firm"}, {"year"}}
	for count := 1; count <= len(all); count++ {
		for _, leavesOut := range []bool{false, true} {
			t.Run(fmt.Sprint(all[:count], leavesOut), func(t *testing.T) {
				group := NewGroup(t, solver.Spec{Formula: "y ~ x | worker + firm + year", Weights: "w"}, solver.Options{}, table)
				source := group.Held(t, 2, 0)
				factors := group.Number(t, source, pass.By{Columns: all}).Columns
				p, weights := pass.Pass{Coding: group.Coding, Effects: factors[:count], Loss: family.Squared{}}, slices.Clone(Column(table, "w").Numbers)
				var kept []bool
				if leavesOut { // all the rows of one firm
					p.Select, kept = pass.Selection{Folds: factors[1]}, Generate(n, func(i int) bool { return factors[1].Codes[i] != 0 })
					for i := range n {
						if !kept[i] {
							weights[i] = 0
						}
					}
				}
				projection := Must(absorb.New(source, 2, p.Effects, kept, true).Project(t.Context(), p, true, math.Inf(1)))

				basis := dummyBasis(p.Effects, weights)
				if _, rank := basis.Dims(); projection.Rank != rank {
					t.Errorf("the rank is %d, want %d", projection.Rank, rank)
				}
				var hat mat.Dense
				hat.Mul(basis, basis.T())
				x := Generate(n, func(i int) float64 { return math.Sqrt(weights[i]) * Column(table, "x").Numbers[i] })
				values, null, leverages := projection.Of([]float64{0, 1, 0}), projection.Null(), Must(projection.Leverages(t.Context()))
				for i, weight := range weights {
					if weight == 0 {
						if count > 1 && !math.IsNaN(null[1][factors[1].Codes[i]]) {
							t.Fatalf("row %d is of a level that was left out, and is estimable", i)
						}
						continue
					}
					var fitted, ofNull float64
					for k, f := range p.Effects {
						fitted += values[k][f.Codes[i]]
						ofNull += null[k][f.Codes[i]]
					}
					if !effects.Connected(ofNull) {
						t.Fatalf("row %d was fitted, and is not estimable", i)
					}
					// Adding 1 keeps a relative tolerance from asking too much near 0.
					Near(t, "fit and leverage", []float64{1 + math.Abs(fitted-floats.Dot(hat.RawRowView(i), x)/math.Sqrt(weight)), weight * leverages[i]}, []float64{1, hat.At(i, i)}, 1e-7)
				}
			})
		}
	}
}

func TestLevelsEscapeTowardsTheOneEndThatTheyHave(t *testing.T) {
	table := solver.Table{
		Texts("firm", "zeros", "zeros", "ones", "both", "both", "inside", "ones", "zeros"),
		Texts("fold", "in", "in", "in", "in", "in", "in", "in", "out"),
		Numbers("y", 0, 0, 1, 0, 1, 0.5, 1, 1),
	}
	for loss, want := range map[solver.Loss][]float64{family.Logistic{}: {-1, 1, 0, 0}, family.Poisson{}: {-1, 0, 0, 0}} {
		group := NewGroup(t, solver.Spec{Formula: "y ~ 1 | firm + fold", Loss: loss}, solver.Options{}, table)
		source := group.Streamed(1)
		factors := group.Number(t, source, pass.By{Columns: [][]string{{"firm"}, {"fold"}}}).Columns
		p := pass.Pass{Coding: group.Coding, Effects: factors[:1], Select: pass.Selection{Folds: factors[1], Fold: 1}}
		escape, found, err := absorb.EscapingLevels(t.Context(), source, p)
		if !Must(found, err) || !slices.Equal(escape.Effects[0], want) {
			t.Errorf("%v: the levels move by %v, want %v", loss, escape.Effects, want)
		}
		p.Select.Escapes = []pass.Coefficients{escape}
		if _, found, err := absorb.EscapingLevels(t.Context(), source, p); Must(found, err) {
			t.Errorf("%v: levels escape again, though their rows are left out", loss)
		}
	}
}
