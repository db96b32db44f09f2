package estimate

import (
	"cmp"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/linalg"
)

// Sums and frames hold center(x) and scale(x) as x itself. A coding takes the
// constants from the rows of its fit, moves the sum's centre onto that of the
// variable, and divides by its scale. The column is then the variable itself,
// so it has no shear, and penalties and contrasts need know nothing of it.

// scalings has the constants of a design's Scaled variables, by their indexes.
type scalings map[int]formula.Scaling

// findScalings returns the constants of the selected rows. A decay weighs them
// as it does the fit.
func (s Selection) findScalings(d *design.Design) scalings {
	if s.scalings != nil || len(d.Scaled) == 0 {
		return s.scalings
	}
	found, n := scalings{}, s.effectiveObservations()
	for i, v := range d.Scaled {
		mean, variance := s.Total(1).MeanAndVariance(i)
		written, _ := d.Variables[v].Input.Scaling()
		scaling := written.Given(formula.Moments{Count: n, Mean: mean, SumOfSquares: n * variance})
		scaling.Scale = cmp.Or(scaling.Scale, 1) // what never varies is a column of zeros
		found[v] = scaling
	}
	return found
}

// effectiveObservations is R's n or, under decay, what the decayed rows are worth.
func (t *Tally) effectiveObservations() float64 {
	n := t.Observations(1)
	if t.Decayed() && n > 0 {
		n *= n / t.Observations(2)
	}
	return n
}

// Scaling returns the constants of one of the design's Scaled variables.
func (c *Coding) Scaling(v int) formula.Scaling { return c.scalings[v] }

// Scaled returns a variable's value, given the one that a frame has.
func (c *Coding) Scaled(v int, x float64) float64 {
	if s, ok := c.scalings[v]; ok {
		return s.Apply(x)
	}
	return x
}

// ScaledColumn is Scaled for some rows of a frame. It copies only if it must.
func (c *Coding) ScaledColumn(v int, x []float64, scratch *arena.Arena) []float64 {
	s, ok := c.scalings[v]
	if !ok {
		return x
	}
	scaled := scratch.Floats(len(x))
	for i := range x {
		scaled[i] = s.Apply(x[i])
	}
	return scaled
}

// divisor returns the product of the scales of a column's variables.
func (c *Coding) divisor(m monomial) float64 {
	product := 1.0
	for _, p := range m.picks {
		if s, ok := c.scalings[p.variable]; ok {
			product *= s.Scale
		}
	}
	return product
}

// divideByScales applies the scales to a Gram matrix that has some columns from first on.
func (c *Coding) divideByScales(gram linalg.Symmetric, first int, columns []Column) {
	if len(c.scalings) == 0 {
		return
	}
	for j, column := range columns {
		if divisor := c.divisor(column.monomial); divisor != 1 {
			gram.Divide(first+j, divisor)
		}
	}
}
