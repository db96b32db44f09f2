package formula

import (
	"errors"
	"slices"

	"example.com/gramian/solver/basis"
)

// IsSmooth reports whether v is a [basis.Smooth], such as s(x). If so it is a term by itself.
func (v *Variable) IsSmooth() bool {
	_, ok := v.Basis.(basis.Smooth)
	return ok
}

// refuseOtherSmooths explains what to write for the smooths of mgcv that we lack.
func (b *builder) refuseOtherSmooths(n *node) error {
	const surface = "a smooth has one input; write s(x) + s(z), or ns(x, df=4) * ns(z, df=4) for a surface"
	if _, own := b.Bases[n.text]; own || !n.calls("s", "te", "ti", "t2") {
		return nil
	}
	if !n.calls("s") {
		return b.errorf(n.span, surface)
	}
	if slices.ContainsFunc(n.args, func(arg *node) bool { return arg.label == "bs" && arg.text == "re" }) {
		return b.errorf(n.span, "write a random intercept as (1 | g), and a random slope as (0 + x | g)")
	}
	for i, arg := range n.args {
		switch {
		case arg.label == "by":
			return b.errorf(n.span, "by= is not supported; "+curveByLevel)
		case arg.label == "fx":
			return b.errorf(n.span, "a smooth is always penalised; for a spline that is not, write ns(x, df=9)")
		case arg.label == "" && i > 0 && (arg.kind == numberNode || arg.calls("c")):
			return b.errorf(n.span, "name the argument, as in s(x, k=20) or s(x, knots=c(0, 5, 10))")
		case arg.label == "" && i > 0:
			return b.errorf(n.span, surface)
		}
	}
	return nil
}

const curveByLevel = "for a curve in each level of f, fit each as a group (group_by), or write f * ns(x, df=4)"

// checkSmooths refuses smooths that the model cannot penalise. Terms are not yet renumbered.
func (b *builder) checkSmooths(f *Formula) error {
	inputs := map[string]bool{}
	for i, t := range slices.Concat(f.Terms, f.Endogenous, f.Instruments) {
		at := slices.IndexFunc(t, func(v int) bool { return b.variables[v].IsSmooth() })
		if at < 0 {
			continue
		}
		v := b.variables[t[at]]
		switch {
		case i >= len(f.Terms):
			return b.errorf(v.written, "a smooth cannot be instrumented or be an instrument; write ns(x, df=4)")
		case len(t) > 1:
			return b.errorf(v.written, "a smooth is a term by itself; "+curveByLevel)
		case !f.Intercept:
			return b.errorf(v.written, "a smooth sums to 0, so the model needs its intercept; leave out the 0 or the - 1")
		case inputs[v.Input.text]:
			return b.errorf(v.written, "an earlier smooth has this input too; keep the one with more knots")
		}
		inputs[v.Input.text] = true
	}
	return nil
}

// distinctQuantilesOf adapts Config.DistinctQuantiles for a basis of the input x.
func (b *builder) distinctQuantilesOf(x *Expr) func(int) ([]float64, error) {
	return func(k int) ([]float64, error) {
		if x.Unresolved() {
			return nil, nil
		}
		if b.DistinctQuantiles == nil {
			return nil, errors.New("a smooth's knots are placed from all the rows, which are not at hand in a stream; " +
				"give knots=c(…), from the lowest to the highest, fit all the rows at once, or keep them")
		}
		q, err := b.DistinctQuantiles(x, k)
		if err != nil || q == nil {
			b.unresolved = true
			return nil, err
		}
		return q, nil
	}
}
