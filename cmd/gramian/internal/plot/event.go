package plot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/solver/formula"
)

// An event is the coefficients that differ only in their level of a factor with a reference.
type event struct {
	name     string // theirs, without the level
	variable *formula.Variable
	byGroup  [][]estimate // named after their levels
	zone     *time.Location
}

// events finds those of the groups that a figure has room for.
func (d *Drawing) events() (events []*event) {
	for _, v := range d.formula.Variables {
		if !v.Indicators && v.Ref == "" {
			continue
		}
		byName := map[string]*event{}
		for group, s := range d.solved {
			for _, c := range s.Coefficients {
				name, level, ok := cutLevel(c.Name, v.ColumnName(""))
				if !ok {
					continue
				}
				if byName[name] == nil {
					byName[name] = &event{name, v, make([][]estimate, len(d.solved)), zoneOf(d.Model.Spec)}
					events = append(events, byName[name])
				}
				e := estimateOf(c)
				e.name = level
				byName[name].byGroup[group] = append(byName[name].byGroup[group], e)
			}
		}
	}
	// Beside the product, the factor alone is only the effects of time.
	isAlone := func(e *event) bool { return e.name == e.variable.ColumnName("") }
	all := slices.Clone(events)
	return slices.DeleteFunc(events, func(e *event) bool {
		return isAlone(e) && slices.ContainsFunc(all, func(other *event) bool { return other.variable == e.variable && !isAlone(other) })
	})
}

// cutLevel takes a factor's level out of a coefficient's name: year[2016]:treated gives year:treated and 2016.
func cutLevel(coefficient, factor string) (name, level string, ok bool) {
	before, after, ok := strings.Cut(":"+coefficient+":", ":"+factor+"[")
	if !ok {
		return "", "", false
	}
	level, after, ok = strings.Cut(after, "]:")
	return strings.Trim(before+":"+factor+":"+after, ":"), level, ok
}

// levels lists those that have coefficients, in the summary's order.
func (e *event) levels() (levels []string) {
	for _, c := range slices.Concat(e.byGroup...) {
		if !slices.Contains(levels, c.name) {
			levels = append(levels, c.name)
		}
	}
	return levels
}

func (e *event) references() []string {
	if e.variable.Omit == nil && e.variable.Ref != "" {
		return []string{e.variable.Ref}
	}
	return e.variable.Omit
}

// timed reports whether the levels are numbers or dates, and several.
func (e *event) timed() bool {
	levels := e.levels()
	return len(levels) > 1 && !slices.ContainsFunc(levels, func(level string) bool {
		x, _ := parseMoment(level, e.zone)
		return !drawable(x)
	})
}

// place returns where each level goes, with the references that lie among them, and the axis.
func (e *event) place() (map[string]float64, axis) {
	places, across := map[string]float64{}, axis{name: e.variable.ColumnName("")}
	if !e.timed() {
		var ticks gonum.ConstantTicks
		for i, level := range e.inOrder() {
			places[level], across.extent = float64(i), across.with(float64(i)-0.3, float64(i)+0.3)
			ticks = append(ticks, gonum.Tick{Value: float64(i), Label: label(level, 16)})
		}
		across.ticks = ticks
		return places, across
	}
	levels := e.levels()
	for _, level := range levels {
		x, isDate := parseMoment(level, e.zone)
		places[level], across.extent = x, across.with(x)
		if isDate {
			across.zone = e.zone
		}
	}
	// A reference such as -1000 stands for those who are never treated, and is no period.
	reach, estimated := 3*(across.high-across.low)/float64(len(levels)-1), across.extent
	for _, level := range e.references() {
		if x, _ := parseMoment(level, e.zone); estimated.low-reach <= x && x <= estimated.high+reach {
			places[level], across.extent = x, across.with(x)
		}
	}
	if across.zone == nil && len(places) <= 25 {
		var ticks gonum.ConstantTicks
		for level, x := range places {
			ticks = append(ticks, gonum.Tick{Value: x, Label: minus(label(level, 16))})
		}
		slices.SortFunc(ticks, func(a, b gonum.Tick) int { return cmp.Compare(a.Value, b.Value) })
		across.ticks = ticks
	}
	return places, across
}

// inOrder puts the references among levels of text: in the declared order, and otherwise by their bytes.
func (e *event) inOrder() []string {
	rank := func(level string) int {
		if i := slices.Index(e.variable.Levels, level); i >= 0 {
			return i
		}
		return len(e.variable.Levels)
	}
	levels := e.levels()
	for _, reference := range e.references() {
		before := func(level string) bool { return cmp.Or(rank(reference)-rank(level), cmp.Compare(reference, level)) < 0 }
		if i := slices.IndexFunc(levels, before); i >= 0 {
			levels = slices.Insert(levels, i, reference)
		} else {
			levels = append(levels, reference)
		}
	}
	return levels
}

// eventStudy draws a panel for each event, with time across.
func (d *Drawing) eventStudy(title, intervals string) *Figure {
	var names firstFew
	var panels []*gonum.Plot
	bounded, referenced, absent := false, false, false
	for _, e := range d.events() {
		if _, kept := names.index(e.name, mostPanels); !kept {
			continue
		}
		panels, referenced = append(panels, e.panel()), referenced || len(e.references()) > 0
		for _, c := range slices.Concat(e.byGroup...) {
			bounded, absent = bounded || drawable(c.lower), absent || !drawable(c.value)
		}
	}
	f := newGrid(title, panels)
	d.coefficients.describe(f, intervals, bounded)
	if referenced {
		f.say("A ring marks the reference period.")
	}
	if absent {
		f.say("A cross marks a period without an estimate.")
	}
	names.explain(f, "term")
	d.nameGroups(f, d.solved)
	return f
}

func (e *event) panel() *gonum.Plot {
	places, across := e.place()
	p := newPanel(e.name, across, axis{name: "Estimate", extent: scaleOf(slices.Concat(e.byGroup...)).with(0)})
	p.Add(layer(func(s surface) {
		s.horizontal(0, guide)
		for _, level := range e.references() {
			if x, ok := places[level]; ok {
				s.vertical(x, guide)
				s.ring(s.at(x, 0))
			}
		}
		// The groups stand side by side, within half of the room that a level has.
		apart := min(0.5/float64(len(places)*len(e.byGroup)), 0.012) * (p.X.Max - p.X.Min)
		for group, estimates := range e.byGroup {
			shift := apart * (float64(group) - float64(len(e.byGroup)-1)/2)
			for _, c := range estimates {
				s.interval(places[c.name]+shift, c, palette[group], min(2.5, s.Size().X/vg.Length(3*len(places))))
			}
		}
	}))
	return p
}

// interval draws an estimate upright, or a cross if there is none.
func (s surface) interval(x float64, e estimate, c colour, radius vg.Length) {
	if !drawable(e.value) {
		s.DrawGlyph(draw.GlyphStyle{Color: grey, Radius: radius, Shape: draw.CrossGlyph{}}, s.at(x, 0))
		return
	}
	s.line([]float64{x, x}, []float64{e.lower, e.upper}, draw.LineStyle{Color: c, Width: radius / 2})
	s.dot(s.at(x, e.value), radius, c)
}
