package formula

import (
	"slices"
	"unicode/utf8"
)

// A builder gives a syntax tree its meaning.
type builder struct {
	source
	Config

	variables []*Variable    // every one mentioned, in order; the response is first
	byText    map[string]int // by canonical text
	bySource  map[string]int // by text as typed, so that a repeated basis is built once
	response  *Expr
	reserved  map[string]bool // the names after any bar
	intercept bool

	dot        []Term // what "." stands for, once it has been needed
	dots       int    // how many times it has
	constantPi *node  // a use of pi as a number, if any

	work         int // left for expanding terms
	basisColumns int // built so far

	unresolved bool // see Formula
}

func newBuilder(text string, c Config) *builder {
	return &builder{
		source: source(text), Config: c,
		byText: map[string]int{}, bySource: map[string]int{}, reserved: map[string]bool{},
		intercept: true,
		work:      workPerTerm*c.MaxTerms + workPerByte*len(text),
	}
}

func (b *builder) formula(tree syntax) (*Formula, error) {
	if !tree.model.hasOffset() { // sums hold the response less its offset
		tree.response.leaveScalingToFit()
	}
	response, factor := tree.response.outOfFactor()
	var err error
	if b.response, err = b.responseExpr(response); err != nil {
		return nil, err
	}
	b.intern(plainVariable(b.response))
	f := &Formula{Response: b.response, FactorResponse: factor}
	b.reserve(tree.effects, tree.endogenous, tree.instruments)
	random := tree.model.takeRandom()
	for _, n := range random {
		b.reserve(n.args[1])
	}
	if tree.effects != nil {
		if f.Effects, err = b.readEffects(tree.effects); err != nil {
			return nil, err
		}
	}
	if err := b.readModel(f, tree.model); err != nil {
		return nil, err
	}
	if tree.endogenous != nil {
		if f.Endogenous, err = b.stageTerms(tree.endogenous, f.AllTerms()); err != nil {
			return nil, err
		}
		if f.Instruments, err = b.stageTerms(tree.instruments, f.AllTerms()); err != nil {
			return nil, err
		}
	}
	if f.Random, err = b.readRandom(random); err != nil {
		return nil, err
	}
	if b.constantPi != nil && b.hasColumn("pi", f) {
		return nil, b.errorf(b.constantPi.span, "a column has this name too; write `pi` in backticks for the column, or 3.141592653589793")
	}

	f.Intercept = b.intercept || len(f.Effects) > 0
	if err := b.checkSmooths(f); err != nil {
		return nil, err
	}
	parts := [][]Term{f.Terms, f.Endogenous, f.Instruments}
	for _, r := range f.Random {
		parts = append(parts, r.Terms)
	}
	f.Variables = renumber(b.variables, parts...)
	f.Unused = unusedColumns(b.variables, f)
	f.Unresolved = b.unresolved
	if err := b.checkSize(f, tree.depth); err != nil {
		return nil, err
	}
	f.disambiguateNames()
	return f, nil
}

func (n *node) hasOffset() bool {
	return n.calls("offset") || slices.ContainsFunc(n.args, (*node).hasOffset)
}

// readModel fills in the terms and the offsets before any bar.
func (b *builder) readModel(f *Formula, n *node) error {
	terms, err := b.terms(n, true)
	if err != nil {
		return err
	}
	for _, t := range sortByDegree(terms) {
		hasOffset := slices.ContainsFunc(t, func(v int) bool { return b.variables[v].Kind == offset })
		switch {
		case hasOffset && len(t) > 1:
			return b.errorf(n.span, "an offset cannot be in an interaction; add it by itself, as in y ~ x + offset(z)")
		case hasOffset:
			f.Offsets = append(f.Offsets, b.variables[t[0]].Input)
		case len(t) > 1 || t[0] != 0: // not the response
			f.Terms = append(f.Terms, t)
		}
	}
	return nil
}

func sortByDegree(terms []Term) []Term {
	slices.SortStableFunc(terms, func(s, t Term) int { return len(s) - len(t) })
	return terms
}

