package estimate

import (
	"slices"
	"strings"
	"sync"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// Coding is the columns that R would give a model, for the levels that one
// read has. A fit is solved in these columns, with the powers centred.
type Coding struct {
	Design *design.Design
	Model  *design.Model
	*layout
	Centres  []sum.Centre // by variable
	Forward  bool         // it may have shears to later columns
	scalings scalings
	shears   shears // from centred coefficients to plain ones
}

// layout is all of a coding that its levels decide. It never changes, so fits with the same levels share one.
type layout struct {
	levels  []levelSet // by variable
	Columns []Column
	// Instruments are the columns that have no coefficient.
	Instruments []Column

	// Random has the columns of each random term. They are in no Gram matrix of the coding, and are never centred.
	Random [][]Column

	gramColumns []Column      // the Columns, the response and the Instruments
	addresses   []sum.Address // of those
	columnIndex func() map[sum.Address]int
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

// NewCoding returns the coding that a system of the same tally has, given its Forward.
func NewCoding(d *design.Design, m *design.Model, t *Tally, forward bool) *Coding {
	return newCoding(d, m, t.Total(1), t.Decayed(), Selection{Tally: t}.findScalings(d), forward, nil)
}

// newCoding allows shears to later columns if forward is set. For like, see Selection.
func newCoding(d *design.Design, m *design.Model, total *sum.Sum, decayed bool, scalings scalings, forward bool, like *Coding) *Coding {
	c := &Coding{Design: d, Model: m, Centres: total.Centres(), Forward: forward, scalings: scalings}
	for v := range scalings {
		c.Centres[v] = sum.Centre{} // until the shears are found, since it needs none
	}
	c.setLayout(total, decayed, like)
	if m.Instrumented() {
		c.limitCentres()
	}
	if design.HasLink(d.Spec().Loss) {
		c.Centres[m.Response] = sum.Centre{} // it would round away the linear predictor
	}
	c.uncentreRandomSlopes()
	c.findShears(forward)
	for v, scaling := range scalings {
		c.Centres[v] = sum.SharedCentre(scaling.Center)
	}
	c.setReferences()
	c.centreSmooths(total)
	return c
}

// setLayout takes that of another coding, which may be nil, if it has the same model and levels.
func (c *Coding) setLayout(total *sum.Sum, decayed bool, like *Coding) {
	d, m := c.Design, c.Model
	var levels []levelSet
	same := like != nil && like.Design == d && like.Model == m
	for i, v := range m.Variables {
		if !d.Variables[v].Role.Keyed() {
			continue
		}
		if levels == nil {
			levels = make([]levelSet, len(d.Variables))
		}
		levels[v] = orderLevels(d, m, i, total, decayed)
		same = same && slices.Equal(levels[v].keys, like.levels[v].keys) && levels[v].references == like.levels[v].references
	}
	if same {
		c.layout = like.layout
		return
	}
	c.layout = &layout{levels: make([]levelSet, len(d.Variables))}
	for v, l := range levels {
		if d.Variables[v].Role.Keyed() && slices.Contains(m.Variables, v) {
			c.levels[v] = l.indexed(d, v)
		}
	}
	c.listColumns()
}

// SharesColumns reports whether the coding took its columns from another, which may be nil.
func (c *Coding) SharesColumns(other *Coding) bool { return other != nil && c.layout == other.layout }

func (c *Coding) listColumns() {
	m, columns := c.Model, make([]Column, 0, c.Design.FixedWidth+1)
	if m.Formula.Intercept {
		columns = append(columns, Column{Name: design.InterceptName, ModelTerm: -1})
	}
	for i := range m.Terms {
		columns = c.appendColumns(columns, &m.Terms[i], i)
	}
	p, response := len(columns), monomial{m.ResponseTerm, []pick{{m.Response, 0}}}
	columns = append(columns, Column{monomial: response, address: c.locate(response)})
	for i := range m.Instruments {
		columns = c.appendColumns(columns, &m.Instruments[i], i)
	}
	c.gramColumns, c.Columns, c.Instruments = columns, columns[:p:p], slices.Clip(columns[p+1:])
	c.addresses = make([]sum.Address, len(columns))
	for j := range columns {
		c.addresses[j] = columns[j].address
	}
	c.columnIndex = indexLazily(c.Columns)
	c.listRandomColumns()
}

// indexLazily returns the place of each column by its address.
func indexLazily(columns []Column) func() map[sum.Address]int {
	return sync.OnceValue(func() map[sum.Address]int {
		index := make(map[sum.Address]int, len(columns))
		for j := range columns {
			index[columns[j].address] = j
		}
		return index
	})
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

// orderLevels finds the levels of the model's ith variable.
func orderLevels(d *design.Design, m *design.Model, i int, total *sum.Sum, decayed bool) levelSet {
	least := 0.0
	if decayed {
		least = faintestLevel
	}
	l := levelSet{omitted: m.Formula.Variables[i].Omit}
	l.keys, l.references = d.OrderLevels(m, i, total.Levels(m.Variables[i], least))
	if v := &d.Variables[m.Variables[i]]; decayed && v.Role == design.Factor && !v.Boolean && m.Formula.Variables[i].Omit == nil {
		// A faint reference would leave the other levels adding up to the intercept.
		first := slices.IndexFunc(l.keys, func(key string) bool { return total.LevelWeight(m.Variables[i], key) > faintestLevel*total.Weight() })
		if first > 0 {
			l.keys = slices.Concat(l.keys[first:first+1], l.keys[:first], l.keys[first+1:])
		}
	}
	return l
}

// indexed returns the levels of variable v, ready to be looked up.
func (l levelSet) indexed(d *design.Design, v int) levelSet {
	l.index = make(map[string]int, len(l.keys))
	for i, key := range l.keys {
		l.index[key] = i
	}
	if d.Variables[v].Role == design.Factor {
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

func (c *Coding) termWidth(t *design.ModelTerm) int {
	columns := 1
	for _, m := range t.Members {
		_, count := c.bounds(m)
		columns *= count
	}
	return columns
}

// appendColumns appends a term's columns, its first variable varying fastest.
func (c *Coding) appendColumns(dst []Column, t *design.ModelTerm, modelTerm int) []Column {
	names := make([]string, len(t.Members))
	for rest := range c.termWidth(t) {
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
	gram := s.GramAt(c.Centres, c.addresses)
	c.divideByScales(gram, 0, c.gramColumns)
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
