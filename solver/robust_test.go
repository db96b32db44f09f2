package solver_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/multipass"
)

func TestNeweyWestCountsTheStepsThatHaveRows(t *testing.T) {
	answers, table := readInstruments(t)
	table = take(table, answers.Order)
	spec := solver.Spec{Formula: "y ~ x + p", Time: solver.Time{Column: "t", Step: 1}}
	for name, time := range map[string]func(int) float64{
		"days":     func(i int) float64 { return float64(i) },
		"months":   func(i int) float64 { return math.Floor(30.4 * float64(i)) },
		"weekdays": func(i int) float64 { return float64(i + i/5*2) },
	} {
		timed := append(slices.Clip(table), numbers("t", generate(rowCount(table), time)...))
		s := fitted(t, spec, timed, solver.Options{Covariance: solver.NeweyWest}).Summary()
		near(t, name, stdErrors(s), answers.NeweyWest, 1e-9)
		if s.Lags != 4 || s.ResidualDF != 147 || s.DriscollKraay {
			t.Errorf("%s: got %d lags, %v degrees of freedom and DriscollKraay %t", name, s.Lags, s.ResidualDF, s.DriscollKraay)
		}
	}
}

// The oracle for many lags is Bartlett's weights, written out for the mean.
func TestDriscollKraayOfAMean(t *testing.T) {
	table := panel(seeded(1), 200)
	y, day := column(table, "y").Numbers, column(table, "day").Numbers
	spec := solver.Spec{Formula: "y ~ 1", PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 1}}
	for _, lags := range []int{0, 3, 19, 20, 1000} {
		s := fitted(t, spec, table, solver.Options{Covariance: solver.NeweyWest, Lags: &lags}).Summary()
		mean, meat := s.Coefficients[0].Estimate, 0.0
		for i := range y {
			for j := range y {
				meat += max(1-math.Abs(day[i]-day[j])/float64(lags+1), 0) * (y[i] - mean) * (y[j] - mean)
			}
		}
		near(t, fmt.Sprint(lags, " lags"), []float64{s.Coefficients[0].StdError, s.ResidualDF}, []float64{math.Sqrt(meat*20/19) / 200, 19}, 1e-9)
		if !s.DriscollKraay {
			t.Error("several rows to a step are not called Driscoll and Kraay's")
		}
	}
}

// rejections returns the share of A/A tests that reject at 5%. Each day has a shock for each arm.
func rejections(t *testing.T, days int, o solver.Options) float64 {
	const trials, rowsPerDay = 2000, 12
	rng, n, rejected := seeded(days), days*rowsPerDay, 0.0
	spec := solver.Spec{Formula: "y ~ arm", Time: solver.Time{Column: "day", Step: 1}}
	arm, day := generate(n, func(i int) float64 { return float64(i % 2) }), generate(n, func(i int) float64 { return float64(i / rowsPerDay) })
	o.Covariance = solver.NeweyWest
	for range trials {
		shocks := generate(2*days, func(int) float64 { return rng.NormFloat64() })
		y := generate(n, func(i int) float64 { return shocks[i/rowsPerDay*2+i%2] + rng.NormFloat64() })
		s := fitted(t, spec, solver.Table{numbers("arm", arm...), numbers("day", day...), numbers("y", y...)}, o).Summary()
		if !(s.Coefficients[1].PValue > 0.05) {
			rejected++
		}
	}
	return rejected / trials
}

// Lags bias the variance downwards when the steps are few, as in fixest. The manual quotes these sizes.
func TestTheSizeOfDriscollKraay(t *testing.T) {
	for name, c := range map[string]struct {
		days    int
		options solver.Options
		most    float64
	}{
		"four days without lags, where the test is exact": {4, solver.Options{Lags: new(0)}, 0.075},
		"a week":                {7, solver.Options{}, 0.14},
		"a month":               {30, solver.Options{}, 0.1},
		"a half-life of 2 days": {30, solver.Options{Lags: new(0), HalfLife: 2}, 0.1},
	} {
		size := rejections(t, c.days, c.options)
		t.Logf("%s: %.1f%%", name, 100*size)
		if size < 0.025 || size > c.most {
			t.Errorf("%s: %.1f%% of A/A tests reject at 5%%", name, 100*size)
		}
	}
}

func TestASingularCovarianceGivesNoTest(t *testing.T) {
	const n = 24
	for seed := range 150 {
		rng := seeded(seed)
		table := append(panel(rng, n),
			numbers("half", generate(n, func(i int) float64 { return float64(i % 2) })...),
			numbers("third", generate(n, func(i int) float64 { return float64(i % 3) })...),
			numbers("hit", generate(n, func(int) float64 { return float64(rng.IntN(9)) })...),
			texts("site", generate(n, func(i int) string { return fmt.Sprint(min(i, 4+i%4)) })...),
			texts("arm", generate(n, func(i int) string { return []string{"a", "b", "c", "d"}[min(i, 3)] })...))
		for name, c := range map[string]struct {
			spec       solver.Spec
			covariance solver.Covariance
			hypotheses string
		}{
			"two clusters":      {solver.Spec{Formula: "y ~ x + z", ClusterBy: []string{"half"}}, nil, "x, z"},
			"two ways":          {solver.Spec{Formula: "y ~ x + z", ClusterBy: []string{"site", "half"}}, nil, "x, z"},
			"two labels":        {solver.Spec{Formula: "y ~ x + z + v", PartitionBy: "half"}, solver.Cluster, "x, v"},
			"three steps":       {solver.Spec{Formula: "y ~ x + z + v + w", Time: solver.Time{Column: "third", Step: 1}}, solver.NeweyWest, "x, z, v"},
			"Poisson":           {solver.Spec{Formula: "hit ~ x + z + v", ClusterBy: []string{"half"}, Loss: multipass.Poisson{}}, nil, "x, z"},
			"clusters as terms": {solver.Spec{Formula: "y ~ x + site", ClusterBy: []string{"site"}}, nil, "site[1], site[5]"},
			"arms of one row":   {solver.Spec{Formula: "y ~ x + arm"}, solver.HC1, "arm[b], arm[c]"},
		} {
			o := tests(c.hypotheses)
			o.Covariance = c.covariance
			s := fitted(t, c.spec, table, o).Summary()
			near(t, fmt.Sprint(name, ", seed ", seed), []float64{s.Tests[0].FStatistic, s.FStatistic}, []float64{math.NaN(), math.NaN()}, 0)
			wantNote(t, s.Notes, design.NoteNoTest, "too few")
		}
		s := fitted(t, solver.Spec{Formula: "y ~ z | x ~ v + w", ClusterBy: []string{"half"}}, table, solver.Options{}).Summary()
		near(t, "a first stage", firstStages(s), []float64{math.NaN()}, 0)
		wantNote(t, s.Notes, design.NoteNoTest, "first-stage F")
	}
}
