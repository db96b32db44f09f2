package multipass_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

var likelihoods = []design.Loss{multipass.Logistic{}, multipass.Poisson{}}

// eventPanel has a response, hit, of 0 and 1. It is 0 in the rows that are quiet.
func eventPanel(seed, n int, quiet func(table solver.Table, row int) bool) solver.Table {
	table, rng := LossPanel(seed, n), Seeded(seed+1000)
	p := Column(table, "p").Numbers
	return append(table, Numbers("hit", Generate(n, func(i int) float64 {
		if rng.Float64() > p[i] || quiet(table, i) {
			return 0
		}
		return 1
	})...))
}

func inFirm(firm string) func(solver.Table, int) bool {
	return func(table solver.Table, row int) bool { return Column(table, "firm").Strings[row] == firm }
}

// wantLimit checks that the coefficients with an estimate are those of another fit, and returns the others.
func wantLimit(t *testing.T, got, want *solver.Summary, absent ...string) (without []string) {
	t.Helper()
	for _, c := range got.Coefficients {
		if math.IsNaN(c.Estimate) {
			if !c.Aliased {
				without = append(without, c.Name)
			}
			continue
		}
		other := want.Coefficients[slices.Index(Names(want), c.Name)]
		if slices.Contains(absent, AllStdErrors) {
			other.StdError = Absent
		}
		Near(t, c.Name, []float64{c.Estimate, c.StdError}, []float64{other.Estimate, other.StdError}, 1e-6)
	}
	statistics := func(s *solver.Summary) []float64 {
		return []float64{float64(s.Rows), float64(s.Rank), s.ResidualDF, s.Deviance, s.NullDeviance, s.AIC, s.BIC}
	}
	Near(t, "statistics", statistics(got), statistics(want), 1e-8)
	return without
}

func TestSeparatedRowsAreLeftOut(t *testing.T) {
	for _, c := range []struct {
		formula string
		quiet   func(solver.Table, int) bool
		without []string
	}{
		{"hit ~ x + firm + I(2 * x)", inFirm("f3"), []string{"firm[f3]"}},
		{"hit ~ x * firm + offset(v / 10)", inFirm("f5"), []string{"firm[f5]", "x:firm[f5]"}},
		{"hit ~ poly(z, 2) + firm", inFirm("f1"), []string{"(Intercept)", "firm[f2]", "firm[f3]", "firm[f4]", "firm[f5]"}},
		{"hit ~ x + I(ifelse(z > 115, (z - 115)^3, 0))", func(table solver.Table, row int) bool { return Column(table, "z").Numbers[row] > 115 },
			[]string{"I(ifelse(z > 115, (z - 115)^3, 0))"}},
	} {
		table := eventPanel(1, 500, c.quiet)
		rest := Where(table, func(row int) bool { return !c.quiet(table, row) })
		for _, loss := range likelihoods {
			for name, setting := range map[string]struct {
				spec       solver.Spec
				covariance solver.Covariance
			}{
				"plain":       {},
				"precisions":  {solver.Spec{Weights: "w"}, solver.HC3},
				"frequencies": {solver.Spec{Weights: "w", FrequencyWeights: true}, solver.HC1},
				"clusters":    {spec: solver.Spec{ClusterBy: []string{"firm"}}},
			} {
				t.Run(fmt.Sprint(c.formula, " ", loss, " ", name), func(t *testing.T) {
					spec, o := setting.spec, solver.Options{Covariance: setting.covariance}
					spec.Formula, spec.Loss = c.formula, loss
					fit, alone := Fitted(t, spec, table, o), Fitted(t, spec, rest, o)
					var absent []string
					if spec.ClusterBy != nil && strings.Contains(c.formula, "x * firm") {
						absent = []string{AllStdErrors} // each cluster has its own line, so its scores add up to 0
					}
					if without := wantLimit(t, fit.Summary(), alone.Summary(), absent...); !slices.Equal(without, c.without) {
						t.Errorf("%q have no estimate, want %q", without, c.without)
					}
					WantNote(t, fit.Summary().Notes, note.Separated, fmt.Sprintf("in %d of the rows", 500-RowCount(rest)))
					want := Must(alone.Predict(t.Context(), table, solver.NoInterval)).Values
					for row := range want {
						if c.quiet(table, row) {
							want[row] = 0
						}
					}
					Near(t, "predictions", Must(fit.Predict(t.Context(), table, solver.ConfidenceInterval)).Values, want, 1e-7)
				})
			}
		}
	}
}

