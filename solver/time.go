package solver

import (
	"math"
	"time"
)

// Time cuts rows into steps: step k holds those with floor(time / Step) = k.
type Time struct {
	Column string
	Step   float64
	// EpochSeconds says that the column holds seconds since 1970. A step over
	// a day ahead of the clock is then never taken for the newest, so a
	// mistyped year cannot empty a window.
	EpochSeconds bool
}

// Span is the times from Start up to, but not including, End.
type Span struct{ Start, End float64 }

// NoStep is the step of the part that counts rows skipped for want of a time.
const NoStep = math.MinInt64

// maxStep keeps steps exact as float64 and their differences inside int64.
const maxStep = 1 << 53

// StepOf returns the step that holds a time.
func (t Time) StepOf(time float64) int64 {
	return int64(max(-maxStep, min(math.Floor(time/t.Step), maxStep)))
}

// Span returns the times that a step holds.
func (t Time) Span(step int64) Span {
	return Span{float64(step) * t.Step, float64(step+1) * t.Step}
}

// Horizon returns the highest step that a read may use.
func (d *Design) Horizon(o Options) int64 {
	t := d.spec.Time
	switch {
	case t.Column != "" && o.AsOf != nil:
		return t.StepOf(*o.AsOf)
	case t.EpochSeconds:
		now := o.Now
		if now.IsZero() {
			now = time.Now()
		}
		return t.StepOf(float64(now.Add(24 * time.Hour).Unix()))
	}
	return math.MaxInt64
}

// Oldest returns the lowest step that a read uses, given the group's newest
// step that has rows, up to the Horizon. A store need not load the parts below it.
func (d *Design) Oldest(o Options, newest int64) int64 {
	if o.AsOf != nil {
		newest = d.Horizon(o)
	}
	reach := math.Inf(1)
	if o.Window > 0 {
		reach = math.Round(o.Window/d.spec.Time.Step) - 1
	}
	if o.HalfLife > 0 {
		reach = min(reach, math.Floor(forgottenHalfLives*o.HalfLife/d.spec.Time.Step))
	}
	if reach >= 2*maxStep || newest < -maxStep {
		return NoStep + 1
	}
	return newest - int64(reach)
}

// Past this age a step's weight cubed, which the degrees of freedom need,
// could underflow a sum, and the step no longer moves an answer.
const forgottenHalfLives = 200
