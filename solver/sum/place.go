package sum

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/refusal"
)

// A sum and its cells remember their first row, so that a refusal which comes
// only once they meet other sums can still name it. That is never stored.

// First returns the sum's first row, if it was summed here.
func (s *Sum) First() refusal.Place { return s.first }

// place returns where a row of the chunk's table was sent.
func (c chunk) place(row int) refusal.Place {
	for _, piece := range c.pieces {
		row += piece.from
		if row < piece.to {
			return refusal.PlaceOf(piece.batch, row)
		}
		row -= piece.to
	}
	return refusal.PlaceOf(c.batch, row)
}

// place returns where a row of the frame was sent.
func (a *accumulator) place(row int) refusal.Place { return a.chunk.place(a.frame.TableRow(row)) }

// part returns the sum that a row of the frame belongs to.
func (a *accumulator) part(key design.PartKey, row int) *Sum {
	s := a.get(key)
	if s.first == 0 {
		s.first = a.place(row)
	}
	return s
}

// An arrival is a cell, and the row that brought it.
type arrival struct {
	cellKey
	first refusal.Place
}

func countCells(d *design.Design, cells []arrival) []int {
	counts := make([]int, len(d.Families))
	for _, c := range cells {
		counts[c.family]++
	}
	return counts
}

// checkWidth refuses cells that would be too many for the sum.
func (s *Sum) checkWidth(novel []arrival) error {
	if s.design.CheckWidth(s.design.Model, s.countCells(novel)) == nil {
		return nil
	}
	cells := slices.Clone(novel)
	for i := range s.cells {
		cells = append(cells, s.cells[i].arrival)
	}
	return checkWidth(s.design, cells)
}

// checkWidth refuses the row whose cell is one too many. It may reorder them.
func checkWidth(d *design.Design, cells []arrival) error {
	err := d.CheckWidth(d.Model, countCells(d, cells))
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	slices.SortStableFunc(cells, func(a, b arrival) int { return cmp.Compare(a.first, b.first) })
	last := sort.Search(len(cells)-1, func(i int) bool { return d.CheckWidth(d.Model, countCells(d, cells[:i+1])) != nil })
	return refused.In(cells[last].first)
}
