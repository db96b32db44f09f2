package estimate_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

// instrumentAnswers is testdata/instruments.R's.
type instrumentAnswers struct {
	Numbers map[string][]float64
	G, Firm []string
	Cases   []struct {
		Formula, Covariance                        string
		Weighted                                   bool
		Estimates, StdErrors, PValues, FirstStages []float64
	}
	Order       []int
	NeweyWest   []float64
	CraggDonald float64
}

func readInstruments(t *testing.T) (answers instrumentAnswers, table solver.Table) {
	if err := json.Unmarshal(Must(os.ReadFile("testdata/instruments.json")), &answers); err != nil {
		t.Fatal(err)
	}
	table = solver.Table{Texts("g", answers.G...), Texts("firm", answers.Firm...)}
	for name, values := range answers.Numbers {
		table = append(table, Numbers(name, values...))
	}
	return answers, table
}

func TestInstrumentsAndNeweyWestAreFixests(t *testing.T) {
	answers, table := readInstruments(t)
	for seed, want := range answers.Cases {
		t.Run(want.Covariance+" "+want.Formula, func(t *testing.T) {
			spec := solver.Spec{Formula: want.Formula, PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 1}}
			if want.Weighted {
				spec.Weights = "w"
			}
			o := map[string]solver.Options{
				"HC1": {Covariance: solver.HC1}, "cluster": {Covariance: solver.Cluster}, "Newey-West": {Covariance: solver.NeweyWest, Lags: new(3)},
			}[want.Covariance]
			s := Fitted(t, spec, table, o).Summary()
			Near(t, "estimates", Estimates(s), want.Estimates, 1e-8)
			Near(t, "standard errors", StdErrors(s), want.StdErrors, 1e-7)
			Near(t, "p-values", Each(s.Coefficients, func(c solver.Coefficient) float64 { return c.PValue }), want.PValues, 1e-5)
			instrumented := len(s.FirstStages)+len(want.FirstStages) > 0
			if instrumented {
				Near(t, "first stages", FirstStages(s), want.FirstStages, 1e-7)
			}
			if o.Covariance == solver.HC1 {
				return
			}
			d, _ := Summed(t, spec, table)
			streamed := Must(d.Solve(t.Context(), InBatches(t, Seeded(seed), d, table), o)).Summary()
			SameFit(t, streamed, s, 1e-10, Undefined(spec, o)...)
			if instrumented {
				Near(t, "streamed first stages", FirstStages(streamed), FirstStages(s), 1e-10)
			}
		})
	}
}

func TestAnInstrumentedWindowEqualsAFreshFit(t *testing.T) {
	_, table := readInstruments(t)
	spec := solver.Spec{Formula: "y ~ 0 + g + poly(x, 2) | p ~ poly(z1, 2)", Time: solver.Time{Column: "day", Step: 1}}
	d, _ := Summed(t, spec, table)
	o := solver.Options{Covariance: solver.NeweyWest}
	want := Fitted(t, spec, Where(table, func(row int) bool { return Column(table, "day").Numbers[row] > 10 }), o)
	o.Window = 20
	got := Must(d.Solve(t.Context(), InBatches(t, Seeded(1), d, table), o))
	SameFit(t, got.Summary(), want.Summary(), 1e-7, AIC)

	// Predictions need no instrument, and use the term itself.
	w := Estimates(got.Summary())
	p := Must(got.Predict(t.Context(), solver.Table{Texts("g", "b"), Numbers("x", 50), Numbers("p", 9)}, solver.NoInterval))
	Near(t, "prediction", p.Values, []float64{floats.Dot(w, []float64{9, 0, 1, 0, 50, 2500})}, 1e-10)
}

