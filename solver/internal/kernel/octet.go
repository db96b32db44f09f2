package kernel

import "example.com/gramian/solver/internal/dd"

// An Octet holds the same element of eight vectors. So laid out, they meet
// another vector without a shuffle or a sum across lanes.
type Octet struct{ hi, lo [8]float64 }

// At returns the element of one vector.
func (o *Octet) At(i int) dd.Float { return dd.Float{Hi: o.hi[i], Lo: o.lo[i]} }

// Set sets the element of one vector.
func (o *Octet) Set(i int, x dd.Float) { o.hi[i], o.lo[i] = x.Hi, x.Lo }

// octetRun is how many products are summed apart, and then added to the total. _asm/layout repeats it.
const octetRun = 16

// Dots returns the [Dot] of a with each of eight vectors, which must be at least as long.
// The error is at most (n+256)·2⁻¹⁰⁶·Σ |a[i]·b[i]|, and far less when the signs are random.
func Dots(a []dd.Float, b []Octet) (totals Octet) {
	checkLength(len(b), len(a))
	for len(a) > 0 {
		n := min(len(a), maxSpan)
		totals = active.dots(totals, a[:n], b[:n])
		a, b = a[n:], b[n:]
	}
	return totals
}

// dotsPortable returns start plus the products.
func dotsPortable(start Octet, a []dd.Float, b []Octet) (totals Octet) {
	totals = start
	for ; len(a) > 0; a, b = a[min(len(a), octetRun):], b[min(len(a), octetRun):] {
		for lane := range totals.hi {
			var sum dd.Float
			for i, x := range a[:min(len(a), octetRun)] {
				p := looseProduct(x, b[i].At(lane))
				high := dd.Sum(sum.Hi, p.Hi)
				sum = dd.Float{Hi: high.Hi, Lo: sum.Lo + (high.Lo + p.Lo)}
			}
			totals.Set(lane, totals.At(lane).Add(dd.Sum(sum.Hi, sum.Lo)))
		}
	}
	return totals
}
