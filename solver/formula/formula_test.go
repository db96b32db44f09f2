package formula_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

// withData has a few columns, and takes every input to be spread evenly over 0 to 100.
var withData = formula.Config{
	Columns: []string{"y", "x", "z", "body mass"},
	Quantiles: func(_ *formula.Expr, p []float64) ([]float64, error) {
		return formula.Quantiles([]float64{0, 100}, p)
	},
	DistinctQuantiles: func(_ *formula.Expr, k int) ([]float64, error) {
		return formula.EvenQuantiles(101, k, func(rank int) float64 { return float64(rank) }), nil
	},
	Moments: func(*formula.Expr) (*formula.Moments, error) {
		return &formula.Moments{Count: 3, Mean: 50, SumOfSquares: 5000}, nil
	},
}

func parse(t testing.TB, text string) *formula.Formula {
	t.Helper()
	f, err := formula.Parse(text, withData)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return f
}

func refusal(t *testing.T, text string, c formula.Config) *formula.Error {
	t.Helper()
	_, err := formula.Parse(text, c)
	e, ok := errors.AsType[*formula.Error](err)
	if !ok {
		t.Fatalf("%.80s: got %v, want an *Error", text, err)
	}
	return e
}

// labels writes the terms as R labels them.
func labels(f *formula.Formula) string {
	var terms []string
	for _, term := range f.Terms {
		var parts []string
		for _, v := range term {
			parts = append(parts, f.Variables[v].String())
		}
		terms = append(terms, strings.Join(parts, ":"))
	}
	return strings.Join(terms, " ")
}

// checkRoundTrip parses the canonical form, with no help from data.
func checkRoundTrip(t *testing.T, f *formula.Formula) {
	t.Helper()
	g, err := formula.Parse(f.String(), formula.Config{})
	if err != nil {
		t.Fatalf("%.200s: %v", f, err)
	}
	sameExpr := func(a, b *formula.Expr) bool {
		return a.String() == b.String() && slices.Equal(a.Columns(), b.Columns())
	}
	sameVariable := func(a, b *formula.Variable) bool {
		return a.String() == b.String() && a.ColumnName("2") == b.ColumnName("2") && sameExpr(a.Input, b.Input) &&
			a.Kind == b.Kind && a.Degree == b.Degree && a.Ref == b.Ref && reflect.DeepEqual(a.Basis, b.Basis) &&
			slices.Equal(a.Levels, b.Levels) && slices.Equal(a.Omit, b.Omit) && a.Indicators == b.Indicators
	}
	if f.String() != g.String() || !sameExpr(f.Response, g.Response) || f.Intercept != g.Intercept ||
		fmt.Sprint(f.Effects, f.Offsets, f.Endogenous, f.Instruments, f.Random) != fmt.Sprint(g.Effects, g.Offsets, g.Endogenous, g.Instruments, g.Random) ||
		!reflect.DeepEqual(f.Terms, g.Terms) || !slices.EqualFunc(f.Variables, g.Variables, sameVariable) {
		t.Fatalf("%.200s came back as %.200s: variables %v and %v", f, g, f.Variables, g.Variables)
	}
}