func TestPoorInstrumentsAreNotedOrRefused(t *testing.T) {
	_, table := readInstruments(t)
	WantNote(t, Summary(t, "y ~ x | p ~ w", table, solver.Options{}).Notes, note.WeakInstruments, "weak for p")
	for _, formula := range []string{"y ~ x | p + q ~ z1", "y ~ x | p ~ I(2 * x)"} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: formula}, table, solver.Options{})
		WantError(t, err, solver.BadSpec, "cannot identify p")
	}
	for _, o := range []solver.Options{{Ridge: 1}, {Anova: true}, {Covariance: solver.HC3}} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ x | p ~ z1"}, table, o)
		WantError(t, err, solver.BadOptions, "instruments cannot be combined")
	}
	if s := Summary(t, "y ~ x | p ~ z1", table, solver.Options{}); !math.IsNaN(s.AIC) || len(s.Notes) > 0 {
		t.Errorf("got the AIC %v and the notes %v", s.AIC, s.Notes)
	}
}

// Moving the origin of a polynomial changes none of what is compared here.
func TestInstrumentsKeepTheCentres(t *testing.T) {
	_, table := readInstruments(t)
	day := Column(table, "day").Numbers
	at := func(origin float64) solver.Table {
		return append(slices.Clip(table), Numbers("t", Generate(len(day), func(i int) float64 { return origin + day[i] })...))
	}
	for _, formula := range []string{
		"y ~ g * poly(t, 2) | p ~ z1", "y ~ 0 + g + poly(t, 3) | p ~ z1", "y ~ g / poly(t, 2) | p ~ z1", "y ~ x * poly(t, 2) | firm | p ~ z1",
		"y ~ g | p ~ z1 + poly(t, 2) + g:poly(t, 2)", "y ~ poly(t, 2) | p + p:poly(t, 2) ~ z1 + z1:poly(t, 2)",
	} {
		for _, clusters := range [][]string{nil, {"firm"}} {
			spec := solver.Spec{Formula: formula, ClusterBy: clusters}
			answers := func(table solver.Table) []float64 {
				fit := Fitted(t, spec, table, solver.Options{})
				s := fit.Summary()
				values := Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values
				return append(values[:5], float64(s.Rank), s.Sigma, s.FStatistic, s.FirstStages[0].FStatistic, float64(s.FirstStages[0].DF))
			}
			Near(t, fmt.Sprint(formula, clusters), answers(at(1.7e9)), answers(at(-15)), 1e-5)
		}
	}
}

func TestInstrumentedPowersKeepTheirCentresBeforeTheirMargins(t *testing.T) {
	const n = 300
	rng := Seeded(3)
	table := Panel(rng, n)
	z := Generate(n, func(int) float64 { return float64(rng.IntN(2000)) })
	p := Generate(n, func(i int) float64 { return z[i] + float64(rng.IntN(100)) })
	at := func(origin float64) solver.Table {
		moved := func(x []float64) []float64 { return Generate(n, func(i int) float64 { return origin + x[i] }) }
		return append(slices.Clip(table), Numbers("t", moved(p)...), Numbers("u", moved(z)...))
	}
	for _, formula := range []string{
		"y ~ g | poly(t, 3) + poly(t, 3):g ~ poly(u, 3) + poly(u, 3):g", "y ~ x | poly(t, 3) + poly(t, 3):x ~ poly(u, 3) + poly(u, 3):x",
		"y ~ g | poly(t, 3):g ~ poly(u, 3):g", "y ~ 0 + g | poly(t, 3) ~ poly(u, 3)", "y ~ 0 + g | poly(t, 3):g ~ poly(u, 3):g",
	} {
		for _, covariance := range []solver.Covariance{solver.Classical, solver.HC1} {
			answers := func(table solver.Table) []float64 {
				fit := Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{Covariance: covariance})
				s := fit.Summary()
				predicted := Must(fit.Predict(t.Context(), table, solver.ConfidenceInterval))
				return slices.Concat(predicted.Values[:5], predicted.StdErrors[:5], []float64{float64(s.Rank), s.Sigma})
			}
			Near(t, fmt.Sprint(formula, covariance), answers(at(1.7e9)), answers(at(-1000)), 1e-7)
		}
	}
}

// Where p is constant, its product is a multiple of the indicator that follows it.
func TestAnInstrumentedProductMayAliasItsMargin(t *testing.T) {
	const n = 90
	rng := Seeded(4)
	b := Generate(n, func(i int) float64 { return float64(i % 2) })
	u := Generate(n, func(int) float64 { return rng.Float64() })
	p := Generate(n, func(i int) float64 { return 200 + (1-b[i])*(u[i]+rng.Float64()) })
	table := append(Panel(rng, n), Numbers("b", b...), Numbers("p", p...), Numbers("u", u...))
	got := Summary(t, "y ~ b | p + p:b ~ u + u:b", table, solver.Options{})
	SameFit(t, got, Summary(t, "y ~ b | p + I(p * b) ~ u + I(u * b)", table, solver.Options{}), 1e-6, "b", AIC)
}

