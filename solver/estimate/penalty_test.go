package estimate_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

// penaltyCase has a design with a hard polynomial, correlated columns and an
// exact dependence, written out by hand.
type penaltyCase struct {
	spec  solver.Spec
	table solver.Table
	x     *mat.Dense
	first int // the first penalised column
}

func newPenaltyCase(seed, n int) penaltyCase {
	table := Panel(Seeded(seed), n)
	c := penaltyCase{spec: solver.Spec{Formula: "y ~ x + v + I(x + 2*v) + poly(z, 2)"}, table: table, first: 1}
	if seed%2 == 1 {
		c.spec.Formula, c.first = c.spec.Formula+" - 1", 0
	}
	if seed%3 == 0 {
		c.spec.Weights = "w"
	} else {
		copy(Column(table, "w").Numbers, slices.Repeat([]float64{1}, n))
	}
	x, v, z := Column(table, "x").Numbers, Column(table, "v").Numbers, Column(table, "z").Numbers
	c.x = mat.NewDense(n, 5+c.first, slices.Concat(Generate(n, func(i int) []float64 {
		return []float64{1, x[i], v[i], x[i] + 2*v[i], z[i], z[i] * z[i]}[1-c.first:]
	})...))
	return c
}

// checkOptimal checks that the gradient of RSS/2 + l1·‖w‖₁ + l2·‖w‖²/2 is 0.
func (c penaltyCase) checkOptimal(t *testing.T, fit *solver.Fit, l1, l2 float64) {
	t.Helper()
	w, y, weights := Estimates(fit.Summary()), Column(c.table, "y").Numbers, Column(c.table, "w").Numbers
	values := Generate(len(y), func(i int) float64 { return floats.Dot(c.x.RawRowView(i), w) })
	Near(t, "predictions", Must(fit.Predict(t.Context(), c.table, solver.NoInterval)).Values, values, 1e-9)
	weighted := Generate(len(y), func(i int) float64 { return weights[i] * (y[i] - values[i]) })
	for j := range w {
		x := mat.Col(nil, j, c.x)
		pull := floats.Dot(x, weighted)
		excess := math.Abs(pull)
		if j >= c.first && w[j] == 0 {
			excess -= l1
		} else if j >= c.first {
			excess = math.Abs(pull - math.Copysign(l1, w[j]) - l2*w[j])
		}
		if !(excess < 1e-11*floats.Norm(x, 2)*floats.Norm(y, 2)) {
			t.Errorf("%s, l1 %g, l2 %g: coefficient %d is %v, with a gradient of %g", c.spec.Formula, l1, l2, j, w[j], excess)
		}
	}
}

func TestPenaltiesAreOptimal(t *testing.T) {
	zeros := 0
	for seed := range 24 {
		c := newPenaltyCase(seed, []int{4, 12, 60, 200}[seed/6])
		d, _ := Summed(t, c.spec, c.table)
		parts, n := InBatches(t, Seeded(seed), d, c.table), floats.Sum(Column(c.table, "w").Numbers)
		for _, strength := range []float64{1e-5, 0.02, 1, 300} {
			c.checkOptimal(t, Must(d.Solve(t.Context(), parts, solver.Options{Ridge: strength})), 0, strength)
			for _, ratio := range []float64{0, 0.4, 1} {
				fit := Must(d.Solve(t.Context(), parts, solver.Options{Lasso: strength, L1Ratio: &ratio}))
				c.checkOptimal(t, fit, n*strength*ratio, n*strength*(1-ratio))
				if slices.Contains(Estimates(fit.Summary()), 0) {
					zeros++
				}
			}
		}
	}
	if zeros < 100 {
		t.Errorf("only %d fits have a coefficient of exactly 0", zeros)
	}
}

func TestWideLasso(t *testing.T) {
	const n, p = 30, 120
	rng := Seeded(1)
	c := penaltyCase{spec: solver.Spec{Formula: "y ~ 0 + . - w"}, x: mat.NewDense(n, p, Generate(n*p, func(int) float64 { return 1 + rng.NormFloat64() }))}
	c.table = append(Generate(p, func(j int) solver.Column { return Numbers(fmt.Sprint("x", j), mat.Col(nil, j, c.x)...) }),
		Numbers("w", slices.Repeat([]float64{1}, n)...), Numbers("y", Generate(n, func(i int) float64 { return c.x.At(i, 0) + rng.NormFloat64() })...))
	for _, strength := range []float64{1e-4, 0.1} {
		c.checkOptimal(t, Fitted(t, c.spec, c.table, solver.Options{Lasso: strength}), n*strength, 0)
	}
}

