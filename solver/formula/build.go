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
	absorb    string
	intercept bool

	dot        []Term // what "." stands for, once it has been needed
	dots       int    // how many times it has
	constantPi *node  // a use of pi as a number, if any

	work         int // left for expanding terms
	basisColumns int // built so far
}

func newBuilder(text string, c Config) *builder {
	return &builder{
		source: source(text), Config: c,
		byText: map[string]int{}, bySource: map[string]int{},
		intercept: true,
		work:      workPerTerm*c.MaxTerms + workPerByte*len(text),
	}
}

func (b *builder) formula(tree syntax) (*Formula, error) {
	var err error
	if b.response, err = b.expr(tree.response); err != nil {
		return nil, err
	}
	b.intern(plainVariable(b.response))
	if n := tree.absorb; n != nil {
		if n.kind != nameNode || n.is(".") {
			return nil, b.errorf(n.span, "| takes the name of one column, as in y ~ x | firm; write any other as a term, factor(year)")
		}
		if slices.Contains(b.response.columns, n.text) {
			return nil, b.errorf(n.span, "the response cannot be absorbed")
		}
		b.absorb = n.text
	}
	terms, err := b.terms(tree.model, true)
	if err != nil {
		return nil, err
	}
	if b.constantPi != nil && b.hasColumn("pi") {
		return nil, b.errorf(b.constantPi.span, "a column has this name too; write `pi` in backticks for the column, or 3.141592653589793")
	}

	terms = slices.DeleteFunc(terms, func(t Term) bool { return len(t) == 1 && t[0] == 0 }) // the response
	slices.SortStableFunc(terms, func(s, t Term) int { return len(s) - len(t) })
	f := &Formula{Response: b.response, Intercept: b.intercept || b.absorb != "", Absorb: b.absorb}
	f.Variables, f.Terms = renumber(b.variables, terms)
	f.Unused = unusedColumns(b.variables, f)
	if err := b.checkSize(f); err != nil {
		return nil, err
	}
	f.disambiguateNames()
	return f, nil
}

func (b *builder) hasColumn(name string) bool {
	return b.absorb == name || slices.Contains(b.Columns, name) ||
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
	if b.dots++; b.dots == 1 {
		taken := map[string]bool{}
		for _, name := range b.response.columns {
			taken[name] = true
		}
		for _, name := range b.Columns {
			if name == "" || !utf8.ValidString(name) {
				return nil, b.errorf(n.span, "the data has a column whose name, %s, cannot be used; rename it, or name the columns you want", excerpt(name))
			}
			if taken[name] || name == b.absorb {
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

// renumber keeps only the variables that terms use.
func renumber(all []*Variable, terms []Term) ([]*Variable, []Term) {
	used := make([]bool, len(all))
	for _, t := range terms {
		for _, v := range t {
			used[v] = true
		}
	}
	var kept []*Variable
	index := make([]int, len(all))
	for i, v := range all {
		if used[i] {
			index[i] = len(kept)
			kept = append(kept, v)
		}
	}
	var renumbered []Term
	for _, t := range terms {
		u := make(Term, len(t))
		for i, v := range t {
			u[i] = index[v]
		}
		renumbered = append(renumbered, u)
	}
	return kept, renumbered
}

func unusedColumns(mentioned []*Variable, f *Formula) []string {
	seen := map[string]bool{f.Absorb: true}
	for _, v := range append([]*Variable{mentioned[0]}, f.Variables...) {
		for _, name := range v.Input.columns {
			seen[name] = true
		}
	}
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
func (b *builder) checkSize(f *Formula) error {
	var columns, nameBytes float64 // a product of widths can overflow an int
	if f.Intercept {
		columns++
	}
	for _, t := range f.Terms {
		product, name := 1.0, 0
		for _, v := range t {
			product *= float64(f.Variables[v].width())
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
		if left -= len(piece); left < 0 {
			return overLimit(LimitBytes, b.MaxBytes, "written out in full, the formula is longer than %d bytes; use fewer terms or shorter names")
		}
	}
	return nil
}

func (b *builder) tooWide() *Error {
	return overLimit(LimitColumns, b.MaxColumns, "the model would have more than %d columns; use fewer terms or smaller bases")
}
