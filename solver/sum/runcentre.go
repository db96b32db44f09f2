package sum

import (
	"iter"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/kernel"
)

// A run's columns are rounded to float64s after its centres are taken off, so
// those must be as near as 0 is to each of its values. Beside an outlier or a
// level of much larger values, the mean would round the small ones away.

// sample is a variable's values in a run, or in the run's rows of one cell.
type sample struct {
	x, weights []float64 // weights may be nil
}

// centre returns the moves that suit a sum's centres to a run too. It reports whether the run
// can be rounded about them, which it always can in a sum without rows.
func (a *accumulator) centre(s *Sum, r design.Run) (moves []move, suits bool) {
	d := a.design
	suits = true
	choose := func(cell, v int, values sample) {
		if d.Variables[v].Width == 1 {
			moves = s.setCentre(moves, cell, v, s.exactCentre(cell, v, values.x))
			return
		}
		to, ok := s.meanCentre(cell, v, values, func() float64 { return a.limit(v, values, r) })
		moves, suits = s.setCentre(moves, cell, v, to), suits && ok
	}
	for _, v := range d.Families[0].Centred {
		if a.frame.Listed(v) {
			moves = s.setCentre(moves, 0, v, centre{}) // only that leaves its zeros as they are
		} else {
			choose(0, v, a.sample(v, r))
		}
	}
	for i := range a.layers {
		for _, v := range d.Families[a.layers[i].Family].Centred {
			for cell, values := range a.samples(&a.layers[i], v, r) {
				choose(cell, v, values)
			}
		}
	}
	return moves, suits
}

// unused reports whether no row has been added about a cell's centres.
func (s *Sum) unused(cell, v int) bool {
	if cell == 0 {
		return s.rows == 0
	}
	return s.distribution(cell, v, 1).weight == 0
}

// exactCentre returns a centre for a plain variable, whose subtraction need not
// round at all. Values that have none are spread too widely to need one.
func (s *Sum) exactCentre(cell, v int, x []float64) centre {
	variable := &s.design.Variables[v]
	c, unused := s.cells[cell].centres[variable.Centring.Index], s.unused(cell, v)
	if c.value == 0 && !unused || widelySpread(x) {
		return centre{}
	}
	low, high := kernel.Range(x)
	if unused {
		c = centre{shortest(low, high), limitOf(low, high)}
	}
	// Sterbenz's lemma: the difference is exact within a factor of 2.
	if c.value == 0 || !within(c.value, limitOf(low, high)) || !within(low, 2*c.value) || !within(high, 2*c.value) {
		return centre{}
	}
	return centreAt(variable, c.value, nearerLimit(c.limit, limitOf(low, high)))
}

// widelySpread reports whether the first few values already rule out an exact centre.
func widelySpread(x []float64) bool {
	return slices.ContainsFunc(x[:min(len(x), 8)], func(value float64) bool { return !within(value, 4*x[0]) })
}

// meanCentre returns a centre for higher powers, which round and so want the
// mean, and whether it is within the limit of the new values.
func (s *Sum) meanCentre(cell, v int, values sample, findLimit func() float64) (centre, bool) {
	variable := &s.design.Variables[v]
	c := s.cells[cell].centres[variable.Centring.Index]
	value := s.distribution(cell, v, 1).merge(distributionOf(values.x, values.weights)).centre(variable.Width, c.value)
	if value == 0 && !bounded(variable) {
		return centre{}, true
	}
	limit := findLimit()
	if s.unused(cell, v) {
		return centreAt(variable, confine(value, limit), limit), true
	}
	c = centreAt(variable, value, nearerLimit(c.limit, limit))
	return c, within(c.value, limit)
}

// limit returns the limit that some values of a run set on the centre of v.
func (a *accumulator) limit(v int, values sample, r design.Run) float64 {
	d := a.design
	centring := d.Variables[v].Centring
	if centring.Multiplied {
		return limitOf(kernel.Range(values.x))
	}
	limit := values.limit()
	if !centring.Shared {
		return limit
	}
	for i := range a.layers {
		l := &a.layers[i]
		if limit != 0 && slices.ContainsFunc(d.Variables[v].Terms, func(t int) bool { return d.Terms[t].Family == l.Family }) {
			for _, level := range a.samples(l, v, r) {
				limit = nearerLimit(limit, level.limit())
			}
		}
	}
	return limit
}

// limit is that of the values, unless they fill their range. A polynomial then
// rests on all of it, and not on the last digits of the smallest, so its centre
// need only be as near as 0 is to their mean.
func (s sample) limit() float64 {
	const bins, enough, faint = 16, 10, 1.0 / 64
	low, high := kernel.Range(s.x)
	if len(s.x) < enough || !(high-low > 1e-300) {
		return limitOf(low, high)
	}
	least := 0.0
	if s.weights != nil {
		least = faint * floats.Sum(s.weights) / float64(len(s.x))
	}
	var filled uint
	perBin := bins / (high - low)
	for i, x := range s.x {
		if s.weights == nil || s.weights[i] >= least {
			filled |= 1 << min(uint((x-low)*perBin), bins-1)
		}
	}
	if bits.OnesCount(filled) < enough {
		return limitOf(low, high)
	}
	return 2 * distributionOf(s.x, s.weights).mean
}

func (a *accumulator) sample(v int, r design.Run) sample {
	return sample{r.Slice(a.frame.Values[v][0]), r.Slice(a.frame.Weights)}
}

// samples yields the place and the values of each cell of a layer of factors.
func (a *accumulator) samples(l *layer, v int, r design.Run) iter.Seq2[int, sample] {
	return func(yield func(int, sample) bool) {
		whole := a.sample(v, r)
		sorted := sample{a.sortByCell(l, whole.x, r), a.sortByCell(l, whole.weights, r)}
		var rows design.Run
		for _, code := range l.present {
			rows.From, rows.To = rows.To, rows.To+l.sizes[code]
			if !yield(l.places[code], sample{rows.Slice(sorted.x), rows.Slice(sorted.weights)}) {
				return
			}
		}
	}
}

// sortByCell orders a run's values, which may be nil, as the layer's present cells.
func (a *accumulator) sortByCell(l *layer, values []float64, r design.Run) []float64 {
	if values == nil {
		return nil
	}
	start := 0
	for _, code := range l.present {
		l.next[code] = start
		start += l.sizes[code]
	}
	sorted := a.scratch.Floats(len(values))
	for i, code := range l.cells.Codes[r.From:r.To] {
		sorted[l.next[code]] = values[i]
		l.next[code]++
	}
	return sorted
}
