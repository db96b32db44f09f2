package formula_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

var mistakes = []struct {
	text     string
	position int
	mentions string
}{
	{"", 1, "y ~ x"},
	{"~ x", 1, "response"},
	{"y = x", 3, "needs ~"},
	{"y ~", 3, "ends here"},
	{"y ~ x +* 2", 8, `"*"`},
	{"größe ~ x ~ z", 11, "one ~"},
	{"y ~ body mass", 10, "backticks"},
	{"y ~ mass (g)", 5, "backticks"},
	{`y ~ "body mass"`, 5, "backticks"},
	{"y ~ “x”", 5, "ASCII"},
	{"y ~ x − z", 7, "ASCII"},
	{"y ~ x; z", 6, "unexpected character"},
	{"y ~ x, z", 6, "join terms"},
	{"y ~ (x + z", 5, "closing )"},
	{"y ~ x + z)", 10, "no ("},
	{"y ~ `x", 5, "closing `"},
	{"y ~ ``", 5, "empty"},
	{"y ~ `a\\q`", 7, "backslash"},
	{"y ~ `\xff`", 5, "UTF-8"},
	{"y ~ 2x", 5, "I(2 * x)"},
	{"y ~ I(x * 1e999)", 11, "too large"},
	{"y ~ x^2", 5, "I(x^2)"},
	{"y ~ z + log(x)^2", 9, "poly(x, 2)"},
	{"y ~ (x + 1)^2", 5, "I(x^2)"},
	{"y ~ (x + z)^0.5", 5, "whole number"},
	{"y ~ x * 2", 9, "I(x * 2)"},
	{"y ~ 1/x", 5, "I(1/x)"},
	{"y ~ x:-z", 5, "one side has none"},
	{"y ~ x**2", 5, "I(x^2)"},
	{"y ~ I(x %in% g)", 7, "takes a list"},
	{"y ~ I(x %in% c(1, 'a'))", 19, "one type"},
	{"y ~ z + x > 1", 5, "I(x > 5)"},
	{"y ~ I(1 < x < 2)", 7, "two sides"},
	{"y ~ I(x && z)", 9, "write &"},
	{"y ~ I(x + 1 == 'a')", 7, "text with a number"},
	{"y ~ I(g == '')", 12, "missing value"},
	{"y ~ log(ifelse(x, 'a', 'b'))", 9, "gives text"},
	{"y ~ ifelse(x, 1)", 5, "three arguments"},
	{"y ~ cut(x, 3)", 5, "breaks listed"},
	{"y ~ cut(x, c(1, 1))", 12, "twice"},
	{"y ~ cut(x, c(1, 2), c('a', 'b'))", 21, "each of the 1"},
	{"y ~ round(x, 0.5)", 5, "whole number"},
	{"y ~ scale(x, 1, 0)", 5, "cannot be 0"},
	{"y ~ hour(t, 'Mars')", 5, "IANA"},
	{"y ~ fourier(t, '7 days', 1)", 5, `"7d"`},
	{"y ~ mass [g]", 10, "backticks"},
	{"y ~ d$x", 6, "name alone"},
	{"y ~ splines::bs(x)", 12, "package"},
	{"y ~ x * offset(z)", 5, "interaction"},
	{"y ~ Log(x)", 5, "write log"},
	{"y ~ system(x)", 5, `"system(x)": unknown function`},
	{"y ~ log(x, 2)", 5, "log2"},
	{"y ~ sqrt()", 5, "one argument"},
	{"y ~ log(.)", 9, "name a column"},
	{"y ~ I(2)", 5, "no column"},
	{"y ~ log(pi)", 5, "`pi`"},
	{"y ~ pi + I(pi * x)", 12, "3.14"},
	{"y ~ log(poly(x, 2))", 9, "makes terms"},
	{"factor(y, ref=1) ~ x", 1, "response"},
	{"y ~ x * (1 | g)", 10, "added by itself"},
	{"y ~ (x + (1 | g))^2", 11, "added by itself"},
	{"y ~ x - (1 | g)", 10, "added by itself"},
	{"y ~ ((1 | a) | b)", 7, "added by itself"},
	{"y ~ x | f + (1 | g)", 14, "before any bar"},
	{"y ~ x | p ~ (1 | g)", 14, "before any bar"},
	{"y ~ (1 | a | b)", 6, "one bar"},
	{"y ~ (0 | g)", 6, "no coefficient"},
	{"y ~ (offset(x) | g)", 6, "offset"},
	{"y ~ (y | g)", 6, "response"},
	{"y ~ (1 | y)", 10, "response"},
	{"y ~ (s(x) | g)", 6, "ns(x, df=3) | g"},
	{"y ~ (1 | a + b)", 10, "(1 | a) + (1 | b)"},
	{"y ~ (1 | a/b*c)", 10, "(1 | a) + (1 | b)"},
	{"y ~ (1 | a/a)", 10, "twice"},
	{"y ~ (x > 1 | z > 1)", 6, "I(x > 5 | z > 5)"},
	{"y ~ (1 | g) + (x | g)", 16, "(0 + x | g)"},
	{"y ~ (x | a:b) + (x || b:a)", 18, "told apart"},
	{"y ~ x || g", 7, "parentheses"},
	{"y ~ I(a || b)", 7, "write |"},
	{`y ~ s(g, bs="re")`, 5, "(1 | g)"},
	{`y ~ s(x, bs="tp")`, 5, `bs="cr"`},
	{"y ~ s(x, by=f)", 5, "group_by"},
	{"y ~ s(x, fx=TRUE)", 5, "ns("},
	{"y ~ s(x, z)", 5, "one input"},
	{"y ~ te(x, z)", 5, "one input"},
	{"y ~ s(x, 5)", 5, "k=20"},
	{"y ~ s(x, k=2)", 5, "at least 3"},
	{"y ~ s(x, k=200)", 5, "k=101"},
	{"y ~ s(x, knots=c())", 5, "at least 3"},
	{"y ~ s(x, knots=c(1, 2, 2, 3))", 5, "differ"},
	{"y ~ s(x, k=4, knots=c(1, 2, 3))", 5, "leave k out"},
	{"y ~ f * s(x)", 9, "f * ns(x, df=4)"},
	{"y ~ 0 + s(x)", 9, "intercept"},
	{"y ~ z | p ~ s(x)", 13, "instrument"},
	{"y ~ s(x) + s(x, k=5)", 12, "earlier smooth"},
	{"y ~ x | a * b", 9, "names of columns"},
	{"y ~ x | a | b", 11, "parts of a formula"},
	{"y ~ x | p ~ z | a", 15, "parts of a formula"},
	{"y ~ x | x ~ z", 9, "each once"},
	{"y ~ x | p ~ 0 + z", 13, "without 0"},
	{"y ~ x | p ~ y", 13, "response"},
	{"y ~ x | y", 9, "response"},
	{"y ~ factor(x, levels=c(1, 1))", 22, "only once"},
	{"y ~ C(g, ref=b)", 14, "in quotes"},
	{`y ~ C(g, ref="")`, 14, "one level"},
	{"y ~ poly(x, 2, raw=FALSE)", 5, "raw=FALSE"},
	{"y ~ poly(x, 0)", 5, "whole number"},
	{"y ~ poly(x, z, 2)", 13, "constant"},
	{"y ~ poly(x, 2, TRUE, 1)", 5, "too many"},
	{"y ~ poly(degree=2, x)", 5, "first"},
	{"y ~ bs(x, df=4, df=5)", 5, "twice"},
	{"y ~ bs(x, dof=4)", 5, `"dof"`},
	{"y ~ bs(x, df=2)", 5, "at least 3"},
	{"y ~ bs(x, df=5, knots=1)", 5, "not both"},
	{"y ~ bs(x, knots=1:3)", 17, "c(1, 2, 3)"},
	{"y ~ bs(x, knots=200)", 5, "0 and 100"},
	{"y ~ bs(x, degree=1e9)", 5, "at most"},
	{"y ~ bs(x, intercept=1)", 5, "TRUE or FALSE"},
	{"y ~ ns(x, Boundary.knots=1)", 5, "two different"},
	{"y ~ ns(x, Boundary.knots=c(0, 1e-300))", 5, "rescale"},
	{"y ~ fourier(t, 24)", 5, "k is missing"},
	{"y ~ fourier(t, 0, 1)", 5, "above 0"},
	{"y ~ fourier(t, 1/0, 1)", 16, "finite"},
	{"y ~ rbf(x, c(1, 1), 2)", 5, "twice"},
	{"y ~ kmers(log(s), 2)", 5, "column of text"},
	{"y ~ kmers(s, 1e9)", 5, "at most"},
}

