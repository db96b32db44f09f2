package estimate

import (
	"slices"

	"example.com/gramian/solver/design"
	"example.com/gramian/solver/internal/dd"
	"example.com/gramian/solver/internal/linalg"
	"example.com/gramian/solver/sum"
)

// A centred column is its plain self plus a combination of earlier plain
// columns. So both sets give the same fit and alias the same columns, and a
// list of shears turns one into the other. Where that fails, as when a
// lower-order term is left out, the read moves the variable's centre to 0.
//
// Instrumented terms precede their exogenous margins, so they need shears to
// later columns. Those give the same fit while neither end is aliased.

// shear says that centred column from holds by times plain column to.
type shear struct {
	from, to int
	by       dd.Float
}

// shears turn coefficients of some columns into those of others.
type shears []shear

func (list shears) apply(w []dd.Float) {
	for _, s := range list {
		w[s.to] = w[s.to].Add(s.by.Mul(w[s.from]))
	}
}

func (list shears) undo(w []dd.Float) {
	for _, s := range slices.Backward(list) {
		w[s.to] = w[s.to].Sub(s.by.Mul(w[s.from]))
	}
}

// applyToGradient is apply for the derivatives in the coefficients.
func (list shears) applyToGradient(g []dd.Float) {
	for _, s := range list {
		g[s.from] = g[s.from].Sub(s.by.Mul(g[s.to]))
	}
}

// into returns those that bear on the marked coefficients.
func (list shears) into(marked []bool) (some shears) {
	marked = slices.Clone(marked)
	for _, s := range slices.Backward(list) {
		if marked[s.to] {
			some, marked[s.from] = append(some, s), true
		}
	}
	slices.Reverse(some)
	return some
}

// signed is a column, added or subtracted.
type signed struct {
	column int
	sign   float64
}

// span is some of a coding's columns, with the terms that they are of.
type span struct {
	*Coding
	columns []Column
	terms   []design.ModelTerm
	forward bool // instrumented columns may be sheared to later ones
	index   func() map[sum.Address]int
}

func (c *Coding) findShears(forward bool) {
	if !c.Model.Formula.Intercept {
		c.Centres[c.Model.Response] = sum.Centre{}
	}
	own := &span{Coding: c, columns: c.Columns, index: c.columnIndex, terms: c.Model.Terms, forward: forward}
	for _, v := range c.Model.Variables {
		if shears, ok := own.shearsOf(v); ok {
			c.shears = append(c.shears, shears...)
		} else {
			c.Centres[v] = sum.Centre{}
		}
	}
}

func (s *span) find(m monomial) (column int, ok bool) {
	column, ok = s.index()[s.locate(m)]
	return column, ok
}

// shearsOf expands each (x − c)^k by the binomial theorem.
func (s *span) shearsOf(v int) (shears []shear, ok bool) {
	if s.Centres[v].IsZero() {
		return nil, true
	}
	for j, column := range s.columns {
		at := slices.IndexFunc(column.picks, func(p pick) bool { return p.variable == v })
		centre := s.Centres[v].Of(column.address.Cell)
		if at < 0 || centre == 0 {
			continue
		}
		m, by, degree := column.monomial, dd.New(1), column.picks[at].index+1
		for power := degree; power > 0; power-- {
			m = s.lower(m, at)
			by = by.Scale(-centre).Scale(float64(power)).Div(dd.New(float64(degree - power + 1)))
			parts, ok := s.express(m, 0)
			if !ok || slices.ContainsFunc(parts, func(p signed) bool { return !s.mayShear(v, j, p.column) }) {
				return nil, false
			}
			for _, p := range parts {
				shears = append(shears, shear{j, p.column, by.Scale(p.sign)})
			}
		}
	}
	return shears, true
}

// mayShear reports whether moving variable v's centre may add one column to another.
func (s *span) mayShear(v, from, to int) bool {
	if to < from {
		return true
	}
	target := s.columns[to]
	hasVariable := slices.ContainsFunc(target.picks, func(p pick) bool { return p.variable == v })
	return s.forward && !s.endogenous(target) && !hasVariable
}

// aliasesForwardShear reports whether a shear to a later column has an aliased end.
func (s *System) aliasesForwardShear() bool {
	aliased := s.Factor.Aliased
	return slices.ContainsFunc(s.shears, func(shear shear) bool {
		return shear.to > shear.from && (slices.Contains(aliased, shear.from) || slices.Contains(aliased, shear.to))
	})
}

// lower returns m with one pick's index less by one, or from 0, without it.
func (c *Coding) lower(m monomial, at int) monomial {
	if m.picks[at].index == 0 {
		return monomial{c.Design.Terms[m.term].Parents[at], slices.Concat(m.picks[:at], m.picks[at+1:])}
	}
	picks := slices.Clone(m.picks)
	picks[at].index--
	return monomial{m.term, picks}
}

// express writes a monomial in the coded columns, by the one identity that
// codings rest on: a factor's indicators add up to 1.
func (s *span) express(m monomial, depth int) (parts []signed, ok bool) {
	const maxDepth = 8 // odd formulas could send the search in a circle
	if m.term < 0 || depth > maxDepth {
		return nil, false
	}
	if j, ok := s.find(m); ok {
		return []signed{{j, 1}}, true
	}
	ok = true
	add := func(m monomial, sign float64) {
		if !ok {
			return
		}
		var more []signed
		more, ok = s.express(m, depth+1)
		for _, p := range more {
			parts = append(parts, signed{p.column, p.sign * sign})
		}
	}
	addLevels := func(term int, others []pick, at, v, first int, sign float64) {
		for level := first; level < len(s.levels[v].keys); level++ {
			add(monomial{term, slices.Insert(slices.Clone(others), at, pick{v, level})}, sign)
		}
	}
	for _, t := range s.terms {
		summed := &s.Design.Terms[t.Summed]
		for _, member := range t.Members {
			v := member.Variable
			switch at := slices.Index(summed.Variables, v); {
			case member.Contrast && t.Summed == m.term && m.picks[at].index == 0:
				without := s.lower(m, at)
				add(without, 1)
				addLevels(m.term, without.picks, at, v, 1, -1)
				return parts, ok
			case !member.Contrast && s.Design.Variables[v].Role == design.Factor && summed.Parents[at] == m.term:
				addLevels(t.Summed, m.picks, at, v, 0, 1)
				return parts, ok
			}
		}
	}
	return nil, false
}

// Plain turns coefficients of the centred columns into those of the plain ones.
func (c *Coding) Plain(centred []dd.Float) []dd.Float {
	return c.plainIn(make([]dd.Float, len(c.Columns)), centred)
}

// plainIn is Plain into zeros, one for each column.
func (c *Coding) plainIn(w, centred []dd.Float) []dd.Float {
	copy(w, centred)
	c.shears.apply(w)
	return w
}

// centred undoes Plain.
func (c *Coding) centred(plain []dd.Float) []dd.Float {
	w := slices.Clone(plain)
	c.shears.undo(w)
	return w
}

// PlainCoordinates returns each plain column in the factor's basis. Without
// instruments that is the R of the design's QR decomposition, by columns.
func (s *System) PlainCoordinates() [][]dd.Float {
	if len(s.shears) == 0 {
		return s.Factor.Coordinates
	}
	columns := slices.Clone(s.Factor.Coordinates)
	for _, shear := range s.shears {
		from, to := columns[shear.from], columns[shear.to]
		column := make([]dd.Float, max(len(from), len(to)))
		copy(column, from)
		linalg.AddScaled(column, shear.by.Neg(), to)
		columns[shear.from] = column
	}
	return columns
}