// A test of the other levels alone would say that the factor does not matter.
func TestATermWithASeparatedLevelHasNoTest(t *testing.T) {
	o := solver.Options{Tests: []solver.Test{{Hypotheses: []string{"firm"}}, {Hypotheses: []string{"x"}}}}
	for _, firm := range []string{"f1", "f3"} {
		s := Fitted(t, solver.Spec{Formula: "hit ~ x + firm", Loss: multipass.Logistic{}}, eventPanel(1, 400, inFirm(firm)), o).Summary()
		WantNote(t, s.Notes, note.NoTest, "separation")
		if !math.IsNaN(s.Tests[0].PValue) || math.IsNaN(s.Tests[1].PValue) {
			t.Errorf("with no events in %s, the tests are %v", firm, s.Tests)
		}
	}
}

func TestSeparationAtBothEnds(t *testing.T) {
	table := solver.Table{
		Texts("f", "a", "a", "a", "a", "a", "never", "never", "a", "a"),
		Texts("g", "p", "p", "p", "p", "p", "p", "p", "sure", "sure"),
		Numbers("y", 0, 1, 1, 1, 0, 0, 0, 1, 1),
	}
	fit := Fitted(t, solver.Spec{Formula: "y ~ f + g", Loss: multipass.Logistic{}}, table, solver.Options{})
	Near(t, "estimates", Estimates(fit.Summary()), []float64{math.Log(1.5), Absent, Absent}, 1e-10)
	p := Must(fit.Predict(t.Context(), solver.Table{Texts("f", "a", "never", "a", "never"), Texts("g", "p", "p", "sure", "sure")}, solver.NoInterval))
	Near(t, "a row that is drawn to both ends has no limit", p.Values, []float64{0.6, 0, 1, Absent}, 1e-10)
}

func TestContrastsUnderASeparatedReference(t *testing.T) {
	table := eventPanel(2, 300, inFirm("f1"))
	spec := solver.Spec{Formula: "hit ~ x + firm", Loss: multipass.Logistic{}}
	o := solver.Options{CovarianceMatrix: true, Contrasts: []solver.Contrast{{Expression: "firm[f3] - firm[f2]"}, {Expression: "firm[f3]"}}}
	s := Fitted(t, spec, table, o).Summary()
	WantNote(t, s.Notes, note.Separated, "ref=")
	WantNote(t, s.Notes, note.NoContrast, "separation")

	spec.Formula = `hit ~ x + factor(firm, ref="f2")` // as the note advises
	advised := Fitted(t, spec, table, solver.Options{}).Summary().Coefficients
	Near(t, "contrasts", []float64{s.Contrasts[0].Estimate / advised[3].Estimate, s.Contrasts[0].StdError / advised[3].StdError, s.Contrasts[1].Estimate},
		[]float64{1, 1, Absent}, 1e-7)
	Near(t, "covariances", s.CovarianceMatrix[6:9], []float64{Absent, advised[1].StdError * advised[1].StdError, Absent}, 1e-7)
}

// A large fit starts from a part of its rows, and groups share their passes.
func TestSeparationInLargeFitsAndInGroups(t *testing.T) {
	quiet := func(table solver.Table, row int) bool {
		return inFirm("f2")(table, row) && Column(table, "g").Strings[row] != "c"
	}
	table := eventPanel(3, 70_000, quiet)
	spec := solver.Spec{Formula: "hit ~ x + firm", Loss: multipass.Logistic{}, GroupBy: []string{"g"}}
	d, parts := Summed(t, spec, table)
	spec.GroupBy = nil
	g := Column(table, "g").Strings
	for key, parts := range parts.Groups() {
		rest := Where(table, func(row int) bool { return g[row] == key && !quiet(table, row) })
		wantLimit(t, Must(d.Solve(t.Context(), parts, solver.Options{})).Summary(), Fitted(t, spec, rest, solver.Options{}).Summary())
	}
	table = eventPanel(3, 70_000, inFirm("f2"))
	rest := Where(table, func(row int) bool { return !inFirm("f2")(table, row) })
	wantLimit(t, Fitted(t, spec, table, solver.Options{}).Summary(), Fitted(t, spec, rest, solver.Options{}).Summary())
}

