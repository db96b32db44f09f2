package solver_test

import (
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
)

// effectsOf returns the first estimate of each level, under fixest's name for it.
func effectsOf(t *testing.T, fit *solver.Fit, name string) map[string]float64 {
	t.Helper()
	list, effects := Must(fit.ListEffects(name)), map[string]float64{}
	for i := range list.Levels {
		level := list.At(i)
		if at := list.Search(level.Level...); at != i {
			t.Fatalf("level %d, %v, is found at %d", i, level.Level, at)
		}
		effects[strings.Join(level.Level, "_")] = level.Estimates[0]
	}
	return effects
}

func sameEffects(t *testing.T, got, want map[string]float64, tolerance float64) {
	t.Helper()
	alike := func(a, b float64) bool { return a == b || math.Abs(a-b) <= tolerance || math.IsNaN(a) && math.IsNaN(b) }
	if !maps.EqualFunc(got, want, alike) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestAbsorbedEffectsAreFixests(t *testing.T) {
	var file struct {
		Rows  map[string]json.RawMessage
		Cases []struct {
			Formula, Family string
			Weighted        bool
			Effects         []map[string]float64
		}
	}
	Must(0, json.Unmarshal(Must(os.ReadFile("testdata/fixef.json")), &file))
	table := tableOf(t, file.Rows)
	losses := map[string]solver.Loss{"poisson": family.Poisson{}, "binomial": family.Logistic{}}
	for _, want := range file.Cases {
		t.Run(want.Formula, func(t *testing.T) {
			for _, partitionBy := range []string{"", "firm"} {
				spec := solver.Spec{Formula: want.Formula, Loss: losses[want.Family], PartitionBy: partitionBy}
				if want.Weighted {
					spec.Weights = "w"
				}
				fit := Fitted(t, spec, table, solver.Options{})
				for k, effects := range want.Effects {
					sameEffects(t, effectsOf(t, fit, fit.Summary().Effects[k].Name), effects, 1e-6)
				}
			}
		})
	}
}

func TestAPredictionIsTheSlopesAndTheEffects(t *testing.T) {
	table := Careers(Seeded(4), 600, 30, 5, 2, 0.3)
	for _, c := range []struct {
		formula string
		loss    solver.Loss
		options solver.Options
	}{
		{formula: "y ~ x + z | firm"},
		{formula: "y ~ x + z | firm", options: solver.Options{Ridge: 3}},
		{formula: "y ~ x + z | firm + worker", options: solver.Options{Lasso: 0.1}},
		{formula: "y ~ x + z | worker + firm", options: solver.Options{Formula: "y ~ z | worker + firm"}},
		{formula: "y ~ age + x | worker + firm + year"}, // age is aliased
		{formula: "y ~ age * x | worker + year"},
		{formula: "y ~ x + z | worker + firm", loss: family.Huber{K: 1.345}},
		{formula: "w ~ x + z | firm + year", loss: family.Gamma{}},
		{formula: "count ~ x + z | worker", loss: family.Poisson{}, options: solver.Options{Ridge: 2}},
	} {
		t.Run(c.formula, func(t *testing.T) {
			fit := Fitted(t, solver.Spec{Formula: c.formula, Loss: c.loss, PartitionBy: "firm"}, table, c.options)
			summary, sums := fit.Summary(), make([]float64, RowCount(table))
			for _, slope := range slices.DeleteFunc(summary.Coefficients, func(c solver.Coefficient) bool { return c.Aliased }) {
				for row := range sums {
					product := slope.Estimate
					for name := range strings.SplitSeq(slope.Name, ":") {
						product *= Column(table, name).Numbers[row]
					}
					sums[row] += product
				}
			}
			for _, effect := range summary.Effects {
				effects := effectsOf(t, fit, effect.Name)
				for row, level := range Column(table, effect.Name).Numbers {
					sums[row] += effects[strconv.Itoa(int(level))]
				}
			}
			for row, want := range Must(fit.PredictLink(t.Context(), table, solver.NoInterval)).Values {
				if !(math.Abs(sums[row]-want) < 1e-7) {
					t.Fatalf("row %d adds up to %v, and is predicted at %v", row, sums[row], want)
				}
			}
		})
	}
}

func TestSeparatedLevelsHaveNoFiniteEffect(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	// Firm d has rows only in the years in which all firms answer alike.
	table := solver.Table{
		Texts("firm", "a", "a", "b", "b", "b", "c", "c", "d", "d", "b", "b"),
		Texts("year", "2", "2", "2", "2", "2", "2", "2", "1", "3", "1", "3"),
		Numbers("y", 0, 0, 0, 1, 1, 1, 1, 0, 1, 0, 1),
	}
	fit := Fitted(t, solver.Spec{Formula: "y ~ 1 | firm + year", Loss: family.Logistic{}}, table, solver.Options{})
	sameEffects(t, effectsOf(t, fit, "firm"), map[string]float64{"a": -inf, "b": math.Ln2, "c": inf, "d": nan}, 1e-8)
	sameEffects(t, effectsOf(t, fit, "year"), map[string]float64{"1": -inf, "2": 0, "3": inf}, 1e-8)

	// Only firm b has x, and no count where x is 2. So the slope falls for ever, and b's effect rises to match.
	table = solver.Table{Texts("firm", "a", "a", "b", "b", "b"), Numbers("x", 0, 0, 1, 1, 2), Numbers("y", 1, 3, 2, 5, 0)}
	fit = Fitted(t, solver.Spec{Formula: "y ~ x | firm", Loss: family.Poisson{}}, table, solver.Options{})
	sameEffects(t, effectsOf(t, fit, ""), map[string]float64{"a": math.Ln2, "b": nan}, 1e-8)
}

func TestAnUnknownFactorListsThoseThereAre(t *testing.T) {
	table := Panel(Seeded(1), 60)
	two := Fitted(t, solver.Spec{Formula: "y ~ x | firm + g^day"}, table, solver.Options{})
	for _, name := range []string{"", "g"} {
		_, err := two.ListEffects(name)
		WantError(t, err, solver.BadOptions, "firm and g^day")
	}
	_, err := Fitted(t, solver.Spec{Formula: "y ~ x + firm"}, table, solver.Options{}).ListEffects("firm")
	WantError(t, err, solver.BadOptions, "among the coefficients")
}

// tableOf reads columns of numbers or text.
func tableOf(t *testing.T, columns map[string]json.RawMessage) (table solver.Table) {
	for name, values := range columns {
		c := solver.Column{Name: name}
		if json.Unmarshal(values, &c.Numbers) != nil {
			c.Numbers = nil
			if err := json.Unmarshal(values, &c.Strings); err != nil {
				t.Fatal(err)
			}
		}
		table = append(table, c)
	}
	return table
}
