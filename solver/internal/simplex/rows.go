package simplex

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/vec"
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

	dense   int
	blocks  [][]kernel.Wide // the dense columns, blockRows at a time
	workers int
}

// So many rows of each column stay in the cache while they are worked on.
const blockRows = 512

// Entry is a row's value in a sparse column.
type Entry struct {
	Column int
	Value  float64
}

// NewProgram returns one that has so many columns of each kind, and no rows yet. It is solved on so many goroutines.
func NewProgram(tau float64, sparse, dense, workers int) *Program {
	return &Program{Gradient: make([]float64, sparse+dense), tau: tau, sparse: sparse, dense: dense, workers: workers}
}

// Add adds rows of positive weight. It takes the entries of each if there are sparse columns, and normalised dense columns.
func (p *Program) Add(entries [][]Entry, dense []kernel.Wide, y, weights []float64) {
	for _, row := range entries {
		p.addEntries(row)
	}
	for from := 0; from < len(y); {
		block, to := p.lastBlock(), min(len(y), from+blockRows-p.Rows()%blockRows)
		for k, column := range dense {
			block[k].High, block[k].Low = append(block[k].High, column.High[from:to]...), append(block[k].Low, column.Low[from:to]...)
		}
		p.y, p.weights, from = append(p.y, y[from:to]...), append(p.weights, weights[from:to]...), to
	}
}

// AddRow adds one.
func (p *Program) AddRow(entries []Entry, dense []dd.Float, y, weight float64) {
	p.addEntries(entries)
	block := p.lastBlock()
	for k := range block {
		block[k].High, block[k].Low = append(block[k].High, dense[k].Hi), append(block[k].Low, dense[k].Lo)
	}
	p.y, p.weights = append(p.y, y), append(p.weights, weight)
}

func (p *Program) addEntries(row []Entry) {
	if p.sparse > 0 {
		p.entries = append(p.entries, row...)
		p.ends = append(p.ends, len(p.entries))
	}
}

// lastBlock returns the one that the next row goes in. The first grows with its rows, as many programs are small.
func (p *Program) lastBlock() []kernel.Wide {
	if p.Rows() == len(p.blocks)*blockRows {
		room := min(p.Rows(), blockRows)
		block, values := make([]kernel.Wide, p.dense), make([]float64, 2*p.dense*room)
		for k := range block {
			block[k] = kernel.Wide{High: values[k*room:][:0:room], Low: values[(p.dense+k)*room:][:0:room]}
		}
		p.blocks = append(p.blocks, block)
	}
	return p.blocks[len(p.blocks)-1]
}

// part returns the program of some rows in doubles, without their responses or a Gradient.
func (p *Program) part(rows []int) *Program {
	part := NewProgram(p.tau, p.sparse, p.dense, p.workers)
	part.weights, part.blocks = vec.Take(p.weights, rows), make([][]kernel.Wide, (len(rows)+blockRows-1)/blockRows)
	for _, i := range rows {
		part.addEntries(p.entriesOf(i))
	}
	part.eachBlock(func(_, from, to int, _ []kernel.Wide) {
		block, values := make([]kernel.Wide, p.dense), make([]float64, p.dense*(to-from))
		for k := range block {
			column := values[k*(to-from):][:to-from]
			for at, i := range rows[from:to] {
				column[at] = p.blocks[uint(i)/blockRows][k].High[uint(i)%blockRows]
			}
			block[k].High = column
		}
		part.blocks[from/blockRows] = block
	})
	return part
}

// shares returns how many goroutines the rows repay.
func (p *Program) shares() int {
	const valuesEach = 1 << 16
	return max(1, min(p.workers, len(p.blocks), p.Rows()*(p.dense+8)/valuesEach))
}

// eachBlock visits the rows [from, to) of each, on a goroutine for each share.
func (p *Program) eachBlock(visit func(share, from, to int, columns []kernel.Wide)) {
	shares := p.shares()
	cores.Together(shares, func(share int) {
		for b := share; b < len(p.blocks); b += shares {
			visit(share, b*blockRows, min((b+1)*blockRows, p.Rows()), p.blocks[b])
		}
	})
}

// Rows returns their number.
func (p *Program) Rows() int { return len(p.weights) }

// Weights returns the rows', not a copy.
func (p *Program) Weights() []float64 { return p.weights }

