package tabular

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// openWorkbook picks the sheet and finds its layout.
func (f *file) openWorkbook(ctx context.Context) error {
	book, err := f.loadWorkbook(ctx)
	if err != nil {
		return err
	}
	defer book.Close()
	sheets := book.GetSheetList()
	candidates, err := f.candidateSheets(book, sheets)
	if err != nil {
		return err
	}
	var head []row
	for _, sheet := range candidates {
		var rows []row
		err := book.each(ctx, sheet, func(r row) error {
			if rows = append(rows, r); len(rows) == f.HeaderLine+headRows {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		// A cover or a sheet of notes has no two rows of several cells.
		isTable := len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return countFilled(r) < 2 })) >= 2
		if isTable || len(head) == 0 {
			f.place.Sheet, head = sheet, rows
		}
		if isTable {
			break
		}
	}
	f.place.isRow = true
	if len(sheets) > 1 {
		f.advice = "To read another sheet, pass --sheet with one of " + quoteAll(sheets)
	}
	f.cut = func(ctx context.Context, s selection, visit func(piece) error) error {
		return f.unreadable(f.cutSheet(ctx, s, visit))
	}
	return f.setLayout(head)
}

func (f *file) candidateSheets(book *workbook, sheets []string) ([]string, error) {
	if f.Sheet == "" {
		return slices.DeleteFunc(slices.Clone(sheets), func(sheet string) bool {
			visible, _ := book.GetSheetVisible(sheet)
			return !visible
		}), nil
	}
	i := slices.IndexFunc(sheets, func(sheet string) bool { return sameName(sheet, f.Sheet) })
	if i < 0 {
		i = atoi(f.Sheet) - 1
	}
	if i < 0 || i >= len(sheets) {
		return nil, f.place.errorf("there is no sheet %s; --sheet must be one of %s, or its number", quote(f.Sheet), quoteAll(sheets))
	}
	return sheets[i : i+1], nil
}