// In small tables of two factors, the separated rows are those whose fitted
// values go to their response as a ridge penalty goes to 0.
func TestSeparationIsTheLimitOfRidge(t *testing.T) {
	SkipIfShort(t)
	var partial, complete int
	for seed := range 150 {
		table := eventPanel(seed, 12+seed%25, inFirm("none"))
		spec := solver.Spec{Formula: "hit ~ g + firm + round(x)", Loss: likelihoods[seed%2]}
		limit := Must(Fitted(t, spec, table, solver.Options{Ridge: 1e-9}).Score(t.Context(), table))
		fit, err := solver.Regress(t.Context(), spec, table, solver.Options{})
		if err != nil {
			WantError(t, err, solver.NotConverged, "exactly in every row")
			if worst := max(slices.Max(limit.Residuals), -slices.Min(limit.Residuals)); worst > 1e-5 {
				t.Errorf("seed %d: separation was called complete, but a residual of %g is left", seed, worst)
			}
			complete++
			continue
		}
		for row, value := range Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values {
			if !(math.Abs(value-limit.Values[row]) < 1e-5) {
				t.Errorf("seed %d, row %d: predicted %g, and the limit is %g", seed, row, value, limit.Values[row])
			}
		}
		if int(fit.Summary().Rows) < RowCount(table) {
			partial++
		}
	}
	if partial < 30 || complete < 5 {
		t.Errorf("only %d fits were separated in part, and %d in full", partial, complete)
	}
}

// The fit is sure of a row that is far out on its own side, which so has no say.
func TestAFarRowIsNotSeparated(t *testing.T) {
	for _, loss := range likelihoods {
		for _, far := range []float64{1e4, 999999999, 1e15, 1e25} {
			for _, covariance := range []solver.Covariance{solver.Classical, solver.HC0} {
				table := eventPanel(4, 60, func(_ solver.Table, row int) bool { return row == 0 })
				rest := Where(table, func(row int) bool { return row > 0 })
				Column(table, "x").Numbers[0] = -far
				spec, o := solver.Spec{Formula: "hit ~ x + g", Loss: loss}, solver.Options{Covariance: covariance}
				got, want := Fitted(t, spec, table, o).Summary(), Fitted(t, spec, rest, o).Summary()
				Near(t, fmt.Sprint(loss, far, covariance), slices.Concat(Estimates(got), StdErrors(got)), slices.Concat(Estimates(want), StdErrors(want)), 1e-7)
				if got.Rows != 60 {
					t.Errorf("%v, %g: %d rows were used", loss, far, got.Rows)
				}
			}
		}
	}
}

func TestAFarRowBesideASeparatedLevel(t *testing.T) {
	SkipIfShort(t)
	for _, n := range []int{200, 70_000} {
		quiet := func(table solver.Table, row int) bool { return row == 0 || inFirm("f4")(table, row) }
		table := eventPanel(5, n, quiet)
		rest := Where(table, func(row int) bool { return !quiet(table, row) })
		Column(table, "x").Numbers[0], Column(table, "firm").Strings[0] = -999999999, "f2"
		for _, loss := range likelihoods {
			spec := solver.Spec{Formula: "hit ~ x + firm", Loss: loss}
			got, want := Fitted(t, spec, table, solver.Options{}).Summary(), Fitted(t, spec, rest, solver.Options{}).Summary()
			Near(t, loss.String(), Estimates(got), slices.Insert(Estimates(want), 4, Absent), 1e-7)
			if got.Rows != want.Rows+1 || got.Rows+got.SeparatedRows != int64(n) {
				t.Errorf("%v: of %d rows, %d were used and %d separated", loss, n, got.Rows, got.SeparatedRows)
			}
		}
	}
}

