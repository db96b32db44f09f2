package tabular

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/gramian/cmd/gramian/internal/replay"
	"example.com/gramian/cmd/gramian/internal/report"
)

// padded makes lines long, so that a few thousand fill several pieces.
var padded = "," + strings.Repeat("p", 400)

func TestEvidenceThatComesLate(t *testing.T) {
	const n = 12_000
	for name, c := range map[string]struct{ first, rest, flags, wantLast string }{
		"bad cell":               {"#", "oops\n1", "", `!line 12002, column x: "oops"`},
		"bad cell after missing": {"NA", "oops\n1\n2", "", `!line 12002, column x: "oops"`},
		"numbers after missing":  {"", "1\n2", "", "2"},
		"text after missing":     {"", "a\nb", "", "'b'"},
		"day first":              {"01/02/2024", "13/02/2024\n01/02/2024", "", "1706745600"},
		"month first":            {"01/01/2024", "02/13/2024\n01/02/2024", "", "1704153600"},
		"no order":               {"01/01/2024", "01/02/2024", "", "!line 12002…--date-order"},
		"doubtful comma":         {"#", `"1,234"`, "", "!line 12002…--decimal"},
		"another unit":           {"#K", "1M", "--unit K,M", `!line 12002…"1M"…"K"`},
		"bad UTF-8":              {"k#", "\xe9", "", "!line 12002…--encoding"},
		"repeated quotes":        {`"k""#"""`, `"a""b"`, "", `'a"b'`},
		"open quote":             {"#", `"1` + "\n" + lines(n, "#"), "", "!line 12002…quote"},
		"footer":                 {"#", "7\nTotal\nnote", "--skip-footer 2", "7"},
	} {
		t.Run(name, func(t *testing.T) {
			content := "x,pad\n" + lines(n, c.first+padded) + strings.ReplaceAll(c.rest+"\n", "\n", padded+"\n")
			o := options(t, c.flags)
			o.Stdin = strings.NewReader(content)
			for _, path := range []string{write(t, "late.csv", content), "-"} {
				got, err := read(t, o, "x", path)
				if err == nil && strings.Count(got, "|") < n {
					t.Errorf("only %d rows", strings.Count(got, "|")+1)
				}
				expect(t, strings.TrimSpace(got[strings.LastIndex(got, "|")+1:]), err, c.wantLast)
			}
		})
	}
}

// A title and its header may fall into two pieces, and a subtotal into any.
func TestFaultsAtEveryJoint(t *testing.T) {
	for _, c := range []struct{ rows, want string }{{"By year,\nk,y\n", "second table"}, {"Subtotal,1\n", "totals"}} {
		f := open(t, Options{}, write(t, "a.csv", "k,y\n"+lines(6, "a,#")+c.rows+lines(6, "a,#"))).files[0]
		whole := f.pieces
		for joint := range 14 {
			f.pieces = func(pass *replay.Pass, s selection, visit func(piece) error) error {
				return whole(pass, s, func(p piece) error {
					half := func(isFirst bool) piece {
						return piece{each: func(visit func(row) error) error {
							return p.each(func(r row) error {
								if (r.line <= joint) != isFirst {
									return nil
								}
								return visit(r)
							})
						}}
					}
					return cmp.Or(visit(half(true)), visit(half(false)))
				})
			}
			got, err := readSource(t, &Source{files: []*file{f}, units: map[string]string{}}, "y:number")
			expect(t, got, err, "!line 8…"+c.want)
		}
	}
}

func TestRowsKeepTheirOrderAndLines(t *testing.T) {
	// Each row holds the number of its own line.
	var b strings.Builder
	b.WriteString("Title\r\n\r\nline,note,pad\r\n")
	r, line, rows := rand.New(rand.NewPCG(3, 4)), 4, 20_000
	for range rows {
		extra := []string{"a" + padded, "\"b\r\nc\"" + padded, "d" + padded + "\r\n"}[r.IntN(3)]
		fmt.Fprintf(&b, "%d,%s\r\n", line, extra)
		line += 1 + strings.Count(extra, "\n")
	}
	s := open(t, Options{}, write(t, "lines.csv", b.String()))
	batches, previous := 0, 0.0
	for batch, err := range s.Read(t.Context(), wantsOf("line")) {
		if err != nil {
			t.Fatal(err)
		}
		batches, rows = batches+1, rows-batch.Rows()
		for i, x := range batch.Table.Columns[0].Numbers {
			if place := batch.Places.Of(i); float64(place.Line) != x || x <= previous {
				t.Fatalf("the row of line %v, after %v, is said to be at %v", x, previous, place)
			}
			previous = x
		}
	}
	if done, total := s.Progress(); batches < 3 || rows != 0 || done != total || total != int64(b.Len()) {
		t.Errorf("%d batches, %d rows lost, progress %d of %d", batches, rows, done, total)
	}
}

