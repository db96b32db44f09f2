package multipass_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/refusal"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
	"example.com/gramian/solver/sum"
)

var everyLoss = []design.Loss{multipass.Huber{}, multipass.Quantile{Tau: 0.7}, multipass.Logistic{}, multipass.Poisson{}}

func TestLossesAreRs(t *testing.T) {
	var answers struct { // from testdata/losses.R
		Numbers map[string][]float64
		G       []string
		Cases   []struct {
			Loss, Formula                                string
			Weighted                                     bool
			Parameter                                    float64
			Estimates, StdErrors, Statistics, Prediction []float64
			Dispersion, Theta, Link, Influence, Anova    []float64
			HC                                           map[string][]float64
		}
	}
	if err := json.Unmarshal(Must(os.ReadFile("testdata/losses.json")), &answers); err != nil {
		t.Fatal(err)
	}
	table := solver.Table{Texts("g", answers.G...)}
	for name, values := range answers.Numbers {
		table = append(table, Numbers(name, values...))
	}
	for _, want := range answers.Cases {
		t.Run(want.Loss+" "+want.Formula, func(t *testing.T) {
			const tolerance = 2e-8
			spec := solver.Spec{Formula: want.Formula, Loss: map[string]design.Loss{
				"huber": multipass.Huber{K: want.Parameter}, "quantile": multipass.Quantile{Tau: want.Parameter},
				"logistic": multipass.Logistic{}, "poisson": multipass.Poisson{}, "probit": multipass.Probit{}, "quasipoisson": multipass.QuasiPoisson{},
				"negative binomial": multipass.NegativeBinomial{}, "gamma": multipass.Gamma{}, "tweedie": multipass.Tweedie{Power: want.Parameter},
			}[want.Loss]}
			if want.Weighted {
				spec.Weights = "w"
			}
			fit := Fitted(t, spec, table, solver.Options{})
			s := fit.Summary()
			Near(t, "estimates", Estimates(s), want.Estimates, tolerance)
			Near(t, "standard errors", StdErrors(s), want.StdErrors, tolerance)
			if want.Loss == "huber" {
				Near(t, "scale", []float64{s.Sigma}, want.Statistics, tolerance)
			}
			if want.HC == nil {
				return
			}
			if want.Statistics[2] == 0 { // R has no AIC either
				want.Statistics[2] = Absent
			}
			dispersion, theta := append(want.Dispersion, Absent)[0], append(want.Theta, Absent)[0]
			Near(t, "dispersion and theta", []float64{s.Dispersion, s.Theta}, []float64{dispersion, theta}, tolerance)
			Near(t, "statistics", []float64{s.Deviance, s.NullDeviance, s.AIC, s.ResidualDF, s.Coefficients[1].PValue}, want.Statistics, 100*tolerance)
			p := Must(fit.Predict(t.Context(), Take(table, []int{0, 1, 2}), solver.ConfidenceInterval))
			Near(t, "predictions", slices.Concat(p.Values, p.StdErrors, p.Upper), want.Prediction, tolerance)
			p = Must(fit.PredictLink(t.Context(), Take(table, []int{0, 1, 2}), solver.ConfidenceInterval))
			Near(t, "linear predictors", slices.Concat(p.Values, p.StdErrors, p.Upper), want.Link, tolerance)
			r := Must(fit.Diagnose(t.Context(), Take(table, []int{0, 1, 2})))
			Near(t, "influence", slices.Concat(r.Leverages, r.Standardized, r.Studentized, r.CooksDistances), want.Influence, 10*tolerance)
			if want.Anova != nil {
				var deviances, pValues []float64
				for _, row := range Fitted(t, spec, table, solver.Options{Anova: true}).Summary().Anova {
					deviances, pValues = append(deviances, row.Deviance), append(pValues, row.PValue)
				}
				Near(t, "anova", append(deviances, pValues...), want.Anova, 100*tolerance)
			}
			for _, hc := range []solver.Covariance{solver.HC0, solver.HC1, solver.HC3} {
				Near(t, hc.String(), StdErrors(Fitted(t, spec, table, solver.Options{Covariance: hc}).Summary()), want.HC[hc.String()], tolerance)
			}
		})
	}
}

// hardCase is data for "y ~ a + b + g", with columns that span the same space and are well conditioned.
type hardCase struct {
	name  string
	table solver.Table
	y, w  []float64
	basis [][]float64
}