func TestMinimumNormFitsLikeTheAliasedSolution(t *testing.T) {
	for seed := range 6 {
		c := newPenaltyCase(seed, 40)
		shortest := Fitted(t, c.spec, c.table, solver.Options{MinimumNorm: true})
		Near(t, "fitted values", Must(shortest.Predict(t.Context(), c.table, solver.NoInterval)).Values,
			Must(Fitted(t, c.spec, c.table, solver.Options{}).Predict(t.Context(), c.table, solver.NoInterval)).Values, 1e-12)
		c.checkOptimal(t, shortest, 0, 0)
		// The shortest solution has no part along x + 2v − I(x + 2v).
		w := Estimates(shortest.Summary())[c.first:]
		Near(t, "null component", []float64{w[0] + 2*w[1]}, w[2:3], 1e-12)
	}
}

func TestRidgeLeveragesAndGCV(t *testing.T) {
	for seed := 1; seed <= 2; seed++ {
		c := newPenaltyCase(seed, 25)
		const ridge = 3.0
		var gram, solved mat.Dense
		gram.Mul(c.x.T(), c.x)
		for j := c.first; j < 5+c.first; j++ {
			gram.Set(j, j, gram.At(j, j)+ridge)
		}
		if err := solved.Solve(&gram, c.x.T()); err != nil {
			t.Fatal(err)
		}
		want := Generate(25, func(i int) float64 { return mat.Dot(c.x.RowView(i), solved.ColView(i)) })
		fit := Fitted(t, c.spec, c.table, solver.Options{Ridge: ridge})
		Near(t, "leverages", Must(fit.Predict(t.Context(), c.table, solver.NoInterval)).Leverages, want, 1e-8)
		Near(t, "residual df", []float64{fit.Summary().ResidualDF}, []float64{25 - floats.Sum(want)}, 1e-8)

		score := func(o solver.Options) (float64, float64) {
			s := Fitted(t, c.spec, c.table, o).Summary()
			return s.Sigma * s.Sigma / s.ResidualDF, s.Ridge
		}
		best, chosen := score(solver.Options{RidgeGCV: true})
		for _, factor := range []float64{1e-4, 0.1, 0.99, 1.01, 10, 1e4} {
			if other, _ := score(solver.Options{Ridge: chosen * factor}); !(other > best) {
				t.Errorf("GCV chose %g and scores %g, but %g times that scores %g", chosen, best, factor, other)
			}
		}
	}
}

func TestRidgeWithoutRows(t *testing.T) {
	for formula, want := range map[string]float64{"y ~ 0 + a + b": 25.0 / 2, "y ~ a + b": 26.0 / 2} {
		d := Must(solver.NewDesign(solver.Spec{Formula: formula}, nil))
		fit := Must(d.Solve(t.Context(), nil, solver.Options{Ridge: 2}))
		p := Must(fit.Predict(t.Context(), solver.Table{Numbers("a", 3), Numbers("b", 4)}, solver.NoInterval))
		Near(t, formula, slices.Concat(p.Values, p.Leverages), []float64{0, want}, 1e-15)
		WantNote(t, fit.Summary().Notes, note.NoRows, "")
	}
}

func TestStandardisingEqualsScalingTheColumns(t *testing.T) {
	table := Panel(Seeded(1), 60)
	weights := Column(table, "w").Numbers
	z := Column(table, "z").Numbers
	var units []float64
	for j, x := range [][]float64{Column(table, "x").Numbers, z, floats.MulTo(make([]float64, len(z)), z, z)} {
		units = append(units, stat.PopStdDev(x, weights))
		table = append(table, Numbers(fmt.Sprint("s", j), floats.ScaleTo(make([]float64, len(x)), 1/units[j], x)...))
	}
	for _, o := range []solver.Options{{Ridge: 7}, {RidgeGCV: true}, {Lasso: 0.1}, {Lasso: 0.1, L1Ratio: new(0.5)}} {
		want := Estimates(Fitted(t, solver.Spec{Formula: "y ~ s0 + s1 + s2", Weights: "w"}, table, o).Summary())
		floats.Div(want[1:], units)
		o.Standardize = true
		Near(t, fmt.Sprint(o.Ridge, o.Lasso), Estimates(Fitted(t, solver.Spec{Formula: "y ~ x + poly(z, 2)", Weights: "w"}, table, o).Summary()), want, 1e-5)
	}
}

