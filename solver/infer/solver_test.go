package infer_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/plan"
)

func TestASolverForgetsTheLevelsOfEarlierFits(t *testing.T) {
	for _, formula := range []string{"y ~ x", "y ~ x * g", "y ~ 0 + g / poly(x, 2)", `y ~ factor(g, ref="c") + scale(x)`} {
		d := Must(solver.NewDesign(solver.Spec{Formula: formula}, stepOf(0)))
		var shared *infer.Solver
		for i, others := range [][]string{nil, nil, {"c"}, {"c", "c"}, {"d"}, {"0", "d"}, nil} {
			parts := Must(d.Sum(t.Context(), stepOf(i, others...)))
			summed := parts[parts.SortedKeys()[0]].Design()
			if shared == nil {
				shared = Must(infer.NewSolver(summed, plan.Options{}))
			}
			got := Must(shared.Solve(t.Context(), Must(estimate.Window{}.Select(summed, parts)), nil)).Summary()
			want := Must(infer.Solve(t.Context(), summed, parts, nil, plan.Options{})).Summary()
			if describe := func(s *infer.Summary) string { return fmt.Sprint(s.Coefficients, s.Notes) }; describe(got) != describe(want) {
				t.Fatalf("%s, fit %d:\ngot  %s\nwant %s", formula, i, describe(got), describe(want))
			}
		}
	}
}

// The window's parts take about 3 MB, so it holds some and reads the others again, and keeps few of its totals.
func TestAWindowTooLargeToHold(t *testing.T) {
	const columns, steps, window = 60, 240, 100
	rng := rand.New(rand.NewPCG(2, 1))
	table := solver.Table{{Name: "t", Numbers: Generate(steps, func(i int) float64 { return float64(i) })}}
	for j := range columns {
		table = append(table, solver.Column{Name: fmt.Sprint("x", j), Numbers: Generate(steps, func(int) float64 { return rng.NormFloat64() })})
	}
	spec := solver.Spec{Formula: "x0 ~ .", Time: solver.Time{Column: "t", Step: 1}}
	parts := Must(Must(solver.NewDesign(spec, table)).Sum(t.Context(), table))
	var list estimate.Parts
	for _, key := range slices.Backward(parts.SortedKeys()) {
		list = append(list, estimate.Part{Step: key.Step, Sum: parts[key]})
	}
	d := list[0].Sum.Design()
	history := Must(infer.NewHistory(d, "", list, 90, plan.Options{Window: window}))
	for step := Must(history.Next(t.Context())); step != nil; step = Must(history.Next(t.Context())) {
		if step.Index%7 != 0 {
			continue
		}
		got := step.Fit.SummaryWith(0)
		want := Must(infer.Solve(t.Context(), d, parts, nil, plan.Options{Window: window, AsOf: new(float64(step.Index))})).SummaryWith(0)
		if got.Rows != want.Rows || !(math.Abs(got.Sigma-want.Sigma) < 1e-14) {
			t.Fatalf("step %d: %d rows and a sigma of %v, want %d and %v", step.Index, got.Rows, got.Sigma, want.Rows, want.Sigma)
		}
	}
}
