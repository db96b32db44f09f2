package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"

	"example.com/gramian/solver/design"
)

// retention decides which of a group's steps have expired.
//
// Measured from the group's newest step, one mistyped time would expire
// everything. So steps are taken in runs, in which each follows the last within
// the retention, and each run expires only its own steps. With epoch_seconds the
// clock tells stray times instead, and a run expires all that come before it too.
type retention struct {
	steps   int64 // how many are kept, up to and including a run's anchor; 0 keeps all
	clocked bool
	latest  int64 // if clocked, the last step that counts
}

// A run is steps from first to last. Age is measured from its anchor, the last
// but one, so that one wrong step at its end deletes nothing live.
type run struct{ first, anchor, last int64 }

// stepRange is the steps from first up to, but not including, end.
type stepRange struct{ first, end int64 }

func (r stepRange) holds(step int64) bool { return r.first <= step && step < r.end }

const (
	oldestStep = design.NoStep + 1
	noAnchor   = design.NoStep
	// maxRuns bounds the runs of one step that a group remembers, and the longer
	// ones. Forgetting a run only keeps its steps.
	maxRuns = 16
)

func newRetention(length float64, t design.Time, now time.Time) retention {
	if length == 0 {
		return retention{}
	}
	r := retention{steps: int64(max(1, min(math.Ceil(length/t.Step), 1<<60))), clocked: t.EpochSeconds}
	if r.clocked {
		r.latest = t.StepOf(float64(now.Unix()))
	}
	return r
}

// counts reports whether a step with rows belongs in a run.
func (r retention) counts(step int64) bool {
	return r.steps > 0 && step != design.NoStep && (!r.clocked || step <= r.latest)
}

// see adds a step that holds rows to a group's runs, which are in order and do not overlap.
func (r retention) see(runs []run, step int64) []run {
	if !r.counts(step) {
		return runs
	}
	single := run{step, noAnchor, step}
	return absorb(runs, r.reaching(runs, single), single)
}

// join adds the runs of another model to a group's. Those that the other held
// apart, though they are within reach of each other, stay apart.
func (r retention) join(runs, others []run) []run {
	for i, other := range others {
		if !r.counts(other.last) {
			break
		}
		at := slices.IndexFunc(runs, func(u run) bool { return u.first <= other.last && other.first <= u.last })
		heldApart := i > 0 && other.first-others[i-1].last <= r.steps
		if at < 0 && !heldApart {
			at = r.reaching(runs, other)
		}
		runs = absorb(runs, at, other)
	}
	return runs
}

// infer adds the next of a group's stored steps to the runs that it must have
// had: a step that would have expired an earlier one began a run of its own.
func (r retention) infer(runs []run, step int64) []run {
	return r.follow(runs, step, func(u run) bool { return u.last-u.first >= r.steps })
}

// refind adds the next of a group's stored steps to its runs under a new retention.
// The former runs stay apart, or stray times that were harmless would age live rows.
func (r retention) refind(runs, former []run, step int64) []run {
	return r.follow(runs, step, func(u run) bool {
		return slices.ContainsFunc(former, func(f run) bool { return u.last < f.first && f.first <= step })
	})
}

// follow adds a step that no run has passed: to the last run, if that reaches it and has not ended.
func (r retention) follow(runs []run, step int64, ended func(run) bool) []run {
	if !r.counts(step) {
		return runs
	}
	at := len(runs) - 1
	if at >= 0 && step > runs[at].last {
		if u := runs[at]; step-u.last > r.steps || ended(u) {
			at = -1
		}
	}
	return absorb(runs, at, run{step, noAnchor, step})
}

// reaching returns the earliest run that can take another, or -1. So live rows that
// catch up with a run of stray times stay in their own, and are never aged by that one.
func (r retention) reaching(runs []run, other run) int {
	at := slices.IndexFunc(runs, func(u run) bool { return other.first-u.last <= r.steps })
	if at >= 0 && runs[at].first-other.last > r.steps {
		return -1
	}
	return at
}

