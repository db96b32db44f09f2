package estimate

import (
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/arena"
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
	Block
}

// Block evaluates rows that are among those which the coding was made for. Its response is 0.
func (c *Coding) Block(f *design.Frame, r design.Run, scratch *arena.Arena) Block {
	b := blockMaker{c, f, r, scratch, Block{Rows: r.To - r.From, entries: make([]blockColumn, 0, len(c.Model.Terms)+1)}}
	if c.FirstSlope() == 1 {
		b.entries = append(b.entries, blockColumn{})
	}
	b.addTerms(c.Model.Terms, c.FirstSlope())
	b.addTerms(c.Model.Instruments, len(c.Columns)+1)
	return b.Block
}

// addTerms adds the entries of terms whose columns start at the given one.
func (b *blockMaker) addTerms(terms []design.ModelTerm, column int) {
	for _, t := range terms {
		var products []blockColumn
		stride := 1
		for i, m := range t.Members {
			entries := b.entriesOf(m, stride)
			if i > 0 {
				entries = b.multiply(products, entries)
			}
			products = entries
			_, count := b.bounds(m)
			stride *= count
		}
		for _, e := range products {
			e.column += column
			b.entries = append(b.entries, e)
		}
		column += stride
	}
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
	first, count := b.bounds(m)
	if role == design.Factor && count > fewLevels {
		return []blockColumn{{offsets: b.levelOffsets(v, first, stride)}}
	}
	entries := make([]blockColumn, count)
	for j := range entries {
		entries[j].column = j * stride
	}
	switch role {
	case design.Factor:
		b.fillIndicators(entries, v, first)
	case design.Counts:
		b.fillCounts(entries, v)
	case design.Expansion:
		for j := range entries {
			entries[j].values = b.run.Slice(b.frame.Values[v][j])
		}
	default:
		b.fillPowers(entries, v)
	}
	return entries
}

func (b *blockMaker) fillZeros(entries []blockColumn) {
	for j := range entries {
		entries[j].values = b.scratch.Floats(b.Rows)
		clear(entries[j].values)
	}
}

func (b *blockMaker) fillIndicators(entries []blockColumn, v, first int) {
	b.fillZeros(entries)
	for i, j := range b.levelOffsets(v, first, 1) {
		if j >= 0 {
			entries[j].values[i] = 1
		}
	}
}

func (b *blockMaker) fillCounts(entries []blockColumn, v int) {
	b.fillZeros(entries)
	for i := range b.Rows {
		b.Design.Variables[v].Basis.(basis.Text).Count(b.frame.Texts[v].At(b.run.From+i), func(key string) {
			if j, ok := b.levels[v].index[key]; ok {
				entries[j].values[i]++
			}
		})
	}
}

func (b *blockMaker) fillPowers(entries []blockColumn, v int) {
	x, centre := b.run.Slice(b.frame.Values[v][0]), b.Centres[v]
	if _, ok := b.scalings[v]; ok {
		entries[0].values = b.ScaledColumn(v, x, b.scratch)
		return
	}
	if shared := centre.Of(""); len(entries) == 1 && (shared != 0 || centre.IsZero()) {
		entries[0].values, entries[0].shift = x, shared
		return
	}
	entries[0].values = b.scratch.Floats(len(x))
	for i := range x {
		entries[0].values[i] = x[i] - centre.At(b.frame, v, b.run.From+i)
	}
	for j := 1; j < len(entries); j++ {
		entries[j].values = b.scratch.Product(entries[j-1].values, entries[0].values)
	}
}

func (b *blockMaker) levelOffsets(v, first, stride int) []int32 {
	offsetOf := func(key string) int32 {
		place, ok := b.levels[v].index[key]
		if !ok {
			return -1 // the level has decayed away
		}
		return int32((place - first) * stride)
	}
	texts := b.frame.Texts[v]
	offsets := slices.Clone(texts.Codes[b.run.From:b.run.To])
	if len(texts.Levels) > len(offsets) {
		for i, code := range offsets {
			offsets[i] = offsetOf(texts.Levels[code])
		}
		return offsets
	}
	byCode := make([]int32, len(texts.Levels))
	for code, key := range texts.Levels {
		byCode[code] = offsetOf(key)
	}
	for i, code := range offsets {
		offsets[i] = byCode[code]
	}
	return offsets
}

// multiply returns the product of each of xs with each of ys.
func (b *blockMaker) multiply(xs, ys []blockColumn) (products []blockColumn) {
	for _, y := range ys {
		for _, x := range xs {
			p := blockColumn{values: b.scratch.Floats(b.Rows), column: x.column + y.column, offsets: addOffsets(x.offsets, y.offsets)}
			for i := range p.values {
				p.values[i] = x.value(i) * y.value(i)
			}
			products = append(products, p)
		}
	}
	return products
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
