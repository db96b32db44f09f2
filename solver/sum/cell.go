package sum

import (
	"slices"

	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/linalg"
)

// cellKey names a cell: see [design.Family].
type cellKey struct {
	family int
	key    string // the GroupKey of the levels
}

// cell holds the products of one cell's columns: with each other, and with
// each earlier cell that has shared a row with it. Two levels of a factor never
// do, so a sum grows with their number and not with its square.
type cell struct {
	arrival
	centres []centre // of its family's Centred variables
	// cancellation is, for each column, the squared size of what moving its
	// centre has cancelled. Rounding is relative to that, not to what is left.
	cancellation []float64
	gram         linalg.Symmetric
	tiles        []tile // by ascending cell
	products     []dd.Float
}

// tile is a rectangle of products, with a row for each column of the cell that
// holds it and a column for each of an earlier cell's.
type tile struct {
	cell  int32 // the earlier one
	start int32 // in products
}

const (
	cellOverhead = 160
	indexBytes   = 48 // for each cell but the first
	tileBytes    = 8
	productBytes = 16
)

func (c *cell) width() int { return c.gram.N }

// tile returns a tile's products by rows, given the earlier cell's width.
func (c *cell) tile(t tile, columns int) []dd.Float {
	return c.products[t.start:][:c.width()*columns]
}

// copyTo reuses the memory of the cell that it replaces.
func (c *cell) copyTo(to *cell) {
	to.arrival, to.gram.N = c.arrival, c.gram.N
	to.centres = append(to.centres[:0], c.centres...)
	to.cancellation = append(to.cancellation[:0], c.cancellation...)
	to.gram.Data = append(to.gram.Data[:0], c.gram.Data...)
	to.tiles = append(to.tiles[:0], c.tiles...)
	to.products = append(to.products[:0], c.products...)
}

// markUnderflow tells a column whose squares vanished from a column of zeros,
// so that CheckRange refuses it unless larger values come.
func (c *cell) markUnderflow(column int) { c.gram.Set(column, column, dd.New(0x1p-1000)) }

// checkUnderflow marks a column whose squares are 0 though some values, just added, are not.
func (c *cell) checkUnderflow(column int, added kernel.Column) {
	if c.gram.At(column, column).Hi == 0 && slices.ContainsFunc(added.Values, func(x float64) bool { return x != added.Shift }) {
		c.markUnderflow(column)
	}
}

// find returns the place of a cell, or -1 if no row was in it.
func (s *Sum) find(key cellKey) int {
	if key.family == 0 && len(s.cells) > 0 {
		return 0
	}
	if i, ok := s.index[key]; ok {
		return i
	}
	return -1
}

// emptyCellBytes is what addCell will take.
func (s *Sum) emptyCellBytes(key cellKey) int {
	f := &s.design.Families[key.family]
	return cellOverhead + min(key.family, 1)*indexBytes + len(key.key) + 16*len(f.Centred) + 8*f.Width*(f.Width+2)
}

// addCell appends a cell without rows.
func (s *Sum) addCell(key cellKey) *cell {
	if key.family != 0 {
		if s.index == nil {
			s.index = make(map[cellKey]int, cap(s.cells))
		}
		s.index[key] = len(s.cells)
	}
	f := &s.design.Families[key.family]
	s.cells = append(s.cells, cell{
		arrival: arrival{cellKey: key}, centres: make([]centre, len(f.Centred)), cancellation: make([]float64, f.Width), gram: linalg.NewSymmetric(f.Width),
	})
	s.cellBytes += s.emptyCellBytes(key)
	return &s.cells[len(s.cells)-1]
}

// meet returns the tile of cell i and an earlier one, j, adding it if need be.
// The tile has size products.
func (s *Sum) meet(i, j, size int) []dd.Float {
	c := &s.cells[i]
	at := j // unless it has not met some cell before j
	if at >= len(c.tiles) || int(c.tiles[at].cell) != j {
		at = searchTiles(c.tiles, int32(j))
	}
	if at == len(c.tiles) || int(c.tiles[at].cell) != j {
		c.tiles = slices.Insert(c.tiles, at, tile{int32(j), int32(len(c.products))})
		c.products = append(c.products, make([]dd.Float, size)...)
		s.cellBytes += tileBytes + productBytes*size
	}
	return c.products[c.tiles[at].start:][:size]
}

// searchTiles counts the tiles before that of a cell. It is written without a
// branch on the comparison, as crossed factors search once for every row.
func searchTiles(tiles []tile, cell int32) int {
	low := 0
	for n := len(tiles); n > 0; n /= 2 {
		before := int(tiles[low+n/2].cell-cell) >> 63
		low += (n + 1) / 2 & before
	}
	return low
}

// addTile adds scale times a tile with a row for each column of cell i, and a
// column for each of cell j.
func (s *Sum) addTile(i, j int, products []dd.Float, scale float64) {
	dst := s.meet(max(i, j), min(i, j), len(products))
	if len(dst) == 1 {
		dst[0] = dst[0].Add(products[0].Scale(scale))
		return
	}
	rows, columns := s.cells[i].width(), s.cells[j].width()
	if i > j || rows == 1 || columns == 1 {
		kernel.AddScaled(dst, dd.New(scale), products)
		return
	}
	for row := range rows {
		for column, x := range products[row*columns:][:columns] {
			dst[column*rows+row] = dst[column*rows+row].Add(x.Scale(scale))
		}
	}
}

// addOuter adds one row's products: x has its values in cell i, and y in cell j.
func (s *Sum) addOuter(i int, x []float64, j int, y []float64) {
	if i < j {
		i, x, j, y = j, y, i, x
	}
	dst := s.meet(i, j, len(x)*len(y))
	for _, a := range x {
		for k, b := range y {
			dst[k] = dst[k].AddProduct(a, b)
		}
		dst = dst[len(y):]
	}
}
