package multipass

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/simplex"
)

// Quantile fits the response's Tau quantile, as R's quantreg::rq does: an exact
// optimum of the linear program. Where there are several, it takes the same one
// whatever the order of the rows.
type Quantile struct {
	identity
	Tau float64 // 0 means 0.5
}

// Parameter returns Tau, or its default.
func (q Quantile) Parameter() float64 { return cmp.Or(q.Tau, 0.5) }

func (q Quantile) String() string { return fmt.Sprintf("quantile (%v)", q.Parameter()) }

func (q Quantile) check(o infer.Options) error {
	if !(q.Parameter() > 0 && q.Parameter() < 1) {
		return design.Refuse(design.BadSpec, "quantile must be between 0 and 1, such as 0.9, not %v", q.Tau)
	}
	return checkPlain(q, o)
}

func (Quantile) bytes(g *group) int64 {
	dense := g.Factor.Rank() - len(g.sparseColumns())
	return 2*systemTriangles*g.triangleBytes() + g.sampleBytes() + simplex.RowBytes(dense)*min(g.Rows, fewRows)
}

func (q Quantile) fit(g *group) (*infer.LossFit, error) {
	r := newReduction(g, q.Parameter())
	w, err := r.solve()
	if err != nil {
		return nil, err
	}
	fit := g.newFit(w, r.steps)
	fit.Covariances[infer.Classical.String()], err = q.covariance(g, w)
	return fit, err
}

// covariance is Powell's kernel estimate, as summary.rq(se = "ker") has it. R
// multiplies a row by its weight.
func (q Quantile) covariance(g *group, w []dd.Float) ([]float64, error) {
	coefficients, residuals := rounded(w), g.newSample()
	if err := g.collect(residuals, coefficients, func(r, precision float64) float64 { return r * precision }); err != nil {
		return nil, err
	}
	spread := min(stat.StdDev(residuals.Values, residuals.Weights), (quantileOf(residuals, g.N, 0.75)-quantileOf(residuals, g.N, 0.25))/1.34)
	if g.Factor.Rank() == 0 || !(spread > 1000*g.noise(g.System, w)/math.Sqrt(g.N)*g.Weight/g.N) {
		return nil, nil
	}
	bandwidth := q.bandwidth(g.N) * spread
	weighed := func(density func(u float64) float64) (*mat.SymDense, error) {
		total, err := g.resum(1, func(b *block) {
			for i, r := range b.residuals(coefficients) {
				precision := g.precision(b, i)
				b.workingWeights[i], b.workingResponse[i] = b.weight(i)*precision*max(density(r*precision/bandwidth), leastWeight), 0
			}
		})
		if err != nil {
			return nil, err
		}
		return g.GramOf(total).GramOf(g.ctx, g.Factor.Basis)
	}
	bread, err := weighed(distuv.UnitNormal.Prob)
	if err != nil {
		return nil, err
	}
	var meat mat.Matrix = mat.NewDiagDense(g.Factor.Rank(), slices.Repeat([]float64{1}, g.Factor.Rank()))
	if g.Design.Spec().Weights != "" && !g.frequency() {
		if meat, err = weighed(func(float64) float64 { return 1 }); err != nil {
			return nil, err
		}
	}
	g.forgetBasis()
	return sandwich(bread, meat, q.Parameter()*(1-q.Parameter())*bandwidth*bandwidth), nil
}

// bandwidth is Hall and Sheather's, for residuals of spread 1.
func (q Quantile) bandwidth(n float64) float64 {
	tau, normal := q.Parameter(), distuv.UnitNormal
	x, z := normal.Quantile(tau), normal.Quantile(0.975)
	h := math.Cbrt(z * z * 1.5 * normal.Prob(x) * normal.Prob(x) / (2*x*x + 1) / n)
	for tau-h < 0 || tau+h > 1 {
		h /= 2
	}
	return normal.Quantile(tau+h) - normal.Quantile(tau-h)
}

// sandwich returns scale·bread⁻¹·meat·bread⁻¹ by rows, or nil if the bread is singular. It overwrites the bread.
func sandwich(bread *mat.SymDense, meat mat.Matrix, scale float64) []float64 {
	var factor mat.Cholesky
	if invertible := factor.Factorize(bread) && factor.InverseTo(bread) == nil; !invertible {
		return nil
	}
	inverse := mat.DenseCopyOf(bread)
	var half, covariance mat.Dense
	half.Mul(inverse, mat.DenseCopyOf(meat))
	covariance.Mul(&half, inverse)
	covariance.Scale(scale, &covariance)
	return covariance.RawMatrix().Data
}
