package plot

import (
	"image/color"
	"iter"
	"math"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A layer draws on a panel. We use none of gonum's plotters, which refuse NaN.
type layer func(surface)

func (l layer) Plot(c draw.Canvas, p *gonum.Plot) { l(surface{c, p}) }

// A surface is the inside of a panel, addressed in the data's units.
type surface struct {
	draw.Canvas
	plot *gonum.Plot
}

// at keeps what is far outside near enough for clipping to be accurate.
func (s surface) at(x, y float64) vg.Point {
	near := func(share float64) float64 { return max(-1e4, min(share, 1e4)) }
	return vg.Point{X: s.X(near(s.plot.X.Norm(x))), Y: s.Y(near(s.plot.Y.Norm(y)))}
}

func (s surface) horizontal(y float64, style draw.LineStyle) {
	s.line([]float64{s.plot.X.Min, s.plot.X.Max}, []float64{y, y}, style)
}

func (s surface) vertical(x float64, style draw.LineStyle) {
	s.line([]float64{x, x}, []float64{s.plot.Y.Min, s.plot.Y.Max}, style)
}

func (s surface) dot(at vg.Point, radius vg.Length, c color.Color) {
	s.DrawGlyph(draw.GlyphStyle{Color: c, Radius: radius, Shape: draw.CircleGlyph{}}, at)
}

// ring draws a hollow dot.
func (s surface) ring(at vg.Point) {
	s.dot(at, 3, ink)
	s.dot(at, 2.2, color.White)
}

// line joins points, and breaks at NaN. One that stands alone gets a dot.
func (s surface) line(x, y []float64, style draw.LineStyle) {
	for from, to := range runs(x, y) {
		points := s.trace(x[from:to], y[from:to])
		if len(points) == 1 {
			s.dot(points[0], 1.5*style.Width, style.Color)
		} else {
			s.StrokeLines(style, s.ClipLinesXY(points)...)
		}
	}
}

// A ribbon is a curve with a band around it, in order of x. Any part may be NaN.
type ribbon struct{ x, y, lower, upper []float64 }

func (r *ribbon) add(x, y, lower, upper float64) {
	r.x, r.y, r.lower, r.upper = append(r.x, x), append(r.y, y), append(r.lower, lower), append(r.upper, upper)
}

func (r *ribbon) estimates() []estimate {
	points := make([]estimate, len(r.x))
	for i := range points {
		points[i] = estimate{value: r.y[i], lower: r.lower[i], upper: r.upper[i]}
	}
	return points
}

func (r *ribbon) banded() bool { return slices.ContainsFunc(r.lower, drawable) }

func (s surface) band(r *ribbon, c color.Color) {
	for from, to := range runs(r.x, r.lower, r.upper) {
		lower, upper := s.trace(r.x[from:to], r.lower[from:to]), s.trace(r.x[from:to], r.upper[from:to])
		slices.Reverse(upper)
		if outline := slices.Concat(lower, upper); r.x[from] == r.x[to-1] {
			s.StrokeLines(draw.LineStyle{Color: c, Width: 4}, s.ClipLinesXY(outline)...)
		} else {
			s.FillPolygon(c, s.ClipPolygonXY(outline))
		}
	}
}

// runs yields the bounds of each stretch in which all the columns are drawable.
func runs(columns ...[]float64) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		from, n := 0, len(columns[0])
		for i := range n + 1 {
			if i < n && !slices.ContainsFunc(columns, func(c []float64) bool { return !drawable(c[i]) }) {
				continue
			}
			if i > from && !yield(from, i) {
				return
			}
			from = i + 1
		}
	}
}

// trace places a line's points. Of those that share a column of pixels it
// keeps the lowest and the highest, so a line of any length has a bounded size.
func (s surface) trace(x, y []float64) (points []vg.Point) {
	column := func(i int) float64 { return math.Floor(pixelsPerPoint * s.at(x[i], y[i]).X.Points()) }
	for i := 0; i < len(x); {
		low, high := i, i
		for here := column(i); i < len(x) && column(i) == here; i++ {
			if y[i] < y[low] {
				low = i
			} else if y[i] > y[high] {
				high = i
			}
		}
		for _, k := range slices.Compact([]int{min(low, high), max(low, high)}) {
			points = append(points, s.at(x[k], y[k]))
		}
	}
	return points
}

// ribbons draws one for each group, with every band under every line.
func ribbons(lines []*ribbon) layer {
	return func(s surface) {
		for group, line := range lines {
			s.band(line, translucent(palette[group], 0x30))
		}
		s.horizontal(0, guide)
		for group, line := range lines {
			s.line(line.x, line.y, draw.LineStyle{Color: palette[group], Width: 1.3})
		}
	}
}

// A key names the colours of one panel's lines, beside it.
type key []string

func (k key) name(i int) string { return fitted(k[i], lettering(8.5, ink), 80) }

func (k key) Plot(c draw.Canvas, _ *gonum.Plot) {
	for i := range k {
		drawEntry(c, vg.Point{X: c.Max.X + figureGap, Y: c.Max.Y - leading*vg.Length(i+1)}, palette[i], k.name(i))
	}
}

// GlyphBoxes makes room for the key.
func (k key) GlyphBoxes(*gonum.Plot) []gonum.GlyphBox {
	var width vg.Length
	for i := range k {
		width = max(width, lettering(8.5, ink).Width(k.name(i)))
	}
	return roomOnRight(figureGap + swatch + width)
}

func roomOnRight(width vg.Length) []gonum.GlyphBox {
	return []gonum.GlyphBox{{X: 1, Y: 0.5, Rectangle: vg.Rectangle{Max: vg.Point{X: width, Y: 1}}}}
}
