package formula

import (
	"fmt"
	"slices"
	"strings"
)

// A RandomTerm gives each level of a grouping its own coefficients: (1 + x | g).
type RandomTerm struct {
	Grouping  Grouping
	Intercept bool
	// Terms are the slopes, in R's order.
	Terms []Term
	// Uncorrelated marks (1 + x || g).
	Uncorrelated bool
}

// A Grouping has a level for each combination of the values in these columns.
type Grouping []string

// String returns the grouping as a formula writes it, such as school:class.
func (g Grouping) String() string { return strings.Join(Effect(g).names(), ":") }

// Key is the same for any order of the columns.
func (g Grouping) Key() string { return Grouping(slices.Sorted(slices.Values(g))).String() }

// Equal reports whether two groupings have the same columns, in any order.
func (g Grouping) Equal(other Grouping) bool { return g.Key() == other.Key() }

// isRandom reports whether n, among terms, is a random term.
func (n *node) isRandom() bool { return n.ungrouped().joins("|", "||") }

// takeRandom returns the random terms that a model adds, and marks them for [builder.terms] to pass over.
func (n *node) takeRandom() (taken []*node) {
	switch {
	case n.isRandom():
		n.taken = true
		return []*node{n.ungrouped()}
	case n.kind == groupNode, n.kind == signNode && n.text == "+", n.joins("+", "-"):
		for _, arg := range n.args {
			if arg.operator != "-" {
				taken = append(taken, arg.takeRandom()...)
			}
		}
	}
	return taken
}

const (
	misplacedRandom = "a random term is added by itself, before any bar, as in y ~ x + (1 + x | g); for either of two conditions write I(a | b)"
	groupingAdvice  = "a grouping is a column, or columns combined by : or nested by /, as in (1 | a/b); " +
		"put a function's values, such as month(t), in a column of their own; for crossed ones write (1 | a) + (1 | b), and for either of two conditions I(a | b)"
)

// readRandom reads the terms that takeRandom found.
func (b *builder) readRandom(nodes []*node) ([]RandomTerm, error) {
	var all []RandomTerm
	owners := map[string]int{} // by grouping and term
	size := 0
	for _, n := range nodes {
		r, err := b.randomCoefficients(n)
		if err != nil {
			return nil, err
		}
		groupings, err := b.groupings(nil, n.args[1])
		if err != nil {
			return nil, err
		}
		for _, r.Grouping = range groupings {
			size += len(r.Grouping) + len(r.Terms)
			if size > b.MaxTerms {
				return nil, b.tooManyTerms(n)
			}
			if hasRepeats(r.Grouping) {
				return nil, b.errorf(n.args[1].span, "this grouping names a column twice")
			}
			keys := r.keys()
			if owner, ok := owners[keys[0]]; ok && all[owner].Uncorrelated == r.Uncorrelated && slices.Equal(all[owner].keys(), keys) {
				continue
			}
			for _, key := range keys {
				if _, ok := owners[key]; ok {
					return nil, b.errorf(n.span, "an earlier term gives each level of %s one of these coefficients too, and their variances could not be told apart; "+
						"write (1 + x | g) alone, or (1 | g) + (0 + x | g)", excerpt(r.Grouping.String()))
				}
				owners[key] = len(all)
			}
			r.Terms = slices.Clone(r.Terms) // each is renumbered
			all = append(all, r)
		}
	}
	return all, nil
}

// keys names r's coefficients, whatever the order in which they were written.
func (r RandomTerm) keys() (keys []string) {
	grouping := r.Grouping.Key()
	if r.Intercept {
		keys = append(keys, grouping)
	}
	for _, t := range r.Terms {
		keys = append(keys, fmt.Sprint(grouping, t))
	}
	slices.Sort(keys)
	return keys
}

// randomCoefficients reads what is before a random term's bar.
func (b *builder) randomCoefficients(n *node) (RandomTerm, error) {
	if len(n.args) > 2 {
		return RandomTerm{}, b.errorf(n.span, "a random term has one bar; for b within a write (1 | a/b)")
	}
	if n.args[0].isCondition() {
		return RandomTerm{}, b.errorf(n.span, "put a condition inside I(), as in I(x > 5 | z > 5), or (I(x > 5) | g) for a random slope")
	}
	fixed := b.intercept
	b.intercept = true
	terms, err := b.terms(n.args[0], true)
	r := RandomTerm{Intercept: b.intercept, Terms: sortByDegree(terms), Uncorrelated: n.joins("||") && len(terms) > 0}
	b.intercept = fixed
	if err != nil {
		return r, err
	}
	if !r.Intercept && len(terms) == 0 {
		return r, b.errorf(n.span, "this leaves the levels no coefficient; write (1 | g) for an intercept, or (0 + x | g) for a slope alone")
	}
	for _, v := range slices.Concat(terms...) {
		switch {
		case v == 0:
			return r, b.errorf(n.span, "the response cannot have a random slope")
		case b.variables[v].Kind == offset:
			return r, b.errorf(n.span, "an offset has no coefficient; add it by itself, as in y ~ offset(z) + (1 | g)")
		case b.variables[v].IsSmooth():
			return r, b.errorf(n.span, "a smooth cannot be in a random term; write s(x) + (1 | g) for one curve, or (ns(x, df=3) | g) for a curve in each level")
		}
	}
	return r, nil
}

// groupings reads what is after a random term's bar, each nested in the columns of outer.
func (b *builder) groupings(outer Grouping, n *node) ([]Grouping, error) {
	n = n.ungrouped()
	if !n.joins("/") {
		columns, err := b.appendColumns(slices.Clone(outer), n, groupingAdvice, "the response cannot be a grouping")
		if len(columns) > maxDepth {
			return nil, b.locate(n.span, tooDeep())
		}
		return []Grouping{columns}, err
	}
	var all []Grouping
	for _, arg := range n.args {
		if arg.operator == "*" {
			return nil, b.errorf(n.span, groupingAdvice)
		}
		inner, err := b.groupings(outer, arg)
		if err != nil {
			return nil, err
		}
		all = append(all, inner...)
		outer = all[len(all)-1]
	}
	return all, nil
}
