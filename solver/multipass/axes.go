package multipass

import (
	"context"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/simplex"
	"example.com/gramian/solver/refusal"
)

// axes are the combinations of a system's columns that are those of its linear
// program. Orthonormal ones suit the simplex method best, but would give each row
// a value for every level. So the columns of many levels are only scaled, and stay
// sparse. The others are orthonormal, and orthogonal to those.
type axes struct {
	sparse []int     // columns
	scales []float64 // powers of 2, which round nothing
	dense  [][]dd.Float
}

// sparseColumns returns the kept columns of the terms that have a factor, if they are many.
func sparseColumns(s *estimate.System) (columns []int) {
	const many = 256
	isFactor := func(m design.Member) bool { return s.Design.Variables[m.Variable].Role == design.Factor }
	for _, j := range s.Factor.Kept {
		if term := s.Columns[j].ModelTerm; term >= 0 && slices.ContainsFunc(s.Model.Terms[term].Members, isFactor) {
			columns = append(columns, j)
		}
	}
	if len(columns) < many {
		return nil
	}
	return columns
}

func newAxes(ctx context.Context, s *estimate.System) (*axes, error) {
	a := &axes{sparse: sparseColumns(s)}
	if a.sparse == nil {
		a.dense = s.Factor.Basis
		return a, nil
	}
	order, norms := slices.Clone(a.sparse), s.Gram.Norms()
	for _, j := range s.Factor.Kept {
		if _, sparse := slices.BinarySearch(a.sparse, j); sparse {
			a.scales = append(a.scales, math.Ldexp(1, -math.Ilogb(norms[j])))
		} else {
			order = append(order, j)
		}
	}
	// Scales of 0 alias nothing, and these columns are known to be independent.
	factor, err := linalg.Factorize(ctx, s.Gram.Select(order), make([]float64, len(order)))
	if err != nil {
		return nil, err
	}
	if factor.Rank() < len(order) {
		return nil, refusal.New(refusal.NotConverged, "the quantile fit did not converge: its columns are too nearly collinear")
	}
	for _, unit := range factor.Basis[len(a.sparse):] {
		combination := make([]dd.Float, len(s.Columns))
		for i, x := range unit {
			combination[order[i]] = x
		}
		a.dense = append(a.dense, combination)
	}
	return a, nil
}

// coordinatesOf returns those of some coefficients of the system that the axes are of.
func (a *axes) coordinatesOf(s *estimate.System, w []dd.Float) []dd.Float {
	dense := a.appendDense(nil, s.Gram.Times(w))
	rest := slices.Clone(w)
	for k, x := range dense {
		linalg.AddScaled(rest, x.Neg(), a.dense[k])
	}
	var coordinates []dd.Float
	for k, j := range a.sparse {
		coordinates = append(coordinates, rest[j].Scale(1/a.scales[k]))
	}
	return append(coordinates, dense...)
}

// combine returns the coefficients, on n columns, that have the given coordinates.
func (a *axes) combine(coordinates []dd.Float, n int) []dd.Float {
	w := make([]dd.Float, n)
	for k, j := range a.sparse {
		w[j] = coordinates[k].Scale(a.scales[k])
	}
	for k, x := range coordinates[len(a.sparse):] {
		linalg.AddScaled(w, x, a.dense[k])
	}
	return w
}

// of returns the rows of a block of so many columns, along the sparse axes and the dense ones.
func (a *axes) of(b estimate.Block, columns int, scratch *arena.Arena) (entries [][]simplex.Entry, dense []kernel.Wide) {
	if a.sparse != nil {
		row := make([]dd.Float, columns)
		for i := range b.Rows {
			b.Row(row, i)
			entries = append(entries, a.entries(row))
		}
	}
	wide := b.Wide(columns, scratch)
	for _, unit := range a.dense {
		column := wide.Times(unit)
		for i := range b.Rows {
			column.Set(i, column.At(i))
		}
		dense = append(dense, column)
	}
	return entries, dense
}

// entries returns a row's values along the sparse axes.
func (a *axes) entries(row []dd.Float) (entries []simplex.Entry) {
	for k, j := range a.sparse {
		if row[j].Hi != 0 {
			entries = append(entries, simplex.Entry{Column: k, Value: row[j].Hi * a.scales[k]})
		}
	}
	return entries
}

// appendDense appends a row's values along the dense axes.
func (a *axes) appendDense(dst, row []dd.Float) []dd.Float {
	for _, unit := range a.dense {
		dst = append(dst, linalg.Dot(unit, row))
	}
	return dst
}
