package formula

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// NumberKey writes a number as a category's level, so that 7.0 and the integer
// 7 are the same one. NaN, a missing value, gives "".
func NumberKey(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case x == math.Trunc(x) && x >= -0x1p63 && x < 0x1p63:
		return strconv.FormatInt(int64(x), 10)
	case size >= 1e-4 && size < 1e21:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

// ParseNumber reads a finite decimal number.
func ParseNumber(text string) (x float64, ok bool) {
	if strings.Trim(text, "0123456789+-.eE") != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

// ParseBoolean reads true or false, in any letter case.
func ParseBoolean(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

var (
	offsetLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00"}
	clockLayouts  = []string{time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04"}
)

// ParseTime reads RFC 3339 text as seconds since 1970. The seconds or the whole
// time of day may be left out, and so may the offset, which is then the zone's.
func ParseTime(text string, zone *time.Location) (seconds float64, ok bool) {
	text = strings.Replace(strings.ToUpper(text), " ", "T", 1)
	t, ok := parseAny(offsetLayouts, text)
	if !ok {
		t, ok = parseAny(clockLayouts, text)
		t = FirstInstant(t, zone)
	}
	return float64(t.Unix()) + float64(t.Nanosecond())/1e9, ok
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// Instant returns seconds since 1970 as a time in UTC, to the microsecond.
func Instant(seconds float64) time.Time {
	whole := math.Floor(seconds)
	return time.Unix(int64(whole), int64(math.Round((seconds-whole)*1e6))*1e3).UTC()
}

// FromWallClock returns when a zone's clocks first show what those of UTC do at seconds.
func FromWallClock(seconds float64, zone *time.Location) float64 {
	if !(math.Abs(seconds) < MaxSeconds) {
		return seconds
	}
	whole := math.Floor(seconds)
	return float64(FirstInstant(time.Unix(int64(whole), 0), zone).Unix()) + (seconds - whole)
}

// FirstInstant returns when a zone's clocks first reach what clock reads in UTC.
// Unlike time.Date, it is sure of a reading that they skip or repeat.
func FirstInstant(clock time.Time, zone *time.Location) time.Time {
	t := clock.Add(-24 * time.Hour).In(zone)
	for {
		_, offset := t.Zone()
		reached := clock.Add(-time.Duration(offset) * time.Second)
		if reached.Before(t) {
			return t
		}
		_, end := t.ZoneBounds()
		if !end.After(t) || reached.Before(end) {
			return reached
		}
		t = end
	}
}
