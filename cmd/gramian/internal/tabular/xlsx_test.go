package tabular

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/xuri/excelize/v2"
)

// shown is a cell's value with a number format: a built-in one's id, or a code.
type shown struct{ value, format any }

type sheet struct {
	name   string
	hidden bool
	rows   [][]any
	merges []string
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
		for _, ref := range s.merges {
			from, to, _ := strings.Cut(ref, ":")
			must(book.MergeCell(s.name, from, to))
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
		"cover":        {writeWorkbook(t, false, cover, sheet{name: "Old", hidden: true, rows: other.rows}, data), "", cleanRows},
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

	got, err := read(t, Options{}, "paid:text", writeWorkbook(t, false, data))
	expect(t, got, err, "'1' | '0' | '1' | '0'")

	path := writeWorkbook(t, false, sheet{name: "Data", rows: append(table(0), []any{"Total", nil, nil, 1212.55})})
	got, err = read(t, Options{}, cleanWants, path)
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
		"long durations":   {[]any{shown{500, "[h]:mm:ss"}, shown{-0.5, 46}, shown{20000, "[mm]"}, shown{400, "h:mm"}}, "", "43200000 | -43200 | 1728000000 | 34560000"},
		"date as its time": {[]any{shown{45351.5, "h:mm"}}, "", "1709208000"},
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

func TestStoredNumbersAreSpeltAsKeys(t *testing.T) {
	const sheet = `<worksheet><row><c t="str"><v>x</v></c></row><row><c><v>1.1000000000000001</v></c></row>` +
		`<row><c><v>7.0</v></c></row><row><c><v>1E+5</v></c></row><row><c t="str"><v>1.10</v></c></row></worksheet>`
	book := zipWith(t, unzip(t, fixture(t, "xlsxwriter.xlsx")), "xl/worksheets/sheet1.xml", sheet)
	got, err := read(t, Options{}, "x:text", write(t, "a.xlsx", book))
	expect(t, got, err, "'1.1' | '7' | '100000' | '1.10'")
}

func TestPartNamesIgnoreCase(t *testing.T) {
	parts := map[string]string{}
	for name, content := range unzip(t, fixture(t, "xlsxwriter.xlsx")) {
		parts[strings.ToUpper(name)] = content
	}
	want, _ := read(t, Options{}, cleanWants, "testdata/xlsxwriter.xlsx")
	got, err := read(t, Options{}, cleanWants, write(t, "a.xlsx", zipWith(t, parts, "unused", "")))
	expect(t, got, err, want)
}

func TestRowsSkippedInASheet(t *testing.T) {
	path := writeWorkbook(t, false, sheet{name: "Data", rows: [][]any{{"x", "age"}, {}, {"kg", "years"}, {1, 2}, {3, 4}}})
	got, err := read(t, Options{}, "x", path)
	expect(t, got, err, "!row 3…--skip-rows 2")
	got, err = read(t, options(t, "--skip-rows 2"), "x", path)
	expect(t, got, err, "1 | 3")
}

func TestFormatsTogether(t *testing.T) {
	got, err := read(t, Options{}, "café when", "testdata/polars.parquet", "testdata/openpyxl.xlsx", write(t, "a.csv", reverseColumns(cleanCSV)))
	const rows = "'crème' 1704412800 | 'thé' 1707782400 | 'thé' 1709510400 | 'crème' 1711238400"
	expect(t, got, err, strings.Join([]string{rows, rows, rows}, " | "))
}

func TestMergedCells(t *testing.T) {
	path := writeWorkbook(t, false, sheet{name: "Data", merges: []string{"A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A6:A7", "B6:B7", "C6:C7", "A8:C8"}, rows: [][]any{
		{"Title"},
		{"k", "Sizes"},
		{nil, "x", "y"},
		{"a", 1, 2},
		{nil, 3},
		{"b", 5, 6}, // one record on two rows
		{},
		{"note"},
	}})
	got, err := read(t, Options{}, "k x y", path)
	expect(t, got, err, "'a' 1 2 | 'a' 3 3 | 'b' 5 6 | 'note' NA NA")
}

func TestFormulasNeverCalculated(t *testing.T) {
	for _, path := range []string{"testdata/formulas-openpyxl.xlsx", "testdata/formulas-xlsxwriter.xlsx"} {
		for _, wants := range []string{"y", "y:number"} {
			got, err := readSource(t, open(t, Options{}, path), wants, Lenient)
			expect(t, got, err, "!row 2, column y…never been calculated")
		}
		got, err := read(t, Options{}, "x", path)
		expect(t, got, err, "1 | 2")
	}
	got, err := read(t, Options{}, "given", "testdata/formulas-xlsxwriter.xlsx")
	expect(t, got, err, "2 | 4")
}

// Damage gives the whole table, where it hits nothing that is read, or an error.
func TestDamagedWorkbook(t *testing.T) {
	whole := fixture(t, "xlsxwriter.xlsx")
	want, _ := read(t, Options{}, cleanWants, "testdata/xlsxwriter.xlsx")
	r := rand.New(rand.NewPCG(7, 8))
	for i := 0; i < len(whole); i += 1 + r.IntN(32) {
		flipped := []byte(whole)
		flipped[i] ^= 1 << r.IntN(8)
		for _, content := range []string{string(flipped), whole[:i]} {
			got, err := read(t, Options{Stdin: strings.NewReader(content)}, cleanWants, "-")
			if !errors.As(err, new(*Error)) && got != want {
				t.Fatalf("damage at byte %d gives %s (error: %v)", i, got, err)
			}
		}
	}
	const sheet = "xl/worksheets/sheet1.xml"
	parts := unzip(t, whole)
	for i := range len(parts[sheet]) {
		if cut := parts[sheet][:i]; i == 0 || strings.HasSuffix(cut, "</row>") {
			got, err := read(t, Options{Stdin: strings.NewReader(zipWith(t, parts, sheet, cut))}, cleanWants, "-")
			expect(t, got, err, "!damaged")
		}
	}
}

func unzip(t testing.TB, archive string) map[string]string {
	r, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	parts := map[string]string{}
	for _, f := range r.File {
		content, err := fs.ReadFile(r, f.Name)
		if err != nil {
			t.Fatal(err)
		}
		parts[f.Name] = string(content)
	}
	return parts
}

// zipWith returns a sound archive of the parts, with one of them replaced.
func zipWith(t testing.TB, parts map[string]string, name, content string) string {
	files := fstest.MapFS{}
	for name, content := range parts {
		files[name] = &fstest.MapFile{Data: []byte(content)}
	}
	files[name] = &fstest.MapFile{Data: []byte(content)}
	var b strings.Builder
	w := zip.NewWriter(&b)
	if err := errors.Join(w.AddFS(files), w.Close()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}
