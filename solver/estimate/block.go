package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// Block is a run of a frame's rows in the columns of a coding's Gram matrix, for
// passes that take whole columns at a time. A factor of many levels costs one
// column. It lasts as long as the frame and the arena that it was made in.
type Block struct {
	Rows    int
	entries []blockColumn // by their first column
}

// blockColumn gives each row a value in one column, or in one of several.
type blockColumn struct {
	values  []float64 // nil means 1
	lows    []float64 // in an exact block, what rounding took from the values; nil means 0
	shift   float64   // is taken off the values
	column  int
	offsets []int32 // by row, from column; negative for none; nil means 0
}

func (e *blockColumn) value(row int) float64 {
	if e.values == nil {
		return 1
	}
	return e.values[row] - e.shift
}

func (e *blockColumn) exactValue(row int) dd.Float {
	switch {
	case e.values == nil:
		return dd.New(1)
	case e.lows == nil:
		return dd.Sum(e.values[row], -e.shift)
	}
	return dd.Float{Hi: e.values[row], Lo: e.lows[row]}
}

// dense returns the values, whichever columns they are in.
func (e *blockColumn) dense() kernel.Column { return kernel.Column{Values: e.values, Shift: e.shift} }

// DenseBlock returns the block that has the given columns, from first on.
func DenseBlock(first int, columns [][]float64) Block {
	b := Block{Rows: len(columns[0]), entries: make([]blockColumn, len(columns))}
	for j, values := range columns {
		b.entries[j] = blockColumn{values: values, column: first + j}
	}
	return b
}

// blockMaker evaluates one run.
type blockMaker struct {
	*Coding
	frame   *design.Frame
	run     design.Run
	scratch *arena.Arena
	exact   bool // it keeps what rounding takes from powers and products
	Block
	unseen UnseenLevels
	listed []int32 // see listedColumns
}

// Block evaluates rows that are among those which the coding was made for. Its response is 0.
func (c *Coding) Block(f *design.Frame, r design.Run, scratch *arena.Arena) Block {
	b := blockMaker{Coding: c, frame: f, run: r, scratch: scratch}
	b.addColumns()
	b.addTerms(c.Model.Instruments, len(c.Columns)+1)
	return b.Block
}

// exactBlock evaluates any rows, in the columns that have coefficients.
func (c *Coding) exactBlock(f *design.Frame, r design.Run, scratch *arena.Arena) blockMaker {
	b := blockMaker{Coding: c, frame: f, run: r, scratch: scratch, exact: true}
	b.addColumns()
	return b
}

func (b *blockMaker) addColumns() {
	b.Block = Block{Rows: b.run.To - b.run.From, entries: make([]blockColumn, 0, len(b.Model.Terms)+1)}
	if b.FirstSlope() == 1 {
		b.entries = append(b.entries, blockColumn{})
	}
	b.listed = b.listedColumns()
	b.entries = append(b.entries, b.listedEntries()...)
	b.addTerms(b.Model.Terms, b.FirstSlope())
}

// addTerms adds the entries of terms whose columns start at the given one.
func (b *blockMaker) addTerms(terms []design.ModelTerm, column int) {
	for _, t := range terms {
		if b.omits(&t) {
			column += b.termWidth(&t)
			continue
		}
		if b.takesListed(&t, column) {
			column++
			continue
		}
		column += b.addProducts(t.Members, column, b.entriesOf)
	}
}

// addProducts adds those of the entries of a term's members, from its first column on. It returns the term's width.
func (b *blockMaker) addProducts(members []design.Member, first int, entriesOf func(m design.Member, stride int) []blockColumn) (width int) {
	var products []blockColumn
	width = 1
	for i, m := range members {
		entries := entriesOf(m, max(width, 1)) // a term may have no columns, but still has its unseen levels
		if i > 0 {
			entries = b.multiply(products, entries)
		}
		products = entries
		_, count := b.bounds(m)
		width *= count
	}
	for _, e := range products {
		e.column += first
		b.entries = append(b.entries, e)
	}
	return width
}

