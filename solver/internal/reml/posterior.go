package reml

import (
	"slices"
	"sort"
	"sync"

	"example.com/gramian/solver/internal/dd"
)

// Posterior is the joint covariance of all the coefficients and effects, over the residual variance.
type Posterior struct {
	*Problem
	values     []float64
	covariance matrix // of the border

	invert    sync.Once
	precision matrix // of the directions
}

// Bytes estimates the memory that it holds.
func (p *Posterior) Bytes() int {
	bytes := 8*(3*len(p.covariance.data)+cap(p.rows)) + 16*len(p.starts) + 4*(len(p.counts)+cap(p.touched))
	for _, t := range p.terms {
		bytes += 4 * len(t.places)
	}
	return bytes
}

// A Combination is a linear function of the coefficients and effects. It serves one goroutine.
type Combination struct {
	*Posterior
	block  block
	loaded int

	weights []float64 // by column of the border
	columns []int32   // those past the directions that may have one
	// pending has the weights on the blocks' columns.
	pending     []weight
	prior       float64
	own, spread []float64
}

type weight struct {
	column int
	value  float64
}

// NewCombination returns one that is 0.
func (p *Posterior) NewCombination() *Combination {
	return &Combination{Posterior: p, block: block{Problem: p.Problem}, loaded: -1, weights: make([]float64, p.border)}
}

// Reset starts again from weights on the directions, or from nil.
func (c *Combination) Reset(directions []float64) {
	for _, column := range c.columns {
		c.weights[column] = 0
	}
	clear(c.weights[copy(c.weights, directions):len(c.directions)])
	c.columns, c.pending, c.prior = c.columns[:0], c.pending[:0], 0
}

// Add adds a level's effects, each times a value. A level that is negative is one that had no rows.
func (c *Combination) Add(k, level int, values []float64) {
	t := &c.terms[k]
	c.own = c.own[:0]
	for _, column := range t.basis {
		var total dd.Float
		for j, x := range column {
			total = total.Add(x.Scale(values[j]))
		}
		c.own = append(c.own, total.Hi)
	}
	if level < 0 {
		for _, e := range t.entries {
			c.prior += e.count() * c.values[e.parameter] * c.own[e.i] * c.own[e.j]
		}
		return
	}
	for i, value := range c.own {
		if column := t.column(level) + i; t.inBlocks {
			c.pending = append(c.pending, weight{column, value})
		} else {
			c.weights[column] += value
			c.columns = append(c.columns, int32(column))
		}
	}
}

// Variance ends the combination, until it is Reset.
func (c *Combination) Variance() float64 {
	variance := c.prior
	for len(c.pending) > 0 {
		variance += c.eliminateBlock()
	}
	for j := range c.directions {
		c.columns = append(c.columns, int32(j))
	}
	slices.Sort(c.columns)
	c.columns = slices.Compact(c.columns)
	for _, i := range c.columns {
		variance += c.weights[i] * c.covarianceWith(int(i))
	}
	return max(variance, 0)
}

// ConditionalVariance is Variance given the coefficients of the directions.
func (c *Combination) ConditionalVariance() float64 {
	variance := c.Variance()
	c.invert.Do(func() { c.precision, _ = c.covariance.leading(len(c.directions)).inverse() })
	c.spread = c.spread[:0]
	for j := range c.directions {
		c.spread = append(c.spread, c.covarianceWith(j))
	}
	for j, x := range c.spread {
		variance -= x * dot(c.spread, c.precision.row(j))
	}
	return max(variance, 0)
}

func (c *Combination) covarianceWith(column int) (total float64) {
	row := c.covariance.row(column)
	for _, j := range c.columns {
		total += row[j] * c.weights[j]
	}
	return total
}

// eliminateBlock moves the first pending block's weights to the border, and returns the variance that it has given that.
func (c *Combination) eliminateBlock() float64 {
	b := &c.block
	if index := sort.Search(c.count(), func(i int) bool { return int(c.starts[i+1].column) > c.pending[0].column }); index != c.loaded {
		b.load(index, c.values)
		c.loaded = index
	}
	c.own = append(c.own[:0], make([]float64, b.size)...)
	c.pending = slices.DeleteFunc(c.pending, func(w weight) bool {
		inside := w.column >= b.first && w.column < b.first+b.size
		if inside {
			c.own[w.column-b.first] += w.value
		}
		return inside
	})
	c.spread = append(c.spread[:0], c.own...)
	b.timesCovariance(c.spread, c.own, c.values)
	variance := dot(c.own, c.spread)
	columns := b.columns[:len(b.columns)-1]
	for r := range b.factor.rows {
		along, solved := dot(c.spread, b.factor.row(r)), b.solved.row(r)
		variance -= along * dot(c.spread, solved)
		for a, column := range columns {
			c.weights[column] -= along * solved[b.size+a]
		}
	}
	c.columns = append(c.columns, columns[len(c.directions):]...)
	return variance
}
