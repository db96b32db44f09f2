package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const undefined = "NA"

// exponent returns the power of ten of x's first digit.
func exponent(x float64) int { return int(math.Floor(math.Log10(math.Abs(x)))) }

func ordinary(x float64) bool { return x != 0 && !math.IsNaN(x) && !math.IsInf(x, 0) }

func value(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}

// Exact returns the shortest text that reads back as x, and "" for NaN.
func Exact(x float64) string { return string(appendExact(nil, x)) }

func appendExact(text []byte, x float64) []byte {
	if math.IsNaN(x) {
		return text
	}
	if size := math.Abs(x); size == 0 || 1e-4 <= size && size < 1e15 {
		return strconv.AppendFloat(text, x+0, 'f', -1, 64) // adding 0 turns -0 into 0
	}
	return strconv.AppendFloat(text, x, 'g', -1, 64)
}

// rounded shows x to so many significant digits, or all of a longer whole part.
func rounded(x float64, digits int) string {
	switch {
	case math.IsNaN(x):
		return undefined
	case ordinary(x) && exponent(x) >= digits-1 && exponent(x) < 9:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

// share is rounded for R-squared, where 0.99997 must not pass for 1.
func share(x float64, digits int) string {
	for x < 1 && rounded(x, digits) == "1" && digits < 15 {
		digits++
	}
	return rounded(x, digits)
}

func pValue(p float64) string {
	switch {
	case math.IsNaN(p):
		return undefined
	case p < 2e-16:
		return "< 2e-16"
	case p < 1e-4:
		return strconv.FormatFloat(p, 'e', 2, 64)
	}
	return strconv.FormatFloat(p, 'f', max(3, 2-exponent(p)), 64)
}

// A scale formats numbers that are read together, with their points aligned.
// Where that would take too many zeros, each gets its own exponent.
type scale struct {
	digits, decimals int
	scientific       bool
}

func newScale(digits int, values ...float64) scale {
	s, whole := scale{digits: digits}, 1
	for _, x := range values {
		if ordinary(x) {
			first := exponent(x * (1 + 0.5*math.Pow10(-digits))) // 0.99999 will show as 1.000
			s.decimals, whole = max(s.decimals, digits-1-first), max(whole, first+1)
		}
	}
	s.scientific = whole+s.decimals > digits+7
	return s
}

func (s scale) format(x float64) string { return s.formatWithin(x, math.NaN()) }

// formatWithin shows x at least down to the second digit of its standard error.
func (s scale) formatWithin(x, stdError float64) string {
	if math.IsNaN(x) {
		return undefined
	}
	if !s.scientific {
		return strconv.FormatFloat(x+0, 'f', s.decimals, 64)
	}
	digits := s.digits
	if ordinary(x) && ordinary(stdError) {
		digits = max(digits, min(exponent(x)-exponent(stdError)+2, 15))
	}
	return strconv.FormatFloat(x+0, 'e', digits-1, 64)
}

// Count returns "1 row" or "12,345 rows".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// enumWord turns COVARIANCE_HC3 into "hc3".
func enumWord(value interface{ String() string }, prefix string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "_", "-")
}
