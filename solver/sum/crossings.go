package sum

import (
	"slices"

	"example.com/gramian/solver/cores"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// crossings holds back one sum's products between the cells of sparse layers. For two
// factors those are a table of weights, in which a row finds its place without a search.
// They must be settled before the sum gains a cell, moves a centre or is read.
type crossings struct {
	sum  *Sum
	rows int // summed since they were last settled

	// These are empty until the rows have repaid them.
	members [][]int // by family: its cells
	ranks   []int   // by cell: its place among those
	tables  []crossing
	index   map[[2]int]int // of the tables, by their families
	bytes   int
}

// crossing has a tile for each cell of one family and each of another, by rows.
type crossing struct {
	families [2]int
	products []dd.Float
}

const (
	// Clearing and reading so many of a table's tiles costs as much as one search.
	tilesPerSearch = 16
	// The tables of all the cores take at most this much.
	crossingsBytes = 32 << 20
)

// count notes a run of rows that is about to be added.
func (c *crossings) count(s *Sum, rows int) { c.sum, c.rows = s, c.rows+rows }

// add takes a run's products of two layers. places is scratch, with room for each row.
func (c *crossings) add(x, y sparseLayer, places []int32, roots []float64) {
	table := c.table(x, y)
	if table == nil {
		c.sum.addByRow(x, y, roots)
		return
	}
	tile := len(x.columns) * len(y.columns)
	x.setStarts(func(_, cell int) int { return c.ranks[cell] * tile * len(c.members[y.Family]) })
	y.setStarts(func(_, cell int) int { return c.ranks[cell] * tile })
	lines, tiles, codes := x.starts, y.starts, y.codes[:len(places)]
	for row, code := range x.codes[:len(places)] {
		places[row] = lines[code] + tiles[codes[row]]
	}
	for j, column := range x.columns {
		kernel.Scatter(table[j*len(y.columns):], places, column, y.columns, roots)
	}
}

// table returns that of two layers' families, or nil if it is too large for the rows so far.
func (c *crossings) table(x, y sparseLayer) []dd.Float {
	families := [2]int{x.Family, y.Family}
	if i, ok := c.index[families]; ok {
		return c.tables[i].products
	}
	if c.rows < len(c.sum.cells) {
		return nil
	}
	if c.members == nil {
		c.rankCells()
	}
	tiles := len(c.members[x.Family]) * len(c.members[y.Family])
	size := tiles * len(x.columns) * len(y.columns)
	if tiles > tilesPerSearch*c.rows || c.bytes+productBytes*size > crossingsBytes/cores.Count() {
		return nil
	}
	c.index[families], c.bytes = len(c.tables), c.bytes+productBytes*size
	c.tables = append(c.tables, crossing{families, make([]dd.Float, size)})
	return c.tables[len(c.tables)-1].products
}

func (c *crossings) rankCells() {
	c.members, c.ranks, c.index = make([][]int, len(c.sum.design.Families)), make([]int, len(c.sum.cells)), map[[2]int]int{}
	for i := range c.sum.cells {
		members := &c.members[c.sum.cells[i].family]
		c.ranks[i], *members = len(*members), append(*members, i)
	}
}

// settle adds the tables to their sum.
func (a *accumulator) settle() {
	c, s := &a.crossings, a.crossings.sum
	for _, t := range c.tables {
		before, products := s.Bytes(), t.products
		size := s.design.Families[t.families[0]].Width * s.design.Families[t.families[1]].Width
		for _, i := range c.members[t.families[0]] {
			for _, j := range c.members[t.families[1]] {
				if !allZero(products[:size]) {
					s.addTile(i, j, products[:size], 1)
				}
				products = products[size:]
			}
		}
		a.bytes += int64(s.Bytes() - before)
	}
	*c = crossings{}
}

func allZero(products []dd.Float) bool {
	return !slices.ContainsFunc(products, func(x dd.Float) bool { return x.Hi != 0 })
}

// addByRow adds a run's products of two layers, with a search for each row's tile.
func (s *Sum) addByRow(x, y sparseLayer, roots []float64) {
	left, right := make([]float64, len(x.columns)), make([]float64, len(y.columns))
	for row, code := range x.codes {
		i, j := x.places[code], y.places[y.codes[row]]
		if i != 0 && j != 0 && x.read(left, row, roots) && y.read(right, row, roots) {
			s.addOuter(i, left, j, right)
		}
	}
}

// read rounds a row's values as the kernel does, and reports whether any is not 0.
func (l *sparseLayer) read(dst []float64, row int, roots []float64) (found bool) {
	for j := range dst {
		dst[j] = l.columns[j].Values[row]
		if roots != nil {
			dst[j] *= roots[row]
		}
		found = found || dst[j] != 0
	}
	return found
}
