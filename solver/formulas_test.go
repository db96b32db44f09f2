package solver_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
)

// formulaCase is one answer from testdata/formulas.R.
type formulaCase struct {
	Formula          string
	Aliased, First   []int
	Estimate, Fitted []float64
	Sigma            float64
	Rows             int64
}

func readFormulaCases(t *testing.T) (table solver.Table, cases []formulaCase) {
	var file struct {
		Rows  map[string][]any
		Cases []formulaCase
	}
	if err := json.Unmarshal(Must(os.ReadFile("testdata/formulas.json")), &file); err != nil {
		t.Fatal(err)
	}
	for name, values := range file.Rows {
		c := solver.Column{Name: name}
		for row, value := range values {
			switch value := value.(type) {
			case bool:
				c.Booleans = append(c.Booleans, value)
			case string:
				c.Strings = append(c.Strings, value)
			case float64:
				c.Numbers = append(c.Numbers, value)
			default:
				c.Numbers, c.Missing = append(c.Numbers, 0), append(c.Missing, uint32(row))
			}
		}
		table = append(table, c)
	}
	return table, file.Cases
}

func TestFormulasMeanWhatTheyDoInR(t *testing.T) {
	table, cases := readFormulaCases(t)
	for _, want := range cases {
		t.Run(want.Formula, func(t *testing.T) {
			fit := Fitted(t, solver.Spec{Formula: want.Formula}, table, solver.Options{})
			s := fit.Summary()
			var estimated []float64
			for j, c := range s.Coefficients {
				if c.Aliased != slices.Contains(want.Aliased, j) {
					t.Fatalf("%s: aliased is %v, and R aliases %v", c.Name, c.Aliased, want.Aliased)
				}
				if !c.Aliased {
					estimated = append(estimated, c.Estimate)
				}
			}
			Near(t, "estimates", estimated, want.Estimate, 1e-8)
			Near(t, "sigma and rows", []float64{s.Sigma, float64(s.Rows)}, []float64{want.Sigma, float64(want.Rows)}, 1e-10)
			values := Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values
			Near(t, "predictions", Generate(len(want.First), func(i int) float64 { return values[want.First[i]] }), want.Fitted, 1e-9)
		})
	}
}

func TestNamesOfTypedTerms(t *testing.T) {
	table, _ := readFormulaCases(t)
	for model, want := range map[string]string{
		"0 + flag":                      "flag[false]|flag[true]",
		"x * flag":                      "x|flag|x:flag",
		"x:flag + (z > 5)":              "I(z > 5)|x:flag[false]|x:flag[true]",
		"scale(z) + factor(flag)":       "scale(z)|flag[1]",
		"cut(z, c(0, 2.5, 5, Inf))":     "cut(z)[(2.5,5]]|cut(z)[(5,Inf]]",
		"factor(g, levels='c')":         "g[a]|g[b]",
		"i(era, flag, ref=c(9, 10))":    "era[8]:flag|era[11]:flag",
		"0 + i(era, ref=9) + factor(h)": "era[8]|era[10]|era[11]|h[a]|h[b]",
	} {
		got := strings.Join(Names(Summary(t, "y ~ "+model, table, solver.Options{})), "|")
		if got = strings.TrimPrefix(got, "(Intercept)|"); got != want {
			t.Errorf("%s: got %s, want %s", model, got, want)
		}
	}

	ordered := solver.Spec{Formula: `y ~ g + C(h, ref="a")`, LevelOrders: map[string][]string{"g": {"c", "unseen", "b"}, "h": {"b", "a"}}}
	if got := Names(Fitted(t, ordered, table, solver.Options{}).Summary())[1:]; !slices.Equal(got, []string{"g[b]", "g[a]", "h[b]"}) {
		t.Errorf("with level orders: got %s", got)
	}
}

func TestAnOffsetFollowsItsRowIntoPartsAndResiduals(t *testing.T) {
	table := Panel(Seeded(1), 200)
	residuals := func(formula string) (residuals, fitted []float64) {
		d, parts := Summed(t, solver.Spec{Formula: formula, PartitionBy: "g"}, table)
		fits := Must(d.Solve(t.Context(), parts, solver.Options{})).Inner().Only()
		r := Must(Must(infer.Diagnose(d.Inner(), solver.Options{}, fits)).Add(t.Context(), table))
		return r.Residuals, r.Fitted
	}
	got, fitted := residuals("y ~ x + offset(z)")
	want, _ := residuals("I(y - z) ~ x")
	Near(t, "residuals", got, want, 1e-12)
	Near(t, "fitted plus residual", Generate(len(got), func(i int) float64 { return fitted[i] + got[i] }), Column(table, "y").Numbers, 1e-12)
}

func TestWhatTypedFormulasRefuse(t *testing.T) {
	table, _ := readFormulaCases(t)
	for _, c := range []struct{ model, subModel, says string }{
		{"y ~ cut(z, c(1, 5))", "", `cut(z, c(1, 5)) is undefined where column "z"`},
		{"y ~ x + offset(log(k))", "", "offset(log(k)) is undefined"},
		{"y ~ year(g)", "", "must be a datetime"},
		{"y ~ year(t) + I(t > '2024')", "", "compares a datetime with text"},
		{"y ~ x:ifelse(flag, other, TRUE)", "", "chooses between booleans"},
		{"y ~ I(scale(always)^2)", "", "never varies"},
		{"y ~ x + offset(z)", "y ~ x", "offsets"},
		{"y ~ x + flag", "y ~ 0 + flag", "a column for false"},
	} {
		err := func() error {
			d, parts, err := solver.SumAll(t.Context(), solver.Spec{Formula: c.model}, table, solver.Options{})
			if err != nil {
				return err
			}
			_, err = d.Solve(t.Context(), parts, solver.Options{Formula: c.subModel})
			return err
		}()
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want a mention of %s", c.model, err, c.says)
		}
	}
}
