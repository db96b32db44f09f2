package linalg

import (
	"context"
	"math"
	"slices"
	"sync"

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
	c := &Cholesky{Coordinates: make([][]dd.Float, 0, len(scales))}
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

// addPanels factors the columns that are next, up to the given one.
func (c *Cholesky) addPanels(ctx context.Context, gram Symmetric, scales []float64, to int) error {
	panel := make([]candidate, 0, min(panelWidth, to))
	for start := len(c.Coordinates); start < to; start += panelWidth {
		if start > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		panel = panel[:0]
		for j := start; j < min(start+panelWidth, to); j++ {
			panel = append(panel, newCandidate(gram, j))
		}
		if start >= 4*panelWidth {
			c.explainOnAllCores(panel)
		}
		c.add(panel, scales)
	}
	return nil
}

// add finishes the projections of the next columns, and decides on each.
func (c *Cholesky) add(columns []candidate, scales []float64) {
	for i := range columns {
		c.explain(columns[i : i+1])
		c.decide(columns[i], scales)
	}
}

// The columns of a panel meet the basis before them together: in parallel, and
// with each basis vector read from memory once.
const panelWidth = 32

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

func (c *Cholesky) explainOnAllCores(panel []candidate) {
	var workers sync.WaitGroup
	n := cores.Count()
	for share := range slices.Chunk(panel, (len(panel)+n-1)/n) {
		workers.Go(func() { c.explain(share) })
	}
	workers.Wait()
}

// explain projects columns on the basis vectors that they have not met yet.
func (c *Cholesky) explain(columns []candidate) {
	for k := len(columns[0].coordinates); k < c.Rank(); k++ {
		for i := range columns {
			column := &columns[i]
			x := c.coordinate(column.products, column.coordinates)
			column.coordinates = append(column.coordinates, x)
			kernel.AddScaled(column.coefficients, x, c.Basis[k])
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
