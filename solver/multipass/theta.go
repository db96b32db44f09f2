package multipass

import (
	"math"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// The negative binomial's θ and the coefficients are nearly orthogonal, so fitting each in turn soon settles both.

// withTheta goes on from the fit at the descent's θ to that at the best. It leaves the descent with that loss.
func (d *descent) withTheta(found *optimum) (*optimum, error) {
	for range maxIterations {
		best, mean, err := d.bestTheta(found.Coefficients, d.theta)
		if err != nil {
			return nil, err
		}
		change := mean * math.Abs(1/best-1/d.theta) / (1 + mean/d.theta) // of the variance
		if best == d.theta || change < 1e-10 && math.Abs(best/d.theta-1) < 1e-6 {
			return found, nil
		}
		d.setTheta(best)
		if found, err = d.minimise(); err != nil {
			return nil, err
		}
	}
	return nil, refusal.New(refusal.NotConverged, "the negative binomial fit did not settle on a theta in %d iterations", maxIterations)
}

func (d *descent) setTheta(theta float64) {
	d.Smooth, d.theta, d.lastLength = family.NegativeBinomial{}.At(theta), theta, 0
	d.null.follow(d.Smooth)
}

// bestTheta is Newton's method in log θ, at some coefficients. It also returns a typical mean.
func (f *fitter) bestTheta(at pass.Coefficients, from float64) (theta, mean float64, err error) {
	const longestStep, poissonLimit = 2, 1e8 // times the mean
	if math.IsInf(from, 1) {
		from = 1 // so that a fit which is at the limit finds it as one from the start would
	}
	x, low, high := math.Log(from), math.Inf(-1), math.Inf(1)
	for range maxIterations {
		theta = math.Exp(x)
		sums, err := pass.Run[*thetaSums](f.ctx, f.source, f.at(at, nil), thetaSums{Theta: theta})
		if err != nil {
			return 0, 0, err
		}
		mean = sums.Squares / sums.Means
		slope, curvature := theta*sums.Slope, theta*(theta*sums.Curvature+sums.Slope)
		if slope <= 0 {
			high = x
		} else if low = x; theta > poissonLimit*mean {
			return math.Inf(1), mean, nil
		}
		step := math.Copysign(longestStep, slope)
		if math.Abs(slope) < -curvature*longestStep {
			step = -slope / curvature
		}
		if math.Abs(step) < 1e-6 || high-low < 1e-9 {
			return math.Exp(x + min(max(step, low-x), high-x)), mean, nil
		}
		if x += step; !(low < x && x < high) {
			x = (low + high) / 2
		}
	}
	return 0, 0, refusal.New(refusal.NotConverged, "the negative binomial likelihood has no greatest value in theta")
}

// thetaSums is both the want and the totals of one step.
type thetaSums struct {
	Theta float64
	family.ThetaSums
}

func (thetaSums) Bytes(*pass.Pass) int64 { return 0 }

func (s thetaSums) Start(*pass.Pass) pass.Totals { return &s }

func (s *thetaSums) AddRows(b *pass.Block) { s.AddAt(s.Theta, b.Evaluated(), b.Scratch) }

func (s *thetaSums) Add(other pass.Totals) {
	o := other.(*thetaSums)
	s.Slope, s.Curvature = s.Slope+o.Slope, s.Curvature+o.Curvature
	s.Means, s.Squares = s.Means+o.Means, s.Squares+o.Squares
}

// methodOfFolds gives them all one θ, from a fit of all the rows, so that their deviances can be compared.
func (f *fitter) methodOfFolds() (method, error) {
	loss, ok := f.plan.Design.Spec().Loss.(family.NegativeBinomial)
	if !ok {
		return methodOf(f.plan), nil
	}
	d := &descent{Smooth: loss, fitter: new(*f), estimator: f.plan.Estimator, theta: loss.Theta()}
	if f.plan.LassoCV { // whose penalty is not known yet
		d.estimator = estimate.Ridge{Penalty: 1}
	}
	found, err := d.minimise()
	if err == nil {
		_, err = d.withTheta(found)
	}
	return newton{d.Smooth}, err
}
