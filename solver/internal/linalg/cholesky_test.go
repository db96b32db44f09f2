package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// The matrix is wide enough for several panels to be explained in parallel.
func TestFactorizeOrthonormalisesAndFindsDependence(t *testing.T) {
	const rows, columns = 220, sharedColumns + 4*kernel.PanelWidth + 5
	dependent := []int{3, 2 * kernel.PanelWidth, 10*kernel.PanelWidth - 1, 10 * kernel.PanelWidth, columns - 1}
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
	checkFactor(t, gram, dependent, 1e-26)
}

// The first panels may have no basis to meet, and later ones no new vector.
func TestFactorizePassesOverWholePanelsOfZeros(t *testing.T) {
	rng, gram := rand.New(rand.NewPCG(1, 2)), NewSymmetric(sharedColumns+3*kernel.PanelWidth)
	var zeros, others []int
	for j := range gram.N {
		if j%(4*kernel.PanelWidth) < 2*kernel.PanelWidth+3 {
			zeros = append(zeros, j)
		} else {
			others = append(others, j)
		}
	}
	for range gram.N {
		x := make([]dd.Float, gram.N)
		for _, j := range others {
			x[j].Hi = rng.NormFloat64()
		}
		gram.AddOuter(dd.New(1), x)
	}
	checkFactor(t, gram, zeros, 1e-26)
}

// The columns are an intercept, a number, its double, one that is constant in
// each level, the levels and another number. The first number may all but
// repeat a level, which the levels after that one must allow for.
func TestFactorizeLevels(t *testing.T) {
	const first, levels = 4, 4 * kernel.PanelWidth
	for _, outlier := range []float64{0, 1e8} {
		rng, gram := rand.New(rand.NewPCG(1, 2)), NewSymmetric(first+levels+1)
		for row := range 3 * levels {
			x, level := make([]dd.Float, gram.N), row%levels
			x[0], x[1], x[3] = dd.New(1), dd.New(rng.NormFloat64()), dd.New(float64(level*level%7))
			if level == 20 {
				x[1] = dd.New(x[1].Hi + outlier)
			}
			x[2], x[first+level], x[gram.N-1] = x[1].Scale(2), dd.New(1), dd.New(rng.NormFloat64())
			gram.AddOuter(dd.New(1+rng.Float64()), x)
		}
		if from, to := findLevels(gram, gram.N); from != first || to != first+levels {
			t.Fatalf("found levels from %d to %d", from, to)
		}
		checkFactor(t, gram, []int{2, first + levels - 2, first + levels - 1}, 1e-25*(1+outlier*outlier))
	}
}

func checkFactor(t *testing.T, gram Symmetric, dependent []int, tolerance float64) {
	t.Helper()
	c, err := Factorize(t.Context(), gram, gram.Norms())
	if err != nil || !slices.Equal(c.Aliased, dependent) {
		t.Fatalf("got the aliased columns %v and %v", c.Aliased, err)
	}
	for k, unit := range c.Basis {
		for l, x := range c.Project(gram.Times(unit)) {
			if l == k {
				x = x.Sub(dd.New(1))
			}
			if !(math.Abs(x.Hi) < tolerance) {
				t.Fatalf("the product of basis vectors %d and %d is off by %g", k, l, x.Hi)
			}
		}
	}
	for i, null := range c.Null {
		if squares := gram.Quadratic(null).Hi; !(math.Abs(squares) < tolerance) {
			t.Errorf("the null vector of column %d has squared length %g", c.Aliased[i], squares)
		}
	}
}