func newHardCase(rng *rand.Rand, kind string, n int, draw func(eta float64) float64) hardCase {
	u, v := Generate(n, func(int) float64 { return rng.NormFloat64() }), Generate(n, func(int) float64 { return rng.NormFloat64() })
	level := Generate(n, func(i int) float64 { return float64(i % 2) })
	w, shift := slices.Repeat([]float64{1}, n), 0.0
	a, b := u, v
	switch kind {
	case "timestamps":
		u = Generate(n, func(i int) float64 { return math.Round(1024*u[i]) / 1024 })
		a = Generate(n, func(i int) float64 { return 1.7e12 + 1024*u[i] })
	case "collinear":
		b = Generate(n, func(i int) float64 { return u[i] + 1e-6*v[i] })
		v = Generate(n, func(i int) float64 { return (b[i] - a[i]) * 1e6 })
	case "ties":
		for i := range u {
			u[i], v[i] = math.Round(u[i]), math.Round(v[i]/2)
		}
	case "rare":
		shift = -4
		level = Generate(n, func(i int) float64 { return float64(min(i%(n/40), 1)) })
	case "weighted":
		w = Generate(n, func(int) float64 { return math.Exp(2 * rng.NormFloat64()) })
	}
	y := Generate(n, func(i int) float64 { return draw(shift*level[i] + u[i] - v[i]/2 + level[i]/2) })
	if kind == "ties" {
		y = Generate(n, func(i int) float64 { return math.Round(y[i]) })
	}
	order := Generate(n, func(i int) int { return i })
	if kind == "sorted" {
		floats.Argsort(slices.Clone(y), order)
	}
	pick := func(x []float64) []float64 { return Generate(n, func(i int) float64 { return x[order[i]] }) }
	return hardCase{
		name: fmt.Sprint(kind, " ", n), y: pick(y), w: pick(w), basis: [][]float64{slices.Repeat([]float64{1}, n), pick(u), pick(v), pick(level)},
		table: solver.Table{
			Numbers("a", pick(a)...), Numbers("b", pick(b)...), Numbers("y", pick(y)...), Numbers("w", pick(w)...),
			Texts("g", Generate(n, func(i int) string { return []string{"p", "q"}[int(level[order[i]])] })...),
		},
	}
}

func eachHardCase(t *testing.T, draw func(rng *rand.Rand, eta float64) float64, check func(t *testing.T, c hardCase)) {
	for seed, kind := range []string{"timestamps", "collinear", "ties", "rare", "weighted", "sorted"} {
		for _, n := range []int{600, 70_000} { // the larger start from a sample
			if rng := Seeded(seed); n < 1000 || !testing.Short() {
				c := newHardCase(rng, kind, n, func(eta float64) float64 { return draw(rng, eta) })
				t.Run(c.name, func(t *testing.T) { check(t, c) })
			}
		}
	}
}

func (c hardCase) fit(t *testing.T, loss design.Loss) (*solver.Summary, []float64) {
	fit := Fitted(t, solver.Spec{Formula: "y ~ a + b + g", Weights: "w", Loss: loss}, c.table, solver.Options{})
	values := Must(fit.Predict(t.Context(), c.table, solver.NoInterval)).Values
	return fit.Summary(), floats.SubTo(values, c.y, values)
}

func (c hardCase) wantOrthogonal(t *testing.T, scores []float64) {
	t.Helper()
	for j, x := range c.basis {
		if size := floats.Norm(floats.MulTo(make([]float64, len(x)), x, scores), 1); !(math.Abs(floats.Dot(x, scores)) < 1e-8*size) {
			t.Errorf("the gradient along column %d is %g of its terms", j, floats.Dot(x, scores)/size)
		}
	}
}

func heavyTailed(rng *rand.Rand, eta float64) float64 {
	return 2*eta + distuv.StudentsT{Sigma: 1, Nu: 2, Src: rng}.Rand() + rng.ExpFloat64()
}

func TestSmoothLossesAreOptimal(t *testing.T) {
	for loss, draw := range map[design.Loss]func(*rand.Rand, float64) float64{
		multipass.Logistic{}: func(rng *rand.Rand, eta float64) float64 {
			return distuv.Bernoulli{P: 1 / (1 + math.Exp(-eta)), Src: rng}.Rand()
		},
		multipass.Poisson{}: func(rng *rand.Rand, eta float64) float64 {
			return distuv.Poisson{Lambda: math.Exp(eta), Src: rng}.Rand()
		},
	} {
		eachHardCase(t, draw, func(t *testing.T, c hardCase) {
			_, residuals := c.fit(t, loss)
			c.wantOrthogonal(t, floats.MulTo(residuals, residuals, c.w))
		})
	}
}

