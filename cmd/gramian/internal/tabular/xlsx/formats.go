package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/gramian/solver/formula"
)

// format is what a style shows a number as.
type format int

const (
	number format = iota
	date
	clock
	elapsed // as [h]:mm
)

func (b *Book) readStyles(part string) error {
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	err := b.decode(part, &styles)
	codes := map[int]string{}
	for _, f := range styles.Custom {
		codes[f.ID] = f.Code
	}
	for style, f := range styles.Cells {
		b.formats[uint(style)] = formatOf(f.ID, codes[f.ID])
	}
	return err
}

// literalPattern matches the parts of a number format that stand for no part of a date.
var literalPattern = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general|e[-+]|am/pm`)

// formatOf reads a format's code. Those without one are listed in ECMA-376, 18.8.30.
func formatOf(id int, code string) format {
	code = strings.ToLower(literalPattern.ReplaceAllString(code, ""))
	within := func(low, high int) bool { return code == "" && low <= id && id <= high }
	switch {
	case strings.Contains(code, "["), within(46, 46):
		return elapsed
	case strings.ContainsAny(code, "yd"):
		return date
	case strings.ContainsAny(code, "hs"), within(18, 21), within(32, 33), within(45, 47):
		return clock
	case strings.Contains(code, "m"), within(14, 22), within(27, 36), within(50, 58), within(71, 81):
		return date
	}
	return number
}

// show writes a stored number. A count of days becomes a date or a duration,
// to the millisecond, which is as fine as spreadsheets go.
func (b *Book) show(stored string, style uint) string {
	const day, lastDay = 24 * 60 * 60 * 1000, 2958465
	f := b.formats[style]
	days, err := strconv.ParseFloat(stored, 64)
	if f == number || err != nil || math.Abs(days) > lastDay {
		if err == nil && !b.asStored && strings.ContainsAny(stored, ".eE") { // Excel stores 1.1 as 1.1000000000000001, and others 7 as 7.0.
			stored = formula.NumberKey(days)
		}
		if b.commas {
			return strings.Replace(stored, ".", ",", 1)
		}
		return stored
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case f == elapsed || f == clock && days < 10_000: // A later one, from 1927 on, is a date that shows only its time.
		ms := int64(math.Round(math.Abs(days) * day))
		text := fmt.Sprintf("%02d:%s", ms/(day/24), time.UnixMilli(ms).UTC().Format("04:05.999"))
		if days < 0 {
			return "-" + text
		}
		return text
	case b.from1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days >= 1 && days < 60:
		days++ // Excel counts a 29 February 1900.
	}
	t := time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*day)))
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04:05.999"), " 00:00:00")
}
