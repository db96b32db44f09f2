package infer

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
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
		if err := u.repairTwoWay(ctx, q.System, meat); err != nil {
			return err
		}
	}
	u.setSandwich(q, meat)
	return nil
}

// repairTwoWay sets to 0 the negative eigenvalues of the listed coefficients'
// covariance, after Cameron, Gelbach and Miller (2011).
func (u *uncertainty) repairTwoWay(ctx context.Context, e *estimate.System, meat *mat.SymDense) error {
	first, rank := e.FirstListed(), e.Factor.Rank()
	if len(u.clusters) != 2 || first == rank {
		return nil
	}
	// The covariance has as many negative eigenvalues as this, whose scale is even.
	listed := meat.SliceSym(first, rank).(*mat.SymDense)
	if semidefinite(listed) {
		return nil
	}
	u.notes.Add(design.NoteRepaired, "the two-way cluster covariance was not positive definite, so its negative eigenvalues were set to 0")

	n, loadings := rank-first, listedLoadings(e)
	covariance := mat.DenseCopyOf(listed).RawMatrix()
	blas64.Trmm(blas.Left, blas.NoTrans, 1, loadings, covariance)
	blas64.Trmm(blas.Right, blas.Trans, 1, loadings, covariance)
	values, vectors, err := linalg.Eigen(ctx, mat.NewSymDense(n, covariance.Data))
	if err != nil {
		return err
	}
	listed.Zero()
	for k, value := range values {
		if err := ctx.Err(); err != nil {
			return err
		}
		if value > 0 {
			vector := mat.NewVecDense(n, vectors.RawRowView(k))
			blas64.Trsv(blas.NoTrans, loadings, vector.RawVector())
			listed.SymRankOne(listed, value, vector)
		}
	}
	return nil
}

// semidefinite reports whether a matrix has no negative eigenvalue, beyond rounding.
func semidefinite(a *mat.SymDense) bool {
	rounding := 1e-13 * a.Norm(2)
	raised := mat.NewSymDense(a.SymmetricDim(), nil)
	raised.CopySym(a)
	for k := range a.SymmetricDim() {
		raised.SetSym(k, k, a.At(k, k)+rounding)
	}
	_, definite := lapack64.Potrf(raised.RawSymmetric())
	return definite || !(rounding > 0)
}

// listedLoadings turns coordinates in the factor's basis into the listed coefficients.
func listedLoadings(e *estimate.System) blas64.Triangular {
	first, reporter := e.FirstListed(), e.Reporter(e.Factor)
	loadings := mat.NewTriDense(e.Factor.Rank()-first, mat.Upper, nil)
	for k, unit := range e.Factor.Basis[first:] {
		reported := reporter.Report(unit)
		for i, j := range e.Factor.Kept[first : first+k+1] {
			loadings.SetTri(i, k, reported[j].Hi)
		}
	}
	return loadings.RawTriangular()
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
	if err := u.repairTwoWay(ctx, q.System, covariance); err != nil {
		return err
	}
	u.variance = sandwich{covariance, noise}
	return nil
}