func (f *file) cutSheet(ctx context.Context, s selection, visit func(piece) error) error {
	book, err := f.loadWorkbook(ctx)
	if err != nil {
		return err
	}
	defer book.Close()
	var pending []row
	// flush passes on all but the rows that may prove to be the footer.
	flush := func(done int64) error {
		rows := pending[:max(len(pending)-f.SkipFooter, 0)]
		pending = slices.Clone(pending[len(rows):])
		return visit(piece{rows: len(rows), done: done, each: func(visit func(row) error) error {
			for _, r := range rows {
				if err := visit(r); err != nil {
					return err
				}
			}
			return nil
		}})
	}
	err = book.each(ctx, f.place.Sheet, func(r row) error {
		cells := make([]string, f.width) // Cells cannot shift in a sheet: those beside the table are notes.
		copy(cells, r.cells)
		if r.line < f.dataLine || !slices.ContainsFunc(cells, filled) {
			return nil
		}
		if pending = append(pending, row{r.line, cells}); len(pending)-f.SkipFooter >= min(s.rows, batchValues/f.width) {
			return flush(0)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush(book.size)
}

// workbook reads cells as they are stored, whatever format shows them.
type workbook struct {
	*excelize.File
	size     int64
	hasDates bool
	from1904 bool
	commas   bool // write numbers with a decimal comma, as --decimal says the cells of text have
}

// A date is stored as a number, and only its style tells; but excelize's stream
// of rows has no styles. So in the copy in memory, each style for dates is made
// to show one of these marks, and a second stream of shown values finds them.
const dateMark, timeMark = "\ue000", "\ue001"

func (f *file) loadWorkbook(ctx context.Context) (*workbook, error) {
	c, err := f.input.open(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	book := &workbook{commas: f.decimal == ','}
	if book.size, err = f.input.length(c); err != nil {
		return nil, err
	}
	book.File, err = excelize.OpenReader(io.NewSectionReader(c, 0, book.size))
	if err != nil || book.SheetCount == 0 {
		return nil, f.place.errorf("this is a zip archive but not a whole xlsx workbook; save it as xlsx or CSV, or unpack it")
	}
	if err := book.markDateStyles(); err != nil {
		book.Close()
		return nil, err
	}
	return book, nil
}

func (b *workbook) markDateStyles() error {
	properties, err := b.GetWorkbookProps()
	if err != nil {
		return err
	}
	b.from1904 = properties.Date1904 != nil && *properties.Date1904
	if b.Styles == nil || b.Styles.CellXfs == nil {
		return nil
	}
	codes := map[int]string{}
	if b.Styles.NumFmts != nil {
		for _, format := range b.Styles.NumFmts.NumFmt {
			codes[format.NumFmtID] = format.FormatCode
		}
	}
	styles := len(b.Styles.CellXfs.Xf)
	formats := map[string]*int{}
	for _, mark := range []string{dateMark, timeMark} {
		code := strings.Repeat(`"`+mark+`";`, 3) + "@"
		style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &code})
		if err != nil {
			return err
		}
		formats[mark] = b.Styles.CellXfs.Xf[style].NumFmtID
	}
	for i := range styles {
		if style := &b.Styles.CellXfs.Xf[i]; style.NumFmtID != nil {
			style.NumFmtID = formats[markFor(*style.NumFmtID, codes[*style.NumFmtID])]
			b.hasDates = b.hasDates || style.NumFmtID != nil
		}
	}
	return nil
}

// literalPattern matches the parts of a number format that stand for no part of a date.
var literalPattern = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general|e[-+]|am/pm`)

// markFor returns the mark for a number format, or "" if it shows a plain number.
// The formats without a code are those of ECMA-376, 18.8.30.
func markFor(id int, code string) string {
	code = strings.ToLower(literalPattern.ReplaceAllString(code, ""))
	within := func(low, high int) bool { return code == "" && low <= id && id <= high }
	switch {
	case strings.ContainsAny(code, "yd"):
		return dateMark
	case strings.ContainsAny(code, "hs"), within(18, 21), within(32, 33), within(45, 47):
		return timeMark
	case strings.Contains(code, "m"), within(14, 22), within(27, 36), within(50, 58), within(71, 81):
		return dateMark
	}
	return ""
}

// each visits the rows of a sheet that have cells.
func (b *workbook) each(ctx context.Context, sheet string, visit func(row) error) error {
	stored, err := b.Rows(sheet)
	if err != nil {
		return err
	}
	defer stored.Close()
	shown, err := b.Rows(sheet)
	if err != nil {
		return err
	}
	defer shown.Close()
	for line := 1; stored.Next(); line++ {
		cells, err := stored.Columns(excelize.Options{RawCellValue: true})
		var marks []string
		if err == nil && b.hasDates && shown.Next() {
			marks, err = shown.Columns()
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for i, mark := range marks[:min(len(marks), len(cells))] {
			if serial, ok := parsePlain(cells[i], '.'); ok && (mark == dateMark || mark == timeMark) {
				cells[i] = b.formatSerial(serial, mark)
			}
		}
		if b.commas {
			if err := b.useCommas(sheet, row{line, cells}); err != nil {
				return err
			}
		}
		if len(cells) > 0 {
			if err := visit(row{line, cells}); err != nil {
				return err
			}
		}
	}
	return stored.Error()
}

// useCommas rewrites the row's numbers with a decimal comma. Only the cell's
// type tells the number 1.234 from that text, and asking loads the whole sheet.
func (b *workbook) useCommas(sheet string, r row) error {
	for i, cell := range r.cells {
		_, isStoredNumber := parsePlain(cell, '.')
		if doubtfulMark(cell) == '.' {
			name, _ := excelize.CoordinatesToCellName(i+1, r.line)
			kind, err := b.GetCellType(sheet, name)
			if err != nil {
				return err
			}
			isStoredNumber = kind == excelize.CellTypeUnset || kind == excelize.CellTypeNumber
		}
		if isStoredNumber {
			r.cells[i] = strings.Replace(cell, ".", ",", 1)
		}
	}
	return nil
}

// formatSerial writes a count of days as a date or a time, to the millisecond,
// which is as fine as spreadsheets go.
func (b *workbook) formatSerial(days float64, mark string) string {
	const day, lastDay = 24 * 60 * 60 * 1000, 2958465
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case math.Abs(days) > lastDay:
		return strconv.FormatFloat(days, 'g', -1, 64)
	case mark == timeMark && days >= 0 && days < 1:
		return time.UnixMilli(int64(math.Round(days * day))).UTC().Format("15:04:05.999")
	case mark == timeMark && days < 367:
		epoch = time.Unix(0, 0) // A duration, whose seconds since 1970 are its length.
	case b.from1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days >= 1 && days < 60:
		days++ // Excel counts a 29 February 1900.
	}
	return formatTime(time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*day))))
}

// formatTime writes a time as a CSV file would have it.
func formatTime(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
}
