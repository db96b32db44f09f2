package formula

import (
	"encoding/binary"
	"math"
	"slices"
)

// Expansion has a budget, counted in the variables of every term that it
// forms, because a short formula can form the same few terms over and over.
// It is enough for the largest power that stays within MaxTerms.
const (
	workPerTerm = 1024
	workPerByte = 8
)

// terms expands a piece of the model, in R's order. adding is false inside
// what is being removed, where 0 and 1 swap their meanings.
func (b *builder) terms(n *node, adding bool) ([]Term, error) {
	if n.taken {
		return nil, nil
	}
	if n.isRandom() {
		return nil, b.errorf(n.ungrouped().span, misplacedRandom)
	}
	if n.isCondition() {
		return nil, b.errorf(n.span, "put a condition inside I(), as in I(x > 5)")
	}
	if n.kind == groupNode && n.args[0].isCondition() || n.joins("%%", "%/%") || n.joins("%in%") && n.args[1].calls("c") {
		n = &node{span: n.span, kind: callNode, text: "I", args: []*node{n.ungrouped()}}
	}
	switch n.kind {
	case numberNode:
		if n.number != 0 && n.number != 1 {
			return nil, b.errorf(n.span, "the only numbers among terms are 0 and 1, for the intercept; put arithmetic inside I(), as in I(x * 2), and backticks around a name that is a number")
		}
		b.intercept = (n.number == 1) == adding
		return nil, nil
	case stringNode:
		return nil, b.errorf(n.span, quotedColumn)
	case groupNode:
		return b.terms(n.args[0], adding)
	case signNode:
		if n.text == "+" {
			return b.terms(n.args[0], adding)
		}
		_, err := b.terms(n.args[0], !adding)
		return nil, err
	case powerNode:
		return b.power(n, adding)
	case chainNode:
		if n.joins("+", "-") {
			return b.sum(n, adding)
		}
		return b.product(n, adding)
	}
	if n.is(".") {
		return b.expandDot(n)
	}
	if _, own := b.Bases["i"]; n.calls("i") && !own {
		term, err := b.indicators(n)
		return []Term{term}, err
	}
	v, err := b.variable(n)
	return []Term{{v}}, err
}

// isCondition reports whether n's outermost operator gives a boolean, and binds
// so loosely that among terms it would take in its neighbours.
func (n *node) isCondition() bool {
	return n.joins(comparisons...) || n.joins("&") || n.kind == signNode && n.text == "!"
}

func (b *builder) sum(n *node, adding bool) ([]Term, error) {
	set := b.newSet(n)
	for _, arg := range n.args {
		removed := arg.operator == "-"
		terms, err := b.terms(arg, adding != removed)
		if err != nil {
			return nil, err
		}
		if removed {
			set.remove(terms)
		} else {
			set.add(terms)
		}
		if set.err != nil {
			break
		}
	}
	return set.result()
}

// product expands a chain of ":", of "%in%", or of "*" and "/".
func (b *builder) product(n *node, adding bool) ([]Term, error) {
	var left []Term
	var common Term // single terms after ":", multiplied in last so that a:b:c:… takes linear time
	for i, arg := range n.args {
		dots := b.dots
		right, err := b.terms(arg, adding)
		if err != nil {
			return nil, err
		}
		if len(right) == 0 && b.dots == dots { // R would silently drop terms: y ~ 1/x is y ~ 1
			return nil, b.errorf(n.span, "here %s combines terms, and one side has none; put arithmetic inside I(), as in I(1/x)", n.args[max(i, 1)].operator)
		}
		if i == 0 {
			left = right
			continue
		}
		if arg.operator == ":" && len(right) == 1 {
			common = append(common, right[0]...)
			continue
		}
		set := b.newSet(n)
		switch arg.operator {
		case ":":
			set.addProducts(left, right)
		case "*":
			set.add(left)
			set.add(right)
			set.addProducts(left, right)
		case "/":
			set.add(left)
			set.addProducts([]Term{normalize(slices.Concat(left...))}, right)
		case "%in%":
			set.addProducts(left, []Term{normalize(slices.Concat(right...))})
		default:
			return nil, b.errorf(n.span, "put arithmetic inside I(), as in I(x %%%% 2)")
		}
		if left, err = set.result(); err != nil {
			return nil, err
		}
	}
	if common == nil {
		return left, nil
	}
	set := b.newSet(n)
	set.addProducts(left, []Term{normalize(common)})
	return set.result()
}

