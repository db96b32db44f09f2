package report

import (
	"bufio"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A record is CSV cells that are safe to open, each with a comma after it.
// encoding/csv would write the same, but takes longer than reading and predicting the rows.
type record []byte

func (r record) text(cells ...string) record {
	for _, cell := range cells {
		if !isPlainNumber(cell) { // as nearly every cell is
			cell = quoted(Cell(cell))
		}
		r = append(append(r, cell...), ',')
	}
	return r
}

func isPlainNumber(text string) bool {
	for i := range len(text) {
		// In this order no branch depends on the sign, which is random.
		if c := text[i]; c < '-' || c > '9' || c == '/' || i > 0 && c == '-' {
			return false
		}
	}
	return true
}

// quoted returns a cell in quotes if it needs them. PostgreSQL takes a bare \. for the end of the data.
func quoted(cell string) string {
	if first, _ := utf8.DecodeRuneInString(cell); !unicode.IsSpace(first) && !strings.ContainsAny(cell, "\",\r\n") && cell != `\.` {
		return cell
	}
	return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
}

func (r record) number(x float64) record { return append(appendExact(r, x), ',') }

// end turns the last comma into a line end.
func (r record) end() record {
	r[len(r)-1] = '\n'
	return r
}

// A sheet writes records.
type sheet struct {
	w      *bufio.Writer
	header record // written with the first record, so that an early error leaves no output
	record record
}

func newSheet(w io.Writer, header []string) sheet {
	return sheet{w: bufio.NewWriter(w), header: record{}.text(header...).end()}
}

func (s *sheet) text(cells ...string) { s.record = s.record.text(cells...) }

func (s *sheet) numbers(values ...float64) {
	for _, x := range values {
		s.record = s.record.number(x)
	}
}

func (s *sheet) end() error {
	err := s.write(s.record.end())
	s.record = s.record[:0]
	return err
}

func (s *sheet) write(records []byte) error {
	_, _ = s.w.Write(s.header) // the writer keeps its error
	s.header = nil
	_, err := s.w.Write(records)
	return err
}

// Flush writes out what is buffered, and the header if nothing else has.
func (s *sheet) Flush() error {
	_ = s.write(nil) // the writer keeps its error
	return s.w.Flush()
}
