package tabular

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
)

// dialect cuts text, whose lines end with \n, into rows and cells.
type dialect struct {
	separator byte
	quotes    string // as Options.Quotes
}

// lastRecordEnd returns the length of the whole records in text, which is whole
// lines. Counting quotes finds it in valid CSV; in other text the first bad
// record still starts where it should, and split refuses it.
func (d dialect) lastRecordEnd(text []byte) int {
	end := len(text)
	if d.quotes == "ignore" {
		return end
	}
	for quotes := bytes.Count(text, []byte{'"'}); quotes%2 == 1; {
		start := bytes.LastIndexByte(text[:end-1], '\n') + 1
		quotes -= bytes.Count(text[start:end], []byte{'"'})
		end = start
	}
	return end
}

// split visits the records of text, which starts at the given place.
func (d dialect) split(text string, start Place, visit func(row) error) error {
	if d.quotes != "ignore" && strings.Contains(text, `"`) {
		return d.splitQuoted(text, start, visit)
	}
	r := row{line: start.Line}
	for line := range strings.Lines(text) {
		if line != "\n" { // encoding/csv skips it too, so a lone empty cell is always "".
			r.cells = d.splitLine(r.cells[:0], line)
			if err := visit(r); err != nil {
				return err
			}
		}
		r.line++
	}
	return nil
}

// splitLine appends the cells of a line without quotes. It copies no text.
func (d dialect) splitLine(cells []string, line string) []string {
	line = strings.TrimSuffix(line, "\n")
	for len(cells) < maxColumns {
		i := strings.IndexByte(line, d.separator)
		if i < 0 {
			break
		}
		cells, line = append(cells, line[:i]), line[i+1:]
	}
	return append(cells, line)
}

func (d dialect) splitQuoted(text string, start Place, visit func(row) error) error {
	reader := csv.NewReader(strings.NewReader(d.unpad(text)))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = rune(d.separator), -1, true
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return start.at(start.Line + bad.StartLine - 1).errorf("a quote is not closed, or stands inside a cell; " +
				"put the cell in quotes and double the quotes in it or, if quotes are ordinary characters in this file, pass --quotes ignore")
		} else if err != nil {
			return err
		}
		line, _ := reader.FieldPos(0)
		line += start.Line - 1
		if i := slices.IndexFunc(cells, func(cell string) bool { return d.swallowsRows(cell, len(cells)) }); i >= 0 {
			return start.at(line).errorf("the quoted cell %s seems to hold whole rows; remove the stray quotes or pass --quotes ignore, "+
				"or pass --quotes trust if it is one cell", quote(cells[i]))
		}
		if err := visit(row{line, cells}); err != nil {
			return err
		}
	}
}

// swallowsRows reports whether a cell is what two stray quotes in one column,
// such as ditto marks, make of the rows between them. That is valid CSV, with a
// row's worth of separators for each line end, and numbers between them.
func (d dialect) swallowsRows(cell string, width int) bool {
	if d.quotes == "trust" || !strings.Contains(cell, "\n") {
		return false
	}
	return strings.Count(cell, string(d.separator)) == strings.Count(cell, "\n")*(width-1) &&
		slices.ContainsFunc(d.splitLine(nil, strings.ReplaceAll(cell, "\n", string(d.separator))), isNumber)
}

// unpad removes the spaces around quoted cells, which encoding/csv refuses, and
// the byte-order mark before one where files were joined.
func (d dialect) unpad(text string) string {
	padding := strings.ReplaceAll(" \t\ufeff", string(d.separator), "")
	if !strings.ContainsFunc(padding, func(r rune) bool {
		return strings.Contains(text, string(r)+`"`) || strings.ContainsRune(text, r) && strings.Contains(text, `"`+string(r))
	}) {
		return text
	}
	// Every other part is outside quotes.
	parts := strings.Split(text, `"`)
	for i := 0; i < len(parts); i += 2 {
		part := parts[i]
		first, last := i == 0, i == len(parts)-1
		if !first {
			part = strings.TrimLeft(part, padding)
		}
		if !last {
			part = strings.TrimRight(part, padding)
		}
		if part != "" || first || last { // Otherwise two quotes would become an escaped one.
			parts[i] = part
		}
	}
	return strings.Join(parts, `"`)
}

// splitHead returns up to n rows from the top of a file. Titles follow no
// rules, so a line that is not valid CSV is cut as if it had no quotes.
func (d dialect) splitHead(text string, line, n int) []row {
	var rows []row
	lines := strings.SplitAfterN(text, "\n", 2*n)
	lines = lines[:min(len(lines), 2*n-1)]
	for i := 0; i < len(lines) && len(rows) < n; i++ {
		r := row{line + i, d.splitLine(nil, lines[i])}
		record, last := lines[i], i
		for strings.Count(record, `"`)%2 == 1 && last+1 < len(lines) && len(record) < minPiece {
			last++
			record += lines[last]
		}
		if d.quotes != "ignore" && strings.Contains(record, `"`) {
			var found [][]string
			err := dialect{d.separator, "trust"}.splitQuoted(record, Place{}, func(r row) error {
				found = append(found, slices.Clone(r.cells))
				return nil
			})
			if err == nil && len(found) == 1 {
				r.cells, i = found[0], last
			}
		}
		rows = append(rows, r)
	}
	return rows
}
