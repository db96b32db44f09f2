package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
)

// The matrix is wide enough for several panels to be explained in parallel.
func TestFactorizeOrthonormalisesAndFindsDependence(t *testing.T) {
	const rows, columns = 220, 6*panelWidth + 5
	dependent := []int{3, panelWidth, 5*panelWidth - 1, 5 * panelWidth, columns - 1}
	rng, gram := rand.New(rand.NewPCG(1, 2)), NewSymmetric(columns)
	for range rows {
		x := make([]dd.Float, columns)
		for j := range x {
			if x[j] = dd.New(rng.NormFloat64()); slices.Contains(dependent, j) {
				x[j] = x[j-1].Sub(x[1])
			}
		}
		gram.AddOuter(dd.New(1), x)
	}
	c, err := Factorize(t.Context(), gram, gram.Norms())
	if err != nil || !slices.Equal(c.Aliased, dependent) {
		t.Fatalf("got the aliased columns %v and %v", c.Aliased, err)
	}
	for k, unit := range c.Basis {
		for l, x := range c.Project(gram.Times(unit)) {
			if l == k {
				x = x.Sub(dd.New(1))
			}
			if !(math.Abs(x.Hi) < 1e-26) {
				t.Fatalf("the product of basis vectors %d and %d is off by %g", k, l, x.Hi)
			}
		}
	}
	for i, null := range c.Null {
		if squares := gram.Quadratic(null).Hi; !(math.Abs(squares) < 1e-26) {
			t.Errorf("the null vector of column %d has squared length %g", c.Aliased[i], squares)
		}
	}
}
