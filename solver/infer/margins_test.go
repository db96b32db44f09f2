package infer_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"example.com/gramian/solver"
	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// marginAnswers is testdata/margins.R's.
type marginAnswers struct {
	Numbers   map[string][]float64
	G, Firm   []string
	B         []bool
	Contrasts []struct {
		Text   string
		Answer []float64
	}
	Cases []struct {
		Formula, Loss, Covariance string
		Weighted                  bool
		Effects                   map[string][]float64 // the estimate and its standard error
	}
}

func readMargins(t *testing.T) (answers marginAnswers, table solver.Table) {
	if err := json.Unmarshal(Must(os.ReadFile("testdata/margins.json")), &answers); err != nil {
		t.Fatal(err)
	}
	table = solver.Table{Texts("g", answers.G...), Texts("firm", answers.Firm...)}
	for name, values := range answers.Numbers {
		table = append(table, Numbers(name, values...))
	}
	return answers, table
}

var withMargins = solver.Options{MarginalEffects: true}

func margins(t *testing.T, spec solver.Spec, table solver.Table, o solver.Options) *solver.Summary {
	t.Helper()
	o.MarginalEffects = true
	return Fitted(t, spec, table, o).Summary()
}

func effectNames(s *solver.Summary) []string {
	return Generate(len(s.MarginalEffects), func(i int) string { return s.MarginalEffects[i].Name })
}

func effects(s *solver.Summary) []float64 {
	return Each(s.MarginalEffects, func(c solver.Coefficient) float64 { return c.Estimate })
}

func effectErrors(s *solver.Summary) []float64 {
	return Each(s.MarginalEffects, func(c solver.Coefficient) float64 { return c.StdError })
}

func sameEffects(t *testing.T, what string, got, want *solver.Summary) {
	t.Helper()
	Near(t, what, slices.Concat(effects(got), effectErrors(got)), slices.Concat(effects(want), effectErrors(want)), 1e-7)
}

func TestMarginalEffectsAreRs(t *testing.T) {
	answers, table := readMargins(t)
	table = append(table, solver.Column{Name: "b", Booleans: answers.B})
	losses := map[string]design.Loss{
		"logistic": family.Logistic{}, "probit": family.Probit{}, "Poisson": family.Poisson{}, "gamma": family.Gamma{},
		"negative binomial": family.NegativeBinomial{}, "Huber": family.Huber{},
	}
	for _, want := range answers.Cases {
		t.Run(want.Loss+" "+want.Formula, func(t *testing.T) {
			spec := solver.Spec{Formula: want.Formula, Loss: losses[want.Loss]}
			if want.Weighted {
				spec.Weights = "w"
			}
			var o solver.Options
			switch want.Covariance {
			case "HC3":
				o.Covariance = solver.HC3
			case "cluster":
				spec.ClusterBy = []string{"firm"}
			case "Newey-West":
				spec.Time, o.Covariance, o.Lags = solver.Time{Column: "day", Step: 1}, solver.NeweyWest, new(3)
			}
			s := margins(t, spec, table, o)
			if len(s.MarginalEffects) != len(want.Effects) {
				t.Errorf("the effects are %q, want %v", effectNames(s), want.Effects)
			}
			for _, got := range s.MarginalEffects {
				Near(t, got.Name, []float64{got.Estimate, got.StdError}, want.Effects[got.Name], 2e-5) // R's are differences
			}
		})
	}
}

// with returns the table with one column in place of its own.
func with(table solver.Table, column solver.Column) solver.Table {
	return append(slices.DeleteFunc(slices.Clone(table), func(c solver.Column) bool { return c.Name == column.Name }), column)
}

// meanGap returns the weighted mean difference of the predictions for two tables.
func meanGap(t *testing.T, fit *solver.Fit, to, from solver.Table, weights []float64) float64 {
	gaps := Must(fit.Predict(t.Context(), to, solver.NoInterval)).Values
	floats.Sub(gaps, Must(fit.Predict(t.Context(), from, solver.NoInterval)).Values)
	return stat.Mean(gaps, weights)
}

