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
