package tabular

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// file is one input and its layout, in any format.
type file struct {
	*settings
	input *input
	place Place

	// cut visits the rows below the header, piece by piece.
	cut func(context.Context, selection, func(piece) error) error

	header    []string
	head      []row           // the first rows, with titles and header
	dataLine  int             // the first line below the header
	width     int             // cells in a row, which may end with blank ones that have no header
	delimiter byte            // between cells; 0 unless the file is text
	declared  []Type          // by column, if the format has types
	spellings map[string]bool // of the names, to notice a repeated header
	hasRows   bool            // a survey has met one
	advice    string          // for one who asks for a column that is not there
}

// row is the cells of one record and the line on which it starts.
type row struct {
	line  int
	cells []string
}

// selection tells a format what is needed of it. It may supply more.
type selection struct {
	text    []int // columns whose cells are read
	numbers []int // columns that may come in piece.numbers instead
	rows    int   // about how many rows to put in a piece
}

// piece is a run of rows that can be read apart from all others.
type piece struct {
	// each visits the rows, and may reuse their cells.
	each func(visit func(row) error) error
	// numbers has, by column, the values that the format stores as numbers.
	numbers map[int][]float64
	rows    int   // how many, at most
	done    int64 // bytes of the input up to the piece's end
}

// openFile tells the format by the first bytes, since names lie and pipes have none.
func openFile(ctx context.Context, path string, s *settings) (*file, error) {
	f := &file{settings: s, place: Place{File: path}}
	if path == "-" {
		f.place.File = "standard input"
	}
	var err error
	if f.input, err = newInput(path, s.Stdin); err != nil {
		return nil, f.unreadable(err)
	}
	if err := f.open(ctx); err != nil {
		f.input.close()
		return nil, f.unreadable(err)
	}
	return f, nil
}

func (f *file) open(ctx context.Context) error {
	c, err := f.input.open(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	magic := make([]byte, 4)
	if _, err := c.ReadAt(magic, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch string(magic) {
	case "PAR1":
		return f.openParquet(ctx)
	case "PK\x03\x04":
		return f.openWorkbook(ctx)
	case "\xd0\xcf\x11\xe0":
		return f.place.errorf("this is an xls workbook or one with a password; save it as xlsx without a password, or as CSV")
	case "\x28\xb5\x2f\xfd", "\xfd7zX", "BZh9":
		return f.place.errorf("of compressed files only gzip is read; decompress this one into a pipe and name - as the file")
	}
	return f.openText(ctx, bytes.HasPrefix(magic, []byte("\x1f\x8b")))
}

// unreadable blames an error on the file, unless it is ours or says so already.
func (f *file) unreadable(err error) error {
	var bad *Error
	if err == nil || errors.As(err, &bad) {
		return err
	}
	for _, ours := range []error{errEnough, errSpool, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, ours) {
			return err
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return f.place.errorf("the file is cut short; copy or download it again")
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return f.place.errorf("cannot read it: %s", printable(err.Error()))
}

// records visits the rows of p that hold data. It leaves out blank lines and
// repeats of the header, and refuses rows whose cells may have shifted.
func (f *file) records(p piece, keepEmpty bool, visit func(row) error) error {
	if f.declared != nil {
		return p.each(visit)
	}
	return p.each(func(r row) error {
		first := slices.IndexFunc(r.cells, filled)
		switch {
		case first < 0 && (!keepEmpty || len(r.cells) != f.width || f.width == 1 && (f.delimiter == 0 || r.cells[0] != "")):
			return nil
		case first >= 0 && f.spellings[trim(r.cells[first])] && f.hasOnlyNames(r):
			if !slices.EqualFunc(f.header, r.cells[:min(len(r.cells), len(f.header))], sameName) {
				return f.place.at(r.line).errorf("a second header, whose columns differ from the first; name the files one by one instead of joining them")
			}
			return nil
		case len(r.cells) != f.width || slices.ContainsFunc(r.cells[len(f.header):], filled):
			return f.raggedError(r)
		}
		return visit(r)
	})
}

// hasOnlyNames reports whether r is a header. Numbers alone are data, even under the names 0 and 1.
func (f *file) hasOnlyNames(r row) bool {
	names, numbers := 0, 0
	for _, cell := range r.cells {
		if filled(cell) {
			if !f.spellings[clean(cell)] {
				return false
			}
			if names++; isNumber(trim(cell)) {
				numbers++
			}
		}
	}
	return names == len(f.names()) && numbers < names
}

func (f *file) raggedError(r row) error {
	advice := "if it is a note below the table, pass --skip-footer with the number of such lines"
	if len(r.cells) >= f.width {
		advice = "a cell that holds the separator must be in double quotes"
		if f.delimiter == ',' {
			advice += ", as must numbers with a decimal comma or thousands separators"
		}
	}
	want := f.width
	if len(r.cells) == want {
		want = len(f.header)
	}
	return f.place.at(r.line).errorf("the row %s should have %d cells but has %d; %s",
		quote(strings.Join(r.cells, string(f.delimiter))), want, len(r.cells), advice)
}

func filled(cell string) bool { return trim(cell) != "" }

// trim removes spaces, and the invisible characters that exports leave, from around a cell.
func trim(cell string) string {
	if n := len(cell); n == 0 || cell[0] > ' ' && cell[0] < utf8.RuneSelf && cell[n-1] > ' ' && cell[n-1] < utf8.RuneSelf {
		return cell
	}
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r == 0 || r == '\x1a' || r == '\ufeff' || r == '\u200b'
	})
}

// clean trims a cell and composes its accents.
func clean(cell string) string { return norm.NFC.String(trim(cell)) }

// fold maps texts that differ only in letter case to one.
func fold(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return norm.NFC.String(cases.Fold().String(s))
	}
	return strings.ToLower(s)
}
