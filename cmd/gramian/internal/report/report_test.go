package report

import (
	"bytes"
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func TestCell(t *testing.T) {
	for text, want := range map[string]string{
		"": "", "plain": "plain", "a=b": "a=b", "two\nlines": "two\nlines", "007": "007",
		"-5": "-5", "-1.5e-3": "-1.5e-3", "+3": "+3", "-1.234,5": "-1.234,5", "-12 %": "-12 %", "-": "-", " -2 ": " -2 ",
		"=1+1": "'=1+1", "-1+1": "'-1+1", "+A1": "'+A1", "@SUM(A1)": "'@SUM(A1)", " \t=1": "' \t=1", "＝1": "'＝1", "-e1": "'-e1", "-1\n+A1": "'-1\n+A1",
		"\x1b[2J": `\x1b[2J`, "a\rb": `a\rb`, "\u009b1m": `\u009b1m`, "\u202eabc": `\u202eabc`, "\x9b": "\ufffd",
	} {
		if got := Cell(text); got != want {
			t.Errorf("Cell(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzUsersTextIsInert(f *testing.F) {
	for _, seed := range []string{"=1", "\x1b]0;x\a", "\u009b", "a\"b,c\r\n", "\x7f", "%s%n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("protobuf carries only UTF-8")
		}
		s := &pb.Summary{
			Group: []string{text}, Formula: text, Coefficients: []*pb.Coefficient{{Name: text}}, Anova: []*pb.AnovaRow{{Term: text}},
			SkippedRows: 1, SkippedByColumn: map[string]int64{text: 1}, Notes: []*pb.Note{{Code: text, Message: text}}, CovarianceMatrix: []float64{1},
			RandomEffects: []*pb.RandomEffect{{Name: text, Terms: []string{text}, StdDevs: []float64{1}}}, Smooths: []*pb.Smooth{{Term: text}},
		}
		style := Style{Spec: &pb.ModelSpec{GroupBy: []string{text}, Weights: text}, Digits: 4}
		var printed, sheet, document bytes.Buffer
		table := NewCoefficients(&sheet, style)
		for _, err := range []error{
			Summaries(&printed, func(yield func(*pb.Summary, error) bool) { yield(s, nil) }, style),
			Model(&printed, &pb.Model{ModelId: text, Spec: style.Spec, Positions: map[string]int64{text: 1}}),
			table.Write(s), table.Flush(), JSON(&document, s),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if all := printed.String() + sheet.String() + document.String(); strings.ContainsFunc(all, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("a control character in %q", all)
		}
		records, err := csv.NewReader(&sheet).ReadAll()
		if err != nil || len(records) != 5 {
			t.Fatalf("%d records, %v", len(records), err)
		}
		for _, cell := range slices.Concat(records...) {
			if cell = strings.TrimSpace(cell); strings.HasPrefix(cell, "=") || strings.HasPrefix(cell, "@") {
				t.Errorf("the cell %q is a formula", cell)
			}
		}
		back := &pb.Summary{}
		if err := protojson.Unmarshal(document.Bytes(), back); err != nil || !proto.Equal(back, s) {
			t.Errorf("JSON read back as %v, %v", back, err)
		}
	})
}

func TestADocumentIsThePagesMerged(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	pages := []*pb.PredictResponse{
		{},
		{Values: []float64{1, math.Inf(1)}, Lower: []float64{0.5, 1e-300}},
		{Problems: []*pb.Problem{{Row: 2, Message: "[ ] \n"}}},
		{Values: []float64{3}, Lower: []float64{2}, Problems: []*pb.Problem{{}}},
	}
	for n := range len(pages) + 1 {
		var out bytes.Buffer
		want := &pb.PredictResponse{Version: 7}
		d := NewDocument(&out, proto.CloneOf(want))
		for _, page := range pages[:n] {
			proto.Merge(want, page)
			if err := d.Add(page); err != nil {
				t.Fatal(err)
			}
		}
		if err := d.Finish(); err != nil {
			t.Fatal(err)
		}
		d.Close()
		got := &pb.PredictResponse{}
		if err := protojson.Unmarshal(out.Bytes(), got); err != nil || !proto.Equal(got, want) {
			t.Errorf("%d pages: %v in\n%s", n, err, &out)
		}
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestDigits(t *testing.T) {
	wide := newScale(4, 1.7e9, 3e-8)
	for i, c := range [][2]string{
		{share(0.999972, 4), "0.99997"},
		{share(1, 4), "1"},
		{rounded(123456.7, 4), "123457"},
		{rounded(0.000012346, 4), "1.235e-05"},
		{pValue(0.04996), "0.0500"},
		{pValue(0.4922), "0.492"},
		{pValue(3.21e-7), "3.21e-07"},
		{pValue(0), "< 2e-16"},
		{newScale(4, -365.817, 2.846).format(-365.8171), "-365.817"},
		{wide.format(3e-8), "3.000e-08"},
		{wide.formatWithin(1.000000123456, 3e-8), "1.000000123e+00"},
		{Exact(math.Copysign(0, -1)), "0"},
		{Exact(1709303400), "1709303400"},
		{Time(&pb.Time{EpochSeconds: true, Step: 86400}, 86400), "1970-01-02"},
		{Time(&pb.Time{EpochSeconds: true, Step: 0.5}, -0.5), "1969-12-31T23:59:59.5Z"},
		{Duration(&pb.Time{EpochSeconds: true}, 5400), "90m"},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %q, want %q", i, c[0], c[1])
		}
	}
	for _, x := range []float64{0.1 + 0.7, -1e-320, 1.2345678901234567e14, math.MaxFloat64} {
		if back, err := strconv.ParseFloat(Exact(x), 64); err != nil || back != x {
			t.Errorf("%v came back as %v", x, back)
		}
	}
}

func TestColumnsAlignOnScreen(t *testing.T) {
	var p page
	p.table("lr", [][]string{{"東京", "1"}, {"e\u0301", "22"}, {"abc", "3"}})
	if want := "東京   1\ne\u0301     22\nabc    3\n"; p.String() != want {
		t.Errorf("got\n%swant\n%s", p.String(), want)
	}
}

func TestCorrelationsLieUnderTheirColumns(t *testing.T) {
	s := &pb.Summary{RandomEffects: []*pb.RandomEffect{
		{Name: "g", Levels: 1200, Terms: []string{"a", "b", "c", "d"}, StdDevs: []float64{1, 2, 3, 0}, Correlations: []float64{0.1, 0.2, 0.3, -0.4, 0.5, math.NaN()}},
		{Name: "g", Levels: 1200, Terms: []string{"e", "f"}, StdDevs: []float64{1, 1}},
	}}
	var p page
	Style{Digits: 2}.randomEffects(&p, s)
	const want = `
Random effects:
Groups  Name  Variance  Std.Dev.  Corr
g       a          1.0       1.0
        b          4.0       2.0  0.10
        c          9.0       3.0  0.20  -0.40
        d          0.0       0.0  0.30   0.50  NA
g       e          1.0       1.0
        f          1.0       1.0
Number of levels: g, 1,200
`
	if p.String() != want {
		t.Errorf("got%s\nwant%s", p.String(), want)
	}
	if e := Components(s)[9]; e.Name != "correlation(b, c | g)" || e.GetEstimate() != -0.4 {
		t.Errorf("the fourth correlation is %v", e.Coefficient)
	}
}