func (b *builder) hasColumn(name string, f *Formula) bool {
	return slices.Contains(b.Columns, name) || slices.Contains(f.keyColumns(), name) ||
		slices.ContainsFunc(b.variables, func(v *Variable) bool { return slices.Contains(v.Input.columns, name) })
}

// intern returns the index of v, or of an equal variable mentioned before.
func (b *builder) intern(v *Variable) int {
	i, ok := b.byText[v.text]
	if !ok {
		i = len(b.variables)
		b.byText[v.text] = i
		b.variables = append(b.variables, v)
	}
	return i
}

// expandDot returns the terms that "." stands for.
func (b *builder) expandDot(n *node) ([]Term, error) {
	if b.Columns == nil {
		return nil, b.errorf(n.span, "the dot stands for the data's other columns, and there is no data yet; name the columns")
	}
	b.dots++
	if b.dots == 1 {
		taken := map[string]bool{}
		for _, name := range b.response.columns {
			taken[name] = true
		}
		for _, name := range b.Columns {
			if name == "" || !utf8.ValidString(name) {
				return nil, b.errorf(n.span, "the data has a column whose name, %s, cannot be used; rename it, or name the columns you want", excerpt(name))
			}
			if taken[name] || b.reserved[name] {
				continue
			}
			taken[name] = true
			if len(b.dot) == b.MaxTerms {
				return nil, b.tooManyTerms(n)
			}
			column := newExpr(&node{kind: nameNode, text: name, backticked: true})
			b.dot = append(b.dot, Term{b.intern(plainVariable(column))})
		}
	}
	return slices.Clone(b.dot), nil
}

// renumber returns the variables that the parts use, those of an earlier part
// first, and points the terms at them.
func renumber(all []*Variable, parts ...[]Term) []*Variable {
	var kept []*Variable
	index := map[int]int{}
	for _, terms := range parts {
		for _, v := range normalize(slices.Concat(terms...)) {
			if _, ok := index[v]; !ok {
				index[v] = len(kept)
				kept = append(kept, all[v])
			}
		}
		for i, t := range terms {
			terms[i] = make(Term, len(t))
			for j, v := range t {
				terms[i][j] = index[v]
			}
			slices.Sort(terms[i])
		}
	}
	return kept
}

func unusedColumns(mentioned []*Variable, f *Formula) []string {
	seen := map[string]bool{}
	f.Reads(func(column string, _ Type) { seen[column] = true })
	var unused []string
	for _, v := range mentioned {
		for _, name := range v.Input.columns {
			if !seen[name] {
				seen[name] = true
				unused = append(unused, name)
			}
		}
	}
	return unused
}

// checkSize refuses a formula that is too wide, or whose canonical form could
// not be parsed again.
func (b *builder) checkSize(f *Formula, depth int) error {
	var columns, nameBytes float64 // a product of widths can overflow an int
	if f.Intercept {
		columns++
	}
	for _, t := range f.AllTerms() {
		product, name := 1.0, 0
		for _, v := range t {
			product *= float64(f.Variables[v].ColumnCount())
			name += len(f.Variables[v].Input.text)
		}
		columns += product
		nameBytes += product * float64(name)
	}
	if columns > float64(b.MaxColumns) {
		return b.tooWide()
	}
	if nameBytes > 8*float64(b.MaxBytes) { // a basis repeats its input's name in every column's
		return overLimit(LimitBytes, b.MaxBytes, "the coefficients' names would be longer than 8 times %d bytes; use fewer columns or shorter names")
	}
	left := b.MaxBytes
	for _, piece := range f.pieces() {
		left -= len(piece)
		if left < 0 {
			return overLimit(LimitBytes, b.MaxBytes, "written out in full, the formula is longer than %d bytes; use fewer terms or shorter names")
		}
	}
	if depth > maxDepth/2 { // constants that were written in may nest a little deeper
		if _, err := parseSyntax(f.String()); err != nil {
			return tooDeep()
		}
	}
	return nil
}

func (b *builder) tooWide() *Error {
	return overLimit(LimitColumns, b.MaxColumns, "the model would have more than %d columns; use fewer terms or smaller bases")
}
