package solver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

const ageSmooth = "s(age, knots=c(0.5, 1.5, 2, 3, 4, 6, 12))"

func pupils(t *testing.T, more ...func(solver.Table) solver.Column) solver.Table {
	table := readMixed(t)[0].table()
	for _, derive := range more {
		table = append(table, derive(table))
	}
	return table
}

func derived(name string, value func(at func(column string) float64, row int) float64) func(solver.Table) solver.Column {
	return func(table solver.Table) solver.Column {
		return Numbers(name, Generate(RowCount(table), func(row int) float64 {
			return value(func(column string) float64 { return Column(table, column).Numbers[row] }, row)
		})...)
	}
}

var day = derived("day", func(_ func(string) float64, row int) float64 { return float64(row % 5) })

// mixedFindings are what two ways of writing one model must share.
func mixedFindings(t *testing.T, spec solver.Spec, rows, asked solver.Table, o solver.Options) (found []float64) {
	t.Helper()
	fit := Fitted(t, spec, rows, o)
	s := fit.Summary()
	for _, term := range s.RandomEffects {
		found = append(found, term.StdDevs[len(term.StdDevs)-1])
	}
	for _, smooth := range s.Smooths {
		found = append(found, smooth.EDF)
	}
	x := s.Coefficients[slices.Index(Names(s), "x")]
	predicted := Must(fit.Predict(t.Context(), Take(asked, []int{0, 1, 2}), solver.ConfidenceInterval))
	return slices.Concat(found, []float64{x.Estimate, x.StdError}, predicted.Values, predicted.StdErrors)
}

