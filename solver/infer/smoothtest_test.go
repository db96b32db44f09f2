package infer_test

import (
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/hypothesis"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

type smoothCase struct {
	spec solver.Spec
	want []float64
}

// readSmoothTests reads what testdata/smoothtests.R wrote.
func readSmoothTests() (table solver.Table, cases []smoothCase) {
	losses := map[string]design.Loss{"poisson": family.Poisson{}, "binomial": family.Logistic{}}
	for line := range strings.Lines(string(Must(os.ReadFile("testdata/smoothtests.tsv")))) {
		fields := strings.Split(line, "\t")
		texts := strings.Fields(fields[len(fields)-1])
		numbers := Generate(len(texts), func(i int) float64 { return Must(strconv.ParseFloat(texts[i], 64)) })
		if len(fields) == 2 {
			table = append(table, Numbers(fields[0], numbers...))
		} else {
			cases = append(cases, smoothCase{solver.Spec{Formula: fields[1], Loss: losses[fields[0]]}, numbers})
		}
	}
	return table, cases
}

func TestSmoothsAreTestedAsInMgcv(t *testing.T) {
	table, cases := readSmoothTests()
	for _, c := range cases {
		for i, got := range Fitted(t, c.spec, table, solver.Options{}).Summary().Smooths {
			want, what := c.want[3*i:], c.spec.Formula+": "+got.Term
			Near(t, what, []float64{got.ReferenceDF, got.FStatistic}, want[:2], 1e-4)
			if !(math.Abs(got.PValue-want[2]) < 2e-5+1e-4*want[2]) { // mgcv's are good to 2e-5
				t.Errorf("%s: p is %v, not %v", what, got.PValue, want[2])
			}
		}
	}
}

func TestATestThatNamesASmoothIsItsOwn(t *testing.T) {
	table, _ := readSmoothTests()
	s := Summary(t, "y ~ s(a) + s(b, k=5) + c", table, solver.Options{Tests: []hypothesis.Test{{Hypotheses: []string{"s(b)"}}, {Hypotheses: []string{"s(a)", "c"}}}})
	got, want := s.Tests[0], s.Smooths[1]
	Near(t, "s(b)", []float64{float64(got.DF), got.FStatistic, got.PValue}, []float64{math.Round(want.ReferenceDF), want.FStatistic, want.PValue}, 0)
	Near(t, "with another term", []float64{s.Tests[1].PValue}, []float64{Absent}, 0)
	WantNote(t, s.Notes, note.NoTest, "test it alone")
}

func TestASmoothBesideItsLineIsTestedForCurvature(t *testing.T) {
	table, _ := readSmoothTests()
	tested := func(formula string) []float64 {
		smooth := Summary(t, formula, table, solver.Options{}).Smooths[0]
		return []float64{smooth.ReferenceDF, smooth.PValue}
	}
	curved := tested("y ~ a + s(a)")
	Near(t, "with a slope added", tested("I(y + 9 * a) ~ a + s(a)"), curved, 1e-6)
	Near(t, "the degrees of freedom", curved[:1], []float64{tested("y ~ s(a)")[0] - 1}, 1e-6)
	if curved[1] > 0.01 {
		t.Errorf("a sine's curvature has a p-value of %v", curved[1])
	}
	Near(t, "a straight line", tested("c ~ a + s(a)"), []float64{0, 1}, 0)
}