func TestMistakesAreExplained(t *testing.T) {
	for _, c := range mistakes {
		if e := refusal(t, c.text, withData); e.Position != c.position || !strings.Contains(e.Message, c.mentions) || e.Limit != "" {
			t.Errorf("%s: got %v\nwant position %d and a mention of %s", c.text, e, c.position, c.mentions)
		}
	}
}

func TestWhatTheDataCannotGive(t *testing.T) {
	answer := func(q ...float64) formula.Config {
		return formula.Config{Quantiles: func(*formula.Expr, []float64) ([]float64, error) { return q, nil }}
	}
	neither := basis.Factory{New: func(*basis.Call) (basis.Basis, error) { return 1, nil }}
	for _, c := range []struct {
		text, mentions string
		config         formula.Config
	}{
		{"y ~ .", "name the columns", formula.Config{}},
		{"y ~ .", "rename", formula.Config{Columns: []string{""}}},
		{"y ~ bs(x, df=5)", "knots=c(", formula.Config{}},
		{"y ~ I(scale(x)^2)", "center=10", formula.Config{}},
		{"y ~ ns(x, knots=5)", "Boundary.knots", formula.Config{}},
		{"y ~ bs(x)", "always 3", answer(3, 3)},
		{"y ~ ns(x, df=3)", "raise df", answer(0, 0, 0, 9)},
		{"y ~ bs(x)", "2 finite", answer(1)},
		{"y ~ f(x)", "neither", formula.Config{Bases: basis.Registry{"f": neither}}},
	} {
		if e := refusal(t, c.text, c.config); !strings.Contains(e.Message, c.mentions) {
			t.Errorf("%s: got %v, want a mention of %s", c.text, e, c.mentions)
		}
	}

	cause := errors.New("no rows")
	failing := formula.Config{Quantiles: func(*formula.Expr, []float64) ([]float64, error) { return nil, cause }}
	if e := refusal(t, "y ~ bs(x)", failing); !errors.Is(e, cause) {
		t.Errorf("%v does not wrap its cause", e)
	}
}

