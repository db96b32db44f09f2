package multipass_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

type bounds = map[string]solver.Bounds

func atLeast(x float64) solver.Bounds { return solver.Bounds{Lower: &x} }
func atMost(x float64) solver.Bounds  { return solver.Bounds{Upper: &x} }

// drawBounds leaves about a third of the coefficients free.
func drawBounds(rng *rand.Rand, names ...string) bounds {
	drawn := bounds{}
	for _, name := range names {
		a := rng.NormFloat64() / 2
		drawn[name] = []solver.Bounds{{}, {}, atLeast(0), atMost(0), atLeast(a), {Lower: &a, Upper: new(a + 0.2)}}[rng.IntN(6)]
	}
	return drawn
}

// wantBoundedOptimum checks the Karush–Kuhn–Tucker conditions, given each coefficient's column and each row's score. It counts the bounds reached.
func wantBoundedOptimum(t *testing.T, s *solver.Summary, o solver.Options, columns map[string][]float64, scores []float64) (held int) {
	t.Helper()
	for _, c := range s.Coefficients {
		pull, l1 := floats.Dot(columns[c.Name], scores), 0.0
		if c.Name != design.InterceptName {
			pull, l1 = pull-o.Ridge*c.Estimate, o.Lasso*float64(len(scores))
		}
		for way, end := range map[float64]*float64{-1: o.Bounds[c.Name].Lower, 1: o.Bounds[c.Name].Upper} {
			gain := way*pull - l1
			if way*c.Estimate < 0 {
				gain = way*pull + l1
			}
			switch {
			case end != nil && c.Estimate == *end:
				held++
			case end != nil && way*(c.Estimate-*end) > 0:
				t.Errorf("%s is %v, beyond %v", c.Name, c.Estimate, *end)
			case !(gain < 1e-7*floats.Norm(columns[c.Name], 2)*floats.Norm(scores, 2)):
				t.Errorf("%s is %v, and would gain %g from a move of %v", c.Name, c.Estimate, gain, way)
			}
		}
	}
	return held
}

func TestBoundedLossesAreOptimal(t *testing.T) {
	const n = 150
	for _, c := range []struct {
		loss     design.Loss
		response string
		score    func(y, eta, sigma float64) float64
	}{
		{multipass.Logistic{}, "hit", func(y, eta, _ float64) float64 { return y - 1/(1+math.Exp(-eta)) }},
		{multipass.Poisson{}, "w", func(y, eta, _ float64) float64 { return y - math.Exp(eta) }},
		{family.Gamma{}, "p", func(y, eta, _ float64) float64 { return y/math.Exp(eta) - 1 }},
		{family.Tweedie{}, "hit", func(y, eta, _ float64) float64 { return (y - math.Exp(eta)) / math.Exp(eta/2) }},
		{family.Probit{}, "hit", func(y, eta, _ float64) float64 {
			sign := 2*y - 1
			return sign * math.Exp(-eta*eta/2) / math.Sqrt(math.Pi/2) / math.Erfc(-sign*eta/math.Sqrt2)
		}},
		{multipass.Huber{}, "y", func(y, eta, sigma float64) float64 { return max(-1.345*sigma, min(y-eta, 1.345*sigma)) }},
	} {
		held := 0
		for seed := range 24 {
			t.Run(fmt.Sprint(c.loss, " ", seed), func(t *testing.T) {
				table := eventPanel(seed, n, func(solver.Table, int) bool { return false })
				x, v := Column(table, "x").Numbers, Column(table, "v").Numbers
				floats.AddConst(2, v)
				columns := map[string][]float64{design.InterceptName: slices.Repeat([]float64{1}, n), "x": x, "v": v, "x:v": floats.MulTo(make([]float64, n), x, v)}
				spec, o := solver.Spec{Formula: c.response + " ~ x * v", Loss: c.loss}, []solver.Options{{}, {}, {Ridge: 3}, {Lasso: 0.02}}[seed%4]
				o.Bounds = drawBounds(Seeded(seed), "x", "v", "x:v", design.InterceptName)
				if seed%3 == 0 {
					spec.Formula += " | firm"
					delete(o.Bounds, design.InterceptName)
				}
				fit := Fitted(t, spec, table, o)
				s, y, etas := fit.Summary(), Column(table, c.response).Numbers, Must(fit.PredictLink(t.Context(), table, solver.NoInterval)).Values
				held += wantBoundedOptimum(t, s, o, columns, Generate(n, func(i int) float64 { return c.score(y[i], etas[i], s.Sigma) }))
			})
		}
		if held < 24 {
			t.Errorf("%v: only %d coefficients are at a bound", c.loss, held)
		}
	}
}

