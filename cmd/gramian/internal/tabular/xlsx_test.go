package tabular

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
)

// shown is a cell's value with a number format: a built-in one's id, or a code.
type shown struct{ value, format any }

type sheet struct {
	name   string
	hidden bool
	rows   [][]any
}

func writeWorkbook(t *testing.T, from1904 bool, sheets ...sheet) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	defer book.Close()
	must(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
	for _, s := range sheets {
		_, err := book.NewSheet(s.name)
		must(err)
		must(book.SetSheetVisible(s.name, !s.hidden))
		for i, cells := range s.rows {
			for j, value := range cells {
				at, _ := excelize.CoordinatesToCellName(j+1, i+1)
				if cell, ok := value.(shown); ok {
					style := &excelize.Style{}
					if code, ok := cell.format.(string); ok {
						style.CustomNumFmt = &code
					} else {
						style.NumFmt = cell.format.(int)
					}
					id, err := book.NewStyle(style)
					must(err)
					must(book.SetCellStyle(s.name, at, at, id))
					value = cell.value
				}
				if x, ok := value.(float64); ok && len(fmt.Sprint(x)) > 15 {
					must(book.SetCellFloat(s.name, at, x, 17, 64)) // SetCellValue keeps 15 digits.
				} else {
					must(book.SetCellValue(s.name, at, value))
				}
			}
		}
	}
	b, err := book.WriteToBuffer()
	must(err)
	return write(t, "book.xlsx", b.String())
}

func TestWorkbookForms(t *testing.T) {
	table := func(epoch float64) [][]any {
		return [][]any{
			{"id", "when", "café", "amount", "paid"},
			{"007", shown{45296 - epoch, 14}, "crème", shown{1234.5, `#,##0 "days"`}, true},
			{"9007199254740993", shown{45335 - epoch, "mmm yy"}, "thé", shown{-22.25, `[Red]0%`}, false},
			{},
			{shown{12, "0.00"}, shown{45355 - epoch, `[$-407]dd\.mm\.yyyy;@`}, "thé", "#N/A", true, nil, "a note"},
			{13, shown{"2024-03-24", 14}, "crème", shown{0.30000000000000004, "0.0E+00"}, false},
		}
	}
	cover := sheet{name: "Cover", rows: [][]any{{"Sales"}, {"by day"}}}
	other := sheet{name: "Other", rows: [][]any{{"a", "b"}, {1, 2}}}
	data := sheet{name: "Data", rows: table(0)}
	for name, c := range map[string]struct{ path, flags, want string }{
		"1900":         {writeWorkbook(t, false, data, other), "", cleanRows},
		"1904":         {writeWorkbook(t, true, sheet{name: "Data", rows: table(1462)}), "", cleanRows},
		"cover":        {writeWorkbook(t, false, cover, sheet{"Old", true, other.rows}, data), "", cleanRows},
		"titles":       {writeWorkbook(t, false, sheet{name: "Data", rows: append(cover.rows, data.rows...)}), "", cleanRows},
		"later sheet":  {writeWorkbook(t, false, other, data), "", `!sheet "Other"…--sheet…"Data"`},
		"named sheet":  {writeWorkbook(t, false, other, data), "--sheet data", cleanRows},
		"third sheet":  {writeWorkbook(t, false, other, data), "--sheet 3", cleanRows},
		"no such":      {writeWorkbook(t, false, data), "--sheet Dato", `!no sheet "Dato"`},
		"comma locale": {writeWorkbook(t, false, data), "--decimal comma", cleanRows},
		"empty":        {writeWorkbook(t, false), "", "!empty"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read(t, options(t, c.flags), cleanWants, c.path)
			expect(t, got, err, c.want)
		})
	}

	path := writeWorkbook(t, false, sheet{name: "Data", rows: append(table(0), []any{"Total", nil, nil, 1212.55})})
	got, err := read(t, Options{}, cleanWants, path)
	expect(t, got, err, `!sheet "Data", row 7…--skip-footer 1`)
	got, err = read(t, options(t, "--skip-footer 1"), cleanWants, path)
	expect(t, got, err, cleanRows)
}

func TestWorkbookCells(t *testing.T) {
	for name, c := range map[string]struct {
		cells       []any
		flags, want string
	}{
		"date and time":    {[]any{shown{45351.50001736111, 22}}, "", "1709208001.5"},
		"early 1900":       {[]any{shown{1, 14}, shown{61, 14}}, "", "-2208988800 | -2203891200"},
		"time and length":  {[]any{shown{0, 20}, shown{0.5, 20}, shown{1.5, "[h]:mm"}}, "", "0 | 43200 | 129600"},
		"error":            {[]any{1, "#DIV/0!", 3}, "", `!row 3, column x: "#DIV/0!" is a spreadsheet error`},
		"date in numbers":  {[]any{1.5, shown{45296, 14}, 3}, "", `!row 3…"2024-01-05" is a date`},
		"numbers as text":  {[]any{"1.5", " 2"}, "", "1.5 | 2"},
		"three decimals":   {[]any{1.234, 950}, "--decimal comma", "1.234 | 950"},
		"text with commas": {[]any{"1.234,5", "2,25"}, "", "1234.5 | 2.25"},
		"text thousands":   {[]any{"1.234", "950"}, "--decimal comma", "1234 | 950"},
		"text and numbers": {[]any{"1.234,5", 1.234, 2.5}, "--decimal comma", "1234.5 | 1.234 | 2.5"},
		"text or number":   {[]any{"1.234,5", 1.234}, "", `!row 3…--decimal`},
	} {
		t.Run(name, func(t *testing.T) {
			rows := [][]any{{"x"}}
			for _, cell := range c.cells {
				rows = append(rows, []any{cell})
			}
			got, err := read(t, options(t, c.flags), "x", writeWorkbook(t, false, sheet{name: "Data", rows: rows}))
			expect(t, got, err, c.want)
		})
	}
}

func TestFormatsTogether(t *testing.T) {
	got, err := read(t, Options{}, "café when", "testdata/polars.parquet", "testdata/openpyxl.xlsx", write(t, "a.csv", reverseColumns(cleanCSV)))
	const rows = "'crème' 1704412800 | 'thé' 1707782400 | 'thé' 1709510400 | 'crème' 1711238400"
	expect(t, got, err, strings.Join([]string{rows, rows, rows}, " | "))
}
