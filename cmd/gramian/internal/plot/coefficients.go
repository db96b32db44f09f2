package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"

	"example.com/gramian/cmd/gramian/internal/report"
	pb "example.com/gramian/gen/go/gramian/v1"
)

const (
	intercept = "(Intercept)"

	mostPanels   = 12
	mostNamed    = 40  // groups that are listed by name
	mostInColumn = 75  // coefficients, one under another
	mostListed   = 300 // coefficients, or groups that are drawn by rank
	rowHeight    = 13
)

// coefficients gathers the estimates of one fit, or of every group's.
type coefficients struct {
	single  []estimate
	terms   firstFew
	byTerm  [mostPanels][]estimate // named after their groups
	groups  int64
	rows    int64
	bounded bool // some estimate has an interval
}

func (c *coefficients) add(s *pb.Summary, ratios bool) {
	all := estimates(s)
	if ratios { // a contrast is as it was written, and need be no logarithm
		all = all[:len(s.Coefficients)]
	}
	c.rows += s.Rows
	c.bounded = c.bounded || slices.ContainsFunc(all, func(e estimate) bool { return drawable(e.lower) })
	if len(s.Group) == 0 {
		c.single = all
		return
	}
	c.groups++
	group := groupName(s)
	for _, e := range all {
		if i, kept := c.terms.index(e.name, mostPanels); kept {
			e.name = group
			c.byTerm[i] = append(c.byTerm[i], e)
		}
	}
}

// figure draws each estimate with its interval, of a kind such as "95% confidence". bases has the starts of the names of their columns.
func (c *coefficients) figure(title, intervals string, bases []string, u unit) *Figure {
	var f *Figure
	if c.groups > 0 {
		f = c.compare(title, u)
	} else {
		f = c.list(title, bases, u)
	}
	c.describe(f, intervals, c.bounded)
	return f
}

// describe opens the caption of a figure of estimates.
func (c *coefficients) describe(f *Figure, intervals string, bounded bool) {
	rows := report.Count(c.rows, "row")
	if c.groups > 0 {
		rows += " in " + report.Count(c.groups, "group")
	}
	first := fmt.Sprintf("Estimates and %s intervals, from %s.", intervals, rows)
	if !bounded {
		first = fmt.Sprintf("Estimates from %s. This fit has no intervals.", rows)
	}
	f.caption = slices.Insert(f.caption, 0, first)
}

// list draws one fit's coefficients on one scale, in as many columns as it takes.
func (c *coefficients) list(title string, bases []string, u unit) *Figure {
	all := c.single
	// The intercept is on a scale of its own, and would squeeze the others.
	dropped := len(all) > 1 && all[0].name == intercept
	if dropped {
		all = all[1:]
	}
	plain := slices.DeleteFunc(slices.Clone(all), func(e estimate) bool {
		return slices.ContainsFunc(bases, func(start string) bool { return strings.Contains(":"+e.name, ":"+start) })
	})
	curved := 0 < len(plain) && len(plain) < len(all)
	if curved {
		all = plain
	}
	shown := strongest(all, mostListed)
	columns := max(1, (len(shown)+mostInColumn-1)/mostInColumn)
	rows := max(1, (len(shown)+columns-1)/columns)
	var panels []*gonum.Plot
	for column := range slices.Chunk(shown, rows) {
		panels = append(panels, forest("", column, rows, scaleOf(shown).with(0), u, columns == 1))
	}
	width := vg.Length(540)
	if columns > 1 {
		width = 340
	}
	f := newFigure(title, panels, columns, width, forestHeight(rows))
	if dropped {
		f.say("The intercept is left out.")
	}
	if curved {
		f.say("The columns of bases are left out: the figure of partial effects has their curves.")
	}
	if len(shown) < len(all) {
		f.say("Only the %d clearest of %s are shown.", len(shown), report.Count(int64(len(all)), "coefficient"))
	}
	return f
}

// strongest keeps, in their order, the n estimates that are largest against
// their intervals or, without intervals, in themselves.
func strongest(all []estimate, n int) []estimate {
	strength := func(e estimate) float64 {
		if e.upper > e.lower {
			return math.Abs(e.value) / (e.upper - e.lower)
		}
		return math.Abs(e.value)
	}
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(strength(all[j]), strength(all[i])) })
	var kept []estimate
	for _, i := range slices.Sorted(slices.Values(order[:min(n, len(all))])) {
		kept = append(kept, all[i])
	}
	return kept
}

// compare gives each coefficient a panel, in which the groups are side by side.
func (c *coefficients) compare(title string, u unit) *Figure {
	var panels []*gonum.Plot
	for i, name := range c.terms.names {
		if groups := c.byTerm[i]; c.groups <= mostNamed {
			panels = append(panels, forest(name, groups, int(c.groups), scaleOf(typical(groups)).with(values(groups)...), u, false))
		} else {
			panels = append(panels, caterpillar(name, groups, u))
		}
	}
	columns, height := 3, vg.Length(220)
	if len(panels) == 4 {
		columns = 2
	}
	if c.groups <= mostNamed {
		height = forestHeight(int(c.groups)) + 16
	}
	f := newFigure(title, panels, columns, vg.Length(max(300, 500/max(1, len(panels)))), height)
	if c.groups > mostListed {
		f.say("The intervals are those of %d groups, evenly spaced in rank.", mostListed)
	}
	c.terms.explain(f, "coefficient")
	return f
}
