package linalg

import (
	"sync"
	"sync/atomic"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

//go:generate go run -C ../kernel/_asm ./panel -out ../../linalg/panel_amd64.s

// A panel is a few vectors side by side. A combination of its rows has all its sums in registers,
// and so is some four times quicker than that of each vector. It is the unit of the products of wide matrices.
type panel []panelRow

const panelWidth = 16

// From so many columns on, a factor repays panels, and a matrix repays other cores.
const wideColumns, sharedColumns = 3 * panelWidth, 8 * panelWidth

// The generator of the assembly repeats this layout.
type panelRow struct{ high, low [panelWidth]float64 }

func (r *panelRow) at(i int) dd.Float     { return dd.Float{Hi: r.high[i], Lo: r.low[i]} }
func (r *panelRow) set(i int, x dd.Float) { r.high[i], r.low[i] = x.Hi, x.Lo }
func (r *panelRow) wide() kernel.Wide     { return kernel.Wide{High: r.high[:], Low: r.low[:]} }

// load takes the first values, and 0 past their end.
func (r *panelRow) load(values []dd.Float) {
	if len(values) < panelWidth {
		*r = panelRow{}
	}
	for i, x := range values[:min(len(values), panelWidth)] {
		r.set(i, x)
	}
}

// setVector sets one from its first row.
func (p panel) setVector(i int, vector []dd.Float) {
	for k, x := range vector {
		p[k].set(i, x)
	}
}

// addCombination adds a[k] times row k of the panel, for each of a.
func (r *panelRow) addCombination(a []dd.Float, p panel) {
	const terms = 64 // between normalisations, since the low parts round as they grow
	for p = p[:len(a)]; len(a) > 0; {
		n := min(len(a), terms)
		combine(r, a[:n], p)
		a, p = a[n:], p[n:]
	}
}

// combine is the fastest form of combinePortable that this CPU runs. It takes at least one term.
var combine = combinePortable

// combinePortable adds a[k] times x[k] to dst for each of a, and normalises it.
func combinePortable(dst *panelRow, a []dd.Float, x panel) {
	for k, scale := range a {
		dst.wide().AddScaled(scale, x[k].wide())
	}
	for i := range panelWidth {
		dst.set(i, dst.wide().At(i))
	}
}

// inPanels shares out n vectors, a panel [from, to) at a time, to a goroutine for each room.
func inPanels(n int, rooms []panel, work func(from, to int, room panel)) {
	var taken atomic.Int64
	var others sync.WaitGroup
	take := func(room panel) {
		for from := int(taken.Add(panelWidth)) - panelWidth; from < n; from = int(taken.Add(panelWidth)) - panelWidth {
			work(from, min(from+panelWidth, n), room)
		}
	}
	for _, room := range rooms[1:] {
		others.Go(func() { take(room) })
	}
	take(rooms[0])
	others.Wait()
}
