package formula

import "slices"

// maxDepth bounds nesting, and with it every recursion over a tree.
const maxDepth = 64

type nodeKind int

const (
	numberNode nodeKind = iota
	nameNode
	stringNode
	callNode  // text(args...)
	groupNode // (args[0])
	signNode  // text is "+", "-" or "!"
	powerNode // args[0]^args[1]
	chainNode // args joined by operators of one precedence; flat, so a long sum is not deep

	// Checking an expression makes these of names and strings.
	booleanNode // number is 0 or 1
	timeNode    // number is the seconds that text stands for
)

// A node is a piece of syntax. As in R, the model's algebra and expressions
// share one grammar, and a node means one or the other by where it stands.
type node struct {
	span
	kind       nodeKind
	text       string
	number     float64
	backticked bool
	args       []*node
	operator   string // in a chain or a power, the one before this operand
	label      string // in a call, this argument's name
	taken      bool   // it is a random term, where one may be

	// Checking an expression fills in the rest, and leaves only operands in args.
	result     Type                  // AnyType where a column decides it
	apply      func(float64) float64 // a call's function, if it has one operand
	settings   any                   // what apply was made from: see Operation
	derivative func(float64) float64 // of apply, unless that is made of steps
	constants  string                // a call's other arguments, as they are written
	unresolved bool                  // its constants are still to come from the data
	levels     []string              // the labels of cut, which apply indexes
	ranks      map[string]string     // for a comparison with an ordered category, by level
	values     *valueSet             // the list of %in%
	whole      bool                  // it is a whole variable, or the response
	scaling    *Scaling              // what a whole center() or scale() leaves to each fit
}

// is reports whether n is one of the given words, without backticks.
func (n *node) is(words ...string) bool {
	return n.kind == nameNode && !n.backticked && slices.Contains(words, n.text)
}

// calls reports whether n is a call of one of the given functions.
func (n *node) calls(names ...string) bool {
	return n.kind == callNode && slices.Contains(names, n.text)
}

// joins reports whether n is a chain whose first operator is one of those given.
func (n *node) joins(operators ...string) bool {
	return n.kind == chainNode && slices.Contains(operators, n.args[1].operator)
}

// ungrouped returns n without the parentheses around it.
func (n *node) ungrouped() *node {
	for n.kind == groupNode {
		n = n.args[0]
	}
	return n
}

// unwrapped is ungrouped, and without I() too.
func (n *node) unwrapped() *node {
	for n.kind == groupNode || n.calls("I") {
		n = n.args[0]
	}
	return n
}

// walk visits n and everything under it.
func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, arg := range n.args {
		arg.walk(visit)
	}
}

// syntax is a whole formula: response ~ model | effects | endogenous ~ instruments.
type syntax struct {
	response, model, effects, endogenous, instruments *node
	depth                                             int
}

type parser struct {
	source
	previous, next token
	depth, deepest int
}

// precedence lists the binary operators, loosest first. "!" binds between "&"
// and the comparisons, signs bind tighter than all these, and ^ tighter still.
var precedence = [...][]string{{"|", "||"}, {"&"}, comparisons, {"+", "-"}, {"*", "/"}, {"%%", "%/%", "%in%"}, {":"}}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">="}

// Levels of precedence. Outside all brackets, "|" ends a part of the formula.
const (
	bracketLevel = iota
	partLevel
	comparisonLevel
)

func parseSyntax(text string) (syntax, error) {
	var tree syntax
	p := &parser{source: source(text)}
	if err := p.advance(); err != nil {
		return tree, err
	}
	if p.at("~") || p.next.kind == endToken {
		return tree, p.errorf(p.next.span, "a formula starts with its response, as in y ~ x")
	}
	var err error
	if tree.response, err = p.chain(bracketLevel); err != nil {
		return tree, err
	}
	if p.at("=") || p.next.kind == endToken {
		return tree, p.errorf(p.next.span, "a formula needs ~ after its response, as in y ~ x")
	}
	if !p.at("~") {
		return tree, p.unexpected()
	}
	if tree.model, err = p.after(partLevel); err != nil {
		return tree, err
	}
	if err := p.bars(&tree); err != nil {
		return tree, err
	}
	if p.next.kind != endToken {
		return tree, p.unexpected()
	}
	tree.depth = p.deepest
	return tree, nil
}

// bars reads "| effects" and then "| endogenous ~ instruments", where they are present.
func (p *parser) bars(tree *syntax) error {
	for p.at("|") {
		bar := p.next.span
		part, err := p.after(partLevel)
		if err != nil {
			return err
		}
		if p.at("~") {
			tree.endogenous = part
			tree.instruments, err = p.after(partLevel)
			return err
		}
		if tree.effects != nil {
			return p.errorf(bar, barAdvice)
		}
		tree.effects = part
	}
	return nil
}

const barAdvice = "the parts of a formula are y ~ x | firm + year | price ~ tariff: terms, then any absorbed effects, then any instruments"

func (p *parser) advance() (err error) {
	p.previous = p.next
	p.next, err = p.scan(p.next.end)
	return err
}

// at reports whether the next token is one of the symbols.
func (p *parser) at(symbols ...string) bool {
	return p.next.kind == symbolToken && slices.Contains(symbols, p.next.text)
}