// join fills a pattern with 1 to n.
func join(pattern string, n int, operator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(pattern, i+1)
	}
	return strings.Join(parts, operator)
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLimitsRefuseCheaply(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	for _, c := range []struct{ model, limit string }{
		{"(" + join("x%d", 30, "+") + ")^30", formula.LimitTerms},
		{join("x%d", 100, "*"), formula.LimitTerms},
		{"(" + join("x%d", 2000, "+") + "):(" + join("z%d", 2000, "+") + ")", formula.LimitTerms},
		{strings.Repeat("("+join("x%d", 11, "+")+")^11+", 100) + "x", formula.LimitTerms},
		{join("x%d", 2048, "+"), formula.LimitColumns},
		{"poly(x, 1e9)", formula.LimitColumns},
		{"fourier(t, 24, 1e300)", formula.LimitColumns},
		{"ns(x, df=1e9)", formula.LimitColumns},
		{"s(x, k=1e9)", formula.LimitColumns},
		{join("(1 | g%d)", 5000, "+"), formula.LimitTerms},
		{"(1 | " + join("g%d", 20000, "/") + ")", formula.LimitDepth},
		{join("poly(x%d, 2000)", 200, ":"), formula.LimitColumns},
		{join("fourier(t, %d, 1000)", 5000, "+"), formula.LimitColumns},
		{strings.Repeat("(", 100_000), formula.LimitDepth},
		{strings.Repeat("-", 100_000) + "x", formula.LimitDepth},
		{strings.Repeat("log(", 50_000), formula.LimitDepth},
		{"I(x" + strings.Repeat("^x", 100_000) + ")", formula.LimitDepth},
		{strings.Repeat(long, 3), formula.LimitBytes},
		{long + ":(" + join("x%d", 10, "+") + ")", formula.LimitBytes},
		{"poly(" + long + ", 2000)", formula.LimitBytes},
	} {
		bytes := allocated(func() {
			if e := refusal(t, "y ~ "+c.model, withData); e.Limit != c.limit || e.Allowed == 0 {
				t.Errorf("%.40s: got %v (%s), want the limit %s", c.model, e, e.Limit, c.limit)
			}
		})
		if bytes > 100<<20 {
			t.Errorf("%.40s: allocated %d MiB in all", c.model, bytes>>20)
		}
	}
}

func TestFormulasJustWithinTheLimits(t *testing.T) {
	for model, terms := range map[string]int{
		join("a_rather_long_name_for_a_measurement_%d", 2047, " + "):      2047,
		"(" + join("x%d", 11, "+") + ")^1e9":                              2047,
		"(" + join("x%d", 63, "+") + ")^2":                                2016,
		"(" + join("x%d", 1000, "+") + ")/(" + join("z%d", 20, "+") + ")": 1020,
		"poly(x, 2047)": 1,
		strings.Repeat("(", 63) + "x" + strings.Repeat(")", 63): 1,
	} {
		f := parse(t, "y ~ "+model)
		if len(f.Terms) != terms {
			t.Errorf("%.40s: got %d terms, want %d", model, len(f.Terms), terms)
		}
		checkRoundTrip(t, f)
	}
}

func TestMemoryGrowsLinearly(t *testing.T) {
	cost := func(n int) uint64 {
		text := "y ~ " + join("x%d", n, " + ")
		return allocated(func() { checkRoundTrip(t, parse(t, text)) })
	}
	if small, large := cost(200), cost(2000); large > 20*small {
		t.Errorf("10 times the columns took %d times the memory", large/small)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{200, 2000} {
		text := "y ~ " + join("x%d", n, " + ")
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				parse(b, text)
			}
		})
	}
}
