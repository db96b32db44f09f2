package estimate_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/note"

	. "example.com/gramian/solver/internal/solvertest"
)

func TestContrastIsEstimableBesideAnotherAlias(t *testing.T) {
	table := Panel(Seeded(4), 60)
	sum := solver.Contrast{Name: "sum", Weights: map[string]float64{"x": 1, "I(3 * x)": 3}}
	s := Summary(t, "y ~ x + I(3 * x) + z + I(z / 7)", table, solver.Options{Contrasts: []solver.Contrast{sum}})
	Near(t, "contrast", []float64{s.Contrasts[0].Estimate}, Estimates(Summary(t, "y ~ x + z", table, solver.Options{}))[1:2], 1e-12)
}

func TestMinimumNormAcrossUnits(t *testing.T) {
	table := Panel(Seeded(5), 60)
	w := Estimates(Summary(t, "y ~ I(x / 1e9) + z", table, solver.Options{}))
	for _, k := range []float64{3, 3e18} {
		formula := fmt.Sprintf("y ~ I(x / 1e9) + z + I(z * %g) + I(z * %g)", k, 2*k)
		share := w[2] / (1 + 5*k*k)
		got := Estimates(Summary(t, formula, table, solver.Options{MinimumNorm: true}))
		Near(t, formula, []float64{got[1], got[3], got[4]}, []float64{w[1], k * share, 2 * k * share}, 1e-9)
	}
}

func TestPenalisedFitsSayWhatIsAbsent(t *testing.T) {
	table := Panel(Seeded(6), 3)
	WantNote(t, Summary(t, "y ~ x + z", table, solver.Options{Lasso: 1e-9}).Notes, note.NoResidualDF, "no more rows")
}

func TestGCVKeepsEveryPowerOfATimestamp(t *testing.T) {
	for seed := range 10 {
		rng := Seeded(seed)
		table := solver.Table{
			Numbers("x", Generate(60, func(int) float64 { return 1.7e9 + 1000*rng.Float64() })...),
			Numbers("y", Generate(60, func(int) float64 { return rng.NormFloat64() })...),
		}
		if w := Estimates(Summary(t, "y ~ poly(x, 3)", table, solver.Options{RidgeGCV: true})); slices.ContainsFunc(w, math.IsNaN) {
			t.Errorf("seed %d: %v", seed, w)
		}
	}
}

func TestSkippedRowsMoveNoWindow(t *testing.T) {
	table, spec := Panel(Seeded(7), 200), solver.Spec{Formula: "y ~ x", Time: solver.Time{Column: "day", Step: 1}}
	Column(table, "day").Numbers[0], Column(table, "y").Numbers[0] = 5000, math.NaN()
	for _, o := range []solver.Options{{Window: 5}, {HalfLife: 2}} {
		want := Fitted(t, spec, Where(table, func(row int) bool { return row > 0 }), o).Summary()
		SameFit(t, Fitted(t, spec, table, o).Summary(), want, 0, Undefined(spec, o)...)
	}
}

func TestLevelsThatSpellNaNAreWords(t *testing.T) {
	s := Summary(t, "y ~ 0 + factor(name)", solver.Table{Texts("name", "Nan", "Inf"), Numbers("y", 1, 2)}, solver.Options{})
	Near(t, "estimates in the order of bytes", Estimates(s), []float64{2, 1}, 1e-15)
}

func TestLeverageThatOverflowsIsAProblem(t *testing.T) {
	fit := Fitted(t, solver.Spec{Formula: "y ~ x"}, solver.Table{Numbers("x", 1e-90, 2e-90, 4e-90), Numbers("y", 1, 3, 2)}, solver.Options{})
	p := Must(fit.Predict(t.Context(), solver.Table{Numbers("x", 1e90)}, solver.ConfidenceInterval))
	if len(p.Problems) != 1 || !math.IsNaN(p.Upper[0]) {
		t.Errorf("got %+v", p)
	}
}

// Small batches and parts are stored before other rows can join them.
func TestPowersOfNearlyEqualValuesDoNotUnderflow(t *testing.T) {
	table := solver.Table{Numbers("x", 0.5, math.Nextafter(0.5, 1)), Numbers("y", 1, 2)}
	d, whole := Summed(t, solver.Spec{Formula: "y ~ poly(x, 10)"}, table)
	added := Must(d.Sum(t.Context(), Take(table, []int{0})))
	if err := added.Add(Must(d.Sum(t.Context(), Take(table, []int{1})))); err != nil {
		t.Fatal(err)
	}
	for _, parts := range []solver.Parts{whole, added} {
		if _, err := parts[design.PartKey{}].MarshalBinary(); err != nil {
			t.Error(err)
		}
	}
}

// Far below the least eigenvalue, the score is the rounding of one 0 over that of another.
func TestGCVOfMoreColumnsThanRowsIsNotDrawnToRounding(t *testing.T) {
	const rows, columns = 20, 25
	for seed := range 12 {
		rng := Seeded(seed)
		table := solver.Table(Generate(columns, func(j int) solver.Column {
			return Numbers(fmt.Sprint("x", j), Generate(rows, func(int) float64 { return rng.NormFloat64() })...)
		}))
		for i, x := range table[0].Numbers {
			table[1].Numbers[i] = x + 1e-4*table[1].Numbers[i]
		}
		table = append(table, Numbers("y", Generate(rows, func(i int) float64 { return table[0].Numbers[i] + rng.NormFloat64() })...))
		score := func(ridge float64) float64 {
			s := Summary(t, "y ~ .", table, solver.Options{Ridge: ridge})
			return s.Sigma * s.Sigma / s.ResidualDF
		}
		chosen := Summary(t, "y ~ .", table, solver.Options{RidgeGCV: true}).Ridge
		// The score is level from 1e-4 down, and there still has its digits.
		if got, least := score(max(chosen, 1e-4)), slices.Min([]float64{score(1e-4), score(1), score(10), score(100)}); got > 1.01*least {
			t.Errorf("seed %d: the penalty %g scores %g, and another %g", seed, chosen, got, least)
		}
	}
}
