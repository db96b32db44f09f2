package multipass_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// eachLikelihood gives specs whose formula is only a response.
func eachLikelihood(t *testing.T, test func(t *testing.T, spec solver.Spec)) {
	for response, loss := range map[string]solver.Loss{"hit": multipass.Logistic{}, "cbind(won, lost)": multipass.Logistic{}, "won": multipass.Poisson{}} {
		for name, spec := range map[string]solver.Spec{"plain": {}, "precisions": {Weights: "w"}, "frequencies": {Weights: "w", FrequencyWeights: true}} {
			spec.Formula, spec.Loss = response, loss
			t.Run(response+" "+name, func(t *testing.T) { test(t, spec) })
		}
	}
}

func on(spec solver.Spec, terms string) solver.Spec {
	spec.Formula += " ~ " + terms
	return spec
}

func TestAnalysisOfDevianceIsThatOfNestedFitsOnDummies(t *testing.T) {
	table := foldedPanel(3, 200)
	eachLikelihood(t, func(t *testing.T, spec solver.Spec) {
		for effects, dummies := range map[string]string{"": "1", " | firm": "firm", " | firm + fold": "firm + factor(fold)"} {
			s := Fitted(t, on(spec, "x + g + I(2 * x) + poly(z, 2) + offset(v / 4)"+effects), table, solver.Options{Anova: true}).Summary()
			terms := dummies + " + offset(v / 4)"
			smaller := Fitted(t, on(spec, terms), table, solver.Options{}).Summary()
			var got, want []float64
			for _, term := range []string{"x", "g", "poly(z, 2)"} {
				terms += " + " + term
				larger := Fitted(t, on(spec, terms), table, solver.Options{}).Summary()
				df, gain := float64(larger.Rank-smaller.Rank), smaller.Deviance-larger.Deviance
				want, smaller = append(want, df, gain, distuv.ChiSquared{K: df}.Survival(gain)), larger
			}
			for _, row := range s.Anova {
				got = append(got, float64(row.DF), row.Deviance, row.PValue)
			}
			Near(t, "the table"+effects, got, want, 1e-6)
			Near(t, "the likelihood"+effects, []float64{s.Deviance, s.NullDeviance, s.AIC, s.ResidualDF}, []float64{smaller.Deviance, smaller.NullDeviance, smaller.AIC, smaller.ResidualDF}, 1e-8)
		}
	})
}

// firmColumns returns x, and a dummy for each firm.
func firmColumns(table solver.Table) *mat.Dense {
	columns := mat.NewDense(RowCount(table), 6, nil)
	for i, firm := range Column(table, "firm").Strings {
		columns.Set(i, 0, Column(table, "x").Numbers[i])
		columns.Set(i, int(firm[1]-'0'), 1)
	}
	return columns
}

func TestDiagnosticsOfALikelihoodAreTheTextbooks(t *testing.T) {
	const n, parameters = 120, 6
	table := foldedPanel(4, n)
	columns := firmColumns(table)
	eachLikelihood(t, func(t *testing.T, spec solver.Spec) {
		dummies := on(spec, "x + firm + offset(v / 4)")
		means := Must(Fitted(t, dummies, table, solver.Options{}).Predict(t.Context(), table, solver.NoInterval)).Values
		variances, information := slices.Clone(means), mat.NewSymDense(parameters, nil)
		for i, mean := range means {
			if spec.Loss == (multipass.Logistic{}) {
				variances[i] *= 1 - mean
			}
			_, weight := validation{spec: dummies}.observed(table, i)
			information.SymRankOne(information, weight*variances[i], columns.RowView(i))
		}
		var inverse mat.Dense
		Must(0, inverse.Inverse(information))
		for _, terms := range []string{"x + firm + offset(v / 4)", "x + offset(v / 4) | firm"} {
			r := Must(Fitted(t, on(spec, terms), table, solver.Options{}).Diagnose(t.Context(), table))
			for i, mean := range means {
				y, precision := validation{spec: dummies}.observed(table, i)
				if spec.FrequencyWeights {
					precision /= Column(table, "w").Numbers[i]
				}
				h := precision * variances[i] * mat.Inner(columns.RowView(i), &inverse, columns.RowView(i))
				deviance, pearson := precision*heldOutError(spec.Loss, y, mean), precision*(y-mean)*(y-mean)/variances[i]
				signedRoot := func(x float64) float64 { return math.Copysign(math.Sqrt(x), y-mean) }
				Near(t, fmt.Sprint(terms, ", row ", i),
					[]float64{r.Fitted[i], r.Residuals[i], r.Leverages[i], r.Standardized[i], r.Studentized[i], r.CooksDistances[i]},
					[]float64{mean, y - mean, h, signedRoot(deviance / (1 - h)), signedRoot(deviance + h*pearson/(1-h)), pearson * h / (1 - h) / (1 - h) / parameters}, 1e-5)
				if t.Failed() {
					return
				}
			}
		}
		// Several effects have no leverages.
		want := Must(Fitted(t, on(spec, "x + firm + g"), table, solver.Options{}).Diagnose(t.Context(), table))
		Near(t, "residuals under two effects", Must(Fitted(t, on(spec, "x | firm + g"), table, solver.Options{}).Diagnose(t.Context(), table)).Residuals, want.Residuals, 1e-5)
	})
}

