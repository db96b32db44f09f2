package solver_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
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
	if err := json.Unmarshal(must(os.ReadFile("testdata/instruments.json")), &answers); err != nil {
		t.Fatal(err)
	}
	table = solver.Table{texts("g", answers.G...), texts("firm", answers.Firm...)}
	for name, values := range answers.Numbers {
		table = append(table, numbers(name, values...))
	}
	return answers, table
}

func firstStages(s *solver.Summary) []float64 {
	return generate(len(s.FirstStages), func(i int) float64 { return s.FirstStages[i].FStatistic })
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
			s := fitted(t, spec, table, o).Summary()
			near(t, "estimates", estimates(s), want.Estimates, 1e-8)
			near(t, "standard errors", stdErrors(s), want.StdErrors, 1e-7)
			near(t, "p-values", each(s.Coefficients, func(c solver.Coefficient) float64 { return c.PValue }), want.PValues, 1e-5)
			near(t, "first stages", firstStages(s), want.FirstStages, 1e-7)
			if o.Covariance == solver.HC1 {
				return
			}
			d, _ := summed(t, spec, table)
			streamed := must(d.Solve(t.Context(), inBatches(t, seeded(seed), d, table), o)).Summary()
			sameFit(t, streamed, s, 1e-10)
			near(t, "streamed first stages", firstStages(streamed), firstStages(s), 1e-10)
		})
	}
}

func TestAnInstrumentedWindowEqualsAFreshFit(t *testing.T) {
	_, table := readInstruments(t)
	spec := solver.Spec{Formula: "y ~ 0 + g + poly(x, 2) | p ~ poly(z1, 2)", Time: solver.Time{Column: "day", Step: 1}}
	d, _ := summed(t, spec, table)
	o := solver.Options{Covariance: solver.NeweyWest}
	want := fitted(t, spec, where(table, func(row int) bool { return column(table, "day").Numbers[row] > 10 }), o)
	o.Window = 20
	got := must(d.Solve(t.Context(), inBatches(t, seeded(1), d, table), o))
	sameFit(t, got.Summary(), want.Summary(), 1e-7)

	// Predictions need no instrument, and use the term itself.
	w := estimates(got.Summary())
	p := must(got.Predict(t.Context(), solver.Table{texts("g", "b"), numbers("x", 50), numbers("p", 9)}, solver.NoInterval))
	near(t, "prediction", p.Values, []float64{floats.Dot(w, []float64{9, 0, 1, 0, 50, 2500})}, 1e-10)
}

func TestPoorInstrumentsAreNotedOrRefused(t *testing.T) {
	_, table := readInstruments(t)
	wantNote(t, summary(t, "y ~ x | p ~ w", table, solver.Options{}).Notes, design.NoteWeakInstruments, "weak for p")
	for _, formula := range []string{"y ~ x | p + q ~ z1", "y ~ x | p ~ I(2 * x)"} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: formula}, table, solver.Options{})
		wantError(t, err, solver.BadSpec, "cannot identify p")
	}
	for _, o := range []solver.Options{{Ridge: 1}, {Anova: true}, {Covariance: solver.HC3}} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ x | p ~ z1"}, table, o)
		wantError(t, err, solver.BadOptions, "instruments cannot be combined")
	}
	if s := summary(t, "y ~ x | p ~ z1", table, solver.Options{}); !math.IsNaN(s.AIC) || len(s.Notes) > 0 {
		t.Errorf("got the AIC %v and the notes %v", s.AIC, s.Notes)
	}
}

// Moving the origin of a polynomial changes none of what is compared here.
func TestInstrumentsKeepTheCentres(t *testing.T) {
	_, table := readInstruments(t)
	day := column(table, "day").Numbers
	at := func(origin float64) solver.Table {
		return append(slices.Clip(table), numbers("t", generate(len(day), func(i int) float64 { return origin + day[i] })...))
	}
	for _, formula := range []string{
		"y ~ g * poly(t, 2) | p ~ z1", "y ~ 0 + g + poly(t, 3) | p ~ z1", "y ~ g / poly(t, 2) | p ~ z1", "y ~ x * poly(t, 2) | firm | p ~ z1",
		"y ~ g | p ~ z1 + poly(t, 2) + g:poly(t, 2)", "y ~ poly(t, 2) | p + p:poly(t, 2) ~ z1 + z1:poly(t, 2)",
	} {
		for _, clusters := range [][]string{nil, {"firm"}} {
			spec := solver.Spec{Formula: formula, ClusterBy: clusters}
			answers := func(table solver.Table) []float64 {
				fit := fitted(t, spec, table, solver.Options{})
				s := fit.Summary()
				values := must(fit.Predict(t.Context(), table, solver.NoInterval)).Values
				return append(values[:5], float64(s.Rank), s.Sigma, s.FStatistic, s.FirstStages[0].FStatistic, float64(s.FirstStages[0].DF))
			}
			near(t, fmt.Sprint(formula, clusters), answers(at(1.7e9)), answers(at(-15)), 1e-5)
		}
	}
}

