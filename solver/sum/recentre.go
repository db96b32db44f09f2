package sum

import (
	"cmp"
	"math"
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/kernel"
)

// move takes the centre of a variable, in the cell that has it, to a new value.
type move struct {
	cell, variable int
	to             float64
}

// setCentre sets a centre's limit, and appends the move to its value if it needs one.
func (s *Sum) setCentre(moves []move, cell, v int, to centre) []move {
	c := &s.cells[cell].centres[s.design.Variables[v].Centring.Index]
	c.limit = to.limit
	if s.rows == 0 {
		c.value = to.value
	}
	if c.value == to.value {
		return moves
	}
	return append(moves, move{cell, v, to.value})
}

// movedTo returns s with other centres: a copy, in spare if that is not nil, unless it has them.
func (s *Sum) movedTo(spare *Sum, target func(cell, v int) float64) *Sum {
	moves := make([]move, 0, 16)
	for i := range s.cells {
		for j, v := range s.design.Families[s.cells[i].family].Centred {
			if to := target(i, v); to != s.cells[i].centres[j].value {
				moves = append(moves, move{i, v, to})
			}
		}
	}
	if len(moves) == 0 {
		return s
	}
	moved := s.copyTo(spare)
	moved.recentre(moves)
	return moved
}

// shear adds by times column from of a cell to its column to.
type shear struct {
	to, from int
	by       dd.Float
}

// recentre makes the moves, in one pass over the products. A move mixes only
// the columns within each cell.
func (s *Sum) recentre(moves []move) {
	if len(moves) == 0 {
		return
	}
	d := s.design
	if len(s.cells) == 1 {
		s.recentreOnlyCell(moves)
		return
	}
	slices.SortStableFunc(moves, func(a, b move) int { return cmp.Compare(a.cell, b.cell) })
	// Each cell has the shears of the shared centres, and then those of its own.
	shared, shears := make([][]shear, len(d.Families)), make([][]shear, len(s.cells))
	for i := range s.cells {
		c := &s.cells[i]
		shears[i] = slices.Clip(shared[c.family])
		for ; len(moves) > 0 && moves[0].cell == i; moves = moves[1:] {
			v, shift := moves[0].variable, s.record(moves[0])
			for _, term := range d.Variables[v].Terms {
				if t := &d.Terms[term]; t.Family == c.family {
					shears[i] = appendShears(shears[i], d, t, v, shift)
				} else {
					shared[t.Family] = appendShears(shared[t.Family], d, t, v, shift)
				}
			}
		}
		for _, step := range shears[i] {
			c.shear(step)
		}
		for _, t := range c.tiles {
			columns := s.cells[t.cell].width()
			shearTile(c.tile(t, columns), columns, shears[i], shears[t.cell])
		}
	}
}

// recentreOnlyCell need not keep the shears for other cells. When many plain
// variables move, as those of a single row all do, it moves them together.
func (s *Sum) recentreOnlyCell(moves []move) {
	const vectorGain = 8
	d, c := s.design, &s.cells[0]
	var together []dd.Float
	if vectorGain*len(moves) > c.width() {
		together = make([]dd.Float, c.width())
	}
	shears := make([]shear, 0, 8)
	for _, m := range moves {
		v, shift := &d.Variables[m.variable], s.record(m)
		shears = shears[:0]
		for _, term := range v.Terms {
			if t := &d.Terms[term]; t.Family == 0 {
				shears = appendShears(shears, d, t, m.variable, shift)
			}
		}
		if together != nil && len(shears) == 1 && shears[0].from == design.InterceptTerm {
			c.countCancellation(shears[0])
			together[shears[0].to] = shift
			continue
		}
		for _, step := range shears {
			c.shear(step)
		}
	}
	if together != nil {
		c.gram.ShearFromFirst(together)
	}
}

// record sets a move's centre, and returns what that adds to each x − c.
func (s *Sum) record(m move) (shift dd.Float) {
	centre := &s.cells[m.cell].centres[s.design.Variables[m.variable].Centring.Index]
	shift = dd.Sum(centre.value, -m.to)
	centre.value = m.to
	return shift
}

// appendShears appends those that shift the powers of v in a term, by Horner's rule.
func appendShears(shears []shear, d *design.Design, t *design.Term, v int, shift dd.Float) []shear {
	degree, stride, parent := d.Variables[v].Width, d.Stride(t, v), d.Terms[t.Parent(v)].Offset
	for rest := range t.Width / degree {
		linear := t.Offset + rest%stride + rest/stride*stride*degree
		for lowest := range degree {
			for k := degree - 1; k >= max(lowest, 1); k-- {
				shears = append(shears, shear{linear + k*stride, linear + (k-1)*stride, shift})
			}
			if lowest == 0 {
				shears = append(shears, shear{linear, parent + rest, shift})
			}
		}
	}
	return shears
}

func (c *cell) shear(s shear) {
	c.countCancellation(s)
	c.gram.Shear(s.to, s.from, s.by)
}

func (c *cell) countCancellation(s shear) {
	c.cancellation[s.to] += s.by.Hi * (s.by.Hi * (math.Abs(c.gram.At(s.from, s.from).Hi) + c.cancellation[s.from]))
}

func shearTile(products []dd.Float, width int, ofRows, ofColumns []shear) {
	for _, s := range ofRows {
		kernel.AddScaled(products[s.to*width:], s.by, products[s.from*width:][:width])
	}
	for _, s := range ofColumns {
		for row := products; len(row) > 0; row = row[width:] {
			row[s.to] = row[s.to].Add(s.by.Mul(row[s.from]))
		}
	}
}