var canonicalForms = [][2]string{
	{"y~1", "y ~ 1"},
	{"y ~ -1", "y ~ 0"},
	{"y ~ x - 1", "y ~ 0 + x"},
	{"y ~ x - (z - 1)", "y ~ x"},
	{"\uFEFFy ~\r\n\tx\u00a0+ z\n", "y ~ x + z"},
	{"y ~ x + y", "y ~ x"},
	{"y ~ x + x:y", "y ~ x + y:x"},
	{"log(y) ~ log(y) + y", "log(y) ~ y"},
	{"(y-z)/2 ~ .", "(y - z)/2 ~ x + `body mass`"},
	{"y ~ .^2 - `body mass`:.", "y ~ x + z + x:z"},
	{"y ~ 0 + . | z", "y ~ x + `body mass` | z"},
	{"y ~ b:a + a + b", "y ~ b:a + a + b"},
	{"y ~ b - b + a + b", "y ~ 1 - b + a + b"},
	{"größe ~ Sepal.Length + .x + _id + 体重 + वज़न + `x`", "größe ~ Sepal.Length + .x + _id + 体重 + वज़न + x"},
	{"y ~ `2020` + `.` + `.5` + `a\\`b\\\\` + `\x1b\n`", "y ~ `2020` + `.` + `.5` + `a\\`b\\\\` + `\\x1b\\n`"},
	{"pi ~ log(`pi`)", "`pi` ~ log(`pi`)"},
	{"y ~ sin(2*pi*x)", "y ~ sin(2 * pi * x)"},
	{"y ~ I(x*0.30000000000000004)", "y ~ I(x * 0.30000000000000004)"},
	{"y ~ as.factor(g) + C(g) + factor(g)", "y ~ factor(g)"},
	{"y ~ C(g, ref='a\"b')", `y ~ C(g, ref="a\"b")`},
	{"y ~ C(g, ref=7.0) + C(h, ref=1e5) + C(i, ref=TRUE)", `y ~ C(g, ref="7") + C(h, ref="100000") + C(i, ref="1")`},
	{"y ~ C(g, ref=0.00001) + C(h, ref=-0.0) + C(i, ref=.5)", `y ~ C(g, ref="1e-05") + C(h, ref="0") + C(i, ref="0.5")`},
	{"y ~ C(id, ref=9007199254740993)", `y ~ C(id, ref="9007199254740993")`},
	{"y ~ poly(x, degree=2, raw=T) + poly(x,2) + poly(z)", "y ~ poly(x, 2) + poly(z, 1)"},
	{"y ~ fourier(t, k=2, 24*7)", "y ~ fourier(t, 168, 2)"},
	{"y ~ rbf(x, -1, 0.5)", "y ~ rbf(x, centers=c(-1), width=0.5)"},
	{"y ~ kmers(s, k=3):g", "y ~ kmers(s, 3):g"},
	{"y ~ bs(x, df=4, degree=3, intercept=FALSE)", "y ~ bs(x, knots=c(50), Boundary.knots=c(0, 100))"},
	{"y ~ bs(x, knots=c(), degree=2)", "y ~ bs(x, degree=2, Boundary.knots=c(0, 100))"},
	{`y ~ fourier(t, "365.25d", 2) + rbf(t, 0, '1h30m')`, `y ~ fourier(t, "365.25d", 2) + rbf(t, centers=c(0), width="1h30m")`},
	{"y>0 ~ (x>=5) + (!f) + x%%2 + (g %in% ['a','b']):z", `y > 0 ~ I(x >= 5) + I(!f) + I(x%%2) + I(g %in% c("a", "b")):z`},
	{"y ~ I(f==True|`TRUE`<-1&!x!=2) + log(TRUE)", "y ~ I(f == TRUE | `TRUE` < -1 & !x != 2) + log(`TRUE`)"},
	{"y ~ ifelse(no='lo', x>1, 'hi') + np.where(f, x, 0) + np.maximum(x, z)", `y ~ ifelse(x > 1, "hi", "lo") + ifelse(f, x, 0) + pmax(x, z)`},
	{"y ~ round(x, digits=0) + round(z, 1+1) + hour(t, 'Asia/Tokyo')", `y ~ round(x) + round(z, 2) + hour(t, tz="Asia/Tokyo")`},
	{"y ~ cut(x, c(10/2, Inf, -Inf), right=F)", "y ~ cut(x, c(-Inf, 5, Inf), right=FALSE)"},
	{"y ~ cut(x, c(0, 1, 2), c('a', 'b'), TRUE)", `y ~ cut(x, c(0, 1, 2), labels=c("a", "b"), include.lowest=TRUE)`},
	{"scale(y) ~ I(center(x)^2) + scale(z, scale=FALSE)", "scale(y) ~ I(center(x, center=50)^2) + scale(z, scale=FALSE)"},
	{"scale(y) ~ scale(center(x), TRUE, 2) + offset(z)", "scale(y, center=50, scale=50) ~ scale(center(x, center=50), scale=2) + offset(z)"},
	{"y ~ offset(log(z)) + x + offset(w)", "y ~ x + offset(log(z)) + offset(w)"},
	{"y ~ offset(z) - 1", "y ~ 0 + offset(z)"},
	{`y ~ (a+b)**2 + np.log(Q("body mass"))`, "y ~ a + b + log(`body mass`) + a:b"},
	{"y ~ a + (b + c) %in% a", "y ~ a + a:b + a:c"},
	{"y ~ C(g, Treatment(reference='b')) + relevel(factor(h), 'c') + C(k, Treatment)", `y ~ C(g, ref="b") + C(h, ref="c") + factor(k)`},
	{"y ~ factor(g, c(3, 1)) + relevel(C(h, levels=['b', 'a']), ref='a')", `y ~ factor(g, levels=c("3", "1")) + C(h, ref="a", levels=c("b", "a"))`},
	{"y ~ i(year, x, ref=2015) + i(t, ref=c(-1, -1000)) + i(g)", `y ~ i(year, ref="2015"):x + i(t, ref=c("-1", "-1000")) + i(g)`},
	{"y ~ . | factor(z) + a^b + b:a + z", "y ~ x + `body mass` | z + a^b"},
	{"y ~ . | z ~ x * w", "y ~ `body mass` | z ~ x + w + x:w"},
	{"y ~ 0 + x - b | f | p ~ a + b + a:x", "y ~ x | f | p ~ 1 - b + a + b + x:a"},
	{"y ~ ns(x, 3)", "y ~ ns(x, knots=c(33.33333333333333, 66.66666666666666), Boundary.knots=c(0, 100))"},
	{"y ~ (1 | g)", "y ~ 1 + (1 | g)"},
	{"y ~ (x | g) - 1 + z", "y ~ 0 + z + (1 + x | g)"},
	{"y ~ x + (1 || g) + (x - 1 | g) + ((0 + z || g))", "y ~ x + (1 | g) + (0 + x | g) + (0 + z || g)"},
	{"y ~ z + (1 + x * z | g) + (poly(x, 2) + C(f) || h)", "y ~ z + (1 + x + z + z:x | g) + (1 + poly(x, 2) + factor(f) || h)"},
	{"y ~ (x | a/b/factor(c)) + (1 | `d e`/(f:g))", "y ~ 1 + (1 + x | a) + (1 + x | a:b) + (1 + x | a:b:c) + (1 | `d e`) + (1 | `d e`:f:g)"},
	{"y ~ (1 | a/b) + (1 | b:a) + (x + z | g) + (z + x + 1 | g)", "y ~ 1 + (1 | a) + (1 | a:b) + (1 + x + z | g)"},
	{"y ~ . + (x | z)", "y ~ x + `body mass` + (1 + x | z)"},
	{"y ~ x - b + (a + b | g) | f | p ~ q", "y ~ x + (1 - b + a + b | g) | f | p ~ q"},
	{"y ~ x + 1 | g", "y ~ x | g"},
	{`y ~ s(x, k=3, bs="cr") + s(log(z), knots=c(4, 1, 2), k=3)`, "y ~ s(x, knots=c(0, 50, 100)) + s(log(z), knots=c(1, 2, 4))"},
	{"y ~ 0 + s(x, k=5) + x | g", "y ~ s(x, knots=c(0, 25, 50, 75, 100)) + x | g"},
}

