package solver_test

import (
	"errors"
	"testing"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/refusal"
)

// FuzzNamesInOptions covers the text that a read matches against a model's terms: sub-models, and the names of bounds.
func FuzzNamesInOptions(f *testing.F) {
	for _, text := range []string{"y ~ . - x:g", "y ~ poly(z, 2) + g", "y ~ x | g", "y ~ 1 | x ~ z", "x:g[b]", "g", "`x`", "z^2", "(Intercept)"} {
		f.Add(text)
	}
	table := Panel(Seeded(1), 30)
	d := Must(solver.NewDesign(solver.Spec{Formula: "y ~ x * g + poly(z, 3)"}, table))
	parts := Must(d.Sum(f.Context(), table))
	f.Fuzz(func(t *testing.T, text string) {
		for _, o := range []solver.Options{{Formula: text}, {Bounds: map[string]solver.Bounds{text: {Lower: new(0.0), Upper: new(1.0)}}}} {
			fit, err := d.Solve(t.Context(), parts, o)
			if err == nil {
				fit.Summary()
			} else if _, ok := errors.AsType[*refusal.Error](err); !ok {
				t.Errorf("%q gives the error %#v", text, err)
			}
		}
	})
}
