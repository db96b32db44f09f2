package plot

import (
	"fmt"
	"image/color"
	"slices"
	"strings"
	"unicode"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"example.com/gramian/cmd/gramian/internal/report"
)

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

func lettering(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: gonum.DefaultTextHandler}
}

// label makes users' text one line of at most so many characters, all of which
// XML allows. It cuts the middle, since long names tend to differ at their ends.
func label(s string, most int) string {
	runes := []rune(report.Line(s))
	for i, r := range runes {
		if unicode.Is(unicode.Noncharacter_Code_Point, r) {
			runes[i] = unicode.ReplacementChar
		}
	}
	if len(runes) > most {
		runes = slices.Concat(runes[:most/2], []rune("…"), runes[len(runes)-(most-1)/2:])
	}
	return string(runes)
}

// A Figure is a grid of panels under a title.
type Figure struct {
	title         string
	caption       []string // sentences
	legend        []string // what each colour of the palette stands for
	panels        []*gonum.Plot
	columns       int
	width, height vg.Length
}

const (
	margin  = 12
	leading = 12
	heading = 48 // the height that a title and one line of caption take, with margins
)

// newFigure lays out panels of about the given size, row by row.
func newFigure(title string, panels []*gonum.Plot, columns int, width, height vg.Length) *Figure {
	if len(panels) == 0 {
		panels = append(panels, emptyPanel("", "Nothing was estimated"))
	}
	columns = max(1, min(columns, len(panels)))
	rows := (len(panels) + columns - 1) / columns
	return &Figure{title: title, panels: panels, columns: columns, width: width * vg.Length(columns), height: heading + height*vg.Length(rows)}
}

// say adds a sentence to the caption.
func (f *Figure) say(format string, args ...any) {
	f.caption = append(f.caption, fmt.Sprintf(format, args...))
}

func (f *Figure) draw(c draw.Canvas) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	c = draw.Crop(c, margin, -margin, margin, -margin)

	c.Max.Y -= leading
	c.FillText(lettering(12, ink), vg.Point{X: c.Min.X, Y: c.Max.Y}, label(f.title, int(c.Size().X/6)))
	c.Max.Y -= 2
	small := lettering(8.5, grey)
	for _, line := range wrap(strings.Join(f.caption, " "), small, c.Size().X) {
		c.Max.Y -= leading
		c.FillText(small, vg.Point{X: c.Min.X, Y: c.Max.Y}, line)
	}
	at := vg.Point{X: c.Max.X}
	for i, name := range f.legend {
		const swatch = 16
		name = label(name, 32)
		if at.X+swatch+small.Width(name) > c.Max.X {
			c.Max.Y -= leading + 2
			at = vg.Point{X: c.Min.X, Y: c.Max.Y}
		}
		c.StrokeLine2(draw.LineStyle{Color: palette[i], Width: 2}, at.X, at.Y+4.5, at.X+swatch-4, at.Y+4.5)
		c.FillText(lettering(8.5, ink), at.Add(vg.Point{X: swatch}), name)
		at.X += 2*swatch + small.Width(name)
	}

	grid := slices.Collect(slices.Chunk(f.panels, f.columns))
	last := &grid[len(grid)-1]
	*last = append(*last, make([]*gonum.Plot, f.columns-len(*last))...)
	tiles := gonum.Align(grid, draw.Tiles{Rows: len(grid), Cols: f.columns, PadTop: 12, PadX: 16, PadY: 14}, c)
	for i, p := range f.panels {
		p.Draw(tiles[i/f.columns][i%f.columns])
	}
}

func wrap(paragraph string, style text.Style, width vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(paragraph) {
		if n := len(lines) - 1; n >= 0 && style.Width(lines[n]+" "+word) <= width {
			lines[n] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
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
		s.FillText(lettering(10, ink), vg.Point{X: s.Min.X, Y: s.Max.Y + 3}, label(title, int(s.Size().X/5.5)))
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
