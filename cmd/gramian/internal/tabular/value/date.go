package value

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The orders of a date's fields.
const dayFirst, monthFirst, yearFirst = "dmy", "mdy", "ymd"

var (
	// datePattern matches an optional weekday, three fields, and whatever follows.
	datePattern = regexp.MustCompile(`^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?(?:[-/年]|\.? |\.)(\d{1,2}|\pL{3,9})(?:st|nd|rd|th)?(?:[-/月]|[.,]? |\.)(\d{4}|\d{1,2})日?($|[T ,].*)`)
	// clockPattern matches hours, minutes, seconds, their fraction, AM or PM, and the zone's offset.
	clockPattern = regexp.MustCompile(`^(?i)(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\p{Zs}?([AP]M)? ?(?:Z|(?:UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?)$`)
	// durationPattern needs seconds, as 3:45 may be hours or minutes.
	durationPattern = regexp.MustCompile(`^(-?)(\d{1,9}):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$`)
	// monthPattern matches a year and a month, or a month and a year. 2024.01 is a number.
	monthPattern   = regexp.MustCompile(`^(?:(\d{4})(?:[-/ ](\pL{3,9})|[-/Mm年](\d\d?)月?)|(\pL{3,9})[.,]?[-/ ](\d{4}|\d\d)|(\d\d?)[-/](\d{4}))$`)
	quarterPattern = regexp.MustCompile(`^(?i:(\d{4})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4}))$`)
)

// Datetime reads a trimmed cell as seconds since 1970.
func (n Notation) Datetime(cell string) (float64, bool) {
	if size := len(cell); (size == len("2024-01") || size == len(time.DateOnly) || size >= len(time.DateTime)) && cell[4] == '-' { // The patterns are slow, so the common forms do without them.
		layout := time.RFC3339[:min(len(cell), len(time.DateTime))]
		if len(cell) > len(time.DateOnly) && cell[len(time.DateOnly)] == ' ' {
			layout = time.DateTime
		} else if len(cell) > len(time.DateTime) && strings.ContainsAny(cell[len(time.DateTime):], "Z+-") {
			layout = time.RFC3339
		}
		if t, err := time.Parse(layout, cell); err == nil {
			return Seconds(t), true
		}
	}
	if n.NumericDates {
		if x, ok := numericDate(cell); ok {
			return x, true
		}
	}
	d, ok := splitDate(cell)
	if !ok {
		return parseDuration(cell)
	}
	if d.hasShortYear() && !n.ShortYear {
		return 0, false
	}
	if order := cmp.Or(d.evidentOrder(), n.Order); order != "" {
		return d.in(order)
	}
	x, isDayFirst := d.in(dayFirst)
	y, isMonthFirst := d.in(monthFirst)
	if !isDayFirst {
		return y, isMonthFirst
	}
	return x, !isMonthFirst || x == y
}

// LacksOffset reports whether a cell that Datetime reads is a date, or a date and time, in no zone.
func LacksOffset(cell string) bool {
	before, after, hasClock := strings.Cut(cell, ":")
	return !hasClock || !allDigits(strings.TrimPrefix(before, "-")) && !strings.ContainsAny(after, "+-ZzUuGg")
}

// Seconds is the one conversion for all formats, so that they agree to the bit.
func Seconds(t time.Time) float64 { return float64(t.Unix()) + float64(t.Nanosecond())/1e9 }

// parseDuration reads 13:45:10, 1:45:10 PM or 300:00:00 as seconds.
func parseDuration(cell string) (float64, bool) {
	if strings.Count(cell, ":") < 2 {
		return 0, false
	}
	m := durationPattern.FindStringSubmatch(cell)
	if m == nil {
		sinceMidnight, ok := parseClock(" " + cell)
		return sinceMidnight.Seconds(), ok
	}
	x, _ := Plain(strings.Replace(m[4], ",", ".", 1), '.')
	x += float64(atoi(m[2]))*3600 + float64(atoi(m[3]))*60
	if m[1] != "" {
		x = -x
	}
	return x, true
}

// numericDate reads 20240131, 202401, or a spreadsheet's count of days, for the years 1901 to 2099.
func numericDate(cell string) (float64, bool) {
	if len(cell) >= 6 && allDigits(cell) {
		t, err := time.Parse("20060102"[:min(len(cell), 8)], cell)
		return Seconds(t), err == nil && len(cell) != 7 && t.Year() > 1900 && t.Year() < 2100
	}
	const daysTo1970 = 25569
	days, ok := Plain(strings.Replace(cell, ",", ".", 1), '.')
	return math.Round((days-daysTo1970)*24*60*60*1000) / 1000, ok && days >= 367 && days < 73051
}

// date is a cell cut into three fields of unknown order and a time of day.
type date struct {
	fields [3]string
	clock  string
}

func splitDate(cell string) (date, bool) {
	// 31/01/2024 and its like, without the slow pattern.
	if _, i := scanDigits(0, cell, 0); 0 < i && i <= 2 && i < len(cell) && strings.ContainsAny(cell[i:i+1], "/.-") {
		if _, j := scanDigits(0, cell, i+1); i+1 < j && j <= i+3 && j < len(cell) && cell[j] == cell[i] {
			if _, k := scanDigits(0, cell, j+1); k == j+5 && (k == len(cell) || cell[k] == ' ') {
				return date{[3]string{cell[:i], cell[i+1 : j], cell[j+1 : k]}, cell[k:]}, true
			}
		}
	}
	if m := datePattern.FindStringSubmatch(cell); m != nil {
		return date{[3]string(m[1:4]), m[4]}, allDigits(m[1]) || allDigits(m[2])
	}
	if m := quarterPattern.FindStringSubmatch(cell); m != nil {
		return date{fields: [3]string{m[1] + m[4], strconv.Itoa(3*atoi(m[2]+m[3]) - 2), "1"}}, true
	}
	m := monthPattern.FindStringSubmatch(cell)
	if m == nil {
		return date{}, false
	}
	// A month is its first day. Its name shows the order of the fields.
	month, year := parseMonth(m[2]+m[3]+m[4]+m[6]), m[1]+m[5]+m[7]
	return date{fields: [3]string{month.String(), "1", year}}, month >= time.January && month <= time.December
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
	return Seconds(t.Add(sinceMidnight)), ok && t.Month() == month && t.Day() == day && allDigits(field("y"))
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

// IsNumericDate reports whether a number could be a date. Counts of days before 1955 are too common to tell.
func IsNumericDate(cell string) bool {
	x, ok := numericDate(cell)
	return ok && (x > -15*365*24*60*60 || len(cell) >= 6 && allDigits(cell))
}

// IsSeason reports whether a cell such as 2010-11 could name two years, and not a month.
func IsSeason(cell string) bool {
	return len(cell) == 7 && allDigits(cell[:4]) && strings.ContainsAny(cell[4:5], "-/") && (atoi(cell[:4])+1)%100 == atoi(cell[5:])
}
