package plot

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gonum "gonum.org/v1/plot"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

var notANumber = regexp.MustCompile(`NaN|Inf`)

// words returns a figure's text, a line for each piece, after checking that its
// SVG is sound, small and made only of shapes.
func words(t *testing.T, f *Figure) string {
	t.Helper()
	data, err := f.SVG()
	if err != nil || len(data) > 700<<10 {
		t.Fatalf("%d bytes of SVG, error %v", len(data), err)
	}
	text := "\n"
	for decoder := xml.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return text
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			if s := strings.TrimSpace(string(token)); s != "" {
				text += s + "\n"
			}
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "path", "text", "image"}, token.Name.Local) {
				t.Errorf("the SVG has a <%s>", token.Name.Local)
			}
			for _, a := range token.Attr {
				if a.Name.Local == "href" && !strings.HasPrefix(a.Value, "data:image/png;") || a.Name.Local != "href" && notANumber.MatchString(a.Value) {
					t.Fatalf("the SVG has %s=%.80q", a.Name.Local, a.Value)
				}
			}
		}
	}
}

func says(t *testing.T, f *Figure, wanted ...string) {
	t.Helper()
	text := words(t, f)
	for _, want := range wanted {
		if unwanted, not := strings.CutPrefix(want, "!"); strings.Contains(text, unwanted) == not {
			t.Errorf("want %q in the figure, which says %.1500q", want, text)
		}
	}
}

// drawing starts one of a kind, for a model with the given summaries or else a bare one.
func drawing(kind Kind, formula string, summaries ...*pb.Summary) *Drawing {
	d := &Drawing{Model: &pb.Model{ModelId: "m", Spec: &pb.ModelSpec{Formula: formula}}, Kind: kind}
	if summaries == nil {
		summaries = []*pb.Summary{{Rows: 1}}
	}
	for _, s := range summaries {
		s.Formula = formula
		d.Add(s)
	}
	d.parse()
	return d
}

