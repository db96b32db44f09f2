package plot

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	gonum "gonum.org/v1/plot"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// drawable is false for NaN, and for numbers whose differences could overflow.
func drawable(x float64) bool { return math.Abs(x) < 1e300 }

// An extent is the range of some numbers. The zero value holds none.
type extent struct {
	low, high float64
	some      bool
}

func extentOf(values ...float64) extent { return extent{}.with(values...) }

func (e extent) with(values ...float64) extent {
	for _, x := range values {
		switch {
		case !drawable(x):
		case !e.some:
			e = extent{x, x, true}
		case x < e.low:
			e.low = x
		case x > e.high:
			e.high = x
		}
	}
	return e
}

// towards widens an extent to hold another, but by at most half of its length at each end.
func (e extent) towards(other extent) extent {
	if slack := (e.high - e.low) / 2; other.some {
		return e.with(max(other.low, e.low-slack), min(other.high, e.high+slack))
	}
	return e
}

// flat reports whether the numbers differ by little more than rounding.
func (e extent) flat() bool { return e.high-e.low <= max(1e-13*math.Abs(e.high), 1e-290) }

// spread returns n numbers from one end to the other.
func (e extent) spread(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = e.low + (e.high-e.low)*float64(i)/float64(n-1)
	}
	values[n-1] = e.high
	return values
}

// A variable is what an axis shows.
type variable struct {
	name string
	zone *time.Location // nil unless it holds datetimes
}

// variableOf describes a column of a model.
func variableOf(spec *pb.ModelSpec, name string) variable {
	if slices.Contains(spec.DatetimeColumns, name) || name == spec.Time.GetColumn() && report.InSeconds(spec.Time) {
		return variable{name, zoneOf(spec)}
	}
	return variable{name: name}
}

func zoneOf(spec *pb.ModelSpec) *time.Location {
	zone, _ := formula.LoadZone(spec.Time.GetZone()) // the server has accepted it
	return cmp.Or(zone, time.UTC)
}

func (v variable) over(e extent) axis { return axis{name: v.name, extent: e, zone: v.zone} }

// An axis shows an extent, with a little room at each end.
type axis struct {
	name string
	extent
	zone     *time.Location // where the numbers are seconds since 1970
	periodic bool           // they are one period, whose year means nothing
	ticks    gonum.Ticker   // nil: round numbers or dates
}

func (a axis) apply(to *gonum.Axis) {
	room := 0.05 * (a.high - a.low)
	switch {
	case !a.flat():
	case a.zone != nil && a.high < year10000:
		room = day
	case math.Abs(a.high) > 1e-280:
		room = 0.1 * math.Abs(a.high)
	default:
		room = 1
	}
	to.Min, to.Max, to.Padding = a.low-room, a.high+room, 0
	switch {
	case a.ticks != nil:
		to.Tick.Marker = a.ticks
	case a.zone != nil && year1 <= to.Min && to.Max < year10000 && to.Max-to.Min >= 4:
		to.Tick.Marker = gonum.TickerFunc(a.calendarTicks)
	default:
		to.Tick.Marker = gonum.TickerFunc(numberTicks)
	}
	to.Label.Text, to.Label.Padding = label(a.name, 300), 4
	to.Label.TextStyle.Font, to.Label.TextStyle.Color = lettering(9, ink).Font, ink
	to.Tick.Label.Font, to.Tick.Label.Color = lettering(8, ink).Font, ink
	to.Label.TextStyle.Handler, to.Tick.Label.Handler = lettering(9, ink).Handler, lettering(8, ink).Handler
	to.Width = 0 // the panel has a frame
	to.Tick.Color, to.Tick.Width, to.Tick.Length = grey, 0.5, 3
}

// roundStep returns the first of 1, 2, 5, 10, 20… times a power of ten that is
// at least least, and the exponent of its digit.
func roundStep(least float64) (step float64, exponent int) {
	exponent = int(math.Floor(math.Log10(least)))
	for _, digit := range []float64{1, 2, 5} {
		step = digit * math.Pow10(exponent)
		if step >= least {
			return step, exponent
		}
	}
	return math.Pow10(exponent + 1), exponent + 1
}

