package covariance_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/effects"
	"example.com/gramian/solver/internal/linalg"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/pass"
)

const n, columns = 120, 3

// scored is a weighted regression whose errors are its response. So its scores, like a quantile fit's, do not add up to 0.
type scored struct {
	covariance.Rows
	influence *mat.Dense // each row's on the coefficients: its score times the bread
	leverages []float64
}

func newScored(t *testing.T) scored {
	table := Panel(Seeded(1), n)
	x, v, w := Column(table, "x").Numbers, Column(table, "v").Numbers, Column(table, "w").Numbers
	y := Generate(n, func(i int) float64 { return math.Sin(float64(i*i)) + x[i]/3 })
	group := NewGroup(t, solver.Spec{Formula: "e ~ x + v", Weights: "w"}, solver.Options{}, append(table, Numbers("e", y...)))
	q := estimate.Equation{System: group.System, Directions: group.Factor.Basis, Errors: []dd.Float{columns: dd.New(1)}}
	s := scored{Rows: covariance.Rows{
		Source: group.Held(t, 1, 1<<20), Pass: pass.Pass{Coding: group.Coding, Loss: family.Squared{}}, Bread: group.System, Equations: []estimate.Equation{q},
	}}

	design, weighted := mat.NewDense(n, columns, nil), mat.NewDense(n, columns, nil)
	for i := range n {
		design.SetRow(i, []float64{1, x[i], v[i]})
		weighted.SetRow(i, []float64{w[i], w[i] * x[i], w[i] * v[i]})
	}
	var bread, hat mat.Dense
	bread.Mul(design.T(), weighted)
	Must(0, bread.Inverse(&bread))
	s.influence = new(mat.Dense)
	s.influence.Mul(weighted, &bread)
	hat.Mul(s.influence, design.T())
	s.leverages = Generate(n, func(i int) float64 { return hat.At(i, i) })
	s.influence.Apply(func(i, _ int, value float64) float64 { return value * y[i] }, s.influence)
	return s
}

// wantSandwich compares a meat with the textbook's, in which each pair of rows counts for something.
func (s scored) wantSandwich(t *testing.T, what string, meats []covariance.Meat, pair func(i, j int) float64) {
	t.Helper()
	directions := mat.NewDense(columns, columns, nil)
	for k, direction := range s.Equations[0].Directions {
		directions.SetRow(k, linalg.Rounded(direction, columns))
	}
	pairs := mat.NewDense(n, n, Generate(n*n, func(k int) float64 { return pair(k/n, k%n) }))
	var got, want mat.Dense
	got.Product(directions.T(), mat.NewSymDense(columns, meats[0].Matrix), directions)
	want.Product(s.influence.T(), pairs, s.influence)
	Near(t, what, got.RawMatrix().Data, want.RawMatrix().Data, 1e-9)
}

func same[T comparable](a, b T) float64 {
	if a == b {
		return 1
	}
	return 0
}

func factor(levels int, level func(row int) int) effects.Factor {
	return effects.Factor{Levels: levels, Codes: Generate(n, func(i int) int32 { return int32(level(i)) })}
}

// inEachWindow has all the groups in one pass, a few in each, and one in each.
func inEachWindow(t *testing.T, test func(t *testing.T)) {
	for _, bytes := range []int{1 << 20, 700, 1} {
		t.Run(fmt.Sprint(bytes, " bytes"), func(t *testing.T) {
			covariance.SetWindowBytes(t, bytes)
			test(t)
		})
	}
}

func TestHCIsTheTextbooks(t *testing.T) {
	s := newScored(t)
	for kind, power := range map[covariance.Kind]float64{covariance.HC0: 0, covariance.HC1: 0, covariance.HC2: 1, covariance.HC3: 2} {
		s.wantSandwich(t, kind.String(), Must(s.HC(t.Context(), kind)), func(i, j int) float64 { return same(i, j) / math.Pow(1-s.leverages[i], power) })
	}
}

func TestClustersAreTheTextbooks(t *testing.T) {
	s := newScored(t)
	// Some cells of the two have several rows, and some have one.
	firm, team := factor(40, func(i int) int { return i / 3 }), factor(25, func(i int) int { return i / 2 % 25 })
	inEachWindow(t, func(t *testing.T) {
		s.wantSandwich(t, "one way", Must(s.Clusters(t.Context(), []effects.Factor{firm})), func(i, j int) float64 {
			return 40.0 / 39 * same(firm.Codes[i], firm.Codes[j])
		})
		s.wantSandwich(t, "two ways", Must(s.Clusters(t.Context(), []effects.Factor{firm, team})), func(i, j int) float64 {
			return 25.0 / 24 * max(same(firm.Codes[i], firm.Codes[j]), same(team.Codes[i], team.Codes[j]))
		})
	})
}

func TestNeweyWestIsTheTextbooks(t *testing.T) {
	const count = 30
	s, steps := newScored(t), factor(count, func(i int) int { return i * 7 % count })
	inEachWindow(t, func(t *testing.T) {
		for _, lags := range []int{0, 1, 4, count - 1, count, 1000} {
			meats := Must(s.NeweyWest(t.Context(), steps, slices.Repeat([]float64{1}, count), &lags))
			s.wantSandwich(t, fmt.Sprint(lags, " lags"), meats, func(i, j int) float64 {
				return max(1-math.Abs(float64(steps.Codes[i]-steps.Codes[j]))/float64(lags+1), 0)
			})
		}
	})
}
