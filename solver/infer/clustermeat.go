package infer

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/linalg"
)

// ClusterMeat is the [Findings] of a frozen model's clusters.
type ClusterMeat struct {
	Counts []int // of each column's clusters
	// Matrices has, by Equation.Stage, the middle of the sandwich in the system's
	// ScoreColumns, scaled by G / (G − 1).
	Matrices []linalg.Symmetric
	// EffectLevels is what the effects that are nested in no cluster column add to K.
	EffectLevels int
}

// clusterMeat returns the meat in the equation's directions, or nil
// when it has withheld the errors, or there are none to give.
func (u *uncertainty) clusterMeat(ctx context.Context, q estimate.Equation) (*mat.SymDense, error) {
	found := u.meat
	if found == nil || len(found.Counts) != len(q.Design.Spec().Clusters()) ||
		q.Stage >= len(found.Matrices) || !found.Matrices[q.Stage].Complete(q.ScoreColumns()) {
		return nil, design.Refuse(design.Damaged, "what a stored sum holds of its clusters does not fit its model")
	}
	u.clusters = found.Counts
	if slices.Min(found.Counts) < 2 {
		u.withhold(design.NoteTooFewClusters, tooFewClusters)
		return nil, nil
	}
	if q.Rank() == 0 {
		return nil, nil
	}
	return found.Matrices[q.Stage].GramOf(ctx, q.Directions)
}

// useClusters gives least squares the errors that fixest does by default.
func (u *uncertainty) useClusters(ctx context.Context, q estimate.Equation) error {
	meat, err := u.clusterMeat(ctx, q)
	if meat == nil {
		return err
	}
	found := u.meat
	spare := q.N - q.Parameters + float64(q.Absorbed.ExtraLevels()-found.EffectLevels)
	if !(spare > 0 && q.N > 1) {
		u.withhold(design.NoteTooFewClusters, tooFewClusters)
		return nil
	}
	u.df = float64(slices.Min(found.Counts) - 1)
	meat.ScaleSym((q.N-1)/spare, meat)
	if q.Stage == 0 && q.RSS.Hi > 0 {
		u.repairTwoWay(q, meat)
	}
	u.setSandwich(q, meat)
	return nil
}

func (u *uncertainty) repairTwoWay(q estimate.Equation, covariance *mat.SymDense) {
	if len(u.clusters) == 2 && repair(q.System, covariance) {
		u.notes.Add(design.NoteRepaired, "the two-way cluster covariance was not positive definite, so its negative eigenvalues were set to 0")
	}
}

// repair sets to 0 the negative eigenvalues of the listed coefficients'
// covariance, after Cameron, Gelbach and Miller (2011). It reports whether there were any.
func repair(e *estimate.System, meat *mat.SymDense) bool {
	first, rank := e.FirstListed(), e.Factor.Rank()
	if first == rank {
		return false
	}
	listed := meat.SliceSym(first, rank).(*mat.SymDense)
	var eigen mat.EigenSym
	if !eigen.Factorize(listed, false) || eigen.RawValues()[0] >= -1e-13*eigen.RawValues()[rank-first-1] {
		return false // the covariance has as many negative eigenvalues as this, whose scale is even
	}

	n, reporter := rank-first, e.Reporter(e.Factor)
	loadings := mat.NewTriDense(n, mat.Upper, nil)
	for k, unit := range e.Factor.Basis[first:] {
		reported := reporter.Report(unit)
		for i, j := range e.Factor.Kept[first : first+k+1] {
			loadings.SetTri(i, k, reported[j].Hi)
		}
	}
	var covariance, vectors mat.Dense
	covariance.Product(loadings, listed, loadings.T())
	if !eigen.Factorize(mat.NewSymDense(n, covariance.RawMatrix().Data), true) {
		return false
	}
	eigen.VectorsTo(&vectors)
	_ = loadings.SolveTo(&vectors, false, &vectors) // its error only says that the columns' scales lie far apart
	listed.Zero()
	for k, value := range eigen.RawValues() {
		listed.SymRankOne(listed, max(value, 0), vectors.ColView(k))
	}
	return true
}

// clusterLoss turns a smooth loss's classical errors into those of R's sandwich::vcovCL, with fix = TRUE.
func (u *uncertainty) clusterLoss(ctx context.Context, q estimate.Equation, noise float64) error {
	if !u.known() || q.Shrinks {
		return nil
	}
	covariance, err := u.clusterMeat(ctx, q)
	if covariance == nil {
		return err
	}
	if bread, ok := u.variance.(sandwich); ok { // in format 2; in the information's basis the bread is the identity
		var product mat.Dense
		product.Product(bread.matrix, covariance, bread.matrix)
		covariance = mat.NewSymDense(q.Rank(), product.RawMatrix().Data)
	}
	u.repairTwoWay(q, covariance)
	u.variance = sandwich{covariance, noise}
	return nil
}
