package tabular

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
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
		"ns:text":        moments,
		"ns:number":      "!column ns: it holds dates",
		"date":           "1709164800 | NA | -86400",
		"date:text":      "1709164800 | NA | -86400",
		"iso":            "1709164800 | NA | -86400",
		"time32":         "3601 | NA | 0",
		"time64":         "3601 | NA | 0",
		"decimal9":       decimals,
		"decimal18":      decimals,
		"decimal38":      decimals,
		"decimal9:text":  decimals,
		"int8":           "-128 | NA | 127",
		"int8:date":      "!column int8: it holds numbers",
		"int64:text":     "'9007199254740993' | NA | '-1'",
		"uint32":         "4294967295 | NA | 0",
		"uint64:text":    "'18446744073709551615' | NA | '0'",
		"float16":        "-1.5 | NA | 0.00000005960464477539063",
		"float32":        "0.5 | NA | 7",
		"float32:text":   "'0.5' | NA | '7'",
		"bool":           "true | NA | false",
		"null":           "NA | NA | NA",
		"list":           `!cannot be read: "list"`,
		"uuid":           "'00000000-0000-0000-0000-000000000001' | NA | NA",
		"bytes:text":     "!row 3, column bytes…UTF-8",
		"digits":         "!I(digits)…factor(digits)",
		"digits:text":    "'01' | NA | '2.5'",
		"digits:number":  "1 | NA | 2.5",
		"bool:number":    "1 | NA | 0",
		"time32:date":    "3601 | NA | 0",
		"int8 int8:text": "-128 '-128' | NA NA | 127 '127'",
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
	if got := open(t, Options{}, stored).IdleFlags(); !slices.Equal(got, []string{"sheet", "names", "header-line", "units-row", "skip-rows", "skip-footer"}) {
		t.Errorf("for Parquet: %q", got)
	}
	if got := open(t, Options{}, stored, book).IdleFlags(); len(got) > 0 {
		t.Errorf("with a workbook: %q", got)
	}
}

func TestArrowTypes(t *testing.T) {
	const lengths = "90 | NA | -34560000"
	for _, c := range []struct{ file, wants, flags, want string }{
		{"arrow", "s", "", lengths},
		{"arrow", "ms", "", lengths},
		{"arrow", "us", "", lengths},
		{"arrow", "ns", "", lengths},
		{"polars-durations", "us", "", lengths},
		{"arrow", "region", "", "'NA' | NA | 'null'"},
		{"arrow", "region", "--na null", "'NA' | NA | NA"},
		{"arrow", "tenth:text", "", "'0.1' | NA | '1234567.5'"},
	} {
		got, err := read(t, options(t, c.flags), c.wants, "testdata/"+c.file+".parquet")
		expect(t, got, err, c.want)
	}
}

// The server spells the levels of dates and numbers, so it must hear which they are.
func TestColumnsSayWhatTheyHold(t *testing.T) {
	const number, datetime = gramianv1.InputType_INPUT_TYPE_NUMERIC, gramianv1.InputType_INPUT_TYPE_DATETIME
	var got []gramianv1.InputType
	for b, err := range open(t, Options{}, "testdata/types.parquet").Read(t.Context(), wantsOf("date:text ns iso time32 decimal9:text null")) {
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range b.Table.Columns {
			got = append(got, c.Type)
		}
	}
	if want := []gramianv1.InputType{datetime, datetime, datetime, number, number, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParquetKeptCells(t *testing.T) {
	s := open(t, Options{}, "testdata/types.parquet")
	want := map[string]string{"ns": "1969-12-31 23:59:58.75", "date": "1969-12-31", "time32": "00:00:00", "decimal9": "-0.05", "bool": "false"}
	s.files[0].header = s.files[0].header[:slices.Index(s.Header(), "uuid")] // The bytes that follow are no text.
	for b, err := range s.Read(t.Context(), nil, KeepCells) {
		if err != nil {
			t.Fatal(err)
		}
		for name, cell := range want {
			if got := keptCells(t, s, b)[2][slices.Index(s.Header(), name)]; got != cell {
				t.Errorf("%s is %q, want %q", name, got, cell)
			}
			delete(want, name)
		}
	}
	if len(want) > 0 {
		t.Error("there were no rows")
	}
}

// withFooter returns a Parquet file with other metadata.
func withFooter(t *testing.T, content string, change func(*format.FileMetaData)) string {
	t.Helper()
	end := len(content) - 8
	start := end - int(binary.LittleEndian.Uint32([]byte(content[end:])))
	var metadata format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), []byte(content[start:end]), &metadata); err != nil {
		t.Fatal(err)
	}
	change(&metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	if err != nil {
		t.Fatal(err)
	}
	return write(t, "a.parquet", content[:start]+string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))))+"PAR1")
}

