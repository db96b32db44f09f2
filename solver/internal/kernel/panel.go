package kernel

import "example.com/gramian/solver/internal/dd"

// A Panel is a few vectors side by side. A combination of its rows has all its sums in registers,
// and so is some four times quicker than that of each vector. It is the unit of the products of wide matrices.
type Panel []PanelRow

// PanelWidth is the number of a panel's vectors.
const PanelWidth = 16

// A PanelRow has one element of each vector. The generator of the assembly repeats its layout.
type PanelRow struct{ High, Low [PanelWidth]float64 }

// At returns that of the ith vector.
func (r *PanelRow) At(i int) dd.Float { return dd.Float{Hi: r.High[i], Lo: r.Low[i]} }

// Set replaces that of the ith vector.
func (r *PanelRow) Set(i int, x dd.Float) { r.High[i], r.Low[i] = x.Hi, x.Lo }

// Wide returns the row, which is not copied.
func (r *PanelRow) Wide() Wide { return Wide{r.High[:], r.Low[:]} }

// Load takes the first values, and 0 past their end.
func (r *PanelRow) Load(values []dd.Float) {
	if len(values) < PanelWidth {
		*r = PanelRow{}
	}
	for i, x := range values[:min(len(values), PanelWidth)] {
		r.Set(i, x)
	}
}

// SetVector sets one from its first row.
func (p Panel) SetVector(i int, vector []dd.Float) {
	for k, x := range vector {
		p[k].Set(i, x)
	}
}

// AddCombination adds a[k] times row k of the panel, for each of a.
func (r *PanelRow) AddCombination(a []dd.Float, p Panel) {
	const terms = 64 // between normalisations, since the low parts round as they grow
	for p = p[:len(a)]; len(a) > 0; {
		n := min(len(a), terms)
		active.combine(r, a[:n], p)
		a, p = a[n:], p[n:]
	}
}

// combinePortable adds a[k] times x[k] to dst for each of a, and normalises it.
func combinePortable(dst *PanelRow, a []dd.Float, x Panel) {
	for k, scale := range a {
		addWidePortable(dst.High[:], dst.Low[:], x[k].High[:], x[k].Low[:], scale.Hi, scale.Lo)
	}
	for i := range PanelWidth {
		dst.Set(i, dst.Wide().At(i))
	}
}
