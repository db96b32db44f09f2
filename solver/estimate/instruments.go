package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/internal/vec"
	"example.com/gramian/solver/note"
	"example.com/gramian/solver/refusal"
	"example.com/gramian/solver/sum"
)

// Two-stage least squares is least squares on the columns' projections on the
// instruments, which include the exogenous columns. The Gram matrix has the
// other instruments after the response, and keeps the columns as they are, so
// residuals are the structural ones. Only the factor is of the projections.

// projection is the first stage.
type projection struct {
	basis     [][]dd.Float // orthonormal combinations of the Gram matrix's columns, which span the instruments
	exogenous int          // the first so many span the exogenous columns
	// coordinates holds each column's projection in that basis, and then the response's.
	coordinates [][]dd.Float
	products    []dd.Float // of the response with each projection
}

// limitCentres sets to 0 the centres whose shift would change what the exogenous
// columns span, alone or with the instruments.
func (c *Coding) limitCentres() {
	endogenous := len(c.Model.Formula.Endogenous)
	exogenous := slices.DeleteFunc(slices.Clone(c.Columns), c.endogenous)
	columns := slices.Concat(exogenous, c.Instruments)
	instruments := &span{Coding: c, columns: columns, index: indexLazily(columns), terms: slices.Concat(c.Model.Terms[endogenous:], c.Model.Instruments)}
	for _, v := range c.Model.Variables {
		if _, ok := instruments.shearsOf(v); !ok {
			c.Centres[v] = sum.Centre{}
		}
	}
}

func (c *Coding) endogenous(column Column) bool {
	return column.ModelTerm >= 0 && column.ModelTerm < len(c.Model.Formula.Endogenous)
}

// instrument makes the factor, and the response's products, those of the projections.
func (s *System) instrument(ctx context.Context) (err error) {
	if s.projection, err = s.project(ctx); err != nil {
		return err
	}
	p := len(s.Columns)
	projected := gramOf(s.projection.coordinates)
	rank := s.Factor.Rank()
	s.projection.products = projected.Row(p)
	if s.Factor, err = linalg.Factorize(ctx, projected, s.Scales[:p]); err != nil || s.Factor.Rank() >= rank {
		return err
	}
	var names []string
	for _, column := range s.Columns {
		if s.endogenous(column) {
			names = append(names, column.Name)
		}
	}
	return refusal.New(refusal.BadSpec,
		"the instruments cannot identify %s: each instrumented column needs an instrument of its own, which varies apart from the other terms and bears on it",
		note.JoinNames(names))
}

func (s *System) project(ctx context.Context) (*projection, error) {
	var picks []int
	for j, column := range s.Columns {
		if !s.endogenous(column) {
			picks = append(picks, j)
		}
	}
	exogenous := len(picks)
	for j := range s.Instruments {
		picks = append(picks, len(s.Columns)+1+j)
	}
	factor, err := linalg.Factorize(ctx, s.Gram.Select(picks), vec.Take(s.Scales, picks))
	if err != nil {
		return nil, err
	}
	p := &projection{}
	p.exogenous, _ = slices.BinarySearch(factor.Kept, exogenous)
	for _, unit := range factor.Basis {
		combination := make([]dd.Float, s.Gram.N)
		for i, x := range unit {
			combination[picks[i]] = x
		}
		p.basis = append(p.basis, combination)
	}
	for j := range len(s.Columns) + 1 {
		p.coordinates = append(p.coordinates, factor.Project(vec.Take(s.Gram.Column(j), picks)))
	}
	return p, nil
}

// gramOf returns the products of some vectors.
func gramOf(vectors [][]dd.Float) linalg.Symmetric {
	gram := linalg.NewSymmetric(len(vectors))
	for i, x := range vectors {
		for j, y := range vectors[:i+1] {
			gram.Set(i, j, linalg.Dot(x, y))
		}
	}
	return gram
}