// absorb makes other a part of the run at an index, or a run of its own if that is -1.
func absorb(runs []run, at int, other run) []run {
	if at < 0 {
		at, _ = slices.BinarySearchFunc(runs, other.first, func(u run, step int64) int { return cmp.Compare(u.first, step) })
		return forgetRuns(slices.Insert(runs, at, other))
	}
	u := &runs[at]
	u.first = min(u.first, other.first)
	u.anchor = max(u.anchor, other.anchor)
	if other.last != u.last {
		u.anchor = max(u.anchor, min(u.last, other.last))
		u.last = max(u.last, other.last)
	}
	// It takes over the steps that it has reached from the runs ahead.
	ahead := slices.DeleteFunc(runs[at+1:], func(next run) bool { return next.last <= u.last })
	if len(ahead) > 0 {
		ahead[0].first = max(ahead[0].first, u.last+1)
	}
	return forgetRuns(runs[:at+1+len(ahead)])
}

// shorten ends each run at the steps of it that still have rows, of which left has
// the last two, newest first. No anchor moves forward, so nothing more expires.
func shorten(runs []run, left []int64) (shortened []run) {
	for _, u := range runs {
		steps := slices.DeleteFunc(slices.Clone(left), func(step int64) bool { return step < u.first || step > u.last })
		switch len(steps) {
		case 0:
		case 1:
			shortened = append(shortened, run{u.first, noAnchor, steps[0]})
		default:
			shortened = append(shortened, run{u.first, min(u.anchor, steps[1]), steps[0]})
		}
	}
	return shortened
}

// inOrder reports whether writes could have made some runs.
func inOrder(runs []run) bool {
	end := int64(-design.MaxStep)
	for _, u := range runs {
		if u.first < end || u.last < u.first || u.last > design.MaxStep {
			return false
		}
		if u.anchor != noAnchor && (u.anchor < -design.MaxStep || u.anchor >= u.last) {
			return false
		}
		end = u.last + 1
	}
	return true
}

// forgetRuns drops the furthest of too many single steps, and the oldest of too
// many longer runs. So neither kind can crowd out the run that live rows begin.
func forgetRuns(runs []run) []run {
	singles, oldest, furthest := 0, -1, -1
	for i, u := range runs {
		if u.anchor == noAnchor {
			singles++
			furthest = i
		} else if oldest < 0 {
			oldest = i
		}
	}
	switch {
	case singles > maxRuns:
		return slices.Delete(runs, furthest, furthest+1)
	case len(runs)-singles > maxRuns:
		return slices.Delete(runs, oldest, oldest+1)
	}
	return runs
}

// expired returns the steps that a group no longer keeps.
func (r retention) expired(runs []run) (ranges []stepRange) {
	for _, u := range runs {
		if r.steps == 0 || u.anchor == noAnchor {
			continue
		}
		if end := u.anchor - r.steps + 1; r.clocked {
			ranges = append(ranges[:0], stepRange{oldestStep, end})
		} else if u.first < end {
			ranges = append(ranges, stepRange{u.first, end})
		}
	}
	return ranges
}

func within(ranges []stepRange, step int64) bool {
	return slices.ContainsFunc(ranges, func(r stepRange) bool { return r.holds(step) })
}

// storedRuns is NoStep, then three numbers for each run. Format 1 listed recent steps, which never start so.
func storedRuns(runs []run) (stored []int64) {
	if len(runs) > 0 {
		stored = append(stored, design.NoStep)
	}
	for _, u := range runs {
		stored = append(stored, u.first, u.anchor, u.last)
	}
	return stored
}

func (r retention) loadRuns(stored []int64) (runs []run) {
	if len(stored) > 0 && stored[0] == design.NoStep {
		for stored = stored[1:]; len(stored) >= 3; stored = stored[3:] {
			runs = append(runs, run{stored[0], stored[1], stored[2]})
		}
		return runs
	}
	for _, step := range stored {
		runs = r.see(runs, step)
	}
	return runs
}