// A faint ridge keeps every coefficient finite, so its fit needs no search for separated rows.
func TestBoundedSeparationIsTheLimitOfRidge(t *testing.T) {
	two := func(table solver.Table, row int) bool { return inFirm("f3")(table, row) || inFirm("f4")(table, row) }
	far := func(table solver.Table, row int) bool { return Column(table, "z").Numbers[row] > 115 }
	for _, c := range []struct {
		formula string
		quiet   func(solver.Table, int) bool
		bounds  bounds
		without []string
		held    map[string]float64
	}{
		{"x + firm", inFirm("f3"), bounds{"firm": atLeast(-4)}, nil, map[string]float64{"firm[f3]": -4}},
		{"x + firm", inFirm("f3"), bounds{"firm": atLeast(-30)}, nil, map[string]float64{"firm[f3]": -30}},
		{"x + firm", inFirm("f3"), bounds{"firm": atMost(0), "x": atMost(0.1)}, []string{"firm[f3]"}, map[string]float64{"x": 0.1}},
		{"x + firm", two, bounds{"firm[f3]": atLeast(-25)}, []string{"firm[f4]"}, map[string]float64{"firm[f3]": -25}},
		{"x + firm", inFirm("f1"), bounds{design.InterceptName: atLeast(-12)}, nil, map[string]float64{design.InterceptName: -12}},
		{"x + firm", inFirm("f1"), bounds{"firm": atLeast(0)}, []string{"(Intercept)", "firm[f2]", "firm[f3]", "firm[f4]", "firm[f5]"}, nil},
		{"x + firm", inFirm("f1"), bounds{"firm[f2]": atMost(9)}, nil, map[string]float64{"firm[f2]": 9}},
		{"x + I(z > 115) | firm", far, bounds{"I(z > 115)": atLeast(-8)}, nil, map[string]float64{"I(z > 115)": -8}},
		{"x + I(z > 115) | firm", far, bounds{"I(z > 115)": atMost(0)}, []string{"I(z > 115)"}, nil},
		{"x + I(z > 115) | firm + g", func(table solver.Table, row int) bool { return far(table, row) || inFirm("f2")(table, row) },
			bounds{"I(z > 115)": atLeast(-8)}, nil, map[string]float64{"I(z > 115)": -8}},
	} {
		for _, loss := range likelihoods {
			t.Run(fmt.Sprint(loss, " ", c.formula, " ", c.held), func(t *testing.T) {
				table, spec := eventPanel(1, 400, c.quiet), solver.Spec{Formula: "hit ~ " + c.formula, Loss: loss}
				fit := Fitted(t, spec, table, solver.Options{Bounds: c.bounds})
				var without []string
				for _, coefficient := range fit.Summary().Coefficients {
					if want, held := c.held[coefficient.Name]; held && coefficient.Estimate != want {
						t.Errorf("%s is %v, want %v", coefficient.Name, coefficient.Estimate, want)
					}
					if math.IsNaN(coefficient.Estimate) {
						without = append(without, coefficient.Name)
					}
				}
				if !slices.Equal(without, c.without) {
					t.Errorf("%q have no estimate, want %q", without, c.without)
				}
				want := Must(Fitted(t, spec, table, solver.Options{Bounds: c.bounds, Ridge: 1e-9}).Predict(t.Context(), table, solver.NoInterval)).Values
				if got := Must(fit.Predict(t.Context(), table, solver.NoInterval)).Values; !floats.EqualApprox(got, want, 1e-6) {
					t.Errorf("the predictions are off by %g", floats.Distance(got, want, 1))
				}
			})
		}
	}
}