// The indicators of so few levels are quicker as columns, on the vector kernel.
const fewLevels = 6

// BlockColumns counts the columns that a block holds.
func (c *Coding) BlockColumns() (columns int) {
	for _, t := range slices.Concat(c.Model.Terms, c.Model.Instruments) {
		entries := 1
		for _, m := range t.Members {
			if _, count := c.bounds(m); count <= fewLevels || c.Design.Variables[m.Variable].Role != design.Factor {
				entries *= count
			}
		}
		columns += entries
	}
	return columns
}

// entriesOf returns those of one variable, whose columns are stride apart.
func (b *blockMaker) entriesOf(m design.Member, stride int) []blockColumn {
	v, role := m.Variable, b.Design.Variables[m.Variable].Role
	_, count := b.bounds(m)
	var entries []blockColumn
	switch role {
	case design.Factor:
		entries = b.levelEntries(m, stride)
	case design.Counts:
		entries = b.countEntries(m, stride)
	default:
		return b.numberEntries(v, count, stride)
	}
	if count <= fewLevels*len(entries) {
		return b.spread(entries, count, stride)
	}
	return entries
}

func (b *blockMaker) numberEntries(v, count, stride int) []blockColumn {
	entries := make([]blockColumn, count)
	if b.Design.Variables[v].Role == design.Expansion {
		for j := range entries {
			entries[j].values = b.run.Slice(b.frame.Values[v][j])
		}
	} else {
		b.fillPowers(entries, v)
	}
	for j := range entries {
		entries[j].column = j * stride
	}
	return entries
}

func (b *blockMaker) fillPowers(entries []blockColumn, v int) {
	x, centre := b.frame.Numbers(v, b.run, b.scratch), b.Centres[v]
	if _, ok := b.scalings[v]; ok {
		entries[0].values = b.ScaledColumn(v, x, b.scratch)
		return
	}
	if shared := centre.Of(""); shared != 0 || centre.IsZero() {
		entries[0].values, entries[0].shift = x, shared
	} else {
		entries[0] = b.newColumn()
		for i := range x {
			entries[0].set(i, dd.Sum(x[i], -centre.At(b.frame, v, b.run.From+i)))
		}
	}
	for j := 1; j < len(entries); j++ {
		entries[j] = b.product(&entries[j-1], &entries[0])
	}
}

func (b *blockMaker) newColumn() blockColumn {
	e := blockColumn{values: b.scratch.Floats(b.Rows)}
	if b.exact {
		e.lows = b.scratch.Floats(b.Rows)
	}
	return e
}

// newSparseColumn returns an entry in which no row has a value yet.
func (b *blockMaker) newSparseColumn() blockColumn {
	return blockColumn{values: b.scratch.Zeros(b.Rows), offsets: slices.Repeat([]int32{-1}, b.Rows)}
}

func (e *blockColumn) set(row int, x dd.Float) {
	e.values[row] = x.Hi
	if e.lows != nil {
		e.lows[row] = x.Lo
	}
}

// multiply returns the product of each of xs with each of ys.
func (b *blockMaker) multiply(xs, ys []blockColumn) (products []blockColumn) {
	for j := range ys {
		for i := range xs {
			products = append(products, b.product(&xs[i], &ys[j]))
		}
	}
	return products
}

func (b *blockMaker) product(x, y *blockColumn) blockColumn {
	p := b.newColumn()
	p.column, p.offsets = x.column+y.column, addOffsets(x.offsets, y.offsets)
	if b.exact {
		for i := range p.values {
			p.set(i, x.exactValue(i).Mul(y.exactValue(i)))
		}
		return p
	}
	for i := range p.values {
		p.values[i] = x.value(i) * y.value(i)
	}
	return p
}

func addOffsets(a, b []int32) []int32 {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	sums := make([]int32, len(a))
	for i := range sums {
		sums[i] = a[i] + b[i]
		if a[i] < 0 || b[i] < 0 {
			sums[i] = -1
		}
	}
	return sums
}
