package tabular

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The orders of a date's fields.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
	yearFirst  = "ymd"
)

var (
	// datePattern matches an optional weekday, three fields, and whatever follows.
	datePattern = regexp.MustCompile(`^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?(?:[-/年]|\.? |\.)(\d{1,2}|\pL{3,9})(?:st|nd|rd|th)?(?:[-/月]|[.,]? |\.)(\d{4}|\d{1,2})日?($|[T ,].*)`)
	// clockPattern matches hours, minutes, seconds, their fraction, AM or PM, and the zone's offset.
	clockPattern = regexp.MustCompile(`^(?i)(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\p{Zs}?([AP]M)? ?(?:Z|(?:UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?)$`)
	// timePattern matches a time of day. It needs seconds, as 3:45 may be hours or minutes.
	timePattern = regexp.MustCompile(`^\d\d?:\d\d:\d\d`)
)

// datetime reads a trimmed cell as seconds since 1970.
func (n notation) datetime(cell string) (float64, bool) {
	if len(cell) >= len(time.DateOnly) && cell[4] == '-' {
		layout := time.DateOnly
		switch {
		case len(cell) == len(layout):
		case cell[len(layout)] == ' ':
			layout = time.DateTime
		case strings.ContainsAny(cell[len(layout):], "Z+-"):
			layout = time.RFC3339
		default:
			layout = "2006-01-02T15:04:05"
		}
		if t, err := time.Parse(layout, cell); err == nil {
			return seconds(t), true
		}
	}
	if strings.Contains(cell[:min(len(cell), 3)], ":") && timePattern.MatchString(cell) {
		cell = "1970-01-01 " + cell
	}
	d, ok := splitDate(cell)
	if !ok || d.hasShortYear() && !n.shortYear {
		return 0, false
	}
	if order := d.evidentOrder(); order != "" {
		return d.in(order)
	}
	if n.order != "" {
		return d.in(n.order)
	}
	x, isDayFirst := d.in(dayFirst)
	y, isMonthFirst := d.in(monthFirst)
	if !isDayFirst {
		return y, isMonthFirst
	}
	return x, !isMonthFirst || x == y
}

// seconds is the one conversion for all formats, so that they agree to the bit.
func seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

// date is a cell cut into three fields of unknown order and a time of day.
type date struct {
	fields [3]string
	clock  string
}

func splitDate(cell string) (date, bool) {
	// The pattern is slow, so the most common form does without it.
	if _, i := scanDigits(0, cell, 0); 0 < i && i <= 2 && i < len(cell) && strings.ContainsAny(cell[i:i+1], "/.-") {
		if _, j := scanDigits(0, cell, i+1); i+1 < j && j <= i+3 && j < len(cell) && cell[j] == cell[i] {
			if _, k := scanDigits(0, cell, j+1); k == j+5 && (k == len(cell) || cell[k] == ' ') {
				return date{[3]string{cell[:i], cell[i+1 : j], cell[j+1 : k]}, cell[k:]}, true
			}
		}
	}
	m := datePattern.FindStringSubmatch(cell)
	if m == nil {
		return date{}, false
	}
	return date{[3]string(m[1:4]), m[4]}, allDigits(m[1]) || allDigits(m[2])
}

func (d date) startsWithYear() bool { return len(d.fields[0]) == 4 && allDigits(d.fields[0]) }

func (d date) hasShortYear() bool { return !d.startsWithYear() && len(d.fields[2]) != 4 }

// evidentOrder returns the order if the form of the fields shows it, or "".
func (d date) evidentOrder() string {
	switch {
	case d.startsWithYear():
		return yearFirst
	case !allDigits(d.fields[0]):
		return monthFirst
	case !allDigits(d.fields[1]) && !d.hasShortYear():
		return dayFirst
	}
	return ""
}

// in reads the date in one order.
func (d date) in(order string) (float64, bool) {
	field := func(letter string) string { return d.fields[strings.Index(order, letter)] }
	year, month, day := atoi(field("y")), parseMonth(field("m")), atoi(field("d"))
	switch len(field("y")) {
	case 2:
		year = 1969 + (year+31)%100
	case 4:
	default:
		return 0, false
	}
	t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	sinceMidnight, ok := parseClock(d.clock)
	return seconds(t.Add(sinceMidnight)), ok && t.Month() == month && t.Day() == day && allDigits(field("y"))
}

// parseMonth reads a number, or an English name or its start. It returns 0 for neither.
func parseMonth(s string) time.Month {
	if allDigits(s) {
		return time.Month(atoi(s))
	}
	for m := time.January; m <= time.December; m++ {
		if name := m.String(); len(s) <= len(name) && strings.EqualFold(s, name[:len(s)]) {
			return m
		}
	}
	return 0
}

// parseClock returns the time since midnight in UTC. It refuses zones given by
// letters, since CST and IST each name several.
func parseClock(s string) (time.Duration, bool) {
	if s == "" {
		return 0, true
	}
	m := clockPattern.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	hour, minute, second, offset := atoi(m[1]), atoi(m[2]), atoi(m[3]), atoi(m[7])*60+atoi(m[8])
	if hour > 23 || minute > 59 || second > 59 || offset > 24*60 || m[5] != "" && hour > 12 {
		return 0, false
	}
	if m[5] != "" {
		hour %= 12
	}
	if strings.EqualFold(m[5], "PM") {
		hour += 12
	}
	if m[6] == "-" {
		offset = -offset
	}
	nanoseconds := atoi((m[4] + "000000000")[:9])
	return time.Duration((hour*60+minute-offset)*60+second)*time.Second + time.Duration(nanoseconds), true
}

// atoi reads a few digits, and gives 0 for anything else.
func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
