package multipass_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/pass"
)

const foldCount = 3

// foldedPanel has successes and failures, a regressor without effect, and uneven folds.
func foldedPanel(seed, n int) solver.Table {
	table, rng := eventPanel(seed, n, func(solver.Table, int) bool { return false }), Seeded(seed+1)
	p := Column(table, "p").Numbers
	return append(table,
		Numbers("won", Generate(n, func(i int) float64 { return math.Round(6 * p[i] * rng.Float64()) })...),
		Numbers("lost", Generate(n, func(int) float64 { return float64(1 + rng.IntN(3)) })...),
		Numbers("noise", Generate(n, func(int) float64 { return 5 * rng.NormFloat64() })...),
		Numbers("fold", Generate(n, func(int) float64 { return float64(rng.IntN(foldCount+1) % foldCount) })...))
}

// validation is a way to cross-validate.
type validation struct {
	spec  solver.Spec
	o     solver.Options // without the penalty
	table solver.Table
}

// folds returns each row's.
func (v validation) folds(t *testing.T) []int32 {
	if v.o.Folds == 0 {
		return Generate(RowCount(v.table), func(i int) int32 { return int32(Column(v.table, "fold").Numbers[i]) })
	}
	group := NewGroup(t, v.spec, v.o, v.table)
	return group.Number(t, group.Streamed(1), pass.By{Folds: v.o.Folds}).Folds.Codes
}

// byHand refits without each fold. It returns the mean error, and glmnet's standard error of that.
func (v validation) byHand(t *testing.T, o solver.Options) (mean, stdError float64) {
	folds := v.folds(t)
	errors, weights := make([]float64, foldCount), make([]float64, foldCount)
	for fold := range int32(foldCount) {
		held := Where(v.table, func(row int) bool { return folds[row] == fold })
		fit := Fitted(t, v.spec, Where(v.table, func(row int) bool { return folds[row] != fold }), o)
		for row, predicted := range Must(fit.Predict(t.Context(), held, solver.NoInterval)).Values {
			if math.IsNaN(predicted) { // of a level that only this fold has
				continue
			}
			y, weight := v.observed(held, row)
			errors[fold] += weight * heldOutError(v.spec.Loss, y, predicted)
			weights[fold] += weight
		}
	}
	mean = floats.Sum(errors) / floats.Sum(weights)
	var squares float64
	for fold, weight := range weights {
		gap := errors[fold]/weight - mean
		squares += weight * gap * gap
	}
	return mean, math.Sqrt(squares / floats.Sum(weights) / (foldCount - 1))
}

func (v validation) observed(table solver.Table, row int) (y, weight float64) {
	number := func(name string) float64 { return Column(table, name).Numbers[row] }
	weight = 1
	if v.spec.Weights != "" {
		weight = number(v.spec.Weights)
	}
	if strings.HasPrefix(v.spec.Formula, "cbind") {
		trials := number("won") + number("lost")
		return number("won") / trials, weight * trials
	}
	return number(strings.Fields(v.spec.Formula)[0]), weight
}

func heldOutError(loss solver.Loss, y, predicted float64) float64 {
	entropy := func(p, q float64) float64 { return p * math.Log(cmp.Or(p, q)/q) }
	switch loss := loss.(type) {
	case multipass.Logistic:
		return 2 * (entropy(y, predicted) + entropy(1-y, 1-predicted))
	case multipass.Poisson:
		return 2 * (entropy(y, predicted) - y + predicted)
	case multipass.Huber:
		return math.Abs(y - predicted)
	case multipass.Quantile:
		return 2 * max(loss.Tau*(y-predicted), (loss.Tau-1)*(y-predicted))
	}
	return (y - predicted) * (y - predicted)
}

// eachValidation has, for each loss, every pair of: effects or none, drawn folds or labels, and weights or none.
func eachValidation(t *testing.T, test func(t *testing.T, v validation, standardize bool)) {
	table := foldedPanel(1, 150)
	Column(table, "firm").Strings[0] = "alone"
	Column(table, "won").Numbers[0] = 1
	Column(table, "hit").Numbers[0] = 0.5
	for _, c := range []struct {
		response string
		loss     solver.Loss
	}{
		{"y", nil}, {"hit", multipass.Logistic{}}, {"cbind(won, lost)", multipass.Logistic{}}, {"won", multipass.Poisson{}},
		{"y", multipass.Huber{}}, {"y", multipass.Quantile{Tau: 0.3719}},
	} {
		for _, with := range []string{"drawn", "standardize weights", "effects standardize", "effects drawn weights", "effects crossed drawn standardize frequencies"} {
			has := func(feature string) bool { return strings.Contains(with, feature) }
			v := validation{spec: solver.Spec{Formula: c.response + " ~ x + z + noise + offset(v / 4)", Loss: c.loss}, table: table}
			if _, quantile := c.loss.(multipass.Quantile); has("effects") && !quantile {
				v.spec.Formula += " | firm"
				if has("crossed") {
					v.spec.Formula += " + g"
				}
			}
			if has("weights") || has("frequencies") {
				v.spec.Weights, v.spec.FrequencyWeights = "w", has("frequencies")
			}
			if has("drawn") {
				v.o.Folds = foldCount
			} else {
				v.spec.PartitionBy = "fold"
			}
			t.Run(fmt.Sprint(c.response, " ", c.loss, " ", with), func(t *testing.T) { test(t, v, has("standardize")) })
		}
	}
}