// I() hides a column from the centring, so its fit is that of the plain columns.
func TestCentresChangeNoInstrumentedFit(t *testing.T) {
	_, table := readInstruments(t)
	for _, name := range []string{"x", "p", "z1"} {
		floats.AddConst(200, Column(table, name).Numbers)
	}
	for centred, plain := range map[string]string{
		"y ~ x | poly(p, 2) ~ poly(z1, 2)":      "y ~ x | p + I(p^2) ~ z1 + I(z1^2)",
		"y ~ x | p + p:x ~ z1 + z1:x":           "y ~ x | p + I(p * x) ~ z1 + I(z1 * x)",
		"y ~ 1 | x ~ z1 + z1:p":                 "y ~ 1 | x ~ z1 + I(z1 * p)",
		"y ~ x + x:p | p ~ z1 + z2":             "y ~ x + I(x * p) | p ~ z1 + z2",
		"y ~ 0 + x | p ~ z1":                    "y ~ 0 + I(1 * x) | I(1 * p) ~ I(1 * z1)",
		"y ~ x | p ~ z2 + z2:x + z2:z1 + z1:x ": "y ~ x | p ~ z2 + I(z2 * x) + I(z2 * z1) + I(z1 * x)",
	} {
		o := solver.Options{Covariance: solver.HC1}
		got, want := Summary(t, centred, table, o), Summary(t, plain, table, o)
		SameFit(t, got, want, 1e-6, AIC)
		Near(t, centred, FirstStages(got), FirstStages(want), 1e-6)
	}
}

func TestInstrumentsThatAreWeakOnlyTogether(t *testing.T) {
	answers, table := readInstruments(t)
	// The statistic is the same for any two independent combinations of p and q.
	p, q := Column(table, "p").Numbers, Column(table, "q").Numbers
	table = append(table, Numbers("r", Generate(len(p), func(i int) float64 { return p[i] + q[i]/10 })...))
	s := Summary(t, "y ~ x | p + r ~ z1 + w + day", table, solver.Options{})
	if !(floats.Min(FirstStages(s)) > 10) {
		t.Fatalf("the first stages are weak by themselves: %v", FirstStages(s))
	}
	WantNote(t, s.Notes, note.WeakInstruments, fmt.Sprintf("p and r: their Cragg-Donald statistic is %.3g,", answers.CraggDonald))

	// The first stages' residuals are exactly collinear here, as those of schooling and experience are.
	if s := Summary(t, "y ~ x | p + I(z2 - p) ~ z1 + z2", table, solver.Options{}); len(s.Notes) > 0 {
		t.Errorf("got the notes %v", s.Notes)
	}
}

func TestNeweyWestCountsTheStepsThatHaveRows(t *testing.T) {
	answers, table := readInstruments(t)
	table = Take(table, answers.Order)
	spec := solver.Spec{Formula: "y ~ x + p", Time: solver.Time{Column: "t", Step: 1}}
	for name, time := range map[string]func(int) float64{
		"days":     func(i int) float64 { return float64(i) },
		"months":   func(i int) float64 { return math.Floor(30.4 * float64(i)) },
		"weekdays": func(i int) float64 { return float64(i + i/5*2) },
	} {
		timed := append(slices.Clip(table), Numbers("t", Generate(RowCount(table), time)...))
		s := Fitted(t, spec, timed, solver.Options{Covariance: solver.NeweyWest}).Summary()
		Near(t, name, StdErrors(s), answers.NeweyWest, 1e-9)
		if s.Lags != 4 || s.ResidualDF != 147 || s.DriscollKraay {
			t.Errorf("%s: got %d lags, %v degrees of freedom and DriscollKraay %t", name, s.Lags, s.ResidualDF, s.DriscollKraay)
		}
	}
}