func meanSlope(t *testing.T, fit *solver.Fit, table solver.Table, column string, weights []float64) float64 {
	const step = 1e-6
	moved := func(by float64) solver.Table {
		values := slices.Clone(Column(table, column).Numbers)
		floats.AddConst(by, values)
		return with(table, Numbers(column, values...))
	}
	return meanGap(t, fit, moved(step), moved(-step), weights) / (2 * step)
}

func atLevel(table solver.Table, level string) solver.Table {
	return with(table, Texts("g", slices.Repeat([]string{level}, RowCount(table))...))
}

func TestMarginalEffectsAreThoseOfPredictions(t *testing.T) {
	_, table := readMargins(t)
	decays := Generate(RowCount(table), func(i int) float64 { return math.Exp2(Column(table, "day").Numbers[i] / 50) })
	bases := basis.Registry{"tanh": basis.Func(math.Tanh)}
	for _, c := range []struct {
		spec    solver.Spec
		o       solver.Options
		weights []float64
	}{
		{spec: solver.Spec{Formula: "y ~ abs(z - 4.0005) + g + asinh(z * x) + I(-z^x / log2(v + z)) + cos(z):sin(z) + log10(z) + I(log1p(z) * v)"}},
		{spec: solver.Spec{Formula: "y ~ ifelse(x > 0, sqrt(z), z^2) + g + pmin(z, v / 10, 6.0005) + I(z %% 2.0005) + I(z > 5.0005) + I(scale(z)^2)"}},
		{spec: solver.Spec{Formula: "y ~ fourier(z, 7, 2) * g + rbf(z, centers=c(2, 6), width=2) + tanh(z / 5)", Bases: bases}},
		{spec: solver.Spec{Formula: "y ~ bs(z, knots=4.0005, degree=1):g + offset(z * (g == 'b'))"}},
		{spec: solver.Spec{Formula: "y ~ poly(z, 3):firm + firm * g + scale(z) * g"}},
		{spec: solver.Spec{Formula: "y ~ z * g + I(z^2)", Loss: family.Quantile{}}},
		{spec: solver.Spec{Formula: "y ~ z * g + I(z^2)"}, o: solver.Options{Ridge: 5, Standardize: true}},
		{spec: solver.Spec{Formula: "y ~ z * g + I(z^2) + I(2 * z)"}, o: solver.Options{MinimumNorm: true}},
		{spec: solver.Spec{Formula: "y ~ z * g + x * v"}, o: solver.Options{Formula: "y ~ z * C(g, ref='a')"}},
		{spec: solver.Spec{Formula: "won ~ z * g + x", Loss: family.Logistic{}}, o: solver.Options{Lasso: 0.003}},
		{spec: solver.Spec{Formula: "count ~ z * g | firm + k", Loss: family.Poisson{}}},
		{spec: solver.Spec{Formula: "cost ~ z * g", Loss: family.Tweedie{}}},
		{spec: solver.Spec{Formula: "won ~ z * g", Loss: family.Logistic{}, Time: solver.Time{Column: "day", Step: 1}}, o: solver.Options{HalfLife: 50}, weights: decays},
		{spec: solver.Spec{Formula: "y ~ z * g", Time: solver.Time{Column: "day", Step: 1}}, o: solver.Options{HalfLife: 50}, weights: decays},
	} {
		c.o.MarginalEffects = true
		fit := Fitted(t, c.spec, table, c.o)
		s := fit.Summary()
		for name, want := range map[string]float64{
			"z": meanSlope(t, fit, table, "z", c.weights), "g[c]": meanGap(t, fit, atLevel(table, "c"), atLevel(table, "a"), c.weights),
		} {
			got := s.MarginalEffects[slices.Index(effectNames(s), name)]
			Near(t, name+" in "+c.spec.Formula, []float64{got.Estimate}, []float64{want}, 1e-6)
			absorbedUnderLink := len(s.Effects) > 0
			if absorbedUnderLink {
				WantNote(t, s.Notes, note.NoMarginalEffect, "factor(firm)")
			}
			if math.IsNaN(got.StdError) != (absorbedUnderLink || math.IsNaN(s.Coefficients[1].StdError)) {
				t.Errorf("%s in %s has the standard error %v", name, c.spec.Formula, got.StdError)
			}
		}
	}
}

