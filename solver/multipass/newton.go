package multipass

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Smooth is a loss that is convex in the linear predictor eta, and has two
// derivatives. Newton's method fits it, with ridge if asked. Its classical
// standard errors are right if the deviance is −2 times a log-likelihood, and
// its HC errors in any case. Its methods are called from many goroutines.
type Smooth interface {
	design.Loss
	// Start returns an eta that fits y roughly, and is finite.
	Start(y float64) (eta float64)
	// Evaluate returns one row's deviance, −1/2 times its derivative in eta, and
	// 1/2 times its second derivative.
	Evaluate(y, eta float64) (deviance, score, curvature float64)
}

// likelihood is a loss whose deviance is twice what a fit lacks of a saturated log-likelihood.
type likelihood interface {
	saturated(y, weight float64) float64
}

// newton is iteratively reweighted least squares.
type newton struct{ Smooth }

func (newton) check(infer.Options) error { return nil }

// A large fit starts from that of a part of its rows.
const (
	thinning       = 16
	thinRowsEach   = 200 // the rows that this leaves, at least, for each column
	thinIterations = 12
	maxIterations  = 100
)

// descent is the state of Newton's method.
type descent struct {
	Smooth
	*group
	estimate    *estimate.Estimate // nil before the first step
	information *sum.Sum           // of the working weights that gave the estimate
	iterations  int
	lastLength  float64 // of the last step
	deviance    float64
	null        nullFit
}

func (newton) bytes(g *group) int64 {
	triangles := int64(systemTriangles + 1)
	if g.options.Ridge > 0 {
		triangles += systemTriangles
	} else if _, robust := g.options.Covariance.(infer.HC); robust {
		triangles += 2
	}
	return triangles * g.triangleBytes()
}

func (n newton) fit(g *group) (*infer.LossFit, error) {
	g.forgetBasis()
	d := &descent{Smooth: n.Smooth, group: g}
	err := d.descend()
	for errors.Is(err, errRowsLeftOut) {
		d = &descent{Smooth: n.Smooth, group: g, iterations: d.iterations}
		err = d.descend()
	}
	if err != nil {
		return nil, err
	}
	fit := g.newFit(d.estimate.Centred, d.iterations)
	fit.Coefficients = d.estimate.Reported // under ridge, aliased columns have one too
	fit.Ridge, fit.Normal, fit.Deviance = g.options.Ridge, true, d.deviance
	fit.Escapes, fit.Observations = g.escapes, g.N
	if err := d.finishNull(); err != nil {
		return nil, err
	}
	fit.NullDeviance = d.null.deviance
	if _, ok := n.Smooth.(likelihood); ok {
		fit.LogLikelihood = d.null.saturated - d.deviance/2
	}
	return fit, d.addCovariances(fit)
}

// descend finds the estimate, unless it ends with errRowsLeftOut.
func (d *descent) descend() error {
	if !d.grouped() && d.Rows > max(1<<16, thinning*thinRowsEach*int64(len(d.Columns))) {
		err := d.converge(thinning, thinIterations, 1e-2)
		if refusal, ok := errors.AsType[*design.Error](err); ok && refusal.Kind == design.NotConverged {
			d.estimate, d.null = nil, nullFit{}
		} else if err != nil {
			return err
		}
		d.null.done = false
	}
	// The error that a step leaves is about its square. Its length is in standard
	// errors, which shrink as rows grow.
	return d.converge(1, maxIterations, min(1e-10*float64(d.Rows), 1e-4))
}

// converge steps until a step is shorter than tolerance. It halves one that went too far.
func (d *descent) converge(thin, most int, tolerance float64) error {
	var at []dd.Float // nil for the loss's own start
	if d.estimate != nil {
		at = d.estimate.Centred
	}
	accepted, least := make([]dd.Float, len(d.Columns)), math.Inf(1)
	for range most {
		d.iterations++
		d.estimate = nil // or two systems would be in memory
		system, err := d.linearise(at, thin)
		if err != nil {
			return err
		}
		if at != nil {
			objective := d.deviance + d.penalty(at)
			tooFar := !(objective < math.Inf(1) && objective <= least+d.devianceNoise(system, at))
			if !tooFar && system.Factor.Rank() < d.Factor.Rank() && d.options.Ridge == 0 {
				// The rows that tell some coefficient have lost all weight.
				if err := d.leaveOutSeparated(difference(at, accepted), thin); err != nil {
					return err
				}
				tooFar = true
			}
			if tooFar {
				at = linalg.Scaled(at, dd.New(0.5))
				linalg.AddScaled(at, dd.New(0.5), accepted)
				continue
			}
			accepted, least = at, objective
		}
		if d.estimate, err = system.Solve(d.ctx, d.estimator()); err != nil {
			return err
		}
		from := at
		at = d.estimate.Centred
		if from == nil {
			continue
		}
		if done, err := d.settled(difference(at, from), thin, tolerance); done || err != nil {
			return err
		}
	}
	return design.Refuse(design.NotConverged, "the %v fit did not converge in %d iterations", d.Smooth, most)
}

func (d *descent) estimator() estimate.Estimator {
	if d.options.Ridge > 0 {
		return estimate.Ridge{Penalty: d.options.Ridge}
	}
	return estimate.LeastSquares{}
}

// devianceNoise bounds what rounding adds to the deviance at w, through its own terms and through eta.
func (d *descent) devianceNoise(system *estimate.System, w []dd.Float) float64 {
	deviance := math.Abs(d.deviance) + d.penalty(w) + d.Weight
	return 1e-9*deviance + 4*d.noise(system, w)*math.Sqrt(deviance*d.Weight/d.N)
}

