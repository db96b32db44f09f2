package solver_test

import (
	"iter"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
)

// fitInPasses also counts them.
func fitInPasses(t *testing.T, spec solver.Spec, table solver.Table) (s *solver.Summary, passes int, err error) {
	d := must(solver.NewDesign(spec, table))
	parts, err := multipass.Sum(t.Context(), d.Inner(), func(columns []string) iter.Seq2[design.Table, error] {
		passes++
		return multipass.Tables(table)(columns)
	}, solver.Options{})
	if err != nil {
		return nil, passes, err
	}
	return must(d.Solve(t.Context(), parts, solver.Options{})).Summary(), passes, nil
}

func TestALightLevelIsSeparatedOrNotAsAnyOther(t *testing.T) {
	spec := solver.Spec{Formula: "y ~ g", Weights: "w", Loss: multipass.Logistic{}}
	g, w := texts("g", "a", "b", "c"), numbers("w", 1e6, 1e6, 1)
	s := fitted(t, spec, solver.Table{g, w, numbers("y", 0.5, 0.25, 0)}, solver.Options{}).Summary()
	wantNote(t, s.Notes, design.NoteSeparated, "estimate of g[c]")

	s = fitted(t, spec, solver.Table{g, w, numbers("y", 0.5, 0.25, 1e-20)}, solver.Options{}).Summary()
	near(t, "slopes", estimates(s)[1:], []float64{-math.Log(3), math.Log(1e-20)}, 1e-10)
}

func TestPoissonTakesAResponseOfAnySize(t *testing.T) {
	spec, g := solver.Spec{Formula: "y ~ g", Loss: multipass.Poisson{}}, texts("g", "a", "a", "b", "b")
	s := fitted(t, spec, solver.Table{g, numbers("y", 0, 2e-24, 1e-24, 5e-24)}, solver.Options{}).Summary()
	near(t, "tiny", estimates(s), []float64{math.Log(1e-24), math.Log(3)}, 1e-10)

	const mean, gap = 3e13, 1e7
	s = fitted(t, spec, solver.Table{g, numbers("y", mean-gap, mean+gap, mean, mean+2*gap)}, solver.Options{}).Summary()
	near(t, "huge", append(estimates(s), s.Deviance), []float64{math.Log(mean), math.Log1p(gap / mean), 2*gap*gap/mean + 2*gap*gap/(mean+gap)}, 1e-7)
}

// The variance of the log of a level's mean is 1 over its total count.
func TestPoissonErrorsKeepTheirDigitsBetweenMeansFarApart(t *testing.T) {
	spec, g := solver.Spec{Formula: "y ~ g", Loss: multipass.Poisson{}}, texts("g", "a", "a", "b", "b", "c", "c")
	s := fitted(t, spec, solver.Table{g, numbers("y", 1e18, 3e18, 1, 3, 4e9, 5e9)}, solver.Options{}).Summary()
	near(t, "standard errors", stdErrors(s), []float64{math.Sqrt(1 / 4e18), 0.5, math.Sqrt(1/4e18 + 1/9e9)}, 1e-8)
}

// R's glm misses this fit: it stops at a small deviance, and keeps each mean over 2e-16.
// With x of 1 and 2, the score equation is a quadratic in exp(w).
func TestPoissonFitsTinyResponsesWithoutAnIntercept(t *testing.T) {
	const a, b = 3e-14, 1e-14
	table := solver.Table{numbers("x", 1, 2), numbers("y", a, b)}
	s := fitted(t, solver.Spec{Formula: "y ~ 0 + x", Loss: multipass.Poisson{}}, table, solver.Options{}).Summary()
	mean := 2 * (a + 2*b) / (1 + math.Sqrt(1+8*(a+2*b)))
	near(t, "estimate", estimates(s), []float64{math.Log(mean)}, 1e-11)
}

// Small samples with ties make rlm's iteration creep, mostly to a scale of 0.
func TestHuberEndsWhereItCreeps(t *testing.T) {
	var refused []int
	for seed := range 60 {
		table := lossPanel(seed, 4+seed%6)
		for i, p := range column(table, "p").Numbers {
			column(table, "p").Numbers[i] = math.Round(p)
		}
		s, _, err := fitInPasses(t, solver.Spec{Formula: "p ~ x + g", Loss: multipass.Huber{}}, table)
		if err != nil {
			wantError(t, err, solver.NotConverged, "scale is 0")
			refused = append(refused, seed)
		} else if s.Sigma < 1e-6 {
			t.Errorf("seed %d: a scale of %g passed for an answer", seed, s.Sigma)
		}
	}
	// Many of these tables have hardly more rows than coefficients, and so no scale.
	if len(refused) > 30 {
		t.Errorf("over half of the fits were refused: seeds %v", refused)
	}
}

// Half of the rows lie on the fit of the sample, which is wrong in one of these.
func TestAQuantileLooksPastTiedRows(t *testing.T) {
	const n = 30_001
	for ones := range 2 {
		y := generate(n, func(i int) float64 { return float64((i + ones) % 2) })
		s, passes, err := fitInPasses(t, solver.Spec{Formula: "y ~ 1", Loss: multipass.Quantile{}}, solver.Table{numbers("y", y...)})
		if median := slices.Sorted(slices.Values(y))[n/2]; err != nil || math.Abs(estimates(s)[0]-median) > 1e-12 || passes > 8 {
			t.Errorf("want %v in a few passes, got %v in %d: %v", median, estimates(s), passes, err)
		}
	}
}

// The objective is then nearly flat along a level, and a leap passes its least point.
func TestHuberDoesNotCircleUnderUnevenWeights(t *testing.T) {
	for _, seed := range []int{5, 17, 30, 112, 168, 175, 263, 357} {
		rng, table := seeded(seed), lossPanel(seed, 60)
		for i := range column(table, "w").Numbers {
			column(table, "w").Numbers[i] = math.Pow(10, 10*rng.Float64())
		}
		spec := solver.Spec{Formula: "round(y) ~ x + firm", Weights: "w", Loss: multipass.Huber{K: 0.2}}
		if _, _, err := fitInPasses(t, spec, table); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
