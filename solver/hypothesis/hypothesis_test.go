package hypothesis_test

import (
	"math"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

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
		"exp(xx)": `"xx"`, "exp(x": "never closed", "exp()": "missing", "x^": "missing", "log(-1) * x": "finite", "exp(1)": "no coefficient", "tan(x)": `"tan(x)"`,
		"x" + strings.Repeat(" * x", 101): "more than 100", "x" + strings.Repeat("^x", 40): "too deeply",
		"x +": "missing", "(x": "never closed", "1 = 2": "no coefficient", "x/0": "finite",
	} {
		_, err := d.Solve(t.Context(), parts, contrasts(text))
		WantError(t, err, solver.BadOptions, mention)
	}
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

func TestACoefficientThatLooksLikeArithmeticIsTheCoefficient(t *testing.T) {
	table := Panel(Seeded(2), 80)
	const formula = "y ~ poly(x, 2) + exp(x) + z + log(z) + v + I(v^2) + log(z):w"
	s := Summary(t, formula, table, contrasts("x^2", "exp(x)", "log( z )", "w:log(z)", "(x)^2", "exp((x))", "exp(x)^2", "(x^2)^2", "log(2) * x", "odds = exp(v)"))
	b := Estimates(s)
	Near(t, "estimates", Each(s.Contrasts, func(c solver.Coefficient) float64 { return c.Estimate }),
		[]float64{b[2], b[3], b[5], b[8], b[1] * b[1], math.Exp(b[1]), b[3] * b[3], b[2] * b[2], math.Ln2 * b[1], math.Exp(b[6])}, 1e-14)
	if name := s.Contrasts[9].Name; name != "odds" {
		t.Errorf("the odds are named %q", name)
	}

	d, parts := Summed(t, solver.Spec{Formula: formula}, table)
	subModel := contrasts("log(z)")
	subModel.Formula = "y ~ z"
	for mention, o := range map[string]solver.Options{
		"write (v)^2": contrasts("-v / (2 * v^2)"), "write (x)^3": contrasts("x^3"), "not a coefficient": subModel, "not linear": tests("x * z"),
	} {
		_, err := d.Solve(t.Context(), parts, o)
		WantError(t, err, solver.BadOptions, mention)
	}
}

func TestAnUndefinedContrastIsAbsent(t *testing.T) {
	for text, cause := range map[string]string{
		"log(-x)": "no finite", "1 / (1 / (x - x))": "no finite", "sqrt(x - x)": "no finite", "exp(1000 * x)": "no finite", "(-x)^0.5": "no finite",
		"z / I(2 * x)": "aliased",
	} {
		s := Summary(t, "y ~ x + z + I(2 * x)", Panel(Seeded(2), 80), contrasts(text))
		Near(t, text, []float64{s.Contrasts[0].Estimate, s.Contrasts[0].StdError}, []float64{Absent, Absent}, 0)
		WantNote(t, s.Notes, note.NoContrast, cause)
	}
}

func FuzzHypothesis(f *testing.F) {
	for _, text := range []string{"gap = g[c] - 0.5*g[b]", "2 * x = (x:g[b] + 1)/3", "`x` == 1e3", "g", "g, x = 1", "g:x", "g[b]:I(x)", "ns(x, df=3)[1]", "i(g, x)",
		"x / g[b]", "lift = exp(x) - 1", "-x / (2 * x:g[b])", "plogis((Intercept) + x)^-2", "sqrt(log(x - 9))", "2^x^2 = abs(`x`)"} {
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
			} else if len(s.Contrasts) == 1 && !(math.Abs(s.Contrasts[0].Estimate) <= math.MaxFloat64) {
				WantNote(t, s.Notes, note.NoContrast, "")
			}
		}
	})
}