func TestParquetCountsOfRows(t *testing.T) {
	for want, change := range map[string]func(*format.FileMetaData){
		cleanRows:  func(m *format.FileMetaData) { m.NumRows = 0 },
		"!damaged": func(m *format.FileMetaData) { m.RowGroups[0].NumRows-- },
		"":         func(m *format.FileMetaData) { m.NumRows, m.RowGroups = 0, nil },
	} {
		got, err := read(t, Options{}, cleanWants, withFooter(t, fixture(t, "pyarrow.parquet"), change))
		expect(t, got, err, want)
	}
}

func TestFolder(t *testing.T) {
	root := t.TempDir()
	add := func(path, content string) {
		path = filepath.Join(root, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	part := fixture(t, "polars-durations.parquet")
	for _, path := range []string{"shop=a%2Fb/0.parquet", "shop=__HIVE_DEFAULT_PARTITION__/0", "_temporary/0.parquet"} {
		add(path, part)
	}
	add("_SUCCESS", "")
	add("shop=a%2Fb/.0.parquet.crc", "crc")
	got, err := read(t, Options{}, "us shop", root)
	expect(t, got, err, "90 NA | NA NA | -34560000 NA | 90 'a/b' | NA 'a/b' | -34560000 'a/b'")
	add("notes.csv", "us\n1\n")
	got, err = read(t, Options{}, "us", root)
	expect(t, got, err, "!notes.csv…not a Parquet file")
}

func TestTablesThatKeepOldFiles(t *testing.T) {
	part := &fstest.MapFile{Data: []byte(fixture(t, "polars-durations.parquet"))}
	for _, log := range []string{"_delta_log/0.json", ".hoodie/hoodie.properties", "_spark_metadata/0", "metadata/v1.metadata.json"} {
		root := t.TempDir()
		if err := os.CopyFS(root, fstest.MapFS{"table/" + log: {}, "table/data/year=2024/0.parquet": part}); err != nil {
			t.Fatal(err)
		}
		for _, folder := range []string{"", "table", "table/data/year=2024"} {
			got, err := read(t, Options{}, "us", filepath.Join(root, folder))
			expect(t, got, err, "!old and deleted rows")
		}
	}
}

func TestPeriodsAreTheirStarts(t *testing.T) {
	for _, unit := range []string{"Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s"} {
		want, _ := read(t, Options{}, unit+"_start", "testdata/periods.parquet")
		got, err := read(t, Options{}, unit+":date", "testdata/periods.parquet")
		expect(t, got, err, cmp.Or(want, "the starts"))
	}
	got, err := read(t, Options{}, "ms", "testdata/periods.parquet")
	expect(t, got, err, `!periods…cannot be read: "ms"`)
}

func TestDeclarations(t *testing.T) {
	ranks := []string{"small", "unused", "medium", "large"}
	for _, c := range []struct {
		file, column string
		want         Declaration
	}{
		{"pandas", "ranked", Declaration{Levels: ranks, Ordered: true}},
		{"pandas", "listed", Declaration{Levels: ranks}},
		{"pandas", "plain", Declaration{}},
		{"pandas", "tokyo", Declaration{Zone: "Asia/Tokyo"}},
		{"polars", "ranked", Declaration{Levels: ranks, Ordered: true}},
		{"polars", "plain", Declaration{}},
		{"polars", "tokyo", Declaration{Zone: "Asia/Tokyo"}},
	} {
		wants, err := open(t, Options{}, "testdata/"+c.file+"-declared.parquet").Decide(t.Context(), wantsOf(c.column))
		if err != nil {
			t.Fatal(err)
		}
		if got := *wants[0].Declared; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s, %s: got %+v, want %+v", c.file, c.column, got, c.want)
		}
	}
}

// sparkSnappy writes no bytes for no bytes, where Snappy has one.
type sparkSnappy struct{ snappy.Codec }

func (c *sparkSnappy) Encode(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	return c.Codec.Encode(dst, src)
}

func TestParquetPageOfNulls(t *testing.T) {
	type record struct {
		X *float64 `parquet:"x,optional"`
	}
	var b bytes.Buffer
	if err := parquet.Write(&b, []record{{}, {new(1.5)}}, parquet.MaxRowsPerRowGroup(1), parquet.Compression(&sparkSnappy{})); err != nil {
		t.Fatal(err)
	}
	got, err := read(t, Options{}, "x", write(t, "a.parquet", b.String()))
	expect(t, got, err, "NA | 1.5")
}
