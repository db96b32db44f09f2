package reml

import (
	"context"
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
)

// blocks holds them all in a few arrays, since there may be millions.
type blocks struct {
	members []int // the terms in the blocks, in the order of their columns
	// starts has one more than there are blocks.
	starts []blockStart
	counts []int32 // for each block, the levels of each member
	// touched has, for each block, the border's levels' columns that share rows with it.
	touched []int32
	// rows has those of each block's Cholesky factor, without a penalty: in its own
	// columns, and then in the directions, the touched columns and the response.
	rows []float64
}

type blockStart struct {
	column, touched int32
	rows            int
}

func (b *blocks) count() int { return max(len(b.starts)-1, 0) }

// eliminator takes the blocks out in double-double, once. A penalty then only adds some of
// each back, so nothing cancels in the search, however much of the response the levels explain.
type eliminator struct {
	*Problem
	sums   *Sums
	gramOf func(cell int) linalg.Symmetric
	gram   linalg.Symmetric // of the border and the response

	// The current block.
	size     int
	columns  []int32 // of the border, as in rows
	placeOf  []int32 // among those, of a column that it touches
	products []dd.Float
	row      []dd.Float
}

func (p *Problem) eliminate(ctx context.Context, m Model, a arrangement) error {
	e := &eliminator{Problem: p, sums: m.Sums, gramOf: m.Sums.grams(), gram: linalg.NewSymmetric(p.border + 1)}
	e.placeOf, e.row = make([]int32, p.border+1), make([]dd.Float, m.Gram.N)
	e.sumDirections(m.Gram)
	e.sumBorderLevels()
	if p.random > 0 {
		if err := e.eliminateBlocks(ctx, a); err != nil {
			return err
		}
	}
	p.within = zeros(e.gram.N, e.gram.N)
	for i := range e.gram.N {
		for j, x := range e.gram.Row(i) {
			p.within.row(i)[j] = x.Hi
		}
	}
	return nil
}

// sumDirections knows that the free ones are orthogonal to all others.
func (e *eliminator) sumDirections(gram linalg.Symmetric) {
	for j := range e.free {
		e.gram.Set(j, j, dd.New(1))
	}
	ofResponse := gram.Times(e.response)
	e.gram.Set(e.border, e.border, linalg.Dot(e.response, ofResponse))
	for i := e.free; i < len(e.directions); i++ {
		e.gram.Set(i, e.border, linalg.Dot(e.directions[i], ofResponse))
		products := gram.Times(e.directions[i])
		for j := e.free; j <= i; j++ {
			e.gram.Set(i, j, linalg.Dot(e.directions[j], products))
		}
	}
}

func (e *eliminator) sumBorderLevels() {
	if len(e.members) == e.random {
		return
	}
	products := make([]dd.Float, len(e.directions)+1)
	for k, t := range e.terms[:e.random] {
		if t.inBlocks {
			continue
		}
		for at := range t.columns() {
			row := e.gram.Row(t.first + at)
			e.gram.Set(t.first+at, e.border, e.levelProducts(products, k, at/t.width, at%t.width))
			copy(row, products[:len(e.directions)])
		}
	}
	for cell := range e.sums.cells() {
		e.eachProduct(cell, false, func(i, j int, _ bool, product dd.Float) {
			if j <= i {
				e.gram.Set(i, j, e.gram.At(i, j).Add(product))
			}
		})
	}
}

// levelProducts sets those of one column of a level with the directions, and returns that with the response.
func (e *eliminator) levelProducts(dst []dd.Float, k, level, column int) dd.Float {
	sums := &e.sums.Terms[k]
	clear(e.row)
	for i, multiple := range e.terms[k].basis[column] {
		linalg.AddScaled(e.row, multiple, sums.Products[(level*sums.Width+i)*len(e.row):][:len(e.row)])
	}
	for j, direction := range e.directions {
		dst[j] = linalg.Dot(direction, e.row)
	}
	return linalg.Dot(e.response, e.row)
}

// eachProduct visits those of a cell's columns in the blocks with all its columns, or else
// those of its columns in the border with each other. It says whether the second is in the blocks.
func (e *eliminator) eachProduct(cell int, ofBlocks bool, visit func(i, j int, inBlocks bool, product dd.Float)) {
	gram := e.gramOf(cell)
	for k := range e.random {
		for l := range e.random {
			t, u := &e.terms[k], &e.terms[l]
			if t.inBlocks != ofBlocks || u.inBlocks && !ofBlocks {
				continue
			}
			first, second := t.column(int(e.sums.Terms[k].Cells[cell])), u.column(int(e.sums.Terms[l].Cells[cell]))
			for i, x := range t.basis {
				for j, y := range u.basis {
					visit(first+i, second+j, u.inBlocks, bilinear(gram, t.summed, x, u.summed, y))
				}
			}
		}
	}
}

// column returns the first of a level: in the border, or among those of all the blocks.
func (t *term) column(level int) int {
	if t.inBlocks {
		return int(t.places[level])
	}
	return t.first + level*t.width
}

