package solver_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	. "example.com/gramian/solver/internal/solvertest"
)

// minimise returns the coefficients, once they meet the conditions for an optimum.
func (p problem) minimise() []float64 {
	solve := p.reweightedLeastSquares
	if p.has(quantile) {
		solve = p.interiorPoint
	}
	beta, scores := solve()
	// The scores are of half the deviance, so they balance half the penalty's subgradient.
	for j, pull := range weightedSum(p.observations, scores) {
		pull -= p.ridge[j] * beta[j]
		miss := math.Abs(pull) - p.lasso[j]/2
		if beta[j] != 0 {
			miss = math.Abs(pull - math.Copysign(p.lasso[j]/2, beta[j]))
		}
		if !(miss < 1e-6) {
			panic(fmt.Sprintf("the oracle of %v is not optimal: coefficient %d misses by %g", p.cell, j, miss))
		}
	}
	return beta
}

func (p problem) mean(eta float64) float64 {
	switch {
	case p.has(logistic):
		return 1 / (1 + math.Exp(-eta))
	case p.has(probit):
		return distuv.UnitNormal.CDF(eta)
	case p.has(logLink):
		return math.Exp(eta)
	}
	return eta
}

// slope is that of the mean.
func (p problem) slope(eta float64) float64 {
	switch {
	case p.has(probit):
		return distuv.UnitNormal.Prob(eta)
	case p.has(logLink):
		return math.Exp(eta)
	}
	return p.variance(p.mean(eta))
}

// variance is that of a likelihood's response, without any dispersion.
func (p problem) variance(mean float64) float64 {
	switch {
	case p.has(binomial):
		return mean * (1 - mean)
	case p.has(poisson | quasiPoisson):
		return mean
	case p.has(negativeBinomial):
		return mean + mean*mean / *p.theta
	case p.has(gammaLoss):
		return mean * mean
	case p.has(tweedie):
		return math.Pow(mean, gridPower)
	}
	return 1
}

// scoring returns an observation's score and its expected information, without its weight.
func (p problem) scoring(y, eta float64) (score, information float64) {
	mean, slope := p.mean(eta), p.slope(eta)
	return (y - mean) * slope / p.variance(mean), slope * slope / p.variance(mean)
}

func (p problem) deviance(beta []float64) float64 {
	return 2 * floats.Sum(p.each(func(o observation) float64 { return o.decay * o.precision * p.halfDeviance(o.y, p.mean(o.eta(beta))) }))
}

func (p problem) halfDeviance(y, mean float64) float64 {
	ofCounts := 0.0
	if y > 0 {
		ofCounts = y * math.Log(y/mean)
	}
	switch theta := *p.theta; {
	case p.has(binomial):
		return -math.Log(1 - math.Abs(y-mean))
	case p.has(negativeBinomial):
		return ofCounts - (y+theta)*math.Log((y+theta)/(mean+theta))
	case p.has(gammaLoss):
		return (y-mean)/mean - math.Log(y/mean)
	case p.has(tweedie):
		const a, b = 1 - gridPower, 2 - gridPower
		return math.Pow(y, b)/(a*b) - y*math.Pow(mean, a)/a + math.Pow(mean, b)/b
	}
	return ofCounts - (y - mean)
}

// nextTheta is Newton's step for the negative binomial's likelihood, whose gamma functions are products for whole counts.
func (p problem) nextTheta(etas []float64) float64 {
	theta, slope, curvature := *p.theta, 0.0, 0.0
	for i, o := range p.observations {
		weight, total := o.decay*o.precision, p.mean(etas[i])+theta
		for k := range int(o.y) {
			slope, curvature = slope+weight/(theta+float64(k)), curvature-weight/square(theta+float64(k))
		}
		slope += weight * (math.Log(theta/total) + 1 - (o.y+theta)/total)
		curvature += weight * (1/theta - 2/total + (o.y+theta)/square(total))
	}
	return min(max(theta+slope/math.Abs(curvature), theta/2), 2*theta)
}

