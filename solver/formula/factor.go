package formula

import (
	"slices"
	"strconv"
)

var factorNames = []string{"factor", "as.factor", "C", "relevel"}

// factor reads factor(x, ref, levels) in all its spellings.
func (b *builder) factor(n *node) (*Variable, error) {
	params := []string{"ref", "levels"}
	if len(n.args) > 1 && n.args[1].label == "" && n.args[1].calls("c") {
		slices.Reverse(params) // as in R's factor(x, c("b", "a"))
	}
	input, args, err := b.arguments(n, params...)
	if err != nil {
		return nil, err
	}
	v, err := b.factorOf(input)
	if err != nil {
		return nil, err
	}
	if levels := args["levels"]; levels != nil {
		if v.Levels, err = b.levels(levels); err != nil {
			return nil, err
		}
		v.ordered, v.Ref = true, ""
	}
	if ref := args["ref"]; ref != nil {
		if v.Ref, err = b.reference(ref); err != nil {
			return nil, err
		}
	}
	name, rest := "factor", ""
	if v.Ref != "" {
		name, rest = "C", ", ref="+formatConstant(v.Ref)
	}
	if v.ordered {
		rest += ", levels=" + formatConstant(v.Levels)
	}
	v.text = name + "(" + v.Input.text + rest + ")"
	return v, nil
}

// factorOf reads the input of a factor, which may itself be one.
func (b *builder) factorOf(n *node) (*Variable, error) {
	if n.calls(factorNames...) {
		return b.factor(n)
	}
	input, err := b.expr(n)
	if err != nil {
		return nil, err
	}
	return &Variable{Kind: Factor, Input: input, Levels: input.root.unwrapped().levels, stem: input.Name()}, nil
}

// reference reads a level, or patsy's Treatment(level). "" means the first.
func (b *builder) reference(n *node) (string, error) {
	switch {
	case n.is("Treatment", "contr.treatment"), n.calls("Treatment") && len(n.args) == 0:
		return "", nil
	case n.calls("Treatment"):
		args, err := b.match(n, "Treatment(reference)", n.args, "reference")
		if err != nil {
			return "", err
		}
		return b.level(args["reference"])
	}
	return b.level(n)
}

// indicators reads fixest's i(f, x, ref) as a term: f, or f:x.
func (b *builder) indicators(n *node) (Term, error) {
	input, args, err := b.arguments(n, "var", "ref")
	if err != nil {
		return nil, err
	}
	v, err := b.factorOf(input)
	if err != nil {
		return nil, err
	}
	if v.Ref != "" || v.ordered {
		return nil, b.errorf(input.span, "i takes its input alone, and the reference as ref=")
	}
	v.Indicators, v.text = true, "i("+v.Input.text+")"
	if ref := args["ref"]; ref != nil {
		if v.Omit, err = b.levels(ref); err != nil {
			return nil, err
		}
		var written any = v.Omit
		if len(v.Omit) == 1 {
			written = v.Omit[0]
		}
		v.text = "i(" + v.Input.text + ", ref=" + formatConstant(written) + ")"
	}
	term := Term{b.intern(v)}
	if by := args["var"]; by != nil {
		index, err := b.variable(by)
		if err != nil {
			return nil, err
		}
		term = append(term, index)
	}
	return normalize(term), nil
}

// levels reads a list of distinct levels.
func (b *builder) levels(n *node) ([]string, error) {
	if n.joins(":") {
		return nil, b.errorf(n.span, "list the levels, as in c(1, 2, 3)")
	}
	levels, err := each(n.items(), b.level)
	if err != nil {
		return nil, err
	}
	if len(levels) == 0 || hasRepeats(levels) {
		return nil, b.errorf(n.span, "list at least one level, and each only once")
	}
	return levels, nil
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
		return b.Fold(NumberKey(value)), nil
	case bool:
		return NumberKey(number(value)), nil
	case string:
		if value != "" {
			return b.Fold(value), nil
		}
	}
	return "", b.errorf(n.span, `this must be one level, as in C(x, ref="b")`)
}