// bilinear returns the product of two combinations of the columns from i on and from j on.
func bilinear(gram linalg.Symmetric, i int, x []dd.Float, j int, y []dd.Float) (total dd.Float) {
	for a := range x {
		var inner dd.Float
		for b := range y {
			inner = inner.Add(gram.At(i+a, j+b).Mul(y[b]))
		}
		total = total.Add(inner.Mul(x[a]))
	}
	return total
}

func (e *eliminator) eliminateBlocks(ctx context.Context, a arrangement) error {
	columns := 0
	for _, k := range e.members {
		e.terms[k].places = slices.Repeat([]int32{-1}, e.terms[k].levels)
		columns += e.terms[k].columns()
	}
	count := a.blocks
	e.starts, e.counts = make([]blockStart, 1, count+1), make([]int32, 0, count*len(e.members))
	e.rows = make([]float64, 0, columns*(columns/count+len(e.directions)+1))
	cells, ends := a.sortCells()
	for block := range count {
		if block%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		own, first := cells[ends[block]:ends[block+1]], int(e.starts[block].column)
		e.layOut(own, first)
		e.sumBlock(own, first)
		e.factorBlock()
		e.starts = append(e.starts, blockStart{int32(first + e.size), int32(len(e.touched)), len(e.rows)})
	}
	return nil
}

// layOut places the levels of a block's cells, and finds the columns that it touches.
func (e *eliminator) layOut(cells []int32, first int) {
	e.size = 0
	for _, k := range e.members {
		t, count := &e.terms[k], int32(0)
		for _, cell := range cells {
			if level := e.sums.Terms[k].Cells[cell]; t.places[level] < 0 {
				t.places[level] = int32(first + e.size)
				e.size += t.width
				count++
			}
		}
		e.counts = append(e.counts, count)
	}
	from := len(e.touched)
	for k := range e.random {
		t := &e.terms[k]
		if t.inBlocks {
			continue
		}
		for _, cell := range cells {
			start := t.column(int(e.sums.Terms[k].Cells[cell]))
			for i := range t.width {
				e.touched = append(e.touched, int32(start+i))
			}
		}
	}
	slices.Sort(e.touched[from:])
	e.touched = e.touched[:from+len(slices.Compact(e.touched[from:]))]
	e.columns = e.appendColumns(e.columns[:0], e.touched[from:])
	for place, column := range e.columns {
		e.placeOf[column] = int32(place)
	}
}

// appendColumns lists those of the border that a block's rows have.
func (p *Problem) appendColumns(columns, touched []int32) []int32 {
	for j := range p.directions {
		columns = append(columns, int32(j))
	}
	return append(append(columns, touched...), int32(p.border))
}

func (e *eliminator) sumBlock(cells []int32, first int) {
	width := e.size + len(e.columns)
	e.products = append(e.products[:0], make([]dd.Float, e.size*width)...)
	for _, k := range e.members {
		t, next := &e.terms[k], 0
		for _, cell := range cells {
			level := int(e.sums.Terms[k].Cells[cell])
			at := t.column(level) - first
			if at < next { // an earlier cell had it
				continue
			}
			for i := range t.width {
				row := e.products[(at+i)*width:][:width]
				row[width-1] = e.levelProducts(row[e.size:], k, level, i)
			}
			next = at + t.width
		}
	}
	for _, cell := range cells {
		e.eachProduct(int(cell), true, func(i, j int, inBlocks bool, product dd.Float) {
			if inBlocks {
				j -= first
			} else {
				j = e.size + int(e.placeOf[j])
			}
			total := &e.products[(i-first)*width+j]
			*total = total.Add(product)
		})
	}
}

// factorBlock passes over a column that the earlier ones explain, as a level's rows always do its parent's.
func (e *eliminator) factorBlock() {
	const negligible = 1e-22
	width := e.size + len(e.columns)
	largest := 0.0
	for j := range e.size {
		largest = max(largest, e.products[j*width+j].Hi)
	}
	for j := range e.size {
		row := e.products[j*width:][:width]
		if !(row[j].Hi > negligible*largest) {
			continue
		}
		scale := dd.New(1).Div(row[j].Sqrt())
		clear(row[:j])
		for i := range row {
			row[i] = row[i].Mul(scale)
			e.rows = append(e.rows, row[i].Hi)
		}
		for i := j + 1; i < e.size; i++ {
			linalg.AddScaled(e.products[i*width+i:][:width-i], row[i].Neg(), row[i:])
		}
		e.takeFromBorder(row[e.size:])
	}
}

// takeFromBorder subtracts a row's products.
func (e *eliminator) takeFromBorder(row []dd.Float) {
	for a, column := range e.columns {
		dst, scale, directions := e.gram.Row(int(column)), row[a].Neg(), min(a+1, len(e.directions))
		linalg.AddScaled(dst, scale, row[:directions])
		for b := directions; b <= a; b++ {
			dst[e.columns[b]] = dst[e.columns[b]].Add(scale.Mul(row[b]))
		}
	}
}
