package plot

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	pb "example.com/gramian/gen/go/gramian/v1"
)

func summaryOf(names ...string) *pb.Summary {
	s := &pb.Summary{Rows: 9}
	for i, name := range names {
		s.Coefficients = append(s.Coefficients, coefficient(name, float64(i), 0.5))
	}
	return s
}

func TestTheUsualKind(t *testing.T) {
	for formula, want := range map[string]Kind{
		"y ~ x + g":                  KindCoefficients,
		"y ~ log(x) * z":             KindCoefficients,
		"y ~ C(t, ref=2)":            KindCoefficients,
		"y ~ i(g)":                   KindCoefficients,
		"y ~ x + I(x^2)":             KindPartialEffects,
		"y ~ poly(x, 2) + g":         KindPartialEffects,
		"y ~ ns(x, df=3)":            KindPartialEffects,
		"y ~ i(t, ref=2) + s(x) | g": KindEventStudy,
	} {
		d := drawing("", formula, summaryOf("t[1]", "t[3]", "g[a]", "g[b]"))
		if err := d.Choose("", OfSummary...); err != nil || d.Kind != want {
			t.Errorf("%s gets %q, error %v; want %q", formula, d.Kind, err, want)
		}
	}
}

func TestEventsHaveTheirReferences(t *testing.T) {
	for _, c := range []struct {
		formula string
		names   []string
		want    map[string]float64
	}{
		{"y ~ i(t, d, ref=c(-1, -1000))", []string{"t[-2]:d", "t[0]:d", "t[10]:d"}, map[string]float64{"-2": -2, "-1": -1, "0": 0, "10": 10}},
		{"y ~ d * C(t, ref=1)", []string{"d", "t[2]", "t[3]", "d:t[2]", "d:t[3]"}, map[string]float64{"1": 1, "2": 2, "3": 3}},
		{`y ~ i(t, ref="1970-01-02")`, []string{"t[1970-01-01]", "t[1970-01-03]"}, map[string]float64{"1970-01-01": 0, "1970-01-02": day, "1970-01-03": 2 * day}},
		{`y ~ i(t, ref="Q2")`, []string{"at[Q0]", "t[Q1]", "t[Q3]"}, map[string]float64{"Q1": 0, "Q2": 1, "Q3": 2}},
	} {
		events := drawing(KindEventStudy, c.formula, summaryOf(c.names...)).events()
		if len(events) != 1 {
			t.Fatalf("%s has %d events", c.formula, len(events))
		}
		if got, _ := events[0].place(); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.formula, got, c.want)
		}
	}
}

// waves returns the means and the responses that R makes with k = 1:n, plogis(sin(k)) and cos(k^2) > 0.2 - sin(k) / 2.
func waves(n int) *pb.DiagnoseResponse {
	d := &pb.DiagnoseResponse{}
	for row := range n {
		k, y := float64(row+1), 0.0
		if math.Cos(k*k) > 0.2-math.Sin(k)/2 {
			y = 1
		}
		mean := 1 / (1 + math.Exp(-math.Sin(k)))
		d.Fitted, d.Residuals = append(d.Fitted, mean), append(d.Residuals, y-mean)
	}
	return d
}

// The expected values are R's means of the last tenth, with the interval of prop.test(correct = FALSE).
func TestCalibrationIsOfTenths(t *testing.T) {
	for _, c := range []struct {
		rows      int
		want      []float64
		tolerance float64
	}{
		{1000, []float64{0.727805759, 0.57, 0.472153895, 0.662667015}, 1e-7},
		{200_000, []float64{0.727818615, 0.5936, 0.586775637, 0.600388413}, 5e-4}, // from merged rows
	} {
		d := drawing(KindCalibration, "y ~ x")
		d.AddRows(waves(c.rows), nil, nil)
		predicted, observed := d.calibration.points(pb.Loss_LOSS_LOGISTIC, 0.95)
		for i, got := range []float64{predicted[9], observed[9].value, observed[9].lower, observed[9].upper} {
			near(t, fmt.Sprint("number ", i, " of ", c.rows), got, c.want[i], c.tolerance)
		}
		if len(d.calibration.bins) >= mostBins {
			t.Errorf("%d bins are kept", len(d.calibration.bins))
		}
	}
}

func TestCalibrationCountsTrialsAndKeepsTiesTogether(t *testing.T) {
	d := drawing(KindCalibration, "cbind(won, lost) ~ g")
	d.AddRows(&pb.DiagnoseResponse{Fitted: []float64{0.5, 0.5, 0.9}, Residuals: []float64{0.5, -0.5, 0}}, &pb.Table{Columns: []*pb.Column{
		{Name: "won", Integers: []int64{10, 0, 9}}, {Name: "lost", Numbers: []float64{0, 30, 1}},
	}}, nil)
	if _, observed := d.calibration.points(pb.Loss_LOSS_LOGISTIC, 0.95); !slices.Equal(values(observed), []float64{0.25, 0.9}) {
		t.Errorf("observed %v", values(observed))
	}
}

