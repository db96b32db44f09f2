package estimate

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// System is the normal equations of one read, in the coding's centred columns.
type System struct {
	*Coding
	// Gram and Scales have the columns, the response, and any instruments.
	Gram     linalg.Symmetric
	Scales   []float64
	Factor   *linalg.Cholesky
	Absorbed Absorbed
	// TSS is the RSS without slopes or absorbed levels, or 0 if it is only rounding.
	TSS dd.Float

	Rows    int64
	Weight  float64
	N       float64 // R's n; under decay, the effective number of rows
	Decayed bool
	// MeanDecay is that of the rows, each counted by its own. It is 1 without decay.
	MeanDecay float64

	norms      []float64   // of the columns before any effects were taken out, if they were
	ownWeight  float64     // the rows' own, if Weight is of working weights
	projection *projection // of an instrumented model
	random     *RandomSums
	units      []float64 // see Standardise
	format2    bool      // see Selection

	interceptPenalised bool
}

// NewSystem poses a model on the selected parts.
func NewSystem(ctx context.Context, d *design.Design, m *design.Model, parts Selection) (*System, error) {
	// Effects from a pass are stored in one coding, so theirs cannot depend on what they alias.
	storedEffects := m.Absorbs() && !d.SumsLabels()
	s, err := newSystem(ctx, d, m, parts, m.Instrumented() && !storedEffects)
	if err != nil || !m.Instrumented() {
		return s, err
	}
	if s.aliasesForwardShear() {
		if s, err = newSystem(ctx, d, m, parts, false); err != nil {
			return nil, err
		}
	}
	return s, s.instrument(ctx)
}

// newSystem leaves any instruments unused. For forward, see newCoding.
func newSystem(ctx context.Context, d *design.Design, m *design.Model, parts Selection, forward bool) (*System, error) {
	total, decayed := parts.Total(1), parts.Decayed()
	if parts.Format2 && d.Model.Instrumented() {
		total = format2Centres(d.Model, total)
	}
	if err := total.CheckModel(m); err != nil {
		return nil, err
	}
	c := newCoding(d, m, total, decayed, parts.findScalings(d), forward, parts.Like)
	centred := total.CentredAt(c.Centres)
	s := &System{
		Coding: c, Gram: c.GramOf(centred), Scales: c.scalesOf(centred), format2: parts.Format2,
		Rows: total.Rows(), Weight: total.Weight(), N: parts.effectiveObservations(), Decayed: decayed, MeanDecay: 1,
	}
	if decayed && s.N > 0 {
		s.MeanDecay = parts.Observations(1) / s.N
	}
	s.TSS = s.SquaresWithoutSlopes()
	if m.Absorbs() {
		s.norms = s.Gram.Norms()
	}
	var err error
	switch {
	case !m.Absorbs() || s.Rows == 0:
	case d.SumsLabels():
		err = s.absorb(ctx, parts)
	case parts.Effects != nil:
		err = s.useEffects(parts.Effects, total)
	}
	if err != nil {
		return nil, err
	}
	s.Factor, err = linalg.Factorize(ctx, s.Gram, s.Scales[:len(s.Columns)])
	if err != nil {
		return nil, err
	}
	return s, nil
}

// WorkspaceBytes estimates the memory that solving a total takes: a few
// triangles of all its columns, however sparse it is.
func WorkspaceBytes(total *sum.Sum) int64 {
	columns := int64(total.Width() + 1)
	return 1024 + 32*columns*columns + int64(total.Bytes())
}

// ResponseProducts returns the response's product with each column, as the Factor has it.
func (s *System) ResponseProducts() []dd.Float {
	if s.Model.Instrumented() {
		return s.projection.products
	}
	return s.Gram.Row(len(s.Columns))
}

// Residual is the combination of columns and response that the centred
// coefficients w leave over.
func (s *System) Residual(w []dd.Float) []dd.Float {
	r := make([]dd.Float, len(s.Columns)+1)
	for j, x := range w {
		r[j] = x.Neg()
	}
	r[len(s.Columns)] = dd.New(1)
	return r
}

func (s *System) residualSquares(w []dd.Float) dd.Float { return s.squares(s.Residual(w)) }

// squares returns a combination's sum of squares, or 0 if rounding could explain it.
func (s *System) squares(r []dd.Float) dd.Float {
	squares := s.Gram.Quadratic(r)
	if !(math.Sqrt(squares.Hi) > s.Rounding(r)) {
		return dd.Float{}
	}
	return squares
}

// SquaresWithoutSlopes is the RSS of the intercept alone, or without one, of nothing.
func (s *System) SquaresWithoutSlopes() dd.Float {
	if s.FirstSlope() == 0 || s.Rows == 0 {
		return s.residualSquares(nil)
	}
	return s.residualSquares([]dd.Float{s.Gram.At(0, len(s.Columns)).Div(s.Gram.At(0, 0))})
}

// Rounding bounds the norm that a combination of columns can have when it is
// truly 0: from the data's own rounding, and from that of the additions.
func (s *System) Rounding(combination []dd.Float) (bound float64) {
	for j, x := range combination {
		bound += math.Abs(x.Hi) * (5e-14*s.Scales[j] + 5e-17*math.Sqrt(float64(s.Rows))*math.Sqrt(math.Abs(s.Gram.At(j, j).Hi)))
	}
	return bound
}

// AliasRounding bounds the part in the i-th aliased column that rounding alone
// could give to an estimate with the given loadings.
func (s *System) AliasRounding(i int) func(loadings []float64) float64 {
	earlier := len(s.Factor.Coordinates[s.Factor.Aliased[i]])
	rounding := s.Rounding(s.Factor.Null[i])
	return func(loadings []float64) float64 { return rounding * floats.Norm(loadings[:earlier], 2) }
}

// Width counts the columns of the Gram matrix.
func (c *Coding) Width() int { return len(c.Columns) + 1 + len(c.Instruments) }