func TestBoundsEndCompleteSeparation(t *testing.T) {
	x := Generate(40, func(i int) float64 { return float64(i)/10 - 1.95 })
	table := solver.Table{Numbers("x", x...), Numbers("none", make([]float64, 40)...), Numbers("hit", Generate(40, func(i int) float64 { return float64(i / 20) })...)}
	fit := func(formula string, o solver.Options) (*solver.Fit, error) {
		return solver.Regress(t.Context(), solver.Spec{Formula: formula, Loss: multipass.Logistic{}}, table, o)
	}
	if got := Estimates(Must(fit("hit ~ x", solver.Options{Bounds: bounds{"x": atMost(100)}})).Summary()); got[1] != 100 || math.Abs(got[0]) > 1e-9 {
		t.Errorf("got %v, want 0 and 100", got)
	}
	if got := Estimates(Must(fit("none ~ x", solver.Options{Ridge: 1, Bounds: bounds{design.InterceptName: atLeast(-15)}})).Summary()); got[0] != -15 {
		t.Errorf("the intercept is %v, want -15", got[0])
	}
	flat, o := solver.Spec{Formula: "none ~ x", Loss: multipass.Logistic{}}, solver.Options{Ridge: 1, Bounds: bounds{design.InterceptName: atLeast(-15)}}
	for end := range 40 { // each cut rounds otherwise
		d := Must(design.New(flat, table))
		if _, _, err := multipass.Sum(t.Context(), d, multipass.Tables(Cut(table, end)...), o); err != nil {
			t.Errorf("cut at row %d: %v", end, err)
		}
	}
	_, err := fit("hit ~ x", solver.Options{Bounds: bounds{"x": atLeast(0)}})
	WantError(t, err, solver.NotConverged, "x can predict the response exactly in every row")
	_, err = fit("hit ~ x", solver.Options{Bounds: bounds{"x": atMost(1e6)}})
	WantError(t, err, solver.NotConverged, "before it reaches the bounds of x")
}

func TestBoundedCrossValidationEqualsRefitsByHand(t *testing.T) {
	eachValidation(t, func(t *testing.T, v validation, standardize bool) {
		if _, quantile := v.spec.Loss.(multipass.Quantile); quantile {
			return
		}
		within := bounds{"x": atMost(0.3), "z": atLeast(0), "noise": atMost(0)}
		want, _ := v.byHand(t, solver.Options{Bounds: within})
		s := Fitted(t, v.spec, v.table, solver.Options{Bounds: within, CrossValidate: true, Folds: v.o.Folds}).Summary()
		Near(t, "the error", []float64{s.CrossValidationError}, []float64{want}, foldTolerance)

		within["x"] = atMost(0)
		at := func(penalty float64) solver.Options {
			return solver.Options{Lasso: penalty, Standardize: standardize, Bounds: within}
		}
		s = Fitted(t, v.spec, v.table, solver.Options{LassoCV: true, Folds: v.o.Folds, Standardize: standardize, Bounds: within}).Summary()
		if s.LassoPath == nil { // every slope is pulled against its bound
			Near(t, "slopes", Estimates(s)[len(s.Coefficients)-3:], make([]float64, 3), 0)
			Near(t, "estimates", Estimates(s), Estimates(Fitted(t, v.spec, v.table, solver.Options{Bounds: within}).Summary()), 1e-6)
			return
		}
		Near(t, "estimates", Estimates(s), Estimates(Fitted(t, v.spec, v.table, at(s.Lasso)).Summary()), 1e-6)
		want, _ = v.byHand(t, at(s.LassoPath[20].Penalty))
		Near(t, "an error on the path", []float64{s.LassoPath[20].Error}, []float64{want}, foldTolerance)
		hasSlope := func(penalty float64) bool {
			return floats.Norm(Estimates(Fitted(t, v.spec, v.table, at(penalty)).Summary())[len(s.Coefficients)-3:], 1) > 0
		}
		if start := s.LassoPath[0].Penalty; hasSlope(1.05*start) || !hasSlope(start/1.05) {
			t.Errorf("the path starts at %v, which is not the least penalty that leaves no slope", start)
		}
	})
}