func TestMarginalEffectsAreOfTheRowsInTheFit(t *testing.T) {
	_, table := readMargins(t)
	w, day, g := Column(table, "w").Numbers, Column(table, "day").Numbers, Column(table, "g").Strings
	var repeated []int
	for row := range w {
		repeated = append(repeated, slices.Repeat([]int{row}, int(w[row]))...)
	}
	for _, loss := range []design.Loss{nil, family.Logistic{}} {
		spec := solver.Spec{Formula: "won ~ x * firm + log(z) * t", Loss: loss}
		if loss != nil {
			spec.Formula = "won ~ x * factor(k) + log(z) * t"
		}
		counted, timed, grouped := spec, spec, spec
		counted.Weights, counted.FrequencyWeights = "w", true
		sameEffects(t, "frequencies", margins(t, counted, table, withMargins), margins(t, spec, Take(table, repeated), withMargins))

		timed.Time = solver.Time{Column: "day", Step: 1}
		sameEffects(t, "a window", margins(t, timed, table, solver.Options{Window: 120}), margins(t, spec, Where(table, func(i int) bool { return day[i] > 40 }), withMargins))

		holed := slices.Clone(Column(table, "z").Numbers)
		holed[3], holed[77] = math.NaN(), math.NaN()
		sameEffects(t, "missing values", margins(t, spec, with(table, Numbers("z", holed...)), withMargins), margins(t, spec, Where(table, func(i int) bool { return i != 3 && i != 77 }), withMargins))

		grouped.Formula, grouped.GroupBy = "won ~ x * log(z)", []string{"g"}
		d := Must(design.New(grouped, table))
		parts, records, err := multipass.Sum(t.Context(), d, multipass.Tables(Cut(table, 50, 160)...), withMargins)
		key := design.GroupKey("b")
		fit := Must(infer.Solve(t.Context(), d, Must(parts, err).Groups()[key], records[key], withMargins))
		grouped.GroupBy = nil
		sameEffects(t, "a group", fit.Summary(), margins(t, grouped, Where(table, func(i int) bool { return g[i] == "b" }), withMargins))
	}
}

func TestOnlyAColumnOfZerosAndOnesInEveryBlockIsBinary(t *testing.T) {
	const n = 30000
	table := LossPanel(1, n)
	flags := Generate(n, func(i int) float64 { return float64(i % 2) })
	table = append(table, Numbers("t", flags...))
	spec := solver.Spec{Formula: "p ~ t * x + g", Loss: family.Logistic{}}
	fit := Fitted(t, spec, table, withMargins)
	all := func(value float64) solver.Table {
		return with(table, Numbers("t", slices.Repeat([]float64{value}, n)...))
	}
	Near(t, "the difference", effects(fit.Summary())[:1], []float64{meanGap(t, fit, all(1), all(0), nil)}, 1e-9)
	for _, row := range []int{0, n / 3, n - 1} {
		flags[row] += 2
		fit = Fitted(t, spec, table, withMargins)
		Near(t, "the slope", effects(fit.Summary())[:1], []float64{meanSlope(t, fit, table, "t", nil)}, 1e-7)
		flags[row] -= 2
	}
	s := margins(t, solver.Spec{Formula: "y ~ x + g + t"}, table, withMargins)
	Near(t, "plain terms", slices.Concat(effects(s), effectErrors(s)), slices.Concat(Estimates(s)[1:], StdErrors(s)[1:]), 1e-12)
}

