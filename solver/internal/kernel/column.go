package kernel

// A Column is a column of data, from each of whose values Shift is to be subtracted.
type Column struct {
	Values []float64
	Shift  float64
}

// Dot returns Σ x[r]·(Values[r] − Shift), in float64. x must be at least as long as the column.
func (c Column) Dot(x []float64) (total float64) {
	checkLength(len(x), len(c.Values))
	values := c.Values
	for step := unroll * active.lanes; len(values) >= step; {
		n := span(len(values), step)
		total += active.columnDot(x[:n], values[:n], c.Shift)
		x, values = x[n:], values[n:]
	}
	return total + columnDotPortable(x, values, c.Shift)
}

// AddTo adds scale·(Values[r] − Shift) to dst[r]. dst must be at least as long as the column.
func (c Column) AddTo(dst []float64, scale float64) {
	checkLength(len(dst), len(c.Values))
	values := c.Values
	for step := unroll * active.lanes; len(values) >= step; {
		n := span(len(values), step)
		active.addColumn(dst[:n], values[:n], c.Shift, scale)
		dst, values = dst[n:], values[n:]
	}
	addColumnPortable(dst, values, c.Shift, scale)
}

func columnDotPortable(x, values []float64, shift float64) (total float64) {
	x = x[:len(values)]
	for r, v := range values {
		total += x[r] * (v - shift)
	}
	return total
}

// addColumnPortable rounds each product, as the vector forms do, so that equal rows get equal sums wherever they lie.
func addColumnPortable(dst, values []float64, shift, scale float64) {
	dst = dst[:len(values)]
	for r, v := range values {
		dst[r] += float64(scale * (v - shift))
	}
}
