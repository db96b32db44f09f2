package infer

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"example.com/gramian/solver/covariance"
	"example.com/gramian/solver/estimate"
)

// allowForDecay allows for decay weights not being precisions. With A, B and C
// the sums under the first three powers of the decay, the covariance is
// σ²A⁻¹BA⁻¹, and the degrees of freedom are Satterthwaite's.
func (r *read) allowForDecay(u *uncertainty, q estimate.Equation) error {
	parts := r.parts
	mass := parts.Observations(1)
	if q.Shrinks || q.Rank() == 0 {
		u.errorDF, u.totalDF = u.errorDF*mass/q.N, u.totalDF*mass/q.N
		u.setSigma(q)
		return nil
	}
	if q.Model.Absorbs() {
		return r.allowForDecayWithEffects(u, q)
	}
	var whitened [2]*mat.SymDense
	for i := range whitened {
		var err error
		if whitened[i], err = q.GramOf(parts.Total(i+2)).GramOf(r.ctx, q.Directions); err != nil {
			return err
		}
	}
	b, c := whitened[0], whitened[1]
	u.errorDF, u.totalDF = mass-b.Trace(), mass-float64(q.FirstSlope())*b.At(0, 0)
	u.df = u.errorDF * u.errorDF / (parts.Observations(2) - 2*c.Trace() + math.Pow(b.Norm(2), 2))
	u.setDecayed(q, b)
	return nil
}

// allowForDecayWithEffects has no C of the levels, and takes it to be B times the mean decay.
func (r *read) allowForDecayWithEffects(u *uncertainty, q estimate.Equation) error {
	meat, err := r.meat(covariance.Classical, q)
	if err != nil {
		return err
	}
	if meat == nil || len(meat.Matrix) == 0 {
		return damaged("its decay")
	}
	b, mass := scaled(meat, 1, q), r.parts.Observations(1)
	u.errorDF = mass - b.Trace() - meat.EffectsTrace
	u.totalDF = mass - r.parts.Total(2).Weight()/r.parts.Total(1).Weight()
	u.df = u.errorDF * mass / r.parts.Observations(2)
	u.setDecayed(q, b)
	return nil
}

func (u *uncertainty) setDecayed(q estimate.Equation, b *mat.SymDense) {
	if !(u.df >= 1) || math.IsInf(u.df, 0) {
		u.df = 1 // it cannot be less, except by rounding when one step has nearly all the weight
	}
	u.setSigma(q)
	if q.RSS.Hi > 0 {
		b.ScaleSym(q.RSS.Hi/u.errorDF, b)
		u.variance = sandwich{matrix: b}
	}
}