// The fits that only score a fold stop early.
const foldTolerance = 1e-4

func TestCrossValidationEqualsRefitsByHand(t *testing.T) {
	eachValidation(t, func(t *testing.T, v validation, standardize bool) {
		penalties := []solver.Options{{}, {Lasso: 0.03, Standardize: standardize}}
		if _, quantile := v.spec.Loss.(multipass.Quantile); !quantile {
			penalties = append(penalties, solver.Options{Ridge: 9, Standardize: standardize})
		}
		for _, o := range penalties {
			want, _ := v.byHand(t, o)
			plain := Fitted(t, v.spec, v.table, o).Summary()
			o.CrossValidate, o.Folds = true, v.o.Folds
			s := Fitted(t, v.spec, v.table, o).Summary()
			Near(t, fmt.Sprint("the error under ridge ", o.Ridge, " and lasso ", o.Lasso), []float64{s.CrossValidationError}, []float64{want}, foldTolerance)
			Near(t, "estimates", Estimates(s), Estimates(plain), 1e-9)
		}
	})
}

func TestLassoCVChoosesByRefitsByHand(t *testing.T) {
	SkipIfShort(t)
	eachValidation(t, func(t *testing.T, v validation, standardize bool) {
		oneStandardError := v.spec.Weights != ""
		s := Fitted(t, v.spec, v.table, solver.Options{LassoCV: true, CrossValidate: true, OneStandardError: oneStandardError, Folds: v.o.Folds, Standardize: standardize}).Summary()
		at := func(penalty float64) solver.Options { return solver.Options{Lasso: penalty, Standardize: standardize} }
		path := s.LassoPath
		least := slices.MinFunc(path, func(a, b estimate.PathPoint) int { return cmp.Compare(a.Error, b.Error) })
		for _, point := range []estimate.PathPoint{path[0], path[10], least, path[len(path)-1]} {
			mean, stdError := v.byHand(t, at(point.Penalty))
			Near(t, fmt.Sprint("the error at ", point.Penalty), []float64{point.Error, point.Error + point.StdError}, []float64{mean, mean + stdError}, foldTolerance)
		}

		want := least
		for _, point := range path {
			if oneStandardError && point.Error <= least.Error+least.StdError && point.Penalty > want.Penalty {
				want = point
			}
		}
		Near(t, "the penalty and its error", []float64{s.Lasso, s.CrossValidationError}, []float64{want.Penalty, want.Error}, 1e-9)
		Near(t, "estimates", Estimates(s), Estimates(Fitted(t, v.spec, v.table, at(s.Lasso)).Summary()), 1e-6)

		hasSlope := func(penalty float64) bool {
			estimates := Estimates(Fitted(t, v.spec, v.table, at(penalty)).Summary())
			return floats.Norm(estimates[len(estimates)-3:], 1) > 0
		}
		if start := path[0].Penalty; hasSlope(1.05*start) || !hasSlope(start/1.05) {
			t.Errorf("the path starts at %v, which is not the least penalty that leaves no slope", start)
		}
	})
}

func TestAFoldThatAloneTellsACoefficientHasNoError(t *testing.T) {
	table := foldedPanel(2, 150)
	fold, firm, x := Column(table, "fold").Numbers, Column(table, "firm").Strings, Column(table, "x").Numbers
	// Outside the first fold, one of these is constant, and the other is so within each firm.
	table = append(table,
		Numbers("rare", Generate(150, func(i int) float64 { return max(1-fold[i], 0) * x[i] * x[i] })...),
		Numbers("size", Generate(150, func(i int) float64 { return float64(firm[i][1]) + max(1-fold[i], 0)*x[i]*x[i] })...))
	for _, loss := range []solver.Loss{nil, multipass.Poisson{}, multipass.Huber{}} {
		for _, formula := range []string{"won ~ x + rare", "won ~ x + size | firm"} {
			s := Fitted(t, solver.Spec{Formula: formula, Loss: loss, PartitionBy: "fold"}, table, solver.Options{CrossValidate: true}).Summary()
			Near(t, fmt.Sprint(formula, " ", loss), []float64{s.CrossValidationError}, []float64{Absent}, 0)
			WantNote(t, s.Notes, note.NoCrossValidation, "cannot be predicted")
		}
	}
}

