package estimate

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
)

// Block is a run of a frame's rows in a coding's centred columns, for passes
// that take whole columns at a time. A factor costs one column, however many
// levels it has. It lasts until the frame is loaded again.
type Block struct {
	Rows    int
	entries []blockColumn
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

// Block evaluates rows that are among those which the coding was made for.
func (c *Coding) Block(f *design.Frame, r design.Run) Block {
	b := Block{Rows: r.To - r.From, entries: make([]blockColumn, 0, len(c.Model.Terms)+1)}
	column := c.FirstSlope()
	if column == 1 {
		b.entries = append(b.entries, blockColumn{})
	}
	c.addTerms(&b, c.Model.Terms, column, f, r)
	c.addTerms(&b, c.Model.Instruments, len(c.Columns)+1, f, r)
	return b
}

// addTerms adds the entries of terms whose columns start at the given one.
func (c *Coding) addTerms(b *Block, terms []design.ModelTerm, column int, f *design.Frame, r design.Run) {
	for _, t := range terms {
		var products []blockColumn
		stride := 1
		for i, m := range t.Members {
			entries := c.entriesOf(m, stride, f, r)
			if i > 0 {
				entries = multiply(products, entries, f, b.Rows)
			}
			products = entries
			_, count := c.bounds(m)
			stride *= count
		}
		for _, e := range products {
			e.column += column
			b.entries = append(b.entries, e)
		}
		column += stride
	}
}

// entriesOf returns those of one variable, whose columns are stride apart.
func (c *Coding) entriesOf(m design.Member, stride int, f *design.Frame, r design.Run) []blockColumn {
	v := m.Variable
	first, count := c.bounds(m)
	if c.Design.Variables[v].Role == design.Factor {
		return []blockColumn{{offsets: c.levelOffsets(v, first, stride, f.Texts[v], r)}}
	}
	entries := make([]blockColumn, count)
	for j := range entries {
		entries[j].column = j * stride
	}
	switch c.Design.Variables[v].Role {
	case design.Counts:
		for j := range entries {
			entries[j].values = f.Scratch.Floats(r.To - r.From)
			clear(entries[j].values)
		}
		for row := r.From; row < r.To; row++ {
			c.Design.Variables[v].Basis.(basis.Text).Count(f.Texts[v].At(row), func(key string) {
				if j, ok := c.levels[v].index[key]; ok {
					entries[j].values[row-r.From]++
				}
			})
		}
	case design.Expansion:
		for j := range entries {
			entries[j].values = r.Slice(f.Values[v][j])
		}
	default:
		c.fillPowers(entries, v, f, r)
	}
	return entries
}

func (c *Coding) fillPowers(entries []blockColumn, v int, f *design.Frame, r design.Run) {
	x, centre := r.Slice(f.Values[v][0]), c.Centres[v]
	if _, ok := c.scalings[v]; ok {
		entries[0].values = c.ScaledColumn(v, x, f)
		return
	}
	if shared := centre.Of(""); len(entries) == 1 && (shared != 0 || centre.IsZero()) {
		entries[0].values, entries[0].shift = x, shared
		return
	}
	entries[0].values = f.Scratch.Floats(len(x))
	for i := range x {
		entries[0].values[i] = x[i] - centre.At(f, v, r.From+i)
	}
	for j := 1; j < len(entries); j++ {
		entries[j].values = f.Scratch.Product(entries[j-1].values, entries[0].values)
	}
}

func (c *Coding) levelOffsets(v, first, stride int, texts design.Coded, r design.Run) []int32 {
	offsetOf := func(key string) int32 { return int32((c.levels[v].index[key] - first) * stride) }
	offsets := slices.Clone(texts.Codes[r.From:r.To])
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

// multiply returns the product of each of a with each of b.
func multiply(a, b []blockColumn, f *design.Frame, rows int) (products []blockColumn) {
	for _, y := range b {
		for _, x := range a {
			p := blockColumn{values: f.Scratch.Floats(rows), column: x.column + y.column, offsets: addOffsets(x.offsets, y.offsets)}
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

// Times sets dst to each row's product with the coefficients w.
func (b Block) Times(dst, w []float64) {
	clear(dst)
	for _, e := range b.entries {
		switch {
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if offset >= 0 {
					dst[i] += w[e.column+int(offset)] * e.value(i)
				}
			}
		case e.values == nil:
			floats.AddConst(w[e.column], dst)
		case e.shift == 0:
			floats.AddScaled(dst, w[e.column], e.values)
		default:
			scale := w[e.column]
			for i, x := range e.values[:len(dst)] {
				dst[i] += scale * (x - e.shift)
			}
		}
	}
}

// AddRows adds each row, times its multiplier, to dst.
func (b Block) AddRows(dst, multipliers []float64) {
	for _, e := range b.entries {
		switch {
		case e.offsets != nil:
			for i, offset := range e.offsets {
				if offset >= 0 {
					dst[e.column+int(offset)] += multipliers[i] * e.value(i)
				}
			}
		case e.values != nil && e.shift == 0:
			dst[e.column] += floats.Dot(multipliers, e.values)
		default:
			total := 0.0
			for i, m := range multipliers {
				total += m * e.value(i)
			}
			dst[e.column] += total
		}
	}
}

// Row sets dst to one row.
func (b Block) Row(dst []dd.Float, row int) {
	clear(dst)
	for i := range b.entries {
		switch e := &b.entries[i]; {
		case e.offsets == nil:
			dst[e.column].Hi = e.value(row)
		case e.offsets[row] >= 0:
			dst[e.column+int(e.offsets[row])].Hi = e.value(row)
		}
	}
}

// Fill writes rows [from, to) to dst, each the given stride after the last.
func (b Block) Fill(dst []float64, stride, from, to int) {
	clear(dst)
	for k := range b.entries {
		switch e := &b.entries[k]; {
		case e.offsets != nil:
			for i, offset := range e.offsets[from:to] {
				if offset >= 0 {
					dst[i*stride+e.column+int(offset)] = e.value(from + i)
				}
			}
		case e.values == nil:
			for i := range to - from {
				dst[i*stride+e.column] = 1
			}
		default:
			column, shift := dst[e.column:], e.shift
			for i, x := range e.values[from:to] {
				column[i*stride] = x - shift
			}
		}
	}
}
