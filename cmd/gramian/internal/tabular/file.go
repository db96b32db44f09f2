package tabular

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"example.com/gramian/cmd/gramian/internal/replay"
	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

// file is one input and its layout, in any format.
type file struct {
	settings
	input   *replay.Input
	place   Place
	gzipped bool

	// pieces visits the rows below the header.
	pieces func(*replay.Pass, selection, func(piece) error) error

	header     []string
	byName     map[string][]int // the columns, by their folded names
	head       []row            // the first rows, with titles and header
	belowNames int              // the first line that --skip-rows counts
	dataLine   int              // the first line of data
	width      int              // cells in a row, which may end with blank ones that have no header
	delimiter  byte             // between cells; 0 unless the file is text
	typed      bool             // Parquet or JSON: no titles or totals, and text is as stored
	decoders   []decoder        // by column, of a Parquet file
	spellings  map[string]bool  // of the names, to notice a repeated header
	initials   [256]bool        // of the spellings, which spare most rows the look-up
	advice     string           // a sentence to add when a column is not there, or a row is ragged
	respells   map[int]bool     // the columns whose JSON numbers and booleans are spelt as keys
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
	each    func(visit func(row) error) error // visits the rows, and may reuse their cells
	numbers map[int][]float64                 // by column, the values that the format stores as numbers
	rows    int                               // how many, at most
}

// foreignFormats are told by their first bytes, here in Latin-1.
var foreignFormats = map[*regexp.Regexp]string{
	regexp.MustCompile(`^\xd0\xcf\x11\xe0`):                        "an xls workbook or one with a password; save it as xlsx without a password, or as CSV",
	regexp.MustCompile(`^(\x28\xb5\x2f\xfd|\xfd7zX|BZh\d1AY)`):     "compressed, and not by gzip; decompress it into a pipe and name - as the file",
	regexp.MustCompile(`^(<stata_dta>|[\x66-\x73][\x01\x02]\x01)`): "a Stata file; save it as CSV, with Stata's export delimited",
	regexp.MustCompile(`^\$FL[23]`):                                "an SPSS file; save it as CSV, with SPSS's SAVE TRANSLATE",
	regexp.MustCompile(`^(\x00{12}\xc2\xea\x81|HEADER RECORD\*)`):  "a SAS file; save it as CSV, with SAS's PROC EXPORT",
	regexp.MustCompile(`^(ARROW1|FEA1)`):                           "an Arrow (Feather) file; save it as Parquet",
}

// open tells the format by the first bytes, since names lie and pipes have none.
func (f *file) open(ctx context.Context, folders []string) error {
	pass, err := f.input.Open(ctx)
	if err != nil {
		return err
	}
	defer pass.Close()
	first := make([]byte, 16)
	if f.Follow { // A header and a row may take fewer.
		first = first[:4]
	}
	n, err := pass.ReadAt(first, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	start, _ := charmap.ISO8859_1.NewDecoder().String(string(first[:n]))
	for pattern, advice := range foreignFormats {
		if pattern.MatchString(start) {
			return f.place.errorf("this is %s", advice)
		}
	}
	switch {
	case strings.HasPrefix(start, "PAR1"):
		return f.openParquet(pass, folders)
	case folders != nil:
		return f.place.errorf("this is not a Parquet file, as all in a folder must be; name the files one by one")
	case strings.HasPrefix(start, "PK\x03\x04"):
		return f.openWorkbook(pass)
	}
	f.gzipped = strings.HasPrefix(start, "\x1f\u008b")
	return f.openText(pass)
}

// cut makes one pass over the rows.
func (f *file) cut(ctx context.Context, s selection, visit func(piece) error) error {
	pass, err := f.input.Open(ctx)
	if err != nil {
		return err
	}
	defer pass.Close()
	return f.pieces(pass, s, func(p piece) error { return cmp.Or(visit(p), ctx.Err()) })
}

// unreadable blames an error on the file.
func (f *file) unreadable(err error) error {
	if isExplained(err) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return f.place.errorf("the file is cut short; copy or download it again")
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return f.place.errorf("cannot read it: %s", err)
}

// isExplained reports whether err is nil, is ours or blames its place already.
func isExplained(err error) bool {
	ours := []error{nil, errEnough, replay.ErrSpool, context.Canceled, context.DeadlineExceeded}
	return errors.As(err, new(*Error)) || slices.ContainsFunc(ours, func(target error) bool { return errors.Is(err, target) })
}

// records visits the rows of p that hold data. It leaves out blank lines, shows
// repeats of the header to another function, and refuses rows whose cells may have shifted.
func (f *file) records(p piece, keepEmpty bool, visit func(row) error, visitHeader func(line int)) error {
	if f.typed {
		return p.each(visit)
	}
	return p.each(func(r row) error {
		first := slices.IndexFunc(r.cells, filled)
		switch {
		case first < 0 && (!keepEmpty || !f.isEmptyRecord(r)):
			return nil
		case first >= 0 && f.isName(value.Trim(r.cells[first])) && f.hasOnlyNames(r):
			if !slices.EqualFunc(f.names(), slices.DeleteFunc(r.cells, func(cell string) bool { return !filled(cell) }), sameName) {
				return f.place.at(r.line).errorf("a second header, whose columns differ from the first; name the files one by one instead of joining them")
			}
			visitHeader(r.line)
			return nil
		case len(r.cells) != f.width || slices.ContainsFunc(r.cells[len(f.header):], filled):
			return f.raggedError(r)
		}
		return visit(r)
	})
}

// isEmptyRecord tells a record whose cells are all missing from a blank line. With one column, only "" is such a record.
func (f *file) isEmptyRecord(r row) bool {
	return len(r.cells) == f.width && (f.width != 1 || f.delimiter != 0 && r.cells[0] == "")
}

func (f *file) isName(cell string) bool { return f.initials[cell[0]] && f.spellings[cell] }

// hasOnlyNames reports whether r is a header. Numbers alone are data, even under the names 0 and 1.
func (f *file) hasOnlyNames(r row) bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool { return filled(cell) && !f.spellings[value.Clean(cell)] }) &&
		countFilled(r) == len(f.names()) &&
		slices.ContainsFunc(r.cells, func(cell string) bool { return filled(cell) && !value.IsNumber(cell) })
}

// keepsNA reports whether text such as NA is a value, as the format has a null of its own.
func (f *file) keepsNA() bool { return f.typed && f.NA == nil }

func filled(cell string) bool { return value.Trim(cell) != "" }

func (f *file) raggedError(r row) error {
	want, advice := f.width, "a missing value needs an empty cell, and aligned columns need NA or another mark"
	if len(r.cells) >= f.width {
		advice = "a cell that holds the separator must be in double quotes"
		if f.delimiter == ',' {
			advice += ", as must numbers with a decimal comma or thousands separators"
		}
	}
	if len(r.cells) == f.width { // The extra cell took the place of a blank last one.
		want = len(f.header)
	}
	return f.place.at(r.line).errorf("the row %s should have %d cells but has %d; %s%s",
		quote(strings.Join(r.cells, string(f.delimiter))), want, len(r.cells), advice, f.advice+f.skipAdvice(r))
}
