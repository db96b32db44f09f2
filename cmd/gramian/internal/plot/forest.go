package plot

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func forestHeight(rows int) vg.Length { return vg.Length(44 + max(rows*rowHeight, min(rows*24, 200))) }

// forest lists estimates from the top of a panel with room for so many rows.
// With figures it also writes them out, since their scales may differ widely.
func forest(title string, list []estimate, rows int, scale extent, u unit, figures bool) *gonum.Plot {
	nameWidth := vg.Length(130)
	if figures {
		nameWidth = 210
	}
	var names gonum.ConstantTicks
	for i, e := range list {
		names = append(names, gonum.Tick{Value: float64(-i), Label: cmp.Or(fitted(e.name, lettering(8, ink), nameWidth), " ")})
	}
	p := newPanel(title, u.over(scale), axis{ticks: names})
	p.Y.Min, p.Y.Max = 0.3-float64(rows), 0.7
	p.Add(layer(func(s surface) {
		s.vertical(0, guide)
		for i, e := range list {
			y := float64(-i)
			if !drawable(e.value) {
				why, style := "no estimate", lettering(7.5, grey)
				style.YAlign = draw.YCenter
				if e.aliased {
					why = "aliased"
				}
				s.FillText(style, s.at(p.X.Min, y).Add(vg.Point{X: 5, Y: 1}), why)
				continue
			}
			s.line([]float64{e.lower, e.upper}, []float64{y, y}, draw.LineStyle{Color: blue, Width: 1.3})
			s.dot(s.at(e.value, y), 2.5, blue)
		}
	}))
	if figures {
		p.Add(figureColumn(u.written(list)))
	}
	return p
}

// A figureColumn writes estimates to the right of a forest.
type figureColumn []string

const figureGap = 8

func (f figureColumn) Plot(c draw.Canvas, p *gonum.Plot) {
	style := lettering(8, ink)
	style.YAlign = draw.YCenter
	for i, text := range f {
		c.FillText(style, surface{c, p}.at(p.X.Max, float64(-i)).Add(vg.Point{X: figureGap, Y: 1.5}), text)
	}
}

// GlyphBoxes makes room for the column.
func (f figureColumn) GlyphBoxes(*gonum.Plot) []gonum.GlyphBox {
	var width vg.Length
	for _, text := range f {
		width = max(width, lettering(8, ink).Width(text))
	}
	return roomOnRight(figureGap + width)
}

// caterpillar draws many groups in order of their estimates, and names both ends.
func caterpillar(title string, groups []estimate, u unit) *gonum.Plot {
	groups = slices.DeleteFunc(slices.Clone(groups), func(e estimate) bool { return !drawable(e.value) })
	if len(groups) == 0 {
		return emptyPanel(title, "No group has an estimate")
	}
	slices.SortStableFunc(groups, func(a, b estimate) int { return cmp.Compare(a.value, b.value) })
	n, y := len(groups), values(groups)
	x := extentOf(1, float64(n)).spread(max(n, 2))[:n]
	p := newPanel(title, axis{name: "Rank among " + humanize.Comma(int64(n)) + " with an estimate", extent: extentOf(x...)},
		u.over(scaleOf(typical(groups)).with(y...)))
	p.Add(layer(func(s surface) {
		shown := min(n, mostListed)
		bar := draw.LineStyle{Color: translucent(blue, 0x60), Width: min(1.3, 180/vg.Length(shown))}
		for k := range shown {
			i := k * (n - 1) / max(1, shown-1)
			s.line([]float64{x[i], x[i]}, []float64{groups[i].lower, groups[i].upper}, bar)
		}
		s.horizontal(0, guide)
		var last vg.Point
		for i := range groups {
			if at := s.at(x[i], y[i]); at.Sub(last).Dot(at.Sub(last)) > 1 {
				s.dot(at, 1.4, blue)
				last = at
			}
		}
		s.tags(slices.Compact([]tag{{x[0], y[0], groups[0].name}, {x[n-1], y[n-1], groups[n-1].name}}), nil)
	}))
	return p
}
