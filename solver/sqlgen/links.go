package sqlgen

import (
	"math"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/family"
)

// mean turns a linear predictor into a prediction.
func (t *translator) mean(loss design.Loss, eta *expr) *expr {
	switch loss.(type) {
	case nil, family.Huber, family.Quantile:
		return t.finite(eta)
	case family.Logistic:
		return t.op("CASE WHEN $1 < -700 THEN 0 WHEN $1 > 700 THEN 1 ELSE 1 / (1 + exp(-$1)) END", t.finite(eta))
	case family.Probit:
		return t.normalProbability(t.finite(eta))
	case family.Poisson, family.QuasiPoisson, family.NegativeBinomial, family.Gamma, family.Tweedie:
		return t.exp(eta)
	}
	t.term = "the loss"
	return t.refuse("has no form of a Go program's own")
}

// Not every database has erfc. Beyond z, the normal tail is exp(−z²/2) times a
// smooth function of 1/(tailShift + z), which a polynomial gives to 13 digits.
const (
	tailShift  = 5
	tailEnd    = 37 // beyond it the tail is under 1e-299
	tailDegree = 18
	// tailSlope and tailOffset take that reciprocal to the range from −1 to 1.
	tailSlope  = 2 / (1.0/tailShift - 1.0/(tailShift+tailEnd))
	tailOffset = 1 - tailSlope/tailShift
)

// tailPolynomial interpolates at Chebyshev's points.
var tailPolynomial = sync.OnceValue(func() []float64 {
	const n = tailDegree + 1
	powers := make([]float64, n)
	previous, current := [n + 1]float64{1: 1}, [n + 1]float64{0: 1} // Chebyshev's polynomials, of which the one before the first is the second
	for k := range n {
		weight := 0.0
		for i := range n {
			angle := math.Pi * (float64(i) + 0.5) / n
			shifted := tailSlope / (math.Cos(angle) - tailOffset)
			z := shifted - tailShift
			weight += math.Erfc(z/math.Sqrt2) / 2 * math.Exp(z*z/2) * math.Cos(float64(k)*angle) * float64(min(k+1, 2)) / n
		}
		var next [n + 1]float64
		for power := range n {
			powers[power] += weight * current[power]
			next[power] -= previous[power]
			next[power+1] = 2 * current[power]
		}
		previous, current = current, next
	}
	return powers
})

func (b *builder) normalProbability(eta *expr) *expr {
	z := b.sized(-20, math.Log10(tailEnd), "CASE WHEN abs($1) > "+spell(tailEnd)+" THEN "+spell(tailEnd)+" WHEN abs($1) < 1e-20 THEN 0 ELSE abs($1) END", eta)
	y := b.sized(-17, 0, "($2 / ($3 + $1) + $4)", z, b.num(tailSlope), b.num(tailShift), b.num(tailOffset))
	var coefficients []*expr
	for _, c := range tailPolynomial() {
		coefficients = append(coefficients, b.num(c))
	}
	tail := b.op("(exp(-$1 * $1 / 2) * $2)", z, b.horner(y, coefficients))
	return b.op("CASE WHEN $1 < -"+spell(tailEnd)+" THEN 0 WHEN $1 < 0 THEN $2 ELSE 1 - $2 END", eta, tail)
}
