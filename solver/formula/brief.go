package formula

import (
	"math"
	"regexp"
	"strings"
	"time"
)

var (
	// knotList matches an argument such as ", knots=c(1, 2)", as a canonical formula writes it.
	knotList = regexp.MustCompile(`, (?:Boundary\.)?knots=c\([^()]*\)`)
	// manyKnots matches those of a smooth that has more than four.
	manyKnots = regexp.MustCompile(`(\bs\([^~=]*, knots=c\([^,)]+)(?:, [^,)]+){3,}(, [^,)]+\))`)
	// splineOfColumn matches a spline from its name to its last argument, and captures its input.
	splineOfColumn = regexp.MustCompile("\\b[bn]?s\\((`[^`]*`|[^,()]+)(?:, [\\w.]+=(?:c\\([^()]*\\)|\\w+))+")
	knotValue      = regexp.MustCompile(`[^ ,()]+[,)]`)
)

// WithoutKnots returns the name of a term as its coefficients have it: ns(x).
func WithoutKnots(term string) string { return knotList.ReplaceAllString(term, "") }

// Brief returns a canonical formula for people to read. The knots of the columns that are datetimes
// become times in the zone. A smooth's inner knots are left out: unlike a spline's, they hardly bear on the fit.
func Brief(text string, datetimes []string, zone *time.Location) string {
	if !strings.Contains(text, "knots=") {
		return text
	}
	text = splineOfColumn.ReplaceAllStringFunc(text, func(spline string) string {
		input := splineOfColumn.FindStringSubmatch(spline)[1]
		for _, column := range datetimes {
			if QuoteName(column) == input {
				return knotList.ReplaceAllStringFunc(spline, func(list string) string { return knotsAsTimes(list, zone) })
			}
		}
		return spline
	})
	return manyKnots.ReplaceAllString(text, "$1, ...$2")
}

func knotsAsTimes(list string, zone *time.Location) string {
	const year1, year10000 = -62135596800, 253402300800
	return knotValue.ReplaceAllStringFunc(list, func(item string) string {
		number, end := item[:len(item)-1], item[len(item)-1:]
		seconds, ok := ParseNumber(number)
		if !ok || seconds < year1 || seconds >= year10000 {
			return item
		}
		moment := time.UnixMilli(int64(math.Round(seconds * 1000))).In(zone)
		layout := time.RFC3339Nano
		if moment.Format("15:04:05.999") == "00:00:00" {
			layout = time.DateOnly
		}
		return `"` + moment.Format(layout) + `"` + end
	})
}
