package plot

import (
	"math"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A curve gathers the rows of a fit with one predictor, and its predictions along a grid.
type curve struct {
	cloud
	unobserved extent // of the rows that have a prediction and no response
	fit        *pb.PredictResponse
}

func (c *curve) reach() extent {
	if !c.unobserved.some {
		return c.x
	}
	return c.x.with(c.unobserved.low, c.unobserved.high)
}

// Grid returns the predictions that the figure needs once it has its rows, or nil. If the fit refuses their interval, ask without.
func (d *Drawing) Grid() *pb.PredictRequest {
	if d.Kind != KindCurve || d.curve.rows == 0 {
		return nil
	}
	return &pb.PredictRequest{
		ModelId: d.Model.ModelId, Options: d.readOptions(), Interval: pb.Interval_INTERVAL_CONFIDENCE,
		Table: &pb.Table{Columns: []*pb.Column{{Name: d.onlyPredictor(), Numbers: d.grid()}}}, // of plain numbers or of datetimes
	}
}

// grid has several points to a pixel, lest a short period pass for a long one. A wide basis makes each point dear.
func (d *Drawing) grid() []float64 {
	if x := d.curve.reach(); x.flat() {
		return []float64{x.low}
	}
	return d.curve.reach().spread(max(500, 100_000/max(10, len(d.first().Coefficients))))
}

// AnswerGrid takes the predictions that Grid asked for.
func (d *Drawing) AnswerGrid(fit *pb.PredictResponse) { d.curve.fit = fit }

func (c *curve) figure(title, intervals string, grid []float64, across, up variable, fittedUntil *float64) *Figure {
	line, fit := &ribbon{}, c.fit
	for i, x := range grid[:len(fit.GetValues())] {
		lower, upper := math.NaN(), math.NaN()
		if len(fit.Lower) > 0 {
			lower, upper = fit.Lower[i], fit.Upper[i]
		}
		line.add(x, fit.Values[i], lower, upper)
	}
	// A curve can run wild in a gap between rows, and must not flatten them.
	y := c.y.towards(scaleOf(line.estimates()))
	p := newPanel("", across.over(c.reach()), up.over(y))
	p.Add(layer(c.draw), layer(func(s surface) {
		s.band(line, translucent(vermilion, 0x48))
		s.line(line.x, line.y, draw.LineStyle{Color: vermilion, Width: line.width()})
	}))
	forecasts := fittedUntil != nil && *fittedUntil <= c.reach().high
	if forecasts {
		p.Add(layer(func(s surface) { s.vertical(*fittedUntil, guide) }))
	}
	if c.rows == 0 {
		p = emptyPanel("", "No row was fitted")
	}
	f := newFigure(title, []*gonum.Plot{p}, 1, 500, 310)
	if rows := report.Count(c.rows, "row"); line.banded() {
		f.say("%s, the fitted curve and its pointwise %s band.", rows, intervals)
	} else {
		f.say("%s and the fitted curve. This fit has no confidence band.", rows)
	}
	if forecasts {
		f.say("Beyond the dashed line it is a forecast.")
	}
	c.explain(f)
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
