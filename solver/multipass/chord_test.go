package multipass_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// Enough rows and columns for a fit to step on the Hessian of a sample, which takes the first rows of each stretch.
const (
	wideRows    = 110_000
	wideColumns = 33
	unsampled   = 4000 // a row
)

// wideCounts returns a Poisson response, and its columns with the intercept.
func wideCounts(rng *rand.Rand, change func(row int, x []float64)) (solver.Table, *mat.Dense) {
	x, y := mat.NewDense(wideRows, wideColumns, nil), make([]float64, wideRows)
	for i := range y {
		row := x.RawRowView(i)
		copy(row, Generate(wideColumns, func(int) float64 { return rng.NormFloat64() }))
		row[0] = 1
		y[i] = distuv.Poisson{Lambda: math.Exp(floats.Sum(row[:9]) / 5), Src: rng}.Rand()
		change(i, row)
	}
	table := solver.Table{Numbers("y", y...)}
	for j := 1; j < wideColumns; j++ {
		table = append(table, Numbers(fmt.Sprint("x", j), mat.Col(nil, j, x)...))
	}
	return table, x
}

// scoreAndHessian are those of the Poisson log-likelihood.
func scoreAndHessian(x *mat.Dense, y, coefficients []float64) (*mat.VecDense, *mat.SymDense) {
	score, hessian := mat.NewVecDense(wideColumns, nil), mat.NewSymDense(wideColumns, nil)
	for i := range y {
		mean := math.Exp(floats.Dot(x.RawRowView(i), coefficients))
		score.AddScaledVec(score, y[i]-mean, x.RowView(i))
		hessian.SymRankOne(hessian, mean, x.RowView(i))
	}
	return score, hessian
}

func TestWideFitsAreOptimalWhateverTheirSampleMisses(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	for name, change := range map[string]func(row int, x []float64){
		"nothing": func(int, []float64) {},
		"most of a column's spread": func(row int, x []float64) {
			if row%4096 >= unsampled {
				x[1] *= 30
			}
		},
		"a row whose mean overflows": func(row int, x []float64) {
			if row == unsampled {
				x[1] = 1e4
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			table, x := wideCounts(Seeded(1), change)
			s := Fitted(t, solver.Spec{Formula: "y ~ .", Loss: multipass.Poisson{}}, table, solver.Options{}).Summary()
			score, hessian := scoreAndHessian(x, table[0].Numbers, Estimates(s))
			var covariance mat.Dense
			if err := covariance.Inverse(hessian); err != nil {
				t.Fatal(err)
			}
			if left := math.Sqrt(mat.Inner(score, &covariance, score)); !(left < 1e-8) {
				t.Errorf("the fit is %g standard errors from the optimum", left)
			}
			Near(t, "standard errors", StdErrors(s), Generate(wideColumns, func(j int) float64 { return math.Sqrt(covariance.At(j, j)) }), 1e-7)
		})
	}
}

func TestAWideLassoIsOptimal(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many rows")
	}
	const penalty = 0.004
	table, x := wideCounts(Seeded(2), func(int, []float64) {})
	estimates := Estimates(Fitted(t, solver.Spec{Formula: "y ~ .", Loss: multipass.Poisson{}}, table, solver.Options{Lasso: penalty}).Summary())
	if !slices.Contains(estimates, 0) {
		t.Error("the penalty zeroes no slope")
	}
	score, _ := scoreAndHessian(x, table[0].Numbers, estimates)
	for j, b := range estimates {
		pull := score.AtVec(j) / wideRows / penalty
		want := math.Copysign(1, b)
		if j == 0 {
			want = 0
		} else if b == 0 {
			want = max(-1, min(pull, 1))
		}
		if !(math.Abs(pull-want) < 1e-8) {
			t.Errorf("coefficient %d is %g, where the rows pull with %g of the penalty", j, b, pull)
		}
	}
}

// The fit with indicators keeps a Hessian for its middle steps, and the one that absorbs them never does.
func TestALikelihoodOfManyLevelsEqualsTheOneThatAbsorbsThem(t *testing.T) {
	const rows, levels = 30_000, 260
	rng := Seeded(1)
	x := Generate(rows, func(int) float64 { return rng.NormFloat64() })
	for _, separated := range []bool{false, true} {
		y := Generate(rows, func(row int) float64 {
			if separated && row%levels == 7 || rng.Float64()*(1+math.Exp(-0.4*x[row]-0.3*math.Sin(float64(row%levels)))) > 1 {
				return 0
			}
			return 1
		})
		table := solver.Table{Numbers("x", x...), Numbers("y", y...), Texts("f", Generate(rows, func(row int) string { return fmt.Sprint(row % levels) })...)}
		slope := func(formula string, at int) []float64 {
			s := Fitted(t, solver.Spec{Formula: formula, Loss: multipass.Logistic{}}, table, solver.Options{}).Summary()
			return []float64{s.Coefficients[at].Estimate, s.Coefficients[at].StdError, s.AIC}
		}
		Near(t, fmt.Sprint("separated: ", separated), slope("y ~ x + f", 1), slope("y ~ x | f", 0), 1e-7)
	}
}
