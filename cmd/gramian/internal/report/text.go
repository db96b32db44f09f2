// Package report prints results as text, Markdown, HTML, LaTeX, CSV and JSON.
//
// Names, levels and cells come from users' files, so nothing here lets them
// act as markup, a terminal escape or a spreadsheet formula.
package report

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// acts reports whether a terminal would obey r instead of showing it.
func acts(r rune) bool {
	return unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
}

// escape spells out the characters that act, except those in keep.
func escape(text, keep string) string {
	unsafe := func(r rune) bool { return acts(r) && !strings.ContainsRune(keep, r) }
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line makes text safe to show on one line of a terminal.
func Line(text string) string { return escape(text, "") }

// Lines is Line for a message that may have several.
func Lines(text string) string { return escape(text, "\n\t") }

// signedNumber matches what people mean as a number, with any separators.
var signedNumber = regexp.MustCompile(`^[-+]([0-9.,' \x{a0}\x{202f}]*[0-9][.,]?([eE][-+]?[0-9]+)? ?%?)?\s*$`)

// Cell makes text safe in a CSV file. What a spreadsheet would run as a
// formula gets a leading apostrophe; a signed number stays a number.
func Cell(text string) string {
	text = escape(text, "\n\t")
	start := strings.TrimSpace(text)
	first, _ := utf8.DecodeRuneInString(start)
	if strings.ContainsRune("=+-@＝＋－＠", first) && !isPlainNumber(start) && !signedNumber.MatchString(start) {
		return "'" + text
	}
	return text
}
