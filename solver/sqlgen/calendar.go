package sqlgen

import (
	"math"
	"time"

	"example.com/gramian/solver/formula"
)

// The calendar is arithmetic, and a zone is a list of its changes, so that no
// database's own zones or settings play a part.

const secondsPerDay = 24 * 60 * 60

// lastChange is where the list of a zone that goes on changing its clocks ends.
var lastChange = time.Date(2101, 1, 1, 0, 0, 0, 0, time.UTC)

// changes returns when a zone's offset changes, and its offsets around those times. The last is NaN if the list is cut short.
func changes(zone *time.Location) (times, offsets []float64) {
	for at := time.Unix(-formula.MaxSeconds, 0).In(zone); ; {
		_, offset := at.Zone()
		if len(offsets) == 0 {
			offsets = []float64{float64(offset)}
		} else if float64(offset) != offsets[len(offsets)-1] {
			times, offsets = append(times, float64(at.Unix())), append(offsets, float64(offset))
		}
		_, end := at.ZoneBounds()
		switch {
		case end.IsZero():
			return times, offsets
		case end.After(lastChange):
			return append(times, float64(lastChange.Unix())), append(offsets, math.NaN())
		case end.After(at):
			at = end
		default: // the bounds of a leap year's last day end before it
			at = at.Add(24 * time.Hour)
		}
	}
}

func (b *builder) offsetAt(x *expr, times, offsets []float64) *expr {
	results := make([]*expr, len(offsets))
	for i, offset := range offsets {
		results[i] = b.num(offset)
	}
	return b.search(x, "<", times, results)
}

// fromWallClock is formula.FromWallClock.
func (b *builder) fromWallClock(clock *expr, zone *time.Location) *expr {
	times, offsets := changes(zone)
	if len(times) == 0 {
		return b.plus(clock, -offsets[0])
	}
	var breaks []float64
	results := []*expr{b.num(-offsets[0])}
	for i, at := range times {
		before, after := offsets[i], offsets[i+1]
		breaks = append(breaks, at+before)
		if after > before { // the clocks skip some readings
			breaks, results = append(breaks, at+after), append(results, b.sum(b.num(at), b.neg(b.floor(clock))))
		}
		results = append(results, b.num(-after))
	}
	return b.sum(clock, b.search(clock, "<", breaks, results))
}

// calendar gives a field of a datetime.
func (b *builder) calendar(field string, seconds *expr, zone *time.Location) *expr {
	seconds = b.floor(b.confine(seconds, formula.MaxSeconds-1))
	times, offsets := changes(zone)
	clock := b.sum(seconds, b.offsetAt(seconds, times, offsets))
	days := b.quotient(clock, secondsPerDay)
	switch field {
	case "hour":
		return b.wrap(b.quotient(clock, 60*60), 24)
	case "weekday":
		return b.plus(b.wrap(b.plus(days, 3), 7), 1) // 1970 began on a Thursday
	}
	// Counted from March of the year 0, a century has 146097 quarter days and a year 1461, with any leap day last.
	quarters := b.plus(b.times(days, 4), 4*719468+3)
	inCentury := b.plus(b.times(b.quotient(b.wrap(quarters, 146097), 4), 4), 3)
	inYear := b.quotient(b.wrap(inCentury, 1461), 4)
	month := b.quotient(b.plus(b.times(inYear, 5), 2+2*153), 153) // from 2 for March to 13 for February
	if field == "month" {
		return b.plus(b.wrap(month, 12), 1)
	}
	return b.sum(b.times(b.quotient(quarters, 146097), 100), b.quotient(inCentury, 1461), b.quotient(month, 12))
}
