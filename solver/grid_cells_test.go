package solver_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
	"example.com/gramian/solver/multipass"
)

// A cell of the grid is a set of features. The empty one is plain least squares.
type cell uint32

const (
	logistic cell = 1 << iota
	poisson
	probit
	quasiPoisson
	negativeBinomial
	gammaLoss
	tweedie
	huber
	quantile
	precisions
	frequencies
	offset
	oneEffect
	twoEffects
	partitioned
	hc0
	hc1
	hc2
	hc3
	oneWay
	twoWays
	neweyWest
	ridge
	lasso
	elasticNet
	standardized
	window
	decay
	grouped
	subModel
)

var featureNames = strings.Fields(`logistic poisson probit quasiPoisson negativeBinomial gamma tweedie huber quantile
	precisions frequencies offset oneEffect twoEffects partitioned
	hc0 hc1 hc2 hc3 oneWay twoWays neweyWest ridge lasso elasticNet standardized window decay grouped subModel`)

const (
	binomial   = logistic | probit
	dispersed  = quasiPoisson | gammaLoss | tweedie
	logLink    = poisson | negativeBinomial | dispersed
	likelihood = binomial | logLink
	otherLoss  = likelihood | huber | quantile
	weighted   = precisions | frequencies
	absorbed   = oneEffect | twoEffects
	hc         = hc0 | hc1 | hc2 | hc3
	clustered  = oneWay | twoWays
	robust     = hc | clustered | neweyWest
	penalised  = ridge | lasso | elasticNet
	timed      = neweyWest | window | decay
)

// A cell has at most one feature of each axis.
var axes = []cell{otherLoss, weighted, offset, absorbed, partitioned, robust, penalised, standardized, window, decay, grouped, subModel}

// has reports whether the cell has any of the features.
func (c cell) has(features cell) bool { return c&features != 0 }

func (c cell) size() int { return bits.OnesCount32(uint32(c)) }

func (c cell) String() string {
	var names []string
	for bit, name := range featureNames {
		if c.has(1 << bit) {
			names = append(names, name)
		}
	}
	if names == nil {
		return "plain"
	}
	return strings.Join(names, ",")
}

func everyCell() []cell {
	cells := []cell{0}
	for _, axis := range axes {
		without := cells
		for bit := range featureNames {
			if feature := cell(1) << bit; axis.has(feature) {
				cells = append(cells, Generate(len(without), func(i int) cell { return without[i] | feature })...)
			}
		}
	}
	return cells
}

// sampleOf has every cell of up to two features, where no other can hide a
// refusal that is wrongly listed, and some of the other refusals. Of the cells
// with answers it has enough to show each combination on any few axes.
func sampleOf(cells []cell, few int) (sample []cell) {
	type combination struct{ axes, features cell }
	shown, views := map[combination]bool{}, unionsOf(axes, few)
	for i, k := range Seeded(1).Perm(len(cells)) {
		c := cells[k]
		wanted := c.size() <= 2
		if c.refusal() != "" {
			wanted = wanted || i%200 == 0
		} else {
			for _, view := range views {
				if seen := (combination{view, c & view}); !shown[seen] {
					shown[seen], wanted = true, true
				}
			}
		}
		if wanted {
			sample = append(sample, c)
		}
	}
	return sample
}

// unionsOf returns the union of each choice of so many axes.
func unionsOf(axes []cell, count int) (unions []cell) {
	if count == 0 {
		return []cell{0}
	}
	for i, axis := range axes {
		for _, rest := range unionsOf(axes[i+1:], count-1) {
			unions = append(unions, axis|rest)
		}
	}
	return unions
}

// The settings of the features.
const (
	gridHuberK   = 1.2
	gridTau      = 0.3719 // no count of rows times this is whole, so a quantile fit has one optimum
	gridPower    = 1.6
	gridRidge    = 23.0
	gridL1Ratio  = 0.6
	gridLags     = 2
	gridStep     = 2.0
	gridWindow   = 28.0
	gridHalfLife = 17.0
)

// lassoPenalty drops some slopes and keeps others. Bounded scores need less of it.
func (c cell) lassoPenalty() float64 {
	if c.has(binomial | quantile) {
		return 0.0417
	}
	return 0.23
}

func (c cell) response() string {
	switch {
	case c.has(binomial):
		return "event"
	case c.has(poisson):
		return "count"
	case c.has(quasiPoisson | negativeBinomial):
		return "orders"
	case c.has(gammaLoss):
		return "cost"
	case c.has(tweedie):
		return "premium"
	}
	return "y"
}

func (c cell) effects() []string {
	return map[cell][]string{oneEffect: {"firm"}, twoEffects: {"firm", "shift"}}[c&absorbed]
}

func (c cell) clusters() []string {
	return map[cell][]string{oneWay: {"firm"}, twoWays: {"firm", "team"}}[c&clustered]
}

func (c cell) formula(terms string) string {
	formula := c.response() + " ~ " + terms
	if c.has(offset) {
		formula += " + offset(o)"
	}
	if c.has(absorbed) {
		formula += " | " + strings.Join(c.effects(), " + ")
	}
	return formula
}

