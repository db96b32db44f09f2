package simplex

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// Program minimises Σ weight·ρ(y − x'b) − Gradient'b, where ρ(r) is τr above 0
// and (τ − 1)r below. Its columns should be about orthonormal. The first of
// them may be sparse, and then a row lists those in which it is not 0.
type Program struct {
	Gradient []float64

	tau        float64
	y, weights []float64

	sparse  int // columns
	entries []Entry
	ends    []int // of each row's entries, if there are sparse columns

	columns [][]float64 // the dense ones
	lows    [][]float64 // what rounding took from them
}

// Entry is a row's value in a sparse column.
type Entry struct {
	Column int
	Value  float64
}

// NewProgram returns one that has so many columns of each kind, and no rows yet.
func NewProgram(tau float64, sparse, dense int) *Program {
	return &Program{Gradient: make([]float64, sparse+dense), tau: tau, sparse: sparse, columns: make([][]float64, dense), lows: make([][]float64, dense)}
}

// Add adds a row of positive weight.
func (p *Program) Add(entries []Entry, dense []dd.Float, y, weight float64) {
	if p.sparse > 0 {
		p.entries = append(p.entries, entries...)
		p.ends = append(p.ends, len(p.entries))
	}
	for k := range p.columns {
		p.columns[k], p.lows[k] = append(p.columns[k], dense[k].Hi), append(p.lows[k], dense[k].Lo)
	}
	p.y, p.weights = append(p.y, y), append(p.weights, weight)
}

// Rows returns their number.
func (p *Program) Rows() int { return len(p.y) }

// Weights returns the rows', not a copy.
func (p *Program) Weights() []float64 { return p.weights }

// RowBytes estimates the memory that solving takes for a row, besides its entries.
func RowBytes(dense int) int64 { return 8 * int64(2*dense+11) }

// Bytes estimates the memory that solving takes for the rows.
func (p *Program) Bytes() int64 {
	return int64(cap(p.y))*RowBytes(len(p.columns)) + 16*int64(cap(p.entries)) + 8*int64(cap(p.ends))
}

func (p *Program) entriesOf(row int) []Entry {
	switch {
	case p.sparse == 0:
		return nil
	case row == 0:
		return p.entries[:p.ends[0]]
	}
	return p.entries[p.ends[row-1]:p.ends[row]]
}

// denseRow fills x with a row of the dense columns, and returns it.
func (p *Program) denseRow(x []dd.Float, row int) []dd.Float {
	for k, column := range p.columns {
		x[k] = dd.Float{Hi: column[row], Lo: p.lows[k][row]}
	}
	return x
}

// fitted returns a row's value under the coefficients b. x is room for a denseRow.
func (p *Program) fitted(x []dd.Float, row int, b []dd.Float) dd.Float {
	value := kernel.Dot(p.denseRow(x, row), b[p.sparse:])
	for _, e := range p.entriesOf(row) {
		value = value.Add(b[e.Column].Scale(e.Value))
	}
	return value
}

// residualsAt returns the rows', each good to its own last digit however large the fit.
func (p *Program) residualsAt(b []dd.Float) []float64 {
	residuals, x := make([]float64, p.Rows()), make([]dd.Float, len(p.columns))
	for i, y := range p.y {
		residuals[i] = dd.New(y).Sub(p.fitted(x, i, b)).Hi
	}
	return residuals
}

// sparseDot returns the product of a row's entries with b.
func (p *Program) sparseDot(row int, b []float64) (product float64) {
	for _, e := range p.entriesOf(row) {
		product += e.Value * b[e.Column]
	}
	return product
}

// addTimes adds scale·Xb to dst, a stretch at a time so that dst stays in the cache.
func (p *Program) addTimes(dst []float64, scale float64, b []float64) {
	const stretch = 1024
	for from := 0; from < len(dst); from += stretch {
		to := min(from+stretch, len(dst))
		for k, column := range p.columns {
			floats.AddScaled(dst[from:to], scale*b[p.sparse+k], column[from:to])
		}
	}
	for i := range p.ends {
		dst[i] += scale * p.sparseDot(i, b)
	}
}

// addRow adds a multiple of one row to dst.
func (p *Program) addRow(dst []float64, multiple float64, row int) {
	for _, e := range p.entriesOf(row) {
		dst[e.Column] += multiple * e.Value
	}
	for k, column := range p.columns {
		dst[p.sparse+k] += multiple * column[row]
	}
}

// addRows adds a multiple of each row to dst.
func (p *Program) addRows(dst, multiples []float64) {
	for i := range p.ends {
		for _, e := range p.entriesOf(i) {
			dst[e.Column] += multiples[i] * e.Value
		}
	}
	for k, column := range p.columns {
		dst[p.sparse+k] += floats.Dot(multiples, column)
	}
}

func (p *Program) norms() []float64 {
	norms := make([]float64, p.Rows())
	for _, column := range p.columns {
		for i, x := range column {
			norms[i] += x * x
		}
	}
	for i := range norms {
		for _, e := range p.entriesOf(i) {
			norms[i] += e.Value * e.Value
		}
		norms[i] = math.Sqrt(norms[i])
	}
	return norms
}
