package multipass_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// countTable has counts that vary less than Poisson's, as much, and more. Those of the level "none" are 0.
func countTable(n int) solver.Table {
	rng := Seeded(4)
	x := Generate(n, func(int) float64 { return rng.NormFloat64() })
	g := Generate(n, func(i int) string { return []string{"a", "b", "c", "none"}[i%4] })
	counts := func(draw func(mean float64) float64) []float64 {
		return Generate(n, func(i int) float64 { return draw(math.Exp(1 + x[i]/2)) })
	}
	poisson := func(mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: rng}.Rand() }
	over := counts(func(mean float64) float64 { return poisson(mean * rng.ExpFloat64()) })
	return solver.Table{
		Numbers("x", x...), Texts("g", g...), Numbers("under", counts(math.Round)...), Numbers("even", counts(poisson)...), Numbers("over", over...),
		Numbers("zeroed", Generate(n, func(i int) float64 { return over[i] * float64(min(3-i%4, 1)) })...),
	}
}

func TestAThetaThatRunsAwayIsThePoissonFit(t *testing.T) {
	table := countTable(400)
	for _, formula := range []string{"under ~ x", "under ~ x | g"} {
		got := Fitted(t, solver.Spec{Formula: formula, Loss: multipass.NegativeBinomial{}}, table, solver.Options{}).Summary()
		want := Fitted(t, solver.Spec{Formula: formula, Loss: multipass.Poisson{}}, table, solver.Options{}).Summary()
		WantNote(t, got.Notes, note.PoissonLimit, "theta is infinite")
		Near(t, "1/theta", []float64{1 / got.Theta}, []float64{0}, 0)
		Near(t, formula, slices.Concat(Estimates(got), StdErrors(got), []float64{got.LogLikelihood, got.NullDeviance}),
			slices.Concat(Estimates(want), StdErrors(want), []float64{want.LogLikelihood, want.NullDeviance}), 1e-8)
	}
	tiny := Fitted(t, solver.Spec{Formula: "I(over / 1e12) ~ x", Loss: multipass.NegativeBinomial{}}, table, solver.Options{}).Summary()
	WantNote(t, tiny.Notes, note.PoissonLimit, "theta is infinite")
}