func TestLassoCVTakesTheBestOfItsPath(t *testing.T) {
	table, spec := Panel(Seeded(2), 80), solver.Spec{Formula: "y ~ x + v + z + day + g", PartitionBy: "firm", Weights: "w"}
	for _, o := range []solver.Options{{}, {Standardize: true, L1Ratio: new(0.7)}} {
		at := func(penalty float64) *solver.Summary {
			fixed := o
			fixed.LassoCV, fixed.Lasso, fixed.CrossValidate = false, penalty, true
			return Fitted(t, spec, table, fixed).Summary()
		}
		o.LassoCV = true
		s := Fitted(t, spec, table, o).Summary()
		best := at(s.Lasso)
		Near(t, "coefficients", Estimates(s), Estimates(best), 1e-12)
		for i := 0; i < len(s.LassoPath); i += 9 {
			point := s.LassoPath[i]
			Near(t, "error", []float64{point.Error}, []float64{at(point.Penalty).CrossValidationError}, 1e-9)
			if point.Error < best.CrossValidationError*(1-1e-9) {
				t.Errorf("the penalty %g does better than %g", point.Penalty, s.Lasso)
			}
		}
		slopes := func(penalty float64) float64 { return floats.Norm(Estimates(at(penalty))[1:], 1) }
		if greatest := s.LassoPath[0].Penalty; slopes(greatest*1.001) != 0 || slopes(greatest*0.999) == 0 {
			t.Errorf("the slopes do not vanish at %g", greatest)
		}
	}
}

// The signal is strong, so the best penalty is a faint one, and its fit is near that of least squares.
func TestAChosenPenaltyReachesTheSignalAtAnyScale(t *testing.T) {
	const n = 200
	for _, scales := range [][3]float64{{1, 1, 6e4}, {1, 1, 1e12}, {1, 1e7, 1}, {1e-9, 1, 1}, {1e6, 1e-6, 1e-8}} {
		rng := Seeded(2)
		x, z := Generate(n, func(int) float64 { return rng.NormFloat64() }), Generate(n, func(int) float64 { return rng.NormFloat64() })
		y := Generate(n, func(i int) float64 { return x[i] + rng.NormFloat64()/3 })
		for j, values := range [][]float64{x, z, y} {
			floats.Scale(scales[j], values)
		}
		table := solver.Table{Numbers("x", x...), Numbers("z", z...), Numbers("y", y...), Numbers("fold", Generate(n, func(i int) float64 { return float64(i % 5) })...)}
		spec := solver.Spec{Formula: "y ~ x + z", PartitionBy: "fold"}
		want := Fitted(t, spec, table, solver.Options{}).Summary().RSquared
		for i, o := range []solver.Options{{LassoCV: true}, {LassoCV: true, L1Ratio: new(0.5)}, {LassoCV: true, L1Ratio: new(0.5), Standardize: true}, {RidgeGCV: true}} {
			Near(t, fmt.Sprint("options ", i, " at ", scales), []float64{Fitted(t, spec, table, o).Summary().RSquared}, []float64{want}, 0.002)
		}
	}
}

// With many rows the best penalty is under a thousandth of the greatest, and still drops some noise.
func TestLassoCVEndsInsideItsPath(t *testing.T) {
	const n = 5000
	rng := Seeded(3)
	table := Generate(12, func(j int) solver.Column {
		return Numbers(fmt.Sprint("x", j), Generate(n, func(int) float64 { return rng.NormFloat64() })...)
	})
	y := Generate(n, func(i int) float64 { return 100*table[0].Numbers[i] + rng.NormFloat64() })
	table = append(table, Numbers("y", y...), Numbers("fold", Generate(n, func(i int) float64 { return float64(i % 5) })...))
	s := Fitted(t, solver.Spec{Formula: "y ~ .", PartitionBy: "fold"}, table, solver.Options{LassoCV: true}).Summary()
	if last := s.LassoPath[len(s.LassoPath)-1].Penalty; !(last < s.Lasso && s.Lasso < s.LassoPath[99].Penalty) {
		t.Errorf("chose %g, on a path of %d that ends at %g", s.Lasso, len(s.LassoPath), last)
	}
}
