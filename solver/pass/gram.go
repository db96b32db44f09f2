package pass

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// Gram wants the Gram matrix of the linearised rows. Its totals are *Products.
type Gram struct{}

// Products is a Gram matrix, and what its rows count for.
type Products struct {
	Gram     linalg.Symmetric
	Weight   dd.Float // the working weights'
	Deviance dd.Float
}

// TriangleBytes is the size of a Gram matrix of so many columns.
func TriangleBytes(columns int) int64 { return 8*int64(columns)*int64(columns+1) + 64 }

// Bytes implements Want.
func (Gram) Bytes(p *Pass) int64 { return TriangleBytes(p.Coding.Width()) }

// Start implements Want.
func (Gram) Start(p *Pass) Totals { return &Products{Gram: linalg.NewSymmetric(p.Coding.Width())} }

// AddRows implements Totals.
func (p *Products) AddRows(b *Block) {
	columns, working := b.Linearised()
	weight := float64(b.Len())
	if working.Weights != nil {
		weight = floats.Sum(working.Weights)
	}
	columns.AddProducts(p.Gram, b.roots(working.Weights), b.Workspace)
	p.Weight, p.Deviance = p.Weight.Add(dd.New(weight)), addFinite(p.Deviance, dd.New(working.Deviance))
}

// Add implements Totals.
func (p *Products) Add(other Totals) {
	o := other.(*Products)
	linalg.AddScaled(p.Gram.Data, dd.New(1), o.Gram.Data)
	p.Weight, p.Deviance = p.Weight.Add(o.Weight), addFinite(p.Deviance, o.Deviance)
}

// addFinite keeps an infinite total from turning to NaN.
func addFinite(a, b dd.Float) dd.Float {
	if math.IsInf(a.Hi+b.Hi, 0) {
		return dd.New(a.Hi + b.Hi)
	}
	return a.Add(b)
}

// Score wants only the response's row of that matrix, to a double's precision. Its totals are *ResponseProducts.
type Score struct{}

// ResponseProducts are those of the working residuals with each column.
type ResponseProducts struct {
	Products []dd.Float
	Deviance float64
}

// Bytes implements Want.
func (Score) Bytes(p *Pass) int64 { return 16 * int64(p.Coding.Width()) }

// Start implements Want.
func (Score) Start(p *Pass) Totals {
	return &ResponseProducts{Products: make([]dd.Float, p.Coding.Width())}
}

// AddRows implements Totals.
func (r *ResponseProducts) AddRows(b *Block) {
	columns, working := b.Linearised()
	products := b.Scratch.Floats(len(r.Products))
	clear(products)
	columns.AddRows(products, b.product(working.Weights, working.Residuals))
	r.Add(&ResponseProducts{Products: linalg.Widened(products), Deviance: working.Deviance})
}

// Add implements Totals.
func (r *ResponseProducts) Add(other Totals) {
	o := other.(*ResponseProducts)
	linalg.AddScaled(r.Products, dd.New(1), o.Products)
	r.Deviance += o.Deviance
}

// Count wants to know which rows a pass selects. Its totals are *Counts.
type Count struct {
	// Kept, unless nil, is set for each cell that has one.
	Kept []bool
}

// Counts are those of the selected rows.
type Counts struct {
	Count
	// Rows are as the source holds them, and Total has each as often as it repeats.
	Rows, Total int64
	// Observations counts frequencies, under the first two powers of the decay.
	Observations [2]float64
}

// N is R's n or, under decay, what the decayed rows are worth.
func (c *Counts) N() float64 {
	if c.Rows == 0 {
		return 0
	}
	return c.Observations[0] * (c.Observations[0] / c.Observations[1])
}

// Bytes implements Want.
func (Count) Bytes(*Pass) int64 { return 0 }

// Start implements Want.
func (c Count) Start(*Pass) Totals { return &Counts{Count: c} }

// AddRows implements Totals.
func (c *Counts) AddRows(b *Block) {
	for i := range b.Len() {
		if b.Weight(i) == 0 {
			continue
		}
		c.Rows++
		c.Total += b.count(i)
		c.Observations[0] += b.Frequency(i) * b.Decay(i)
		c.Observations[1] += b.Frequency(i) * b.Decay(i) * b.Decay(i)
		if c.Kept != nil {
			c.Kept[b.Cell(i)] = true
		}
	}
}

// Add implements Totals.
func (c *Counts) Add(other Totals) {
	o := other.(*Counts)
	c.Rows, c.Total = c.Rows+o.Rows, c.Total+o.Total
	floats.Add(c.Observations[:], o.Observations[:])
}

// NeedsCells implements ByCell.
func (c Count) NeedsCells() bool { return c.Kept != nil }

// Narrow implements Narrower.
func (c Count) Narrow(s *Share) Want { return Count{Kept: OfCells(s, c.Kept)} }

// AddShare implements Widener.
func (c *Counts) AddShare(own Totals, s *Share) {
	c.Add(own)
	for i, kept := range own.(*Counts).Kept {
		if kept {
			c.Kept[s.Cells[i]] = true
		}
	}
}