func (c cell) spec() solver.Spec {
	spec := solver.Spec{Formula: c.formula("x + z + v + g"), ClusterBy: c.clusters(), FrequencyWeights: c.has(frequencies)}
	spec.Loss = map[cell]solver.Loss{
		logistic: multipass.Logistic{}, poisson: multipass.Poisson{}, huber: multipass.Huber{K: gridHuberK}, quantile: multipass.Quantile{Tau: gridTau},
		probit: multipass.Probit{}, quasiPoisson: multipass.QuasiPoisson{}, negativeBinomial: multipass.NegativeBinomial{},
		gammaLoss: multipass.Gamma{}, tweedie: multipass.Tweedie{Power: gridPower},
	}[c&otherLoss]
	spec.Weights = map[cell]string{precisions: "precision", frequencies: "frequency"}[c&weighted]
	if c.has(partitioned) {
		spec.PartitionBy = "firm"
	}
	if c.has(timed) {
		spec.Time = solver.Time{Column: "day", Step: gridStep}
	}
	if c.has(grouped) {
		spec.GroupBy = []string{"region"}
	}
	return spec
}

func (c cell) options() solver.Options {
	o := solver.Options{Standardize: c.has(standardized), CovarianceMatrix: !c.has(penalised)}
	o.Covariance = map[cell]solver.Covariance{
		0: solver.Classical, hc0: solver.HC0, hc1: solver.HC1, hc2: solver.HC2, hc3: solver.HC3,
		oneWay: solver.Cluster, twoWays: solver.Cluster, neweyWest: solver.NeweyWest,
	}[c&robust]
	switch c & penalised {
	case ridge:
		o.Ridge = gridRidge
	case lasso:
		o.Lasso = c.lassoPenalty()
	case elasticNet:
		o.Lasso, o.L1Ratio = c.lassoPenalty(), new(gridL1Ratio)
	}
	if c.has(neweyWest) {
		o.Lags = new(gridLags)
	}
	if c.has(window) {
		o.Window = gridWindow
	}
	if c.has(decay) {
		o.HalfLife = gridHalfLife
	}
	if c.has(subModel) {
		o.Formula = c.formula("x + v + g")
	}
	return o
}

// gridTable has a response for each loss, on which v has no effect. The errors
// have heavy tails and unequal variances, and x goes with the effects. Some
// steps have no rows, and the south's end before the north's.
func gridTable() solver.Table {
	const n = 320
	rng := Seeded(1)
	levels := func(count int) []int { return Generate(n, func(int) int { return rng.IntN(count) }) }
	labels := func(name string, levels []int) solver.Column {
		return Texts(name, Generate(n, func(i int) string { return fmt.Sprintf("%c", 'a'+levels[i]) })...)
	}
	g, firm, shift, team := levels(3), levels(7), levels(3), levels(9)
	day := Generate(n, func(i int) float64 {
		step := rng.IntN(16 - 2*(i%2))
		return gridStep * (float64(step+step/4) + rng.Float64())
	})
	x := Generate(n, func(i int) float64 { return rng.NormFloat64() + float64(firm[i]-3)/4 + float64(shift[i])/3 })
	z := Generate(n, func(int) float64 { return 10 + 3*rng.NormFloat64() })
	o := Generate(n, func(int) float64 { return rng.Float64() - 0.5 })
	eta := Generate(n, func(i int) float64 {
		return 0.5*x[i] - 0.1*(z[i]-10) + 0.4*float64(g[i]-1) + 0.3*math.Sin(float64(firm[i])) - 0.2*float64(shift[i]) + 0.3*math.Sin(day[i]/5) + o[i]
	})
	return solver.Table{
		labels("g", g), labels("firm", firm), labels("shift", shift), labels("team", team),
		Texts("region", Generate(n, func(i int) string { return []string{"north", "south"}[i%2] })...),
		Numbers("day", day...), Numbers("x", x...), Numbers("z", z...), Numbers("o", o...),
		Numbers("v", Generate(n, func(int) float64 { return rng.NormFloat64() / 2 })...),
		Numbers("precision", Generate(n, func(int) float64 { return 0.5 + 2*rng.Float64() })...),
		Numbers("frequency", Generate(n, func(int) float64 { return float64(1 + rng.IntN(3)) })...),
		Numbers("y", Generate(n, func(i int) float64 {
			return 20 + 2*eta[i] + (1+math.Abs(x[i])/2)*rng.NormFloat64()/math.Sqrt(0.1+rng.Float64())
		})...),
		Numbers("event", Generate(n, func(i int) float64 { return math.Floor(rng.Float64() + 1/(1+math.Exp(-eta[i]))) })...),
		Numbers("count", Generate(n, func(i int) float64 { return arrivals(rng, math.Exp(1+eta[i])) })...),
		Numbers("orders", Generate(n, func(i int) float64 { return arrivals(rng, rng.ExpFloat64()*math.Exp(1.5+eta[i])) })...),
		Numbers("cost", Generate(n, func(i int) float64 { return (rng.ExpFloat64() + rng.ExpFloat64()) * math.Exp(3+eta[i]) })...),
		Numbers("premium", Generate(n, func(i int) float64 { return arrivals(rng, math.Exp(eta[i])) * (1 + 5*rng.Float64()) })...),
	}
}

// arrivals draws a Poisson count.
func arrivals(rng *rand.Rand, mean float64) (count float64) {
	for time := rng.ExpFloat64(); time < mean; time += rng.ExpFloat64() {
		count++
	}
	return count
}
