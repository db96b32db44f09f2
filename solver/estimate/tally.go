package estimate

import (
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// decayPowers is how many powers of the decay weights a fit needs: the first for
// its estimates, the second for their covariance, the third for its degrees of freedom.
const decayPowers = 3

// Tally is all that a fit needs of some parts, added up. Tallies add in any
// order, so one for a run of steps can stand in for the run's parts.
//
// It copies a sum only to add to it. So what it was given must not change while
// it is in use.
type Tally struct {
	design   *design.Design
	halfLife float64 // in steps; 0 means no decay
	present  int64   // the step that has weight 1

	// These are by power of the decay, less one. Without decay there is one sum.
	sums         [decayPowers]*sum.Sum
	observations [2]float64
	borrowed     bool

	first, last int64 // the steps that have rows
}

// NewTally returns the tally of no parts, under a half-life in steps, or 0.
func NewTally(d *design.Design, halfLife float64) *Tally {
	return &Tally{design: d, halfLife: halfLife, present: design.NoStep, first: math.MaxInt64, last: math.MinInt64}
}

// Add adds the sum of one step.
func (t *Tally) Add(step int64, s *sum.Sum) error {
	part := *NewTally(t.design, t.halfLife)
	for i := range t.powers() {
		part.sums[i] = s
	}
	if s.Rows() > 0 {
		n := float64(s.Rows())
		if t.design.Spec().FrequencyWeights {
			n = s.Weight()
		}
		part.observations = [2]float64{n, n}
		part.present, part.first, part.last = step, step, step
	}
	return t.Merge(&part)
}

// Merge adds a tally of the same half-life.
func (t *Tally) Merge(other *Tally) error {
	if other.sums[0] == nil {
		return nil
	}
	if err := t.advanceTo(other.present); err != nil {
		return err
	}
	decay := t.Decay(other.present)
	if t.sums[0] == nil && decay == 1 {
		t.sums, t.borrowed = other.sums, true
	} else if err := t.addSums(other, decay); err != nil {
		return err
	}
	t.observations[0] += decay * other.observations[0]
	t.observations[1] += decay * decay * other.observations[1]
	t.first, t.last = min(t.first, other.first), max(t.last, other.last)
	return nil
}

func (t *Tally) addSums(other *Tally, decay float64) error {
	scale, next := 1.0, other.sums[0]
	for i := range t.powers() {
		switch {
		case t.sums[i] == nil:
			t.sums[i] = sum.New(t.design)
		case t.borrowed:
			t.sums[i] = t.sums[i].Clone()
		}
		scale *= decay
		if i > 0 && other.sums[i] != other.sums[i-1] { // one step has one sum for all powers
			next = other.sums[i]
		}
		var err error
		if i == t.powers()-1 {
			err = t.sums[i].AddScaled(next, scale)
		} else {
			next, err = t.sums[i].AddAndMatch(next, scale)
		}
		if err != nil {
			return err
		}
	}
	t.borrowed = false
	return nil
}

// advanceTo lets the tally decay until a step, unless it has reached that.
func (t *Tally) advanceTo(step int64) error {
	if step <= t.present {
		return nil
	}
	if t.halfLife == 0 || t.Rows() == 0 {
		t.present = step
		return nil
	}
	before := *t
	*t = *NewTally(t.design, t.halfLife)
	t.present = step
	return t.Merge(&before)
}

// fork returns a copy to add to, of a tally that will not change.
func (t *Tally) fork() *Tally {
	c := *t
	c.borrowed = true
	return &c
}

func (t *Tally) powers() int {
	if t.halfLife > 0 {
		return decayPowers
	}
	return 1
}

// HalfLife returns that in steps, or 0.
func (t *Tally) HalfLife() float64 { return t.halfLife }

// Decayed reports whether the tally has a half-life.
func (t *Tally) Decayed() bool { return t.halfLife > 0 }

// Decay returns the weight of a step.
func (t *Tally) Decay(step int64) float64 {
	if t.halfLife == 0 || step == design.NoStep {
		return 1
	}
	return math.Exp2(-float64(t.present-step) / t.halfLife)
}

// Total returns the sum of the parts, each weighted by a power of its decay,
// from 1 to 3. It must not be changed.
func (t *Tally) Total(power int) *sum.Sum {
	if t.sums[0] == nil {
		return sum.New(t.design)
	}
	return t.sums[min(power, t.powers())-1]
}

// Observations is R's n: the rows, or the sum of their frequency weights. Each
// part counts by the first or second power of its decay.
func (t *Tally) Observations(power int) float64 { return t.observations[power-1] }

// Rows returns the number of rows.
func (t *Tally) Rows() int64 {
	if t.sums[0] == nil {
		return 0
	}
	return t.sums[0].Rows()
}

// Steps returns the first and last steps that have rows.
func (t *Tally) Steps() (first, last int64) { return t.first, t.last }

// Bytes estimates the memory that the tally holds.
func (t *Tally) Bytes() int { return 128 + t.powers()*t.Total(1).Bytes() }
