package family

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
)

// Newton linearises a smooth loss by its derivatives.
type Newton struct {
	Smooth
	// FromStart takes them at the loss's Start for each row, and not at the coefficients.
	FromStart bool
	// NoDeviance saves the work of the deviance, which is then 0 unless a step has gone too far.
	NoDeviance bool
}

// vanishingWeight is that of a row which the fit is sure of. Its columns may be
// far larger than the others', so leastWeight would still give it a say.
const vanishingWeight = 1e-150

// Linearise implements Linearisation. Where a step has gone too far to go on from, the deviance is infinite.
func (n Newton) Linearise(r *Rows, scratch *arena.Arena) Working {
	rows := len(r.Response)
	out := evaluations{scores: scratch.Floats(rows), curvatures: scratch.Floats(rows)}
	defer scratch.Release(scratch.Mark())

	weights := r.Weights
	if weights == nil {
		weights = scratch.Filled(rows, 1)
	}
	loss := byColumns(n.Smooth, weights)

	eta := r.Linear
	if r.Offsets != nil {
		eta = floats.AddTo(scratch.Floats(rows), r.Linear, r.Offsets)
	}
	zeros := scratch.Zeros(rows)
	ahead, deviances := zeros, zeros
	if n.FromStart {
		start := scratch.Floats(rows)
		loss.startColumn(start, r.Response)
		eta, ahead = start, floats.SubTo(scratch.Floats(rows), start, eta)
	}
	if !n.NoDeviance {
		deviances = scratch.Floats(rows)
		out.deviances, out.spare = deviances, scratch.Floats(rows)
	}
	loss.evaluateColumn(out, r.Response, eta)
	return working(weights, deviances, out.scores, out.curvatures, ahead)
}

// working turns curvatures into weights and scores into residuals, in place. Each
// row was evaluated so far ahead of its linear predictor.
func working(weights, deviances, scores, curvatures, ahead []float64) Working {
	total := 0.0
	for i, weight := range weights {
		if weight == 0 {
			curvatures[i], scores[i] = 0, 0
			continue
		}
		deviance, score, curvature := deviances[i], scores[i], curvatures[i]
		if least := leastWeight*math.Abs(score) + vanishingWeight; curvature < least {
			curvature = least
		}
		residual := ahead[i] + score/curvature
		if !(curvature < 1/leastWeight && math.Abs(residual) < design.MaxValue) {
			curvature, residual, deviance = 1, 0, math.Inf(1)
		}
		curvatures[i], scores[i] = weight*curvature, residual
		total += weight * deviance
	}
	return Working{Weights: curvatures, Residuals: scores, Deviance: total}
}
