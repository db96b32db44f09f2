package plot

import (
	"fmt"
	"image/color"
	"slices"
	"strings"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

type colour = color.NRGBA

// The colours are Okabe and Ito's, which stay apart under colour blindness.
var (
	blue      = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	vermilion = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	palette   = []color.NRGBA{blue, vermilion, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, ink}

	ink   = color.NRGBA{0x22, 0x22, 0x22, 0xff}
	grey  = color.NRGBA{0x66, 0x66, 0x66, 0xff}
	faint = color.NRGBA{0xec, 0xec, 0xec, 0xff}

	guide = draw.LineStyle{Color: grey, Width: 0.6, Dashes: []vg.Length{3, 2}}
)

func translucent(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

// A Figure is a grid of panels under a title.
type Figure struct {
	title         string
	caption       []string // sentences
	legend        []string // what each colour of the palette stands for
	panels        []*gonum.Plot
	columns       int
	width, height vg.Length // without the heading
}

const (
	margin  = 12
	leading = 12
)

// newFigure lays out panels of about the given size, row by row.
func newFigure(title string, panels []*gonum.Plot, columns int, width, height vg.Length) *Figure {
	if len(panels) == 0 {
		panels = append(panels, emptyPanel("", "Nothing was estimated"))
	}
	for _, p := range panels {
		shortenNames(p, width, height)
	}
	columns = max(1, min(columns, len(panels)))
	rows := (len(panels) + columns - 1) / columns
	return &Figure{title: title, panels: panels, columns: columns, width: width * vg.Length(columns), height: height * vg.Length(rows)}
}

// newGrid lays out panels of curves.
func newGrid(title string, panels []*gonum.Plot) *Figure {
	switch len(panels) {
	case 1:
		return newFigure(title, panels, 1, 500, 310)
	case 2, 4:
		return newFigure(title, panels, 2, 320, 230)
	}
	return newFigure(title, panels, 3, 270, 210)
}

// say adds a sentence to the caption.
func (f *Figure) say(format string, args ...any) {
	f.caption = append(f.caption, fmt.Sprintf(format, args...))
}

// size is that of the whole figure, whose heading grows with its words.
func (f *Figure) size() (width, height vg.Length) {
	unseen := draw.NewCanvas(&recorder.Canvas{}, f.width-2*margin, 0)
	return f.width, f.height + 2*margin - f.drawHeading(unseen)
}

// drawHeading writes the title, the caption and the legend from the top, and returns where they end.
func (f *Figure) drawHeading(c draw.Canvas) (bottom vg.Length) {
	large, small, width := lettering(12, ink), lettering(8.5, grey), c.Size().X
	bottom = c.Max.Y + 3
	for _, line := range wrap(fitted(f.title, large, 1.8*width), large, width) {
		bottom -= leading + 3
		c.FillText(large, vg.Point{X: c.Min.X, Y: bottom}, line)
	}
	bottom -= 2
	for _, line := range wrap(strings.Join(f.caption, " "), small, width) {
		bottom -= leading
		c.FillText(small, vg.Point{X: c.Min.X, Y: bottom}, line)
	}
	at := vg.Point{X: c.Max.X}
	for i, name := range f.legend {
		name = fitted(name, small, 200)
		if at.X+swatch+small.Width(name) > c.Max.X {
			bottom -= leading + 2
			at = vg.Point{X: c.Min.X, Y: bottom}
		}
		drawEntry(c, at, palette[i], name)
		at.X += 2*swatch + small.Width(name)
	}
	return bottom
}

const swatch = 16

// drawEntry draws one of a legend's.
func drawEntry(c draw.Canvas, at vg.Point, line colour, name string) {
	c.StrokeLine2(draw.LineStyle{Color: line, Width: 2}, at.X, at.Y+4.5, at.X+swatch-4, at.Y+4.5)
	c.FillText(lettering(8.5, ink), at.Add(vg.Point{X: swatch}), name)
}

func (f *Figure) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -margin, margin, -margin)
	c.Max.Y = f.drawHeading(c)

	grid := slices.Collect(slices.Chunk(f.panels, f.columns))
	last := &grid[len(grid)-1]
	*last = append(*last, make([]*gonum.Plot, f.columns-len(*last))...)
	tiles := gonum.Align(grid, draw.Tiles{Rows: len(grid), Cols: f.columns, PadTop: 12, PadX: 16, PadY: 14}, c)
	for i, p := range f.panels {
		tile := tiles[i/f.columns][i%f.columns]
		inside := p.DataCanvas(tile)
		thinTicks(p, inside.Size().X)
		p.Draw(tile)
	}
}

// newPanel returns framed axes over a faint grid.
func newPanel(title string, x, y axis) *gonum.Plot {
	p := gonum.New()
	p.BackgroundColor = nil
	if title != "" {
		p.Title.Text, p.Title.Padding = " ", 2 // only the room: gonum would centre the title over the axis's labels too
	}
	x.apply(&p.X)
	y.apply(&p.Y)
	p.Add(layer(func(s surface) {
		rule := draw.LineStyle{Color: faint, Width: 0.5}
		for _, tick := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
			s.vertical(tick.Value, rule)
		}
		for _, tick := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
			s.horizontal(tick.Value, rule)
		}
		s.SetLineStyle(p.X.Tick.LineStyle)
		s.Stroke(s.Path())
		s.FillText(lettering(10, ink), vg.Point{X: s.Min.X, Y: s.Max.Y + 3}, fitted(title, lettering(10, ink), s.Size().X))
	}))
	return p
}

// emptyPanel says why there is nothing to draw.
func emptyPanel(title, why string) *gonum.Plot {
	bare := axis{extent: extentOf(0, 1), ticks: gonum.ConstantTicks{}}
	p := newPanel(title, bare, bare)
	p.Add(layer(func(s surface) {
		style := lettering(9, grey)
		style.XAlign, style.YAlign = draw.XCenter, draw.YCenter
		s.FillText(style, s.Center(), why)
	}))
	return p
}