// coordinatesOf returns those of the projection of a combination of the columns.
func (p *projection) coordinatesOf(combination []dd.Float) []dd.Float {
	coordinates := make([]dd.Float, len(p.basis))
	for j, x := range combination {
		linalg.AddScaled(coordinates, x, p.coordinates[j])
	}
	return coordinates
}

// projected returns the projection of a combination of the columns.
func (s *System) projected(combination []dd.Float) []dd.Float {
	projected := make([]dd.Float, s.Gram.N)
	for k, x := range s.projection.coordinatesOf(combination) {
		linalg.AddScaled(projected, x, s.projection.basis[k])
	}
	return projected
}

// unexplained returns what the instruments leave of a combination of the columns.
func (s *System) unexplained(combination []dd.Float) []dd.Float {
	residual := linalg.Scaled(s.projected(combination), dd.New(-1))
	linalg.AddScaled(residual, dd.New(1), combination)
	return residual
}

// FirstStage is the regression of one instrumented column on all the instruments.
type FirstStage struct {
	Equation
	Column string
	// Excluded holds its coordinates along the last of the Directions: those that
	// the exogenous columns do not span.
	Excluded []float64
}

// FirstStages returns one for each instrumented column that has an estimate.
func (s *System) FirstStages() (stages []FirstStage) {
	if !s.Model.Instrumented() {
		return nil
	}
	p := s.projection
	for _, j := range s.Factor.Kept {
		if !s.endogenous(s.Columns[j]) {
			continue
		}
		column := make([]dd.Float, len(s.Columns))
		column[j] = dd.New(1)
		if !s.format2 { // its meats are of the centred columns
			column = s.centred(column)
		}
		residual := s.unexplained(column)
		stages = append(stages, FirstStage{
			Column: s.Columns[j].Name, Excluded: linalg.Rounded(p.coordinatesOf(column), len(p.basis))[p.exogenous:],
			Equation: Equation{
				System: s, Stage: len(stages) + 1, Directions: p.basis, Errors: residual, RSS: s.squares(residual),
				Parameters: float64(len(p.basis) + s.Absorbed.ExtraLevels()),
			},
		})
	}
	return stages
}

// CraggDonald returns the least classical first-stage F that any combination
// of the instrumented columns has, or NaN.
func (s *System) CraggDonald(ctx context.Context) (float64, error) {
	p := s.projection
	var columns []int
	var explained [][]dd.Float
	for _, j := range s.Factor.Kept {
		if s.endogenous(s.Columns[j]) {
			columns, explained = append(columns, j), append(explained, p.coordinates[j][p.exogenous:])
		}
	}
	gram := gramOf(explained)
	factor, err := linalg.Factorize(ctx, gram, gram.Norms())
	if err != nil {
		return 0, err
	}
	// The instruments explain 1 of each of these combinations, and the largest residual is then the weakest.
	var residuals [][]dd.Float
	for _, unit := range factor.Basis {
		combination := make([]dd.Float, len(s.Columns))
		for i, x := range unit {
			combination[columns[i]] = x
		}
		residuals = append(residuals, s.unexplained(combination))
	}
	df := s.N - float64(len(p.basis)+s.Absorbed.ExtraLevels())
	if len(residuals) == 0 || !(df > 0) {
		return math.NaN(), nil
	}
	squares, err := s.Gram.GramOf(ctx, residuals)
	if err != nil {
		return 0, err
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(squares, false) {
		return math.NaN(), nil
	}
	return df / float64(len(p.basis)-p.exogenous) / max(slices.Max(eigen.RawValues()), 0), nil
}

// format2Centres returns a sum at the centres that format 2 solved an instrumented
// model at, and stored its findings in: only lone terms beside an intercept had one.
func format2Centres(m *design.Model, total *sum.Sum) *sum.Sum {
	centres := total.Centres()
	for _, t := range slices.Concat(m.Terms, m.Instruments) {
		for _, member := range t.Members {
			if len(t.Members) > 1 || !m.Formula.Intercept {
				centres[member.Variable] = sum.Centre{}
			}
		}
	}
	return total.CentredAt(centres)
}