// huberScale is the median size of a residual, over 0.6745. As in rlm, a precision's root multiplies the residual.
func (p problem) huberScale(beta []float64) float64 {
	sizes := p.each(func(o observation) float64 { return math.Sqrt(o.precision) * math.Abs(o.y-o.eta(beta)) })
	s := p.ordered(sizes)
	return (s.at(s.weight/2-1e-9) + s.at(s.weight/2+1e-9)) / 2 / 0.6745
}

// huberWeight is ψ(r) / r.
func huberWeight(o observation, residual, scale float64) float64 {
	return min(1, gridHuberK*scale/(math.Sqrt(o.precision)*math.Abs(residual)))
}

// reweightedLeastSquares is glm's iteration and, with a new scale each time, rlm's.
func (p problem) reweightedLeastSquares() (beta, scores []float64) {
	n := len(p.observations)
	weights, targets, scores := make([]float64, n), make([]float64, n), make([]float64, n)
	etas, scale := p.each(p.start), math.Inf(1)
	beta = make([]float64, len(p.ridge))
	for iteration, moved := 0, math.Inf(1); ; iteration++ {
		for i, o := range p.observations {
			mean := p.mean(etas[i])
			weight := o.decay * o.precision
			if p.has(huber) {
				weight *= huberWeight(o, o.y-mean, scale)
			}
			score, information := p.scoring(o.y, etas[i])
			weights[i], scores[i] = weight*information, weight*score
			targets[i] = weights[i]*(etas[i]-o.offset) + scores[i]
		}
		if moved < 1e-11 || iteration == 1000 {
			return beta, scores
		}
		next := p.leastSquares(gram(p.observations, weights), weightedSum(p.observations, targets), beta)
		beta, moved = next, floats.Distance(next, beta, math.Inf(1))
		etas = p.each(func(o observation) float64 { return o.eta(beta) })
		if p.has(huber) {
			scale = p.huberScale(beta)
		}
		if p.has(negativeBinomial) {
			theta := p.nextTheta(etas)
			*p.theta, moved = theta, max(moved, math.Abs(theta-*p.theta))
		}
	}
}

func (p problem) start(o observation) float64 {
	if p.has(logLink) {
		return math.Log(o.y + 0.5)
	}
	return 0
}

// leastSquares minimises β′Aβ − 2b′β and the penalty. Under the lasso it does so
// by coordinate descent, from a guess.
func (p problem) leastSquares(a *mat.Dense, b, guess []float64) []float64 {
	p.addRidge(a)
	if !p.has(lasso | elasticNet) {
		return solveSymmetric(a, b)
	}
	beta := slices.Clone(guess)
	for moved := 1.0; moved > 1e-13; {
		moved = 0
		for j, old := range beta {
			pull := b[j] - floats.Dot(a.RawRowView(j), beta) + a.At(j, j)*old
			beta[j] = math.Copysign(max(math.Abs(pull)-p.lasso[j]/2, 0), pull) / a.At(j, j)
			moved = max(moved, math.Abs(beta[j]-old))
		}
	}
	return beta
}

func (p problem) addRidge(a *mat.Dense) {
	for j, penalty := range p.ridge {
		a.Set(j, j, a.At(j, j)+penalty)
	}
}

func solveSymmetric(a *mat.Dense, b []float64) []float64 {
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(len(b), a.RawMatrix().Data)) {
		panic("the oracle's equations are singular")
	}
	var x mat.VecDense
	_ = factor.SolveVecTo(&x, mat.NewVecDense(len(b), b)) // an interior point's last steps are ill-conditioned, and minimise checks the result
	return x.RawVector().Data
}

// onTheFit is the size under which a quantile fit's residual or coefficient is 0.
const onTheFit = 1e-8

// kink is a term of a quantile fit's objective: a cost for each unit of residual
// above 0, and another below. Its score lies between the one and minus the other.
type kink struct {
	above, below         float64 // the parts of the residual
	score                float64
	roomAbove, roomBelow float64 // from the score to its bounds
}

