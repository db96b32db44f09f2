package multipass_test

import (
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

func TestALightLevelIsSeparatedOrNotAsAnyOther(t *testing.T) {
	spec := solver.Spec{Formula: "y ~ g", Weights: "w", Loss: multipass.Logistic{}}
	g, w := Texts("g", "a", "b", "c"), Numbers("w", 1e6, 1e6, 1)
	s := Fitted(t, spec, solver.Table{g, w, Numbers("y", 0.5, 0.25, 0)}, solver.Options{}).Summary()
	WantNote(t, s.Notes, note.Separated, "estimate of g[c]")

	s = Fitted(t, spec, solver.Table{g, w, Numbers("y", 0.5, 0.25, 1e-20)}, solver.Options{}).Summary()
	Near(t, "slopes", Estimates(s)[1:], []float64{-math.Log(3), math.Log(1e-20)}, 1e-10)
}

func TestPoissonTakesAResponseOfAnySize(t *testing.T) {
	spec, g := solver.Spec{Formula: "y ~ g", Loss: multipass.Poisson{}}, Texts("g", "a", "a", "b", "b")
	s := Fitted(t, spec, solver.Table{g, Numbers("y", 0, 2e-24, 1e-24, 5e-24)}, solver.Options{}).Summary()
	Near(t, "tiny", Estimates(s), []float64{math.Log(1e-24), math.Log(3)}, 1e-10)

	const mean, gap = 3e13, 1e7
	s = Fitted(t, spec, solver.Table{g, Numbers("y", mean-gap, mean+gap, mean, mean+2*gap)}, solver.Options{}).Summary()
	Near(t, "huge", append(Estimates(s), s.Deviance), []float64{math.Log(mean), math.Log1p(gap / mean), 2*gap*gap/mean + 2*gap*gap/(mean+gap)}, 1e-7)
}

// The variance of the log of a level's mean is 1 over its total count.
func TestPoissonErrorsKeepTheirDigitsBetweenMeansFarApart(t *testing.T) {
	spec, g := solver.Spec{Formula: "y ~ g", Loss: multipass.Poisson{}}, Texts("g", "a", "a", "b", "b", "c", "c")
	s := Fitted(t, spec, solver.Table{g, Numbers("y", 1e18, 3e18, 1, 3, 4e9, 5e9)}, solver.Options{}).Summary()
	Near(t, "standard errors", StdErrors(s), []float64{math.Sqrt(1 / 4e18), 0.5, math.Sqrt(1/4e18 + 1/9e9)}, 1e-8)
}

// R's glm misses this fit: it stops at a small deviance, and keeps each mean over 2e-16.
// With x of 1 and 2, the score equation is a quadratic in exp(w).
func TestPoissonFitsTinyResponsesWithoutAnIntercept(t *testing.T) {
	const a, b = 3e-14, 1e-14
	table := solver.Table{Numbers("x", 1, 2), Numbers("y", a, b)}
	s := Fitted(t, solver.Spec{Formula: "y ~ 0 + x", Loss: multipass.Poisson{}}, table, solver.Options{}).Summary()
	mean := 2 * (a + 2*b) / (1 + math.Sqrt(1+8*(a+2*b)))
	Near(t, "estimate", Estimates(s), []float64{math.Log(mean)}, 1e-11)
}

// Small samples with ties make rlm's iteration creep, mostly to a scale of 0.
func TestHuberEndsWhereItCreeps(t *testing.T) {
	var refused []int
	for seed := range 60 {
		table := LossPanel(seed, 4+seed%6)
		for i, p := range Column(table, "p").Numbers {
			Column(table, "p").Numbers[i] = math.Round(p)
		}
		fit, err := solver.Regress(t.Context(), solver.Spec{Formula: "p ~ x + g", Loss: multipass.Huber{}}, table, solver.Options{})
		if err != nil {
			WantError(t, err, solver.NotConverged, "scale is 0")
			refused = append(refused, seed)
		} else if s := fit.Summary(); s.Sigma < 1e-6 {
			t.Errorf("seed %d: a scale of %g passed for an answer", seed, s.Sigma)
		}
	}
	// Many of these tables have hardly more rows than coefficients, and so no scale.
	if len(refused) > 30 {
		t.Errorf("over half of the fits were refused: seeds %v", refused)
	}
}

// The objective is then nearly flat along a level, and a leap passes its least point.
func TestHuberDoesNotCircleUnderUnevenWeights(t *testing.T) {
	for _, seed := range []int{5, 17, 30, 112, 168, 175, 263, 357} {
		rng, table := Seeded(seed), LossPanel(seed, 60)
		for i := range Column(table, "w").Numbers {
			Column(table, "w").Numbers[i] = math.Pow(10, 10*rng.Float64())
		}
		spec := solver.Spec{Formula: "round(y) ~ x + firm", Weights: "w", Loss: multipass.Huber{K: 0.2}}
		if _, err := solver.Regress(t.Context(), spec, table, solver.Options{}); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}

// The sample has only the first four rows of the level, whose weights put its fit far out, where the others have no curvature.
func TestALargeFitGetsOverABadSample(t *testing.T) {
	const n = 70_000
	y, z, w := Generate(n, func(i int) float64 { return float64(i % 2) }), make([]float64, n), slices.Repeat([]float64{1}, n)
	for _, row := range []int{0, 1, 2, 3, 4000, 4001, 4002, 4003} {
		z[row] = 1
	}
	w[0], w[2] = 1e-4, 1e-4
	w[4000], w[4002] = 1e3, 1e3
	table := solver.Table{Numbers("y", y...), Numbers("z", z...), Numbers("w", w...)}
	s := Fitted(t, solver.Spec{Formula: "y ~ z", Weights: "w", Loss: multipass.Logistic{}}, table, solver.Options{}).Summary()
	Near(t, "the log odds", Estimates(s)[1:], []float64{math.Log(4 / (2e3 + 2e-4))}, 1e-10)
}
