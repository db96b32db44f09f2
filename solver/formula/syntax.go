package formula

import "strings"

// maxDepth bounds nesting, and with it every recursion over a tree.
const maxDepth = 64

type nodeKind int

const (
	numberNode nodeKind = iota
	nameNode
	stringNode
	callNode  // text(args...)
	groupNode // (args[0])
	signNode  // text is "+" or "-"
	powerNode // args[0]^args[1]
	chainNode // args joined by operators of one precedence; flat, so a long sum is not deep
)

// A node is a piece of syntax. As in R, the model's algebra and arithmetic
// share one grammar, and a node means one or the other by where it stands.
type node struct {
	span
	kind       nodeKind
	text       string
	number     float64
	backticked bool
	args       []*node
	operator   byte   // in a chain or a power, the one before this operand
	label      string // in a call, this argument's name
}

// is reports whether n is the given word, without backticks.
func (n *node) is(word string) bool {
	return n.kind == nameNode && !n.backticked && n.text == word
}

// ungrouped returns n without the parentheses around it.
func (n *node) ungrouped() *node {
	for n.kind == groupNode {
		n = n.args[0]
	}
	return n
}

// syntax is a whole formula: response ~ model | absorb.
type syntax struct{ response, model, absorb *node }

type parser struct {
	source
	previous, next token
	depth          int
}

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
	if tree.response, err = p.chain(0); err != nil {
		return tree, err
	}
	if p.at("=") || p.next.kind == endToken {
		return tree, p.errorf(p.next.span, "a formula needs ~ after its response, as in y ~ x")
	}
	if !p.at("~") {
		return tree, p.unexpected()
	}
	if tree.model, err = p.after(); err != nil {
		return tree, err
	}
	if p.at("|") {
		if tree.absorb, err = p.after(); err != nil {
			return tree, err
		}
	}
	if p.next.kind != endToken {
		return tree, p.unexpected()
	}
	return tree, nil
}

func (p *parser) advance() (err error) {
	p.previous = p.next
	p.next, err = p.scan(p.next.end)
	return err
}

// at reports whether the next token is one of the symbols.
func (p *parser) at(symbols string) bool {
	return p.next.kind == symbolToken && strings.Contains(symbols, p.next.text)
}

// after skips a symbol and reads the expression that follows it.
func (p *parser) after() (*node, error) {
	if err := p.advance(); err != nil {
		return nil, err
	}
	return p.chain(0)
}

// precedence lists the left-associative operators, loosest first. Signs bind
// tighter than these, and ^ tighter still.
var precedence = [...]string{"+-", "*/", ":"}

func (p *parser) chain(level int) (*node, error) {
	if level == len(precedence) {
		return p.signed()
	}
	first, err := p.chain(level + 1)
	if err != nil || !p.at(precedence[level]) {
		return first, err
	}
	n := &node{span: first.span, kind: chainNode, args: []*node{first}}
	for p.at(precedence[level]) {
		operator := p.next.text[0]
		if err := p.advance(); err != nil {
			return nil, err
		}
		operand, err := p.chain(level + 1)
		if err != nil {
			return nil, err
		}
		operand.operator = operator
		n.args, n.end = append(n.args, operand), operand.end
	}
	return n, nil
}

// signed reads a sign or a power. Every cycle of the grammar passes through it.
func (p *parser) signed() (*node, error) {
	if p.depth++; p.depth > maxDepth {
		return nil, p.locate(p.next.span, overLimit(LimitDepth, maxDepth, "the formula is nested more than %d deep"))
	}
	defer func() { p.depth-- }()

	n := &node{span: p.next.span, kind: signNode, text: p.next.text}
	if !p.at("+-") {
		base, err := p.operand()
		if err != nil || !p.at("^") {
			return base, err
		}
		n.kind, n.args = powerNode, []*node{base}
	}
	if err := p.advance(); err != nil {
		return nil, err
	}
	last, err := p.signed()
	if err != nil {
		return nil, err
	}
	if n.kind == powerNode {
		last.operator = '^'
	}
	n.args, n.end = append(n.args, last), last.end
	return n, nil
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
		inner, err := p.after()
		if err != nil {
			return nil, err
		}
		n.kind, n.args = groupNode, []*node{inner}
		return n, p.close(n)
	case t.kind == endToken:
		return nil, p.errorf(p.previous.span, "the formula ends here; add what should follow")
	default:
		return nil, p.errorf(t.span, "expected a column, a number or ( here")
	}
	if err := p.advance(); err != nil {
		return nil, err
	}
	if t.kind == nameToken && p.at("(") {
		return n, p.call(n)
	}
	return n, nil
}

// call reads the arguments that follow the name n.
func (p *parser) call(n *node) error {
	n.kind = callNode
	if err := p.advance(); err != nil {
		return err
	}
	for more := !p.at(")"); more; {
		arg, err := p.chain(0)
		if err != nil {
			return err
		}
		if arg.kind == nameNode && p.at("=") {
			label := arg.text
			if arg, err = p.after(); err != nil {
				return err
			}
			arg.label = label
		}
		n.args = append(n.args, arg)
		if more = p.at(","); more {
			if err := p.advance(); err != nil {
				return err
			}
		}
	}
	return p.close(n)
}

// close reads the parenthesis that ends n.
func (p *parser) close(n *node) error {
	n.end = p.next.end
	switch {
	case p.next.kind == endToken:
		return p.errorf(n.span, "the closing ) is missing")
	case !p.at(")"):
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
	case p.at("~"):
		advice = "a formula has one ~, outside all parentheses"
	case p.at("|"):
		advice = "| comes once, at the end, to absorb one column, as in y ~ x | firm; random effects are not supported"
	case p.at(","):
		advice = "join terms with +, and write decimals with a point"
	case p.at("="):
		advice = "= only names a function's argument"
	}
	return p.errorf(p.next.span, "%s", advice)
}

// format writes arithmetic as R deparses it, with column names passed through name.
func (n *node) format(name func(string) string) string {
	var b strings.Builder
	n.write(&b, name)
	return b.String()
}

func (n *node) write(b *strings.Builder, name func(string) string) {
	switch n.kind {
	case numberNode:
		b.WriteString(formatNumber(n.number))
	case nameNode:
		if n.is("pi") {
			b.WriteString("pi")
		} else {
			b.WriteString(name(n.text))
		}
	case callNode, groupNode:
		if n.kind == callNode {
			b.WriteString(n.text)
		}
		b.WriteByte('(')
		n.args[0].write(b, name)
		b.WriteByte(')')
	case signNode:
		b.WriteString(n.text)
		n.args[0].write(b, name)
	case powerNode:
		n.args[0].write(b, name)
		b.WriteByte('^')
		n.args[1].write(b, name)
	case chainNode:
		n.args[0].write(b, name)
		for _, arg := range n.args[1:] {
			b.WriteString(spacedOperators[arg.operator])
			arg.write(b, name)
		}
	}
}

var spacedOperators = map[byte]string{'+': " + ", '-': " - ", '*': " * ", '/': "/"}
