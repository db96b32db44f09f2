package infer_test

import (
	"fmt"
	"math"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// The oracle for many lags is Bartlett's weights, written out for the mean.
func TestDriscollKraayOfAMean(t *testing.T) {
	table := Panel(Seeded(1), 200)
	y, day := Column(table, "y").Numbers, Column(table, "day").Numbers
	spec := solver.Spec{Formula: "y ~ 1", PartitionBy: "firm", Time: solver.Time{Column: "day", Step: 1}}
	for _, lags := range []int{0, 3, 19, 20, 1000} {
		s := Fitted(t, spec, table, solver.Options{Covariance: solver.NeweyWest, Lags: &lags}).Summary()
		mean, meat := s.Coefficients[0].Estimate, 0.0
		for i := range y {
			for j := range y {
				meat += max(1-math.Abs(day[i]-day[j])/float64(lags+1), 0) * (y[i] - mean) * (y[j] - mean)
			}
		}
		Near(t, fmt.Sprint(lags, " lags"), []float64{s.Coefficients[0].StdError, s.ResidualDF}, []float64{math.Sqrt(meat*20/19) / 200, 19}, 1e-9)
		if !s.DriscollKraay {
			t.Error("several rows to a step are not called Driscoll and Kraay's")
		}
	}
}

// rejections returns the share of A/A tests that reject at 5%. Each day has a shock for each arm.
func rejections(t *testing.T, days int, o solver.Options) float64 {
	const trials, rowsPerDay = 2000, 12
	rng, n, rejected := Seeded(days), days*rowsPerDay, 0.0
	spec := solver.Spec{Formula: "y ~ arm", Time: solver.Time{Column: "day", Step: 1}}
	arm, day := Generate(n, func(i int) float64 { return float64(i % 2) }), Generate(n, func(i int) float64 { return float64(i / rowsPerDay) })
	o.Covariance = solver.NeweyWest
	for range trials {
		shocks := Generate(2*days, func(int) float64 { return rng.NormFloat64() })
		y := Generate(n, func(i int) float64 { return shocks[i/rowsPerDay*2+i%2] + rng.NormFloat64() })
		s := Fitted(t, spec, solver.Table{Numbers("arm", arm...), Numbers("day", day...), Numbers("y", y...)}, o).Summary()
		if !(s.Coefficients[1].PValue > 0.05) {
			rejected++
		}
	}
	return rejected / trials
}

// Lags bias the variance downwards when the steps are few, as in fixest. The manual quotes these sizes.
func TestTheSizeOfDriscollKraay(t *testing.T) {
	SkipIfShort(t)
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
		rng := Seeded(seed)
		table := append(Panel(rng, n),
			Numbers("half", Generate(n, func(i int) float64 { return float64(i % 2) })...),
			Numbers("third", Generate(n, func(i int) float64 { return float64(i % 3) })...),
			Numbers("hit", Generate(n, func(int) float64 { return float64(rng.IntN(9)) })...),
			Texts("site", Generate(n, func(i int) string { return fmt.Sprint(min(i, 4+i%4)) })...),
			Texts("arm", Generate(n, func(i int) string { return []string{"a", "b", "c", "d"}[min(i, 3)] })...))
		for name, c := range map[string]struct {
			spec       solver.Spec
			covariance solver.Covariance
			hypotheses string
		}{
			"two clusters":      {solver.Spec{Formula: "y ~ x + z", ClusterBy: []string{"half"}}, 0, "x, z"},
			"two ways":          {solver.Spec{Formula: "y ~ x + z", ClusterBy: []string{"site", "half"}}, 0, "x, z"},
			"two labels":        {solver.Spec{Formula: "y ~ x + z + v", PartitionBy: "half"}, solver.Cluster, "x, v"},
			"three steps":       {solver.Spec{Formula: "y ~ x + z + v + w", Time: solver.Time{Column: "third", Step: 1}}, solver.NeweyWest, "x, z, v"},
			"Poisson":           {solver.Spec{Formula: "hit ~ x + z + v", ClusterBy: []string{"half"}, Loss: multipass.Poisson{}}, 0, "x, z"},
			"clusters as terms": {solver.Spec{Formula: "y ~ x + site", ClusterBy: []string{"site"}}, 0, "site[1], site[5]"},
			"arms of one row":   {solver.Spec{Formula: "y ~ x + arm"}, solver.HC1, "arm[b], arm[c]"},
		} {
			o := tests(c.hypotheses)
			o.Covariance = c.covariance
			s := Fitted(t, c.spec, table, o).Summary()
			Near(t, fmt.Sprint(name, ", seed ", seed), []float64{s.Tests[0].FStatistic, s.FStatistic}, []float64{Absent, Absent}, 0)
			WantNote(t, s.Notes, note.NoTest, "too few")
		}
		s := Fitted(t, solver.Spec{Formula: "y ~ z | x ~ v + w", ClusterBy: []string{"half"}}, table, solver.Options{}).Summary()
		Near(t, "a first stage", FirstStages(s), []float64{Absent}, 0)
		WantNote(t, s.Notes, note.NoTest, "first-stage F")
	}
}
