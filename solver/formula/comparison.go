package formula

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// orders reports whether n asks which of its sides comes first.
func (n *node) orders() bool { return n.joins("<", "<=", ">", ">=") }

// column returns the name of the column that n is, if it is nothing more.
func (n *node) column() (name string, ok bool) {
	n = n.unwrapped()
	return n.text, n.kind == nameNode && n.result == AnyType
}

// texts returns the text that n is, or lists.
func (n *node) texts() (texts []string) {
	for _, item := range n.unwrapped().items() {
		if item.kind == stringNode {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// rankLevels makes a comparison with an ordered category follow its order.
func (b *builder) rankLevels(n *node) error {
	if !n.orders() {
		return nil
	}
	var order []string
	for i, side := range n.args {
		column, lone := side.column()
		if !lone || b.Ordered[column] == nil {
			continue
		}
		if order != nil && !slices.Equal(order, b.Ordered[column]) {
			return b.errorf(n.span, "the two columns have their levels in different orders")
		}
		order = b.Ordered[column]
		for _, text := range n.args[1-i].texts() {
			if !slices.Contains(order, text) {
				return b.errorf(n.span, "%s is not among the ordered levels of %s", excerpt(text), QuoteName(column))
			}
		}
		n.ranks = map[string]string{}
		for rank, level := range order {
			n.ranks[level] = fmt.Sprintf("%09d", rank)
		}
	}
	return nil
}

// sortKeys returns text that sorts by bytes as n orders some keys. One that has no rank is missing.
func (n *node) sortKeys(keys []string) []string {
	if n.ranks == nil {
		return keys
	}
	ranks := make([]string, len(keys))
	for i, key := range keys {
		ranks[i] = n.ranks[key]
	}
	return ranks
}

// ComparedTexts calls visit for each text that the expression compares a column with.
func (e *Expr) ComparedTexts(visit func(column, text string)) {
	e.root.walk(func(n *node) {
		if !n.compares() {
			return
		}
		for i, side := range n.args {
			if column, lone := side.column(); lone {
				for _, text := range n.args[1-i].texts() {
					visit(column, text)
				}
			}
		}
	})
}

// RankedColumns calls visit for each column that the expression compares by the order of its levels.
func (e *Expr) RankedColumns(visit func(column string)) {
	e.root.walk(func(n *node) {
		for _, side := range n.args {
			if column, lone := side.column(); lone && n.ranks != nil {
				visit(column)
			}
		}
	})
}

// dateLike matches text such as 1/2/24, Jan 2024 and 2024Q1, whose bytes do not sort as times do.
var dateLike = regexp.MustCompile(`(?i)^\d+[-/. ]+\w+|\b(19|20)\d\d([QW]\d+)?\b|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*[-/. ]+\d`)

const writeATime = `write a time as "2024-03-01" or "2024-03-01T12:00:00Z"`

// Check refuses a comparison that could only be by the bytes of a datetime or a number.
func (e *Expr) Check(typeOf func(column string) Type) (err error) {
	e.root.walk(func(n *node) {
		if !n.compares() {
			return
		}
		if fault := n.comparisonFault(typeOf); fault != "" {
			err = &Error{Message: excerpt(newExpr(n).text) + " " + fault}
		}
	})
	return err
}

func (n *node) comparisonFault(typeOf func(column string) Type) string {
	types := []Type{n.args[0].typeGiven(typeOf), n.args[1].typeGiven(typeOf)}
	if slices.Contains(types, DatetimeType) && slices.Contains(types, TextType) {
		return "compares a datetime with text; " + writeATime
	}
	if !n.orders() || n.ranks != nil {
		return ""
	}
	for _, text := range slices.Concat(n.args[0].texts(), n.args[1].texts()) {
		if _, ok := ParseNumber(text); ok {
			return "would order numbers by their bytes; write " + text + " without quotes"
		}
		if dateLike.MatchString(text) {
			return "would order dates by their bytes, since " + strconv.Quote(text) + " is only text; " + writeATime
		}
	}
	return ""
}
