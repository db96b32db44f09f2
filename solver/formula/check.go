package formula

import (
	"math"
	"slices"
	"strings"
)

// expr reads n as an expression on at least one column.
func (b *builder) expr(n *node) (*Expr, error) {
	n = n.ungrouped()
	if n.is("pi") {
		n.backticked = true // alone it can only be a column
	}
	if n.kind == stringNode {
		return nil, b.errorf(n.span, quotedColumn)
	}
	if err := b.check(n); err != nil {
		return nil, err
	}
	e := newExpr(n)
	if len(e.columns) == 0 {
		if strings.Contains(e.text, "pi") {
			return nil, b.errorf(n.span, "this uses no column; write `pi` in backticks for a column of that name")
		}
		return nil, b.errorf(n.span, usesNoColumn)
	}
	return e, nil
}

// numericExpr is expr where text will not do.
func (b *builder) numericExpr(n *node) (*Expr, error) {
	e, err := b.expr(n)
	if err != nil {
		return nil, err
	}
	return e, b.requireNumbers(e.root)
}

const usesNoColumn = "this uses no column, so it is the same in every row"

const quotedColumn = "quotes make a string; put backticks around a column's name, as in `body mass`"

// check refuses what is not an expression, and readies the rest to be computed.
func (b *builder) check(n *node) error {
	switch {
	case n.is("."):
		return b.errorf(n.span, "the dot stands for terms, so it cannot be in a function or the response; name a column")
	case n.is("pi"):
		b.constantPi = n
		n.number, n.result = math.Pi, NumberType
	case n.kind == nameNode, n.kind == booleanNode:
	case n.kind == stringNode:
		if n.text == "" {
			return b.errorf(n.span, "empty text is a missing value, which equals nothing")
		}
		n.text, n.result = b.Fold(n.text), TextType
	case n.kind == callNode:
		return b.checkCall(n)
	case n.kind == groupNode:
		err := b.check(n.args[0])
		n.result = n.args[0].result
		return err
	case n.joins(":"):
		return b.errorf(n.span, "a colon is not arithmetic; multiply with *, or list numbers as c(1, 2, 3)")
	case n.kind == chainNode && slices.ContainsFunc(n.args, func(arg *node) bool { return arg.operator == "%in%" }):
		return b.checkMembership(n)
	case n.joins(comparisons...):
		return b.checkComparison(n)
	case n.kind == chainNode && slices.ContainsFunc(n.args, func(arg *node) bool { return arg.operator == "||" }):
		return b.errorf(n.span, "write | for either of two conditions; || is only for a random term, as in y ~ x + (1 + x || g)")
	case n.joins("&", "|"), n.kind == signNode && n.text == "!":
		n.result = BooleanType
		if n.kind == signNode {
			n.apply = not
		}
		return b.checkNumbers(readBooleans(n.args)...)
	default:
		n.result = NumberType
		return b.checkNumbers(n.args...)
	}
	return nil
}

func (b *builder) checkAll(nodes ...*node) error {
	for _, n := range nodes {
		if err := b.check(n); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) checkNumbers(nodes ...*node) error {
	if err := b.checkAll(nodes...); err != nil {
		return err
	}
	return b.requireNumbers(nodes...)
}

func (b *builder) requireNumbers(nodes ...*node) error {
	for _, n := range nodes {
		if n.kind == stringNode {
			return b.errorf(n.span, quotedColumn)
		}
		if n.result == TextType {
			return b.errorf(n.span, "this gives text where a number is needed; use it as a term, or compare it with ==")
		}
	}
	return nil
}

var booleanWords = []string{"TRUE", "True", "FALSE", "False"}

// readBooleans makes constants of TRUE and FALSE. In arithmetic they name columns.
func readBooleans(nodes []*node) []*node {
	for _, n := range nodes {
		if n.is(booleanWords...) {
			n.number = number(n.is("TRUE", "True"))
			n.kind, n.result = booleanNode, BooleanType
		}
	}
	return nodes
}

func (b *builder) checkComparison(n *node) error {
	if len(n.args) > 2 {
		return b.errorf(n.span, "a comparison has two sides; join several with &, as in 1 < x & x < 2")
	}
	n.result = BooleanType
	if err := b.checkAll(readBooleans(n.args)...); err != nil {
		return err
	}
	if err := b.checkSides(n, n.args[0], n.args[1]); err != nil {
		return err
	}
	return b.rankLevels(n)
}

// checkSides reads text as a datetime where it is one, and refuses to compare
// other text with a number.
func (b *builder) checkSides(n, left, right *node) error {
	for _, sides := range [][2]*node{{left.ungrouped(), right}, {right.ungrouped(), left}} {
		side, other := sides[0], sides[1]
		if side.kind != stringNode || other.result == TextType {
			continue
		}
		if seconds, ok := ParseTime(side.text, b.Zone); ok {
			side.kind, side.number = timeNode, seconds
		}
	}
	for _, side := range []*node{left, right} {
		if side.ungrouped().kind == timeNode {
			side.walk(func(inner *node) { inner.result = DatetimeType })
		}
	}
	if left.result != AnyType && right.result != AnyType && (left.result == TextType) != (right.result == TextType) {
		return b.errorf(n.span, "this compares text with a number; write numbers, TRUE and FALSE without quotes")
	}
	return nil
}

// constant reads an argument as a float64, a []float64, a bool or a string.
func (b *builder) constant(n *node) (any, error) {
	switch {
	case n.kind == stringNode:
		return n.text, nil
	case n.is("TRUE", "True", "T"):
		return true, nil
	case n.is("FALSE", "False", "F"):
		return false, nil
	case n.calls("c"):
		return each(n.args, b.numberOrTime)
	}
	return b.number(n)
}

// numberOrTime reads a time in quotes, such as a knot, as its seconds.
func (b *builder) numberOrTime(n *node) (float64, error) {
	if seconds, ok := ParseTime(n.text, b.Zone); ok && n.kind == stringNode {
		return seconds, nil
	}
	return b.number(n)
}

// each reads every one of nodes.
func each[T any](nodes []*node, read func(*node) (T, error)) ([]T, error) {
	values := make([]T, len(nodes))
	for i, n := range nodes {
		var err error
		if values[i], err = read(n); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// items returns what c(…) lists. Anything else is a list of one.
func (n *node) items() []*node {
	if n.calls("c") {
		return n.args
	}
	return []*node{n}
}

// number computes arithmetic on constants, such as 24 * 7 or 2 * pi.
func (b *builder) number(n *node) (float64, error) {
	if n.kind == stringNode {
		return 0, b.errorf(n.span, "expected a number, without quotes")
	}
	if err := b.checkNumbers(n); err != nil {
		return 0, err
	}
	e := newExpr(n)
	if len(e.columns) > 0 {
		return 0, b.errorf(n.span, `expected a constant: a number, c(1, 2), TRUE, FALSE or "text" in quotes`)
	}
	var x [1]float64
	e.Eval(x[:], Numbers(nil))
	if math.IsNaN(x[0]) {
		return 0, b.errorf(n.span, "this is not a finite number")
	}
	return x[0], nil
}
