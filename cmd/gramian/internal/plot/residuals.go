package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// residuals gathers the panels of R's plot.lm. Without leverages there are three, of Pearson's residuals.
type residuals struct {
	raw, spread, leverage cloud
	order                 ranks

	largest, mostStandardized, mostInfluential extremes

	parameters extent // the number of coefficients, which groups may differ in
	saturated  int64  // rows with leverage 1
	family     bool
	leverages  bool    // some fits have none
	scale      float64 // of Pearson's residuals, which the ranks take in its units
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

func (r *residuals) add(b *batch, loss pb.Loss, parameter float64) {
	linear, pearson, roots := make([]float64, len(b.Fitted)), make([]float64, len(b.Fitted)), make([]float64, len(b.Fitted))
	for row, mean := range b.Fitted {
		linear[row], pearson[row] = link(loss, mean), b.Residuals[row]*math.Sqrt(b.precisions[row]/variance(loss, parameter, mean))
	}
	r.family = hasLink(loss)
	r.raw.add(linear, pearson)
	r.largest.offer(pearson, linear, pearson, b.name)

	scaled := pearson
	r.leverages = r.leverages || slices.ContainsFunc(b.Leverages, drawable)
	if r.leverages {
		scaled, r.scale = b.counted(b.Standardized), 1
		r.addLeverages(scaled, b.counted(b.Leverages), b.CooksDistances, b.name)
	} else if r.scale == 0 {
		r.scale = typicalSize(pearson)
	}
	for row, z := range scaled {
		roots[row] = math.Sqrt(math.Abs(z))
		r.order.add(z / cmp.Or(r.scale, 1))
	}
	r.spread.add(linear, roots)
	r.mostStandardized.offer(scaled, linear, scaled, b.name)
}

// typicalSize is the median of those that are not 0, or 0.
func typicalSize(values []float64) float64 {
	var sizes []float64
	for _, x := range values {
		if x != 0 && drawable(x) && len(sizes) < fewRows {
			sizes = append(sizes, math.Abs(x))
		}
	}
	if len(sizes) == 0 {
		return 0
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}

func (r *residuals) addLeverages(standardized, leverages, distances []float64, name func(row int) string) {
	for row, z := range standardized {
		switch h, cook := leverages[row], distances[row]; {
		case h == 1:
			r.saturated++
		case cook > 1e-200 && drawable(z):
			r.parameters = r.parameters.with(z * z * h / ((1 - h) * cook))
		}
	}
	r.leverage.add(leverages, standardized)
	r.mostInfluential.offer(distances, leverages, standardized, name)
}

const (
	againstFitted = "Residuals against fitted"
	undefined     = "Undefined for this fit"
)

// names says what the residuals are, what they are once scaled, and what they are drawn against.
func (r *residuals) names(spec *pb.ModelSpec) (raw, scaled, fitted string) {
	raw, scaled, fitted = "Residuals", "Standardized residuals", "Fitted values"
	switch {
	case hasLink(spec.Loss):
		raw, scaled, fitted = "Pearson residuals", "Std. deviance residuals", "Linear predictor"
	case spec.Weights != "" && spec.WeightKind != pb.WeightKind_WEIGHT_KIND_FREQUENCY:
		raw = "Weighted residuals"
	}
	if !r.leverages {
		scaled = raw
	}
	return raw, scaled, fitted
}

func (r *residuals) figure(title string, spec *pb.ModelSpec) *Figure {
	var roots []tag
	for _, t := range r.mostStandardized.tags {
		roots = append(roots, tag{t.x, math.Sqrt(math.Abs(t.y)), t.name})
	}
	raw, scaled, fitted := r.names(spec)
	zero := func(s surface) { s.horizontal(0, guide) }
	panels := []*gonum.Plot{
		r.scatter(againstFitted, &r.raw, r.largest.tags, zero, axis{name: fitted, extent: r.raw.x}, axis{name: raw, extent: r.raw.y.with(0)}),
		r.quantiles(scaled),
		r.scatter("Scale–location", &r.spread, roots, func(surface) {},
			axis{name: fitted, extent: r.spread.x}, axis{name: "√|" + scaled + "|", extent: r.spread.y.with(0)}),
	}
	f := newFigure(title, panels, 3, 250, 230)
	if r.leverages {
		leverage := r.scatter("Residuals against leverage", &r.leverage, r.mostInfluential.tags, func(s surface) { zero(s); r.contours(s) },
			axis{name: "Leverage", extent: r.leverage.x.with(0)}, axis{name: scaled, extent: r.leverage.y.with(0)})
		f = newFigure(title, append(panels, leverage), 2, 290, 220)
	}
	// With no residual variance to scale by, rounding would pass for a trend.
	if fitted, e := r.raw.x, r.raw.y; r.raw.rows > 0 && r.order.n == 0 && max(-e.low, e.high) <= 1e-15*max(-fitted.low, fitted.high) {
		f.panels[0] = emptyPanel(againstFitted, "The fit is exact")
	}
	f.say("%s. Orange lines are lowess smooths.", report.Count(r.raw.rows, "row"))
	r.raw.explain(f)
	if spec.WeightKind == pb.WeightKind_WEIGHT_KIND_FREQUENCY {
		f.say("Each row is drawn once, whatever its frequency.")
	}
	if r.raw.rows > 0 && !r.leverages {
		f.say("This fit has no leverages, so the residuals are not standardized.")
	}
	if r.saturated > 0 && r.order.n > 0 {
		f.say("Only the first panel shows the %s with leverage 1.", report.Count(r.saturated, "row"))
	}
	return f
}

func (r *residuals) scatter(title string, c *cloud, tags []tag, guides layer, x, y axis) *gonum.Plot {
	if c.rows == 0 {
		return emptyPanel(title, undefined)
	}
	p := newPanel(title, x, y)
	smoothX, smoothY := c.smooth(r.refits())
	p.Add(layer(c.draw), guides, layer(func(s surface) {
		s.line(smoothX, smoothY, draw.LineStyle{Color: vermilion, Width: 1.4})
		s.tags(tags, append(c.points(), alongLine(smoothX, smoothY)...))
	}))
	return p
}

// refits are those of R's lowess. Under a family it makes none, since the rarer outcome is no outlier.
func (r *residuals) refits() int {
	if r.family {
		return 0
	}
	return 3
}

// quantiles draws the Q–Q panel, with R's line through the quartiles.
func (r *residuals) quantiles(name string) *gonum.Plot {
	const title = "Normal Q–Q"
	n := r.order.n
	if n == 0 {
		return emptyPanel(title, undefined)
	}
	sorted := r.order.sorted()
	value := func(rank int64) float64 { return cmp.Or(r.scale, 1) * sorted(rank) }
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
		axis{name: name, extent: extentOf(value(0), value(n-1))})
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
		x, y := []float64{p.X.Min, p.X.Max}, []float64{middle + slope*p.X.Min, middle + slope*p.X.Max}
		s.line(x, y, guide)
		s.tags(tags, append(dots, alongLine(x, y)...))
	}))
	return p
}

// contours draws where Cook's distance is 0.5 and 1. If no row comes near
// those, it draws a round distance that the most influential rows pass.
func (r *residuals) contours(s surface) {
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
		// Over the frame, where nothing else is drawn.
		name := "Cook’s D" + minus(key[1:])
		at := s.Max.Add(vg.Point{X: -style.Width(name), Y: 4})
		s.StrokeLine2(dotted, at.X-13, at.Y+4, at.X-3, at.Y+4)
		s.FillText(style, at, name)
	}
}
