package tabular

import (
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

// dialect cuts text, whose lines end with \n, into rows and cells. It reads what
// encoding/csv does, and also aligned columns and spaces around quoted cells.
type dialect struct {
	separator byte   // ' ' stands for any run of spaces and tabs
	quotes    string // as Options.Quotes
}

// wholeRecords cuts a last record that is not finished from whole lines. Counting
// quotes finds it in valid CSV; in other text the first bad record still starts
// where it should, and split refuses it.
func (d dialect) wholeRecords(text string) string {
	for quotes := strings.Count(text, `"`); quotes%2 == 1 && d.quotes != "ignore"; {
		start := strings.LastIndexByte(text[:len(text)-1], '\n') + 1
		quotes, text = quotes-strings.Count(text[start:], `"`), text[:start]
	}
	return text
}

// split visits the records of text, which starts at the given place.
func (d dialect) split(text string, at Place, visit func(row) error) error {
	if !strings.Contains(text, `"`) {
		d.quotes = "ignore" // which spares looking in each line
	}
	for r := (row{line: at.Line}); text != ""; {
		rest, lines := d.next(&r, text)
		if lines == 0 {
			return at.at(r.line).errorf("a quote is not closed, or stands inside a cell; " +
				"put the cell in quotes and double the quotes in it or, if quotes are ordinary characters in this file, pass --quotes ignore")
		}
		if lines > 1 && d.quotes != "trust" {
			if i := slices.IndexFunc(r.cells, func(cell string) bool { return d.swallowsRows(cell, len(r.cells)) }); i >= 0 {
				return at.at(r.line).errorf("the quoted cell %s seems to hold whole rows; remove the stray quotes or pass --quotes ignore, "+
					"or pass --quotes trust if it is one cell", quote(r.cells[i]))
			}
		}
		if text[0] != '\n' { // So a lone empty cell is always "".
			if err := visit(r); err != nil {
				return err
			}
		}
		text, r.line = rest, r.line+lines
	}
	return nil
}

// next puts the first record of text into r.cells. It returns the number of its
// lines, or 0 for a misplaced quote.
func (d dialect) next(r *row, text string) (rest string, lines int) {
	line, rest, _ := strings.Cut(text, "\n")
	if d.separator == ' ' || d.quotes != "ignore" && strings.Contains(line, `"`) {
		return d.nextQuoted(r, text)
	}
	r.cells = r.cells[:0]
	for i := strings.IndexByte(line, d.separator); i >= 0 && len(r.cells) < maxColumns; i = strings.IndexByte(line, d.separator) {
		r.cells, line = append(r.cells, line[:i]), line[i+1:]
	}
	r.cells = append(r.cells, line)
	return rest, 1
}

func (d dialect) nextQuoted(r *row, record string) (rest string, lines int) {
	text, quotes := record, d.quotes != "ignore"
	for r.cells = r.cells[:0]; len(r.cells) <= maxColumns; {
		cell, end, bare := "", 0, d.unpad(text)
		quoted := quotes && strings.HasPrefix(bare, `"`)
		if quoted || d.separator == ' ' {
			text = bare
		}
		if quoted {
			for end < len(text) && text[end] == '"' { // A doubled quote opens another part.
				n := strings.IndexByte(text[end+1:], '"')
				if n < 0 {
					return "", 0
				}
				end += n + 2
			}
			cell = strings.ReplaceAll(text[1:end-1], `""`, `"`)
		} else {
			for end < len(text) && !d.endsCell(text[end]) && (text[end] != '"' || !quotes) {
				end++
			}
			cell = text[:end]
		}
		r.cells, rest = append(r.cells, cell), d.unpad(text[end:])
		switch {
		case rest == "" || rest[0] == '\n':
			return rest[min(len(rest), 1):], strings.Count(record[:len(record)-len(rest)], "\n") + 1
		case rest[0] == d.separator:
			text = rest[1:]
		case d.separator == ' ' && d.endsCell(text[end]):
			text = rest
		default:
			return "", 0
		}
	}
	return "", 0
}

func (d dialect) endsCell(c byte) bool {
	return c == d.separator || c == '\n' || c == '\t' && d.separator == ' '
}

// unpad skips spaces, and the byte-order mark where files were joined.
func (d dialect) unpad(text string) string {
	text = strings.TrimPrefix(text, "\ufeff")
	for text != "" && (text[0] == ' ' || text[0] == '\t' && d.separator != '\t') {
		text = text[1:]
	}
	return text
}

// swallowsRows reports whether a cell is what two stray quotes in one column,
// such as ditto marks, make of the rows between them. That is valid CSV, with a
// row's worth of separators for each line end, and numbers between them.
func (d dialect) swallowsRows(cell string, width int) bool {
	var r row
	dialect{d.separator, "ignore"}.next(&r, strings.ReplaceAll(cell, "\n", string(d.separator)))
	lines := strings.Count(cell, "\n")
	return lines > 0 && (len(r.cells) == lines*width+1 || d.separator == ' ') && slices.ContainsFunc(r.cells, value.IsNumber)
}

// splitHead returns up to n rows from the top of a file. Titles follow no
// rules, so a line that is not valid CSV is cut as if it had no quotes.
func (d dialect) splitHead(text string, line, n int) (rows []row) {
	for text != "" && len(rows) < n {
		r := row{line: line}
		rest, lines := d.next(&r, text)
		for i := 0; lines == 0 && i < len(separators); i++ {
			// The lines of a cell that another separator sets off are not rows.
			if after, n := (dialect{separators[i], d.quotes}).next(&r, text); n > 1 {
				r.cells, rest, lines = []string{strings.Join(r.cells, "")}, after, n
			}
		}
		if lines == 0 {
			rest, lines = dialect{d.separator, "ignore"}.next(&r, text)
		}
		rows, text, line = append(rows, r), rest, line+lines
	}
	return rows
}
