// Package value reads the text of one cell as a number or a date, in the
// notations that people and programs write, and says why when it cannot.
package value

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/unicode/norm"
)

// Kind is what a cell looks like, in any notation.
type Kind int

// The kinds of cells. Those after Dressed are values as they stand.
const (
	Text    Kind = iota
	Dressed      // a number with more: $5, 12%, 3 kg, <0.1, (20), 3:45
	Number
	Boolean
	Date // has the form of a date, though it may not be a valid one
)

var (
	// dressedPattern matches what stands before a number, the number, and what follows.
	dressedPattern = regexp.MustCompile(`^[-+(<>=~≈≤≥±'" ]*((?:[A-Z]{0,3}\p{Sc}|[A-Z]{3} |kr\.? |Rs\.? |Fr\. )?)[-+( ]*` +
		`([.,]?\d(?:[\d.,'’\p{Zs}]*\d)?(?:[eE][-+]?\d+)?)` +
		`\p{Zs}*((?:[\pL\p{Sc}\p{So}%‰°/][\pL\p{Sc}\p{So}%°/·²³^. ]{0,11}[23]?)?)[-)*'",;|]*$`)
	minutesPattern     = regexp.MustCompile(`^(?i)\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AP]M)?$`)
	compactDatePattern = regexp.MustCompile(`^\d{8}T\d{4}`)
)

// Classify tells the kind of a trimmed cell that is not missing. A lone t or f
// is text, as it may stand for "treated" or "female".
func Classify(cell string) Kind {
	switch _, isBoolean := parseBoolean(cell); {
	case isBoolean && len(cell) > 1:
		return Boolean
	case IsNumber(cell):
		return Number
	case !strings.ContainsAny(cell, "0123456789"):
		return Text
	case looksLikeDate(cell):
		return Date
	}
	if number, _ := dressing(cell); number != "" || minutesPattern.MatchString(cell) {
		return Dressed
	}
	return Text
}

func looksLikeDate(cell string) bool {
	d, ok := splitDate(cell)
	if !ok {
		return compactDatePattern.MatchString(cell)
	}
	// A label such as "Plot 3 2024" has three fields too.
	if !d.hasShortYear() && allDigits(d.fields[0]) && len(d.fields[0]) != 3 {
		return true
	}
	return slices.ContainsFunc([]string{dayFirst, monthFirst, yearFirst}, func(order string) bool {
		_, ok := d.in(order)
		return ok
	})
}

// dressing returns the number in a cell that has signs around one, and its currency or unit.
func dressing(cell string) (number, unit string) {
	m := dressedPattern.FindStringSubmatch(plainDigits(cell))
	if m == nil || !IsNumber(m[2]) {
		return "", ""
	}
	before, after := Trim(m[1]), Trim(m[3])
	if len(m[1]) == 4 && m[1][3] == ' ' && m[1][2] != '.' {
		if _, err := currency.ParseISO(before); err != nil {
			return "", ""
		}
	}
	if word, _, _ := strings.Cut(after, " "); slices.Contains([]string{"st", "nd", "rd", "th"}, word) {
		return "", ""
	}
	return m[2], cmp.Or(before, after)
}

// CutUnit takes one of the units from beside the number in a trimmed cell.
func CutUnit(cell string, units []string) (bare, unit string) {
	for _, unit := range units {
		sign, rest := cutSign(cell)
		rest, before := strings.CutPrefix(rest, unit)
		rest, after := strings.CutSuffix(rest, unit)
		if bare := sign + Trim(rest); (before || after) && IsNumber(bare) {
			return bare, unit
		}
	}
	return cell, ""
}

// IsCurrency reports whether a unit is one symbol such as $.
var IsCurrency = regexp.MustCompile(`^\p{Sc}$`).MatchString

// Trim removes spaces, and the invisible characters that exports leave, from around a cell.
func Trim(cell string) string {
	if n := len(cell); n == 0 || cell[0] > ' ' && cell[0] < utf8.RuneSelf && cell[n-1] > ' ' && cell[n-1] < utf8.RuneSelf {
		return cell
	}
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\x1a' || r == '\ufeff' || r == '\u200b'
	})
}

// Clean trims a cell and composes its accents.
func Clean(cell string) string { return norm.NFC.String(Trim(cell)) }
