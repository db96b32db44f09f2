package plot

import (
	"image/color"
	"math"
	"slices"
	"sort"
	"strings"
	"unicode"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"example.com/gramian/cmd/gramian/internal/report"
)

func lettering(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: anyScript{gonum.DefaultTextHandler}}
}

// anyScript leaves room for the letters that the font lacks, which the viewer of an SVG takes from others.
type anyScript struct{ text.Handler }

// extra is the width that some text has beyond what the font says.
func (h anyScript) extra(s string, f font.Font) (width vg.Length) {
	face := h.Cache().Lookup(f, f.Size)
	for _, r := range s {
		if glyph, _ := face.Face.GlyphIndex(nil, r); glyph == 0 && r != '\n' {
			width += f.Size*ems(r) - face.Width(string(r))
		}
	}
	return width
}

// ems guesses a letter's width. Those of East Asia, and pictographs, are square.
func ems(r rune) vg.Length {
	const firstSquare = 0x1100
	if r < firstSquare {
		return 0.6
	}
	return 1
}

func (h anyScript) Box(s string, f font.Font) (width, height, depth vg.Length) {
	width, height, depth = h.Handler.Box(s, f)
	return width + h.extra(s, f), height, depth
}

func (h anyScript) Draw(c vg.Canvas, s string, style text.Style, at vg.Point) {
	sin, cos := math.Sincos(style.Rotation)
	along := vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}
	h.Handler.Draw(c, s, style, at.Add(along.Scale(vg.Length(style.XAlign)*h.extra(s, style.Font))))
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

// fitted is the longest label that fits a width.
func fitted(s string, style text.Style, width vg.Length) string {
	const longest = 300
	s = label(s, longest)
	most := sort.Search(longest, func(n int) bool { return style.Width(label(s, n+1)) > width })
	return label(s, max(most, 1))
}

func wrap(paragraph string, style text.Style, width vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(paragraph) {
		if n := len(lines) - 1; n >= 0 && style.Width(lines[n]+" "+word) <= width {
			lines[n] += " " + word
		} else {
			lines = append(lines, fitted(word, style, width))
		}
	}
	return lines
}

// shortenNames fits those of a panel's axes into the room that it has, less that of its ticks and title.
func shortenNames(p *gonum.Plot, width, height vg.Length) {
	p.X.Label.Text = fitted(p.X.Label.Text, p.X.Label.TextStyle, width-80)
	p.Y.Label.Text = fitted(p.Y.Label.Text, p.Y.Label.TextStyle, height-65)
}

// thinTicks drops some of those below a panel, if their labels would touch.
func thinTicks(p *gonum.Plot, width vg.Length) {
	ticks := p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max)
	touch := func(stride int) bool {
		const gap = 5
		for i := stride; i < len(ticks); i += stride {
			a, b := ticks[i-stride], ticks[i]
			apart := width * vg.Length(p.X.Norm(b.Value)-p.X.Norm(a.Value))
			if apart < gap+(p.X.Tick.Label.Width(a.Label)+p.X.Tick.Label.Width(b.Label))/2 {
				return true
			}
		}
		return false
	}
	stride := 1
	for touch(stride) {
		stride++
	}
	var kept gonum.ConstantTicks
	for i := 0; i < len(ticks); i += stride {
		kept = append(kept, ticks[i])
	}
	p.X.Tick.Marker = kept
}
