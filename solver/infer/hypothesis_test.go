package infer_test

import (
	"math"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
)

func contrasts(expressions ...string) solver.Options {
	return solver.Options{Contrasts: Generate(len(expressions), func(i int) solver.Contrast { return solver.Contrast{Expression: expressions[i]} })}
}

func tests(hypotheses ...string) solver.Options {
	return solver.Options{Tests: []solver.Test{{Hypotheses: hypotheses}}}
}

func TestContrastsAsText(t *testing.T) {
	table := append(Panel(Seeded(1), 60), Numbers("a-b", Generate(60, func(i int) float64 { return float64(i % 7) })...))
	const formula = "y ~ x + g + I(z/v) + `a-b`"
	for text, want := range map[string]struct {
		name     string
		weights  map[string]float64
		constant float64
	}{
		"g[b] = g[c]":                {"g[b] = g[c]", map[string]float64{"g[b]": 1, "g[c]": -1}, 0},
		"gap = g[c] - 0.5*g[b]":      {"gap", map[string]float64{"g[c]": 1, "g[b]": -0.5}, 0},
		"C - B (net) = g[c] = g[b]":  {"C - B (net)", map[string]float64{"g[c]": 1, "g[b]": -1}, 0},
		"tenfold = 10 * x = 0":       {"tenfold", map[string]float64{"x": 10}, 0},
		"tenfold = 10 * x":           {"tenfold", map[string]float64{"x": 10}, 0},
		"gb = g[b] - x":              {"gb", map[string]float64{"g[b]": 1, "x": -1}, 0},
		"2 * x = (Intercept) + 1e-1": {"2 * x = (Intercept) + 1e-1", map[string]float64{"x": 2, "(Intercept)": -1}, -0.1},
		"3 = -(g[b] + g[c])/2":       {"3 = -(g[b] + g[c])/2", map[string]float64{"g[b]": 0.5, "g[c]": 0.5}, 3},
		"I(z / v) * 4 - `a-b`":       {"I(z / v) * 4 - `a-b`", map[string]float64{"I(z/v)": 4, "a-b": -1}, 0},
	} {
		o := contrasts(text)
		o.Contrasts = append(o.Contrasts, solver.Contrast{Name: "same", Weights: want.weights})
		got := Summary(t, formula, table, o).Contrasts
		Near(t, text, []float64{got[0].Estimate, got[0].StdError}, []float64{got[1].Estimate + want.constant, got[1].StdError}, 1e-13)
		if got[0].Name != want.name {
			t.Errorf("%s is named %q", text, got[0].Name)
		}
	}
	d, parts := Summed(t, solver.Spec{Formula: formula}, table)
	for text, mention := range map[string]string{
		"xx": `"xx"`, "x + vv = g[b]": `"vv"`, "gg[b] = g[c]": `"gg[b]"`, "g[d] = g[c]": `"g[d]"`, "g = x": `"g"`,
		"gb = x": `"gb"`, "gb = 0": `"gb"`, "gb = 2 * x + 1": `"gb"`, "G_b = x + g[c]": `"G_b"`, "g[T.b] = x": `"g[T.b]"`, "Intercpt = x + g[c]": `"Intercpt"`,
		"slope = x": "write 'slope = x = 0'", "xx = 2 * g[b]": `"xx"`, "xTRUE = g[b] + g[c]": `"xTRUE"`,
		"x * g[b]": "not linear", "x +": "missing", "(x": "never closed", "1 = 2": "no coefficient", "x/0": "finite",
	} {
		_, err := d.Solve(t.Context(), parts, contrasts(text))
		WantError(t, err, solver.BadOptions, mention)
	}
}

// The classical Wald test is the F test of the fit against the restricted one.
func TestJointTestsEqualNestedFits(t *testing.T) {
	table := Panel(Seeded(2), 90)
	for i := range 90 {
		Column(table, "z").Numbers[i] += 2000
	}
	for restricted, hypotheses := range map[string][]string{
		"y ~ x + v + poly(z, 3)":              {"g"},
		"y ~ x + v + g":                       {"poly(z,3)"},
		"y ~ x + I(1 * v)":                    {"poly(z, 3), `g[b]` = 0,g[c]"},
		"y ~ I(x + v) + poly(z, 3)":           {"x = v", "g[b]", "g[c] = 0", "g[b] = g[c]"},
		"I(y - v) ~ I(x + 2 * v) + g + z":     {"v = 2 * x + 1", "z^2", "z^3"},
		"y ~ 0 + x + v + poly(z, 3) + I(0*x)": {"(Intercept)", "g"},
	} {
		full, small := Summary(t, "y ~ x + v + g + poly(z, 3)", table, tests(hypotheses...)), Summary(t, restricted, table, solver.Options{})
		rss := func(s *solver.Summary) float64 { return s.Sigma * s.Sigma * s.ResidualDF }
		df, got := small.ResidualDF-full.ResidualDF, full.Tests[0]
		Near(t, restricted, []float64{float64(got.DF), got.FStatistic}, []float64{df, (rss(small) - rss(full)) / df / (full.Sigma * full.Sigma)}, 1e-8)
	}
	s := Summary(t, "y ~ x", table, tests("x = 1", "2 * x = 3"))
	WantNote(t, s.Notes, design.NoteNoTest, "contradict")
	WantNote(t, Summary(t, "y ~ x + I(2*x)", table, tests("I(2*x) = 1")).Notes, design.NoteNoTest, "aliased")
}

