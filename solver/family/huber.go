package family

import (
	"cmp"
	"fmt"
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/refusal"
)

// Huber is squared for residuals within K scales, and linear beyond, as in R's
// MASS::rlm. The scale is median(|residual|) / 0.6745.
type Huber struct {
	identity
	K float64 // 0 means 1.345
}

// Parameter returns K, or its default.
func (h Huber) Parameter() float64 { return cmp.Or(h.K, 1.345) }

func (h Huber) String() string { return fmt.Sprintf("Huber (k = %v)", h.Parameter()) }

// Check refuses a K that is out of range.
func (h Huber) Check() error {
	if !(h.Parameter() > 0 && h.Parameter() < design.MaxValue) {
		return refusal.New(refusal.BadSpec, "%s must be positive, such as 1.345, not %v", refusal.Setting("huber_k"), h.K)
	}
	return nil
}

// Clipped linearises Huber's loss at one scale.
type Clipped struct {
	Bound float64 // on a residual times the root of its precision
	// Damping gives an outlier less of rlm's weight and more of a residual. At 1
	// the step is rlm's, and towards 0 it is Newton's. The scores are the same.
	Damping float64
}

// Linearise implements Linearisation. It finds no deviance.
func (c Clipped) Linearise(r *Rows, scratch *arena.Arena) Working {
	w := Working{Weights: scratch.Floats(len(r.Targets)), Residuals: scratch.Floats(len(r.Targets))}
	for i := range r.Targets {
		weight, residual := r.Weight(i), r.Residual(i)
		if size := math.Abs(residual) * math.Sqrt(r.Precision(i)); size > c.Bound {
			weight *= c.Damping * c.Bound / size
			residual /= c.Damping
		}
		w.Weights[i], w.Residuals[i] = weight, residual
	}
	return w
}
