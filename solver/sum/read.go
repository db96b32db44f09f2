package sum

import (
	"maps"
	"math"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/linalg"
)

// New returns the sum of no rows.
func New(d *design.Design) *Sum { return &Sum{design: d} }

// Address says where sums keep a column.
type Address struct {
	design.Block
	Slot int
}

// locate returns the cell that has an address, or -1, and the column in it.
func (s *Sum) locate(a Address) (cell, column int) {
	t := &s.design.Terms[a.Term]
	return s.find(cellKey{t.Family, a.Cell}), t.Offset + a.Slot
}

// Gram returns the Gram matrix of some columns. One that no row had is 0.
func (s *Sum) Gram(columns []Address) linalg.Symmetric {
	if len(s.cells) == 1 {
		return s.cells[0].gram.Select(s.placesInOnlyCell(make([]int, 0, 32), columns))
	}
	type pick struct{ column, to int }
	picks := make([][]pick, len(s.cells))
	for to, address := range columns {
		if i, column := s.locate(address); i >= 0 {
			if picks[i] == nil {
				picks[i] = make([]pick, 0, s.cells[i].width())
			}
			picks[i] = append(picks[i], pick{column, to})
		}
	}
	gram := linalg.NewSymmetric(len(columns))
	for i := range s.cells {
		c := &s.cells[i]
		for n, p := range picks[i] {
			for _, q := range picks[i][:n+1] {
				gram.Set(p.to, q.to, c.gram.At(p.column, q.column))
			}
			for _, t := range c.tiles {
				row := c.products[int(t.start)+p.column*s.cells[t.cell].width():]
				for _, q := range picks[t.cell] {
					gram.Set(p.to, q.to, row[q.column])
				}
			}
		}
	}
	return gram
}

// placesInOnlyCell appends the place of each column, or -1 if no row had it.
func (s *Sum) placesInOnlyCell(places []int, columns []Address) []int {
	for _, address := range columns {
		cell, column := s.locate(address)
		if cell < 0 {
			column = -1
		}
		places = append(places, column)
	}
	return places
}

// Width returns the most columns that a read of the sum can have.
func (s *Sum) Width() int {
	if s.bases != nil {
		return s.design.Limits.Columns
	}
	return s.design.Width(s.countCells(nil))
}

// RoundingNorm returns the norm that a column's rounding is relative to: its
// own, and that of what moving its centre has cancelled.
func (s *Sum) RoundingNorm(column Address) float64 {
	i, j := s.locate(column)
	if i < 0 {
		return 0
	}
	return math.Sqrt(math.Abs(s.cells[i].gram.At(j, j).Hi) + s.cells[i].cancellation[j])
}

// Levels returns the keys of variable v, in no order. It leaves out a level
// that has at most the given fraction of the weight, unless its values lie so far
// out that it explains more than that of the response, or of a column without keys.
func (s *Sum) Levels(v int, fraction float64) (keys []string) {
	anchor := &s.design.Terms[s.design.Variables[v].Anchor]
	for i := range s.cells {
		c := &s.cells[i]
		if c.family != anchor.Family {
			continue
		}
		key := design.GroupValues(c.key)[0]
		if fraction == 0 || s.explains(c, anchor.Offset, fraction) || s.LevelWeight(v, key) > fraction*s.Weight() {
			keys = append(keys, key)
		}
	}
	return keys
}

// explains reports whether a cell's column accounts for over a fraction of the
// squares of some column without keys. Those of the intercept are the weight.
func (s *Sum) explains(c *cell, column int, fraction float64) bool {
	fixed, squares := &s.cells[0], c.gram.At(column, column).Hi
	if squares > fraction*fixed.gram.At(0, 0).Hi {
		return true
	}
	if len(c.tiles) == 0 || c.tiles[0].cell != 0 {
		return false
	}
	for j, product := range c.tile(c.tiles[0], fixed.width())[column*fixed.width():][:fixed.width()] {
		if product.Hi/squares*product.Hi > fraction*fixed.gram.At(j, j).Hi {
			return true
		}
	}
	return false
}

// Centre is what has been subtracted from a variable. The zero value is 0.
type Centre struct {
	shared float64
	byCell map[string]float64 // those that are not 0, when each cell has its own

	isFactor  bool
	reference string
}

// Reference returns the centre of a factor: a level whose columns a read does
// not use, or "" if it uses all.
func Reference(level string) Centre { return Centre{isFactor: true, reference: level} }

// SharedCentre returns the centre that has one value in every cell.
func SharedCentre(value float64) Centre { return Centre{shared: value} }

// Of returns the centre in the columns of a Block with the given Cell.
func (c Centre) Of(cell string) float64 {
	if c.byCell != nil {
		return c.byCell[cell]
	}
	return c.shared
}

// At returns the centre for a row of a frame, given the variable that it is of.
func (c Centre) At(f *design.Frame, v, row int) float64 {
	if c.byCell == nil {
		return c.shared
	}
	keys := make([]string, 0, 4)
	for _, factor := range f.Design.Families[f.Design.Variables[v].Centring.Family].Keyed {
		keys = append(keys, f.Texts[factor].At(row))
	}
	return c.byCell[design.GroupKey(keys...)]
}

// IsZero reports whether the centre is 0 in every cell.
func (c Centre) IsZero() bool { return c.shared == 0 && c.byCell == nil }

// Centres returns that of each variable.
func (s *Sum) Centres() []Centre {
	centres := make([]Centre, len(s.design.Variables))
	for i := range s.cells {
		c := &s.cells[i]
		for j, v := range s.design.Families[c.family].Centred {
			switch value := c.centres[j].value; {
			case i == 0:
				centres[v].shared = value
			case value == 0:
			case centres[v].byCell == nil:
				centres[v].byCell = map[string]float64{c.key: value}
			default:
				centres[v].byCell[c.key] = value
			}
		}
	}
	return centres
}

// CentredAt returns s with the given centres: a copy, unless it has them.
func (s *Sum) CentredAt(centres []Centre) *Sum { return s.centredAt(centres, nil) }

// GramAt is the Gram of CentredAt.
func (s *Sum) GramAt(centres []Centre, columns []Address) linalg.Symmetric {
	spare := spares.Get().(*Sum)
	defer spare.giveBack()
	return s.centredAt(centres, spare).Gram(columns)
}

func (s *Sum) centredAt(centres []Centre, spare *Sum) *Sum {
	based := s.basedAt(s.basesFor(centres))
	return based.movedTo(spare, func(cell, v int) float64 { return centres[v].Of(based.cells[cell].key) })
}

// Design returns the design that the rows were summed under.
func (s *Sum) Design() *design.Design { return s.design }

// Weight returns the total of the rows' weights.
func (s *Sum) Weight() float64 { return s.weight.Hi }

// LogWeight returns the total of their logarithms.
func (s *Sum) LogWeight() float64 { return s.logWeight.Hi }

// SkippedByColumn counts each skipped row under the first column at fault.
func (s *Sum) SkippedByColumn() map[string]int64 { return maps.Clone(s.skipped) }

// TermWidth returns the most columns that one of the design's terms has in the sum.
func (s *Sum) TermWidth(term int) int { return s.design.TermWidth(term, s.countCells(nil)) }