func TestHuberIsAtItsFixedPoint(t *testing.T) {
	eachHardCase(t, heavyTailed, func(t *testing.T, c hardCase) {
		s, r := c.fit(t, multipass.Huber{})
		n := len(r)
		sizes := slices.Sorted(slices.Values(Generate(n, func(i int) float64 { return math.Abs(r[i]) * math.Sqrt(c.w[i]) })))
		Near(t, "scale", []float64{s.Sigma}, []float64{(sizes[n/2-1] + sizes[n/2]) / 2 / 0.6745}, 1e-8)
		c.wantOrthogonal(t, Generate(n, func(i int) float64 {
			root := math.Sqrt(c.w[i])
			return root * max(-1.345*s.Sigma, min(root*r[i], 1.345*s.Sigma))
		}))
	})
}

// A convex function has its minimum where it falls in no direction. The rows
// that the fit passes through give its kinks, and so the edges to try.
func TestQuantilesAreOptimal(t *testing.T) {
	eachHardCase(t, heavyTailed, func(t *testing.T, c hardCase) {
		for _, tau := range []float64{0.5, 0.002, 0.95} {
			_, r := c.fit(t, multipass.Quantile{Tau: tau})
			gradient, row := make([]float64, 4), func(i int) []float64 { return Generate(4, func(j int) float64 { return c.basis[j][i] }) }
			exact := map[[4]float64]float64{}
			for i := range r {
				switch {
				case math.Abs(r[i]) < 1e-8:
					exact[[4]float64(row(i))] += c.w[i]
				case r[i] > 0:
					floats.AddScaled(gradient, c.w[i]*tau, row(i))
				default:
					floats.AddScaled(gradient, c.w[i]*(tau-1), row(i))
				}
			}
			var kinks [][4]float64
			for x := range exact {
				kinks = append(kinks, x)
			}
			if len(kinks) < 4 {
				t.Fatalf("tau %v: the fit passes through %d rows", tau, len(kinks))
			}
			for i, p := range kinks {
				for j, q := range kinks[:i] {
					for _, s := range kinks[:j] {
						for _, sign := range []float64{1, -1} {
							edge := orthogonalTo(p, q, s)
							floats.Scale(sign, edge)
							slope := -floats.Dot(gradient, edge)
							for x, w := range exact {
								slope += w * max((1-tau)*floats.Dot(x[:], edge), -tau*floats.Dot(x[:], edge))
							}
							if slope < -1e-6*floats.Norm(edge, 2)-1e-9 {
								t.Fatalf("tau %v: the loss falls by %g along %v", tau, -slope, edge)
							}
						}
					}
				}
			}
		}
	})
}

// orthogonalTo is the cross product in four dimensions.
func orthogonalTo(p, q, s [4]float64) []float64 {
	return Generate(4, func(skip int) float64 {
		k := slices.Delete([]int{0, 1, 2, 3}, skip, skip+1)
		minor := p[k[0]]*(q[k[1]]*s[k[2]]-q[k[2]]*s[k[1]]) - p[k[1]]*(q[k[0]]*s[k[2]]-q[k[2]]*s[k[0]]) + p[k[2]]*(q[k[0]]*s[k[1]]-q[k[1]]*s[k[0]])
		return minor * float64(1-2*(skip%2))
	})
}

