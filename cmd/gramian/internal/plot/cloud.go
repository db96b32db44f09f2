package plot

import (
	"image"
	"image/color"
	"math"
)

const (
	// fewRows is the most rows that are kept, and drawn, one by one.
	fewRows = 1000
	// gridSide is the number of cells along each side of a cloud's grid.
	gridSide = 512
)

// A clump is n rows and their mean.
type clump struct{ x, y, n float64 }

func (c *clump) absorb(other clump) {
	c.n += other.n
	share := other.n / c.n
	c.x += (other.x - c.x) * share
	c.y += (other.y - c.y) * share
}

// A cloud holds any number of points in bounded memory. Beyond a few, those in
// one cell of a fine grid become a clump. The grid widens to hold every point,
// so an outlier is alone in its cell and keeps its exact place.
type cloud struct {
	x, y         extent
	rows         int64
	clumps       []clump // the rows themselves, or the grid's cells
	across, down ruler
}

// A ruler cuts an axis into gridSide cells.
type ruler struct{ origin, width float64 }

// newRuler leaves room at both ends, so sorted rows seldom outgrow it. The width
// is a power of two that divides the origin, so old cells nest in new ones.
func newRuler(e extent) ruler {
	_, exponent := math.Frexp(max((e.high-e.low)/(0.9*gridSide), 1e-15*math.Abs(e.high), 1e-300))
	width := math.Ldexp(1, exponent)
	return ruler{(math.Floor((e.low+e.high)/2/width) - gridSide/2) * width, width}
}

func (r ruler) holds(e extent) bool { return r.origin <= e.low && e.high < r.origin+gridSide*r.width }

func (r ruler) cell(x float64) int { return max(0, min(int((x-r.origin)/r.width), gridSide-1)) }

func (c *cloud) dense() bool { return c.rows > fewRows }

// add takes the points of which both coordinates are drawable.
func (c *cloud) add(x, y []float64) {
	for i := range x {
		if drawable(x[i]) && drawable(y[i]) {
			c.x, c.y = c.x.with(x[i]), c.y.with(y[i])
			c.rows++
		}
	}
	if c.dense() && (!c.across.holds(c.x) || !c.down.holds(c.y)) {
		old := c.points()
		c.across, c.down, c.clumps = newRuler(c.x), newRuler(c.y), make([]clump, gridSide*gridSide)
		for _, p := range old {
			c.put(p)
		}
	}
	for i := range x {
		if drawable(x[i]) && drawable(y[i]) {
			c.put(clump{x[i], y[i], 1})
		}
	}
}

func (c *cloud) put(p clump) {
	if c.dense() {
		c.clumps[c.across.cell(p.x)*gridSide+c.down.cell(p.y)].absorb(p)
	} else {
		c.clumps = append(c.clumps, p)
	}
}

func (c *cloud) points() (points []clump) {
	for _, p := range c.clumps {
		if p.n > 0 {
			points = append(points, p)
		}
	}
	return points
}

// explain tells the reader of a dense cloud what its shades mean.
func (c *cloud) explain(f *Figure) {
	if c.dense() {
		f.say("Shade is the density of rows, on a log scale.")
	}
}

// draw makes a dot for each of a few rows. More become one image, in which a
// pixel is the darker the more dots cover it.
func (c *cloud) draw(s surface) {
	if !c.dense() {
		for _, p := range c.clumps {
			s.dot(s.at(p.x, p.y), 1.8, translucent(blue, 0x88))
		}
		return
	}
	const radius = 1.3 * pixelsPerPoint
	bounds := image.Rect(0, 0, int(s.Size().X*pixelsPerPoint), int(s.Size().Y*pixelsPerPoint))
	picture := image.NewPaletted(bounds, shades)
	cover, most := make([]float64, len(picture.Pix)), 30.0
	for _, p := range c.points() {
		x, y := s.plot.X.Norm(p.x)*float64(bounds.Dx())-0.5, (1-s.plot.Y.Norm(p.y))*float64(bounds.Dy())-0.5
		box := image.Rect(int(x-radius), int(y-radius), int(x+radius)+2, int(y+radius)+2).Intersect(bounds)
		for row := box.Min.Y; row < box.Max.Y; row++ {
			for column := box.Min.X; column < box.Max.X; column++ {
				dx, dy, i := float64(column)-x, float64(row)-y, picture.PixOffset(column, row)
				cover[i] += p.n * max(0, min(radius+0.5-math.Sqrt(dx*dx+dy*dy), 1))
				most = max(most, cover[i])
			}
		}
	}
	for i, dots := range cover {
		if dots <= 1 {
			picture.Pix[i] = uint8(math.Round(dots * edgeShades))
		} else {
			picture.Pix[i] = edgeShades + uint8(math.Round(depthShades*math.Log(dots)/math.Log(most)))
		}
	}
	s.DrawImage(s.Rectangle, picture)
}

const edgeShades, depthShades = 4, 27

// shades fade in over the edge of a lone dot, and then deepen.
var shades = func() (p color.Palette) {
	lone, deepest := color.NRGBA{0x74, 0xb2, 0xd8, 0xff}, color.NRGBA{0x04, 0x1c, 0x40, 0xff}
	for i := range edgeShades {
		p = append(p, translucent(lone, uint8(0xff*i/edgeShades)))
	}
	for i := range depthShades + 1 {
		mix := func(a, b uint8) uint8 { return uint8((int(a)*(depthShades-i) + int(b)*i) / depthShades) }
		p = append(p, color.NRGBA{mix(lone.R, deepest.R), mix(lone.G, deepest.G), mix(lone.B, deepest.B), 0xff})
	}
	return p
}()
