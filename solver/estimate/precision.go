package estimate

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/sum"
)

// singleRounding makes the tolerance for aliasing a few roundings of a 32-bit float.
const singleRounding = 1 << 18

// singlePrecision returns the variables whose rounding to 32 bits can hide a
// dependence. Those with powers, or times a basis, are left out: these are made
// of the rounded values, so their relations hold to every digit.
func singlePrecision(d *design.Design) map[int]bool {
	if len(d.Spec().SinglePrecision) == 0 {
		return nil
	}
	readers := map[string][]int{}
	for i, v := range d.Variables {
		if i == d.Response() {
			continue
		}
		for _, column := range v.Input.Columns() {
			readers[column] = append(readers[column], i)
		}
	}
	expands := func(term int) bool { return d.Terms[term].Width > 1 }
	single := map[int]bool{}
	for _, column := range d.Spec().SinglePrecision {
		if len(readers[column]) != 1 {
			continue
		}
		i := readers[column][0]
		v := &d.Variables[i]
		_, bare := v.Input.Column()
		_, scaled := v.Input.Scaling()
		alone := bare || scaled && len(v.Input.Columns()) == 1
		single[i] = alone && !v.Role.Keyed() && !slices.ContainsFunc(v.Terms, expands)
	}
	return single
}

// scalesOf returns, for each column of GramOf, the norm that
// its rounding is relative to. That is the norm of the data as it was sent: x
// is rounded before any centre is taken off, which moves (x − c)^k by
// k·c·(x − c)^(k−1) times the precision. s must have the coding's centres.
func (c *Coding) scalesOf(s *sum.Sum) []float64 {
	single := singlePrecision(c.Design)
	scales := make([]float64, len(c.gramColumns))
	for j := range scales {
		column := &c.gramColumns[j]
		own := s.RoundingNorm(column.address)
		scale := own
		for at, p := range column.picks {
			moved := 0.0
			if centre := c.Centres[p.variable].Of(column.address.Cell); centre != 0 {
				moved = float64(p.index+1) * centre * s.RoundingNorm(c.locate(c.lower(column.monomial, at)))
			}
			if single[p.variable] {
				moved = singleRounding * math.Hypot(own, moved)
			}
			if moved != 0 {
				scale = math.Hypot(scale, moved)
			}
		}
		scales[j] = scale / math.Abs(c.divisor(column.monomial))
	}
	return scales
}
