package plot

import (
	"image"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A tag names a point.
type tag struct {
	x, y float64
	name string
}

// A tagger finds room for names on a panel.
type tagger struct {
	surface
	inked map[image.Point]bool // squares with a side of inkSide
	taken []vg.Rectangle       // by rings and names
}

const inkSide = 3

// tags rings each point, and writes its name nearby, where it covers no other and few of the marks.
// A name that has to move away gets a line to its ring, and one that finds no room is left out.
func (s surface) tags(tags []tag, marks []clump) {
	t := &tagger{surface: s, inked: map[image.Point]bool{}}
	for _, mark := range marks {
		if drawable(mark.y) {
			t.inked[squareOf(s.at(mark.x, mark.y))] = true
		}
	}
	for _, tag := range tags {
		at := s.at(tag.x, tag.y)
		s.DrawGlyph(draw.GlyphStyle{Color: ink, Radius: 2.6, Shape: draw.RingGlyph{}}, at)
		t.taken = append(t.taken, around(at, 3))
	}
	for _, tag := range tags {
		t.write(tag.name, s.at(tag.x, tag.y))
	}
}

func (t *tagger) write(name string, at vg.Point) {
	style := lettering(7.5, ink)
	name = fitted(name, style, 0.6*t.Size().X)
	box, offset, found := t.findRoom(at, style.Width(name))
	if !found {
		return
	}
	if length := lengthOf(offset); length > 6 {
		t.StrokeLines(draw.LineStyle{Color: ink, Width: 0.4}, []vg.Point{at.Add(offset.Scale(2.6 / length)), at.Add(offset.Scale(1 - 1/length))})
		t.taken = append(t.taken, leader(at, offset)...)
	}
	t.FillText(style, box.Min, name)
	t.taken = append(t.taken, box)
}

// findRoom returns the best place for a name, and the way from its point to its near end.
func (t *tagger) findRoom(at vg.Point, width vg.Length) (best vg.Rectangle, offset vg.Point, found bool) {
	least := math.Inf(1)
	for _, across := range []vg.Length{4.5, -4.5, 9, -9, 16, -16, 26, -26, 40, -40} {
		for _, up := range []vg.Length{0, 3, -3, 9, -9, 18, -18, 27, -27, 36, -36} {
			near, far := vg.Point{X: across, Y: up}, across+width
			if across < 0 {
				far = across - width
			}
			box := vg.Rectangle{Min: vg.Point{X: min(across, far), Y: up - 4}, Max: vg.Point{X: max(across, far), Y: up + 4}}.Add(at)
			if cost := t.cost(box, at, near); cost < least {
				best, offset, least = box, near, cost
			}
		}
	}
	return best, offset, !math.IsInf(least, 1)
}

// cost weighs the marks that a name would cover against its distance, and against what its line would cross.
func (t *tagger) cost(box vg.Rectangle, at, offset vg.Point) float64 {
	if !t.Contains(box.Min) || !t.Contains(box.Max) || t.collides(box) {
		return math.Inf(1)
	}
	cost := lengthOf(offset).Points() / 8
	if slices.ContainsFunc(leader(at, offset), t.collides) {
		cost += 10
	}
	from, to := squareOf(box.Min), squareOf(box.Max)
	for x := from.X; x <= to.X; x++ {
		for y := from.Y; y <= to.Y; y++ {
			if t.inked[image.Pt(x, y)] {
				cost++
			}
		}
	}
	return cost
}

func (t *tagger) collides(box vg.Rectangle) bool {
	return slices.ContainsFunc(t.taken, func(other vg.Rectangle) bool { return overlap(box, other) })
}

// leader returns small boxes along the line from a ring to its name.
func leader(at, offset vg.Point) (boxes []vg.Rectangle) {
	length := lengthOf(offset)
	for along := vg.Length(6); along < length; along += 2 {
		boxes = append(boxes, around(at.Add(offset.Scale(along/length)), 0.5))
	}
	return boxes
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

func around(at vg.Point, radius vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: -radius, Y: -radius}, Max: vg.Point{X: radius, Y: radius}}.Add(at)
}

func lengthOf(p vg.Point) vg.Length { return vg.Length(math.Hypot(p.X.Points(), p.Y.Points())) }

func squareOf(p vg.Point) image.Point { return image.Pt(int(p.X/inkSide), int(p.Y/inkSide)) }

// alongLine returns marks on the line through some points, for names to keep off.
func alongLine(x, y []float64) (marks []clump) {
	for i := 1; i < len(x); i++ {
		steps := 2 + 200/len(x)
		for step := range steps {
			share := float64(step) / float64(steps)
			marks = append(marks, clump{x: x[i-1] + share*(x[i]-x[i-1]), y: y[i-1] + share*(y[i]-y[i-1])})
		}
	}
	return marks
}
