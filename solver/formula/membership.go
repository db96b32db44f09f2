package formula

import (
	"math"
	"slices"
)

// A valueSet is the list of x %in% c(a, b), in each form that x can take.
type valueSet struct {
	numbers  map[float64]bool
	keys     map[string]bool
	booleans map[string]bool // the keys, with "true" and "false" as a boolean's
}

// checkMembership checks x %in% c(a, b).
func (b *builder) checkMembership(n *node) error {
	list := n.args[1]
	if len(n.args) > 2 || !list.calls("c") || len(list.args) == 0 {
		return b.errorf(n.span, `in an expression %%in%% takes a list, as in g %%in%% c("a", "b"), and arithmetic before it needs parentheses`)
	}
	if err := b.checkAll(append(slices.Clip(readBooleans(list.args)), n.args[0])...); err != nil {
		return err
	}
	for _, item := range list.args {
		if err := b.checkSides(n, n.args[0], item); err != nil {
			return err
		}
		if item.result != list.args[0].result || len(newExpr(item).columns) > 0 {
			return b.errorf(item.span, "a list holds constants of one type: numbers, or text in quotes")
		}
	}
	n.result, list.result = BooleanType, list.args[0].result
	list.values = newValueSet(list.args)
	return nil
}

func newValueSet(items []*node) *valueSet {
	s := &valueSet{numbers: map[float64]bool{}, keys: map[string]bool{}, booleans: map[string]bool{}}
	for _, item := range items {
		key := item.keys(1, Numbers(nil))[0]
		s.keys[key] = true
		if value, ok := ParseBoolean(key); ok {
			key = NumberKey(number(value))
		}
		s.booleans[key] = true
		if item.result != TextType {
			s.numbers[item.eval(make([]float64, 1), Numbers(nil))[0]] = true
		}
	}
	return s
}

// lookUp computes x %in% c(a, b), with one look-up for each row.
func (n *node) lookUp(dst []float64, rows Rows) []float64 {
	x, list := n.args[0], n.args[1]
	xType := x.typeGiven(rows.Type)
	if xType != TextType && list.result != TextType {
		for i, value := range x.eval(dst, rows) {
			dst[i] = number(list.values.numbers[value]) + taint(value)
		}
		return dst
	}
	listed := list.values.keys
	if xType == BooleanType {
		listed = list.values.booleans
	}
	for i, key := range x.keys(len(dst), rows) {
		dst[i] = number(listed[key])
		if key == "" {
			dst[i] = math.NaN()
		}
	}
	return dst
}