// after skips a symbol and reads the expression that follows it.
func (p *parser) after(level int) (*node, error) {
	if err := p.advance(); err != nil {
		return nil, err
	}
	return p.chain(level)
}

func (p *parser) chain(level int) (*node, error) {
	if level == len(precedence) {
		return p.signed()
	}
	first, err := p.chain(level + 1)
	if err != nil || !p.at(precedence[level]...) {
		return first, err
	}
	n := &node{span: first.span, kind: chainNode, args: []*node{first}}
	for p.at(precedence[level]...) {
		operator := p.next.text
		operand, err := p.after(level + 1)
		if err != nil {
			return nil, err
		}
		operand.operator = operator
		n.args = append(n.args, operand)
		n.end = operand.end
	}
	return n, nil
}

// signed reads a sign, a negation or a power. Every cycle of the grammar passes through it.
func (p *parser) signed() (*node, error) {
	p.depth++
	defer func() { p.depth-- }()
	p.deepest = max(p.deepest, p.depth)
	if p.depth > maxDepth {
		return nil, p.locate(p.next.span, tooDeep())
	}

	n := &node{span: p.next.span, kind: signNode, text: p.next.text}
	if !p.at("+", "-", "!") {
		base, err := p.operand()
		if err != nil || !p.at("^") {
			return base, err
		}
		n = &node{span: n.span, kind: powerNode, args: []*node{base}}
	}
	level := len(precedence)
	if p.at("!") {
		level = comparisonLevel
	}
	last, err := p.after(level)
	if err != nil {
		return nil, err
	}
	if n.kind == powerNode {
		last.operator = "^"
	}
	n.args = append(n.args, last)
	n.end = last.end
	return n, nil
}

func tooDeep() *Error {
	return overLimit(LimitDepth, maxDepth, "the formula is nested more than %d deep")
}

func (p *parser) operand() (*node, error) {
	t := p.next
	n := &node{span: t.span, text: t.text, number: t.number, backticked: t.kind == backtickToken}
	switch {
	case t.kind == numberToken:
		n.kind = numberNode
	case t.kind == stringToken:
		n.kind = stringNode
	case t.kind == nameToken || t.kind == backtickToken:
		n.kind = nameNode
	case p.at("("):
		inner, err := p.after(bracketLevel)
		if err != nil {
			return nil, err
		}
		n.kind, n.args = groupNode, []*node{inner}
		return n, p.close(n, ")")
	case p.at("["): // Python's list
		n.text = "c"
		return n, p.call(n, "]")
	case t.kind == endToken:
		return nil, p.errorf(p.previous.span, "the formula ends here; add what should follow")
	default:
		return nil, p.errorf(t.span, "expected a column, a number or ( here")
	}
	if err := p.advance(); err != nil {
		return nil, err
	}
	if t.kind != nameToken || !p.at("(") {
		return n, nil
	}
	if err := p.call(n, ")"); err != nil {
		return nil, err
	}
	if n.text == "Q" && len(n.args) == 1 && n.args[0].kind == stringNode && n.args[0].text != "" { // patsy's quoted name
		return &node{span: n.span, kind: nameNode, text: n.args[0].text, backticked: true}, nil
	}
	return n, nil
}

// call reads n's arguments, from the opening bracket to the closing one.
func (p *parser) call(n *node, closing string) error {
	n.kind = callNode
	if err := p.advance(); err != nil {
		return err
	}
	for more := !p.at(closing); more; {
		arg, err := p.argument()
		if err != nil {
			return err
		}
		n.args = append(n.args, arg)
		if more = p.at(","); more {
			if err := p.advance(); err != nil {
				return err
			}
		}
	}
	return p.close(n, closing)
}

func (p *parser) argument() (*node, error) {
	first, err := p.chain(bracketLevel)
	if err != nil || first.kind != nameNode || !p.at("=") {
		return first, err
	}
	value, err := p.after(bracketLevel)
	if err != nil {
		return nil, err
	}
	value.label = first.text
	return value, nil
}

// close reads the bracket that ends n.
func (p *parser) close(n *node, closing string) error {
	n.end = p.next.end
	switch {
	case p.next.kind == endToken:
		return p.errorf(n.span, "the closing %s is missing", closing)
	case !p.at(closing):
		return p.unexpected()
	}
	return p.advance()
}

// unexpected explains a token that cannot follow a complete expression.
func (p *parser) unexpected() error {
	advice := "an operator such as + is missing before this; a name with spaces or brackets needs backticks, as in `body mass (g)`"
	switch {
	case p.at(")"):
		advice = "no ( matches this"
	case p.at("]"):
		advice = "no [ matches this"
	case p.at("~"):
		advice = "a formula has one ~ outside all parentheses, and another only for instruments, as in y ~ x | price ~ tariff"
	case p.at("|"):
		advice = barAdvice
	case p.at("||"):
		advice = "put a random term in parentheses, as in y ~ x + (1 + x || g), and otherwise write |"
	case p.at(","):
		advice = "join terms with +, and write decimals with a point"
	case p.at("="):
		advice = "= only names a function's argument; compare with =="
	}
	return p.errorf(p.next.span, "%s", advice)
}