// interiorPoint is the primal–dual method for a quantile fit. Each of the lasso's
// terms is one more observation, of 0.
func (p problem) interiorPoint() (beta, scores []float64) {
	observations := slices.Clone(p.observations)
	kinks := Generate(len(observations), func(i int) kink {
		weight := observations[i].decay * observations[i].precision
		return kink{above: 1, below: 1, roomAbove: weight * gridTau, roomBelow: weight * (1 - gridTau)}
	})
	for j, penalty := range p.lasso {
		if penalty > 0 {
			x := make([]float64, len(p.lasso))
			x[j] = 1
			observations = append(observations, observation{x: x})
			kinks = append(kinks, kink{above: 1, below: 1, roomAbove: penalty / 2, roomBelow: penalty / 2})
		}
	}
	beta = make([]float64, len(p.ridge))
	for range 200 {
		var gap float64
		for _, k := range kinks {
			gap += (k.above*k.roomAbove + k.below*k.roomBelow) / float64(2*len(kinks))
		}
		if gap < 1e-14 {
			break
		}
		p.interiorStep(observations, kinks, beta, gap/5)
	}
	for j := range beta {
		if math.Abs(beta[j]) < onTheFit {
			beta[j] = 0
		}
	}
	// Only a row on the fit may choose its score.
	return beta, Generate(len(p.observations), func(i int) float64 {
		o := observations[i]
		if residual := o.y - o.eta(beta); math.Abs(residual) >= onTheFit {
			return o.decay * o.precision * quantileScore(residual)
		}
		return kinks[i].score
	})
}

func quantileScore(residual float64) float64 {
	if residual <= -onTheFit {
		return gridTau - 1
	}
	return gridTau
}

// interiorStep takes Newton's step towards the point where each part of a
// residual times its room is the target, as far as keeps them all positive.
func (p problem) interiorStep(observations []observation, kinks []kink, beta []float64, target float64) {
	n := len(kinks)
	weights, misses, pulls := make([]float64, n), make([]float64, n), make([]float64, n)
	for i, k := range kinks {
		weights[i] = 1 / (k.above/k.roomAbove + k.below/k.roomBelow)
		misses[i] = observations[i].y - observations[i].eta(beta) - target/k.roomAbove + target/k.roomBelow
		pulls[i] = k.score + weights[i]*misses[i]
	}
	a, b := gram(observations, weights), weightedSum(observations, pulls)
	p.addRidge(a)
	for j := range b {
		b[j] -= p.ridge[j] * beta[j]
	}
	direction := solveSymmetric(a, b)

	moves, steepest := make([]kink, n), 0.0
	for i, k := range kinks {
		m := kink{score: weights[i] * (misses[i] - floats.Dot(observations[i].x, direction))}
		m.above = (target+k.above*m.score)/k.roomAbove - k.above
		m.below = (target-k.below*m.score)/k.roomBelow - k.below
		steepest = max(steepest, -m.above/k.above, -m.below/k.below, m.score/k.roomAbove, -m.score/k.roomBelow)
		moves[i] = m
	}
	length := min(1, 0.95/steepest)
	floats.AddScaled(beta, length, direction)
	for i, m := range moves {
		k := &kinks[i]
		k.above += length * m.above
		k.below += length * m.below
		k.score += length * m.score
		k.roomAbove -= length * m.score
		k.roomBelow += length * m.score
	}
}

// ordered is some values from the least up. Under decay each counts as a share
// of a row, and together as the observations that they are worth.
type ordered struct {
	values, weights []float64
	weight          float64
}

// ordered orders a value of each observation.
func (p problem) ordered(values []float64) ordered {
	order := Generate(len(values), func(i int) int { return i })
	slices.SortFunc(order, func(i, j int) int { return cmp.Compare(values[i], values[j]) })
	s := ordered{
		values:  Generate(len(order), func(i int) float64 { return values[order[i]] }),
		weights: Generate(len(order), func(i int) float64 { return p.observations[order[i]].decay }),
	}
	s.weight, _ = p.counts()
	floats.Scale(s.weight/floats.Sum(s.weights), s.weights)
	return s
}

// at returns the first value by which the weights have passed a total.
func (s ordered) at(total float64) float64 {
	for i, weight := range s.weights {
		if total -= weight; total < 0 {
			return s.values[i]
		}
	}
	return s.values[len(s.values)-1]
}

// quantile is R's default, which interpolates.
func (s ordered) quantile(share float64) float64 {
	rank, fraction := math.Modf((math.Round(s.weight) - 1) * share)
	return (1-fraction)*s.at(rank+0.5) + fraction*s.at(rank+1.5)
}