func TestOnlyClassicalPoissonErrorsOfOverdispersedCountsHaveTheNote(t *testing.T) {
	table := countTable(400)
	noted := func(formula string, loss solver.Loss, covariance solver.Covariance) bool {
		s := Fitted(t, solver.Spec{Formula: formula, Loss: loss}, table, solver.Options{Covariance: covariance}).Summary()
		return slices.ContainsFunc(s.Notes, func(n solver.Note) bool { return n.Code == note.Overdispersed })
	}
	got := []bool{
		noted("over ~ x", multipass.Poisson{}, solver.Classical), noted("over ~ x | g", multipass.Poisson{}, solver.Classical),
		noted("even ~ x", multipass.Poisson{}, solver.Classical), noted("under ~ x", multipass.Poisson{}, solver.Classical),
		noted("over ~ x", multipass.Poisson{}, solver.HC1), noted("over ~ x", multipass.QuasiPoisson{}, solver.Classical),
		noted("over ~ x", multipass.NegativeBinomial{}, solver.Classical),
	}
	if want := []bool{true, true, false, false, false, false, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryFamilyLeavesOutSeparatedRows(t *testing.T) {
	table := countTable(400)
	rest, none := Where(table, func(row int) bool { return row%4 < 3 }), Take(table, []int{3})
	for response, losses := range map[string][]solver.Loss{
		"zeroed":        {multipass.QuasiPoisson{}, multipass.NegativeBinomial{}, multipass.Tweedie{}, multipass.Tweedie{Power: 1.9}, multipass.Tweedie{Power: 1.99}},
		"I(zeroed > 1)": {multipass.Probit{}},
	} {
		for _, loss := range losses {
			for _, terms := range []string{" ~ x + g", " ~ x | g"} {
				spec := solver.Spec{Formula: response + terms, Loss: loss}
				fit, alone := Fitted(t, spec, table, solver.Options{}), Fitted(t, spec, rest, solver.Options{}).Summary()
				s, n := fit.Summary(), len(alone.Coefficients)
				Near(t, loss.String(), slices.Concat(Estimates(s)[:n], StdErrors(s)[:n], []float64{s.Dispersion, s.Theta, float64(s.SeparatedRows)}),
					slices.Concat(Estimates(alone), StdErrors(alone), []float64{orAbsent(alone.Dispersion), orAbsent(alone.Theta), 100}), 1e-7)
				limits := slices.Concat(Must(fit.Predict(t.Context(), none, solver.NoInterval)).Values, Must(fit.PredictLink(t.Context(), none, solver.NoInterval)).Values)
				if !slices.Equal(limits, []float64{0, math.Inf(-1)}) {
					t.Errorf("%v%s: the limits are %v", loss, terms, limits)
				}
			}
		}
	}
}

// A large fit starts from a sample, and goes on by other steps.
func TestALargeFitOfRepeatedRowsIsThatOfTheirFrequencies(t *testing.T) {
	const rows, copies = 401, 350
	table, rng, terms := append(countTable(rows), Numbers("w", slices.Repeat([]float64{copies}, rows)...)), Seeded(1), " ~ x * g"
	for j := range 32 {
		name := fmt.Sprint("v", j)
		table, terms = append(table, Numbers(name, Generate(rows, func(int) float64 { return rng.NormFloat64() })...)), terms+" + "+name
	}
	repeated := Take(table, Generate(rows*copies, func(i int) int { return i % rows }))
	for response, loss := range map[string]solver.Loss{
		"over": multipass.NegativeBinomial{}, "I(over + 0.5)": multipass.Gamma{}, "I(over * 1000)": multipass.Tweedie{}, "I(over > 2)": multipass.Probit{},
	} {
		spec := solver.Spec{Formula: response + terms, Loss: loss}
		got := Fitted(t, spec, repeated, solver.Options{}).Summary()
		spec.Weights, spec.FrequencyWeights = "w", true
		want := Fitted(t, spec, table, solver.Options{}).Summary()
		Near(t, loss.String(), slices.Concat(Estimates(got), StdErrors(got), []float64{got.Dispersion, got.Theta, got.AIC, got.NullDeviance}),
			slices.Concat(Estimates(want), StdErrors(want), []float64{orAbsent(want.Dispersion), orAbsent(want.Theta), orAbsent(want.AIC), want.NullDeviance}), 1e-7)
	}
}

func TestAnExactFitHasNoDispersionAndNoTests(t *testing.T) {
	table := countTable(400)
	for _, loss := range []solver.Loss{multipass.QuasiPoisson{}, multipass.Gamma{}, multipass.Tweedie{Power: 1.4}} {
		for _, formula := range []string{"exp(9 + 0.3 * x) ~ x", `I(100 + 150 * (g == "b")) ~ g`, "I(1 + 0 * over) ~ x", "exp(9 + 0.3 * x) ~ x | g"} {
			s := Fitted(t, solver.Spec{Formula: formula, Loss: loss}, table, solver.Options{Anova: true}).Summary()
			WantNote(t, s.Notes, note.ExactFit, "no tests")
			Near(t, formula, []float64{s.Dispersion, s.Coefficients[0].PValue, s.Anova[0].PValue, s.AIC, float64(len(s.Notes))}, []float64{0, Absent, Absent, Absent, 1}, 0)
		}
		nearly := Fitted(t, solver.Spec{Formula: "exp(9 + 0.3 * x + over / 1e10) ~ x", Loss: loss}, table, solver.Options{}).Summary()
		if !(nearly.Dispersion > 0) {
			t.Errorf("a close fit of the %v loss passes for an exact one", loss)
		}
	}
}

func TestAFamilyRefusesWhatIsOutOfItsRange(t *testing.T) {
	table := solver.Table{Numbers("x", 1, 2, 3, 4), Numbers("y", 1, 0, -1, 2)}
	for _, c := range []struct {
		loss solver.Loss
		kind solver.ErrorKind
		want string
	}{
		{multipass.Gamma{}, solver.BadValue, "row 1: "}, {multipass.Gamma{}, solver.BadValue, "must be positive"},
		{multipass.Tweedie{Power: 2}, solver.BadValue, "row 1: "}, {multipass.Tweedie{}, solver.BadValue, "row 2: "},
		{multipass.NegativeBinomial{}, solver.BadValue, "row 2: "}, {multipass.QuasiPoisson{}, solver.BadValue, "row 2: "},
		{multipass.Probit{}, solver.BadValue, "row 2: "},
		{multipass.Tweedie{Power: 3}, solver.BadSpec, "from 1 to 2"}, {multipass.Tweedie{Power: math.NaN()}, solver.BadSpec, "from 1 to 2"},
	} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ x", Loss: c.loss}, table, solver.Options{})
		WantError(t, err, c.kind, c.want)
	}
}

// orAbsent is for a statistic that only some families have.
func orAbsent(x float64) float64 {
	if math.IsNaN(x) {
		return Absent
	}
	return x
}

func TestCompleteSeparationUnderTwoEffectsIsNamed(t *testing.T) {
	table := append(countTable(40), Texts("h", Generate(40, func(i int) string { return fmt.Sprint(i % 3) })...))
	for _, loss := range []solver.Loss{multipass.Logistic{}, multipass.Probit{}} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: "I(x > 0) ~ x | g + h", Loss: loss}, table, solver.Options{})
		WantError(t, err, solver.NotConverged, "separation: ")
	}
}