// settled reports whether the step to the estimate was the last. A short one in
// standard errors is not enough: the deviance hardly feels light rows, nor those
// that are on their way to infinity.
func (d *descent) settled(step []dd.Float, thin int, tolerance float64) (bool, error) {
	at, length := d.estimate.Centred, d.length(d.estimate.System, step)
	short := length <= tolerance+d.noise(d.estimate.System, at)
	creeps := length < 1e-2 && length > d.lastLength/2 // as it does along an escape
	d.lastLength = length
	if !short && !creeps {
		return false, nil
	}
	most := min(max(1e-5, 100*tolerance), 0.5) + d.noise(d.System, at)
	if short && d.Design.Spec().Weights == "" && d.length(d.System, step) < most {
		return true, nil // no row moves by more than that length
	}
	moved, err := d.largestMove(at, step, thin)
	if err != nil || moved < most {
		return short, err
	}
	if d.options.Ridge > 0 || moved < 0.1 { // an escape moves rows by about 1
		return false, nil
	}
	d.estimate = nil // it is not the last, and the search takes as much memory
	return false, d.leaveOutSeparated(step, thin)
}

// largestMove makes a pass, and returns the most that a step moves a row's eta, for its size at w.
func (d *descent) largestMove(w, step []dd.Float, thin int) (moved float64, err error) {
	coefficients, direction := rounded(w), rounded(step)
	err = d.visit(thin, func(b *block) {
		etas, moves := d.etas(b, coefficients), b.times(direction)
		d.mu.Lock()
		defer d.mu.Unlock()
		for i, move := range moves {
			moved = max(moved, math.Abs(move)/(1+math.Abs(etas[i])/100))
		}
	})
	return moved, err
}

func (d *descent) penalty(w []dd.Float) float64 {
	slopes := d.Plain(w)[d.FirstSlope():]
	return d.options.Ridge * linalg.Dot(slopes, slopes).Hi
}

// vanishingWeight is that of a row which the fit is sure of. Its columns may be
// far larger than the others', so leastWeight would still give it a say.
const vanishingWeight = 1e-150

// linearise makes a pass at the coefficients w, for their deviance and the
// least-squares problem of the next step.
func (d *descent) linearise(w []dd.Float, thin int) (*estimate.System, error) {
	var deviance dd.Float
	coefficients, scale := rounded(w), float64(thin)
	information, err := d.resum(thin, func(b *block) {
		etas, total := d.etas(b, coefficients), 0.0
		for i, eta := range etas {
			rowDeviance, score, curvature := d.Evaluate(b.y[i], eta)
			total += b.weight(i) * rowDeviance
			curvature = max(curvature, leastWeight*math.Abs(score), vanishingWeight)
			response := eta - b.offset(i) + score/curvature
			if !(curvature < 1/leastWeight && math.Abs(response) < design.MaxValue) {
				curvature, response, total = 1, 0, math.Inf(1)
			}
			b.workingWeights[i], b.workingResponse[i] = scale*b.weight(i)*curvature, response
		}
		d.add(&deviance, total)
		d.visitNull(b, thin)
	})
	if err != nil {
		return nil, err
	}
	d.information, d.deviance = information, scale*deviance.Hi
	d.stepNull(thin)
	return d.Reweighed(d.ctx, information)
}

// etas returns the rows' linear predictors, or without coefficients, the loss's start.
func (d *descent) etas(b *block, w []float64) []float64 {
	if len(w) < len(d.Columns) {
		etas := b.floats()
		for i, y := range b.y {
			etas[i] = d.Start(y)
		}
		return etas
	}
	etas := b.times(w)
	floats.AddConst(b.centre, etas)
	if b.offsets != nil {
		floats.Add(etas, b.offsets)
	}
	return etas
}

// addCovariances gives the fit its information, whose inverse is the classical covariance, and any HC one.
func (d *descent) addCovariances(fit *infer.LossFit) (err error) {
	if d.options.Ridge > 0 {
		return nil
	}
	fit.Variance = 1
	if fit.Information, err = d.information.MarshalBinary(); err != nil {
		return err
	}
	if hc, ok := d.options.Covariance.(infer.HC); ok {
		fit.Covariances[hc.String()], err = d.robust(hc)
	}
	return err
}

// robust returns an HC covariance as R's sandwich package does for a glm, in the basis of the information's factor.
func (d *descent) robust(hc infer.HC) ([]float64, error) {
	information, coefficients := d.estimate.System, rounded(d.estimate.Centred)
	var saturated dd.Float
	meat, err := d.resum(1, func(b *block) {
		x, u := make([]dd.Float, len(d.Columns)), make([]float64, information.Factor.Rank())
		for i, eta := range d.etas(b, coefficients) {
			_, score, curvature := d.Evaluate(b.y[i], eta)
			precision := d.precision(b, i)
			spare := 1.0
			if hc.LeveragePower > 0 {
				b.Row(x, i)
				information.Factor.Whiten(u, x)
				spare = 1 - precision*curvature*floats.Dot(u, u)
			}
			if spare < 1e-8 { // the weights are a step behind
				d.add(&saturated, 1)
				spare = 1
			}
			variance := precision * score * score / math.Pow(spare, float64(hc.LeveragePower))
			b.workingWeights[i], b.workingResponse[i] = b.weight(i)*max(variance, vanishingWeight), 0
		}
	})
	if err != nil || saturated.Hi > 0 || d.N <= d.estimate.Parameters || information.Factor.Rank() == 0 {
		return nil, err
	}
	covariance, err := d.GramOf(meat).GramOf(d.ctx, information.Factor.Basis)
	if err != nil {
		return nil, err
	}
	covariance.ScaleSym(hc.Correction(d.N, d.estimate.Parameters), covariance)
	return covariance.RawSymmetric().Data, nil
}
