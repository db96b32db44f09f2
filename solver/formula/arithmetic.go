package formula

import (
	"math"
	"slices"
	"strings"
)

// expr reads n as arithmetic on at least one column.
func (b *builder) expr(n *node) (*Expr, error) {
	if n = n.ungrouped(); n.is("pi") {
		n.backticked = true // alone it can only be a column
	}
	if err := b.checkArithmetic(n); err != nil {
		return nil, err
	}
	e := newExpr(n)
	if len(e.columns) == 0 {
		if strings.Contains(e.text, "pi") {
			return nil, b.errorf(n.span, "this uses no column; write `pi` in backticks for a column of that name")
		}
		return nil, b.errorf(n.span, "this uses no column, so it is the same in every row")
	}
	return e, nil
}

func (b *builder) checkArithmetic(n *node) error {
	switch {
	case n.is("."):
		return b.errorf(n.span, "the dot stands for terms, so it cannot be in a function or the response; name a column")
	case n.is("pi"):
		b.constantPi = n
	case n.kind == stringNode:
		return b.errorf(n.span, quotedColumn)
	case n.kind == chainNode && n.args[1].operator == ':':
		return b.errorf(n.span, "a colon is not arithmetic; multiply with *, or list numbers as c(1, 2, 3)")
	case n.kind == callNode:
		if _, ok := functions[n.text]; !ok {
			return b.unknownFunction(n)
		}
		if n.text == "log" && len(n.args) == 2 {
			return b.errorf(n.span, "log takes no base; use log2, log10 or I(log(x)/log(base))")
		}
		if len(n.args) != 1 || n.args[0].label != "" {
			return b.errorf(n.span, "%s takes one argument, without a name", n.text)
		}
	}
	for _, arg := range n.args {
		if err := b.checkArithmetic(arg); err != nil {
			return err
		}
	}
	return nil
}

const quotedColumn = "quotes make a string; put backticks around a column's name, as in `body mass`"

// constant reads an argument as a float64, a []float64, a bool or a string.
func (b *builder) constant(n *node) (any, error) {
	switch {
	case n.kind == stringNode:
		return n.text, nil
	case n.is("TRUE"), n.is("T"):
		return true, nil
	case n.is("FALSE"), n.is("F"):
		return false, nil
	case n.kind == callNode && n.text == "c":
		list := make([]float64, len(n.args))
		for i, arg := range n.args {
			var err error
			if list[i], err = b.number(arg); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return b.number(n)
}

// number computes arithmetic on constants, such as 24 * 7 or 2 * pi.
func (b *builder) number(n *node) (float64, error) {
	if n.kind == stringNode {
		return 0, b.errorf(n.span, "expected a number, without quotes")
	}
	if err := b.checkArithmetic(n); err != nil {
		return 0, err
	}
	e := newExpr(n)
	if len(e.columns) > 0 {
		return 0, b.errorf(n.span, `expected a constant: a number, c(1, 2), TRUE, FALSE or "text" in quotes`)
	}
	var x [1]float64
	if e.Eval(x[:], nil); math.IsNaN(x[0]) {
		return 0, b.errorf(n.span, "this is not a finite number")
	}
	return x[0], nil
}

// alternatives says what to write for functions that people know from R and Python.
var alternatives = map[string]string{
	"offset":       "offsets are not supported; subtract it from the response, as in I(y - z) ~ x",
	"scale":        "scale depends on all the rows; write the numbers out, as in I((x - 10)/2)",
	"cbind":        "a model has one response; fit one model for each",
	"relevel":      `write C(x, ref="level")`,
	"Treatment":    `write C(x, ref="level")`,
	"interaction":  "write an interaction as a:b",
	"as.numeric":   "a column of numbers is numeric already; write its name alone",
	"Q":            "put backticks around the name, as in `body mass`",
	"s":            "for a smooth term use a spline, as in ns(x, df=5)",
	"ln":           "the natural logarithm is log",
	"seq":          "list the numbers, as in c(1, 2, 3)",
	"c":            "a list can only be an argument such as knots=c(1, 2); C(x) makes a category",
	"pow":          "write a power as I(x^2)",
	"power":        "write a power as I(x^2)",
	"square":       "write a power as I(x^2)",
	"as.character": "factor(x) makes a category",
}

// unknownFunction explains a call that is not arithmetic.
func (b *builder) unknownFunction(n *node) error {
	name := n.text
	if _, ok := b.Bases.Lookup(name); ok || name == "poly" || slices.Contains(factorNames, name) {
		return b.errorf(n.span, "%s makes terms, so it cannot be inside another function or in the response", name)
	}
	for _, module := range []string{"np.", "numpy.", "math."} {
		name = strings.TrimPrefix(name, module)
	}
	if advice, ok := alternatives[name]; ok {
		return b.errorf(n.span, "%s", advice)
	}
	for _, known := range []string{name, strings.ToLower(name), strings.ToUpper(name)} {
		if _, ok := functions[known]; ok {
			return b.errorf(n.span, "unknown function; write %s", known)
		}
	}
	return b.errorf(n.span, "unknown function; use I, log, log2, log10, log1p, exp, sqrt, abs, sin, cos, factor, C, "+
		"poly, bs, ns, fourier, rbf or kmers, or put backticks around a column's name")
}
