package plot

import (
	"fmt"
	"slices"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	pb "example.com/gramian/gen/go/gramian/v1"
)

// Smooths gathers the curves of a model's smooths: a panel for each, with a line for each group.
type Smooths struct {
	Chosen []*pb.Group // the first few that have smooths

	terms, groups firstFew
	byTerm        [mostPanels]map[int]*pb.Smooth // by group
	linked        bool
}

// Choose takes each group's summary, which need not have the curves.
func (m *Smooths) Choose(s *pb.Summary) {
	if len(s.Smooths) == 0 {
		return
	}
	if _, kept := m.groups.index(groupName(s), len(palette)); kept {
		m.Chosen = append(m.Chosen, &pb.Group{Values: s.Group})
	}
}

// Add takes the summary of a chosen group, with its curves.
func (m *Smooths) Add(s *pb.Summary) {
	m.linked = s.Deviance != nil
	group, _ := m.groups.index(groupName(s), len(palette))
	for _, smooth := range s.Smooths {
		term, kept := m.terms.index(smooth.Term, mostPanels)
		if !kept {
			continue
		}
		if m.byTerm[term] == nil {
			m.byTerm[term] = map[int]*pb.Smooth{}
		}
		m.byTerm[term][group] = smooth
	}
}

// Figure draws the smooths, with bands of a kind such as "95% Bayesian". input returns what a term is a curve of.
func (m *Smooths) Figure(title, intervals string, input func(term string) Variable) *Figure {
	var panels []*gonum.Plot
	for i, term := range m.terms.names {
		panels = append(panels, m.panel(term, input(term), m.byTerm[i]))
	}
	columns, width, height := 1, vg.Length(500), vg.Length(310)
	if len(panels) > 1 {
		columns, width, height = 2+len(panels)/5, 360, 250
	}
	f := newFigure(title, panels, min(columns, 3), width, height)
	scale := "the fitted value"
	if m.linked {
		scale = "the linear predictor"
	}
	f.say("What each smooth adds to %s, with its pointwise %s band.", scale, intervals)
	m.terms.explain(f, "smooth")
	m.groups.explain(f, "group")
	if !slices.Equal(m.groups.names, []string{""}) {
		f.legend = m.groups.names
	}
	return f
}

func (m *Smooths) panel(term string, input Variable, byGroup map[int]*pb.Smooth) *gonum.Plot {
	lines := make([]*ribbon, len(m.groups.names))
	var x, y extent
	for group := range lines {
		c := byGroup[group].GetCurve()
		lines[group] = &ribbon{c.GetInputs(), c.GetValues(), c.GetLower(), c.GetUpper()}
		x = x.with(c.GetInputs()...)
		y = y.with(c.GetValues()...).with(c.GetLower()...).with(c.GetUpper()...)
	}
	title := term
	if len(lines) == 1 {
		title = fmt.Sprintf("%s, edf %.2f", term, byGroup[0].GetEdf())
	}
	p := newPanel(title, axis{name: input.Name, extent: x, dates: input.Dates}, axis{extent: y})
	p.Add(ribbons(lines))
	return p
}
