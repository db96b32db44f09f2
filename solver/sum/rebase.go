package sum

import (
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
)

// dropped stands for the family of a cell that the next compaction removes.
const dropped = -1

// rebase changes the bases, one factor at a time. nil restores every level.
func (s *Sum) rebase(bases []string) {
	current := make([]string, len(s.design.Variables))
	copy(current, s.bases)
	s.bases = current
	for v, from := range current {
		to := ""
		if bases != nil {
			to = bases[v]
		}
		if from == to {
			continue
		}
		current[v] = ""
		s.restoreLevel(v, from)
		s.omitLevel(v, to)
		current[v] = to
		if live := len(s.index) + 1; 4*len(s.cells) > 5*live {
			s.compact()
		}
	}
	s.compact()
	s.bases = bases
}

func (s *Sum) drop(i int) {
	delete(s.index, s.cells[i].cellKey)
	s.cells[i].family = dropped
}

// levelIn returns the place of variable v among a cell's keys, or -1.
func (s *Sum) levelIn(c *cell, v int) int {
	if c.family == dropped {
		return -1
	}
	return slices.Index(s.design.Families[c.family].Keyed, v)
}

// omitLevel drops the cells of a level, and leaves an empty one of its own.
func (s *Sum) omitLevel(v int, level string) {
	own := s.findLevel(v, level)
	if own < 0 {
		return
	}
	listed := s.cells[own].arrival
	for i := range s.cells {
		if at := s.levelIn(&s.cells[i], v); at >= 0 && design.GroupValues(s.cells[i].key)[at] == level {
			s.drop(i)
		}
	}
	s.addCell(listed.cellKey).first = listed.first
}

// A remainder is a cell of a factor's base level: its margin, which is the same
// cell without the factor, less the cells of the other levels.
type remainder struct {
	cellKey
	margin int
	others []int
}

// restoreLevel works out the cells of a level that was the base.
func (s *Sum) restoreLevel(v int, level string) {
	own := s.findLevel(v, level)
	if own < 0 {
		return
	}
	first := s.cells[own].first
	s.drop(own)
	for _, r := range s.remainders(v, level) {
		s.addRemainder(v, r).first = first
	}
}

func (s *Sum) remainders(v int, level string) (all []remainder) {
	d := s.design
	withFactor := map[int]int{} // by the family without it
	for _, t := range d.Variables[v].Terms {
		withFactor[d.Terms[d.Terms[t].Parent(v)].Family] = d.Terms[t].Family
	}
	index := map[cellKey]int{}
	for i := range s.cells {
		c := &s.cells[i]
		if family, ok := withFactor[c.family]; ok && !s.omits(c.cellKey) {
			levels := slices.Insert(design.GroupValues(c.key), slices.Index(d.Families[family].Keyed, v), level)
			key := cellKey{family, design.GroupKey(levels...)}
			index[key] = len(all)
			all = append(all, remainder{cellKey: key, margin: i})
		}
	}
	for i := range s.cells {
		c := &s.cells[i]
		if at := s.levelIn(c, v); at >= 0 {
			levels := design.GroupValues(c.key)
			levels[at] = level
			if r, ok := index[cellKey{c.family, design.GroupKey(levels...)}]; ok {
				all[r].others = append(all[r].others, i)
			}
		}
	}
	return all
}

// marginColumns returns, for each column of a family, the one without variable v.
func marginColumns(d *design.Design, family, v int) (columns []int) {
	for _, term := range d.Families[family].Terms {
		margin := &d.Terms[d.Terms[term].Parent(v)]
		for slot := range margin.Width {
			columns = append(columns, margin.Offset+slot)
		}
	}
	return columns
}

func (s *Sum) addRemainder(v int, r remainder) *cell {
	inMargin := marginColumns(s.design, r.family, v)
	var products []dd.Float
	productsWith := func(j int) []dd.Float {
		width := s.cells[j].width()
		products = append(products[:0], make([]dd.Float, len(inMargin)*width)...)
		for column, marginColumn := range inMargin {
			row := products[column*width:][:width]
			s.addProductsOf(row, 1, place{r.margin, marginColumn}, j)
			for _, other := range r.others {
				s.addProductsOf(row, -1, place{other, column}, j)
			}
		}
		return products
	}
	n := len(s.cells)
	c := s.addCell(r.cellKey)
	for j := range n {
		if s.cells[j].family != dropped && !allZero(productsWith(j)) {
			copy(s.meet(n, j, len(products)), products)
		}
	}
	own, margin := productsWith(n), &s.cells[r.margin]
	for column, j := range inMargin {
		copy(c.gram.Row(column), own[column*c.width():])
		c.cancellation[column] = max(math.Abs(margin.gram.At(j, j).Hi), margin.cancellation[j])
	}
	return c
}

// addProductsOf adds to dst a multiple of one column's products with each of cell j's.
func (s *Sum) addProductsOf(dst []dd.Float, multiple float64, p place, j int) {
	if p.cell == j {
		for k := range dst {
			dst[k] = dst[k].Add(s.cells[j].gram.At(p.column, k).Scale(multiple))
		}
		return
	}
	later, earlier := &s.cells[max(p.cell, j)], int32(min(p.cell, j))
	at := searchTiles(later.tiles, earlier)
	if at == len(later.tiles) || later.tiles[at].cell != earlier {
		return
	}
	first, stride := p.column*len(dst), 1 // a row of the tile
	if p.cell < j {
		first, stride = p.column, s.cells[p.cell].width()
	}
	products := later.products[int(later.tiles[at].start)+first:]
	for k := range dst {
		dst[k] = dst[k].Add(products[k*stride].Scale(multiple))
	}
}

// compact removes the dropped cells, and the tiles that others share with them.
func (s *Sum) compact() {
	old := s.cells
	places := make([]int32, len(old))
	s.cells, s.cellBytes = make([]cell, 0, len(s.index)+1), 0
	for i := range old {
		c := old[i]
		if c.family == dropped {
			continue
		}
		places[i] = int32(len(s.cells))
		if i > 0 {
			s.index[c.cellKey] = len(s.cells)
		}
		c.tiles, c.products = c.tiles[:0], make([]dd.Float, 0, len(c.products))
		for _, t := range old[i].tiles {
			if earlier := &old[t.cell]; earlier.family != dropped {
				c.tiles = append(c.tiles, tile{places[t.cell], int32(len(c.products))})
				c.products = append(c.products, old[i].tile(t, earlier.width())...)
			}
		}
		old[i].products = nil // so that the two copies are never whole together
		s.cells = append(s.cells, c)
		s.cellBytes += s.emptyCellBytes(c.cellKey) + tileBytes*len(c.tiles) + productBytes*len(c.products)
	}
}