// sparseTrade has so few flows that effects and terms together separate some of its zeros.
func sparseTrade(seed int) solver.Table {
	rng := Seeded(seed)
	var exporter, importer, year []float64
	for i := range 6 * 6 * 4 {
		if i%6 != i/6%6 && rng.Float64() < 0.9 {
			exporter, importer, year = append(exporter, float64(i%6)), append(importer, float64(i/6%6)), append(year, float64(i/36))
		}
	}
	n := len(year)
	return solver.Table{
		Numbers("exporter", exporter...), Numbers("importer", importer...), Numbers("year", year...),
		Numbers("x", Generate(n, func(int) float64 { return rng.NormFloat64() })...),
		Numbers("y", Generate(n, func(int) float64 { return float64(rng.IntN(5)/2) * math.Exp(rng.NormFloat64()) })...),
	}
}

// A fit is the limit if its scores add up to 0, and it has left out all that it should if no other row's mean vanishes.
func TestEffectsSeparateTogether(t *testing.T) {
	for seed := range 30 {
		table := sparseTrade(seed)
		spec := solver.Spec{Formula: "y ~ x | exporter^year + importer^year + exporter^importer", Loss: multipass.Poisson{}}
		fit := Fitted(t, spec, table, solver.Options{})
		var limits int64
		scores := map[string]float64{}
		for row, mean := range Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values {
			value := func(name string) float64 { return Column(table, name).Numbers[row] }
			if mean == 0 && value("y") == 0 {
				limits++
			} else if !(mean > 1e-8) {
				t.Errorf("seed %d: row %d has the mean %g", seed, row, mean)
			}
			scores["x"] += value("x") * (value("y") - mean)
			for _, pair := range [][2]string{{"exporter", "year"}, {"importer", "year"}, {"exporter", "importer"}} {
				scores[fmt.Sprint(pair, value(pair[0]), value(pair[1]))] += value("y") - mean
			}
		}
		for name, score := range scores {
			if !(math.Abs(score) < 1e-8) {
				t.Errorf("seed %d: the score of %s is %g", seed, name, score)
			}
		}
		if got := fit.Summary().SeparatedRows; got != limits {
			t.Errorf("seed %d: %d rows are separated, and %d predict their limit", seed, got, limits)
		}
	}
}

// Zeros alone link firms 0 to 2 in a chain, each in one direction. Nothing links firm 3.
func TestAZeroThatAloneLinksLevelsIsSeparated(t *testing.T) {
	table := solver.Table{
		Numbers("worker", 0, 0, 1, 1, 2, 2, 3, 3, 0, 1),
		Numbers("firm", 0, 0, 1, 1, 2, 2, 3, 3, 1, 2),
		Numbers("y", 0, 1, 0, 1, 0, 1, 0, 1, 0, 0),
	}
	rows := solver.Table{Numbers("worker", 0, 0, 0, 3, 2), Numbers("firm", 0, 1, 2, 2, 3)}
	for _, loss := range likelihoods {
		fit := Fitted(t, solver.Spec{Formula: "y ~ 1 | worker + firm", Loss: loss}, table, solver.Options{})
		WantNote(t, fit.Summary().Notes, note.Separated, "in 2 of the rows")
		Near(t, "predictions", Must(fit.Predict(t.Context(), rows, solver.NoInterval)).Values, []float64{0.5, 0, 0, Absent, Absent}, 1e-9)
	}
}

// Only rows of 0 tell z from the effects, so a penalty alone keeps it finite, and its last steps are rounding that the effects undo.
func TestRidgeSettlesATermThatHugeCountsLeaveOpen(t *testing.T) {
	rng, n := Seeded(5), 600
	a, b := Generate(n, func(i int) float64 { return float64(i % 20) }), Generate(n, func(i int) float64 { return float64(i / 20 % 15) })
	y := Generate(n, func(i int) float64 { return float64(min(i%7, 1)) * math.Exp(20+a[i]/4+rng.NormFloat64()) })
	own := Generate(n, func(i int) float64 { return float64(1-min(i%49, 1)) * rng.Float64() })
	table := solver.Table{Numbers("a", a...), Numbers("b", b...), Numbers("y", y...), Numbers("own", own...),
		Numbers("z", Generate(n, func(i int) float64 { return own[i] + math.Sin(a[i]) + math.Cos(b[i]) })...)}
	estimate := func(formula string) []float64 {
		return Estimates(Fitted(t, solver.Spec{Formula: formula, Loss: multipass.Poisson{}}, table, solver.Options{Ridge: 1}).Summary())
	}
	Near(t, "estimates", estimate("y ~ z | a + b"), estimate("y ~ own | a + b"), 1e-5)
}
