package plot

import (
	"math"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A Variable is what an axis shows.
type Variable struct {
	Name  string
	Dates bool // its numbers are seconds since 1970
}

// A Curve gathers the rows of a fit with one predictor.
type Curve struct {
	X, Y Variable
	rows cloud
}

// Add takes a batch of rows.
func (c *Curve) Add(x, y []float64) { c.rows.add(x, y) }

// Grid returns up to n values of the predictor, from its least to its greatest.
func (c *Curve) Grid(n int) []float64 {
	switch {
	case c.rows.rows == 0:
		return nil
	case c.rows.x.flat():
		return []float64{c.rows.x.low}
	}
	return c.rows.x.spread(n)
}

// Figure draws the rows under the fit at grid. intervals names the kind that
// the fit has, if any, as in "95% confidence".
func (c *Curve) Figure(title string, grid []float64, fit *pb.PredictResponse, intervals string) *Figure {
	line := &ribbon{}
	for i, x := range grid {
		lower, upper := math.NaN(), math.NaN()
		if len(fit.Lower) > 0 {
			lower, upper = fit.Lower[i], fit.Upper[i]
		}
		line.add(x, fit.Values[i], lower, upper)
	}
	// A curve can run wild in a gap between rows, and must not flatten them.
	y := c.rows.y
	reach, slack := extentOf(line.y...).with(line.lower...).with(line.upper...), (y.high-y.low)/2
	if reach.some {
		y = y.with(max(reach.low, y.low-slack), min(reach.high, y.high+slack))
	}
	p := newPanel("", axis{name: c.X.Name, extent: c.rows.x, dates: c.X.Dates}, axis{name: c.Y.Name, extent: y, dates: c.Y.Dates})
	p.Add(layer(c.rows.draw), layer(func(s surface) {
		s.band(line, translucent(vermilion, 0x48))
		s.line(line.x, line.y, draw.LineStyle{Color: vermilion, Width: line.width()})
	}))
	if c.rows.rows == 0 {
		p = emptyPanel("", "No row was fitted")
	}
	f := newFigure(title, []*gonum.Plot{p}, 1, 500, 310)
	if rows := report.Count(c.rows.rows, "row"); line.banded() {
		f.say("%s, the fitted curve and its pointwise %s band.", rows, intervals)
	} else {
		f.say("%s and the fitted curve. This fit has no confidence band.", rows)
	}
	c.rows.explain(f)
	return f
}

// width is thinner for a line that turns so often that it would hide the rows.
func (r *ribbon) width() vg.Length {
	travel, y := 0.0, extentOf(r.y...)
	for i := 1; i < len(r.y); i++ {
		if step := math.Abs(r.y[i] - r.y[i-1]); drawable(step) {
			travel += step
		}
	}
	if travel > 20*(y.high-y.low) {
		return 0.5
	}
	return 1.4
}
