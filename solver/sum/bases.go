package sum

import (
	"slices"

	"example.com/gramian/solver/design"
)

// A wide sum leaves out every cell that has a factor's base level, and so has
// about as many columns as its model has coefficients. It keeps that level's
// own cell, empty, to say that the level has rows. A base is to a factor what a
// centre is to a number: each sum has its own, and adding sums or reading one
// moves it. It is the model's reference level, so that is seldom needed.

// base returns that of a variable, or "" if the sum holds all its levels.
func (s *Sum) base(v int) string {
	if s.bases == nil {
		return ""
	}
	return s.bases[v]
}

// omits reports whether a cell has a base level, and so no products.
func (s *Sum) omits(key cellKey) bool {
	if s.bases == nil {
		return false
	}
	keyed := s.design.Families[key.family].Keyed
	for i, level := range design.GroupValues(key.key) {
		if level == s.bases[keyed[i]] {
			return true
		}
	}
	return false
}

// lists reports whether the sum has a cell for a key that has rows.
func (s *Sum) lists(key cellKey) bool {
	return len(s.design.Families[key.family].Keyed) == 1 || !s.omits(key)
}

// findLevel returns the place of a level's own cell, or -1.
func (s *Sum) findLevel(v int, level string) int {
	if level == "" {
		return -1
	}
	return s.find(cellKey{s.design.AnchorFamily(v), design.GroupKey(level)})
}

// admit refuses cells that would be too many for the sum, or else gives it the
// bases that it needs with them. It reports whether that has moved its cells.
func (s *Sum) admit(novel []arrival) (moved bool, err error) {
	if err := s.checkWidth(novel); err != nil {
		return false, err
	}
	if s.bases == nil && !s.design.Wide(s.countCells(novel)) {
		return false, nil
	}
	bases := s.referencesWith(novel)
	if slices.Equal(bases, s.bases) {
		return false, nil
	}
	s.rebase(bases)
	return true, nil
}

// referencesWith returns, by variable, the level that the model will leave out once the sum has some more cells.
func (s *Sum) referencesWith(novel []arrival) []string {
	d := s.design
	levels := make([][]string, len(d.Families))
	add := func(key cellKey) {
		if len(d.Families[key.family].Keyed) == 1 {
			levels[key.family] = append(levels[key.family], design.GroupValues(key.key)[0])
		}
	}
	for i := range s.cells {
		add(s.cells[i].cellKey)
	}
	for _, c := range novel {
		add(c.cellKey)
	}
	references := make([]string, len(d.Variables))
	for _, v := range d.Reducible(d.Model) {
		ordered, _ := d.OrderLevels(d.Model, v, levels[d.AnchorFamily(v)])
		references[v] = ordered[0]
	}
	return references
}

// basedAt returns s with the given bases: a copy, unless it has them.
func (s *Sum) basedAt(bases []string) *Sum {
	if slices.Equal(bases, s.bases) {
		return s
	}
	moved := s.Clone()
	moved.rebase(bases)
	return moved
}

// basesFor returns those that leave the columns of a read in the sum.
func (s *Sum) basesFor(centres []Centre) []string {
	bases := slices.Clone(s.bases)
	for v, base := range bases {
		if base != "" && centres[v].isFactor {
			bases[v] = centres[v].reference
		}
	}
	return bases
}

// CheckModel refuses a sub-model that is too wide to read from the sum.
func (s *Sum) CheckModel(m *design.Model) error {
	if s.bases == nil {
		return nil
	}
	return s.design.CheckWidth(m, s.countCells(nil))
}

// LevelWeight returns the total weight of the rows that have a factor's level.
func (s *Sum) LevelWeight(v int, level string) float64 {
	anchor := &s.design.Terms[s.design.Variables[v].Anchor]
	if level != s.base(v) {
		i := s.findLevel(v, level)
		if i < 0 {
			return 0
		}
		return s.cells[i].gram.At(anchor.Offset, anchor.Offset).Hi
	}
	rest := s.cells[0].gram.At(design.InterceptTerm, design.InterceptTerm)
	for i := range s.cells {
		if c := &s.cells[i]; c.family == anchor.Family {
			rest = rest.Sub(c.gram.At(anchor.Offset, anchor.Offset))
		}
	}
	return rest.Hi
}

func (w *sumWriter) bases(s *Sum) {
	w.count(int64(len(s.bases)))
	for _, base := range s.bases {
		w.text(base)
	}
}

func (r *sumReader) bases(s *Sum) {
	n := r.count()
	if n == 0 || !r.require(n == int64(len(s.design.Variables))) {
		return
	}
	s.bases = make([]string, n)
	for v := range s.bases {
		s.bases[v] = r.text()
		r.require(s.bases[v] == "" || s.design.HasMargins(v))
	}
}
