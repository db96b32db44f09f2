package infer_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

// A fitted row's z-score under the fit of the others is its studentised residual, R's rstudent.
func TestScoresAreStudentisedResiduals(t *testing.T) {
	const n = 30
	table := Panel(Seeded(3), n)
	x, y, w := Column(table, "x").Numbers, Column(table, "y").Numbers, Column(table, "w").Numbers
	design, response := mat.NewDense(n, 2, nil), mat.NewVecDense(n, nil)
	for i := range n {
		root := math.Sqrt(w[i])
		design.SetRow(i, []float64{root, root * x[i]})
		response.SetVec(i, root*(2*y[i]-x[i]*x[i]))
	}
	var gram, inverse, hat mat.Dense
	var residuals mat.VecDense
	gram.Mul(design.T(), design)
	Must(0, inverse.Inverse(&gram))
	hat.Product(design, &inverse, design.T())
	residuals.MulVec(&hat, response)
	residuals.SubVec(response, &residuals)

	spec := solver.Spec{Formula: "I(2*y) ~ x + offset(x^2)", Weights: "w"}
	for i := range n {
		others := Fitted(t, spec, Where(table, func(row int) bool { return row != i }), solver.Options{})
		scored := Must(others.Score(t.Context(), Take(table, []int{i})))
		e, spare := residuals.AtVec(i), 1-hat.At(i, i)
		sigma := math.Sqrt((mat.Dot(&residuals, &residuals) - e*e/spare) / (n - 3))
		Near(t, "residual", scored.Residuals, []float64{e / spare / math.Sqrt(w[i])}, 1e-9)
		Near(t, "z-score", scored.ZScores, []float64{e / sigma / math.Sqrt(spare)}, 1e-9)
	}
}

func TestWhatCannotBeScoredStillHasAValue(t *testing.T) {
	spec, x := solver.Spec{Formula: "log(y) ~ x"}, Numbers("x", 1, 2, 3, 4)
	table, fresh := solver.Table{x, Numbers("y", 1, 3, 2, 5)}, solver.Table{x, Numbers("y", 1, math.NaN(), 0, -1)}
	scored := Must(Fitted(t, spec, table, solver.Options{}).Score(t.Context(), fresh))
	Near(t, "residuals", scored.Residuals, []float64{-scored.Values[0], Absent, Absent, Absent}, 1e-12)
	WantNote(t, scored.Notes, "NO_SCORES", "response is missing")
	if len(scored.Problems) > 0 || slices.ContainsFunc(scored.PredictionStdErrors, math.IsNaN) {
		t.Errorf("got %+v", scored)
	}

	scored = Must(Fitted(t, spec, table, solver.Options{Lasso: 0.1}).Score(t.Context(), Take(table, []int{0})))
	Near(t, "under the lasso", slices.Concat(scored.Residuals, scored.ZScores), []float64{-scored.Values[0], Absent}, 1e-12)
	WantNote(t, scored.Notes, "NO_SCORES", "lasso")

	exact := Fitted(t, solver.Spec{Formula: "y ~ x"}, solver.Table{x, Numbers("y", 1, 2, 3, 4)}, solver.Options{})
	WantNote(t, Must(exact.Score(t.Context(), table)).Notes, "NO_SCORES", "exact")
	_, err := exact.Score(t.Context(), solver.Table{x})
	WantError(t, err, solver.BadTable, `no column "y"`)
}

