package family

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/refusal"
)

// Quantile fits the response's Tau quantile, as R's quantreg::rq does: an exact
// optimum of the linear program. Where there are several, it takes the same one
// whatever the order of the rows.
type Quantile struct {
	identity
	Tau float64 // 0 means 0.5
}

// Parameter returns Tau, or its default.
func (q Quantile) Parameter() float64 { return cmp.Or(q.Tau, 0.5) }

func (q Quantile) String() string { return fmt.Sprintf("quantile (%v)", q.Parameter()) }

// Check refuses a Tau that is out of range.
func (q Quantile) Check() error {
	if !(q.Parameter() > 0 && q.Parameter() < 1) {
		return refusal.New(refusal.BadSpec, "quantile must be between 0 and 1, such as 0.9, not %v", q.Tau)
	}
	return nil
}

// score is the slope of the loss, from above at 0.
func (q Quantile) score(residual float64) float64 {
	if residual < 0 {
		return q.Parameter() - 1
	}
	return q.Parameter()
}

// Linearise implements Linearisation. The loss has no curvature, so the weights
// are the rows' own. The deviance is twice the loss: for the median, the absolute error.
func (q Quantile) Linearise(r *Rows, scratch *arena.Arena) Working {
	w := Working{Weights: r.Weights, Residuals: scratch.Floats(len(r.Targets))}
	for i := range r.Targets {
		residual := r.Residual(i)
		w.Residuals[i] = q.score(residual)
		w.Deviance += 2 * r.Weight(i) * w.Residuals[i] * residual
	}
	return w
}

// Bandwidth is Hall and Sheather's, for n residuals of spread 1.
func (q Quantile) Bandwidth(n float64) float64 {
	tau, normal := q.Parameter(), distuv.UnitNormal
	x, z := normal.Quantile(tau), normal.Quantile(0.975)
	h := math.Cbrt(z * z * 1.5 * normal.Prob(x) * normal.Prob(x) / (2*x*x + 1) / n)
	for tau-h < 0 || tau+h > 1 {
		h /= 2
	}
	return normal.Quantile(tau+h) - normal.Quantile(tau-h)
}

// Kernel linearises the quantile loss by Powell's estimate of the residuals'
// density, as summary.rq(se = "ker") does. R multiplies a row by its precision.
type Kernel struct {
	Quantile
	Bandwidth float64
	Rounding  float64 // a row with a smaller residual is on the fit
}

// Linearise implements Linearisation. It finds no deviance.
func (k Kernel) Linearise(r *Rows, scratch *arena.Arena) Working {
	w := Working{Weights: scratch.Floats(len(r.Targets)), Residuals: scratch.Floats(len(r.Targets))}
	for i := range r.Targets {
		residual, perBandwidth := r.Residual(i), r.Precision(i)/k.Bandwidth
		curvature := perBandwidth * max(distuv.UnitNormal.Prob(residual*perBandwidth), leastWeight)
		w.Weights[i], w.Residuals[i] = r.Weight(i)*curvature, k.score(residual+k.Rounding)/curvature
	}
	return w
}
