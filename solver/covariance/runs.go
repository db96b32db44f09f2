package covariance

import (
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// runs adds up the squares of the scores' totals over every run of lags + 1
// steps. Two steps are in as many runs together as their Bartlett weight says.
// Without lags, the steps are clusters.
type runs struct {
	equation estimate.Equation
	lags     int
	steps    [][]dd.Float // those of the current run
	total    []dd.Float
	along    []float64
	matrix   []float64
}

func newRuns(q estimate.Equation, lags int) *runs {
	return &runs{equation: q, lags: lags, total: make([]dd.Float, q.Gram.N), along: make([]float64, q.Rank()), matrix: make([]float64, q.Rank()*q.Rank())}
}

// add takes the total score of the next step, in the columns of the Gram matrix.
func (r *runs) add(step []dd.Float) {
	if len(r.steps) > r.lags {
		r.dropOldest()
	}
	r.steps = append(r.steps, step)
	linalg.AddScaled(r.total, dd.New(1), step)
	r.addRuns(1)
}

// finish adds the runs that go past the last step, and returns the meat.
func (r *runs) finish() []float64 {
	r.addRuns(r.lags + 1 - len(r.steps)) // these hold all the steps
	for len(r.steps) > 1 {
		r.dropOldest()
		r.addRuns(1)
	}
	return r.matrix
}

func (r *runs) dropOldest() {
	linalg.AddScaled(r.total, dd.New(-1), r.steps[0])
	r.steps = r.steps[1:]
}

// addRuns adds the current run so many times.
func (r *runs) addRuns(count int) {
	r.equation.Along(r.along, r.total)
	addOuter(r.matrix, float64(count)/float64(r.lags+1), r.along)
}

func addOuter(matrix []float64, scale float64, x []float64) {
	if len(x) > 0 {
		symmetric := mat.NewSymDense(len(x), matrix)
		symmetric.SymRankOne(symmetric, scale, mat.NewVecDense(len(x), x))
	}
}
