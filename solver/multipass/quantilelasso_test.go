package multipass_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// A vertex has as many rows on the fit as coefficients that are not 0. It is the optimum if those rows
// can take scores from tau − 1 to tau that balance those coefficients' penalties, and outweigh no other's.
func TestAQuantileLassoIsOptimal(t *testing.T) {
	const tau = 0.3719
	for _, c := range []struct {
		rows, slopes int
		lasso        float64
	}{{40_000, 5, 0.02}, {25, 60, 0.05}, {25, 60, 1e-4}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rng := Seeded(1)
			columns := Generate(c.slopes+1, func(int) []float64 { return Generate(c.rows, func(int) float64 { return 1 + rng.NormFloat64() }) })
			columns[0] = slices.Repeat([]float64{1}, c.rows)
			y := Generate(c.rows, func(i int) float64 { return 2*columns[1][i] - columns[2][i] + rng.NormFloat64()/rng.Float64() })
			table := append(Generate(c.slopes, func(j int) solver.Column { return Numbers(fmt.Sprint("x", j), columns[j+1]...) }), Numbers("y", y...))
			w := Estimates(Fitted(t, solver.Spec{Formula: "y ~ .", Loss: multipass.Quantile{Tau: tau}}, table, solver.Options{Lasso: c.lasso}).Summary())

			residuals, penalty := slices.Clone(y), float64(c.rows)*c.lasso
			var active, onTheFit []int
			for j, column := range columns {
				if w[j] != 0 {
					active = append(active, j)
					floats.AddScaled(residuals, -w[j], column)
				}
			}
			scores := make([]float64, c.rows)
			for i, residual := range residuals {
				switch {
				case math.Abs(residual) < 1e-9:
					onTheFit = append(onTheFit, i)
				case residual > 0:
					scores[i] = tau
				default:
					scores[i] = tau - 1
				}
			}
			k := len(active)
			if len(onTheFit) != k || k < 3 || k > c.slopes {
				t.Fatalf("%d rows are on a fit of %d coefficients", len(onTheFit), k)
			}
			lacking := Generate(k, func(a int) float64 {
				return math.Copysign(penalty, w[active[a]])*float64(min(active[a], 1)) - floats.Dot(scores, columns[active[a]])
			})
			var free mat.VecDense
			Must(0, free.SolveVec(mat.NewDense(k, k, Generate(k*k, func(e int) float64 { return columns[active[e/k]][onTheFit[e%k]] })), mat.NewVecDense(k, lacking)))
			for a, row := range onTheFit {
				if scores[row] = free.AtVec(a); !(scores[row] > tau-1-1e-6 && scores[row] < tau+1e-6) {
					t.Errorf("row %d needs a score of %v", row, scores[row])
				}
			}
			for j, column := range columns {
				if pull := floats.Dot(scores, column); !(math.Abs(pull) <= penalty*(1+1e-6)) {
					t.Errorf("coefficient %d is pulled by %v, over its penalty of %v", j, pull, penalty)
				}
			}
		})
	}
}
