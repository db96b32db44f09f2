package tabular

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"example.com/gramian/cmd/gramian/internal/replay"
	"example.com/gramian/cmd/gramian/internal/tabular/xlsx"
)

// openWorkbook picks the sheet and finds its layout.
func (f *file) openWorkbook(pass *replay.Pass) error {
	book, err := xlsx.Open(pass, f.decimal == ',', f.asWritten)
	if err != nil {
		return f.damagedWorkbook(err)
	}
	var names []string
	for _, sheet := range book.Sheets {
		names = append(names, sheet.Name)
	}
	number, _ := strconv.Atoi(f.Sheet)
	number = cmp.Or(slices.IndexFunc(names, func(name string) bool { return sameName(name, f.Sheet) })+1, number)
	if f.Sheet != "" && (number < 1 || number > len(names)) {
		return f.place.errorf("there is no sheet %s; --sheet must be one of %s, or its number", quote(f.Sheet), quoteAll(names))
	}
	var head []row
	var chosen *xlsx.Sheet
	for i, sheet := range book.Sheets {
		if i+1 != number && (f.Sheet != "" || sheet.State == "hidden" || sheet.State == "veryHidden") {
			continue
		}
		var rows []row
		err := book.Rows(sheet, math.MaxInt, func(line int, cells []string) error {
			rows = append(rows, row{line, cells})
			if len(rows) == f.HeaderLine+f.SkipRows+headRows {
				return errEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, errEnough) {
			return f.damagedWorkbook(err)
		}
		// A cover or a sheet of notes has no two rows of several cells.
		isTable := len(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return countFilled(r) < 2 })) >= 2
		if isTable || len(head) == 0 {
			chosen, head, f.place.Sheet, f.place.unit = sheet, rows, sheet.Name, "row"
		}
		if isTable {
			break
		}
	}
	if len(names) > 1 {
		f.advice = ". To read another sheet, pass --sheet with one of " + quoteAll(names)
	}
	f.pieces = func(pass *replay.Pass, s selection, visit func(piece) error) error {
		return f.damagedWorkbook(f.cutSheet(pass, chosen, min(s.rows, batchValues/f.width), visit))
	}
	return f.setLayout(head, false)
}

func (f *file) damagedWorkbook(err error) error {
	if isExplained(err) {
		return err
	}
	return f.place.errorf("the workbook is damaged or cut short, or this zip archive is no xlsx file (%v); get another copy, or unpack it", err)
}

func (f *file) cutSheet(pass *replay.Pass, sheet *xlsx.Sheet, size int, visit func(piece) error) error {
	book, err := xlsx.Open(pass, f.decimal == ',', f.asWritten)
	if err != nil {
		return err
	}
	var pending []row
	// flush passes on all but the rows that may prove to be the footer.
	flush := func() error {
		rows := pending[:max(len(pending)-f.SkipFooter, 0)]
		pending = slices.Clone(pending[len(rows):])
		return visit(piece{rows: len(rows), each: func(visit func(row) error) error {
			for _, r := range rows {
				if err := visit(r); err != nil {
					return err
				}
			}
			return nil
		}})
	}
	err = book.Rows(sheet, f.dataLine, func(line int, stored []string) error {
		cells := make([]string, f.width) // Cells cannot shift in a sheet: those beside the table are notes.
		copy(cells, stored)
		if line >= f.dataLine && slices.ContainsFunc(cells, filled) {
			pending = append(pending, row{line, cells})
		}
		if len(pending)-f.SkipFooter > size {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}