func figureOf(t *testing.T, d *Drawing) *Figure {
	t.Helper()
	f, err := d.Figure()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func coefficient(name string, value, half float64) *pb.Coefficient {
	return &pb.Coefficient{Name: name, Estimate: &value, Lower: new(value - half), Upper: new(value + half)}
}

func TestResidualsNameTheExtremeRows(t *testing.T) {
	r, residuals := rand.New(rand.NewPCG(7, 8)), drawing(KindResiduals, "y ~ x")
	for batch := range 10 {
		d := diagnostics(r, 20_000)
		if batch == 3 {
			d.Residuals[7], d.Standardized[7], d.Leverages[7], d.CooksDistances[7] = -18, -9, 0.5, 27
			d.Leverages[8], d.Standardized[8], d.CooksDistances[8] = 1, math.NaN(), math.NaN()
		}
		residuals.AddRows(d, nil, func(row int) string { return fmt.Sprintf("line %d.%d", batch, row) })
	}
	f := figureOf(t, residuals)
	says(t, f, "200,000 rows", "density", "1 row with leverage 1", "Cook’s D 0.5, 1\n")
	if text := words(t, f); strings.Count(text, "line 3.7\n") != 4 || strings.Count(text, "\nline ") != 12 {
		t.Errorf("want three rows named in each panel, among them 3.7, in %q", text)
	}
	near(t, "parameters", residuals.residuals.parameters.low, 3, 1e-9)

	other := diagnostics(r, 1)
	other.CooksDistances[0] /= 2 // a group with twice the coefficients
	residuals.AddRows(other, nil, strconv.Itoa)
	says(t, figureOf(t, residuals), "!Cook")
}

func TestCoefficients(t *testing.T) {
	many := func(n int) *Figure {
		s := &pb.Summary{Coefficients: []*pb.Coefficient{coefficient(intercept, 1e6, 1), {Name: "twin", Aliased: true}}}
		for i := range n {
			s.Coefficients = append(s.Coefficients, coefficient(fmt.Sprint("x", i), float64(i)-1.2345, 0.25))
		}
		return figureOf(t, drawing(KindCoefficients, "y ~ .", s))
	}
	says(t, many(3), "\nx0\n", "−1.23  [−1.48, −0.98]", "\naliased\n", "intercept is left out", "!(Intercept)")
	says(t, many(299), "\nx0\n", "\nx298\n", "\naliased\n", "!Only")
	says(t, many(2000), "Only the 300 clearest of 2,001 coefficients", "\nx1999\n", "!\nx1\n")

	grouped := func(n int) *Figure {
		c := drawing(KindCoefficients, "y ~ x", &pb.Summary{Group: []string{"thin", "0"}})
		for i := range n {
			c.Add(&pb.Summary{Group: []string{"g", strconv.Itoa(i)}, Rows: 2, Coefficients: []*pb.Coefficient{coefficient(intercept, 1, 1), coefficient("x", float64(-i), 1)}})
		}
		return figureOf(t, c)
	}
	says(t, grouped(3), "6 rows in 4 groups", "\n(Intercept)\n", "\ng, 1\n")
	says(t, grouped(20_000), "evenly spaced", "\ng, 0\n", "\ng, 19999\n", "!\ng, 1\n")
}

var hourly = &pb.ModelSpec{Formula: "y ~ x", Time: &pb.Time{Column: "date", Step: hour, EpochSeconds: true}}

func TestHistory(t *testing.T) {
	r, h := rand.New(rand.NewPCG(9, 10)), &History{}
	for step := range 50_000 {
		s := &pb.Summary{Coefficients: []*pb.Coefficient{coefficient("x", r.Float64(), 0.2)}}
		if step == 0 {
			s.Coefficients = []*pb.Coefficient{coefficient("x", 900, 5000), coefficient("gone", 1, 1)}
		}
		s.Step, s.Forecast = &pb.Span{Start: 1.7e9 + float64(step)*hour}, &pb.Forecast{Rmse: new(1e6 / float64(1+step*step))}
		h.Add(s)
	}
	says(t, h.Figure(hourly, nil), "\n2026\n", "\n0.5\n", "off the scale", "forecast RMSE", "largest errors")
	if gone := h.lines[1][0]; !math.IsNaN(gone.y[1]) {
		t.Error("the line of a coefficient that has gone is not broken")
	}

	h = &History{}
	for group := range 30 {
		h.Add(&pb.Summary{Group: []string{fmt.Sprint("g", group)}, Coefficients: []*pb.Coefficient{{Name: "x", Estimate: new(1.0)}}})
	}
	says(t, h.Figure(hourly, nil), "first 7 of 30 groups", "\ng6\n", "!\ng7\n", "!band", "!forecast")
}

// everyFigure draws each kind of picture from the same numbers, all named name.
func everyFigure(t *testing.T, name string, values []float64) (figures []*Figure) {
	spec := &pb.ModelSpec{Formula: name, DatetimeColumns: []string{name, "x"}, Time: &pb.Time{Column: name}}
	all, grouped, history := &pb.Summary{Rows: 1, Lasso: new(1.0)}, drawing(KindCoefficients, name), &History{}
	for i, x := range values {
		s := &pb.Summary{Group: []string{name}, Coefficients: []*pb.Coefficient{coefficient(name, x, math.Abs(x))}}
		grouped.Add(s)
		s.Step, s.Forecast = &pb.Span{Start: float64(i)}, &pb.Forecast{Rmse: new(math.Abs(x))}
		history.Add(s)
		if i < 40 {
			all.Coefficients = append(all.Coefficients, s.Coefficients[0], coefficient(fmt.Sprintf("x[%d]:%s", i+1, name), x, math.Abs(x)))
			all.LassoPath = append(all.LassoPath, &pb.PathPoint{Penalty: 1 / float64(i+1), CrossValidationError: x, StdError: &x})
		}
	}
	effect := &pb.PartialEffect{Terms: name, Input: name, Level: name, Datetime: true, Inputs: values, Values: values, Lower: values, Upper: values}
	all.PartialEffects = []*pb.PartialEffect{effect, effect}
	for _, kind := range Kinds {
		d := drawing(kind, "y ~ i(x, ref=0)", all)
		if kind == KindCurve {
			d = drawing(kind, "y ~ x", all)
		}
		d.Model.Spec, d.Model.Inputs = spec, []*pb.Input{{Name: "x", Type: pb.InputType_INPUT_TYPE_DATETIME}}
		answers := &pb.DiagnoseResponse{Fitted: values, Residuals: values, Standardized: values, Leverages: values, CooksDistances: values}
		d.AddRows(answers, &pb.Table{Columns: []*pb.Column{{Name: "x", Numbers: values}}}, func(int) string { return name })
		if request := d.Grid(); request != nil {
			grid := request.Table.Columns[0].Numbers
			d.AnswerGrid(&pb.PredictResponse{Values: grid, Lower: grid, Upper: grid})
		}
		d.Answer(all)
		figures = append(figures, figureOf(t, d))
	}
	return append(figures, figureOf(t, grouped), history.Figure(spec, nil))
}

func TestDegenerateNumbers(t *testing.T) {
	for name, values := range map[string][]float64{
		"none":          nil,
		"one":           {0.5},
		"undefined":     {math.NaN(), math.Inf(1), math.Inf(-1)},
		"zeros":         make([]float64, 6),
		"many equal":    slices.Repeat([]float64{0.3}, fewRows+1),
		"two values":    slices.Repeat([]float64{0, 1}, fewRows),
		"an ulp apart":  slices.Repeat([]float64{1e9, math.Nextafter(1e9, 2e9)}, fewRows),
		"nearly as few": {1e9, 1e9 + 1e-3, 1e9, 1e9, 1e9},
		"vast":          {-math.MaxFloat64, -9e299, 0, 1, 2, 9e299, math.MaxFloat64},
		"tiny":          {0, 5e-324, 1e-320, 1e-310, 1e-300},
		"small":         {0, 1e-285, 2e-285, 3e-285, 1e-280},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, f := range everyFigure(t, "x", values) {
				says(t, f, "!NaN", "!Inf")
				if len(values) < 10 && f.height < 352 { // enough to try the rasteriser
					if _, err := f.PNG(); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
}

func TestUsersTextStaysText(t *testing.T) {
	for name, want := range map[string]string{
		`</text><a href="x">&]]>`: `</text><a href="x">&]]>`,
		"a\x00\n\xff\uffff\u202e": `a\x00\n��\u202e`,
		`$\frac{1$ 体重 %d`:         `$\frac{1$ 体重 %d`,
		strings.Repeat("w", 1e5):  "w…w",
	} {
		for i, f := range everyFigure(t, name, []float64{0.1, 0.2, 0.4}) {
			least := 2 // in the title and elsewhere
			if i < len(Kinds) && (Kinds[i] == KindCurve || Kinds[i] == KindCalibration) {
				least = 1
			}
			if text := words(t, f); strings.Count(text, want) < least {
				t.Errorf("want %q %d times in %q", want, least, text)
			}
		}
	}
}

func TestRatiosAreDrawnOnALogScale(t *testing.T) {
	figure := func(exponentiate bool, estimate float64) *Figure {
		d := &Drawing{Model: &pb.Model{Spec: &pb.ModelSpec{Formula: "y ~ x", Loss: pb.Loss_LOSS_LOGISTIC}}, Exponentiate: exponentiate}
		d.Add(&pb.Summary{Rows: 9, Formula: "y ~ x", Coefficients: []*pb.Coefficient{coefficient("x", estimate, math.Ln2)}})
		if err := d.Choose(""); err != nil {
			t.Fatal(err)
		}
		return figureOf(t, d)
	}
	says(t, figure(false, math.Log(4)), "in the log odds", "1.4  [0.7, 2.1]")
	says(t, figure(true, math.Log(4)), "Odds ratios", "4.0  [2.0, 8.0]", "\n1\n", "\n5\n")
	says(t, figure(true, 0), "1.00  [0.50, 2.00]", "\n1.5\n")
	says(t, figure(true, 1e6), "Odds ratios")
}

func TestTrendsArePerDay(t *testing.T) {
	spec := &pb.ModelSpec{Formula: "y ~ date", DatetimeColumns: []string{"date"}, Time: hourly.Time}
	s := &pb.Summary{Rows: 9, Formula: spec.Formula, Coefficients: []*pb.Coefficient{coefficient("date", 3.0/day, 1.0/day)}}
	d, h := &Drawing{Model: &pb.Model{Spec: spec}}, &History{Calendar: report.NewCalendar(spec, spec.Formula)}
	d.Add(s)
	h.Add(s)
	if err := d.Choose(""); err != nil {
		t.Fatal(err)
	}
	says(t, figureOf(t, d), "date (per day)", "3.0  [2.0, 4.0]")
	says(t, h.Figure(spec, nil), "date (per day)")
}

func TestTicks(t *testing.T) {
	start := float64(time.Date(2024, 2, 27, 22, 10, 0, 0, time.UTC).Unix())
	for want, ticks := range map[string][]gonum.Tick{
		"−0.2|0|0.2|0.4|0.6":                  numberTicks(-0.3, 0.7),
		"1000000000.1|1000000000.2":           numberTicks(1e9+0.01, 1e9+0.29),
		"0|1e−09|2e−09":                       numberTicks(-1e-10, 2.9e-9),
		"2025|2026|2027|2028":                 dateTicks(start, start+48*month),
		"2024-03-04|2024-03-11|2024-03-18":    dateTicks(start, start+21*day),
		"23:00\n2024-02-27|00:00\n2024-02-28": dateTicks(start, start+4*hour)[:2],
		"0.001|0.01|0.1|1":                    logTicks(-3.2, 0.1),
		"0.5|1|2|5":                           logTicks(-0.4, 0.8),
		"Apr 2024|Jul 2024|Oct 2024|Jan 2025": dateTicks(start+day*5, start+15*month)[:4],
	} {
		var labels []string
		for _, tick := range ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.PNG")
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Mkdir(filepath.Join(dir, "folder.svg"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"a.pdf": ".png or .svg", "png": ".png or .svg", "no/a.png": "cannot write", "folder.svg": "not a regular file"} {
		if _, err := NewFile(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	file, err := NewFile(path)
	if old, _ := os.ReadFile(path); err != nil || string(old) != "old" {
		t.Fatalf("before Save the file holds %q, error %v", old, err)
	}
	if err := file.Save(figureOf(t, drawing(KindCoefficients, "y ~ 0"))); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if _, err := png.Decode(bytes.NewReader(data)); err != nil {
		t.Error(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
}
