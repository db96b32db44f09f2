package infer

import (
	"context"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/note"
)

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
	u.notes.Add(note.Repaired, "the two-way cluster covariance was not positive definite, so its negative eigenvalues were set to 0")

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
