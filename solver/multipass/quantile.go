package multipass

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/internal/dd"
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
	return 16*g.triangleBytes() + g.sampleBytes() + 8*int64(2*len(g.Columns)+11)*min(g.Rows, fewRows)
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
	if !(spread > 1000*g.noise(g.System, w)/math.Sqrt(g.N)*g.Weight/g.N) {
		return nil, nil
	}
	bandwidth := q.bandwidth(g.N) * spread
	weighed := func(density func(u float64) float64) (*estimate.System, error) {
		return g.reweigh(func(b *block) {
			for i, r := range b.residuals(coefficients) {
				precision := g.precision(b, i)
				b.workingWeights[i], b.workingResponse[i] = b.weight(i)*precision*max(density(r*precision/bandwidth), leastWeight), 0
			}
		})
	}
	bread, err := weighed(distuv.UnitNormal.Prob)
	if err != nil {
		return nil, err
	}
	meat := g.System
	if g.Design.Spec().Weights != "" && !g.frequency() {
		if meat, err = weighed(func(float64) float64 { return 1 }); err != nil {
			return nil, err
		}
	}
	return g.sandwich(bread, meat, q.Parameter()*(1-q.Parameter())*bandwidth*bandwidth)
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

// sandwich returns scale·bread⁻¹·meat·bread⁻¹ in the basis of the plain factor,
// by rows, or nil if the bread is singular.
func (g *group) sandwich(bread, meat *estimate.System, scale float64) ([]float64, error) {
	if g.Factor.Rank() == 0 || bread.Factor.Rank() < g.Factor.Rank() {
		return nil, nil
	}
	b, err := bread.Gram.GramOf(g.ctx, g.Factor.Basis)
	if err != nil {
		return nil, err
	}
	var factor mat.Cholesky
	var inverse mat.SymDense
	if invertible := factor.Factorize(b) && factor.InverseTo(&inverse) == nil; !invertible {
		return nil, nil
	}
	covariance := mat.DenseCopyOf(&inverse)
	if meat != bread {
		m, err := meat.Gram.GramOf(g.ctx, g.Factor.Basis)
		if err != nil {
			return nil, err
		}
		covariance.Product(&inverse, m, &inverse)
	}
	covariance.Scale(scale, covariance)
	return covariance.RawMatrix().Data, nil
}
