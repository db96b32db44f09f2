package plot

import (
	"cmp"
	"math"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// A History gathers coefficients over time: a panel for each, and one for the
// forecast error, with a line for each group.
type History struct {
	Calendar report.Calendar // gives trends the unit that the printout has

	last          *pb.Summary
	terms, groups firstFew
	lines         [mostPanels]map[int]*ribbon // by group
	forecasts     map[int]*ribbon             // by group
	times         extent
}

// Add takes a group's fit as of a step. A group's steps must not go back.
func (h *History) Add(s *pb.Summary) {
	s = h.Calendar.PerDay(s)
	h.last = s
	time := s.Step.GetStart()
	group, kept := h.groups.index(groupName(s), len(palette))
	if !kept {
		return
	}
	h.times = h.times.with(time)
	h.addForecast(group, time, s.Forecast)
	for _, e := range slices.Concat(estimates(s), components(s)) {
		term, kept := h.terms.index(e.name, mostPanels)
		if !kept {
			continue
		}
		if h.lines[term] == nil {
			h.lines[term] = map[int]*ribbon{}
		}
		if h.lines[term][group] == nil {
			h.lines[term][group] = &ribbon{}
		}
		h.lines[term][group].add(time, e.value, e.lower, e.upper)
	}
	// A level that has left the window breaks its line.
	for _, lines := range h.lines {
		if line := lines[group]; line != nil && line.x[len(line.x)-1] != time {
			line.add(time, math.NaN(), math.NaN(), math.NaN())
		}
	}
}

func (h *History) addForecast(group int, time float64, forecast *pb.Forecast) {
	if h.forecasts == nil {
		h.forecasts = map[int]*ribbon{}
	}
	if h.forecasts[group] == nil {
		h.forecasts[group] = &ribbon{}
	}
	rmse := math.NaN()
	if forecast != nil && forecast.Rmse != nil {
		rmse = *forecast.Rmse
	}
	h.forecasts[group].add(time, rmse, math.NaN(), math.NaN())
}

// forecastPanel returns nil if no step was forecast.
func (h *History) forecastPanel(across axis) (p *gonum.Plot, clipped bool) {
	var sizes []float64
	for _, line := range h.forecasts {
		sizes = append(sizes, line.y...)
	}
	sizes = slices.DeleteFunc(sizes, func(x float64) bool { return !drawable(x) })
	if len(sizes) == 0 {
		return nil, false
	}
	// A fit of three rows forecasts wildly, and must not flatten the rest.
	slices.Sort(sizes)
	largest := sizes[len(sizes)-1]
	top := min(largest, 4*sizes[len(sizes)*9/10])
	p = newPanel("", across, axis{name: "forecast RMSE", extent: extentOf(0, top)})
	p.Add(layer(func(s surface) {
		for group := range h.groups.names {
			s.line(h.forecasts[group].x, h.forecasts[group].y, draw.LineStyle{Color: palette[group], Width: 0.8})
		}
	}))
	return p, largest > p.Y.Max
}

// Figure draws the history of a model under the options in force.
func (h *History) Figure(spec *pb.ModelSpec, o *pb.Options) *Figure {
	title, intervals, how := report.Formula(spec, cmp.Or(o.GetFormula(), spec.Formula)), intervalKind(h.last, o), describeWindow(spec.Time, o)
	across := variableOf(spec, spec.Time.GetColumn()).over(h.times)
	var panels []*gonum.Plot
	banded, clipped := false, false
	for term, name := range h.terms.names {
		lines, scale, whole := make([]*ribbon, len(h.groups.names)), extent{}, extent{}
		for group := range lines {
			line := h.lines[term][group]
			if line == nil {
				line = &ribbon{}
			}
			if own := scaleOf(typical(line.estimates())); own.some {
				scale = scale.with(own.low, own.high)
			}
			lines[group], whole, banded = line, whole.with(line.y...), banded || line.banded()
		}
		p := newPanel("", across, axis{name: name, extent: scale})
		clipped = clipped || whole.low < p.Y.Min || whole.high > p.Y.Max
		p.Add(ribbons(lines))
		panels = append(panels, p)
	}
	forecasts, tooLarge := h.forecastPanel(across)
	if forecasts != nil {
		panels = append(panels, forecasts)
	}
	f := newFigure(title, panels, (len(panels)+3)/4, 520, vg.Length(max(170, 290/max(1, len(panels)))))
	if banded {
		f.say("Estimates and pointwise %s bands, %s.", intervals, how)
	} else {
		f.say("Estimates, %s.", how)
	}
	if clipped {
		f.say("Some very uncertain ones run off the scale.")
	}
	if forecasts != nil {
		f.say("The last panel has the error of predicting each step's rows by the fit before it.")
	}
	if tooLarge {
		f.say("The largest errors run off the scale.")
	}
	h.terms.explain(f, "coefficient")
	h.groups.explain(f, "group")
	if !slices.Equal(h.groups.names, []string{""}) {
		f.legend = h.groups.names
	}
	return f
}

// describeWindow says which rows each fit of a history uses.
func describeWindow(t *pb.Time, o *pb.Options) string {
	how := "from all the rows up to each step"
	if o.GetWindow() > 0 {
		how = "from a window of " + report.Duration(t, o.GetWindow())
	}
	if o.GetHalfLife() > 0 {
		how += ", with a half-life of " + report.Duration(t, o.GetHalfLife())
	}
	return how
}