func TestMarginalEffectsOfSparseColumns(t *testing.T) {
	const n = 600
	dense := LossPanel(3, n)
	sparse := slices.Clone(dense)
	for j, name := range []string{"a", "b", "c", "d", "e", "f"} {
		column, values := &design.Sparse{Length: n}, make([]float64, n)
		for row := j; row < n; row += 11 {
			values[row] = float64(1 + j%2*row%3)
			column.Rows, column.Numbers = append(column.Rows, uint32(row)), append(column.Numbers, values[row])
		}
		dense, sparse = append(dense, Numbers(name, values...)), append(sparse, solver.Column{Name: name, Sparse: column})
	}
	spec := solver.Spec{Formula: "p ~ a + b + c + d + e + f + I(b^2) + x", Loss: family.Logistic{}}
	d := Must(design.New(spec, sparse))
	streamed := multipass.WithRoom(t.Context(), multipass.Room{Bytes: 1})
	parts, records, err := multipass.Sum(streamed, d, multipass.Tables(sparse), withMargins)
	fit := Must(infer.Solve(t.Context(), d, Must(parts, err), records[""], withMargins))
	sameEffects(t, "streamed", fit.Summary(), margins(t, spec, dense, withMargins))
	sameEffects(t, "held", margins(t, spec, sparse, withMargins), margins(t, spec, dense, withMargins))
}

func TestMarginalEffectsKeepTheirDigitsFarFromZero(t *testing.T) {
	_, table := readMargins(t)
	far := slices.Clone(Column(table, "day").Numbers)
	floats.AddConst(1.7e9, far)
	for _, loss := range []design.Loss{nil, family.Poisson{}} {
		spec := solver.Spec{Formula: "count ~ poly(day, 2) * g + x", Loss: loss}
		sameEffects(t, "epoch seconds", margins(t, spec, with(table, Numbers("day", far...)), withMargins), margins(t, spec, table, withMargins))
	}
}

func TestAbsentMarginalEffects(t *testing.T) {
	_, table := readMargins(t)
	x, z, g, firm := Column(table, "x").Numbers, Column(table, "z").Numbers, Column(table, "g").Strings, Column(table, "firm").Strings
	table = append(table,
		Numbers("sum", Generate(len(x), func(i int) float64 { return x[i] + z[i] })...),
		Numbers("edge", Generate(len(x), func(i int) float64 { return max(x[i], 0) })...),
		Numbers("size", Generate(len(x), func(i int) float64 { return math.Sqrt(float64(firm[i][1])) })...),
		Numbers("room", Generate(len(x), func(i int) float64 { return Column(table, "k").Numbers[i] + z[i]/10 })...),
		Numbers("some", Generate(len(x), func(i int) float64 { return float64(i % 2 * int('c'-g[i][0])) })...),
		Texts("h", Generate(len(x), func(i int) string { return map[bool]string{true: "q", false: "p"}[x[i] > 0 && g[i] != "c"] })...))
	for _, c := range []struct {
		terms, cause string
		absent       []string
	}{
		{"x + z + sum + v", "aliased", []string{"x", "z", "sum"}},
		{"g * h + v", "aliased", []string{"g[c]", "h[q]"}},
		{"v + size | firm", "aliased", []string{"size"}},
		{"v + sqrt(edge)", "no finite slope", []string{"edge"}},
		{"v * I(x > 1) + cut(z, c(0, 5, 10)) + floor(day / 7)", "steps", []string{"x", "z", "day"}},
		{"v + I(g == 'b')", "as a factor", []string{"g"}},
		{"factor(k) + log(room - k)", "no value at one of the levels", []string{"k[4]", "k[10]"}},
		{"v + factor(k) + log(z + k)", "", nil},
		{"v + sqrt(pmax(x, 0)) + sqrt(edge + 1):x", "", nil},
	} {
		for _, loss := range []design.Loss{nil, family.Poisson{}} {
			s := margins(t, solver.Spec{Formula: "count ~ " + c.terms, Loss: loss}, table, withMargins)
			var absent []string
			for _, effect := range s.MarginalEffects {
				if math.IsNaN(effect.Estimate) {
					absent = append(absent, effect.Name)
					WantNote(t, s.Notes, note.NoMarginalEffect, c.cause)
				}
			}
			if !slices.Equal(absent, c.absent) {
				t.Errorf("%s under %v: %q are absent, want %q", c.terms, loss, absent, c.absent)
			}
		}
	}

	spec := solver.Spec{Formula: "some ~ x * g", Loss: family.Poisson{}}
	s, others := margins(t, spec, table, withMargins), margins(t, spec, Where(table, func(i int) bool { return g[i] != "c" }), withMargins)
	Near(t, "with separated rows", slices.Concat(effects(s), effectErrors(s)), slices.Concat(effects(others), []float64{Absent}, effectErrors(others), []float64{Absent}), 1e-6)
	WantNote(t, s.Notes, note.NoMarginalEffect, "separation")
}