// normalize sorts t and drops its repeats, in place.
func normalize(t Term) Term {
	slices.Sort(t)
	return slices.Compact(t)
}

func (b *builder) power(n *node, adding bool) ([]Term, error) {
	dots := b.dots
	base, err := b.terms(n.args[0], adding)
	if err != nil {
		return nil, err
	}
	if len(base) < 2 && b.dots == dots {
		return nil, b.errorf(n.span, "here ^ crosses terms, and would leave a single one unchanged; for a power write I(x^2), or poly(x, 2) for x and its square")
	}
	k := n.args[1]
	if k.kind != numberNode || k.number < 2 || k.number != math.Trunc(k.number) {
		return nil, b.errorf(n.span, "here ^ crosses terms, and needs a whole number of 2 or more; put arithmetic inside I()")
	}
	terms := base
	for i := 1.0; i < k.number; i++ {
		set := b.newSet(n)
		set.addProducts(base, terms)
		next, err := set.result()
		if err != nil || slices.EqualFunc(next, terms, slices.Equal) {
			return next, err
		}
		terms = next
	}
	return terms, nil
}

func (b *builder) tooManyTerms(n *node) error {
	return b.locate(n.span, overLimit(LimitTerms, b.MaxTerms, "this expands to more than %d terms; use fewer columns or interactions"))
}

// A termSet holds distinct terms in order of arrival. Past a limit it keeps the
// error and does no more work.
type termSet struct {
	builder *builder
	node    *node
	terms   []Term // nil where one was removed
	index   map[string]int
	key     []byte // of the term last looked up
	err     error
}

func (b *builder) newSet(n *node) *termSet {
	return &termSet{builder: b, node: n, index: map[string]int{}}
}

// find looks t up, and charges the builder for it.
func (s *termSet) find(t Term) (int, bool) {
	b := s.builder
	b.work -= len(t) + 1
	if b.work < 0 && s.err == nil {
		s.err = b.locate(s.node.span, overLimit(LimitTerms, b.MaxTerms, "this takes more work to expand than %d terms should; write it with fewer repeats"))
	}
	s.key = s.key[:0]
	for _, v := range t {
		s.key = binary.AppendUvarint(s.key, uint64(v))
	}
	i, ok := s.index[string(s.key)]
	return i, ok
}

// insert adds a copy of t, unless it is there already.
func (s *termSet) insert(t Term) {
	if _, ok := s.find(t); ok || s.err != nil {
		return
	}
	if len(s.index) == s.builder.MaxTerms {
		s.err = s.builder.tooManyTerms(s.node)
		return
	}
	s.index[string(s.key)] = len(s.terms)
	s.terms = append(s.terms, slices.Clone(t))
}

func (s *termSet) add(terms []Term) {
	for _, t := range terms {
		s.insert(t)
	}
}

func (s *termSet) remove(terms []Term) {
	for _, t := range terms {
		if i, ok := s.find(t); ok {
			s.terms[i] = nil
			delete(s.index, string(s.key))
		}
	}
}

func (s *termSet) addProducts(left, right []Term) {
	var product Term
	for _, l := range left {
		for _, r := range right {
			if s.err != nil {
				return
			}
			product = append(append(product[:0], l...), r...)
			s.insert(normalize(product))
		}
	}
}

func (s *termSet) result() ([]Term, error) {
	return slices.DeleteFunc(s.terms, func(t Term) bool { return t == nil }), s.err
}
