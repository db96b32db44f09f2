package service

import (
	"math"
	"slices"
	"time"

	"example.com/gramian/solver"
)

// retention decides which of a group's steps have expired.
//
// Measured from the newest step, one mistyped time would expire everything. So
// it is measured from an anchor: the newest step that is followed, within the
// retention, by another. One wrong time can never be that step, nor can many
// that lie far apart. With epoch_seconds, steps ahead of the clock do not count.
type retention struct {
	steps  int64 // how many are kept, up to and including the anchor; 0 keeps all
	latest int64 // the last step that counts
}

const (
	keepAll = solver.NoStep + 1
	// maxRecentSteps bounds what a group remembers. Forgetting only delays deletion.
	maxRecentSteps = 32
)

func newRetention(length float64, t solver.Time, now time.Time) retention {
	if length == 0 {
		return retention{}
	}
	r := retention{steps: int64(max(1, min(math.Ceil(length/t.Step), 1<<60))), latest: math.MaxInt64}
	if t.EpochSeconds {
		r.latest = t.StepOf(float64(now.Unix()))
	}
	return r
}

// see adds a step that holds rows to a group's recent steps: its anchor and those after it.
func (r retention) see(recent []int64, step int64) []int64 {
	at, seen := slices.BinarySearch(recent, step)
	if seen || step > r.latest || step == solver.NoStep {
		return recent
	}
	recent = slices.Insert(recent, at, step)
	return recent[max(0, r.anchor(recent), len(recent)-maxRecentSteps):]
}

// anchor returns an index into recent, or -1.
func (r retention) anchor(recent []int64) int {
	for i := len(recent) - 2; i >= 0; i-- {
		if recent[i+1]-recent[i] <= r.steps {
			return i
		}
	}
	return -1
}

// floor returns the lowest step to keep.
func (r retention) floor(recent []int64) int64 {
	if i := r.anchor(recent); i >= 0 {
		return recent[i] - r.steps + 1
	}
	return keepAll
}

func expired(step, floor int64) bool { return step < floor && step != solver.NoStep }
