package estimate

import (
	"math"
	"time"

	"example.com/gramian/solver/design"
)

// Window says which steps a read uses, and how much each weighs.
type Window struct {
	Time     design.Time
	Length   float64   // 0 means all steps
	HalfLife float64   // 0 means no decay
	AsOf     *float64  // nil means the newest step
	Now      time.Time // zero means the present
}

// Horizon returns the highest step that the read may use.
func (w Window) Horizon() int64 {
	switch {
	case w.Time.Column != "" && w.AsOf != nil:
		return w.Time.StepOf(*w.AsOf)
	case w.Time.EpochSeconds:
		now := w.Now
		if now.IsZero() {
			now = time.Now()
		}
		return w.Time.StepOf(float64(now.UnixMicro())/1e6 + w.clockSlack())
	}
	return math.MaxInt64
}

// clockSlack is how many seconds ahead of the clock the newest step may start: a step, and at most a day.
func (w Window) clockSlack() float64 {
	const day = 86400
	if w.Time.InMonths {
		return day
	}
	return min(w.Time.Step, day)
}

// Past this age a step's weight cubed, which the degrees of freedom need,
// could underflow a sum, and the step no longer moves an answer.
const forgottenHalfLives = 200

// Oldest returns the lowest step that the read uses, given the group's newest
// step that has rows, up to the Horizon. A store need not load the parts below it.
func (w Window) Oldest(newest int64) int64 {
	if w.AsOf != nil {
		newest = w.Horizon()
	}
	reach := math.Inf(1)
	if w.Length > 0 {
		reach = math.Round(w.Length/w.Time.Step) - 1
	}
	if w.HalfLife > 0 {
		reach = min(reach, math.Floor(forgottenHalfLives*w.HalfLife/w.Time.Step))
	}
	if reach >= 2*design.MaxStep || newest < -design.MaxStep {
		return design.NoStep + 1
	}
	return newest - int64(reach)
}

// HalfLifeSteps returns the half-life in steps, or 0.
func (w Window) HalfLifeSteps() float64 {
	if w.HalfLife == 0 {
		return 0
	}
	return w.HalfLife / w.Time.Step
}

// NewTally returns an empty tally for the read, given the same step as Oldest.
func (w Window) NewTally(d *design.Design, newest int64) *Tally {
	t := NewTally(d, w.HalfLifeSteps())
	t.present = newest
	if w.AsOf != nil {
		t.present = w.Horizon()
	}
	return t
}
