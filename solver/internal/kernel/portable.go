package kernel

import (
	"math"

	"example.com/gramian/solver/internal/dd"
)

var portable = variant{
	name: "portable", lanes: 1,
	extremes: extremesPortable, pack: packPortable,
	columnDot: columnDotPortable, addColumn: addColumnPortable, addWide: addWidePortable, combine: combinePortable,
	rectangle: rectanglePortable, triangle: trianglePortable,
	dot: dotPortable, addScaled: addScaledPortable,
	exp: expPortable, log: logPortable, log1p: log1pPortable,
	scatter: scatterPortable, tile: tilePortable,
	prefetch: func([]dd.Float) {},
}

// extremesPortable is Range.
func extremesPortable(x []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range x {
		if v >= low && v <= high {
			continue
		}
		low, high = min(low, v), max(high, v)
	}
	return low, high
}

// packPortable sets dst to (values − shift)·rowScale and returns the sum of the
// squares. An empty rowScale stands for ones.
func packPortable(dst, values, rowScale []float64, shift float64) (squares float64) {
	dst = dst[:len(values)]
	for r, v := range values {
		z := v - shift
		if r < len(rowScale) {
			z *= rowScale[r]
		}
		dst[r] = z
		squares += z * z
	}
	return squares
}

// rectanglePortable sets out[i][j] to the dot product of a[i] and b[j]. Other
// variants round len(b) up to whole tiles, and so read up to two slots more.
func rectanglePortable(out *strip, a *[stripHeight]slot, b []slot, rows int) {
	for j := range b {
		out[0][j], out[1][j], out[2][j] = products(a, &b[j], rows)
	}
}

// trianglePortable sets out[i][at+j] to the dot product of a[i] and a[j], for j ≤ i.
func trianglePortable(out *strip, at int, a *[stripHeight]slot, rows int) {
	for j := range a {
		out[0][at+j], out[1][at+j], out[2][at+j] = products(a, &a[j], rows)
	}
}

// products returns the dot products of b with three columns, whose independent
// sums hide each other's latency.
func products(a *[stripHeight]slot, b *slot, rows int) (p0, p1, p2 dd.Float) {
	anchor := func(i int) float64 { return float64(a[i].bound * b.bound) }
	p0.Hi, p1.Hi, p2.Hi = anchor(0), anchor(1), anchor(2)
	for r, y := range b.values[:rows] {
		p0 = addAnchored(p0, a[0].values[r], y)
		p1 = addAnchored(p1, a[1].values[r], y)
		p2 = addAnchored(p2, a[2].values[r], y)
		if r%128 == 127 { // Let the low parts grow no more than in one lane of a vector.
			p0, p1, p2 = dd.Sum(p0.Hi, p0.Lo), dd.Sum(p1.Hi, p1.Lo), dd.Sum(p2.Hi, p2.Lo)
		}
	}
	p0.Hi -= anchor(0)
	p1.Hi -= anchor(1)
	p2.Hi -= anchor(2)
	return p0, p1, p2
}

func addAnchored(sum dd.Float, x, y float64) dd.Float {
	t := math.FMA(x, y, sum.Hi)
	return dd.Float{Hi: t, Lo: sum.Lo + math.FMA(x, y, sum.Hi-t)}
}

// dotPortable returns Σ a[i]·b[i] as three terms, each of which collects the
// rounding errors of the one before. That spares normalising at every step.
func dotPortable(a, b []dd.Float) (high, middle, low float64) {
	b = b[:len(a)]
	for i, x := range a {
		p := looseProduct(x, b[i])
		h := dd.Sum(high, p.Hi)
		m := dd.Sum(middle, h.Lo+p.Lo)
		high, middle, low = h.Hi, m.Hi, low+m.Lo
	}
	return high, middle, low
}

// addScaledPortable adds (high + low)·x[i] to dst[i].
func addScaledPortable(dst, x []dd.Float, high, low float64) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = dst[i].Add(looseProduct(dd.Float{Hi: high, Lo: low}, v))
	}
}

// looseProduct is a.Mul(b) without the final normalisation.
func looseProduct(a, b dd.Float) dd.Float {
	p := dd.Product(a.Hi, b.Hi)
	return dd.Float{Hi: p.Hi, Lo: math.FMA(a.Lo, b.Hi, math.FMA(a.Hi, b.Lo, p.Lo))}
}

// expPortable is Exp.
func expPortable(dst, x []float64) {
	for i, v := range x {
		if v > 709 && v < 710 { // On amd64, math.Exp overflows from 709.44, before the result does.
			const shortLn2 = 0x1.62e42fefp-1 // its subtraction is exact
			half := math.Exp(v - shortLn2)
			dst[i] = 2 * (half + half*(shortLn2-math.Ln2))
		} else {
			dst[i] = math.Exp(v)
		}
	}
}

// logPortable is Log.
func logPortable(dst, x []float64) {
	for i, v := range x {
		if v < 0x1p-1022 { // On amd64, math.Log is wrong for subnormals.
			dst[i] = math.Log(v*0x1p54) - 54*math.Ln2
		} else {
			dst[i] = math.Log(v)
		}
	}
}

// log1pPortable is Log1p.
func log1pPortable(dst, x []float64) {
	for i, v := range x {
		dst[i] = math.Log1p(v)
	}
}
