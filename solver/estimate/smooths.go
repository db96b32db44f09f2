package estimate

import (
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// SmoothColumns returns where those of the model's ith smooth start and end.
func (c *Coding) SmoothColumns(i int) (from, to int) {
	smooth := &c.Model.Smooths[i]
	from = slices.IndexFunc(c.Columns, func(column Column) bool { return column.ModelTerm == smooth.Term })
	return from, from + len(smooth.Labels())
}

// InSmooth reports whether a column is one of a smooth's.
func (c *Coding) InSmooth(j int) bool {
	return slices.ContainsFunc(c.Model.Smooths, func(s design.SmoothTerm) bool { return s.Term == c.Columns[j].ModelTerm })
}

// centreSmooths makes each add up to 0 over the rows. That moves only the intercept.
func (c *Coding) centreSmooths(total *sum.Sum) {
	for i := 0; i < len(c.Model.Smooths) && total.Rows() > 0; i++ {
		from, to := c.SmoothColumns(i)
		for j, mean := range means(total.Gram(slices.Concat(c.addresses[:1], c.addresses[from:to])))[1:] {
			c.shears = append(c.shears, shear{from + j, 0, mean})
		}
	}
}

// SmoothMeans returns those of the ith smooth's columns, which their plain forms lack.
func (c *Coding) SmoothMeans(i int) []dd.Float {
	from, to := c.SmoothColumns(i)
	found := make([]dd.Float, to-from)
	for _, s := range c.shears {
		if s.from >= from && s.from < to {
			found[s.from-from] = s.by
		}
	}
	return found
}

// reach counts the columns of the ith smooth that the rows tell apart, from each other and from earlier ones.
func (s *System) reach(i int) int {
	from, to := s.SmoothColumns(i)
	first, _ := slices.BinarySearch(s.Factor.Kept, from)
	last, _ := slices.BinarySearch(s.Factor.Kept, to)
	return last - first
}

// TermName is that of one of the model's terms, but a smooth's is without its knots.
func (c *Coding) TermName(term int) string {
	if i := slices.IndexFunc(c.Model.Smooths, func(s design.SmoothTerm) bool { return s.Term == term }); i >= 0 {
		return c.Model.Smooths[i].Name
	}
	return c.Model.Terms[term].Name
}

// unpenalised is a system's columns, with each smooth as a straight line.
type unpenalised struct {
	// Cholesky is in the system's columns. It keeps all of a smooth's but the last, which stands for the line,
	// and has no vectors for them.
	*linalg.Cholesky
	// logDet is that of their Gram matrix. A line has a length of 1 at its knots, as in mgcv.
	logDet float64
}

func (s *System) unpenalised(ctx context.Context) (*unpenalised, error) {
	if len(s.Model.Smooths) == 0 {
		return &unpenalised{s.Factor, s.Factor.LogDet()}, nil
	}
	gram, scales := s.Gram.Leading(len(s.Columns)).Clone(), slices.Clone(s.Scales[:len(s.Columns)])
	lines := make([][]dd.Float, len(s.Model.Smooths))
	for i, smooth := range s.Model.Smooths {
		shape := smooth.Shape()
		if shape.Wiggles == nil {
			return nil, refusal.New(refusal.BadSpec, "the knots of %s are too uneven to compute with; transform its input, or give others", smooth.Name)
		}
		lines[i] = s.inColumns(i, shape.Line)
		lines[i] = linalg.Scaled(lines[i], dd.New(1).Div(lines[i][len(lines[i])-1]))
		from, _ := s.SmoothColumns(i)
		replaceColumns(gram, scales, from, lines[i])
	}
	factor, err := linalg.Factorize(ctx, gram, scales)
	if err != nil {
		return nil, err
	}
	u := &unpenalised{factor, factor.LogDet()}
	for i, line := range lines {
		from, to := s.SmoothColumns(i)
		if slices.Contains(factor.Kept, to-1) {
			u.logDet -= 2 * math.Log(s.lengthAtKnots(i, line[from:]))
		}
		u.restoreColumns(from, line)
	}
	return u, nil
}

// inColumns returns a combination of the ith smooth's columns as one of the system's.
func (c *Coding) inColumns(i int, combination []float64) []dd.Float {
	from, _ := c.SmoothColumns(i)
	return append(make([]dd.Float, from), linalg.Widened(combination)...)
}

// replaceColumns leaves, of those from some column to a line's end, only the line, in the place of the last.
func replaceColumns(gram linalg.Symmetric, scales []float64, from int, line []dd.Float) {
	last, products, scale := len(line)-1, gram.Times(line), 0.0
	products[last] = linalg.Dot(line, products)
	for j := from; j <= last; j++ {
		scale += math.Abs(line[j].Hi) * scales[j]
	}
	scales[last] = scale
	for j, product := range products {
		gram.Set(last, j, product)
	}
	for j := from; j < last; j++ {
		for other := range gram.N {
			gram.Set(j, other, dd.Float{})
		}
	}
}

// restoreColumns undoes replaceColumns.
func (u *unpenalised) restoreColumns(from int, line []dd.Float) {
	last := len(line) - 1
	at := slices.Index(u.Aliased, from)
	u.Aliased, u.Null = slices.Delete(u.Aliased, at, at+last-from), slices.Delete(u.Null, at, at+last-from)
	for _, vector := range slices.Concat(u.Basis, u.Null) {
		if len(vector) > last {
			copy(vector[from:], linalg.Scaled(line[from:], vector[last]))
		}
	}
	for j := from; j < last; j++ {
		u.Kept = append(u.Kept, j)
	}
	slices.Sort(u.Kept)
}

// lengthAtKnots returns that of a combination of the ith smooth's plain columns.
func (c *Coding) lengthAtKnots(i int, combination []dd.Float) float64 {
	smooth := &c.Model.Smooths[i]
	columns, mean, squares := smooth.ColumnsAt(smooth.Knots()), linalg.Dot(combination, c.SmoothMeans(i)).Hi, 0.0
	for knot := range smooth.Knots() {
		value := -mean
		for j, column := range columns {
			value += combination[j].Hi * column[knot]
		}
		squares += value * value
	}
	return math.Sqrt(squares)
}

// Straight is least squares with each smooth as a straight line, and without any random terms.
type Straight struct{}

// Traits implements Estimator.
func (Straight) Traits() Traits { return LeastSquares{}.Traits() }

func (Straight) solve(ctx context.Context, s *System) (*Estimate, error) {
	u, err := s.unpenalised(ctx)
	if err != nil {
		return nil, err
	}
	e := s.leastSquares(Straight{})
	clear(e.Centred)
	for _, direction := range u.Basis {
		linalg.AddScaled(e.Centred, linalg.Dot(direction, s.ResponseProducts()), direction)
	}
	e.Reported, e.Parameters = s.Plain(e.Centred), float64(len(u.Basis))
	return e, nil
}