func TestRobustTestsAgreeWithTheSummary(t *testing.T) {
	o := solver.Options{Covariance: solver.Cluster, Tests: []solver.Test{{Hypotheses: []string{"x", "z"}}, {Hypotheses: []string{"x"}}}}
	s := Fitted(t, solver.Spec{Formula: "y ~ x + z", PartitionBy: "firm"}, Panel(Seeded(3), 90), o).Summary()
	x := s.Coefficients[1]
	Near(t, "tests", []float64{s.Tests[0].FStatistic, s.Tests[0].PValue, s.Tests[1].FStatistic, s.Tests[1].PValue},
		[]float64{s.FStatistic, s.FPValue, x.TValue * x.TValue, x.PValue}, 1e-10)
}

// Weights are relative, so scaling them all changes no interval.
func TestPredictionIntervalsUseTheRowsWeight(t *testing.T) {
	table := Panel(Seeded(4), 40)
	want := Must(Fitted(t, solver.Spec{Formula: "y ~ x"}, table, solver.Options{}).Predict(t.Context(), table, solver.PredictionInterval))
	weights := Column(table, "w").Numbers
	for i := range weights {
		weights[i] = 200
	}
	fit := Fitted(t, solver.Spec{Formula: "y ~ x", Weights: "w"}, table, solver.Options{})
	got := Must(fit.Predict(t.Context(), table, solver.PredictionInterval))
	Near(t, "upper ends", got.Upper, want.Upper, 1e-13)
	if len(got.Notes) > 0 {
		t.Errorf("got the notes %v", got.Notes)
	}
	WantNote(t, Must(fit.Predict(t.Context(), solver.Table{Column(table, "x")}, solver.PredictionInterval)).Notes, design.NoteUnitWeight, `"w"`)

	weights[0] = math.NaN()
	got = Must(fit.Predict(t.Context(), Take(table, []int{0, 1}), solver.PredictionInterval))
	Near(t, "without a weight", []float64{got.Values[0], got.Upper[0], got.Upper[1]}, []float64{want.Values[0], Absent, want.Upper[1]}, 1e-13)
	WantNote(t, got.Notes, design.NoteNoIntervals, "weight")
}

func TestOneRowGivesRidgeNoInterval(t *testing.T) {
	for _, formula := range []string{"y ~ x", "y ~ 0 + x"} {
		for _, y := range []float64{0, 5} {
			table := solver.Table{Numbers("x", 3), Numbers("y", y)}
			p := Must(Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{Ridge: 1}).Predict(t.Context(), table, solver.PredictionInterval))
			Near(t, formula, []float64{p.Lower[0], p.Upper[0]}, []float64{Absent, Absent}, 0)
			WantNote(t, p.Notes, design.NoteNoIntervals, "rows")
		}
	}
}

func FuzzHypothesis(f *testing.F) {
	for _, text := range []string{"gap = g[c] - 0.5*g[b]", "2 * x = (x:g[b] + 1)/3", "`x` == 1e3", "g", "g, x = 1", "g:x", "g[b]:I(x)", "ns(x, df=3)[1]", "i(g, x)"} {
		f.Add(text)
	}
	table := Panel(Seeded(1), 30)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ x * g"}, table))
	parts := Must(d.Sum(f.Context(), table))
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range []solver.Options{contrasts(text), tests(text)} {
			fit, err := d.Solve(t.Context(), parts, o)
			if err != nil {
				WantError(t, err, solver.BadOptions, "")
			} else if s := fit.Summary(); len(s.Contrasts)+len(s.Tests) != 1 {
				t.Errorf("%q was accepted and not answered", text)
			}
		}
	})
}

