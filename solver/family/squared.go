package family

import (
	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/arena"
)

// Squared is the squared error, which is its own linearisation.
type Squared struct{}

// Linearise implements Linearisation.
func (Squared) Linearise(r *Rows, scratch *arena.Arena) Working {
	w := Working{Weights: r.Weights, Residuals: floats.SubTo(scratch.Floats(len(r.Targets)), r.Targets, r.Linear)}
	if r.Weights == nil {
		w.Deviance = floats.Dot(w.Residuals, w.Residuals)
		return w
	}
	for i, residual := range w.Residuals {
		w.Deviance += r.Weights[i] * residual * residual
	}
	return w
}

// Zero is the squared error of a response that is 0. Its step takes from some
// coefficients all that moves a row, and leaves what moves none.
type Zero struct{}

// Linearise implements Linearisation.
func (Zero) Linearise(r *Rows, scratch *arena.Arena) Working {
	return Working{Weights: r.Weights, Residuals: floats.ScaleTo(scratch.Floats(len(r.Linear)), -1, r.Linear)}
}