// The oracle is ridge on the columns written out, those of the unseen level among them.
func TestColdStartAndThePosteriorAreRidgesOwn(t *testing.T) {
	const ridge = 2.5
	is := func(level, wanted string) float64 { return map[bool]float64{true: 1}[level == wanted] }
	for _, c := range []struct {
		formula string
		unseen  int // how many of the last columns
		row     func(f string, x float64) []float64
	}{
		{"y ~ x + f", 1, func(f string, x float64) []float64 { return []float64{1, x, is(f, "a"), is(f, "b"), is(f, "new")} }},
		{`y ~ x + C(f, ref="a")`, 1, func(f string, x float64) []float64 { return []float64{1, x, is(f, "b"), is(f, "new")} }},
		{"y ~ 0 + f + f:x", 2, func(f string, x float64) []float64 {
			return []float64{is(f, "a"), is(f, "b"), is(f, "a") * x, is(f, "b") * x, is(f, "new"), is(f, "new") * x}
		}},
		{"y ~ f / poly(x, 2)", 3, func(f string, x float64) []float64 {
			a, b, other := is(f, "a"), is(f, "b"), is(f, "new")
			return []float64{1, a, b, a * x, b * x, a * x * x, b * x * x, other, other * x, other * x * x}
		}},
	} {
		rng, n := Seeded(5), 24
		f := Generate(n, func(i int) string { return []string{"a", "b"}[i%2] })
		x := Generate(n, func(i int) float64 { return 40 + 8*float64(i%2) + rng.Float64() }) // far enough from 0 to be centred
		y := Generate(n, func(i int) float64 { return x[i] + rng.NormFloat64() })
		columns := len(c.row("", 0))
		design := mat.NewDense(n, columns, slices.Concat(Generate(n, func(i int) []float64 { return c.row(f[i], x[i]) })...))
		var gram, inverse mat.Dense
		var w mat.VecDense
		gram.Mul(design.T(), design)
		for j := range columns {
			gram.Set(j, j, gram.At(j, j)+ridge)
		}
		Must(0, inverse.Inverse(&gram))
		w.MulVec(design.T(), mat.NewVecDense(n, y))
		w.MulVec(&inverse, mat.VecDenseCopyOf(&w))

		table := solver.Table{Texts("f", f...), Numbers("x", x...), Numbers("y", y...)}
		fit := Fitted(t, solver.Spec{Formula: c.formula}, table, solver.Options{Ridge: ridge, ColdStart: true, CovarianceMatrix: true})
		for _, level := range []string{"b", "new"} {
			row := mat.NewVecDense(columns, c.row(level, 45))
			got := Must(fit.Predict(t.Context(), solver.Table{Texts("f", level), Numbers("x", 45)}, solver.NoInterval))
			Near(t, c.formula+": value", got.Values, []float64{mat.Dot(row, &w)}, 1e-7)
			Near(t, c.formula+": leverage", got.Leverages, []float64{mat.Inner(row, &inverse, row)}, 1e-7)
		}
		s, seen := fit.Summary(), columns-c.unseen
		posterior := mat.DenseCopyOf(inverse.Slice(0, seen, 0, seen)).RawMatrix().Data
		floats.Scale(s.Sigma*s.Sigma, posterior)
		Near(t, c.formula+": posterior", s.CovarianceMatrix, posterior, 1e-6)
	}
}

func TestThePosteriorOfTooFewRowsIsForASigmaOfOne(t *testing.T) {
	s := Summary(t, "y ~ 0 + x", solver.Table{Numbers("x", 3), Numbers("y", 7)}, solver.Options{Ridge: 1, CovarianceMatrix: true})
	Near(t, "sigma and the variance", []float64{s.Sigma, s.CovarianceMatrix[0]}, []float64{Absent, 0.1}, 1e-12)
	WantNote(t, s.Notes, "UNIT_VARIANCE", "sigma of 1")
}

// Each row must update the answer before it as Bayes's rule does, the first row of a group or a level too.
func TestColdStartKeepsOnePrior(t *testing.T) {
	table := solver.Table{
		Texts("f", "c", "c", "b", "d", "b", "a", "a", "c"), Numbers("x", 44, 45, 42, 43, 40, 41, 46, 42.5),
		Numbers("z", 1, -2, 0, 3, 1, 2, -1, 0), Numbers("y", 1003, 1001, 998, 1000, 1004, 997, 999, 1002),
	}
	o := solver.Options{Ridge: 40, ColdStart: true}
	for _, formula := range []string{
		"y ~ x + z", "y ~ x + f", "y ~ f * poly(x, 2)", "y ~ 0 + f + x", `y ~ x * C(f, ref="a")`, `y ~ factor(f, levels=c("b", "a"))`,
		`y ~ i(f, x, ref="b")`, "y ~ cut(x, c(0, 41, 43, 99))", "y ~ f * I(x > 42)",
	} {
		d := Must(solver.NewDesign(solver.Spec{Formula: formula}, table))
		parts := solver.Parts{}
		for i, y := range Column(table, "y").Numbers {
			row := Take(table, []int{i})
			predict := func() (value, leverage float64) {
				p := Must(Must(d.Solve(t.Context(), parts, o)).Predict(t.Context(), row, solver.NoInterval))
				return p.Values[0], p.Leverages[0]
			}
			before, uncertainty := predict()
			Must(0, parts.Add(Must(d.Sum(t.Context(), row))))
			after, leverage := predict()
			gain := uncertainty / (1 + uncertainty)
			Near(t, formula, []float64{after, leverage}, []float64{before + gain*(y-before), gain}, 1e-12)
		}
	}
}
