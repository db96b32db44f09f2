package infer

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
)

// The covariances that are robust to unequal variances, as in R's sandwich
// package. They need each row's residual, so they come from the [Findings] of a
// pass over the rows, or from [Diagnose].
var (
	HC0 Covariance = HC{name: "HC0"}
	HC1 Covariance = HC{name: "HC1", corrected: true}
	HC2 Covariance = HC{name: "HC2", LeveragePower: 1}
	HC3 Covariance = HC{name: "HC3", LeveragePower: 2}
)

// HC is the type of HC0 to HC3.
type HC struct {
	name          string
	LeveragePower int  // a squared residual is divided by this power of 1 − leverage
	corrected     bool // by n / (n − rank)
}

func (h HC) String() string { return h.name }

// NeedsRows implements Covariance.
func (HC) NeedsRows() bool       { return true }
func (HC) walks() estimate.Walks { return estimate.Walks{} }

func (HC) check(design.Spec) error { return nil }

func (h HC) refine(ctx context.Context, u *uncertainty, q estimate.Equation, parts estimate.Selection, _ Options) error {
	found, err := findingsOf(q.System, parts)
	if err != nil {
		return err
	}
	var meat *Meat
	if found != nil && h.matches(found.Meats, q) {
		if meat, err = found.meatOf(ctx, q, parts); err != nil {
			return err
		}
	}
	if meat == nil {
		u.withhold(design.NoteNoRobustErrors, "%s standard errors need a second pass over the rows, and this model had none over exactly these rows and terms; "+
			"fit them in one call, use Diagnose, or ask for another covariance", h.name)
		return nil
	}
	h.use(u, q, meat)
	return nil
}

func (h HC) matches(meats []Meat, q estimate.Equation) bool {
	return q.Stage < len(meats) && meats[q.Stage].LeveragePower == h.LeveragePower && len(meats[q.Stage].Matrix) == q.Rank()*q.Rank()
}

func (h HC) use(u *uncertainty, q estimate.Equation, m *Meat) {
	if m.Saturated {
		u.withhold(design.NoteNoRobustErrors, "%s standard errors need every leverage to be under 1", h.name)
		return
	}
	rank := q.Rank()
	if rank == 0 {
		return
	}
	matrix := mat.NewSymDense(rank, nil)
	matrix.ScaleSym(h.Correction(q.N, q.Parameters), mat.NewSymDense(rank, m.Matrix))
	u.setSandwich(q, matrix)
}

// Correction is what multiplies the covariance of so many parameters from n rows.
func (h HC) Correction(n, parameters float64) float64 {
	if h.corrected {
		return n / (n - parameters)
	}
	return 1
}

// Meat is the middle of an HC sandwich, along an equation's directions.
type Meat struct {
	LeveragePower int
	Matrix        []float64 // by rows; only the upper triangle counts
	Saturated     bool      // some row has leverage 1, so the matrix is undefined
}

func (h HC) newMeat(q estimate.Equation) *Meat {
	return &Meat{LeveragePower: h.LeveragePower, Matrix: make([]float64, q.Rank()*q.Rank())}
}

// add takes a row's loadings, weighted, and its residual.
func (m *Meat) add(loadings []float64, r residual) {
	if r.alone {
		return
	}
	variance := r.precision * r.value * r.value
	for range m.LeveragePower {
		variance /= r.spare
	}
	if math.IsNaN(variance) {
		m.Saturated = true
	} else if rank := len(loadings); rank > 0 {
		matrix := mat.NewSymDense(rank, m.Matrix)
		matrix.SymRankOne(matrix, variance, mat.NewVecDense(rank, loadings))
	}
}