func TestCanonicalForm(t *testing.T) {
	for _, c := range canonicalForms {
		f := parse(t, c[0])
		if f.String() != c[1] {
			t.Errorf("%q\n got %s\nwant %s", c[0], f, c[1])
		}
		checkRoundTrip(t, f)
	}
}

func TestKinds(t *testing.T) {
	f := parse(t, `y ~ x + I(x) + C(g, ref="b") + poly(log(x), 3) + kmers(s, 2) | firm`)
	for i, want := range []formula.Kind{formula.Bare, formula.Number, formula.Factor, formula.Poly, formula.Expansion} {
		if v := f.Variables[i]; v.Kind != want {
			t.Errorf("%s has kind %d, want %d", v, v.Kind, want)
		}
	}
	_, text := f.Variables[4].Basis.(basis.Text)
	if f.Variables[2].Ref != "b" || f.Variables[3].Degree != 3 || f.Variables[3].Input.String() != "log(x)" || !text || fmt.Sprint(f.Effects) != "[firm]" {
		t.Errorf("wrong details in %s", f)
	}
}

func TestColumnNames(t *testing.T) {
	for _, c := range []struct {
		model      string
		keys, want []string // one for each variable
	}{
		{"x + g + log(`body mass`) + `mass [g]`", []string{"", "b", "", ""}, []string{"x", "g[b]", "log(body mass)", "mass [g]"}},
		{`factor(year) + C(g, ref="b")`, []string{"2008", "a"}, []string{"year[2008]", "g[a]"}},
		{"poly(x, 2) + poly(z, 2) + poly(a+b, 2)", []string{"1", "2", "2"}, []string{"x", "z^2", "(a + b)^2"}},
		{"bs(x, df=4) + fourier(t, 24, 2) + kmers(s, 2)", []string{"1", "sin1", "AC"}, []string{"bs(x)[1]", "fourier(t, 24)[sin1]", "kmers(s)[AC]"}},
		{"poly(x, 2) + x:g", []string{"1", "", "b"}, []string{"x", "x", "g[b]"}},

		// Short names that would clash.
		{"rbf(x, 1, 1) + rbf(x, 1, 2)", []string{"1", "1"}, []string{"rbf(x)[1]", "rbf(x)#2[1]"}},
		{"kmers(s, 1) + kmers(s, 2)", []string{"A", "AC"}, []string{"kmers(s, 1)[A]", "kmers(s, 2)[AC]"}},
		{"x + poly(x, 2)", []string{"", "1"}, []string{"x", "poly(x, 2)[1]"}},
		{"g + factor(g)", []string{"b", "b"}, []string{"g[b]", "factor(g)[b]"}},
		{"`log(x)` + log(x)", []string{"", ""}, []string{"`log(x)`", "log(x)"}},
		{"`a:b` + a:b", []string{"", "", ""}, []string{"`a:b`", "a", "b"}},
		{"`x^2` + poly(x, 2) + `(Intercept)`", []string{"", "2", ""}, []string{"`x^2`", "x^2", "`(Intercept)`"}},
	} {
		var got []string
		for i, v := range parse(t, "y ~ "+c.model).Variables {
			got = append(got, v.ColumnName(c.keys[i]))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.model, got, c.want)
		}
	}
}