func TestTermsAndCoefficientsAreFoundAsTyped(t *testing.T) {
	table := append(Panel(Seeded(7), 200), Numbers("my x", Generate(200, func(i int) float64 { return float64(i % 17) })...))
	for _, c := range []struct {
		terms        string
		term         [2]string // as typed, and as summaries write it
		coefficients [2]string
	}{
		{"ns(z, df=3) + x", [2]string{"ns(z, df=3)", "ns(z)"}, [2]string{"ns(z,3)[2]", "ns(z)[2]"}},
		{"bs(z, df=4) + bs(z, df=4, degree=1):x", [2]string{"x:bs(z, degree=1, df=4)", "bs(z)#2:x"}, [2]string{"bs(z, df=4)[1]", "bs(z)[1]"}},
		{"ns(z, df=2, Boundary.knots=c(90, 130))", [2]string{"ns(z, df=2, Boundary.knots=c(90,130))", "ns(z)"}, [2]string{"ns(z, df=2)[2]", "ns(z)[2]"}},
		{"bs(z, knots=110) + x", [2]string{"bs(z, knots=110)", "bs(z)"}, [2]string{"bs(z, knots=c(110))[4]", "bs(z)[4]"}},
		{"ns(`my x`, df=3) * g", [2]string{"g:ns(`my x`, df=3)", "ns(my x):g"}, [2]string{"g[c]:ns(`my x`, df=3)[1]", "ns(my x)[1]:g[c]"}},
		{"g * firm", [2]string{"firm:g", "g:firm"}, [2]string{"firm[f2]:g[b]", "g[b]:firm[f2]"}},
		{"x * g * v", [2]string{"v : x : g", "x:g:v"}, [2]string{"g[b]:x - v:x", "x:g[b] - x:v"}},
		{"poly(scale(z), 3, raw=TRUE) * g", [2]string{"g:poly(scale(z), degree=3)", "scale(z):g"}, [2]string{"g[b]:scale(z)^2", "scale(z)^2:g[b]"}},
		{"C(g, Treatment('b')) * x", [2]string{"x:C(g, Treatment('b'))", "g:x"}, [2]string{"relevel(g, ref='b')[a]", "g[a]"}},
		{"i(g, x, ref='a') + I(v**2)", [2]string{"i(g, x, ref='a')", "g:x"}, [2]string{"I(v**2) + i(g, x, ref='a')[b]", "I(v^2) + g[b]:x"}},
		{"cut(z, c(100,105,110,120)) + scale(x)", [2]string{"cut(z, breaks=c(100,105,110,120))", "cut(z)"}, [2]string{"scale(x, center=TRUE)", "scale(x)"}},
	} {
		var o solver.Options
		for i := range 2 {
			o.Tests = append(o.Tests, solver.Test{Hypotheses: c.term[i : i+1]})
			o.Contrasts = append(o.Contrasts, solver.Contrast{Expression: c.coefficients[i]})
		}
		s := Summary(t, "y ~ "+c.terms, table, o)
		if s.Tests[0].FStatistic != s.Tests[1].FStatistic || s.Contrasts[0].Estimate != s.Contrasts[1].Estimate {
			t.Errorf("%s: got %v and %v", c.terms, s.Tests, s.Contrasts)
		}
		SameFit(t, Summary(t, "y ~ day + "+c.terms, table, solver.Options{Formula: "y ~ " + c.terms}), s, 1e-9)
	}
	byWeights := solver.Options{Contrasts: []solver.Contrast{{Name: "slope", Weights: map[string]float64{"g[b]:x": 1}}}}
	s := Summary(t, "y ~ x * g", table, byWeights)
	Near(t, "weights", []float64{s.Contrasts[0].Estimate}, Estimates(s)[4:5], 1e-14)
	SameFit(t, Summary(t, "y ~ poly(scale(z), 3)", table, solver.Options{Formula: "y ~ poly(scale(z), 2)"}), Summary(t, "y ~ poly(scale(z), 2)", table, solver.Options{}), 1e-9)
}

func TestAnotherTermIsNotTakenForTheModels(t *testing.T) {
	d, parts := Summed(t, solver.Spec{Formula: "y ~ bs(z, df=4) + x * g + poly(v, 2)"}, Panel(Seeded(7), 100))
	for _, typed := range []string{"bs(z, df=5)", "ns(z, df=4)", "bs(z, df=4, degree=2)", "bs(z, knots=101)", "bs(x, df=4)", "x:v", "factor(x)"} {
		for _, o := range []solver.Options{tests(typed), {Formula: "y ~ " + typed}} {
			_, err := d.Solve(t.Context(), parts, o)
			WantError(t, err, solver.BadOptions, "")
		}
	}
	for _, typed := range []string{"poly(v, 2)", "bs(z, df=4)", "g:x", "g^b", `C(g, ref="c")[b]`} {
		_, err := d.Solve(t.Context(), parts, contrasts(typed))
		WantError(t, err, solver.BadOptions, "not a coefficient")
	}
}
