package kernel

import "example.com/gramian/solver/internal/dd"

// A Wide is a column of double-doubles, with its high and low parts apart. They need not be normalised.
type Wide struct{ High, Low []float64 }

// At returns a row's value.
func (w Wide) At(r int) dd.Float { return dd.Sum(w.High[r], w.Low[r]) }

// Rounded returns a row's value as a float64.
func (w Wide) Rounded(r int) float64 { return w.High[r] + w.Low[r] }

// Set replaces a row's value.
func (w Wide) Set(r int, x dd.Float) { w.High[r], w.Low[r] = x.Hi, x.Lo }

// Slice returns rows [from, to), which are not copied.
func (w Wide) Slice(from, to int) Wide { return Wide{w.High[from:to], w.Low[from:to]} }

// Add adds x to a row's value.
func (w Wide) Add(r int, x dd.Float) {
	sum := dd.Sum(w.High[r], x.Hi)
	w.High[r] = sum.Hi
	w.Low[r] += sum.Lo + x.Lo
}

// AddScaled adds s times each row of x, which must be at least as long. A sum of n such
// products errs by at most n²·2⁻¹⁰⁶ of their magnitudes, and equal rows get equal bits wherever they lie.
func (w Wide) AddScaled(s dd.Float, x Wide) {
	checkLength(min(len(w.Low), len(x.High), len(x.Low)), len(w.High))
	done := 0
	for step := unroll * active.lanes; len(w.High)-done >= step; {
		end := done + span(len(w.High)-done, step)
		active.addWide(w.High[done:end], w.Low[done:], x.High[done:], x.Low[done:], s.Hi, s.Lo)
		done = end
	}
	if done < len(w.High) {
		addWidePortable(w.High[done:], w.Low[done:], x.High[done:], x.Low[done:], s.Hi, s.Lo)
	}
}

func addWidePortable(high, low, xHigh, xLow []float64, scaleHigh, scaleLow float64) {
	for r := range high {
		Wide{high, low}.Add(r, looseProduct(dd.Float{Hi: scaleHigh, Lo: scaleLow}, dd.Float{Hi: xHigh[r], Lo: xLow[r]}))
	}
}