// Bytes estimates the memory that solving takes for the rows.
func (p *Program) Bytes() int64 {
	rows, dense, columns := int64(p.Rows()), int64(p.dense), int64(len(p.Gradient))
	sparse := 16*int64(cap(p.entries)) + 8*int64(cap(p.ends))
	bytes := 16*int64(cap(p.y)) + 8*rows*(2*dense+9) + sparse
	if p.repaysInterior() { // it has more for each row, and copies up to half of them
		bytes += 8*rows*(dense/2+10) + sparse/2 + 8*int64(p.shares())*dense*(dense+blockRows) + 4*columns*columns
	}
	return bytes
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
	for k, column := range p.blocks[row/blockRows] {
		x[k] = column.At(row % blockRows)
	}
	return x
}

// sparseFit returns the product of a row's entries with b.
func (p *Program) sparseFit(row int, b []dd.Float) (value dd.Float) {
	for _, e := range p.entriesOf(row) {
		value = value.Add(b[e.Column].Scale(e.Value))
	}
	return value
}

// residualsAt returns the rows', each good to its own last digit however large the fit.
func (p *Program) residualsAt(b []dd.Float) []float64 {
	residuals := slices.Clone(p.y)
	p.eachBlock(func(_, from, to int, columns []kernel.Wide) {
		left := kernel.Wide{High: residuals[from:to], Low: make([]float64, to-from)}
		for k, column := range columns {
			left.AddScaled(b[p.sparse+k].Neg(), column)
		}
		for i := from; i < to && p.sparse > 0; i++ {
			left.Add(i-from, p.sparseFit(i, b).Neg())
		}
		floats.Add(left.High, left.Low)
	})
	return residuals
}

// sparseDot returns the product of a row's entries with b.
func (p *Program) sparseDot(row int, b []float64) (product float64) {
	for _, e := range p.entriesOf(row) {
		product += e.Value * b[e.Column]
	}
	return product
}

// addTimes adds scale·Xb to dst.
func (p *Program) addTimes(dst []float64, scale float64, b []float64) {
	p.eachBlock(func(_, from, to int, _ []kernel.Wide) { p.addBlockTimes(dst, scale, b, from, to) })
}

func (p *Program) addBlockTimes(dst []float64, scale float64, b []float64, from, to int) {
	for k, column := range p.blocks[from/blockRows] {
		kernel.Column{Values: column.High}.AddTo(dst[from:to], scale*b[p.sparse+k])
	}
	for i := from; i < to && p.sparse > 0; i++ {
		dst[i] += scale * p.sparseDot(i, b)
	}
}

// addRow adds a multiple of one row to dst.
func (p *Program) addRow(dst []float64, multiple float64, row int) {
	for _, e := range p.entriesOf(row) {
		dst[e.Column] += multiple * e.Value
	}
	for k, column := range p.blocks[row/blockRows] {
		dst[p.sparse+k] += multiple * column.High[row%blockRows]
	}
}

// addRows adds a multiple of each row to dst. Unless it is nil, prepare sets the multiples of each block first.
func (p *Program) addRows(dst, multiples []float64, prepare func(share, from, to int)) {
	totals := make([]float64, p.shares()*len(dst))
	p.eachBlock(func(share, from, to int, columns []kernel.Wide) {
		if prepare != nil {
			prepare(share, from, to)
		}
		total := totals[share*len(dst):]
		for i := from; i < to && p.sparse > 0; i++ {
			for _, e := range p.entriesOf(i) {
				total[e.Column] += multiples[i] * e.Value
			}
		}
		for k, column := range columns {
			total[p.sparse+k] += kernel.Column{Values: column.High}.Dot(multiples[from:to])
		}
	})
	for ; len(totals) > 0; totals = totals[len(dst):] {
		floats.Add(dst, totals[:len(dst)])
	}
}

func (p *Program) norms() []float64 {
	norms := make([]float64, p.Rows())
	p.eachBlock(func(_, from, to int, columns []kernel.Wide) {
		squares := norms[from:to]
		for _, column := range columns {
			for i, x := range column.High[:len(squares)] {
				squares[i] += x * x
			}
		}
		for i := range squares {
			for _, e := range p.entriesOf(from + i) {
				squares[i] += e.Value * e.Value
			}
			squares[i] = math.Sqrt(squares[i])
		}
	})
	return norms
}
