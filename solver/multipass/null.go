package multipass

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

// nullFit is the fit of the intercept alone, beside any offset. Its own
// Newton's method rides on the passes of the main fit.
type nullFit struct {
	intercept     float64
	started, done bool
	deviance      float64
	saturated     float64 // the log-likelihood of a perfect fit

	// What the current pass adds up.
	sums    nullSums
	counted bool // a whole pass has given saturated
}

type nullSums struct{ deviance, score, curvature, saturated dd.Float }

func (d *descent) visitNull(b *block, thin int) {
	n := &d.null
	if n.done {
		return
	}
	var deviance, score, curvature, saturated float64
	l, counts := d.Smooth.(likelihood)
	counts = counts && !n.counted && thin == 1
	add := func(y, offset, weight, trials float64) {
		eta := n.intercept + offset
		if !n.started && d.FirstSlope() == 1 {
			eta = d.Start(y)
		}
		rowDeviance, rowScore, rowCurvature := d.Evaluate(y, eta)
		deviance += weight * rowDeviance
		score += weight * (rowScore + rowCurvature*(eta-offset-n.intercept))
		curvature += weight * rowCurvature
		if counts {
			saturated += weight / trials * l.saturated(y, trials)
		}
	}
	// Most responses are small whole numbers, and each of those needs evaluating only once.
	var tally [64]float64
	for i, y := range b.y {
		switch k := uint(int(y)); {
		case b.trials != nil:
			add(y, b.offset(i), b.weight(i), b.trials[i])
		case b.weights == nil && b.offsets == nil && k < uint(len(tally)) && float64(k) == y:
			tally[k]++
		default:
			add(y, b.offset(i), b.weight(i), d.precision(b, i))
		}
	}
	for y, rows := range tally {
		if rows > 0 {
			add(float64(y), 0, rows, 1)
		}
	}
	d.add(&n.sums.deviance, deviance)
	d.add(&n.sums.score, score)
	d.add(&n.sums.curvature, curvature)
	d.add(&n.sums.saturated, saturated)
}

func (d *descent) stepNull(thin int) {
	n := &d.null
	if n.done {
		return
	}
	sums := n.sums
	n.sums = nullSums{}
	if !n.counted && thin == 1 {
		n.saturated, n.counted = sums.saturated.Hi, true
	}
	if d.FirstSlope() == 0 {
		n.deviance, n.done = sums.deviance.Hi, true
		return
	}
	step := sums.score.Hi / sums.curvature.Hi
	if n.started {
		// What is left of the deviance to gain is known to the third order.
		n.deviance, n.done = sums.deviance.Hi-step*sums.score.Hi, math.Abs(step) < 1e-5
		step = max(-2, min(step, 2))
	}
	n.intercept += step
	n.started = true
}

func (d *descent) finishNull() error {
	for range maxIterations {
		if d.null.done {
			return nil
		}
		if err := d.visit(1, func(b *block) { d.visitNull(b, 1) }); err != nil {
			return err
		}
		d.stepNull(1)
	}
	d.null.deviance = math.NaN()
	return nil
}