func TestLossesIgnoreOrderGroupingAndRepetition(t *testing.T) {
	table := LossPanel(1, 240)
	var copies []int
	for row, w := range Column(table, "w").Numbers {
		copies = append(copies, slices.Repeat([]int{row}, int(w))...)
	}
	for _, loss := range append(everyLoss, multipass.Quantile{}) {
		spec := solver.Spec{Formula: "p ~ x * firm + bs(z, knots=c(110), Boundary.knots=c(100, 120)) + I(2 * x) + kmers(firm, 1):v", Loss: loss}
		want := Fitted(t, spec, Take(table, copies), solver.Options{}).Summary()
		spec.Weights, spec.FrequencyWeights = "w", true
		undefined := Undefined(spec, solver.Options{})
		SameFit(t, Fitted(t, spec, Take(table, Seeded(2).Perm(240)), solver.Options{}).Summary(), want, 1e-6, append(undefined, "I(2 * x)", "kmers(firm)[f]:v")...)

		spec = solver.Spec{Formula: "p ~ firm", Loss: loss, GroupBy: []string{"g"}} // the median of an even number is not unique
		d := Must(design.New(spec, table))
		parts, records, err := multipass.Sum(t.Context(), d, multipass.Tables(table), solver.Options{})
		spec.GroupBy = nil
		for g, parts := range Must(parts, err).Groups() {
			alone := Where(table, func(row int) bool { return Column(table, "g").Strings[row] == g })
			for key, s := range parts {
				parts[key] = Must(sum.Unmarshal(d, Must(s.MarshalBinary())))
			}
			SameFit(t, Must(infer.Solve(t.Context(), d, parts, records[g], solver.Options{})).Summary(),
				Fitted(t, spec, Take(alone, Seeded(3).Perm(RowCount(alone))), solver.Options{}).Summary(), 1e-7, undefined...)
		}
	}
}

func TestRidgeOnADevianceIsOptimal(t *testing.T) {
	x, y := []float64{-2, -1, 1, 3, 4}, []float64{0, 0, 1, 1, 1} // separated, but for the penalty
	table := solver.Table{Numbers("x", x...), Numbers("y", y...)}
	for _, loss := range everyLoss[2:] {
		fit := Fitted(t, solver.Spec{Formula: "y ~ x + I(2 * x)", Loss: loss}, table, solver.Options{Ridge: 0.3})
		w, r := Estimates(fit.Summary()), Must(fit.Score(t.Context(), table)).Residuals
		Near(t, loss.String(), []float64{1 + floats.Sum(r), floats.Dot(x, r), 2 * floats.Dot(x, r)}, []float64{1, 0.3 * w[1], 0.3 * w[2]}, 1e-10)
	}
}

func TestFitsThatDoNotExistAreRefused(t *testing.T) {
	x, g := Numbers("x", 1, 2, 3, 4, 5, 6, 7, 8, 9), Texts("g", "a", "b", "c", "a", "b", "c", "a", "b", "c")
	for _, c := range []struct {
		loss    design.Loss
		formula string
		y       []float64
		kind    solver.ErrorKind
		mention string
	}{
		{multipass.Logistic{}, "y ~ x", []float64{0, 0, 0, 0, 1, 1, 1, 1, 1}, solver.NotConverged, "separation: x can"},
		{multipass.Logistic{}, "y ~ g", []float64{0, 1, 1, 0, 1, 1, 0, 1, 1}, solver.NotConverged, "separation: g can"},
		{multipass.Logistic{}, "y ~ x + g", []float64{0, 1, 0, 0, 1, 0, 0, 1, 1}, solver.NotConverged, "exactly in every row"},
		{multipass.Logistic{}, "y ~ x", []float64{1, 1, 1, 1, 1, 1, 1, 1, 1}, solver.NotConverged, "same in every row"},
		{multipass.Poisson{}, "y ~ x + g", make([]float64, 9), solver.NotConverged, "same in every row"},
		{multipass.Huber{}, "y ~ x", []float64{1, 2, 3, 4, 50, 6, 7, 8, 9}, solver.NotConverged, "scale is 0"},
		{multipass.Huber{}, "y ~ 1", []float64{0, 0, 0, 0, 50, 0, 0, 0, 0}, solver.NotConverged, "scale is 0"},
		{multipass.Logistic{}, "y ~ x", []float64{0, 1, 0, 2, 1, 0, 1, 0, 1}, solver.BadValue, "row 3: the response y is 2"},
		{multipass.Poisson{}, "y ~ x", []float64{0, -1, 0, 2, 1, 0, 1, 0, 1}, solver.BadValue, "row 1: "},
		{multipass.Logistic{}, "y ~ x | g", []float64{0, 1, 1, 0, 1, 1, 0, 1, 1}, solver.NotConverged, "separation: the absorbed g can"},
		{multipass.Quantile{Tau: 90}, "y ~ x", x.Numbers, solver.BadSpec, "between 0 and 1"},
	} {
		_, err := solver.Regress(t.Context(), solver.Spec{Formula: c.formula, Loss: c.loss}, solver.Table{x, g, Numbers("y", c.y...)}, solver.Options{})
		WantError(t, err, c.kind, c.mention)
	}
}

