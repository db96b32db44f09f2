package solver_test

import (
	"testing"

	"example.com/gramian/solver"
	"example.com/gramian/solver/design"
	. "example.com/gramian/solver/internal/solvertest"
)

func TestZeroValuesDoNotPanic(t *testing.T) {
	ctx, table := t.Context(), Panel(Seeded(1), 5)
	var d solver.Design
	var fit solver.Fit
	for _, err := range []error{
		second(d.Sum(ctx, table)), second(d.Solve(ctx, nil, solver.Options{})), second(d.UnmarshalSum(nil)),
		second(fit.Predict(ctx, table, solver.NoInterval)), second(fit.Score(ctx, table)), second(fit.Diagnose(ctx, table)),
	} {
		WantError(t, err, solver.BadSpec, "is empty")
	}
	if d.Spec().Formula != "" || fit.Summary().Rows != 0 {
		t.Error("a zero value is not empty")
	}
	WantError(t, second(solver.Regress(ctx, solver.Spec{}, nil, solver.Options{})), solver.BadFormula, "")

	_, parts := Summed(t, solver.Spec{Formula: "y ~ x"}, table)
	var none solver.Parts
	WantError(t, none.Add(parts), solver.BadSpec, "Parts{}")
	var total solver.Sum
	Must(0, total.Add(&solver.Sum{}))
	Must(0, total.Add(parts[design.PartKey{}]))
	if total.Rows() != 5 {
		t.Errorf("a zero sum came to %d rows", total.Rows())
	}
}

func second[T any](_ T, err error) error { return err }
