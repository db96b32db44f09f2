package service

import (
	"testing"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func dated(t *pb.Table) *pb.Table {
	column(t, "t").Type = pb.InputType_INPUT_TYPE_DATETIME
	return t
}

func TestTheNewestStepStartsWithinAStepAndADayOfTheClock(t *testing.T) {
	const hour, day = 3600, 86400
	for _, c := range []struct {
		step, ahead float64
		newest      bool
	}{
		{hour, hour, true}, {hour, 2 * hour, false}, {hour, 9 * hour, false}, {0.25, 0.25, true}, {0.25, 0.5, false},
		{10 * day, day, true}, {10 * day, day + 1, false},
	} {
		r := start(t)
		const later = 2000 * 10 * day // where a step of each length starts
		r.clock.Store(later - int64(c.ahead))
		now := float64(r.clock.Load())
		spec := &pb.ModelSpec{Formula: "y ~ 1", Time: &pb.Time{Column: "t", Step: c.step}, Options: &pb.Options{Window: &c.step}}
		summary := r.add("m", spec, dated(table("t", nums{now, now + c.ahead}, "y", nums{0, 1}))).Summaries[0]
		if got := summary.Coefficients[0].GetEstimate() == 1; got != c.newest {
			t.Errorf("with steps of %v, one that starts in %v is the newest: %v", c.step, c.ahead, got)
		}
	}
}

func TestDatetimesImplyEpochSeconds(t *testing.T) {
	r := start(t)
	now := float64(r.clock.Load())
	const differs = "FailedPrecondition SPEC_DIFFERS"
	r.add("dates", keeping(3, false), nil) // its first rows decide
	r.add("dates", keeping(3, false), dated(at("g", now-100, now-99)))
	equal(t, r.model("dates").Spec.Time.EpochSeconds, true)
	equal(t, r.add("dates", keeping(3, true), dated(at("g", now-1, now))).ExpiredRows, 2)
	r.add("dates", keeping(3, false), at("g", now))

	r.add("seconds", keeping(3, true), at("g", now))
	r.add("seconds", keeping(3, false), dated(at("g", now)))
	refused(t, errOf(r.tryAdd("seconds", keeping(3, false), at("g", now))), differs)
	equal(t, must(r.merge("both", add, "dates", "seconds")).Model.Rows, 5)

	r.add("numbers", keeping(3, false), at("g", now))
	refused(t, errOf(r.tryAdd("numbers", keeping(3, true), at("g", now))), differs)
	for _, other := range (texts{"dates", "seconds"}) {
		refused(t, errOf(r.merge("numbers", add, other)), differs)
		refused(t, errOf(r.merge(other, add, "numbers")), differs)
	}
}