func TestUnusedListsColumnsThatWereOnlyRemoved(t *testing.T) {
	if got := parse(t, "y ~ . - yr - log(x) - y").Unused; !slices.Equal(got, []string{"yr"}) {
		t.Errorf("got %q", got)
	}
}

func TestQuantiles(t *testing.T) {
	got, err := formula.Quantiles([]float64{8, math.NaN(), 1, 4, 2, 2}, []float64{0, 0.125, 0.375, 0.875, 1})
	if want := []float64{1, 1.5, 2, 6, 8}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := formula.Quantiles([]float64{math.NaN()}, []float64{0}); err == nil {
		t.Error("no error without values")
	}
	if _, err := formula.Quantiles([]float64{1}, []float64{1.5}); err == nil {
		t.Error("no error for a probability above 1")
	}
}

func TestUnknownQuantilesLeaveTheCallAsWritten(t *testing.T) {
	var asked []string
	f, err := formula.Parse("y ~ ns(x, df=2) * g + ns(x, df=2):z + bs(z, df=4, Boundary.knots=c(-1, 9))", formula.Config{
		Quantiles: func(x *formula.Expr, p []float64) ([]float64, error) {
			if !slices.Equal(p, []float64{0, 0.5, 1}) {
				t.Errorf("asked for %v", p)
			}
			asked = append(asked, x.String())
			return nil, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"x", "z + 0 * sqrt(z - -1) + 0 * sqrt(9 - z)"}; !slices.Equal(asked, want) {
		t.Errorf("asked for %q, want %q", asked, want)
	}
	if !strings.HasPrefix(f.String(), "y ~ ns(x, df=2) + g") {
		t.Errorf("got %s", f)
	}
}

// awkwardRows gives every column the same values, and a type by its name.
type awkwardRows struct{}

var awkward = []float64{0, 1, -2.5, 1e300, math.NaN(), math.Inf(1)}

func (awkwardRows) Type(column string) formula.Type { return formula.Type(1 + column[0]%4) }
func (awkwardRows) Numbers(string) []float64        { return slices.Clone(awkward) }
func (awkwardRows) Keys(string) []string            { return []string{"0", "1", "a", "b", "", "é"} }

// checkEvaluation holds that every variable can be computed, as its canonical form is.
func checkEvaluation(t *testing.T, f *formula.Formula) {
	again := parse(t, f.String())
	for i, v := range f.Variables {
		_ = v.Check(awkwardRows{}.Type)
		keys := v.Input.Keys(len(awkward), awkwardRows{})
		if other := again.Variables[i].Input.Keys(len(awkward), awkwardRows{}); !slices.Equal(keys, other) {
			t.Fatalf("%s gives %q, and once written out %q", v, keys, other)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"2024-02-29", "2024-03-31 02:30", "2024-10-27t02:30:00.25", "0000-01-01T00:00:00+23:59"} {
		f.Add(text)
	}
	zone, err := formula.LoadZone("Europe/Paris")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		local, ok := formula.ParseTime(text, zone)
		utc, also := formula.ParseTime(text, time.UTC)
		if ok != also || ok && (local > utc || local < utc-7200) {
			t.Fatalf("%q is %f in Paris and %f in UTC", text, local, utc)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range canonicalForms {
		f.Add(c[0])
	}
	for _, c := range mistakes {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// A guard against runaway expansion, far above any honest time.
		defer time.AfterFunc(10*time.Second, func() { panic("still parsing " + text) }).Stop()
		parsed, err := formula.Parse(text, withData)
		if err == nil {
			checkRoundTrip(t, parsed)
			checkEvaluation(t, parsed)
			return
		}
		e, ok := errors.AsType[*formula.Error](err)
		if !ok || e.Position > utf8.RuneCountInString(text)+1 || e.Position < 1 && e.Limit == "" ||
			!utf8.ValidString(e.Message) || strings.ContainsAny(e.Message, "\x1b\n") {
			t.Fatalf("%q: bad error %#v", text, err)
		}
	})
}
