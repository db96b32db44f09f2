package plot

import (
	"cmp"
	"math"
	"slices"
)

// smooth is Cleveland's lowess as R's residual plots use it: local lines over
// the nearest two thirds of the rows, refitted so many times to discount outliers.
// It returns nothing when there is no trend to speak of.
func (c *cloud) smooth(refits int) (x, y []float64) {
	if c.rows < 5 || c.x.flat() {
		return nil, nil
	}
	// Work on [0, 1], where squares neither overflow nor cancel.
	points := c.points()
	for i := range points {
		points[i].x = max(0, min((points[i].x-c.x.low)/(c.x.high-c.x.low), 1))
	}
	slices.SortFunc(points, func(a, b clump) int { return cmp.Compare(a.x, b.x) })
	// As in R, lines are fitted only at rows 1% of the range apart, and joined.
	// Of very many rows, the outermost few would only drag a line across the void.
	stray := float64(c.rows / 10_000)
	from, to := radius(points, 0, stray+1), radius(points, 0, float64(c.rows)-stray)
	body := points[search(points, from):search(points, math.Nextafter(to, 2))]
	x = []float64{from}
	for i, p := range body {
		if last := x[len(x)-1]; p.x > last && (i == len(body)-1 || body[i+1].x > last+0.01*(to-from)) {
			x = append(x, p.x)
		}
	}
	if len(x) < 2 || c.dense() && to-from < 4.0/gridSide { // too few cells to show a trend
		return nil, nil
	}
	y = make([]float64, len(x))
	reach := make([]float64, len(x))
	for k := range x {
		reach[k] = max(radius(points, x[k], float64(2*c.rows/3)), 1e-12) // ties count
	}
	trusted := slices.Clone(points)
	for pass := range 1 + refits {
		if pass > 0 && !discount(trusted, points, x, y) {
			break
		}
		for k := range x {
			y[k] = localLine(trusted, x[k], reach[k])
		}
	}
	for k := range x {
		x[k] = c.x.low + x[k]*(c.x.high-c.x.low)
	}
	return x, y
}

func search(sorted []clump, x float64) int {
	i, _ := slices.BinarySearchFunc(sorted, x, func(p clump, x float64) int { return cmp.Compare(p.x, x) })
	return i
}

// radius returns the distance from x within which there are so many rows.
func radius(sorted []clump, x, rows float64) (distance float64) {
	right := search(sorted, x)
	for left := right - 1; rows > 0; {
		if right == len(sorted) || left >= 0 && x-sorted[left].x < sorted[right].x-x {
			distance, rows, left = x-sorted[left].x, rows-sorted[left].n, left-1
		} else {
			distance, rows, right = sorted[right].x-x, rows-sorted[right].n, right+1
		}
	}
	return distance
}

// localLine returns the height at x of a line fitted with tricube weights, or
// NaN if no row near x has any.
func localLine(sorted []clump, x, reach float64) float64 {
	var sw, su, suu, sy, suy float64
	for _, p := range sorted[search(sorted, x-reach):search(sorted, x+reach)] {
		u := p.x - x
		d := math.Abs(u) / reach
		w := 1 - d*d*d
		w = p.n * w * w * w
		sw, su, suu, sy, suy = sw+w, su+w*u, suu+w*u*u, sy+w*p.y, suy+w*u*p.y
	}
	meanU, meanY := su/sw, sy/sw
	if variance := suu/sw - meanU*meanU; variance > 1e-6 {
		return meanY - meanU*(suy/sw-meanU*meanY)/variance
	}
	return meanY
}

// discount gives trusted the points' bisquare weights about the curve (x, y).
// It reports false when half of the rows lie on the curve already.
func discount(trusted, points []clump, x, y []float64) bool {
	misses, rows, k := make([]clump, len(points)), 0.0, 1
	for i, p := range points {
		for k < len(x)-1 && x[k] < p.x {
			k++
		}
		miss := math.Abs(p.y - y[k-1] - (y[k]-y[k-1])*(p.x-x[k-1])/(x[k]-x[k-1]))
		if math.IsNaN(miss) {
			miss = math.Inf(1)
		}
		misses[i], rows = clump{x: miss, n: p.n}, rows+p.n
	}
	sorted := slices.SortedFunc(slices.Values(misses), func(a, b clump) int { return cmp.Compare(a.x, b.x) })
	limit := 6 * (radius(sorted, 0, math.Ceil(rows/2)) + radius(sorted, 0, math.Floor(rows/2)+1)) / 2
	if !drawable(limit) || limit == 0 {
		return false
	}
	for i, miss := range misses {
		w := max(0, 1-(miss.x/limit)*(miss.x/limit))
		trusted[i].n = miss.n * w * w
	}
	return true
}