// The expected values are the ends of R's lowess(qlogis(mu), (y - mu) / sqrt(mu * (1 - mu)), iter = 0), as plot.lm draws a glm.
func TestAFamilysResidualsArePearsons(t *testing.T) {
	d := drawing(KindResiduals, "y ~ x")
	d.Model.Spec.Loss = pb.Loss_LOSS_LOGISTIC
	d.AddRows(waves(300), nil, strconv.Itoa)
	x, y := d.residuals.raw.smooth(d.residuals.refits())
	for i, want := range []float64{-0.999990207, 0.0932812222, -0.383245829} {
		near(t, "an end of the smooth", []float64{x[0], y[0], y[len(y)-1]}[i], want, 1e-6)
	}
	says(t, figureOf(t, d), "\nPearson residuals\n", "\nLinear predictor\n", "Normal Q–Q", "Scale–location", "no leverages", "!Undefined")
}

func TestQuantilesHaveAnyScale(t *testing.T) {
	for _, scale := range []float64{1e-9, 1e9} {
		answers, d := diagnostics(rand.New(rand.NewPCG(1, 2)), 5001), drawing(KindResiduals, "y ~ x")
		for row := range answers.Residuals {
			answers.Residuals[row] *= scale
		}
		d.AddRows(&pb.DiagnoseResponse{Fitted: answers.Fitted, Residuals: answers.Residuals}, nil, strconv.Itoa)
		near(t, "a quartile", d.residuals.scale*d.residuals.order.sorted()(1250)/scale, slices.Sorted(slices.Values(answers.Residuals))[1250]/scale, 1e-3)
	}
}

func TestDatesAreOnTheModelsClocks(t *testing.T) {
	tokyo := time.FixedZone("", 9*hour)
	start := float64(time.Date(2024, 3, 1, 0, 0, 0, 0, tokyo).Unix())
	if tick := (axis{zone: tokyo}).calendarTicks(start-hour, start+5*day)[0]; tick.Value != start || tick.Label != "2024-03-01" {
		t.Errorf("the first tick is %v, not at %v", tick, start)
	}
	if tick := (axis{zone: time.UTC, periodic: true, extent: extentOf(0, 7*day)}).calendarTicks(-hour, 8*day)[0]; tick.Label != "Thu" {
		t.Errorf("a week from 1970 starts with %v", tick)
	}
}

// textBoxes is a canvas that notes where each piece of text goes. Only right angles turn it.
type textBoxes struct {
	recorder.Canvas
	turned bool
	boxes  []vg.Rectangle
	texts  []string
}

func (c *textBoxes) Rotate(float64) { c.turned = true }
func (c *textBoxes) Pop()           { c.turned = false }

func (c *textBoxes) FillString(face font.Face, at vg.Point, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	size := face.Font.Size
	box := vg.Rectangle{Min: vg.Point{Y: -0.15 * size}, Max: vg.Point{X: lettering(size, ink).Width(text), Y: 0.72 * size}}.Add(at)
	if c.turned {
		box = vg.Rectangle{Min: vg.Point{X: -box.Max.Y, Y: box.Min.X}, Max: vg.Point{X: -box.Min.Y, Y: box.Max.X}}
	}
	c.boxes, c.texts = append(c.boxes, box), append(c.texts, text)
}

func TestLabelsNeitherOverprintNorLeaveThePage(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	for _, name := range []string{"x", strings.Repeat("a long name ", 30), strings.Repeat("関東地方", 30)} {
		for _, origin := range []float64{0, 1.7e9} {
			values := make([]float64, 40)
			for i := range values {
				values[i] = origin + r.NormFloat64()
			}
			slices.Sort(values)
			for _, f := range everyFigure(t, name, values) {
				width, height := f.size()
				c := &textBoxes{}
				page := draw.NewCanvas(c, width, height)
				f.draw(page)
				for i, box := range c.boxes {
					if !page.Contains(box.Min) || !page.Contains(box.Max) {
						t.Errorf("%q leaves the page, of %.80q", c.texts[i], f.caption)
					}
					if j := slices.IndexFunc(c.boxes[:i], func(other vg.Rectangle) bool { return overlap(box, other) }); j >= 0 {
						t.Errorf("%q overprints %q", c.texts[i], c.texts[j])
					}
				}
			}
		}
	}
}
