// Package family has the losses that a fit can minimise, a file for each. All
// that the engine asks of one is a [Linearisation]: the weighted least-squares
// problem whose solution is the next step.
package family

import (
	"math"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/vec"
)

// Rows are some rows, at some coefficients.
type Rows struct {
	Response []float64
	// Offsets is the part of the linear predictor that has no coefficient, or nil for none.
	Offsets []float64
	// Targets is the Response less the Offsets.
	Targets []float64
	// Linear is the rest of the linear predictor.
	Linear []float64
	// Weights multiply the rows' losses. Nil means 1, and a row of weight 0 is left out.
	Weights []float64
	// Precisions are the Weights without frequencies and decay. Nil means 1.
	Precisions []float64
}

// Weight returns that of a row.
func (r *Rows) Weight(i int) float64 { return vec.OrOne(r.Weights, i) }

// Precision returns that of a row.
func (r *Rows) Precision(i int) float64 { return vec.OrOne(r.Precisions, i) }

// Offset returns that of a row.
func (r *Rows) Offset(i int) float64 {
	if r.Offsets == nil {
		return 0
	}
	return r.Offsets[i]
}

// Residual returns that of a row, on the scale of the linear predictor.
func (r *Rows) Residual(i int) float64 { return r.Targets[i] - r.Linear[i] }

// Working is some rows' part in a weighted least-squares problem. A weight
// times a residual is the row's score: how hard it pulls its linear predictor up.
type Working struct {
	Weights   []float64 // nil means 1
	Residuals []float64
	Deviance  float64 // the rows' total
}

// Weight returns that of a row.
func (w *Working) Weight(i int) float64 { return vec.OrOne(w.Weights, i) }

// A Linearisation is a loss with all its constants. It is called from many goroutines.
type Linearisation interface {
	Linearise(r *Rows, scratch *arena.Arena) Working
}

// leastWeight keeps a working weight positive, and is too small to move a fit.
const leastWeight = 1e-30

// identity is the range and the mean of a loss on the response's own scale.
type identity struct{}

func (identity) Range() (low, high float64)             { return math.Inf(-1), math.Inf(1) }
func (identity) Mean(eta float64) (mean, slope float64) { return eta, 1 }
