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

	pb "example.com/gramian/gen/go/gramian/v1"
)

const level = "95% confidence"

var notANumber = regexp.MustCompile(`NaN|Inf`)

// words returns a figure's text, a line for each piece, after checking that its
// SVG is sound, small and made only of shapes.
func words(t *testing.T, f *Figure) string {
	t.Helper()
	data, err := f.svg()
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

func coefficient(name string, value, half float64) *pb.Coefficient {
	return &pb.Coefficient{Name: name, Estimate: &value, Lower: new(value - half), Upper: new(value + half)}
}

func TestResidualsNameTheExtremeRows(t *testing.T) {
	r, residuals := rand.New(rand.NewPCG(7, 8)), &Residuals{}
	for batch := range 10 {
		d := diagnostics(r, 20_000)
		if batch == 3 {
			d.Residuals[7], d.Standardized[7], d.Leverages[7], d.CooksDistances[7] = -18, -9, 0.5, 27
			d.Leverages[8], d.Standardized[8], d.CooksDistances[8] = 1, math.NaN(), math.NaN()
		}
		residuals.Add(d, func(row int) string { return fmt.Sprintf("line %d.%d", batch, row) })
	}
	f := residuals.Figure("y ~ x")
	says(t, f, "200,000 rows", "density", "1 row with leverage 1", "Cook’s distance 0.5, 1\n")
	if text := words(t, f); strings.Count(text, "line 3.7\n") != 4 || strings.Count(text, "\nline ") != 12 {
		t.Errorf("want three rows named in each panel, among them 3.7, in %q", text)
	}
	near(t, "parameters", residuals.parameters.low, 3, 1e-9)

	other := diagnostics(r, 1)
	other.CooksDistances[0] /= 2 // a group with twice the coefficients
	residuals.Add(other, strconv.Itoa)
	says(t, residuals.Figure("y ~ x"), "!Cook")
}

func TestCoefficients(t *testing.T) {
	many := func(n int) *Figure {
		s, c := &pb.Summary{Coefficients: []*pb.Coefficient{coefficient(intercept, 1e6, 1), {Name: "twin", Aliased: true}}}, &Coefficients{}
		for i := range n {
			s.Coefficients = append(s.Coefficients, coefficient(fmt.Sprint("x", i), float64(i)-1.2345, 0.25))
		}
		c.Add(s)
		return c.Figure("y ~ .", level)
	}
	says(t, many(3), "\nx0\n", "−1.23  [−1.48, −0.98]", "\naliased\n", "intercept is left out", "!(Intercept)")
	says(t, many(299), "\nx0\n", "\nx298\n", "\naliased\n", "!Only")
	says(t, many(2000), "Only the 300 clearest of 2,001 coefficients", "\nx1999\n", "!\nx1\n")

	grouped := func(n int) *Figure {
		c := &Coefficients{}
		c.Add(&pb.Summary{Group: []string{"thin", "0"}})
		for i := range n {
			c.Add(&pb.Summary{Group: []string{"g", strconv.Itoa(i)}, Rows: 2, Coefficients: []*pb.Coefficient{coefficient(intercept, 1, 1), coefficient("x", float64(-i), 1)}})
		}
		return c.Figure("y ~ x", level)
	}
	says(t, grouped(3), "6 rows in 4 groups", "\n(Intercept)\n", "\ng, 1\n")
	says(t, grouped(20_000), "evenly spaced", "\ng, 0\n", "\ng, 19999\n", "!\ng, 1\n")
}

func TestHistory(t *testing.T) {
	r, h := rand.New(rand.NewPCG(9, 10)), &History{Time: Variable{"date", true}}
	for step := range 50_000 {
		s := &pb.Summary{Coefficients: []*pb.Coefficient{coefficient("x", r.Float64(), 0.2)}}
		if step == 0 {
			s.Coefficients = []*pb.Coefficient{coefficient("x", 900, 5000), coefficient("gone", 1, 1)}
		}
		s.Step, s.Forecast = &pb.Span{Start: 1.7e9 + float64(step)*hour}, &pb.Forecast{Rmse: new(1e6 / float64(1+step*step))}
		h.Add(s)
	}
	says(t, h.Figure("y ~ x", level, "so far"), "\n2026\n", "\n0.5\n", "off the scale", "forecast RMSE", "largest errors")
	if gone := h.lines[1][0]; !math.IsNaN(gone.y[1]) {
		t.Error("the line of a coefficient that has gone is not broken")
	}

	h = &History{}
	for group := range 30 {
		h.Add(&pb.Summary{Group: []string{fmt.Sprint("g", group)}, Coefficients: []*pb.Coefficient{{Name: "x", Estimate: new(1.0)}}})
	}
	says(t, h.Figure("y ~ x", level, "so far"), "first 7 of 30 groups", "\ng6\n", "!\ng7\n", "!band", "!forecast")
}

// everyFigure draws each kind of picture from the same numbers, all named name.
func everyFigure(name string, values []float64) []*Figure {
	residuals, curve := &Residuals{}, &Curve{X: Variable{name, true}, Y: Variable{Name: name}}
	residuals.Add(&pb.DiagnoseResponse{Fitted: values, Residuals: values, Standardized: values, Leverages: values, CooksDistances: values},
		func(int) string { return name })
	curve.Add(values, values)
	grid := curve.Grid(100)
	single, grouped, history, all := &Coefficients{}, &Coefficients{}, &History{Time: Variable{name, true}}, &pb.Summary{}
	for i, x := range values {
		s := &pb.Summary{Group: []string{name}, Coefficients: []*pb.Coefficient{coefficient(name, x, math.Abs(x))}}
		grouped.Add(s)
		s.Step, s.Forecast = &pb.Span{Start: float64(i)}, &pb.Forecast{Rmse: new(math.Abs(x))}
		history.Add(s)
		all.Coefficients = append(all.Coefficients, s.Coefficients...)
	}
	single.Add(all)
	all.Smooths = []*pb.Smooth{{Term: name, Curve: &pb.Curve{Inputs: values, Values: values, Lower: values, Upper: values}}}
	smooths := &Smooths{}
	smooths.Choose(all)
	smooths.Add(all)
	return []*Figure{
		residuals.Figure(name), curve.Figure(name, grid, &pb.PredictResponse{Values: grid, Lower: grid, Upper: grid}, level),
		single.Figure(name, level), grouped.Figure(name, level), history.Figure(name, level, "so far"),
		smooths.Figure(name, level, func(term string) Variable { return Variable{term, true} }),
	}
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
			for _, f := range everyFigure("x", values) {
				says(t, f, "!NaN", "!Inf")
				if len(values) < 10 && f.height < 400 { // enough to try the rasteriser
					if _, err := f.png(); err != nil {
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
		for _, f := range everyFigure(name, []float64{0.1, 0.2, 0.4}) {
			if text := words(t, f); strings.Count(text, want) < 2 {
				t.Errorf("want %q in the title and elsewhere in %q", want, text)
			}
		}
	}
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
	if err := file.Save((&Coefficients{}).Figure("y ~ 0", level)); err != nil {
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