func TestSeveralFiles(t *testing.T) {
	empty, commas := write(t, "a.csv", "x,k\n,a\n"), write(t, "b.csv", "K;extra;X\nb;0;1,5\n")
	got, err := read(t, Options{}, "x k", empty, commas)
	expect(t, got, err, "NA 'a' | 1.5 'b'")
	got, err = read(t, Options{}, "x k", commas, write(t, "c.csv", "x,k\noops,c\n"))
	expect(t, got, err, "!c.csv, line 2, column x")
	got, err = read(t, options(t, "--unit K,M"), "x", empty, write(t, "c.csv", "x\n1K\n"), write(t, "d.csv", "x\n1M\n"))
	expect(t, got, err, `!d.csv, line 2…"K"`)
	got, err = read(t, Options{}, "extra", commas, empty)
	expect(t, got, err, `!a.csv: there is no column "extra"`)
	got, err = read(t, Options{}, "x", empty, empty+".gone")
	expect(t, got, err, "!a.csv.gone: cannot read it")
	got, err = read(t, Options{}, "x", t.TempDir())
	expect(t, got, err, "!no Parquet file")
	got, err = read(t, Options{}, "x", "-", "-")
	expect(t, got, err, "!only once")
}

func TestNoFlagIsAdvisedThatTakesRowsFromOtherFiles(t *testing.T) {
	whole := write(t, "whole.csv", "k,x,y\na,1,2\n")
	for _, rows := range []string{"-,kg,cm\na,1,2\n", "a,1,2\nnote\n", "a,1,2\n,note,\n", "a,1,2\n,Total,2\n", "a,1,2\nTotal,1,2\n", "a,1,2\nMore,,\nk,x,y\n"} {
		odd := write(t, "odd.csv", "k,x,y\n"+rows)
		got, err := read(t, Options{}, "x y", odd)
		expect(t, got, err, "!--skip-")
		if _, err := read(t, Options{}, "x y", whole, odd); err == nil || strings.Contains(err.Error(), "--skip-") {
			t.Errorf("%q: %v", rows, err)
		}
	}
}

func TestDecideAndMatch(t *testing.T) {
	s := open(t, Options{}, write(t, "a.csv", cleanCSV))
	got, err := s.Decide(t.Context(), wantsOf("id:text WHEN:quantity café amount paid"))
	if want := wantsOf("id:text WHEN:date café:text amount:number paid:boolean"); err != nil || !slices.EqualFunc(got, want, func(a, b Want) bool { return a.Name == b.Name && a.Type == b.Type }) {
		t.Errorf("got %v, %v", got, err)
	}
	if name, ok := s.Match("CAFE\u0301"); name != "café" || !ok {
		t.Errorf("got %q, %v", name, ok)
	}
}

// keptCells reads back what is printed of a batch's rows.
func keptCells(t *testing.T, s *Source, b *Batch) (rows [][]string) {
	var printed bytes.Buffer
	if err := report.NewRows(&printed, s.Header(), nil).Write(t.Context(), &b.Cells, nil, nil); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(&printed).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		rows = append(rows, record[:len(record)-1])
	}
	return rows
}

func TestKeepCells(t *testing.T) {
	s := open(t, Options{}, write(t, "a.csv", ",x,k\n0, 1.50,\"a,b\"\n\n,,\n2,3,Total\n"), write(t, "b.csv", "x,more\n4,c\n"))
	var got [][]string
	for b, err := range s.Read(t.Context(), nil, KeepCells) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, keptCells(t, s, b)...)
	}
	want := [][]string{{"0", " 1.50", "a,b"}, {"", "", ""}, {"2", "3", "Total"}, {"", "4", ""}}
	if !reflect.DeepEqual(got, want) || !slices.Equal(s.Header(), []string{"", "x", "k"}) {
		t.Errorf("got %q under %q", got, s.Header())
	}
}

func TestLenient(t *testing.T) {
	got, err := readSource(t, open(t, Options{}, write(t, "a.csv", "x\n1\noops\n#REF!\n2\n")), "x", Lenient)
	expect(t, got, err, "1 | +Inf | +Inf | 2")
	got, err = readSource(t, open(t, Options{}, write(t, "a.csv", "x\n1\n\"1,234\"\n")), "x", Lenient)
	expect(t, got, err, "!--decimal")
}

func TestPipeIsReadAgain(t *testing.T) {
	content := "x,pad\n" + lines((8<<20)/len(padded), "#"+padded)
	want, _ := read(t, Options{}, "x", write(t, "a.csv", content))
	s := open(t, Options{Stdin: strings.NewReader(content)}, "-")
	for _, modes := range [][]Mode{{Again}, nil} {
		got, err := readSource(t, s, "x", modes...)
		expect(t, got, err, want)
	}

	s = open(t, Options{Stdin: strings.NewReader(content)}, "-")
	got, err := readSource(t, s, "x")
	expect(t, got, err, want)
	if _, err := readSource(t, s, "x"); !errors.Is(err, replay.ErrSpool) {
		t.Errorf("a pipe that was not kept was read again: %v", err)
	}
}