func TestMixedModelsCombineWithOtherFeatures(t *testing.T) {
	table := pupils(t, day,
		derived("times", func(_ func(string) float64, row int) float64 { return float64(1 + row%3) }),
		derived("twice", func(at func(string) float64, _ int) float64 { return 2 * at("x") }),
		derived("none", func(func(string) float64, int) float64 { return 0 }),
		derived("rare", func(at func(string) float64, row int) float64 { return (1 - at("yes")) * float64(min(row/240, 1)) }),
	)
	var repeats []int
	for row, times := range Column(table, "times").Numbers {
		repeats = append(repeats, slices.Repeat([]int{row}, int(times))...)
	}
	where := func(column string, keep func(float64) bool) solver.Table {
		return Where(table, func(row int) bool { return keep(Column(table, column).Numbers[row]) })
	}
	const terms = " ~ x + " + ageSmooth + " + (x | school) + (1 | marker)"
	days, logistic, poisson := solver.Time{Column: "day", Step: 1}, family.Logistic{}, family.Poisson{}
	type fit struct {
		solver.Spec
		solver.Options
		rows solver.Table
	}
	plain, yes := fit{Spec: solver.Spec{Formula: "y" + terms}}, solver.Spec{Formula: "yes" + terms, Loss: logistic}
	for name, pair := range map[string][2]fit{
		"frequencies":          {{Spec: solver.Spec{Formula: "y" + terms, Weights: "times", FrequencyWeights: true}}, {Spec: plain.Spec, rows: Take(table, repeats)}},
		"logistic frequencies": {{Spec: solver.Spec{Formula: "yes" + terms, Loss: logistic, Weights: "times", FrequencyWeights: true}}, {Spec: yes, rows: Take(table, repeats)}},
		"trials":               {{Spec: solver.Spec{Formula: "cbind(yes * times, (1 - yes) * times)" + terms, Loss: logistic}}, {Spec: yes, rows: Take(table, repeats)}},
		"other labels":         {{Spec: solver.Spec{Formula: "y" + terms, PartitionBy: "f"}}, plain},
		"its own labels":       {{Spec: solver.Spec{Formula: "y ~ x + (x | school)", PartitionBy: "school"}}, {Spec: solver.Spec{Formula: "y ~ x + (x | school)"}}},
		"window": {
			{Spec: solver.Spec{Formula: "y" + terms, Time: days}, Options: solver.Options{Window: 3}},
			{Spec: plain.Spec, rows: where("day", func(day float64) bool { return day >= 2 })},
		},
		"slow decay": {{Spec: solver.Spec{Formula: "y" + terms, Time: days}, Options: solver.Options{HalfLife: 1e9}}, plain},
		"decay by passes": {
			{Spec: solver.Spec{Formula: "y" + terms, Time: days}, Options: solver.Options{HalfLife: 2}},
			{Spec: solver.Spec{Formula: "y" + terms, Time: days, PartitionBy: "f"}, Options: solver.Options{HalfLife: 2}},
		},
		"sub-model": {{Spec: solver.Spec{Formula: "y" + terms + " + f + (1 | room)"}, Options: solver.Options{Formula: "y" + terms}}, plain},
		"random term of the labels": {
			{Spec: solver.Spec{Formula: "y ~ x", PartitionBy: "school"}, Options: solver.Options{Formula: "y ~ x + (x | school)"}},
			{Spec: solver.Spec{Formula: "y ~ x + (x | school)"}},
		},
		"aliased column":     {{Spec: solver.Spec{Formula: "y" + terms + " + twice"}}, plain},
		"offset of 0":        {{Spec: solver.Spec{Formula: "yes" + terms + " + offset(none)", Loss: logistic}}, {Spec: yes}},
		"separated rows":     {{Spec: solver.Spec{Formula: "yes" + terms + " + rare", Loss: logistic}}, {Spec: yes, rows: where("rare", func(rare float64) bool { return rare == 0 })}},
		"absorbed labels":    {{Spec: solver.Spec{Formula: "y ~ x + s(age) | school", PartitionBy: "school"}}, {Spec: solver.Spec{Formula: "y ~ x + s(age) + school"}}},
		"absorbed by passes": {{Spec: solver.Spec{Formula: "y ~ x + s(age) | school"}}, {Spec: solver.Spec{Formula: "y ~ x + s(age) + school"}}},
		"absorbed counts":    {{Spec: solver.Spec{Formula: "count ~ x + s(age) | marker", Loss: poisson}}, {Spec: solver.Spec{Formula: "count ~ x + s(age) + marker", Loss: poisson}}},
		"absorbed sizes": {
			{Spec: solver.Spec{Formula: "size ~ x + s(age) | marker", Loss: family.Gamma{}}}, {Spec: solver.Spec{Formula: "size ~ x + s(age) + marker", Loss: family.Gamma{}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var found [2][]float64
			for i, f := range pair {
				if f.rows == nil {
					f.rows = table
				}
				found[i] = mixedFindings(t, f.Spec, f.rows, table, f.Options)
			}
			Near(t, "findings", found[0], found[1], 1e-6)
		})
	}
}

func TestASmoothBesideItsOwnLineIsTheSameCurve(t *testing.T) {
	table := pupils(t)
	got, want := mixedFindings(t, solver.Spec{Formula: "y ~ x + age + s(age)"}, table, table, solver.Options{}), mixedFindings(t, solver.Spec{Formula: "y ~ x + s(age)"}, table, table, solver.Options{})
	want[0]-- // the line is not its own
	Near(t, "findings", got, want, 1e-7)
}

func TestASmoothsCurveAddsUpToZeroAndGivesItsPredictions(t *testing.T) {
	table := pupils(t)
	fit := Fitted(t, solver.Spec{Formula: "y ~ s(age)"}, table, solver.Options{PartialEffects: true})
	s := fit.Summary()
	curve, intercept := s.PartialEffects[0], s.Coefficients[0].Estimate
	predicted := Must(fit.Predict(t.Context(), solver.Table{Numbers("age", curve.Inputs...)}, solver.NoInterval))
	Near(t, "curve", Generate(len(curve.Values), func(i int) float64 { return intercept + curve.Values[i] }), predicted.Values, 1e-12)
	Near(t, "intercept", []float64{intercept}, Estimates(Summary(t, "y ~ 1", table, solver.Options{})), 1e-12)
}

func TestFarOriginsAndLargeVariancesKeepTheirDigits(t *testing.T) {
	schools := Column(pupils(t), "school").Strings
	table := pupils(t,
		derived("when", func(at func(string) float64, _ int) float64 { return 1.7e9 + 1000*at("x") }),
		derived("far", func(at func(string) float64, row int) float64 {
			return at("y") + 1e5*math.Sin(float64(schools[row][3])+10*float64(schools[row][2]))
		}),
	)
	near, far := Summary(t, "y ~ x + (x | school)", table, solver.Options{}), Summary(t, "y ~ when + (when | school)", table, solver.Options{})
	Near(t, "slopes by the second", []float64{1000 * far.Coefficients[1].Estimate, 1000 * far.RandomEffects[0].StdDevs[1], far.Coefficients[1].DF},
		[]float64{near.Coefficients[1].Estimate, near.RandomEffects[0].StdDevs[1], near.Coefficients[1].DF}, 1e-7)

	// Levels so far apart borrow nothing from each other.
	random, fixed := Summary(t, "far ~ x + (1 | school)", table, solver.Options{}), Summary(t, "far ~ x | school", table, solver.Options{})
	Near(t, "the fit within levels", []float64{random.Coefficients[1].Estimate, random.Coefficients[1].StdError, random.Sigma},
		[]float64{fixed.Coefficients[0].Estimate, fixed.Coefficients[0].StdError, fixed.Sigma}, 1e-6)
}

func TestAVarianceOfZeroIsLeastSquares(t *testing.T) {
	table := pupils(t, derived("coin", func(_ func(string) float64, row int) float64 { return float64(row % 2) }))
	y := Column(table, "y").Numbers
	for row := 1; row < len(y); row += 2 {
		y[row] = y[row-1]
	}
	for _, formula := range []string{"y ~ (1 | coin)", "y ~ (1 | school) + (1 | coin)"} {
		fit := Fitted(t, solver.Spec{Formula: formula}, table, solver.Options{})
		s, first := fit.Summary(), Must(fit.ListEffects("coin")).At(0)
		if got := slices.Concat(s.RandomEffects[len(s.RandomEffects)-1].StdDevs, first.Estimates, first.StdErrors); !slices.Equal(got, []float64{0, 0, 0}) {
			t.Errorf("%s: the standard deviation, an effect and its error are %v, want 0", formula, got)
		}
		WantNote(t, s.Notes, note.Singular, "coin")
	}
	Near(t, "standard errors", StdErrors(Summary(t, "y ~ (1 | coin)", table, solver.Options{})), StdErrors(Summary(t, "y ~ 1", table, solver.Options{})), 1e-12)
}

func TestANewLevelGetsThePopulationsAnswer(t *testing.T) {
	fit := Fitted(t, solver.Spec{Formula: "yes ~ x + (1 | school)", Loss: family.Logistic{}}, pupils(t), solver.Options{})
	s := fit.Summary()
	p := Must(fit.PredictLink(t.Context(), solver.Table{Numbers("x", 0, 0), Texts("school", "new", "S003")}, solver.ConfidenceInterval))
	Near(t, "value and error", []float64{p.Values[0], p.StdErrors[0]}, []float64{s.Coefficients[0].Estimate, math.Hypot(s.Coefficients[0].StdError, s.RandomEffects[0].StdDevs[0])}, 1e-9)
	WantNote(t, p.Notes, note.NewLevel, "random effects are 0")
	if len(p.Problems) != 1 || p.Problems[0].Row != 1 {
		t.Errorf("the problems are %v, want one for the level that is spelt otherwise", p.Problems)
	}
}

func TestTooFewKnotsAreNoted(t *testing.T) {
	table := pupils(t, derived("wave", func(at func(string) float64, _ int) float64 { return math.Sin(12*at("z")) + at("noise")/10 }))
	WantNote(t, Summary(t, "wave ~ s(z, k=6)", table, solver.Options{}).Notes, note.BasisTooSmall, "k=12")
	few := Where(table, func(row int) bool { return Column(table, "z").Numbers[row] < 0.3 })
	WantNote(t, Summary(t, "wave ~ s(z, knots=c(0, 1, 2, 3, 4, 5, 6, 7))", few, solver.Options{}).Notes, note.BasisTooSmall, "reach so few")
	WantNote(t, Summary(t, "y ~ s(count, k=5) | count", table, solver.Options{}).Notes, note.Aliased, "s(count) cannot be told")
	if notes := Summary(t, "wave ~ s(z, k=24)", table, solver.Options{}).Notes; len(notes) > 0 {
		t.Errorf("with knots to spare, the notes are %v", notes)
	}
}

func TestVariancesThatTheRowsCannotTellAreRefused(t *testing.T) {
	schools := Column(pupils(t), "school").Strings
	table := pupils(t,
		derived("id", func(_ func(string) float64, row int) float64 { return float64(row) }),
		derived("one", func(func(string) float64, int) float64 { return 1 }),
		derived("line", func(at func(string) float64, _ int) float64 { return 2 * at("x") }),
		derived("level", func(at func(string) float64, row int) float64 { return at("x") + float64(schools[row][3]) }),
		func(solver.Table) solver.Column { return Texts("again", schools...) },
	)
	for formula, mention := range map[string]string{
		"y ~ (1 | id)":                      "each level has one row",
		"y ~ 0 + x + (1 | one)":             "has one level",
		"y ~ x + school + (x || school)":    "explain all that the random term of school could",
		"y ~ x * school + (0 + x | school)": "explain all that the random term of school could",
		"y ~ s(z) + s(I(2 * z))":            "smoothness of s(z) and s(I(2 * z))",
		"y ~ (1 | one)":                     "has one level",
		"y ~ school + (1 | school)":         "explain all that the random term of school could",
		"y ~ (1 | school) + (1 | again)":    "the random term of school and the random term of again",
		"line ~ x + (1 | school)":           "alone fit the response exactly",
		"level ~ x + (1 | school)":          "residual variance falls to 0",
	} {
		for first := range 6 { // no rounding may hide it
			_, err := solver.Regress(t.Context(), solver.Spec{Formula: formula}, Where(table, func(row int) bool { return row >= first }), solver.Options{})
			WantError(t, err, solver.NotConverged, mention)
		}
	}
}

func TestASmoothOfTextNamesItsColumn(t *testing.T) {
	_, err := solver.Regress(t.Context(), solver.Spec{Formula: "y ~ s(f)"}, pupils(t), solver.Options{})
	WantError(t, err, solver.BadValue, `column "f"`)
}

func TestOnlyCrossedLevelsCountAsColumns(t *testing.T) {
	table := pupils(t)
	spec := solver.Spec{Formula: "y ~ (1 | marker) + (1 | school/room)", Limits: solver.Limits{Columns: 8}}
	Fitted(t, spec, table, solver.Options{})
	spec.Limits.Columns--
	_, err := solver.Regress(t.Context(), spec, table, solver.Options{})
	WantError(t, err, solver.OverLimit, "marker")
}

func TestLevelsThatAreNearlyNestedAreNoColumns(t *testing.T) {
	rng, n := Seeded(1), 1200
	pupil := Generate(n, func(row int) float64 { return float64(row / 3) })
	class := Generate(n, func(row int) float64 { return float64(row / 12) })
	class[0] = 5 // one pupil moved
	effects := Generate(n, func(int) float64 { return rng.NormFloat64() })
	y := Generate(n, func(row int) float64 { return effects[row/3] + effects[500+int(class[row])] + rng.NormFloat64() })
	table := solver.Table{Numbers("y", y...), Numbers("pupil", pupil...), Numbers("class", class...)}
	s := Fitted(t, solver.Spec{Formula: "y ~ (1 | class) + (1 | pupil)", Limits: solver.Limits{Columns: 20}}, table, solver.Options{}).Summary()
	Near(t, "standard deviations", []float64{s.RandomEffects[0].StdDevs[0], s.RandomEffects[1].StdDevs[0], s.Sigma}, []float64{1, 1, 1}, 0.15)
}

func TestAWaveIsNotTakenForALine(t *testing.T) {
	for seed := range 20 {
		rng := Seeded(seed)
		uniform := func(int) float64 { return rng.Float64() }
		x, z := Generate(200, uniform), Generate(200, uniform)
		y := Generate(200, func(row int) float64 { return math.Sin(25*z[row]) + 4*x[row]*x[row] + rng.NormFloat64() })
		s := Summary(t, "y ~ s(x) + s(z, k=20)", solver.Table{Numbers("y", y...), Numbers("x", x...), Numbers("z", z...)}, solver.Options{})
		if edf := s.Smooths[1].EDF; edf < 8 {
			t.Errorf("seed %d: four waves have an edf of %v", seed, edf)
		}
	}
}

func TestFamiliesConvergeOnSmallUnevenTables(t *testing.T) {
	for seed := range *denseSeeds {
		rng := Seeded(seed)
		table := unevenLevels(rng, 150)
		y := Column(table, "y").Numbers
		low, high := slices.Min(y), slices.Max(y)
		eta := func(row int) float64 { return 6*(y[row]-low)/(high-low) - 3 }
		table = append(table,
			Numbers("yes", Generate(len(y), func(row int) float64 { return min(max(math.Ceil(eta(row)+rng.NormFloat64()), 0), 1) })...),
			Numbers("count", Generate(len(y), func(row int) float64 { return math.Floor(rng.ExpFloat64() * math.Exp(1+eta(row))) })...),
			Numbers("size", Generate(len(y), func(row int) float64 { return (rng.ExpFloat64() + rng.ExpFloat64()) * math.Exp(eta(row)) })...))
		spec := []solver.Spec{
			{Formula: "yes", Loss: family.Logistic{}}, {Formula: "yes", Loss: family.Probit{}}, {Formula: "count", Loss: family.Poisson{}},
			{Formula: "count", Loss: family.NegativeBinomial{}}, {Formula: "size", Loss: family.Gamma{}}, {Formula: "count", Loss: family.Tweedie{Power: 1.5}},
			{Formula: "count", Loss: family.QuasiPoisson{}},
		}[seed%7]
		spec.Formula += []string{" ~ x + (1 | a)", " ~ s(x) + (1 | a) + (1 | c)", " ~ x + (x | c)"}[seed%3]
		t.Run(fmt.Sprint(seed, " ", spec.Formula, " ", spec.Loss), func(t *testing.T) {
			shuffled := Take(table, rng.Perm(len(y)))
			Near(t, "estimates", Estimates(Fitted(t, spec, shuffled, solver.Options{}).Summary()), Estimates(Fitted(t, spec, table, solver.Options{}).Summary()), 1e-6)
		})
	}
}
