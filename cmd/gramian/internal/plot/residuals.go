package plot

import (
	"fmt"
	"math"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// Residuals gathers the four panels of R's plot.lm. The zero value is ready.
type Residuals struct {
	raw, spread, leverage cloud
	order                 ranks

	largest, mostStandardized, mostInfluential extremes

	parameters extent // the number of coefficients, which groups may differ in
	saturated  int64  // rows with leverage 1
	leverages  bool   // a Huber or quantile fit has none
	roots      []float64
}

// extremes keeps the three points of the largest size, largest first.
type extremes struct {
	sizes []float64
	tags  []tag
}

func (e *extremes) offer(sizes, x, y []float64, name func(row int) string) {
	const most = 3
	for row, size := range sizes {
		size = math.Abs(size)
		if size == 0 || len(e.sizes) == most && size <= e.sizes[most-1] || !drawable(size) || !drawable(x[row]) || !drawable(y[row]) {
			continue
		}
		i := len(e.sizes)
		for i > 0 && e.sizes[i-1] < size {
			i--
		}
		n := min(len(e.sizes)+1, most)
		e.sizes, e.tags = slices.Insert(e.sizes, i, size)[:n], slices.Insert(e.tags, i, tag{x[row], y[row], name(row)})[:n]
	}
}

// Add takes a batch of diagnostics. name says what to call one of its rows.
func (r *Residuals) Add(d *pb.DiagnoseResponse, name func(row int) string) {
	r.roots = r.roots[:0]
	for row, z := range d.Standardized {
		r.order.add(z)
		r.roots = append(r.roots, math.Sqrt(math.Abs(z)))
		switch h, cook := d.Leverages[row], d.CooksDistances[row]; {
		case h == 1:
			r.saturated++
		case cook > 1e-200:
			r.parameters = r.parameters.with(z * z * h / ((1 - h) * cook))
		}
	}
	r.leverages = r.leverages || slices.ContainsFunc(d.Leverages, drawable)
	r.raw.add(d.Fitted, d.Residuals)
	r.spread.add(d.Fitted, r.roots)
	r.leverage.add(d.Leverages, d.Standardized)
	r.largest.offer(d.Residuals, d.Fitted, d.Residuals, name)
	r.mostStandardized.offer(d.Standardized, d.Fitted, d.Standardized, name)
	r.mostInfluential.offer(d.CooksDistances, d.Leverages, d.Standardized, name)
}

const (
	againstFitted = "Residuals against fitted"
	standardized  = "Standardized residuals"
	undefined     = "Undefined for this fit"
)

// Figure draws the rows so far.
func (r *Residuals) Figure(title string) *Figure {
	var roots []tag
	for _, t := range r.mostStandardized.tags {
		roots = append(roots, tag{t.x, math.Sqrt(math.Abs(t.y)), t.name})
	}
	zero := func(s surface) { s.horizontal(0, guide) }
	f := newFigure(title, []*gonum.Plot{
		scatter(againstFitted, &r.raw, r.largest.tags, zero,
			axis{name: "Fitted values", extent: r.raw.x}, axis{name: "Residuals", extent: r.raw.y.with(0)}),
		r.quantiles(),
		scatter("Scale–location", &r.spread, roots, func(surface) {},
			axis{name: "Fitted values", extent: r.spread.x}, axis{name: "√|" + standardized + "|", extent: r.spread.y.with(0)}),
		scatter("Residuals against leverage", &r.leverage, r.mostInfluential.tags, func(s surface) { zero(s); r.contours(s) },
			axis{name: "Leverage", extent: r.leverage.x.with(0)}, axis{name: standardized, extent: r.leverage.y.with(0)}),
	}, 2, 290, 220)
	if r.raw.rows > 0 && !r.leverages {
		f = newFigure(title, f.panels[:1], 1, 500, 310)
	}
	// With no residual variance to scale by, rounding would pass for a trend.
	if fitted, e := r.raw.x, r.raw.y; r.raw.rows > 0 && r.order.n == 0 && max(-e.low, e.high) <= 1e-15*max(-fitted.low, fitted.high) {
		f.panels[0] = emptyPanel(againstFitted, "The fit is exact")
	}
	f.say("%s. Orange lines are lowess smooths.", report.Count(r.raw.rows, "row"))
	r.raw.explain(f)
	if r.saturated > 0 && r.order.n > 0 {
		f.say("Only the first panel shows the %s with leverage 1.", report.Count(r.saturated, "row"))
	}
	return f
}

func scatter(title string, c *cloud, tags []tag, guides layer, x, y axis) *gonum.Plot {
	if c.rows == 0 {
		return emptyPanel(title, undefined)
	}
	p := newPanel(title, x, y)
	smoothX, smoothY := c.smooth()
	p.Add(layer(c.draw), guides, layer(func(s surface) {
		s.line(smoothX, smoothY, draw.LineStyle{Color: vermilion, Width: 1.4})
		s.tags(tags, c.points())
	}))
	return p
}

// quantiles draws the Q–Q panel, with R's line through the quartiles.
func (r *Residuals) quantiles() *gonum.Plot {
	const title = "Normal Q–Q"
	n := r.order.n
	if n == 0 {
		return emptyPanel(title, undefined)
	}
	value := r.order.sorted()
	quantile := func(p float64) float64 {
		rank, share := math.Modf(p * float64(n-1))
		return (1-share)*value(int64(rank)) + share*value(min(int64(rank)+1, n-1))
	}
	const quartile = 0.6744897501960817
	middle, slope := (quantile(0.25)+quantile(0.75))/2, (quantile(0.75)-quantile(0.25))/(2*quartile)

	// The most extreme rows come in order, from one end or the other.
	tags, below, above := slices.Clone(r.mostStandardized.tags), int64(0), n-1
	for i, t := range tags {
		if t.y < 0 {
			tags[i].x, below = r.order.score(below), below+1
		} else {
			tags[i].x, above = r.order.score(above), above-1
		}
	}
	p := newPanel(title, axis{name: "Normal quantiles", extent: extentOf(r.order.score(0), r.order.score(n-1))},
		axis{name: standardized, extent: extentOf(value(0), value(n-1))})
	p.Add(layer(func(s surface) {
		var last vg.Point
		var dots []clump
		for _, rank := range r.order.shown() {
			dot := clump{r.order.score(rank), value(rank), 1}
			dots = append(dots, dot)
			at := s.at(dot.x, dot.y)
			if gap := at.Sub(last); n <= fewRows {
				s.dot(at, 1.8, translucent(blue, 0x88))
			} else if gap.Dot(gap) > 1 {
				s.dot(at, 1.4, blue)
				last = at
			}
		}
		s.line([]float64{p.X.Min, p.X.Max}, []float64{middle + slope*p.X.Min, middle + slope*p.X.Max}, guide)
		for _, x := range extentOf(p.X.Min, p.X.Max).spread(100) { // names keep off the line too
			dots = append(dots, clump{x, middle + slope*x, 1})
		}
		s.tags(tags, dots)
	}))
	return p
}

// contours draws where Cook's distance is 0.5 and 1. If no row comes near
// those, it draws a round distance that the most influential rows pass.
func (r *Residuals) contours(s surface) {
	parameters := r.parameters.high
	if !r.parameters.some || parameters-r.parameters.low > 1e-6*parameters {
		return // no one curve holds for all the groups
	}
	levels := []float64{0.5, 1}
	if worst := extentOf(r.mostInfluential.sizes...).high; worst > 1e-200 && worst < 0.5 {
		level, _ := roundStep(worst / 2.5)
		levels = slices.Compact([]float64{level, 0.5, 1})
	}
	h := extentOf(s.plot.X.Max/1000, min(s.plot.X.Max, 1)).spread(200)
	style, key := lettering(7.5, grey), ""
	dotted := draw.LineStyle{Color: grey, Width: 0.9, Dashes: []vg.Length{1, 2}}
	for _, level := range levels {
		visible := false
		for _, sign := range []float64{1, -1} {
			z := make([]float64, len(h))
			for i := range h {
				z[i] = sign * math.Sqrt(level*parameters*(1-h[i])/h[i])
				visible = visible || s.plot.Y.Min < z[i] && z[i] < s.plot.Y.Max
			}
			s.line(h, z, dotted)
		}
		if visible {
			key += fmt.Sprintf(", %.1g", level)
		}
	}
	if key != "" {
		at := s.Min.Add(vg.Point{X: 5, Y: 2})
		s.StrokeLine2(dotted, at.X, at.Y+4, at.X+10, at.Y+4)
		s.FillText(style, at.Add(vg.Point{X: 13}), "Cook’s distance"+minus(key[1:]))
	}
}