func TestAFarOutlierIsNoSeparationAndNoZeroScale(t *testing.T) {
	table := LossPanel(4, 100)
	rest := Where(table, func(row int) bool { return row > 0 })
	Column(table, "x").Numbers[0], Column(table, "p").Numbers[0] = 1e6, 1
	spec := solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}}
	Near(t, "logistic", Estimates(Fitted(t, spec, table, solver.Options{}).Summary()), Estimates(Fitted(t, spec, rest, solver.Options{}).Summary()), 1e-8)

	for _, loss := range everyLoss[:2] {
		spec = solver.Spec{Formula: "y ~ z", Loss: loss}
		Column(table, "y").Numbers[0] = 1e3
		want := Estimates(Fitted(t, spec, table, solver.Options{}).Summary())
		Column(table, "y").Numbers[0] = 1e15
		Near(t, loss.String(), Estimates(Fitted(t, spec, table, solver.Options{}).Summary()), want, 1e-7)
	}
}

// The fitted values cannot depend on the origin of t, and near 0 there is nothing to cancel.
func TestLossesPredictOnTimestamps(t *testing.T) {
	table := LossPanel(6, 200)
	day := Column(table, "day").Numbers
	near0 := append(slices.Clip(table), Numbers("t", Generate(200, func(i int) float64 { return 60*day[i] - 600 })...))
	far := append(slices.Clip(table), Numbers("t", Generate(200, func(i int) float64 { return 60*day[i] + 1709283600 })...))
	for _, loss := range everyLoss {
		for _, clusters := range [][]string{nil, {"firm"}} {
			if _, smooth := loss.(multipass.Smooth); !smooth && clusters != nil {
				continue
			}
			spec := solver.Spec{Formula: "p ~ x + poly(t, 6)", Loss: loss, ClusterBy: clusters}
			o := solver.Options{Tests: []solver.Test{{Hypotheses: []string{"x"}}}}
			gotFit, wantFit := Fitted(t, spec, far, o), Fitted(t, spec, near0, o)
			got, want := Must(gotFit.Predict(t.Context(), far, solver.ConfidenceInterval)), Must(wantFit.Predict(t.Context(), near0, solver.ConfidenceInterval))
			Near(t, loss.String(), slices.Concat(got.Values, got.StdErrors), slices.Concat(want.Values, want.StdErrors), 1e-7)
			Near(t, "test", []float64{gotFit.Summary().Tests[0].FStatistic / wantFit.Summary().Tests[0].FStatistic}, []float64{1}, 1e-7)
		}
	}
}

func TestScalingFrequenciesMovesNoEstimate(t *testing.T) {
	table := LossPanel(7, 120)
	w := Column(table, "w").Numbers
	for _, loss := range everyLoss {
		spec := solver.Spec{Formula: "p ~ x + g", Loss: loss, Weights: "f", FrequencyWeights: true}
		scaled := func(scale float64) []float64 {
			f := Numbers("f", floats.ScaleTo(make([]float64, len(w)), scale, w)...)
			return Estimates(Fitted(t, spec, append(slices.Clip(table), f), solver.Options{}).Summary())
		}
		for _, scale := range []float64{1e-30, 1e-3, 0.1, 1e9} {
			Near(t, fmt.Sprint(loss, " times ", scale), scaled(scale), scaled(1), 1e-7)
		}
	}
}

func TestAFrozenFitNeedsAllItsRows(t *testing.T) {
	table, spec := LossPanel(5, 50), solver.Spec{Formula: "p ~ x", Loss: multipass.Logistic{}}
	d, parts := Summed(t, spec, table)
	for _, o := range []solver.Options{{Ridge: 1}, {Formula: "p ~ 1"}, {Covariance: solver.HC0}, {Lasso: 1}} {
		_, err := d.Solve(t.Context(), parts, o)
		WantError(t, err, refusal.Frozen, "needs the rows again")
	}
	Must(0, parts.Add(Must(d.Sum(t.Context(), table))))
	_, err := d.Solve(t.Context(), parts, solver.Options{})
	WantError(t, err, refusal.Frozen, "all its rows in one call")

	ctx, cancel := context.WithCancel(t.Context())
	spec.Loss = cancelling{cancel: cancel}
	if _, err := solver.Regress(ctx, spec, table, solver.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a fit that was cancelled in a pass gave %v", err)
	}
}

type cancelling struct {
	multipass.Logistic
	cancel func()
}

func (c cancelling) Start(float64) float64 {
	c.cancel()
	return 0
}
