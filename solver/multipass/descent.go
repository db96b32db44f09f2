package multipass

import (
	"cmp"
	"errors"
	"math"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/family"
	"example.com/gramian/solver/pass"
	"example.com/gramian/solver/refusal"
)

// A large fit starts from that of a part of its rows.
const (
	thinning       = 16
	thinRowsEach   = 200 // the rows that this leaves, at least, for each column
	thinIterations = 12
	maxIterations  = 100
)

// descent is the state of Newton's method.
type descent struct {
	family.Smooth
	*fitter
	estimator estimate.Estimator
	latest    *optimum      // nil before the first step
	null      *nullFit      // nil if it is not wanted
	expected  family.Smooth // unless nil, the loss of Fisher's scoring, by which the steps go

	theta float64 // 0 unless the loss has one

	iterations int
	lastLength float64 // of the last step
	lastGain   float64 // what that took off the objective
	aliased    []int   // the columns that are aliased while no weight has vanished
	searched   bool    // for all the separated rows
	care       *care   // nil unless the fit has failed without it
	separation Separation
	complete   bool     // the separation is of every row
	escaping   []string // the terms that the escapes move
	stopping   []string // the coefficients whose bounds lay in the way of the last escape
}

// minimise leaves any separated rows out of its fitter.
func (d *descent) minimise() (*optimum, error) {
	d.plain.ForgetBasis()
	if d.effects == nil {
		d.aliased = append([]int{}, d.plain.Factor.Aliased...)
	}
	for {
		if d.latest == nil && d.effects != nil {
			if err := d.leaveOutEscapingLevels(); err != nil {
				return nil, err
			}
		}
		err := d.descend()
		if refusal.Is(err, refusal.NotConverged) && d.effects != nil && !d.searched {
			err = cmp.Or(d.leaveOutAllSeparated(), err)
		}
		switch {
		case d.wantsCare(err):
			d.care = &care{}
		case err == nil:
			d.latest.iterations = d.iterations
			return d.latest, nil
		case refusal.Is(err, refusal.NotConverged) && d.stopping != nil:
			return nil, d.boundsTooFar()
		case !errors.Is(err, errRowsLeftOut):
			return nil, err
		}
		d.latest, d.stopping = nil, nil
		d.null.restart()
	}
}

// tolerance bounds the last step. Its length is in standard errors, and the
// error that it leaves is about its square over the root of the rows.
func (d *descent) tolerance() float64 {
	rows := float64(d.plain.Rows)
	if d.rough {
		const left = 1e-4 // of a standard error
		return math.Sqrt(left * math.Sqrt(rows))
	}
	return min(1e-10*rows, 1e-4)
}

// stepLength is a step's for each effect's level, since each adds an error of its own.
func (d *descent) stepLength(p *problem, step pass.Coefficients) float64 {
	if p.projection == nil {
		return d.length(p, step)
	}
	return d.length(p, step) / math.Sqrt(float64(p.projection.Rank))
}

// descend converges from the latest coefficients, if there are any.
func (d *descent) descend() error {
	d.expected = nil
	large := d.plain.Rows > max(1<<16, thinning*thinRowsEach*int64(len(d.plain.Columns)))
	if d.latest == nil && large && d.effects == nil && d.pass.Select.Folds.Levels == 0 {
		if err := d.descendFromSample(); !refusal.Is(err, refusal.NotConverged) {
			return err
		}
		d.latest, d.expected = nil, nil
		d.null.restart()
	}
	return d.converge(1, maxIterations, d.tolerance())
}

// descendFromSample gives up soon, since a sample's fit may be far off for the rows that it lacks.
func (d *descent) descendFromSample() error {
	if err := d.converge(thinning, thinIterations, 1e-2); err != nil {
		return err
	}
	d.null.resume()
	if d.plain.BlockColumns() >= chordColumns {
		if err := d.chord(); err != nil {
			return err
		}
	}
	return d.converge(1, thinIterations, d.tolerance())
}

// converge steps until a step is shorter than tolerance. It halves one that went too far.
func (d *descent) converge(thin, most int, tolerance float64) error {
	var at, accepted pass.Coefficients
	fromStart, least, chordTried := d.latest == nil, math.Inf(1), false
	if !fromStart {
		at = d.latest.Coefficients
	}
	for range most {
		d.iterations++
		d.latest = nil // or two systems would be in memory
		p, err := d.linearise(at, fromStart, thin, least)
		if err != nil {
			return err
		}
		if !fromStart {
			objective := p.deviance + d.plain.Penalty(d.estimator, at.Columns)
			tooFar, err := d.wentTooFar(p, objective-least, at.Minus(accepted), thin)
			if err != nil {
				return err
			}
			if tooFar {
				at = accepted.Plus(0.5, at.Minus(accepted))
				continue
			}
			accepted, least, d.lastGain = at, objective, least-objective
		}
		if d.aliased == nil {
			d.aliased = append([]int{}, p.Factor.Aliased...)
		}
		if d.effects != nil && !d.searched && p.projection.MayMissFaintRows() { // an escape would pass for convergence
			if err := d.leaveOutAllSeparated(); err != nil {
				return err
			}
		}
		if d.latest, err = p.solve(d.ctx, d.estimator, at.Columns); err != nil {
			return err
		}
		next := d.latest.Coefficients
		if !fromStart {
			if done, err := d.settled(next.Minus(at), thin, tolerance); done || err != nil {
				return err
			}
			if thin == 1 && !chordTried && d.chordRepays() {
				if err := d.chord(); err != nil {
					return err
				}
				next, chordTried = d.latest.Coefficients, true
			}
		}
		at, fromStart = next, false
	}
	return refusal.New(refusal.NotConverged, "the %v fit did not converge in %d iterations", d.Smooth, most)
}

