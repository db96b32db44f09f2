package multipass

import (
	"math"

	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/pass"
)

// With fewer columns, a pass for the score costs too near what one for the Hessian does.
const chordColumns = 32

// chordRepays reports whether to go on by the chord method after one of Newton's steps over all the
// rows. That takes a costly Hessian, and a step so short that the next would hardly differ.
func (d *descent) chordRepays() bool {
	const leastRows, manyLevels, shortStep = 1 << 14, 256, 0.2
	costly := d.plain.BlockColumns() >= chordColumns || len(d.plain.Columns) >= manyLevels
	if !costly || d.plain.Rows < leastRows || d.effects != nil || d.penalised() { // a penalty factors anew at each solve
		return false
	}
	return d.lastLength < shortStep*math.Sqrt(d.plain.N) && d.lastLength > d.tolerance()*math.Sqrt(d.plain.N)
}

// chord goes on from the latest problem, which may be of a part of the rows. It keeps that Hessian,
// and sums only the score of all the rows, at p operations a row and not p². That leaves Newton's method its last step.
func (d *descent) chord() error {
	hessian, confirmed, lastLength := d.latest.problem, d.latest, math.Inf(1)
	near := d.tolerance() / 2
	if _, ok := d.Smooth.(family.NonCanonical); ok {
		near /= 20 // the last step will be Fisher's, which takes off less of the error than Newton's
	}
	for {
		at := d.latest.Coefficients
		next, err := d.chordStep(hessian, at, nil)
		if err != nil {
			return err
		}
		length := math.NaN()
		if next != nil {
			length = d.length(hessian, next.Minus(at))
		}
		if !(length < lastLength/4) { // the part is unlike the whole, as it is for a rare level
			d.latest = confirmed
			return nil
		}
		confirmed, d.latest = d.latest, next
		left := length // of the way, after this step
		if lastLength < math.Inf(1) {
			left *= length / lastLength
		}
		if left <= near {
			d.useFisher() // so that the last step also finds the information
			return nil
		}
		lastLength = length
	}
}

// chordStep returns nil if the coefficients have gone too far to go on from. Others is the score of any rows that the source lacks.
func (d *descent) chordStep(hessian *problem, at pass.Coefficients, others []dd.Float) (*optimum, error) {
	d.iterations++
	p := d.at(at, family.Newton{Smooth: d.Smooth, NoDeviance: true})
	score, also, err := runWith[*pass.ResponseProducts](d.fitter, p, pass.Score{}, d.null.want(1))
	if err != nil {
		return nil, err
	}
	d.null.step(also)
	if math.IsInf(score.Deviance, 1) {
		return nil, nil
	}
	linalg.AddScaled(score.Products[:len(others)], dd.New(1), others)
	hessian.SetResponse(score.Products)
	hessian.AddToResponse(at.Columns)
	return hessian.solve(d.ctx, d.estimator, at.Columns)
}