// numberTicks stands in for gonum's default, whose labels repeat on a narrow
// range far from 0 and whose loop does not end on a narrower one.
func numberTicks(low, high float64) (ticks []gonum.Tick) {
	magnitude := int(math.Floor(math.Log10(max(-low, high))))
	most := 7.5
	if _, exponent := roundStep((high - low) / most); magnitude-exponent > 3 || magnitude < -3 || magnitude > 5 {
		most = 5 // the labels are long
	}
	step, exponent := roundStep((high - low) / most)
	for k := math.Ceil(low / step); k*step <= high; k++ {
		tick := gonum.Tick{Value: k * step, Label: "0"}
		switch digits := max(0, magnitude-exponent); {
		case k == 0:
		case magnitude >= -4 && (magnitude < 7 || exponent < 4):
			tick.Label = strconv.FormatFloat(tick.Value, 'f', max(0, -exponent), 64)
		default:
			tick.Label = strconv.FormatFloat(tick.Value, 'e', digits, 64)
		}
		tick.Label = minus(tick.Label)
		ticks = append(ticks, tick)
	}
	return ticks
}

// logTicks marks round numbers on an axis of their logarithms.
func logTicks(low, high float64) (ticks []gonum.Tick) {
	digits, stride := []float64{1}, math.Ceil((high-low)/8)
	if high-low < 2.5 {
		digits = []float64{1, 2, 5}
	}
	for exponent := math.Floor(low); exponent <= high; exponent += stride {
		for _, digit := range digits {
			if x := exponent + math.Log10(digit); low <= x && x <= high {
				ticks = append(ticks, gonum.Tick{Value: x, Label: minus(strconv.FormatFloat(math.Pow(10, x), 'g', 6, 64))})
			}
		}
	}
	return ticks
}

// minus sets a number's hyphens as minus signs.
func minus(number string) string { return strings.ReplaceAll(number, "-", "−") }

const (
	hour  = 3600
	day   = 24 * hour
	month = 30.436875 * day

	year1, year10000 = -62135596800, 253402300800
)

// calendarTicks marks round moments on the clocks of the axis's zone.
func (a axis) calendarTicks(low, high float64) []gonum.Tick {
	onClock := func(x float64) float64 {
		_, offset := formula.Instant(x).In(a.zone).Zone()
		return x + float64(offset)
	}
	if a.periodic {
		low, high = a.low, a.high-1 // its end is its start again
		// The period starts in 1970, when some zones kept other time.
		a.zone = time.FixedZone(time.Date(2025, 1, 1, 0, 0, 0, 0, a.zone).Zone())
	}
	ticks := dateTicks(onClock(low), onClock(high))
	for i := range ticks {
		if a.periodic {
			ticks[i].Label = formula.Instant(ticks[i].Value).Format(periodLayout(a.high - a.low))
		}
		ticks[i].Value = formula.FromWallClock(ticks[i].Value, a.zone)
	}
	return ticks
}

// periodLayout writes the part of a datetime that repeats with a period.
func periodLayout(period float64) string {
	switch {
	case period < 10*60:
		return "04:05"
	case period <= day:
		return "15:04"
	case period == 7*day:
		return "Mon"
	case math.Abs(period-12*month) < day:
		return "Jan"
	case period < 4*day:
		return "15:04\n" + time.DateOnly
	}
	return time.DateOnly
}

// dateTicks marks round moments of the calendar, in UTC.
func dateTicks(low, high float64) (ticks []gonum.Tick) {
	least := (high - low) / 7
	mark := func(t time.Time, layout string) {
		if x := float64(t.Unix()); low <= x && x <= high {
			ticks = append(ticks, gonum.Tick{Value: x, Label: t.Format(layout)})
		}
	}
	for _, step := range []float64{1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day} {
		if step < least {
			continue
		}
		layout := time.DateOnly
		switch {
		case step < 60:
			layout = "15:04:05\n" + layout
		case step < day:
			layout = "15:04\n" + layout
		}
		// Truncate counts from a Monday.
		every := time.Duration(step) * time.Second
		for t := time.Unix(int64(low), 0).UTC().Truncate(every); float64(t.Unix()) <= high; t = t.Add(every) {
			mark(t, layout)
		}
		return ticks
	}
	years, _ := roundStep(max(1, least/(12*month)))
	months, layout := 12*int(years), "2006"
	for _, n := range []int{6, 3, 2, 1} {
		if float64(n)*month >= least {
			months, layout = n, "Jan 2006"
		}
	}
	first := time.Unix(int64(low), 0).UTC().Year()
	for t := time.Date(first-first%int(years), 1, 1, 0, 0, 0, 0, time.UTC); float64(t.Unix()) <= high; t = t.AddDate(0, months, 0) {
		mark(t, layout)
	}
	return ticks
}
