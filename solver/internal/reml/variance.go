package reml

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// variance is a term's covariance matrix, as R'R. The rows of R are orthogonal and none
// is 0, so a matrix that is singular is exactly so, and a small variance keeps its digits.
type variance struct{ matrix }

func (v variance) rank() int { return v.rows }

// spherical returns a multiple of the identity.
func spherical(width int, multiple float64) variance {
	return varianceOf(zeros(width, width).plus(math.Sqrt(multiple), identity(width)))
}

// varianceOf returns R'R for any R, which it overwrites, by Jacobi's rotations of its rows.
func varianceOf(r matrix) variance {
	const mostSweeps = 30
	for sweep, rotated := 0, true; rotated && sweep < mostSweeps; sweep++ {
		rotated = false
		for i := range r.rows {
			for j := range i {
				rotated = orthogonalise(r.row(i), r.row(j)) || rotated
			}
		}
	}
	var rows [][]float64
	for i := range r.rows {
		if row := r.row(i); dot(row, row) > 0 {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b []float64) int { return cmp.Compare(dot(b, b), dot(a, a)) })
	rows = rows[:min(len(rows), r.columns)]
	return variance{matrix{len(rows), r.columns, slices.Concat(rows...)}}
}

// orthogonalise rotates two vectors, unless they are orthogonal already. One that is left as only rounding becomes 0.
func orthogonalise(x, y []float64) (rotated bool) {
	xx, yy, xy := dot(x, x), dot(y, y), dot(x, y)
	if !(math.Abs(xy) > 1e-15*math.Sqrt(xx)*math.Sqrt(yy)) {
		return false
	}
	sin, cos := math.Sincos(math.Atan(2*xy/(xx-yy)) / 2)
	for k := range x {
		x[k], y[k] = cos*x[k]+sin*y[k], cos*y[k]-sin*x[k]
	}
	const rounding = 1e-28
	if dot(x, x) < rounding*xx {
		clear(x)
	}
	if dot(y, y) < rounding*yy {
		clear(y)
	}
	return true
}

func (v variance) covariance() matrix { return v.transposed().times(v.matrix) }

// towards returns the variance that lies some share of the way to another.
func (v variance) towards(other variance, share float64) variance {
	both := matrix{v.rows + other.rows, v.columns, slices.Concat(v.data, other.data)}
	floats.Scale(math.Sqrt(1-share), both.data[:len(v.data)])
	floats.Scale(math.Sqrt(share), both.data[len(v.data):])
	return varianceOf(both)
}

// axes returns the rows of R, and then rows of the given length for the directions that have no variance.
func (v variance) axes(length float64) matrix {
	axes := zeros(v.columns, v.columns)
	copy(axes.data, v.data)
	for i := v.rank(); i < v.columns; i++ {
		for j := range v.columns { // the unit vector that the others explain least
			candidate := make([]float64, v.columns)
			candidate[j] = 1
			for k := range i {
				addScaled(candidate, -dot(candidate, axes.row(k))/dot(axes.row(k), axes.row(k)), axes.row(k))
			}
			if dot(candidate, candidate) > dot(axes.row(i), axes.row(i)) {
				copy(axes.row(i), candidate)
			}
		}
		floats.Scale(1/floats.Norm(axes.row(i), 2), axes.row(i))
	}
	floats.Scale(length, axes.data[len(v.data):])
	return axes
}

// An entry is a parameter, at a place of a symmetric matrix and at its mirror image.
type entry struct{ parameter, i, j int }

// count is the number of those places.
func (e entry) count() float64 {
	if e.i == e.j {
		return 1
	}
	return 2
}

// pack returns the parameters that give each term a covariance matrix.
func (p *Problem) pack(variances []variance) []float64 {
	values := make([]float64, p.parameters)
	for k, t := range p.terms {
		covariance := variances[k].covariance()
		for _, e := range t.entries {
			values[e.parameter] = covariance.at(e.i, e.j)
		}
	}
	return values
}

// unpack returns the symmetric matrix that some parameters give a term.
func (t *term) unpack(values []float64) matrix {
	m := zeros(t.width, t.width)
	for _, e := range t.entries {
		m.row(e.i)[e.j], m.row(e.j)[e.i] = values[e.parameter], values[e.parameter]
	}
	return m
}

// localParameters returns, by rows, the change in the parameters that each entry of Δ makes
// in A'ΔA, given each term's axes A. Those of a term that is uncorrelated are multiples of unit vectors.
func (p *Problem) localParameters(axes []matrix) matrix {
	changes := zeros(p.parameters, p.parameters)
	for k, t := range p.terms {
		for _, local := range t.entries {
			x, y := axes[k].row(local.i), axes[k].row(local.j)
			for _, e := range t.entries {
				changes.row(local.parameter)[e.parameter] = (x[e.i]*y[e.j] + x[e.j]*y[e.i]) * local.count() / 2
			}
		}
	}
	return changes
}