func TestAColumnThatIsAlsoAFactorHasDifferences(t *testing.T) {
	_, table := readMargins(t)
	sameEffects(t, "k", margins(t, solver.Spec{Formula: "y ~ k + factor(k) + x"}, table, withMargins), margins(t, solver.Spec{Formula: "y ~ factor(k) + x"}, table, withMargins))
	s := margins(t, solver.Spec{Formula: "y ~ z:factor(k) + C(g, ref='b') * x + x:factor(firm) + offset(v / 100) | firm"}, table, withMargins)
	if want := []string{"z", "k[4]", "k[10]", "g[a]", "g[c]", "x", "v"}; !slices.Equal(effectNames(s), want) {
		t.Errorf("the effects are %q, want %q", effectNames(s), want)
	}
}

func TestStoredMarginalEffects(t *testing.T) {
	_, table := readMargins(t)
	spec := solver.Spec{Formula: "y ~ x * g + log(z)", PartitionBy: "firm"}
	stored := Record(t, spec, table, withMargins)
	for _, o := range []solver.Options{{Covariance: solver.Cluster}, {}} {
		o.MarginalEffects = true
		sameEffects(t, "a later read", Must(stored.Solve(t, spec, table, o)).Summary(), margins(t, spec, table, o))
	}
	ridge := solver.Options{Ridge: 3, MarginalEffects: true}
	Near(t, "under a later penalty", effects(Must(stored.Solve(t, spec, table, ridge)).Summary()), effects(margins(t, spec, table, ridge)), 1e-10)

	reordered, changed := spec, Record(t, spec, Where(table, func(i int) bool { return i > 0 }), solver.Options{})
	reordered.LevelOrders, changed.Record = map[string][]string{"g": {"c"}}, stored.Record
	for _, fit := range []*infer.Fit{
		Must(stored.Solve(t, spec, table, solver.Options{Formula: "y ~ x", MarginalEffects: true})),
		Must(stored.Solve(t, reordered, table, withMargins)),
		Must(changed.Solve(t, spec, table, withMargins)),
	} {
		s := fit.Summary()
		WantNote(t, s.Notes, note.NoMarginalEffect, "keep_rows")
		if s.MarginalEffects != nil {
			t.Errorf("got the effects of another fit: %v", s.MarginalEffects)
		}
	}

	frozen := solver.Spec{Formula: "won ~ x", Loss: family.Logistic{}}
	_, err := Record(t, frozen, table, solver.Options{}).Solve(t, frozen, table, withMargins)
	WantError(t, err, refusal.Frozen, "keep_rows")
}

func TestNonlinearContrastsAreRs(t *testing.T) {
	answers, table := readMargins(t)
	o := solver.Options{Covariance: solver.HC1}
	for _, c := range answers.Contrasts {
		o.Contrasts = append(o.Contrasts, solver.Contrast{Expression: c.Text})
	}
	s := Fitted(t, solver.Spec{Formula: "won ~ x + I(x^2) + log(z) + g + t", Loss: family.Logistic{}}, table, o).Summary()
	for i, want := range answers.Contrasts {
		Near(t, want.Text, []float64{s.Contrasts[i].Estimate, s.Contrasts[i].StdError}, want.Answer, 1e-6)
	}
}
