package model

import (
	"slices"
	"strings"

	"example.com/gramian/solver/design"
)

// labelSet is the labels of a selector. Where a label has several values, an empty one stands for any.
type labelSet struct {
	design *design.Design
	labels map[string]bool
	values []map[string]bool // by column
	blanks [][]bool          // each way in which its labels leave columns empty
}

// newLabelSet returns nil for no labels.
func newLabelSet(d *design.Design, labels []string) (*labelSet, error) {
	if len(labels) == 0 {
		return nil, nil
	}
	columns := d.LabelColumns()
	s := &labelSet{design: d, labels: map[string]bool{}}
	for range columns {
		s.values = append(s.values, map[string]bool{})
	}
	for _, label := range labels {
		values := d.SplitLabel(label)
		if len(columns) > 1 && (len(values) != len(columns) || strings.Join(values, "") == "") {
			return nil, Invalid("the selector has the label %.80q, but the model's are of the form %s; an empty value stands for any, as in %q",
				label, design.JoinLabel(columns...), "7"+strings.Repeat(":", len(columns)-1))
		}
		s.add(values)
	}
	return s, nil
}

func (s *labelSet) add(values []string) {
	blank := make([]bool, len(values))
	for i, column := range s.design.LabelColumns() {
		values[i] = s.design.Key(column, values[i])
		if blank[i] = values[i] == ""; !blank[i] {
			s.values[i][values[i]] = true
		}
	}
	s.labels[design.JoinLabel(values...)] = true
	if !slices.ContainsFunc(s.blanks, func(other []bool) bool { return slices.Equal(other, blank) }) {
		s.blanks = append(s.blanks, blank)
	}
}

func (s *labelSet) holds(label string) bool {
	if len(s.values) == 1 || label == "" {
		return s.labels[label]
	}
	return slices.ContainsFunc(s.blanks, func(blank []bool) bool {
		values := s.design.SplitLabel(label)
		for i := range values {
			if blank[i] {
				values[i] = ""
			}
		}
		return s.labels[design.JoinLabel(values...)]
	})
}