// separable is a panel of firms and years, whose last rows a case replaces by its own.
type separable struct {
	firm, year string
	size, hit  float64
	separated  bool
}

func withRows(rows []separable) (table, rest solver.Table) {
	const usual = 200
	table = foldedPanel(5, usual+len(rows))
	table = append(table, Texts("year", slices.Clone(Column(table, "g").Strings)...), Numbers("size", make([]float64, usual+len(rows))...))
	for i, row := range rows {
		Column(table, "firm").Strings[usual+i], Column(table, "year").Strings[usual+i] = row.firm, row.year
		Column(table, "size").Numbers[usual+i], Column(table, "hit").Numbers[usual+i] = row.size, row.hit
	}
	return table, Where(table, func(row int) bool { return row < usual || !rows[row-usual].separated })
}

func TestSeparationUnderEffectsGivesTheFitOfTheOtherRows(t *testing.T) {
	both, logistic := likelihoods, likelihoods[:1]
	for name, c := range map[string]struct {
		losses []design.Loss
		terms  string
		rows   []separable
	}{
		"a level of zeros": {both, "x + v | firm", []separable{{"idle", "a", 0, 0, true}, {"idle", "b", 0, 0, true}}},
		"levels at both ends": {logistic, "x + v | firm + year", []separable{
			{"idle", "a", 0, 0, true}, {"busy", "b", 0, 1, true}, {"busy", "c", 0, 1, true}, {"f1", "boom", 0, 1, true},
		}},
		"a chain of levels": {logistic, "x + v | firm + year", []separable{
			{"p", "boom", 0, 1, true}, {"p", "next", 0, 0, true}, {"q", "next", 0, 1, true}, {"q", "a", 0, 0, true},
		}},
		"a regressor": {both, "x + v + size | firm + year", []separable{{"f1", "a", 1, 0, true}, {"f2", "b", 3, 0, true}, {"f2", "c", 0.5, 0, true}}},
		"a regressor beside its effect": {both, "x + v + size | firm", []separable{
			{"new", "a", 5, 1, false}, {"new", "b", 5, 0, false}, {"new", "a", 6, 0, true}, {"new", "c", 8, 0, true},
		}},
		// The firm and the year each have both responses, and meet the others only in rows of zeros.
		"two effects together": {both, "x + v | firm + year", []separable{
			{"new", "late", 0, 1, false}, {"new", "late", 0, 0, false}, {"new", "late", 0, 1, false}, {"new", "a", 0, 0, true}, {"new", "b", 0, 0, true},
		}},
	} {
		table, rest := withRows(c.rows)
		separated := RowCount(table) - RowCount(rest)
		for _, loss := range c.losses {
			for setting, s := range map[string]struct {
				spec solver.Spec
				o    solver.Options
			}{
				"plain":       {},
				"HC3":         {solver.Spec{Weights: "w"}, solver.Options{Covariance: solver.HC3}},
				"clusters":    {spec: solver.Spec{ClusterBy: []string{"firm"}, Weights: "w", FrequencyWeights: true}},
				"two columns": {spec: solver.Spec{ClusterBy: []string{"firm", "day"}}},
				"anova":       {o: solver.Options{Anova: true}},
			} {
				t.Run(fmt.Sprint(name, " ", loss, " ", setting), func(t *testing.T) {
					s.spec.Formula, s.spec.Loss = "hit ~ "+c.terms, loss
					fit, alone := Fitted(t, s.spec, table, s.o), Fitted(t, s.spec, rest, s.o)
					got, want := fit.Summary(), alone.Summary()
					if without := wantLimit(t, got, want); slices.Equal(without, []string{"size"}) != strings.Contains(c.terms, "size") {
						t.Errorf("%q have no estimate", without)
					}
					if got.SeparatedRows != int64(separated) || want.SeparatedRows != 0 || !slices.Equal(got.Effects, want.Effects) || !slices.Equal(got.Clusters, want.Clusters) {
						t.Errorf("got %d separated rows, %v and %v; want %d, %v and %v", got.SeparatedRows, got.Effects, got.Clusters, separated, want.Effects, want.Clusters)
					}
					for i, row := range want.Anova {
						Near(t, row.Term, []float64{got.Anova[i].Deviance}, []float64{row.Deviance}, 1e-6)
					}
					limits := Must(alone.Predict(t.Context(), table, solver.NoInterval)).Values
					for i, row := range c.rows {
						if row.separated {
							limits[len(limits)-len(c.rows)+i] = row.hit
						}
					}
					predicted := Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values
					Near(t, "predictions", predicted[195:], limits[195:], 1e-6)
				})
			}
		}
	}
}

