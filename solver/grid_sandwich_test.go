package solver_test

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	. "example.com/gramian/solver/internal/solvertest"
)

// covariance returns that of the listed coefficients, and the degrees of freedom of their t.
func (p problem) covariance(beta []float64) (_ *mat.Dense, df float64) {
	scores, curvatures := p.derivatives(beta)
	bread := inverse(gram(p.observations, curvatures))
	var meat *mat.Dense
	df = p.residualDF()
	switch {
	case p.has(hc):
		meat = p.hcMeat(scores, curvatures, bread)
	case p.has(clustered):
		meat, df = p.clusterMeat(scores)
	case p.has(neweyWest):
		var steps float64
		meat, steps = p.neweyWestMeat(scores)
		df = min(df, steps-1)
	case p.has(likelihood):
		meat = gram(p.observations, Generate(len(scores), func(i int) float64 { return p.observations[i].decay * curvatures[i] }))
		meat.Scale(p.pearson(beta), meat)
	case p.has(quantile):
		meat = gram(p.observations, p.each(func(o observation) float64 { return gridTau * (1 - gridTau) * square(o.decay*o.precision) }))
	default:
		bread, meat = inverse(p.decayedGram(1)), p.decayedGram(2)
		meat.Scale(p.dispersion(beta), meat)
	}
	first, end := p.listed()
	listed := mat.DenseCopyOf(product(bread, meat, bread).Slice(first, end, first, end))
	if p.has(twoWays) {
		return withoutNegativeEigenvalues(listed), df
	}
	return listed, df
}

// derivatives returns what multiplies each observation's x in its score, and its xx′ in the bread.
func (p problem) derivatives(beta []float64) (scores, curvatures []float64) {
	var scale float64
	switch {
	case p.has(huber):
		scale = p.huberScale(beta)
	case p.has(quantile):
		scale = p.bandwidth(beta)
	}
	for _, o := range p.observations {
		mean := p.mean(o.eta(beta))
		residual := o.y - mean
		score, curvature := p.scoring(o.y, o.eta(beta))
		switch {
		case p.has(huber) && huberWeight(o, residual, scale) < 1:
			score, curvature = residual*huberWeight(o, residual, scale), 0
		case p.has(quantile): // Powell's kernel. As in rq, a precision multiplies its whole row
			score, curvature = quantileScore(residual), o.precision*distuv.Normal{Sigma: scale}.Prob(o.precision*residual)
		}
		scores = append(scores, o.decay*o.precision*score)
		curvatures = append(curvatures, o.decay*o.precision*curvature)
	}
	return scores, curvatures
}

// bandwidth is Hall and Sheather's, as in summary.rq(se = "ker").
func (p problem) bandwidth(beta []float64) float64 {
	s := p.ordered(p.each(func(o observation) float64 { return o.precision * (o.y - o.eta(beta)) }))
	spread := min(stat.StdDev(s.values, s.weights), (s.quantile(0.75)-s.quantile(0.25))/1.34)
	normal := distuv.UnitNormal
	x := normal.Quantile(gridTau)
	h := math.Pow(normal.Quantile(0.975), 2.0/3) * math.Cbrt(1.5*square(normal.Prob(x))/(2*x*x+1)/s.weight)
	return spread * (normal.Quantile(gridTau+h) - normal.Quantile(gridTau-h))
}

// decayedGram returns X′X under the precisions and a power of the decay.
func (p problem) decayedGram(power float64) *mat.Dense {
	return gram(p.observations, p.each(func(o observation) float64 { return math.Pow(o.decay, power) * o.precision }))
}

// decayedCount returns the number of observations under a power of the decay.
func (p problem) decayedCount(power float64) float64 {
	return floats.Sum(p.each(func(o observation) float64 { return math.Pow(o.decay, power) }))
}

// residualDF is n less the rank. Under decay that is Satterthwaite's, or for effects and other losses the manual's simpler forms.
func (p problem) residualDF() float64 {
	if p.has(otherLoss) {
		n, rank := p.counts()
		return n - rank
	}
	a := inverse(p.decayedGram(1))
	ab, ac := product(a, p.decayedGram(2)), product(a, p.decayedGram(3))
	if p.has(absorbed) {
		return (p.decayedCount(1) - ab.Trace()) * p.decayedCount(1) / p.decayedCount(2)
	}
	return square(p.decayedCount(1)-ab.Trace()) / (p.decayedCount(2) - 2*ac.Trace() + product(ab, ab).Trace())
}

// dispersion is summary.rlm's, which for least squares, where no row is outside, is σ².
func (p problem) dispersion(beta []float64) float64 {
	mass, spent := p.decayedCount(1), product(inverse(p.decayedGram(1)), p.decayedGram(2)).Trace()
	scores, curvatures := p.derivatives(beta)
	var squares, inside float64
	for i, o := range p.observations {
		squares += scores[i] * scores[i] / (o.decay * o.precision)
		inside += curvatures[i] / o.precision / mass
	}
	n, rank := p.counts()
	kappa := 1 + rank*(1-inside)/((n-1)*inside)
	if p.has(huber) {
		spent = rank * mass / n
	}
	return squares / (mass - spent) * square(kappa/inside)
}