// endless repeats a text.
type endless string

func (e endless) Read(b []byte) (int, error) {
	return copy(b, strings.Repeat(string(e), len(b)/len(e))), nil
}

func TestEndlessRecordsAreRefused(t *testing.T) {
	for _, c := range []struct{ start, repeated, want string }{
		{"", "x,", "!line 1…4 MiB"},
		{"x,y\n1,2\n", "3", "!line 3…4 MiB"},
		{"x,y\n1,2\n3,\"", "4,5\n", "!line 3…quote is never closed"},
	} {
		got, err := read(t, Options{Stdin: io.MultiReader(strings.NewReader(c.start), endless(c.repeated))}, "x", "-")
		expect(t, got, err, c.want)
	}
}

func TestFollow(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	r, w := io.Pipe()
	defer w.Close()
	go fmt.Fprint(w, "x,k\n1,a\n2,")
	s, err := Open(ctx, []string{"-"}, Options{Stdin: r, Follow: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	next, stop := iter.Pull2(s.Read(ctx, wantsOf("x k")))
	defer stop()
	for i, more := range []string{"b\r", "\n3,c\n", "4"} {
		b, err, _ := next()
		if err != nil || !slices.Equal(b.Table.Columns[0].Numbers, []float64{float64(i + 1)}) || b.Places.Of(0).Line != i+2 {
			t.Fatalf("batch %d is %v, %v", i, b, err)
		}
		fmt.Fprint(w, more)
	}
	cancel()
	if _, err, _ := next(); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read ends with %v", err)
	}
}

func BenchmarkRead(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 6))
	for name, cell := range map[string]func() string{
		"17 digits":     func() string { return strconv.FormatFloat(r.NormFloat64(), 'g', 17, 64) },
		"quoted":        func() string { return fmt.Sprintf(`"%.17g"`, r.NormFloat64()) },
		"small numbers": func() string { return strconv.Itoa(r.IntN(100)) },
		"levels":        func() string { return fmt.Sprint("level", r.IntN(100)) },
		"ISO dates":     func() string { return time.Unix(r.Int64N(2e9), 0).UTC().Format(time.DateTime) },
		"other dates":   func() string { return time.Unix(r.Int64N(2e9), 0).UTC().Format("02/01/2006") },
	} {
		b.Run(name, func(b *testing.B) {
			const names = "a b c d e f g h i j k"
			var rows strings.Builder
			for i := range 11 * 10_000 {
				rows.WriteString(cell() + string(",,,,,,,,,,\n"[i%11]))
			}
			content := strings.ReplaceAll(names, " ", ",") + "\n" + strings.Repeat(rows.String(), 50)
			path := write(b, "bench.csv", content)
			b.SetBytes(int64(len(content)))
			for b.Loop() {
				for _, err := range open(b, Options{}, path).Read(b.Context(), wantsOf(names)) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

// pandas writes a missing value in a file of one column as "".
func TestKeepCellsKeepsALoneEmptyCell(t *testing.T) {
	got, err := readSource(t, open(t, Options{}, write(t, "a.csv", "x\n1\n\"\"\n\n2\n")), "x", KeepCells)
	expect(t, got, err, "1 | NA | 2")
}

func TestZone(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	// Midnight, a skipped time, a repeated one, two that name their zones, and a duration.
	text := write(t, "a.csv", "x\n2024-02-29\n2024-03-10 02:30\n11/03/2024 1:30:00.5 AM\n2024-02-29T00:00:00Z\n2024-02-29 01:00+01\n10:00:00\nNA\n")
	for _, c := range []struct{ path, wants, want string }{
		{text, "x", "1709182800 | 1710054000 | 1730611800.5 | 1709164800 | 1709164800 | 36000 | NA"},
		{"testdata/types.parquet", "date s ns time32", "1709182800 1709226001 1709208001.5 3601 | NA NA NA NA | -68400 17998 -1.25 0"},
		{"testdata/openpyxl.xlsx", "when", "1704430800 | 1707800400 | 1709528400 | 1711252800"},
	} {
		s := open(t, Options{DateOrder: "mdy"}, c.path)
		s.Zone = zone
		got, err := readSource(t, s, c.wants)
		expect(t, got, err, c.want)
	}
}

func TestPiecesStopWhenUnwanted(t *testing.T) {
	for _, path := range []string{"testdata/pandas.parquet", "testdata/openpyxl.xlsx", write(t, "a.csv", cleanCSV)} {
		c := &converter{file: open(t, Options{}, path).files[0], selection: selection{rows: 1}}
		for _, err := range c.eachPiece(t.Context()) {
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			break // the runtime panics if anything more is yielded
		}
	}
}
