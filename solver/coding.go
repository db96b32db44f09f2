package solver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/linalg"
)

const interceptName = "(Intercept)"

// coding is the columns that R would give a model, for the levels that one
// read has. A fit is solved in these columns, with the powers centred.
type coding struct {
	design  *Design
	model   *model
	levels  []levelSet // by variable
	columns []column
	centres []float64 // by variable
	shears  []shear   // from centred coefficients to plain ones
}

// levelSet is a variable's keys in the order of their columns, with a factor's
// reference first.
type levelSet struct {
	keys  []string
	index map[string]int
}

// pick is one column of a variable: a power less one, a basis column or a key.
type pick struct{ variable, index int }

// monomial is a product of picks: one column of a term.
type monomial struct {
	term  int
	picks []pick // by ascending variable
}

// address says where sums keep a monomial.
type address struct {
	block
	slot int
}

type column struct {
	monomial
	address   address
	name      string
	modelTerm int // -1 for the intercept
}

// A level with less of the weight than this has decayed away.
const faintestLevel = 0x1p-40

func newCoding(d *Design, m *model, total *Sum, decayed bool) *coding {
	c := &coding{design: d, model: m, levels: make([]levelSet, len(d.variables)), centres: make([]float64, len(d.variables))}
	for i, v := range m.variables {
		if d.variables[v].role.keyed() {
			c.levels[v] = newLevelSet(total, v, m.formula.Variables[i].Ref, decayed)
		}
	}
	c.columns = make([]column, 0, d.fixedWidth)
	if m.formula.Intercept {
		c.columns = append(c.columns, column{name: interceptName, modelTerm: -1})
	}
	for i := range m.terms {
		c.addColumns(i)
	}
	copy(c.centres, total.centres)
	c.findShears()
	return c
}

func newLevelSet(total *Sum, v int, reference string, decayed bool) levelSet {
	variable := &total.design.variables[v]
	l := levelSet{index: map[string]int{}}
	for b, offset := range total.blocksOf(variable.anchor) {
		if !decayed || total.gram.At(offset, offset).Hi > faintestLevel*total.gram.At(interceptTerm, interceptTerm).Hi {
			l.keys = append(l.keys, GroupValues(b.cell)[0])
		}
	}
	slices.Sort(l.keys)
	if variable.Kind == formula.Factor {
		sortByValue(l.keys)
	}
	if i := slices.Index(l.keys, reference); i > 0 {
		l.keys = slices.Insert(slices.Delete(l.keys, i, i+1), 0, reference)
	}
	for i, key := range l.keys {
		l.index[key] = i
	}
	return l
}

// sortByValue orders keys as numbers, if they all are.
func sortByValue(keys []string) {
	values := map[string]float64{}
	for _, key := range keys {
		value, err := strconv.ParseFloat(key, 64)
		if err != nil || !finite(value) { // "Nan" and "inf" are words
			return
		}
		values[key] = value
	}
	slices.SortStableFunc(keys, func(a, b string) int {
		// Integers past 2^53 can tie as floats.
		i, _ := strconv.ParseInt(a, 10, 64)
		j, _ := strconv.ParseInt(b, 10, 64)
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(i, j))
	})
}

// addColumns appends a term's columns, its first variable varying fastest.
func (c *coding) addColumns(modelTerm int) {
	t := &c.model.terms[modelTerm]
	bounds := func(m member) (first, count int) {
		if !c.design.variables[m.variable].role.keyed() {
			return 0, m.width
		}
		if m.contrast {
			first = 1
		}
		return first, max(len(c.levels[m.variable].keys)-first, 0)
	}
	columns := 1
	for _, m := range t.members {
		_, count := bounds(m)
		columns *= count
	}
	names := make([]string, len(t.members))
	for rest := range columns {
		picks := make([]pick, len(t.members))
		for i, m := range t.members {
			first, count := bounds(m)
			picks[i], rest = pick{m.variable, first + rest%count}, rest/count
			names[i] = c.name(picks[i])
		}
		slices.SortFunc(picks, func(a, b pick) int { return a.variable - b.variable })
		m := monomial{t.summed, picks}
		c.columns = append(c.columns, column{m, c.locate(m), strings.Join(names, ":"), modelTerm})
	}
}

func (c *coding) name(p pick) string {
	switch v := &c.design.variables[p.variable]; {
	case v.role.keyed():
		return v.ColumnName(c.levels[p.variable].keys[p.index])
	case v.role == expansion:
		return v.ColumnName(v.Basis.(basis.Numeric).Labels()[p.index])
	case v.Kind == formula.Poly:
		return v.ColumnName(strconv.Itoa(p.index + 1))
	default:
		return v.ColumnName("")
	}
}

func (c *coding) locate(m monomial) address {
	var keys []string
	slot, stride := 0, 1
	for _, p := range m.picks {
		if v := &c.design.variables[p.variable]; v.role.keyed() {
			keys = append(keys, c.levels[p.variable].keys[p.index])
		} else {
			slot, stride = slot+p.index*stride, stride*v.width
		}
	}
	return address{block{m.term, GroupKey(keys...)}, slot}
}

// position returns a sum's column at an address, or -1 if it has none there.
func (s *Sum) position(a address) int {
	if offset := s.offset(a.block); offset >= 0 && s.rows > 0 {
		return offset + a.slot
	}
	return -1
}

// gramOf returns a sum's Gram matrix in the coded columns, then the response.
func (c *coding) gramOf(s *Sum) linalg.Symmetric {
	s = s.centredAt(c.centres)
	positions := make([]int, 0, len(c.columns)+1)
	for _, column := range c.columns {
		positions = append(positions, s.position(column.address))
	}
	return s.gram.Select(append(positions, s.position(address{block: block{term: responseTerm}})))
}

// firstSlope is the index of the first column after the intercept, if any.
func (c *coding) firstSlope() int {
	if c.model.formula.Intercept {
		return 1
	}
	return 0
}

// firstListed is the index of the first coefficient that a summary lists.
func (c *coding) firstListed() int {
	if c.model.absorbs() {
		return 1
	}
	return 0
}
