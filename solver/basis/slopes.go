package basis

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// differentiable is a Numeric basis that knows its derivatives.
type differentiable interface {
	slopes(x []float64, columns [][]float64)
}

// Slopes is a basis's Expand for the derivatives of its columns. At a corner
// they are the mean of both sides. Those of your own basis are central differences.
func Slopes(b Numeric, x []float64, columns [][]float64) {
	if exact, ok := b.(differentiable); ok {
		exact.slopes(x, columns)
		return
	}
	const step = 0x1p-17 // near the cube root of the precision
	above, below, lower := make([]float64, len(x)), make([]float64, len(x)), make([][]float64, len(columns))
	for i, v := range x {
		h := step * math.Abs(v)
		if v == 0 {
			h = step
		}
		above[i], below[i] = v+h, v-h
	}
	for j := range lower {
		lower[j] = make([]float64, len(x))
	}
	b.Expand(above, columns)
	b.Expand(below, lower)
	floats.Sub(above, below)
	for j, column := range columns {
		floats.Sub(column, lower[j])
		floats.Div(column, above)
	}
}

func (b bSpline) slopes(x []float64, columns [][]float64) {
	for _, column := range columns {
		clear(column)
	}
	var values [maxDegree + 1]float64
	for i, v := range x {
		for _, side := range [...]float64{math.Nextafter(v, math.Inf(-1)), v} {
			first := b.eval(values[:], side, 1) - b.dropped
			for r, value := range values[:b.degree+1] {
				if first+r >= 0 {
					columns[first+r][i] += value / 2
				}
			}
		}
	}
}

func (b naturalSpline) slopes(x []float64, columns [][]float64) {
	b.evaluate(x, columns, func(c cubic, length float64) [4]float64 {
		return [4]float64{c.of[1] / length, 2 * c.of[2] / length, 3 * c.of[3] / length}
	})
}

func (b fourier) slopes(x []float64, columns [][]float64) {
	b.Expand(x, columns)
	for j := 0; j < len(columns); j += 2 {
		rate, sines, cosines := 2*math.Pi*float64(j/2+1)/b.period, columns[j], columns[j+1]
		for i := range x {
			sines[i], cosines[i] = rate*cosines[i], -rate*sines[i]
		}
	}
}

func (b rbf) slopes(x []float64, columns [][]float64) {
	b.Expand(x, columns)
	for j, center := range b.centers {
		for i, v := range x {
			columns[j][i] *= (center - v) / b.width / b.width
		}
	}
}