func (d *descent) linearise(at pass.Coefficients, fromStart bool, thin int, least float64) (found *problem, err error) {
	p := d.at(at, family.Newton{Smooth: cmp.Or(d.expected, d.Smooth), FromStart: fromStart})
	p.Select.Thin = thin
	how := posing{ceiling: min(2*least+d.plain.Weight, math.MaxFloat64), also: d.null.want(thin)}
	if d.care == nil {
		found, err = d.pose(p, how)
	} else {
		found, err = d.poseCarefully(p, how, fromStart)
	}
	if err != nil {
		return nil, err
	}
	if fromStart && found.System == nil {
		return nil, refusal.New(refusal.NotConverged, "the %v fit cannot start from responses so large; rescale them", d.Smooth)
	}
	d.null.step(found.also)
	return found, nil
}

// wentTooFar reports whether a step has raised the objective by more than rounding, or taken all weight from the rows that tell some coefficient.
func (d *descent) wentTooFar(p *problem, rise float64, step pass.Coefficients, thin int) (bool, error) {
	if !(p.deviance < math.Inf(1)) || rise > d.devianceNoise(p) {
		return true, nil
	}
	if d.aliased == nil || len(p.Factor.Aliased) <= len(d.aliased) || d.penalised() {
		return false, nil
	}
	return true, d.leaveOutSeparated(step, thin)
}

// penalised reports whether a penalty keeps every slope finite.
func (d *descent) penalised() bool {
	traits := d.estimator.Traits()
	return traits.Shrinks && !traits.OnlyBounds
}

// devianceNoise bounds what rounding adds to the objective, through its own terms and through eta.
func (d *descent) devianceNoise(p *problem) float64 {
	at := p.pass.At
	deviance := math.Abs(p.deviance) + d.plain.Penalty(d.estimator, at.Columns) + d.plain.Weight
	return 1e-9*deviance + 4*d.noise(p.System, at)*math.Sqrt(deviance*d.plain.Weight/d.plain.N)
}

// settled reports whether the step to the latest coefficients was the last. A short one in
// standard errors is not enough: the deviance hardly feels light rows, nor those
// that are on their way to infinity.
func (d *descent) settled(step pass.Coefficients, thin int, tolerance float64) (bool, error) {
	at, p := d.latest.Coefficients, d.latest.problem
	length := d.stepLength(p, step)
	short := length <= tolerance+d.noise(p.System, at)
	if d.rough && d.penalised() && (short || len(step.Effects) < 2) { // only effects together can escape, and that is never short
		return short, nil
	}
	// Moves of two effects that nearly cancel are long, and only their gain tells how little they do.
	faint := length < 1e-2 || len(step.Effects) > 1 && d.lastGain*d.plain.N/d.plain.Weight < 1e-4
	creeps := faint && length > d.lastLength/2 // as it does along an escape
	stalls := d.effects != nil && d.lastLength > 0 && length > d.lastLength
	d.lastLength = length
	if !short && !creeps && stalls {
		// A length counts each effect alone, so it overstates a step in which they and the columns cancel.
		const rounding = 1e-6
		moved, err := d.largestMove(at, step, thin)
		return moved < rounding, err
	}
	if !short && !creeps {
		return false, nil
	}
	most := min(max(1e-5, 100*tolerance), 0.5) + d.noise(d.plain, at)
	unweighted := d.plan.Design.Spec().Weights == "" && !d.selected.Decayed()
	if short && unweighted && d.length(&problem{System: d.plain}, step)+step.LargestEffects() < most {
		return true, nil // no row moves by more than that
	}
	moved, err := d.largestMove(at, step, thin)
	if err != nil || moved < most {
		return short, err
	}
	if moved < 0.1 { // an escape moves rows by about 1
		return false, nil
	}
	if d.penalised() && d.effects == nil {
		return false, d.checkIntercept(step)
	}
	d.latest = nil // it is not the last, and the search takes as much memory
	return false, d.leaveOutSeparated(step, thin)
}
