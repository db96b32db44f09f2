package formula

import "slices"

// responseExpr reads the left side, which alone may be cbind(successes, failures).
func (b *builder) responseExpr(n *node) (*Expr, error) {
	n = n.ungrouped()
	if !n.calls("cbind") {
		return b.numericExpr(n)
	}
	if len(n.args) != 2 || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.label != "" }) {
		return nil, b.errorf(n.span, "cbind takes successes and failures, without names; for several responses, fit one model for each")
	}
	if err := b.checkNumbers(n.args...); err != nil {
		return nil, err
	}
	n.result = NumberType
	e := newExpr(n)
	if len(e.columns) == 0 {
		return nil, b.errorf(n.span, usesNoColumn)
	}
	return e, nil
}

// IsCounts reports whether the expression is cbind(successes, failures). Its value is then the share of successes.
func (e *Expr) IsCounts() bool { return e.root.calls("cbind") }

// Counts returns the two sides of an expression that IsCounts.
func (e *Expr) Counts() (successes, failures *Expr) {
	return newExpr(e.root.args[0]), newExpr(e.root.args[1])
}

// share evaluates cbind, given its successes.
func (n *node) share(dst, successes []float64, rows Rows) {
	buffer := borrow(len(dst))
	defer buffers.Put(buffer)
	for i, failures := range n.args[1].eval(*buffer, rows) {
		dst[i] = successes[i] / (successes[i] + failures)
	}
}

// outOfFactor returns the column in factor(column), and any other node as it is.
func (n *node) outOfFactor() (_ *node, wasInFactor bool) {
	call := n.ungrouped()
	if call.calls("factor", "as.factor") && len(call.args) == 1 && call.args[0].kind == nameNode && call.args[0].label == "" {
		return call.args[0], true
	}
	return n, false
}

// leftSide is the canonical form of what comes before the tilde.
func (f *Formula) leftSide() string {
	if f.FactorResponse {
		return "factor(" + f.Response.String() + ")"
	}
	return f.Response.String()
}

// WithEvent returns the canonical form of a formula whose response is a column,
// with a response that says whether that column has the given level.
func (f *Formula) WithEvent(level string, column Type) string {
	if column != NumberType {
		level = quote(level, '"')
	}
	return f.Response.String() + " == " + level + f.String()[len(f.leftSide()):]
}

// EventColumn returns the column of an expression that WithEvent could have written.
func (e *Expr) EventColumn() (name string, ok bool) {
	if !e.root.joins("==") || e.root.args[0].kind != nameNode || len(e.columns) != 1 {
		return "", false
	}
	return e.columns[0], true
}
