package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/basis"
)

// variable reads a name or a call, and returns its index.
func (b *builder) variable(n *node) (int, error) {
	typed := b.text(n.span)
	if i, ok := b.bySource[typed]; ok {
		return i, nil
	}
	v, err := b.newVariable(n)
	if err != nil {
		return 0, err
	}
	b.bySource[typed] = b.intern(v)
	return b.bySource[typed], nil
}

func (b *builder) newVariable(n *node) (*Variable, error) {
	if err := b.refuseOtherSmooths(n); err != nil {
		return nil, err
	}
	// A caller's own basis comes first, so that a function added later never changes its model.
	if factory, ok := b.Bases.Lookup(n.text); ok && n.kind == callNode {
		return b.expansion(n, factory)
	}
	switch {
	case n.calls(factorNames...):
		return b.factor(n)
	case n.calls("poly"):
		return b.poly(n)
	case n.calls("offset"):
		input, _, err := b.call(n)
		if err != nil {
			return nil, err
		}
		return &Variable{Kind: offset, Input: input, text: "offset(" + input.text + ")"}, nil
	case n.kind != nameNode && n.kind != callNode:
		n = &node{span: n.span, kind: callNode, text: "I", args: []*node{n.ungrouped()}}
	}
	n.leaveScalingToFit()
	e, err := b.expr(n)
	if err != nil {
		return nil, err
	}
	return plainVariable(e), nil
}

// arguments splits a call into its input and the rest, by name.
func (b *builder) arguments(n *node, params ...string) (*node, map[string]*node, error) {
	usage := n.text + "(" + strings.Join(append([]string{"x"}, params...), ", ") + ")"
	if len(n.args) == 0 || n.args[0].label != "" && n.args[0].label != "x" {
		return nil, nil, b.errorf(n.span, "the input must come first, as in %s", usage)
	}
	args, err := b.match(n, usage, n.args[1:], params...)
	return n.args[0], args, err
}

// match pairs a call's arguments with params as R does: first by name, then by position.
func (b *builder) match(n *node, usage string, given []*node, params ...string) (map[string]*node, error) {
	args := map[string]*node{}
	var positional []*node
	for _, arg := range given {
		switch {
		case arg.label == "":
			positional = append(positional, arg)
		case !slices.Contains(params, arg.label):
			return nil, b.errorf(n.span, "there is no argument %s in %s", excerpt(arg.label), usage)
		case args[arg.label] != nil:
			return nil, b.errorf(n.span, "%s is given twice", arg.label)
		default:
			args[arg.label] = arg
		}
	}
	for _, param := range params {
		if args[param] == nil && len(positional) > 0 {
			args[param], positional = positional[0], positional[1:]
		}
	}
	if len(positional) > 0 {
		return nil, b.errorf(n.span, "too many arguments for %s", usage)
	}
	return args, nil
}

// constants computes those of params that were given.
func (b *builder) constants(args map[string]*node, params []string) (c *basis.Call, err error) {
	c = &basis.Call{Args: map[string]any{}, MaxColumns: b.MaxColumns}
	for _, param := range params {
		if arg := args[param]; arg != nil {
			if c.Args[param], err = b.constant(arg); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// call reads a call whose input is an expression, and whose other arguments are constants.
func (b *builder) call(n *node, params ...string) (*Expr, *basis.Call, error) {
	first, args, err := b.arguments(n, params...)
	if err != nil {
		return nil, nil, err
	}
	input, err := b.numericExpr(first)
	if err != nil {
		return nil, nil, err
	}
	c, err := b.constants(args, params)
	if err != nil {
		return nil, nil, err
	}
	c.Quantiles, c.DistinctQuantiles = b.quantilesOf(input), b.distinctQuantilesOf(input)
	return input, c, nil
}

func (b *builder) poly(n *node) (*Variable, error) {
	input, c, err := b.call(n, "degree", "raw")
	if err != nil {
		return nil, err
	}
	if c.Args["raw"] == false {
		return nil, b.errorf(n.span, "raw=FALSE is not supported, as orthogonal polynomials depend on all the rows; leave it out for plain powers")
	}
	c.Flag("raw")
	degree := c.CountOr("degree", 1)
	if err := c.Err(); err != nil {
		return nil, b.errorf(n.span, "%v", err)
	}
	if degree > b.MaxColumns {
		return nil, b.locate(n.span, b.tooWide())
	}
	v := &Variable{Kind: Poly, Input: input, Degree: degree, text: fmt.Sprintf("poly(%s, %d)", input, degree), stem: input.Name()}
	if kind := input.root.kind; kind != nameNode && kind != callNode {
		v.stem = "(" + v.stem + ")"
	}
	return v, nil
}

func (b *builder) expansion(n *node, factory basis.Factory) (*Variable, error) {
	input, c, err := b.call(n, factory.Params...)
	if err != nil {
		return nil, err
	}
	v := &Variable{Kind: Expansion, Input: input, written: n.span}
	sized := c.Has("k") || c.Has("knots")
	if v.Basis, err = factory.New(c); err == nil {
		err = c.Err()
	}
	if errors.Is(err, basis.ErrTooWide) {
		return nil, b.locate(n.span, b.tooWide())
	}
	if err != nil {
		return nil, b.locate(n.span, &Error{Message: err.Error(), cause: err})
	}
	switch v.Basis.(type) {
	case basis.Numeric:
	case basis.Text:
		if _, ok := input.Column(); !ok {
			return nil, b.errorf(n.span, "%s takes the name of a column of text, not arithmetic", n.text)
		}
	default:
		return nil, b.errorf(n.span, "the basis is a %T, which is neither a basis.Numeric nor a basis.Text", v.Basis)
	}
	// Stop a formula of many wide bases here, before it has built them all.
	b.basisColumns += v.ColumnCount()
	if b.basisColumns > 2*b.MaxColumns {
		return nil, b.locate(n.span, b.tooWide())
	}
	v.anySize = v.IsSmooth() && !sized
	v.text = n.text + "(" + input.text + formatArguments(c.Args, factory.Params, factory.Positional) + ")"
	v.stem = n.text + "(" + input.Name() + formatArguments(c.Args, factory.Params[:factory.Identifying], factory.Positional) + ")"
	return v, nil
}

// formatArguments writes ", value" or ", name=value" for each of params that was given.
func formatArguments(args map[string]any, params []string, positional int) string {
	var out strings.Builder
	for i, param := range params {
		value, ok := args[param]
		if !ok {
			positional = 0 // later arguments would shift into its place
			continue
		}
		out.WriteString(", ")
		if i >= positional {
			out.WriteString(param + "=")
		}
		out.WriteString(formatConstant(value))
	}
	return out.String()
}

func formatConstant(value any) string {
	switch value := value.(type) {
	case float64:
		if value == 0 {
			return "0" // never -0
		}
		if math.IsInf(value, 0) {
			return strings.TrimPrefix(formatNumber(value), "+")
		}
		if value == math.Trunc(value) && math.Abs(value) < 1e15 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
		return formatNumber(value)
	case []float64:
		return formatList(value)
	case []string:
		return formatList(value)
	case string:
		return quote(value, '"')
	}
	return strings.ToUpper(fmt.Sprint(value))
}

func formatList[T any](values []T) string {
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = formatConstant(value)
	}
	return "c(" + strings.Join(items, ", ") + ")"
}