// pearson is a likelihood's dispersion.
func (p problem) pearson(beta []float64) float64 {
	if !p.has(dispersed) {
		return 1
	}
	squares := floats.Sum(p.each(func(o observation) float64 {
		mean := p.mean(o.eta(beta))
		return o.decay * o.precision * square(o.y-mean) / p.variance(mean)
	}))
	n, rank := p.counts()
	return squares / p.decayedCount(1) * n / (n - rank)
}

// counts returns how many observations the decayed ones are worth, and the rank.
func (p problem) counts() (n, rank float64) {
	return square(p.decayedCount(1)) / p.decayedCount(2), float64(len(p.ridge))
}

// hcMeat takes an observation's leverage to be its share of the bread.
func (p problem) hcMeat(scores, curvatures []float64, bread *mat.Dense) *mat.Dense {
	n, rank := p.counts()
	return gram(p.observations, Generate(len(scores), func(i int) float64 {
		x := mat.NewVecDense(int(rank), p.observations[i].x)
		variance, leverage := square(scores[i]), curvatures[i]*mat.Inner(x, bread, x)
		switch p.cell & hc {
		case hc1:
			return variance * n / (n - rank)
		case hc2:
			return variance / (1 - leverage)
		case hc3:
			return variance / square(1-leverage)
		}
		return variance
	}))
}

// clusterMeat is scaled as fixest's, but for another loss without effects as sandwich::vcovCL's.
func (p problem) clusterMeat(scores []float64) (meat *mat.Dense, df float64) {
	n, k := p.counts()
	if p.has(absorbed) {
		k -= float64(len(p.levels("firm")) - 1) // that effect is nested in the clusters
	}
	fewest := math.Inf(1)
	for _, name := range p.clusters() {
		fewest = min(fewest, float64(len(p.levels(name))))
	}
	part := func(names ...string) *mat.Dense {
		totals := totalsBy(p, scores, func(o observation) (labels string) {
			for _, name := range names {
				labels += Column(p.rows, name).Strings[o.row] + ","
			}
			return labels
		})
		scale := fewest / (fewest - 1) * (n - 1) / (n - k)
		if own := float64(len(totals)); p.has(otherLoss) && !p.has(absorbed) {
			scale = own / (own - 1)
		}
		return outerProducts(totals, func(i, j int) float64 {
			if i != j {
				return 0
			}
			return scale
		})
	}
	meat = part("firm")
	if p.has(twoWays) {
		meat.Add(meat, part("team"))
		meat.Sub(meat, part("firm", "team"))
	}
	return meat, fewest - 1
}

// neweyWestMeat also returns how many steps the decayed ones are worth.
func (p problem) neweyWestMeat(scores []float64) (meat *mat.Dense, steps float64) {
	totals := totalsBy(p, scores, func(o observation) float64 { return o.step })
	decays := slices.Repeat([]float64{1}, len(totals))
	if p.has(decay) {
		decays = slices.Compact(p.ordered(p.each(func(o observation) float64 { return o.step })).weights)
	}
	steps = square(floats.Sum(decays)) / floats.Dot(decays, decays)
	n, rank := p.counts()
	return outerProducts(totals, func(i, j int) float64 {
		bartlett := max(1-math.Abs(float64(i-j))/(gridLags+1), 0)
		return bartlett * steps / (steps - 1) * (n - 1) / (n - rank)
	}), steps
}

// totalsBy returns the sum of the scores of each key, in the keys' order.
func totalsBy[K cmp.Ordered](p problem, scores []float64, key func(observation) K) [][]float64 {
	keys := Generate(len(scores), func(i int) K { return key(p.observations[i]) })
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	totals := Generate(len(distinct), func(int) []float64 { return make([]float64, len(p.ridge)) })
	for i, o := range p.observations {
		floats.AddScaled(totals[slices.Index(distinct, keys[i])], scores[i], o.x)
	}
	return totals
}

// outerProducts returns Σ weight(i, j)·totals[i]·totals[j]′.
func outerProducts(totals [][]float64, weight func(i, j int) float64) *mat.Dense {
	n := len(totals)
	rows := mat.NewDense(n, len(totals[0]), slices.Concat(totals...))
	return product(rows.T(), mat.NewDense(n, n, Generate(n*n, func(k int) float64 { return weight(k/n, k%n) })), rows)
}

func withoutNegativeEigenvalues(a *mat.Dense) *mat.Dense {
	var eigen mat.EigenSym
	if !eigen.Factorize(mat.NewSymDense(a.RawMatrix().Rows, a.RawMatrix().Data), true) {
		panic("the oracle's covariance has no eigenvalues")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	return product(&vectors, mat.NewDiagDense(len(values), Generate(len(values), func(k int) float64 { return max(values[k], 0) })), vectors.T())
}

func inverse(a *mat.Dense) *mat.Dense {
	var result mat.Dense
	return Must(&result, result.Inverse(a))
}

func product(factors ...mat.Matrix) *mat.Dense {
	var result mat.Dense
	result.Product(factors...)
	return &result
}