// A penalty keeps the slopes finite, and not the effects.
func TestAPenalisedFitLeavesOutWhatItsEffectsSeparate(t *testing.T) {
	table, rest := withRows([]separable{
		{"idle", "a", 0, 0, true}, {"f1", "a", 1, 0, false},
		{"new", "late", 0, 1, false}, {"new", "late", 0, 0, false}, {"new", "a", 0, 0, true}, {"new", "b", 0, 0, true},
	})
	share := float64(RowCount(table)) / float64(RowCount(rest))
	for _, loss := range likelihoods {
		spec := solver.Spec{Formula: "hit ~ x + size | firm + year", Loss: loss}
		for _, o := range []solver.Options{{Ridge: 2}, {Lasso: 0.001}} {
			got := Fitted(t, spec, table, o).Summary()
			o.Lasso *= share // its n counts the separated rows too
			Near(t, fmt.Sprint(loss), append(Estimates(got), float64(got.SeparatedRows)), append(Estimates(Fitted(t, spec, rest, o).Summary()), 3), 1e-6)
		}
	}
}

// With every coefficient penalised, the scores of each column add up to ridge times its coefficient.
func TestColdStartUnderALikelihoodPenalisesEveryColumn(t *testing.T) {
	const ridge = 3
	table := foldedPanel(6, 120)
	x, g := Column(table, "x").Numbers, Column(table, "g").Strings
	eachLikelihood(t, func(t *testing.T, spec solver.Spec) {
		spec = on(spec, "z + x + g")
		fit := Fitted(t, spec, table, solver.Options{Ridge: ridge, ColdStart: true})
		scores := make([]float64, 6)
		for i, mean := range Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values {
			y, weight := validation{spec: spec}.observed(table, i)
			row := []float64{1, Column(table, "z").Numbers[i], x[i], 0, 0, 0}
			row[3+g[i][0]-'a'] = 1
			floats.AddScaled(scores, weight*(y-mean)/ridge, row)
		}
		w := Estimates(fit.Summary())
		Near(t, "estimates", w, scores, 1e-5)
		want, _ := spec.Loss.Mean(w[0] + 100*w[1] + w[2])
		unseen := solver.Table{Numbers("z", 100), Numbers("x", 1), Texts("g", "new")}
		Near(t, "a new level", Must(fit.Predict(t.Context(), unseen, solver.NoInterval)).Values, []float64{want}, 1e-12)
	})
}

// The shortest slopes share that of x between x and 2x as 1 to 2.
func TestMinimumNormUnderAnotherLoss(t *testing.T) {
	table := foldedPanel(6, 120)
	for _, loss := range []solver.Loss{multipass.Logistic{}, multipass.Poisson{}, multipass.Huber{}} {
		for _, effects := range []string{"", " | firm"} {
			want := Estimates(Fitted(t, solver.Spec{Formula: "p ~ z + x" + effects, Loss: loss}, table, solver.Options{}).Summary())
			slope := want[len(want)-1]
			got := Fitted(t, solver.Spec{Formula: "p ~ z + x + I(2 * x)" + effects, Loss: loss}, table, solver.Options{MinimumNorm: true}).Summary()
			Near(t, fmt.Sprint(loss, effects), Estimates(got), append(want[:len(want)-1], slope/5, 2*slope/5), 1e-6)
		}
	}
}

func TestMinimumNormLeavesOutSeparatedRows(t *testing.T) {
	table := eventPanel(1, 200, inFirm("f3"))
	for _, loss := range likelihoods {
		spec := solver.Spec{Formula: "hit ~ x + I(2 * x) + firm", Loss: loss}
		want, got := Fitted(t, spec, table, solver.Options{}), Fitted(t, spec, table, solver.Options{MinimumNorm: true})
		Near(t, "predictions", Must(got.Predict(t.Context(), table, solver.NoInterval)).Values, Must(want.Predict(t.Context(), table, solver.NoInterval)).Values, 1e-6)
		slope := Estimates(want.Summary())[1]
		Near(t, "estimates", Estimates(got.Summary())[1:5], []float64{slope / 5, 2 * slope / 5, Estimates(want.Summary())[3], Absent}, 1e-6)
	}
}
