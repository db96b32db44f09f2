package multipass

import (
	"math"

	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/pass"
)

// nullFit is the fit of the intercept alone, beside any offset. Its own Newton's
// method rides on the passes of the main fit. A nil one does nothing.
type nullFit struct {
	family.Smooth
	hasIntercept bool

	intercept     float64
	started, done bool
	deviance      float64
	curvature     float64
	others        float64 // the curvature of rows that the passes leave out, and whose scores add up to 0
	saturated     float64 // the log-likelihood of a perfect fit
	counted       bool    // a whole pass has given that
}

// restart is for other rows.
func (n *nullFit) restart() {
	if n != nil {
		*n = nullFit{Smooth: n.Smooth, hasIntercept: n.hasIntercept}
	}
}

// resume is for all the rows, after a part of them.
func (n *nullFit) resume() {
	if n != nil {
		n.done = false
	}
}

// want returns what the next pass should add up, or nil.
func (n *nullFit) want(thin int) pass.Want {
	if n == nil || n.done {
		return nil
	}
	w := nullSums{Smooth: n.Smooth, intercept: n.intercept, fromStart: n.hasIntercept && !n.started, whole: thin == 1}
	if w.whole && !n.counted {
		w.likelihood, _ = n.Smooth.(family.Likelihood)
	}
	return w
}

// step takes the totals of that want, or nil.
func (n *nullFit) step(totals pass.Totals) {
	if totals == nil {
		return
	}
	sums := totals.(*nullSums)
	if sums.whole && !n.counted {
		n.saturated, n.counted = sums.saturated.Hi, true
	}
	if !n.hasIntercept {
		n.deviance, n.done = sums.deviance.Hi, true
		return
	}
	n.curvature = sums.curvature.Hi + n.others
	step := sums.score.Hi / n.curvature
	if n.started {
		// What is left of the deviance to gain is known to the third order.
		n.deviance, n.done = sums.deviance.Hi-step*sums.score.Hi, math.Abs(step) < 1e-5
		step = max(-2, min(step, 2))
	}
	n.intercept += step
	n.started = true
}

// finish makes passes of its own, if those of the main fit were too few.
func (n *nullFit) finish(f *fitter) error {
	for range maxIterations {
		if n.done {
			return nil
		}
		totals, err := pass.Run[*nullSums](f.ctx, f.source, f.pass, n.want(1))
		if err != nil {
			return err
		}
		n.step(totals)
	}
	n.deviance = math.NaN()
	return nil
}

// nullSums is both the want and the totals of one step.
type nullSums struct {
	family.Smooth
	likelihood family.Likelihood // nil unless saturated is wanted
	intercept  float64
	fromStart  bool
	whole      bool // the pass is not thinned

	deviance, score, curvature, saturated dd.Float
}

func (nullSums) Bytes(*pass.Pass) int64 { return 0 }

func (s nullSums) Start(*pass.Pass) pass.Totals { return &s }

func (s *nullSums) AddRows(b *pass.Block) {
	var deviance, score, curvature, saturated float64
	add := func(y, offset, weight, precision float64) {
		eta := s.intercept + offset
		if s.fromStart {
			eta = s.Smooth.Start(y)
		}
		rowDeviance, rowScore, rowCurvature := s.Evaluate(y, eta)
		deviance += weight * rowDeviance
		score += weight * (rowScore + rowCurvature*(eta-offset-s.intercept))
		curvature += weight * rowCurvature
		if s.likelihood != nil {
			saturated += weight / precision * s.likelihood.Saturated(y, precision)
		}
	}
	// Most responses are small whole numbers, and each of those needs evaluating only once.
	var tally [64]float64
	for i, y := range b.Response {
		switch k, weight := uint(int(y)), b.Weight(i); {
		case weight == 0:
		case b.Trials != nil:
			add(y, b.Offset(i), weight, b.Trials[i])
		case b.Precisions == nil && b.Offsets == nil && k < uint(len(tally)) && float64(k) == y:
			tally[k] += weight
		default:
			add(y, b.Offset(i), weight, b.Precision(i))
		}
	}
	for y, weight := range tally {
		if weight > 0 {
			add(float64(y), 0, weight, 1)
		}
	}
	s.Add(&nullSums{deviance: dd.New(deviance), score: dd.New(score), curvature: dd.New(curvature), saturated: dd.New(saturated)})
}

func (s *nullSums) Add(other pass.Totals) {
	o := other.(*nullSums)
	s.deviance, s.score = s.deviance.Add(o.deviance), s.score.Add(o.score)
	s.curvature, s.saturated = s.curvature.Add(o.curvature), s.saturated.Add(o.saturated)
}
