package design

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/vec"
)

// LevelCase says how the letter case of levels, groups and labels is read.
type LevelCase int

// The kinds of LevelCase.
const (
	OneSpelling LevelCase = iota // as it is, and a second spelling of a key is refused
	KeepCase                     // as it is, so "a" and "A" are two keys, and so are "7" and "7.0"
	LowerCase
	UpperCase
)

// String names the conversion, so the first two, whose sums add, are alike.
func (c LevelCase) String() string {
	return [...]string{"none or keep", "none or keep", "lower", "upper"}[c]
}

// Apply returns a level as a design holds it.
func (c LevelCase) Apply(level string) string {
	switch c {
	case LowerCase:
		return strings.ToLower(level)
	case UpperCase:
		return strings.ToUpper(level)
	}
	return level
}

// booleanKeys are false and true, as sums hold them.
var booleanKeys = []string{"0", "1"}

// OrderLevels returns the keys of a model's ith variable in the order of their
// columns, given those that have rows, which it may reorder. The keys that a
// contrast leaves out come first, and references counts them.
func (d *Design) OrderLevels(m *Model, i int, keys []string) (ordered []string, references int) {
	summed, written := &d.Variables[m.Variables[i]], m.Formula.Variables[i]
	if summed.Boolean {
		keys = slices.Clone(booleanKeys) // as in R, whether or not both occur
	}
	slices.Sort(keys)
	if summed.Kind == formula.Factor {
		sortByValue(keys)
	}
	moveToFront(keys, d.declaredLevels(m, i))
	if written.Omit != nil {
		return keys, moveToFront(keys, written.Omit)
	}
	moveToFront(keys, []string{written.Ref})
	return keys, min(len(keys), 1)
}

// declaredLevels returns those that the formula or the spec puts first, of a model's ith variable.
func (d *Design) declaredLevels(m *Model, i int) []string {
	written := m.Formula.Variables[i]
	levels := written.Levels
	if column, lone := written.Input.Column(); lone && levels == nil && !d.Variables[m.Variables[i]].Boolean {
		return d.spec.listedLevels(column)
	}
	return levels
}

// moveToFront puts the keys that are listed first, in the list's order, and counts them.
func moveToFront(keys, list []string) (moved int) {
	rank := make(map[string]int, len(list))
	for i, key := range list {
		rank[key] = cmp.Or(rank[key], i-len(list))
	}
	slices.SortStableFunc(keys, func(a, b string) int { return rank[a] - rank[b] })
	for moved < len(keys) && rank[keys[moved]] < 0 {
		moved++
	}
	return moved
}

// sortByValue orders keys as numbers, if they all are.
func sortByValue(keys []string) {
	values := map[string]float64{}
	for _, key := range keys {
		value, err := strconv.ParseFloat(key, 64)
		if err != nil || !vec.Finite(value) { // "Nan" and "inf" are words
			return
		}
		values[key] = value
	}
	slices.SortStableFunc(keys, func(a, b string) int {
		// Integers past 2^53 can tie as floats.
		i, _ := strconv.ParseInt(a, 10, 64)
		j, _ := strconv.ParseInt(b, 10, 64)
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(i, j))
	})
}

// LevelName names the column of one of the variable's keys. A boolean that is
// coded by a contrast has one column, under its own name.
func (v *Variable) LevelName(key string, contrast bool) string {
	switch {
	case !v.Boolean:
		return v.ColumnName(key)
	case contrast && key == booleanKeys[1]:
		return v.ColumnName("")
	}
	return v.ColumnName(strconv.FormatBool(key == booleanKeys[1]))
}

// WithLevelOrders returns a design that has the same sums, and lists their levels in another order.
func (d *Design) WithLevelOrders(orders map[string][]string) *Design {
	reordered := *d
	reordered.spec.LevelOrders = orders
	return &reordered
}

// listedLevels returns a column's LevelOrders, as keys.
func (s Spec) listedLevels(column string) (keys []string) {
	for _, level := range s.LevelOrders[column] {
		keys = append(keys, s.LevelCase.Apply(level))
	}
	return keys
}

// JoinLevels returns some levels, and then those of the others that they lack.
func JoinLevels(known, others []string) []string {
	for _, level := range others {
		if !slices.Contains(known, level) {
			known = append(slices.Clip(known), level)
		}
	}
	return known
}
