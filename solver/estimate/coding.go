package estimate

import (
	"slices"
	"strings"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Coding is the columns that R would give a model, for the levels that one
// read has. A fit is solved in these columns, with the powers centred.
type Coding struct {
	Design  *design.Design
	Model   *design.Model
	levels  []levelSet // by variable
	Columns []Column
	// Instruments are the columns that have no coefficient.
	Instruments []Column
	Centres     []sum.Centre // by variable
	scalings    scalings
	shears      []shear // from centred coefficients to plain ones
}

// levelSet is a variable's keys in the order of their columns, with a factor's
// references first.
type levelSet struct {
	keys       []string
	index      map[string]int
	like       design.LikenessFinder // for a factor
	references int                   // how many keys a contrast leaves out
	omitted    []string              // the keys that it leaves out even before they have rows
}

// pick is one column of a variable: a power less one, a basis column or a key.
type pick struct{ variable, index int }

// monomial is a product of picks: one column of a term.
type monomial struct {
	term  int
	picks []pick // by ascending variable
}

// Column is one coefficient's.
type Column struct {
	monomial
	address   sum.Address
	Name      string
	ModelTerm int // -1 for the intercept
}

// A level with less of the weight than this has decayed away, unless its values
// are so far out that the fit would feel them without its indicator.
const faintestLevel = 0x1p-40

// newCoding allows shears to later columns if forward is set.
func newCoding(d *design.Design, m *design.Model, total *sum.Sum, decayed bool, scalings scalings, forward bool) *Coding {
	c := &Coding{Design: d, Model: m, levels: make([]levelSet, len(d.Variables)), Centres: total.Centres(), scalings: scalings}
	for v := range scalings {
		c.Centres[v] = sum.Centre{} // until the shears are found, since it needs none
	}
	for i, v := range m.Variables {
		if d.Variables[v].Role.Keyed() {
			c.levels[v] = newLevelSet(d, m, i, total, decayed)
		}
	}
	c.Columns = make([]Column, 0, d.FixedWidth)
	if m.Formula.Intercept {
		c.Columns = append(c.Columns, Column{Name: design.InterceptName, ModelTerm: -1})
	}
	for i := range m.Terms {
		c.Columns = c.appendColumns(c.Columns, &m.Terms[i], i)
	}
	for i := range m.Instruments {
		c.Instruments = c.appendColumns(c.Instruments, &m.Instruments[i], i)
	}
	if m.Instrumented() {
		c.limitCentres()
	}
	if design.HasLink(d.Spec().Loss) {
		c.Centres[m.Response] = sum.Centre{} // it would round away the linear predictor
	}
	c.findShears(forward)
	for v, scaling := range scalings {
		c.Centres[v] = sum.SharedCentre(scaling.Center)
	}
	c.setReferences()
	return c
}

// setReferences says which level of each factor a wide sum may leave out.
func (c *Coding) setReferences() {
	if len(c.Design.Families) == 1 {
		return
	}
	needsEvery := c.Model.NeedsEveryLevel()
	for _, v := range c.Model.Variables {
		switch levels := &c.levels[v]; {
		case c.Design.Variables[v].Role != design.Factor:
		case needsEvery[v] || levels.references == 0:
			c.Centres[v] = sum.Reference("")
		default:
			c.Centres[v] = sum.Reference(levels.keys[0])
		}
	}
}

// newLevelSet finds the levels of the model's ith variable.
func newLevelSet(d *design.Design, m *design.Model, i int, total *sum.Sum, decayed bool) levelSet {
	least := 0.0
	if decayed {
		least = faintestLevel
	}
	l := levelSet{index: map[string]int{}, omitted: m.Formula.Variables[i].Omit}
	l.keys, l.references = d.OrderLevels(m, i, total.Levels(m.Variables[i], least))
	if v := &d.Variables[m.Variables[i]]; decayed && v.Role == design.Factor && !v.Boolean && m.Formula.Variables[i].Omit == nil {
		// A faint reference would leave the other levels adding up to the intercept.
		first := slices.IndexFunc(l.keys, func(key string) bool { return total.LevelWeight(m.Variables[i], key) > faintestLevel*total.Weight() })
		if first > 0 {
			l.keys = slices.Concat(l.keys[first:first+1], l.keys[:first], l.keys[first+1:])
		}
	}
	for i, key := range l.keys {
		l.index[key] = i
	}
	if d.Variables[m.Variables[i]].Role == design.Factor {
		l.like = likeIn(d, 1, l.index)
	}
	return l
}

// bounds returns a member's first pick, and the number of its picks.
func (c *Coding) bounds(m design.Member) (first, count int) {
	if !c.Design.Variables[m.Variable].Role.Keyed() {
		return 0, m.Width
	}
	if m.Contrast {
		first = c.levels[m.Variable].references
	}
	return first, len(c.levels[m.Variable].keys) - first
}

// appendColumns appends a term's columns, its first variable varying fastest.
func (c *Coding) appendColumns(dst []Column, t *design.ModelTerm, modelTerm int) []Column {
	columns := 1
	for _, m := range t.Members {
		_, count := c.bounds(m)
		columns *= count
	}
	names := make([]string, len(t.Members))
	for rest := range columns {
		picks := make([]pick, len(t.Members))
		for i, m := range t.Members {
			first, count := c.bounds(m)
			picks[i], rest = pick{m.Variable, first + rest%count}, rest/count
			names[i] = c.name(picks[i], m.Contrast)
		}
		slices.SortFunc(picks, func(a, b pick) int { return a.variable - b.variable })
		m := monomial{t.Summed, picks}
		dst = append(dst, Column{m, c.locate(m), strings.Join(names, ":"), modelTerm})
	}
	return dst
}

func (c *Coding) name(p pick, contrast bool) string {
	v := &c.Design.Variables[p.variable]
	if v.Role.Keyed() {
		return v.LevelName(c.levels[p.variable].keys[p.index], contrast)
	}
	return v.NumericName(p.index)
}

func (c *Coding) locate(m monomial) sum.Address {
	var keys []string
	slot, stride := 0, 1
	for _, p := range m.picks {
		if v := &c.Design.Variables[p.variable]; v.Role.Keyed() {
			keys = append(keys, c.levels[p.variable].keys[p.index])
		} else {
			slot, stride = slot+p.index*stride, stride*v.Width
		}
	}
	return sum.Address{Block: design.Block{Term: m.term, Cell: design.GroupKey(keys...)}, Slot: slot}
}

// GramOf returns a sum's Gram matrix in the coded columns, then the response,
// then any instruments.
func (c *Coding) GramOf(s *sum.Sum) linalg.Symmetric {
	addresses := make([]sum.Address, 0, len(c.Columns)+1)
	for _, column := range c.Columns {
		addresses = append(addresses, column.address)
	}
	addresses = append(addresses, sum.Address{Block: design.Block{Term: c.Model.ResponseTerm}})
	for _, column := range c.Instruments {
		addresses = append(addresses, column.address)
	}
	gram := s.CentredAt(c.Centres).Gram(addresses)
	c.divideByScales(gram, 0)
	return gram
}

// Names returns those of the columns.
func (c *Coding) Names() []string {
	names := make([]string, len(c.Columns))
	for j, column := range c.Columns {
		names[j] = column.Name
	}
	return names
}

// FirstSlope is the index of the first column after the intercept, if any.
func (c *Coding) FirstSlope() int {
	if c.Model.Formula.Intercept {
		return 1
	}
	return 0
}

// FirstListed is the index of the first coefficient that a summary lists.
func (c *Coding) FirstListed() int {
	if c.Model.Absorbs() {
		return 1
	}
	return 0
}

// Levels returns the keys of one of the design's variables, a factor's reference first.
func (c *Coding) Levels(v int) []string { return c.levels[v].keys }

// ResponseCentre returns what has been subtracted from the response.
func (c *Coding) ResponseCentre() float64 {
	if _, ok := c.scalings[c.Model.Response]; ok {
		return 0 // its centre is part of the response
	}
	return c.Centres[c.Model.Response].Of("")
}
