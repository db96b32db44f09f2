package reml

import (
	"context"
	"math"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/dense"
)

// block is one of them under some variances. With Z its columns, U the border's and V = I + ZΣZ', it
// gives Z'V⁻¹Z, Z'V⁻¹U and what it adds to U'V⁻¹U. Its memory serves one block after another.
type block struct {
	*Problem
	first, size int     // of its columns, among those of all the blocks
	entries     []entry // in its own
	columns     []int32
	factor      matrix // [L' R], where Z'Z = LL' and Z'U = LR
	inverse     matrix // of I + L'ΣL
	solved      matrix // that times the factor
	products    matrix // [Z'V⁻¹Z  Z'V⁻¹U]
}

// load returns the logarithm of V's determinant.
func (b *block) load(index int, parameters []float64) float64 {
	start, end := b.starts[index], b.starts[index+1]
	b.first, b.size = int(start.column), int(end.column-start.column)
	b.columns = b.appendColumns(b.columns[:0], b.touched[start.touched:end.touched])
	b.entries = b.entries[:0]
	at := 0
	for i, k := range b.members {
		levels := int(b.counts[index*len(b.members)+i])
		b.entries = b.terms[k].appendEntries(b.entries, at, levels)
		at += levels * b.terms[k].width
	}
	width := b.size + len(b.columns)
	rank := (end.rows - start.rows) / width
	b.factor = matrix{rank, width, b.rows[start.rows:end.rows]}

	b.inverse.resize(rank, rank)
	b.solved.resize(rank, width)
	for i := range rank {
		spread := b.solved.row(i)[:b.size]
		b.timesCovariance(spread, b.factor.row(i), parameters)
		for j := range i + 1 {
			b.inverse.row(i)[j] = dot(spread, b.factor.row(j))
		}
		b.inverse.row(i)[i]++
	}
	logDet, ok := dense.Invert(context.Background(), b.inverse.data, rank)
	if !ok {
		return math.NaN()
	}
	dense.Multiply(b.solved.data, b.inverse.data, b.factor.data, rank, rank, width)
	return logDet
}

// timesCovariance sets dst to Σx.
func (b *block) timesCovariance(dst, x, parameters []float64) {
	clear(dst)
	for _, e := range b.entries {
		e.addTimes(dst, parameters[e.parameter], x)
	}
}

// addTimes adds to dst the product with x of the matrix that has a value at the entry.
func (e entry) addTimes(dst []float64, value float64, x []float64) {
	dst[e.i] += value * x[e.j]
	if e.i != e.j {
		dst[e.j] += value * x[e.i]
	}
}

// findProducts follows load.
func (b *block) findProducts() {
	b.products.resize(b.size, b.factor.columns)
	clear(b.products.data)
	for r := range b.factor.rows {
		solved := b.solved.row(r)
		for i, x := range b.factor.row(r)[:b.size] {
			addScaled(b.products.row(i), x, solved)
		}
	}
}

// crossed returns a row of Z'V⁻¹U.
func (b *block) crossed(i int) []float64 { return b.products.row(i)[b.size:] }

// findScores sets dst to Z'V⁻¹ times a combination of the border's columns and the response.
func (b *block) findScores(dst, combination []float64) {
	for i := range dst {
		total := 0.0
		for a, x := range b.crossed(i) {
			total += x * combination[b.columns[a]]
		}
		dst[i] = total
	}
}

// addOuter adds xy' to the lower triangle of a matrix of the border, in some of its columns.
func addOuter(dst matrix, columns []int32, x, y []float64) {
	y = y[:len(columns)]
	for a, column := range columns {
		row, scale := dst.row(int(column)), x[a]
		for c, other := range columns[:a+1] {
			row[other] += scale * y[c]
		}
	}
}

// sweep visits the blocks, and returns the totals of each goroutine that it took.
func sweep[T any](ctx context.Context, p *Problem, start func() T, visit func(totals T, b *block, index int)) ([]T, error) {
	const leastValues, mostColumns = 1 << 13, 256 // each has its own matrices of the border
	workers := min(cores.Count(), 1+len(p.rows)/leastValues)
	if p.border > mostColumns {
		workers = 1
	}
	totals := make([]T, workers)
	cores.Together(workers, func(worker int) {
		totals[worker] = start()
		b := &block{Problem: p}
		for index := worker * p.count() / workers; index < (worker+1)*p.count()/workers; index++ {
			if index%256 == 0 && ctx.Err() != nil {
				return
			}
			visit(totals[worker], b, index)
		}
	})
	return totals, ctx.Err()
}
