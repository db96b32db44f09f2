// Package estimate turns sums into coefficients. A [Window] selects the parts,
// a [System] poses their normal equations, and an [Estimator] solves them.
package estimate

import (
	"context"
	"sync"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

// An Estimator chooses the coefficients of a system.
type Estimator interface {
	Traits() Traits
	// solve leaves the RSS, the absorbed levels and the response's centre to Solve.
	solve(ctx context.Context, s *System) (*Estimate, error)
}

// Traits say what can be inferred from an estimator's coefficients.
type Traits struct {
	Name         string // the option that asks for it
	HasStdErrors bool
	HasIntervals bool // around predictions
	Shrinks      bool // so it has no likelihood and no F test
	HasPrior     bool // so it answers without rows, and its leverages say how sure it is
	OnlyBounds   bool // are what shrinks it, so a slope may still be infinite
}

// Estimate is the coefficients that an estimator chose.
type Estimate struct {
	*System
	Traits
	// Centred multiplies the system's columns. Reported is the same fit as R
	// lists it, with no estimate for the columns in Aliased.
	Centred, Reported []dd.Float
	Aliased           []int
	// Hat is the factor that gives leverages.
	Hat *linalg.Cholesky
	// Relations are the combinations of columns that a row must keep at 0 for
	// the estimate to determine its value.
	Relations    [][]dd.Float
	Parameters   float64     // what the fit spends of N
	RSS          dd.Float    // 0 when it is only rounding
	Ridge, Lasso float64     // the penalty that was given or chosen, or 0
	Path         []PathPoint // the lasso penalties that were tried
	Notes        note.Notes
	Mixed        *Mixed // nil unless REML has fitted some rows

	// refit estimates other rows alike, with nothing left to choose.
	refit Estimator
	// hatBasis is the Hat's. It is made when first wanted.
	hatBasis func() Basis
	hatBytes int // that it holds apart from the Hat
}

// Solve estimates the system's coefficients.
func (s *System) Solve(ctx context.Context, estimator Estimator) (*Estimate, error) {
	e, err := estimator.solve(ctx, s)
	if err != nil {
		return nil, err
	}
	e.Parameters += float64(s.Absorbed.ExtraLevels())
	e.RSS = s.residualSquares(e.Centred)
	if e.Mixed != nil {
		e.RSS = dd.New(e.Mixed.RSS)
	}
	e.Reported = s.withResponseCentre(e.Reported)
	e.hatBasis = sync.OnceValue(func() Basis { return e.Basis(e.Hat) })
	if s.sparse() {
		e.hatBytes = linalg.Bytes(e.Hat.Basis)
	}
	return e, nil
}

// Bytes estimates the memory that the estimate and its system hold.
func (e *Estimate) Bytes() int {
	bytes := 768 + 16*len(e.Gram.Data) + e.Factor.Bytes() + e.hatBytes + 32*len(e.shears) + e.Absorbed.bytes + e.Mixed.Bytes()
	if e.projection != nil {
		bytes += linalg.Bytes(e.projection.basis) + linalg.Bytes(e.projection.coordinates)
	}
	if e.Hat != e.Factor {
		bytes += e.Hat.Bytes()
	}
	for _, column := range e.Columns {
		bytes += 384 + 2*len(column.Name)
	}
	return bytes
}

// ForRows returns a copy that serves only to evaluate Rows, and to Whiten them
// if that is wanted. Without that it grows with the columns, not their square.
func (e *Estimate) ForRows(leverages bool) *Estimate {
	system, rows := *e.System, *e
	system.projection = nil
	system.Gram, system.Factor = linalg.Symmetric{}, e.Hat.Relations()
	rows.System, rows.Hat, rows.Mixed = &system, system.Factor, e.Mixed.forRows(leverages)
	if e.Relations != nil {
		rows.Relations = rows.Hat.Null
	}
	var basis Basis
	if leverages {
		basis = e.Basis(e.Hat).apart()
	}
	rows.hatBasis, rows.hatBytes = func() Basis { return basis }, linalg.Bytes(basis.ByVector)+linalg.Bytes(basis.ByColumn)
	return &rows
}

const shrunkNote = "the coefficients are shrunk towards 0, so they have no standard errors, tests or likelihood"

// Refit returns the estimator that fits other rows alike, with nothing left to choose.
func (e *Estimate) Refit() Estimator { return e.refit }
