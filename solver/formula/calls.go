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

var factorNames = []string{"factor", "as.factor", "C"}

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
	if _, arithmetic := functions[n.text]; n.kind == callNode && !arithmetic {
		if slices.Contains(factorNames, n.text) {
			return b.factor(n)
		}
		if n.text == "poly" {
			return b.poly(n)
		}
		if factory, ok := b.Bases.Lookup(n.text); ok {
			return b.expansion(n, factory)
		}
	}
	e, err := b.expr(n)
	if err != nil {
		return nil, err
	}
	return plainVariable(e), nil
}

// arguments splits a call into its input and the rest, which it matches to
// params as R does: first by name, then by position.
func (b *builder) arguments(n *node, params ...string) (*Expr, map[string]*node, error) {
	usage := n.text + "(" + strings.Join(append([]string{"x"}, params...), ", ") + ")"
	if len(n.args) == 0 || n.args[0].label != "" && n.args[0].label != "x" {
		return nil, nil, b.errorf(n.span, "the input must come first, as in %s", usage)
	}
	input, err := b.expr(n.args[0])
	if err != nil {
		return nil, nil, err
	}
	args := map[string]*node{}
	var positional []*node
	for _, arg := range n.args[1:] {
		switch {
		case arg.label == "":
			positional = append(positional, arg)
		case !slices.Contains(params, arg.label):
			return nil, nil, b.errorf(n.span, "there is no argument %s in %s", excerpt(arg.label), usage)
		case args[arg.label] != nil:
			return nil, nil, b.errorf(n.span, "%s is given twice", arg.label)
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
		return nil, nil, b.errorf(n.span, "too many arguments for %s", usage)
	}
	return input, args, nil
}

// call is arguments, with the rest computed as constants.
func (b *builder) call(n *node, params ...string) (*Expr, *basis.Call, error) {
	input, args, err := b.arguments(n, params...)
	if err != nil {
		return nil, nil, err
	}
	c := &basis.Call{Args: map[string]any{}, MaxColumns: b.MaxColumns, Quantiles: b.quantilesOf(input)}
	for _, param := range params {
		if arg := args[param]; arg != nil {
			if c.Args[param], err = b.constant(arg); err != nil {
				return nil, nil, err
			}
		}
	}
	return input, c, nil
}

func (b *builder) factor(n *node) (*Variable, error) {
	input, args, err := b.arguments(n, "ref")
	if err != nil {
		return nil, err
	}
	column, ok := input.Column()
	if !ok {
		return nil, b.errorf(n.span, "%s takes a column's name, not arithmetic", n.text)
	}
	v := &Variable{Kind: Factor, Input: input, text: "factor(" + input.text + ")", stem: column}
	if ref := args["ref"]; ref != nil {
		if v.Ref, err = b.level(ref); err != nil {
			return nil, err
		}
		v.text = "C(" + input.text + ", ref=" + quote(v.Ref, '"') + ")"
	}
	return v, nil
}

// level reads a constant as the text by which a category's level is known.
func (b *builder) level(n *node) (string, error) {
	if id, err := strconv.ParseInt(b.text(n.span), 10, 64); err == nil {
		return strconv.FormatInt(id, 10), nil // exact beyond 2^53
	}
	value, err := b.constant(n)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case float64:
		return NumberKey(value), nil
	case bool:
		if value {
			return "1", nil
		}
		return "0", nil
	case string:
		if value != "" {
			return value, nil
		}
	}
	return "", b.errorf(n.span, `ref must be one level, as in C(x, ref="b")`)
}

// NumberKey writes a number as a category's level, so that 7.0 and the integer
// 7 are the same one. NaN, a missing value, gives "".
func NumberKey(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return ""
	case x == math.Trunc(x) && x >= -0x1p63 && x < 0x1p63:
		return strconv.FormatInt(int64(x), 10)
	case size >= 1e-4 && size < 1e21:
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func (b *builder) poly(n *node) (*Variable, error) {
	input, c, err := b.call(n, "degree", "raw")
	if err != nil {
		return nil, err
	}
	if c.Args["raw"] == false {
		return nil, b.errorf(n.span, "raw=FALSE is not supported, as orthogonal polynomials depend on all the rows; leave it out for plain powers, which give the same fit")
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
	v := &Variable{Kind: Expansion, Input: input}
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
	if b.basisColumns += v.width(); b.basisColumns > 2*b.MaxColumns {
		return nil, b.locate(n.span, b.tooWide())
	}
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
		if value == math.Trunc(value) && math.Abs(value) < 1e15 {
			return strconv.FormatFloat(value, 'f', -1, 64)
		}
		return formatNumber(value)
	case []float64:
		items := make([]string, len(value))
		for i, x := range value {
			items[i] = formatConstant(x)
		}
		return "c(" + strings.Join(items, ", ") + ")"
	case string:
		return quote(value, '"')
	}
	return strings.ToUpper(fmt.Sprint(value))
}
