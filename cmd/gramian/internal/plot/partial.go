package plot

import (
	"fmt"
	"slices"

	gonum "gonum.org/v1/plot"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/note"
)

// An effectPanel holds the curves of one input's terms.
type effectPanel struct {
	title   string
	effects []*pb.PartialEffect // by colour; some may be nil
}

// partialEffects draws a panel for each input. Its colours are the groups or, without those, the levels of a factor.
func (d *Drawing) partialEffects(title, intervals string) *Figure {
	var titles firstFew
	var gathered []*effectPanel
	for group, s := range d.answers {
		for _, effect := range s.PartialEffects {
			name, grouped := effect.Terms, len(s.Group) > 0
			if grouped && effect.Level != "" {
				name += ", " + effect.Level
			}
			i, kept := titles.index(name, mostPanels)
			if !kept {
				continue
			}
			if i == len(gathered) {
				gathered = append(gathered, &effectPanel{title: name})
			}
			p := gathered[i]
			for grouped && len(p.effects) < group {
				p.effects = append(p.effects, nil)
			}
			p.effects = append(p.effects, effect)
		}
	}
	var panels []*gonum.Plot
	banded := false
	for _, p := range gathered {
		panels = append(panels, d.effectPanel(p))
		banded = banded || slices.ContainsFunc(p.effects, func(e *pb.PartialEffect) bool { return slices.ContainsFunc(e.GetLower(), drawable) })
	}
	f := newGrid(title, panels)
	f.say("What each input adds to %s, about its mean over the rows.", linkScale(d.Model.Spec.Loss, d.response()))
	if banded {
		f.say("Bands are pointwise %s intervals.", intervals)
	}
	if slices.ContainsFunc(d.formula.Variables, func(v *formula.Variable) bool { return d.isNumeric(v) && !isBasis(v) }) {
		f.say("Lines and polynomials span the bulk of the rows.")
	}
	if left := d.withoutCurves(); left != nil {
		f.say("The figure of coefficients has %s.", note.JoinNames(left))
	}
	titles.explain(f, "input")
	d.nameGroups(f, d.answers)
	return f
}

// withoutCurves names the factors, whose own effects no panel has.
func (d *Drawing) withoutCurves() (names []string) {
	for _, term := range d.formula.Terms {
		if len(term) == 1 && !d.isNumeric(d.formula.Variables[term[0]]) {
			names = append(names, d.formula.Variables[term[0]].ColumnName(""))
		}
	}
	return names
}

func (d *Drawing) effectPanel(gathered *effectPanel) *gonum.Plot {
	var x, y extent
	var lines []*ribbon
	var levels []string
	var points []estimate
	for _, e := range gathered.effects {
		lines = append(lines, &ribbon{e.GetInputs(), e.GetValues(), e.GetLower(), e.GetUpper()})
		x, y, levels = x.with(e.GetInputs()...), y.with(e.GetValues()...), append(levels, e.GetLevel())
		points = append(points, lines[len(lines)-1].estimates()...)
	}
	if !y.some {
		return emptyPanel(gathered.title, "The rows do not tell this from the other terms")
	}
	// Where a line has few rows it may run wild, and must not flatten the rest.
	if sure := scaleOf(typical(points)); sure.some {
		y = sure.towards(scaleOf(points))
	}
	last, title := gathered.effects[len(lines)-1], gathered.title
	if i := slices.IndexFunc(d.answers[0].Smooths, func(s *pb.Smooth) bool { return s.Term == title }); i >= 0 && len(d.answers) == 1 {
		title = fmt.Sprintf("%s, edf %.2f", title, d.answers[0].Smooths[i].Edf)
	}
	across := axis{name: last.Input, extent: x}
	if last.Datetime {
		across.zone = zoneOf(d.Model.Spec)
	}
	if last.Periodic {
		across.name, across.periodic = last.Input+", over one period", true
	}
	p := newPanel(title, across, axis{name: "Partial effect", extent: y.with(0)})
	p.Add(ribbons(lines))
	if len(d.Model.Spec.GroupBy) == 0 && last.Level != "" {
		p.Add(key(levels))
	}
	return p
}
