package basis

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/vec"
)

// A rotation turns B-splines into natural ones. Any that does gives the same fit;
// Householder's QR of the curvatures at the two boundaries also gives R's coefficients.
type rotation struct {
	knots
	dropped int
	// Reflection l is I − vv'/v[0], on a row's entries from l on.
	reflections [2][]float64
}

func newRotation(k knots, dropped int) (*rotation, error) {
	r := &rotation{knots: k, dropped: dropped}
	low, high := k.Boundary()
	if math.IsInf(high-low, 0) {
		return nil, errKnotScale
	}
	for l, x := range []float64{low, high} {
		var curvatures [4]float64
		first := k.eval(curvatures[:], x, 2)
		v := r.apply(first, curvatures)[l:]
		scale := 1 / floats.Norm(v, 2)
		if scale == 0 || !vec.Finite(scale) {
			return nil, errKnotScale
		}
		if v[0] < 0 {
			scale = -scale
		}
		floats.Scale(scale, v)
		v[0]++
		r.reflections[l] = v
	}
	return r, nil
}

// apply takes the values of four B-splines from the first on, and returns the
// entries that are not dropped, after the reflections found so far.
func (r *rotation) apply(first int, values [4]float64) []float64 {
	row := make([]float64, r.splines())
	copy(row[first:], values[:])
	row = row[r.dropped:]
	for l, v := range r.reflections {
		if v != nil {
			floats.AddScaled(row[l:], -floats.Dot(v, row[l:])/v[0], v)
		}
	}
	return row
}

// piece returns the Taylor series of the columns about a knot, up to a degree.
func (r *rotation) piece(origin float64, degree int) piece {
	s := r.span(origin)
	p := piece{origin: origin, length: r.t[s+1] - r.t[s]}
	local := knots{make([]float64, 8), 3} // in the piece's own units, where no derivative overflows
	for i := range local.t {
		local.t[i] = (r.t[s-3+i] - origin) / p.length
	}
	var series [4][]float64
	for power := range degree + 1 {
		var derivatives [4]float64
		local.evalIn(3, derivatives[:], 0, power)
		series[power] = r.apply(s-3, derivatives)[2:]
	}
	for column := range series[0] {
		c := cubic{column: column}
		for power, factorial := range []float64{1, 1, 2, 6}[:degree+1] {
			c.of[power] = series[power][column] / factorial
		}
		if c.of != [4]float64{} {
			p.cubics = append(p.cubics, c)
		}
	}
	return p
}