func TestInstrumentedPowersKeepTheirCentresBeforeTheirMargins(t *testing.T) {
	const n = 300
	rng := seeded(3)
	table := panel(rng, n)
	z := generate(n, func(int) float64 { return float64(rng.IntN(2000)) })
	p := generate(n, func(i int) float64 { return z[i] + float64(rng.IntN(100)) })
	at := func(origin float64) solver.Table {
		moved := func(x []float64) []float64 { return generate(n, func(i int) float64 { return origin + x[i] }) }
		return append(slices.Clip(table), numbers("t", moved(p)...), numbers("u", moved(z)...))
	}
	for _, formula := range []string{
		"y ~ g | poly(t, 3) + poly(t, 3):g ~ poly(u, 3) + poly(u, 3):g", "y ~ x | poly(t, 3) + poly(t, 3):x ~ poly(u, 3) + poly(u, 3):x",
		"y ~ g | poly(t, 3):g ~ poly(u, 3):g", "y ~ 0 + g | poly(t, 3) ~ poly(u, 3)", "y ~ 0 + g | poly(t, 3):g ~ poly(u, 3):g",
	} {
		for _, covariance := range []solver.Covariance{solver.Classical, solver.HC1} {
			answers := func(table solver.Table) []float64 {
				fit := fitted(t, solver.Spec{Formula: formula}, table, solver.Options{Covariance: covariance})
				s := fit.Summary()
				predicted := must(fit.Predict(t.Context(), table, solver.ConfidenceInterval))
				return slices.Concat(predicted.Values[:5], predicted.StdErrors[:5], []float64{float64(s.Rank), s.Sigma})
			}
			near(t, fmt.Sprint(formula, covariance), answers(at(1.7e9)), answers(at(-1000)), 1e-7)
		}
	}
}

// Where p is constant, its product is a multiple of the indicator that follows it.
func TestAnInstrumentedProductMayAliasItsMargin(t *testing.T) {
	const n = 90
	rng := seeded(4)
	b := generate(n, func(i int) float64 { return float64(i % 2) })
	u := generate(n, func(int) float64 { return rng.Float64() })
	p := generate(n, func(i int) float64 { return 200 + (1-b[i])*(u[i]+rng.Float64()) })
	table := append(panel(rng, n), numbers("b", b...), numbers("p", p...), numbers("u", u...))
	got := summary(t, "y ~ b | p + p:b ~ u + u:b", table, solver.Options{})
	sameFit(t, got, summary(t, "y ~ b | p + I(p * b) ~ u + I(u * b)", table, solver.Options{}), 1e-6)
}

// I() hides a column from the centring, so its fit is that of the plain columns.
func TestCentresChangeNoInstrumentedFit(t *testing.T) {
	_, table := readInstruments(t)
	for _, name := range []string{"x", "p", "z1"} {
		floats.AddConst(200, column(table, name).Numbers)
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
		got, want := summary(t, centred, table, o), summary(t, plain, table, o)
		sameFit(t, got, want, 1e-6)
		near(t, centred, firstStages(got), firstStages(want), 1e-6)
	}
}

func TestInstrumentsThatAreWeakOnlyTogether(t *testing.T) {
	answers, table := readInstruments(t)
	// The statistic is the same for any two independent combinations of p and q.
	p, q := column(table, "p").Numbers, column(table, "q").Numbers
	table = append(table, numbers("r", generate(len(p), func(i int) float64 { return p[i] + q[i]/10 })...))
	s := summary(t, "y ~ x | p + r ~ z1 + w + day", table, solver.Options{})
	if !(floats.Min(firstStages(s)) > 10) {
		t.Fatalf("the first stages are weak by themselves: %v", firstStages(s))
	}
	wantNote(t, s.Notes, design.NoteWeakInstruments, fmt.Sprintf("p and r: their Cragg-Donald statistic is %.3g,", answers.CraggDonald))

	// The first stages' residuals are exactly collinear here, as those of schooling and experience are.
	if s := summary(t, "y ~ x | p + I(z2 - p) ~ z1 + z2", table, solver.Options{}); len(s.Notes) > 0 {
		t.Errorf("got the notes %v", s.Notes)
	}
}
