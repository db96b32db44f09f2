package multipass

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/family"
	"example.com/gramian/solver/internal/arena"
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

// follow is for a like loss, on the same rows.
func (n *nullFit) follow(loss family.Smooth) {
	if n != nil {
		n.Smooth, n.done, n.counted = loss, false, false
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
	loss := family.Newton{Smooth: n.Smooth, FromStart: n.hasIntercept && !n.started}
	return nullSums{Loss: loss, Intercept: n.intercept, Saturates: thin == 1 && !n.counted}
}

// step takes the totals of that want, or nil.
func (n *nullFit) step(totals pass.Totals) {
	if totals == nil {
		return
	}
	sums := totals.(*nullSums)
	if sums.Saturates {
		n.saturated, n.counted = sums.Saturated.Hi, true
	}
	if !n.hasIntercept {
		n.deviance, n.done = sums.Deviance.Hi, true
		return
	}
	n.curvature = sums.Curvature.Hi + n.others
	step := sums.Score.Hi / n.curvature
	if n.started {
		// What is left of the deviance to gain is known to the third order.
		n.deviance, n.done = sums.Deviance.Hi-step*sums.Score.Hi, math.Abs(step) < 1e-5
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
	Loss      family.Newton
	Intercept float64
	Saturates bool // Saturated is wanted

	Deviance, Score, Curvature, Saturated dd.Float
}

func (nullSums) Bytes(*pass.Pass) int64 { return 0 }

func (s nullSums) Start(*pass.Pass) pass.Totals { return &s }

func (s *nullSums) AddRows(b *pass.Block) {
	// Most responses are small whole numbers, and each of those needs evaluating only once.
	const small = 64
	tally := family.Rows{Response: b.Scratch.Floats(small), Weights: b.Scratch.Zeros(small)}
	others := family.Rows{Response: b.Response, Offsets: b.Offsets, Weights: b.Scratch.Zeros(b.Len()), Precisions: b.Precisions}
	if b.Trials != nil {
		others.Precisions = b.Trials
	}
	alike, untallied := others.Precisions == nil && others.Offsets == nil, false
	for i, y := range b.Response {
		if k := uint(int(y)); alike && k < small && float64(k) == y {
			tally.Weights[k] += b.Weight(i)
		} else {
			others.Weights[i], untallied = b.Weight(i), true
		}
	}
	for y := range tally.Response {
		tally.Response[y] = float64(y)
	}
	s.add(&tally, b.Scratch)
	if untallied {
		s.add(&others, b.Scratch)
	}
}

func (s *nullSums) add(r *family.Rows, scratch *arena.Arena) {
	r.Linear = scratch.Filled(len(r.Response), s.Intercept)
	w := s.Loss.Linearise(r, scratch)
	likelihood, _ := s.Loss.Smooth.(family.Likelihood)
	saturated := 0.0
	for i, weight := range r.Weights {
		if s.Saturates && likelihood != nil && weight > 0 {
			saturated += weight / r.Precision(i) * likelihood.Saturated(r.Response[i], r.Precision(i))
		}
	}
	score, curvature := floats.Dot(w.Weights, w.Residuals), floats.Sum(w.Weights)
	s.Add(&nullSums{Deviance: dd.New(w.Deviance), Score: dd.New(score), Curvature: dd.New(curvature), Saturated: dd.New(saturated)})
}

func (s *nullSums) Add(other pass.Totals) {
	o := other.(*nullSums)
	s.Deviance, s.Score = s.Deviance.Add(o.Deviance), s.Score.Add(o.Score)
	s.Curvature, s.Saturated = s.Curvature.Add(o.Curvature), s.Saturated.Add(o.Saturated)
}
