package formula_test

import (
	"testing"
	"time"

	"example.com/gramian/solver/formula"
)

func FuzzBrief(f *testing.F) {
	for _, c := range canonicalForms {
		f.Add(c[1])
	}
	f.Add("y ~ ns(day, knots=c(1.7e+09, 1.8e+09), Boundary.knots=c(0, 1e+300))")
	f.Add("y ~ s(`a b`, knots=c(1, 2, 3, 4, 5, 6)) + s(day, knots=c(,))")
	f.Fuzz(func(t *testing.T, text string) {
		brief := formula.Brief(text, []string{"day", "a b"}, time.UTC)
		parsed, err := formula.Parse(text, withData)
		if err != nil || parsed.String() != text {
			return
		}
		if formula.WithoutKnots(brief) != formula.WithoutKnots(text) {
			t.Fatalf("more than the knots of %q have changed, in %q", text, brief)
		}
	})
}

func TestBrief(t *testing.T) {
	tokyo := time.FixedZone("", 9*3600)
	for text, want := range map[string]string{
		"y ~ s(x, knots=c(1, 2, 3, 4)) + s(log(z), knots=c(1, 2, 3, 4, 5))":       "y ~ s(x, knots=c(1, 2, 3, 4)) + s(log(z), knots=c(1, ..., 5))",
		"y ~ ns(x, knots=c(1, 2, 3, 4, 5), Boundary.knots=c(0, 6))":               "y ~ ns(x, knots=c(1, 2, 3, 4, 5), Boundary.knots=c(0, 6))",
		"y ~ s(`a t`, knots=c(54000, 60000, 70000, 80000, 86400.25))":             "y ~ s(`a t`, knots=c(\"1970-01-02\", ..., \"1970-01-02T09:00:00.25+09:00\"))",
		"y ~ bs(t, knots=c(54000), degree=2, Boundary.knots=c(-32400, 1e+300)):x": `y ~ bs(t, knots=c("1970-01-02"), degree=2, Boundary.knots=c("1970-01-01", 1e+300)):x`,
		"y ~ ns(log(t), knots=c(1), Boundary.knots=c(0, 2))":                      "y ~ ns(log(t), knots=c(1), Boundary.knots=c(0, 2))",
	} {
		if got := formula.Brief(text, []string{"t", "a t"}, tokyo); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
