// Package report prints results as text, CSV and JSON.
//
// Names, levels and cells come from users' files, so nothing here lets them
// act as a terminal escape or a spreadsheet formula.
package report

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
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

// A page collects text, so that there is one write and one error to check.
type page struct {
	strings.Builder
	starred bool // so it needs the legend
}

// stars marks a small p-value.
func (p *page) stars(pValue float64) string {
	for i, level := range []float64{0.001, 0.01, 0.05, 0.1} {
		if pValue < level {
			p.starred = true
			return []string{"***", "**", "*", "."}[i]
		}
	}
	return ""
}

// line adds a line. Its arguments may be users' text.
func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(Line(fmt.Sprintf(format, args...)), " "))
	p.WriteByte('\n')
}

// table adds rows in columns. align has an 'l' or an 'r' for each column, and
// its last letter serves for any further ones.
func (p *page) table(align string, rows [][]string) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			row[i] = Line(row[i])
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			switch {
			case widths[i] == 0:
			case align[min(i, len(align)-1)] == 'l':
				b.WriteString(cell + padding + "  ")
			default:
				b.WriteString(padding + cell + "  ")
			}
		}
		p.line("%s", b.String())
	}
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}
