package formula_test

import (
	"math"
	"strings"
	"testing"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
)

func TestASmoothWaitsForItsKnots(t *testing.T) {
	const text = "y ~ s(x) + s(z, k=20)"
	if f, err := formula.Parse(text, formula.Config{}.Unresolved()); err != nil || !f.Unresolved || f.String() != text {
		t.Errorf("got %v, %v", f, err)
	}
	plain := formula.Config{Quantiles: withData.Quantiles}
	if e := refusal(t, text, plain); !strings.Contains(e.Message, "knots=") {
		t.Errorf("with plain quantiles: %v", e)
	}
}

func TestASmoothIsFoundWithOrWithoutItsSize(t *testing.T) {
	model := parse(t, "y ~ z + s(x, k=5)")
	for name, want := range map[string]bool{
		"s(x)": true, `s(x, k = 5, bs = "cr")`: true, "s(x, knots=c(0, 25, 50, 75, 100))": true,
		"s(x, k=10)": false, "s(x, knots=c(0, 1, 2, 3, 4))": false, "s(z)": false, "ns(x, df=4)": false,
	} {
		if match, found := model.Find(name, formula.Config{}); found != want || found && (match.Term != 1 || !match.Whole) {
			t.Errorf("%s: got %v, %v", name, match, found)
		}
		sub, err := formula.Parse("y ~ "+name, formula.Config{}.Unresolved())
		if err != nil {
			t.Fatal(err)
		}
		if sub.ResolveFrom(model); (sub.Variables[0].String() == model.Variables[1].String()) != want {
			t.Errorf("%s became %s", name, sub)
		}
	}
}

func TestOwnBasisNamedSIsNoSmooth(t *testing.T) {
	f, err := formula.Parse("y ~ 0 + s(x):te(z)", formula.Config{Bases: basis.Registry{"s": basis.Func(math.Sinh), "te": basis.Func(math.Cosh)}})
	if err != nil || f.Variables[0].IsSmooth() {
		t.Errorf("got %v, %v", f, err)
	}
}
