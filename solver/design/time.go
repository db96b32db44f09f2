package design

import (
	"cmp"
	"math"
	"time"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Time cuts rows into steps: step k holds those with floor(time / Step) = k.
type Time struct {
	Column string
	Step   float64
	// InMonths makes Step a whole number of calendar months, counted from January
	// 1970. Windows, half-lives and retention are then in months too.
	InMonths bool
	// Zone is an IANA name, an offset, or "" for UTC. Months, and steps of whole
	// seconds that are longer than an hour, follow its clocks. So do the formula's
	// calendar functions, and datetimes without an offset, which need no Column.
	Zone string
	// FirstWeekday is the day that starts steps of whole weeks of datetimes, from 1
	// for Monday, which a new design takes for 0, to 7 for Sunday.
	FirstWeekday int
	// EpochSeconds says that the column holds seconds since 1970, as datetimes imply.
	// A step may then be the newest only if it starts within one step, and within
	// a day, of the clock, so a wrong time cannot empty a window.
	EpochSeconds bool
}

// Span is the times from Start up to, but not including, End.
type Span struct{ Start, End float64 }

// NoStep is the step of the part that counts rows skipped for want of a time.
const NoStep = math.MinInt64

// MaxStep keeps steps exact as float64 and their differences inside int64.
const MaxStep = 1 << 53

func (t Time) validate() error {
	switch {
	case t == Time{Zone: t.Zone}:
	case t.Column == "":
		return refusal.New(refusal.BadSpec, "time needs a column")
	case t.InMonths && (!(t.Step >= 1 && t.Step <= maxMonths) || t.Step != math.Trunc(t.Step)):
		return refusal.New(refusal.BadSpec, "time needs a whole number of months, from 1 to %d", maxMonths)
	case !(t.Step > 0) || math.IsInf(t.Step, 0):
		return refusal.New(refusal.BadSpec, "time needs a positive step, in the units of column %q", t.Column)
	case t.FirstWeekday < 0 || t.FirstWeekday > 7:
		return refusal.New(refusal.BadSpec, "%s is %d; give 1 for Monday, up to 7 for Sunday", refusal.Setting("first_weekday"), t.FirstWeekday)
	case t.FirstWeekday != 0 && !t.inWeeks():
		return refusal.New(refusal.BadSpec, "%s needs a step of whole weeks", refusal.Setting("first_weekday"))
	}
	if _, err := formula.LoadZone(t.Zone); err != nil {
		return refusal.New(refusal.BadSpec, "%v", err)
	}
	return nil
}

const maxMonths = 12_000

const (
	day      = 86400
	monday   = 1
	thursday = 4 // the first day of 1970
)

func (t Time) inWeeks() bool { return !t.InMonths && t.Step > 0 && math.Mod(t.Step, 7*day) == 0 }

// origin returns the time on the zone's clocks at which step 0 starts.
func (t Time) origin() float64 {
	if t.FirstWeekday == 0 {
		return 0
	}
	return float64((t.FirstWeekday + 7 - thursday) % 7 * day)
}

// startWeeksOn gives weeks of datetimes a first day, if the spec has none.
func (d *Design) startWeeksOn(weekday int) { d.spec.Time.FirstWeekday = d.spec.Time.weekdayOr(weekday) }

func (t Time) weekdayOr(weekday int) int {
	if t.FirstWeekday == 0 && t.inWeeks() && t.EpochSeconds {
		return weekday
	}
	return t.FirstWeekday
}

// StoredWeekday returns the FirstWeekday of a stored model, which formats 1 and 2 did not record.
func (t Time) StoredWeekday() int { return t.weekdayOr(thursday) }

// checkWeeks refuses weeks that start on another day. A spec that names none agrees with any.
func (t Time) checkWeeks(other Time) error {
	if t.FirstWeekday == other.FirstWeekday || t.FirstWeekday == 0 || other.FirstWeekday == 0 {
		return nil
	}
	return refusal.New(refusal.SpecDiffers, "the specs differ in time %s: the model has %d, not %d", refusal.Setting("first_weekday"), t.FirstWeekday, other.FirstWeekday)
}

// zone returns the Zone of a valid Time.
func (t Time) zone() *time.Location {
	zone, _ := formula.LoadZone(t.Zone)
	return cmp.Or(zone, time.UTC)
}

// followsCalendar reports whether steps differ in length. Those up to an hour
// never do: a change of the clocks would leave some empty, and stretch another.
func (t Time) followsCalendar() bool {
	return t.InMonths || t.Step > 3600 && t.Step == math.Trunc(t.Step) && t.zone() != time.UTC
}

// StepOf returns the step that holds a time, or ±MaxStep for one too far from 0.
func (t Time) StepOf(seconds float64) int64 {
	if !t.followsCalendar() {
		return int64(max(-MaxStep, min(math.Floor((seconds-t.origin())/t.Step), MaxStep)))
	}
	if !(math.Abs(seconds) < formula.MaxSeconds) {
		return int64(math.Copysign(MaxStep, seconds))
	}
	local := time.Unix(int64(math.Floor(seconds)), 0).In(t.zone())
	_, offset := local.Zone()
	count := float64(local.Unix()+int64(offset)) - t.origin()
	if t.InMonths {
		count = float64(12*(local.Year()-1970) + int(local.Month()) - 1)
	}
	step := int64(math.Floor(count / t.Step))
	if seconds >= t.start(step+1) { // the clocks went back past the start of a step
		step++
	}
	return step
}

// Span returns the times that a step holds.
func (t Time) Span(step int64) Span { return Span{t.start(step), t.start(step + 1)} }

func (t Time) start(step int64) float64 {
	count := float64(float64(step)*t.Step) + t.origin()
	if !t.followsCalendar() {
		return count
	}
	seconds := count
	if t.InMonths {
		seconds *= 28 * day // at least
	}
	if math.Abs(seconds) > 2*formula.MaxSeconds {
		return math.Copysign(math.Inf(1), count)
	}
	clock := time.Unix(int64(count), 0)
	if t.InMonths {
		clock = time.Date(1970, time.January+time.Month(count), 1, 0, 0, 0, 0, time.UTC)
	}
	return float64(formula.FirstInstant(clock, t.zone()).Unix())
}

func (f *Frame) loadSteps() {
	t := f.Design.spec.Time
	calendar, origin := t.followsCalendar(), t.origin()
	var step int64
	var span Span // of the last row's step, since the calendar is slow to consult
	f.Steps = make([]int64, f.Rows)
	for row, time := range f.column(t.Column) {
		switch {
		case !calendar && math.Abs(time/t.Step) < MaxStep:
			step = int64(math.Floor((time - origin) / t.Step))
		case !calendar || !(math.Abs(time) < formula.MaxSeconds):
			step, span = NoStep, Span{}
			f.flag(row, BadStep, f.Design.inputIndex[t.Column], 0)
		case time < span.Start || time >= span.End:
			step = t.StepOf(time)
			span = t.Span(step)
		}
		f.Steps[row] = step
	}
}

// Zone returns that of dates, and of times without an offset.
func (d *Design) Zone() *time.Location { return d.zone }

// timeKey writes a datetime as a text file would have it, to the microsecond.
func timeKey(seconds float64, zone *time.Location) string {
	if !(math.Abs(seconds) < formula.MaxSeconds) {
		return formula.NumberKey(seconds)
	}
	t := formula.Instant(seconds).In(zone)
	switch {
	case t.Equal(formula.FirstInstant(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), zone)):
		return t.Format(time.DateOnly)
	case zone != time.UTC: // where the clocks go back, an hour comes twice
		return t.Format("2006-01-02 15:04:05.999999Z07:00")
	}
	return t.Format("2006-01-02 15:04:05.999999")
}

// TimeOfKey returns the datetime that is spelt as a key.
func (d *Design) TimeOfKey(key string) (seconds float64, ok bool) {
	seconds, ok = formula.ParseTime(key, d.zone)
	return seconds, ok && timeKey(seconds, d.zone) == key
}