// The median of all the rows is 0, like most of them, and none is below it.
func TestLassoCVLooksPastTiedResponses(t *testing.T) {
	table := foldedPanel(1, 150)
	x := Column(table, "x").Numbers
	table = append(table, Numbers("claim", Generate(150, func(i int) float64 { return max(x[i]-0.2, 0) })...))
	spec := solver.Spec{Formula: "claim ~ x + noise", Loss: multipass.Quantile{}, PartitionBy: "fold"}
	path := Fitted(t, spec, table, solver.Options{LassoCV: true}).Summary().LassoPath
	if len(path) == 0 {
		t.Fatal("no penalty was tried")
	}
	Near(t, "the first fit", Estimates(Fitted(t, spec, table, solver.Options{Lasso: 1.001 * path[0].Penalty}).Summary())[1:], []float64{0, 0}, 0)
}

// Without the first fold, the new firm and the late year meet the others only in rows of zeros.
func TestAFoldWhoseOthersAreSeparatedIsStillScored(t *testing.T) {
	table, _ := withRows([]separable{{"new", "late", 0, 1, false}, {"new", "late", 0, 0, false}, {"new", "a", 0, 0, false}, {"new", "b", 0, 1, false}})
	copy(Column(table, "fold").Numbers[200:], []float64{1, 2, 1, 0})
	for _, loss := range likelihoods {
		spec := solver.Spec{Formula: "hit ~ x + v | firm + year", Loss: loss, PartitionBy: "fold", Weights: "w"}
		s := Fitted(t, spec, table, solver.Options{LassoCV: true, CrossValidate: true}).Summary()
		if !(s.CrossValidationError > 0.3 && s.CrossValidationError < 1.5) { // a coin's is 1.39
			t.Errorf("%v: the error is %v", loss, s.CrossValidationError)
		}
	}
}

// Only the first fold has an event in one of the firms, so the others give that no finite coefficient.
func TestAFoldThatAloneKeepsACoefficientFiniteHasNoError(t *testing.T) {
	table := foldedPanel(2, 150)
	for row, firm := range Column(table, "firm").Strings {
		if firm == "f3" && Column(table, "fold").Numbers[row] > 0 {
			Column(table, "hit").Numbers[row] = 0
		}
	}
	for _, loss := range likelihoods {
		s := Fitted(t, solver.Spec{Formula: "hit ~ x + firm", Loss: loss, PartitionBy: "fold"}, table, solver.Options{CrossValidate: true}).Summary()
		Near(t, fmt.Sprint(loss), []float64{float64(s.SeparatedRows), s.CrossValidationError}, []float64{0, Absent}, 0)
	}
}

// wideTable has two more columns than rows, and a response of the first.
func wideTable(seed, rows int, response func(x, noise float64) float64) (table solver.Table) {
	rng := Seeded(seed)
	for j := range rows + 2 {
		table = append(table, Numbers(fmt.Sprint("x", j), Generate(rows, func(int) float64 { return rng.NormFloat64() })...))
	}
	return append(table, Numbers("y", Generate(rows, func(i int) float64 { return response(table[0].Numbers[i], rng.NormFloat64()) })...))
}

func TestThePathOfMoreColumnsThanRowsIsShort(t *testing.T) {
	table := wideTable(1, 12, func(x, _ float64) float64 { return math.Round(math.Exp(2 + x)) })
	for _, loss := range []solver.Loss{nil, multipass.Poisson{}, multipass.Quantile{}} {
		s := Fitted(t, solver.Spec{Formula: "y ~ .", Loss: loss}, table, solver.Options{LassoCV: true, Folds: 3}).Summary()
		if len(s.LassoPath) > 150 {
			t.Errorf("the %v loss tries %d penalties", loss, len(s.LassoPath))
		}
	}
}

func TestAPathEndsWhereAFoldHasNoFit(t *testing.T) {
	table := wideTable(7, 18, func(x, noise float64) float64 { return 2*x + noise })
	s := Fitted(t, solver.Spec{Formula: "y ~ .", Loss: multipass.Huber{}}, table, solver.Options{LassoCV: true, Folds: 3}).Summary()
	if last := s.LassoPath[len(s.LassoPath)-1]; len(s.LassoPath) >= 100 || s.Lasso <= last.Penalty || Estimates(s)[1] < 1 {
		t.Errorf("of %d penalties down to %v, %v gives the slope %v", len(s.LassoPath), last.Penalty, s.Lasso, Estimates(s)[1])
	}
}
