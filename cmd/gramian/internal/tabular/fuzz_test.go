package tabular

import (
	"encoding/csv"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// outcome reads every column. Any bytes must give rows, or an *Error that is safe to print.
func outcome(t *testing.T, o Options, content string) string {
	o.Stdin = strings.NewReader(content)
	s, err := Open(t.Context(), []string{"-"}, o)
	var rows string
	if err == nil {
		defer s.Close()
		rows, err = readSource(t, s, strings.Join(s.Columns(), " "))
	}
	if err == nil {
		return rows
	}
	if _, ok := errors.AsType[*Error](err); !ok || strings.ContainsFunc(err.Error(), unicode.IsControl) {
		t.Fatalf("the error is %q", err)
	}
	return err.Error()
}

// FuzzWorkbook changes one part at a time, as a changed archive only fails its checksums.
func FuzzWorkbook(f *testing.F) {
	parts := unzip(f, fixture(f, "xlsxwriter.xlsx"))
	names := []string{"xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml", "xl/sharedStrings.xml", "xl/_rels/workbook.xml.rels"}
	for i, name := range names {
		f.Add(uint8(i), parts[name])
	}
	f.Add(uint8(0), `<w><row><c><v>1</v></c></row><row r="3"><c r="B3" s="1"><f/><v>2</v></c></row><mergeCells><mergeCell ref="A1:B3"/></mergeCells></w>`)
	f.Fuzz(func(t *testing.T, part uint8, content string) {
		outcome(t, Options{}, zipWith(t, parts, names[int(part)%len(names)], content))
	})
}

func FuzzParquet(f *testing.F) {
	for _, name := range []string{"arrow.parquet", "spark.parquet", "polars.parquet", "polars-declared.parquet", "pandas-declared.parquet"} {
		f.Add(fixture(f, name))
	}
	f.Fuzz(func(t *testing.T, content string) { outcome(t, Options{}, content) })
}

// FuzzText covers delimited and aligned text and JSON Lines. Other line ends must give the same.
func FuzzText(f *testing.F) {
	for _, s := range []string{cleanCSV, "sep=;\nT\n\na;b\n1,5;\"x\ny\"\n", "a\tb\n \"1\" \t2\nTotal\t2", "a,b\n1,\"\n2,\"\n", ",\n,a", "# a b\n\"r\" 1  2\n", `{"a": 1, "b": ["x"]}`} {
		f.Add(s, false)
		f.Add(s, true)
	}
	f.Fuzz(func(t *testing.T, content string, trimmed bool) {
		var o Options
		if trimmed {
			o.SkipRows, o.SkipFooter = 1, 1
		}
		plain := outcome(t, o, content)
		if !utf8.ValidString(plain) {
			t.Fatalf("the result is not UTF-8: %q", plain)
		}
		if utf8.ValidString(content) && !strings.Contains(content, "\r") {
			if windows := outcome(t, o, strings.ReplaceAll(content, "\n", "\r\n")); windows != plain {
				t.Fatalf("with CRLF: %q\nwith LF:   %q", windows, plain)
			}
		}
	})
}

// FuzzDialect requires the cells that encoding/csv finds, wherever there is no padding.
func FuzzDialect(f *testing.F) {
	for _, s := range []string{"a,b\n\n1,\"x\n\"\"y\"\"\"\n", `"",`, `a"b`, `"a"b`, `"a`, `"a",b,""""`} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, " \t\r\ufeff") {
			t.Skip()
		}
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		want, wantErr := reader.ReadAll()
		var got [][]string
		err := dialect{',', "trust"}.split(text, Place{}, func(r row) error {
			got = append(got, slices.Clone(r.cells))
			return nil
		})
		if (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, %v; want %q, %v", got, err, want, wantErr)
		}
	})
}
