package tabular

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	b, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func TestFilesOfOtherPrograms(t *testing.T) {
	for _, name := range []string{"pandas.parquet", "polars.parquet", "pyarrow.parquet", "openpyxl.xlsx", "xlsxwriter.xlsx"} {
		t.Run(name, func(t *testing.T) {
			want := cleanRows
			if strings.HasSuffix(name, "xlsx") {
				want = strings.Replace(want, "0.30000000000000004", "0.3", 1)
			}
			s := open(t, Options{}, "testdata/"+name)
			if got := s.Columns(); !slices.Equal(got, []string{"id", "when", "café", "amount", "paid"}) {
				t.Errorf("columns %q", got)
			}
			got, err := readSource(t, s, cleanWants)
			expect(t, got, err, want)

			content := fixture(t, name)
			got, err = read(t, Options{Stdin: strings.NewReader(content)}, cleanWants, "-")
			expect(t, got, err, want)
			got, err = read(t, Options{}, cleanWants, write(t, name, content[:len(content)-20]))
			expect(t, got, err, "!"+name)
		})
	}
}

func TestParquetTypes(t *testing.T) {
	const moments, decimals = "1709208001.5 | NA | -1.25", "12.34 | NA | -0.05"
	for wants, want := range map[string]string{
		"s":              "1709208001 | NA | -2",
		"ms":             moments,
		"us":             moments,
		"ns":             moments,
		"ns:text":        "'2024-02-29 12:00:01.5' | NA | '1969-12-31 23:59:58.75'",
		"ns:number":      "!column ns: it holds dates",
		"date":           "1709164800 | NA | -86400",
		"date:text":      "'2024-02-29' | NA | '1969-12-31'",
		"iso":            "1709164800 | NA | -86400",
		"time32":         "3601 | NA | 0",
		"time64":         "3601 | NA | 0",
		"decimal9":       decimals,
		"decimal18":      decimals,
		"decimal38":      decimals,
		"decimal9:text":  "'12.34' | NA | '-0.05'",
		"int8":           "-128 | NA | 127",
		"int8:date":      "!column int8: it holds numbers",
		"int64:text":     "'9007199254740993' | NA | '-1'",
		"uint32":         "4294967295 | NA | 0",
		"uint64:text":    "'18446744073709551615' | NA | '0'",
		"float16":        "-1.5 | NA | 0.00000005960464477539063",
		"float32":        "0.5 | NA | 7",
		"float32:text":   "'0.5' | NA | '7'",
		"bool":           "1 | NA | 0",
		"null":           "NA | NA | NA",
		"list":           `!cannot be read: "list"`,
		"uuid":           "'00000000-0000-0000-0000-000000000001' | NA | NA",
		"bytes:text":     "!row 3, column bytes…UTF-8",
		"digits":         "!I(digits)…factor(digits)",
		"digits:text":    "'01' | NA | '2.5'",
		"digits:number":  "1 | NA | 2.5",
		"bool bool:text": "1 '1' | NA NA | 0 '0'",
	} {
		t.Run(wants, func(t *testing.T) {
			got, err := read(t, Options{}, wants, "testdata/types.parquet")
			expect(t, got, err, want)
		})
	}
	for wants, want := range map[string]string{"ns": moments, "decimal9": decimals, "decimal18": decimals} {
		got, err := read(t, Options{}, wants, "testdata/spark.parquet")
		expect(t, got, err, want)
	}
	got, err := read(t, options(t, "--na 127"), "int8", "testdata/types.parquet")
	expect(t, got, err, "-128 | NA | NA")
}

func TestParquetPagesAndRowGroups(t *testing.T) {
	type record struct {
		X *float64 `parquet:"x,optional"`
		K string   `parquet:"k,dict"`
	}
	var records []record
	var want []string
	for i := range 5000 {
		r, x := record{K: fmt.Sprint("k", i%7)}, "NA"
		if i%3 > 0 {
			r.X, x = new(float64(i)), fmt.Sprint(i)
		}
		records, want = append(records, r), append(want, fmt.Sprintf("%s '%s'", x, r.K))
	}
	var b bytes.Buffer
	if err := parquet.Write(&b, records, parquet.MaxRowsPerRowGroup(1700), parquet.PageBufferSize(900)); err != nil {
		t.Fatal(err)
	}
	got, err := read(t, Options{}, "x k", write(t, "big.parquet", b.String()))
	expect(t, got, err, strings.Join(want, " | "))
}

func TestIdleFlags(t *testing.T) {
	const stored, book = "testdata/pandas.parquet", "testdata/openpyxl.xlsx"
	if got := open(t, Options{}, stored).IdleFlags(); !slices.Equal(got, []string{"sheet", "header-line", "units-row", "skip-footer"}) {
		t.Errorf("for Parquet: %q", got)
	}
	if got := open(t, Options{}, stored, book).IdleFlags(); got != nil {
		t.Errorf("with a workbook: %q", got)
	}
}
