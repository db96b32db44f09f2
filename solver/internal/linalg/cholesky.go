package linalg

import (
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// A column is aliased when its residual on the earlier ones is below this
// share of the rounding scale of the whole combination. Columns that must
// alias score under 7e-15, and millisecond timestamps over one second 8e-11.
const aliasTolerance = 1e-12

// Cholesky is Gram–Schmidt carried out on a Gram matrix: it orthonormalises
// the columns in order, and sets aside each that the earlier ones explain.
//
// Vectors here are ragged: entries past the end are 0.
type Cholesky struct {
	// Kept and Aliased split the columns.
	Kept, Aliased []int
	// Coordinates holds each column in the orthonormal basis.
	Coordinates [][]dd.Float
	// Basis holds each basis vector as a combination of the kept columns.
	Basis [][]dd.Float
	// Null holds, for each aliased column, the combination of it and earlier
	// kept ones that vanishes. The column's own entry is 1.
	Null [][]dd.Float
}

// Factorize factors the first len(scales) columns of gram. A column's scale is
// the norm that its rounding errors are relative to.
func Factorize(ctx context.Context, gram Symmetric, scales []float64) (*Cholesky, error) {
	n := len(scales)
	vectors := make([][]dd.Float, 2*n)
	c := &Cholesky{Kept: make([]int, 0, n), Coordinates: vectors[:0:n], Basis: vectors[n:n]}
	from, to := findLevels(gram, len(scales))
	if err := c.addPanels(ctx, gram, scales, from); err != nil {
		return nil, err
	}
	if from == len(scales) {
		return c, nil
	}
	if err := c.addLevels(ctx, gram, scales, to); err != nil {
		return nil, err
	}
	return c, c.addPanels(ctx, gram, scales, len(scales))
}

// addPanels factors the columns that are next, up to the given one. The cores take
// a few panels of them through the basis so far, and then those are added in turn.
func (c *Cholesky) addPanels(ctx context.Context, gram Symmetric, scales []float64, to int) error {
	var rooms []kernel.Panel // one for each core
	for start := len(c.Coordinates); start < to; start = len(c.Coordinates) {
		if start > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		panels := 1 // and never many, since adding them is one core's work
		if start >= sharedColumns {
			panels = 2 * (1 + start/768)
		}
		columns := make([]candidate, min(panels*kernel.PanelWidth, to-start))
		for i := range columns {
			columns[i] = newCandidate(gram, start+i)
		}
		if to < wideColumns {
			c.add(columns, scales)
			continue
		}
		for len(rooms) < min(panels, cores.Count()) {
			rooms = append(rooms, make(kernel.Panel, to))
		}
		c.explainAll(columns, rooms)
		for columns := range slices.Chunk(columns, kernel.PanelWidth) {
			c.explainAll(columns, rooms[:1])
			c.add(columns, scales)
		}
	}
	return nil
}

// add finishes the projections of the next columns, and decides on each.
func (c *Cholesky) add(columns []candidate, scales []float64) {
	for i := range columns {
		c.explain(&columns[i])
		c.decide(columns[i], scales)
	}
}

// candidate is a column on its way into the factor.
type candidate struct {
	products     []dd.Float // with itself and the columns before it
	coordinates  []dd.Float // in the basis so far
	coefficients []dd.Float // of the same projection, on the columns
}

func newCandidate(gram Symmetric, j int) candidate {
	both := make([]dd.Float, 2*(j+1))
	return candidate{gram.Row(j), both[: 0 : j+1], both[j+1:]}
}

// explain projects a column on the basis vectors that it has not met yet.
func (c *Cholesky) explain(column *candidate) {
	for k := len(column.coordinates); k < c.Rank(); k++ {
		x := c.coordinate(column.products, column.coordinates)
		column.coordinates = append(column.coordinates, x)
		kernel.AddScaled(column.coefficients, x, c.Basis[k])
	}
}

// explainAll is explain for columns that have all met the same vectors, on a core for each room.
func (c *Cholesky) explainAll(columns []candidate, rooms []kernel.Panel) {
	met := len(columns[0].coordinates)
	if met == c.Rank() {
		return
	}
	inPanels(len(columns), rooms, func(from, to int, room kernel.Panel) { c.findCoordinates(columns[from:to], room) })
	inPanels(c.Kept[c.Rank()-1]+1, rooms, func(from, to int, room kernel.Panel) { c.addCoefficients(columns, met, from, to, room) })
}

// findCoordinates is forward substitution for a panel of columns.
func (c *Cholesky) findCoordinates(columns []candidate, room kernel.Panel) {
	for i, column := range columns {
		room.SetVector(i, column.coordinates)
	}
	for k := len(columns[0].coordinates); k < c.Rank(); k++ {
		j, row := c.Kept[k], &room[k]
		*row = kernel.PanelRow{}
		row.AddCombination(c.Coordinates[j][:k], room)
		for i := range columns {
			x := columns[i].products[j].Sub(row.At(i)).Mul(c.Basis[k][j])
			columns[i].coordinates = append(columns[i].coordinates, x)
			row.Set(i, x)
		}
	}
}

// addCoefficients adds to each column's coefficients [from, to) the basis vectors from the first on, times its coordinates.
func (c *Cholesky) addCoefficients(columns []candidate, first, from, to int, room kernel.Panel) {
	for c.Kept[first] < from {
		first++
	}
	for k, unit := range c.Basis[first:] {
		room[k].Load(unit[from:])
	}
	sum := &room[len(room)-1]
	for _, column := range columns {
		sum.Load(column.coefficients[from:to])
		sum.AddCombination(column.coordinates[first:], room)
		for i := range to - from {
			column.coefficients[from+i] = sum.At(i)
		}
	}
}

// coordinate is one step of forward substitution: it returns the next.
func (c *Cholesky) coordinate(products, coordinates []dd.Float) dd.Float {
	k := len(coordinates)
	j := c.Kept[k]
	return products[j].Sub(kernel.Dot(coordinates, c.Coordinates[j])).Mul(c.Basis[k][j])
}

// decide keeps the next column or sets it aside.
func (c *Cholesky) decide(column candidate, scales []float64) {
	j, residual := len(c.Coordinates), column.coefficients
	squares, scale := column.products[j].Sub(kernel.Dot(column.coordinates, column.coordinates)), scales[j]
	for i, x := range residual[:j] {
		residual[i] = x.Neg()
		scale += math.Abs(x.Hi) * scales[i]
	}
	residual[j] = dd.New(1)
	if !(math.Sqrt(squares.Hi) > aliasTolerance*scale) {
		c.Aliased, c.Null = append(c.Aliased, j), append(c.Null, residual)
		c.Coordinates = append(c.Coordinates, column.coordinates)
		return
	}
	norm := squares.Sqrt()
	inverse := dd.New(1).Div(norm)
	for i, x := range residual {
		residual[i] = x.Mul(inverse)
	}
	c.Kept, c.Basis = append(c.Kept, j), append(c.Basis, residual)
	c.Coordinates = append(c.Coordinates, append(column.coordinates, norm))
}

// Rank returns the number of kept columns.
func (c *Cholesky) Rank() int { return len(c.Kept) }

// Project returns the coordinates of a vector, given its products with the
// columns, by forward substitution.
func (c *Cholesky) Project(products []dd.Float) []dd.Float {
	coordinates := make([]dd.Float, 0, c.Rank())
	for range c.Kept {
		coordinates = append(coordinates, c.coordinate(products, coordinates))
	}
	return coordinates
}

// Combine returns the coefficients, on n columns, of the vector that has the
// given coordinates.
func (c *Cholesky) Combine(coordinates []dd.Float, n int) []dd.Float {
	coefficients := make([]dd.Float, n)
	for k, x := range coordinates {
		kernel.AddScaled(coefficients[:len(c.Basis[k])], x, c.Basis[k])
	}
	return coefficients
}

// Solve returns the least-squares coefficients, with 0 for aliased columns.
func (c *Cholesky) Solve(products []dd.Float) []dd.Float {
	return c.Combine(c.Project(products), len(c.Coordinates))
}

// Relations returns a copy that has neither Coordinates nor Basis.
func (c *Cholesky) Relations() *Cholesky {
	relations := &Cholesky{Kept: c.Kept, Aliased: c.Aliased}
	for _, null := range c.Null {
		relations.Null = append(relations.Null, slices.Clone(null)) // it shares its memory with coordinates
	}
	return relations
}

// BasisByColumn returns each column's entries in the basis vectors. Only the
// last vectors reach a column, so here the entries before the start are 0.
func (c *Cholesky) BasisByColumn() [][]dd.Float {
	columns, reached := make([][]dd.Float, len(c.Coordinates)), 0
	for k, unit := range c.Basis {
		for ; reached < len(unit); reached++ {
			columns[reached] = make([]dd.Float, 0, c.Rank()-k)
		}
		for j, x := range unit {
			columns[j] = append(columns[j], x)
		}
	}
	return columns
}

// Bytes estimates the memory that the factor holds.
func (c *Cholesky) Bytes() int { return 128 + Bytes(c.Coordinates) + Bytes(c.Basis) + Bytes(c.Null) }

// Bytes estimates the memory that some vectors hold.
func Bytes(vectors [][]dd.Float) (bytes int) {
	for _, vector := range vectors {
		bytes += 32 + 17*len(vector) // allocations are rounded up
	}
	return bytes
}

// LogDet returns the logarithm of the determinant of the kept columns' Gram matrix.
func (c *Cholesky) LogDet() (total float64) {
	for k, j := range c.Kept {
		total += 2 * math.Log(c.Coordinates[j][k].Hi)
	}
	return total
}
