package tabular

import (
	"cmp"
	"fmt"
	"sort"
	"strconv"
	"strings"

	"example.com/gramian/cmd/gramian/internal/report"
)

// Place is a file, or a line in one.
type Place struct {
	File   string
	Sheet  string // of a workbook
	Line   int    // from 1, as an editor or a spreadsheet counts; 0 is the whole file
	unit   string // "row" if the format has no lines
	column string // "" when no one column is at fault
}

// String reads like "a.csv, line 7".
func (p Place) String() string {
	s := report.Line(p.File)
	if p.Sheet != "" {
		s += ", sheet " + quote(p.Sheet)
	}
	if p.Line > 0 {
		s += fmt.Sprintf(", %s %d", cmp.Or(p.unit, "line"), p.Line)
	}
	if p.column != "" {
		s += ", column " + report.Line(p.column)
	}
	return s
}

func (p Place) at(line int) Place {
	p.Line = line
	return p
}

func (p Place) errorf(format string, args ...any) *Error {
	return &Error{Place: p, Message: report.Line(fmt.Sprintf(format, args...))}
}

// Places tells where the rows of a batch came from. It takes a few bytes when
// they are on consecutive lines, so it can outlive the batch.
type Places struct {
	file Place
	rows int
	runs []struct{ row, line int } // where each run of consecutive lines starts
}

// Of returns the place of a row of the batch, counted from 0. For a row that
// is not in the batch it names only the file.
func (p Places) Of(row int) Place {
	if row < 0 || row >= p.rows {
		return p.file
	}
	r := p.runs[sort.Search(len(p.runs), func(i int) bool { return p.runs[i].row > row })-1]
	return p.file.at(r.line + row - r.row)
}

func (p *Places) add(line int) {
	if n := len(p.runs); n == 0 || line-p.runs[n-1].line != p.rows-p.runs[n-1].row {
		p.runs = append(p.runs, struct{ row, line int }{p.rows, line})
	}
	p.rows++
}

// Error is bad input: a file, a cell or an option that the user must change.
// Its text is safe to print on a terminal.
type Error struct {
	Place   Place
	Message string
}

func (e *Error) Error() string { return strings.TrimPrefix(e.Place.String()+": "+e.Message, ": ") }

func (e *Error) in(column string) *Error {
	e.Place.column = column
	return e
}

// quote shortens and escapes a user's text for a message.
func quote(s string) string {
	if short := fmt.Sprintf("%.60s", s); len(short) < len(s) {
		s = short + "…"
	}
	return strconv.Quote(s)
}

func quoteAll(list []string) string {
	const most = 12
	var quoted []string
	for _, s := range list[:min(len(list), most)] {
		quoted = append(quoted, quote(s))
	}
	if len(list) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(quoted, ", ")
}
