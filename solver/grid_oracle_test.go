package solver_test

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"example.com/gramian/solver"
	. "example.com/gramian/solver/internal/solvertest"
)

// The oracle is the textbook's dense arithmetic, and calls nothing of the
// engine's. Effects are dummies, and a frequency repeats its row.

// answer is what a fit must say.
type answer struct {
	rows                             solver.Table // those in the window
	means                            []float64    // of those rows
	names                            []string
	estimates, stdErrors, halfWidths []float64
	covariance                       []float64 // by rows; nil under a penalty
	sigma, deviance                  float64   // 0 where the oracle has none
}

func (a *answer) withoutErrors() {
	absent := slices.Repeat([]float64{Absent}, len(a.names))
	a.stdErrors, a.halfWidths, a.covariance = absent, absent, nil
}

// problem is to minimise the deviance plus, for each coefficient b, ridge·b² + lasso·|b|.
type problem struct {
	cell
	rows         solver.Table
	observations []observation
	names        []string // of the intercept and the slopes, which the dummies follow
	ridge, lasso []float64
	theta        *float64 // of the negative binomial, once minimised
}

type observation struct {
	row              int
	x                []float64
	y, offset        float64
	precision, decay float64
	step             float64
}

func (o observation) eta(beta []float64) float64 { return o.offset + floats.Dot(o.x, beta) }

// oracle fits one group's rows.
func oracle(c cell, rows solver.Table) answer {
	p := newProblem(c, rows)
	beta := p.minimise()
	first, end := p.listed()
	a := answer{rows: p.rows, means: make([]float64, RowCount(p.rows)), names: p.names[first:end], estimates: beta[first:end]}
	for _, o := range p.observations {
		a.means[o.row] = p.mean(o.eta(beta))
	}
	switch {
	case c.has(likelihood):
		a.deviance = p.deviance(beta)
	case c.has(huber):
		a.sigma = p.huberScale(beta)
	case !c.has(quantile | penalised):
		a.sigma = math.Sqrt(p.dispersion(beta))
	}
	if c.has(penalised) {
		a.withoutErrors()
		return a
	}
	covariance, df := p.covariance(beta)
	critical := distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(0.975)
	if c.has(likelihood &^ dispersed) {
		critical = distuv.UnitNormal.Quantile(0.975)
	}
	a.covariance = covariance.RawMatrix().Data
	a.stdErrors = Generate(end-first, func(j int) float64 { return math.Sqrt(covariance.At(j, j)) })
	a.halfWidths = Generate(end-first, func(j int) float64 { return critical * a.stdErrors[j] })
	return a
}

func newProblem(c cell, rows solver.Table) problem {
	days := Column(rows, "day").Numbers
	newest := math.Floor(slices.Max(days) / gridStep)
	if c.has(window) {
		rows = Where(rows, func(i int) bool { return newest-math.Floor(days[i]/gridStep) < gridWindow/gridStep })
	}
	p := problem{cell: c, rows: rows, theta: new(1.0)}
	columns := p.makeColumns()
	for i, day := range Column(rows, "day").Numbers {
		o := observation{row: i, y: p.number(c.response(), i), precision: 1, decay: 1, step: math.Floor(day / gridStep)}
		o.x = Generate(len(columns), func(j int) float64 { return columns[j][i] })
		copies := 1
		if c.has(frequencies) {
			copies = int(p.number("frequency", i))
		}
		if c.has(precisions) {
			o.precision = p.number("precision", i)
		}
		if c.has(offset) {
			o.offset = p.number("o", i)
		}
		if c.has(decay) {
			o.decay = math.Exp2(-(newest - o.step) * gridStep / gridHalfLife)
		}
		p.observations = append(p.observations, slices.Repeat([]observation{o}, copies)...)
	}
	p.setPenalties(len(columns))
	return p
}

func (p problem) number(name string, row int) float64 { return Column(p.rows, name).Numbers[row] }

// each returns a value for each observation.
func (p problem) each(value func(observation) float64) []float64 {
	return Generate(len(p.observations), func(i int) float64 { return value(p.observations[i]) })
}

// listed returns the range of the coefficients that a summary lists.
func (p problem) listed() (first, end int) {
	if p.has(absorbed) {
		return 1, len(p.names)
	}
	return 0, len(p.names)
}

func (p *problem) makeColumns() [][]float64 {
	p.names = []string{"(Intercept)", "x", "z", "v"}
	if p.has(subModel) {
		p.names = []string{"(Intercept)", "x", "v"}
	}
	columns := [][]float64{slices.Repeat([]float64{1}, RowCount(p.rows))}
	for _, name := range p.names[1:] {
		columns = append(columns, Column(p.rows, name).Numbers)
	}
	p.names = append(p.names, "g[b]", "g[c]")
	for _, factor := range append([]string{"g"}, p.effects()...) {
		for _, level := range p.levels(factor)[1:] {
			dummy := make([]float64, RowCount(p.rows))
			for i, value := range Column(p.rows, factor).Strings {
				if value == level {
					dummy[i] = 1
				}
			}
			columns = append(columns, dummy)
		}
	}
	return columns
}

func (p problem) levels(factor string) []string {
	return slices.Compact(slices.Sorted(slices.Values(Column(p.rows, factor).Strings)))
}

// setPenalties penalises the slopes. The lasso's objective is multiplied by 2n.
func (p *problem) setPenalties(columns int) {
	weights := p.each(func(o observation) float64 { return o.decay * o.precision })
	n := floats.Sum(weights)
	var squares, sizes float64
	switch p.cell & penalised {
	case ridge:
		squares = gridRidge
	case lasso:
		sizes = 2 * n * p.lassoPenalty()
	case elasticNet:
		squares, sizes = n*p.lassoPenalty()*(1-gridL1Ratio), 2*n*p.lassoPenalty()*gridL1Ratio
	}
	p.ridge, p.lasso = make([]float64, columns), make([]float64, columns)
	for j := 1; j < len(p.names); j++ {
		unit := 1.0
		if p.has(standardized) {
			unit = p.spread(j, weights)
		}
		p.ridge[j], p.lasso[j] = squares*unit*unit, sizes*unit
	}
}

// spread is a column's standard deviation within the effects: the root mean
// square of what the intercept and the dummies leave of it.
func (p problem) spread(j int, weights []float64) float64 {
	unpenalised := Generate(len(weights), func(i int) observation {
		x := p.observations[i].x
		return observation{x: slices.Concat(x[:1], x[len(p.names):]), y: x[j]}
	})
	products := Generate(len(weights), func(i int) float64 { return weights[i] * unpenalised[i].y })
	beta := solveSymmetric(gram(unpenalised, weights), weightedSum(unpenalised, products))
	squares := Generate(len(weights), func(i int) float64 { return square(unpenalised[i].y - unpenalised[i].eta(beta)) })
	return math.Sqrt(stat.Mean(squares, weights))
}

// gram returns Σ weight·xx′.
func gram(observations []observation, weights []float64) *mat.Dense {
	columns := len(observations[0].x)
	total := mat.NewDense(columns, columns, nil)
	for i, o := range observations {
		for j, x := range o.x {
			if x != 0 {
				floats.AddScaled(total.RawRowView(j), weights[i]*x, o.x)
			}
		}
	}
	return total
}

// weightedSum returns Σ weight·x.
func weightedSum(observations []observation, weights []float64) []float64 {
	total := make([]float64, len(observations[0].x))
	for i, o := range observations {
		floats.AddScaled(total, weights[i], o.x)
	}
	return total
}

func square(x float64) float64 { return x * x }
