package simplex_test

import (
	"testing"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/simplex"
)

func TestAProgramIsUnboundedOnlyWhereItsRowsCannotHoldTheGradient(t *testing.T) {
	p := simplex.NewProgram(0.5, 0, 2)
	for _, y := range []float64{3, 1, 2, 5, 4} {
		p.Add(nil, []dd.Float{{Hi: 1}, {}}, y, 1)
	}
	s, err := p.Solve(t.Context(), []dd.Float{{}, {Hi: 7}})
	if err != nil || s.Unbounded || s.Coefficients[0].Hi != 3 || s.Coefficients[1].Hi != 7 {
		t.Errorf("want the median and the start, got %+v, %v", s, err)
	}
	p.Gradient[1] = 10
	s, err = p.Solve(t.Context(), []dd.Float{{}, {Hi: 7}})
	if err != nil || !s.Unbounded || s.Steps > 0 {
		t.Errorf("want no bound, and no step, got %+v, %v", s, err)
	}
}
