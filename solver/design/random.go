package design

import (
	"slices"
	"strings"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// RandomTerm is one of a Model's: (1 + x | g).
type RandomTerm struct {
	formula.RandomTerm
	Slopes []ModelTerm
}

// Mixed reports whether the model has random terms or smooths, whose variances REML chooses.
func (m *Model) Mixed() bool { return len(m.Random)+len(m.Smooths) > 0 }

// RandomSlopes lists those of all the random terms.
func (m *Model) RandomSlopes() (slopes []ModelTerm) {
	for _, t := range m.Random {
		slopes = append(slopes, t.Slopes...)
	}
	return slopes
}

// AllTerms lists the terms that have coefficients, the instruments and the random slopes.
func (m *Model) AllTerms() []ModelTerm {
	return slices.Concat(m.Terms, m.Instruments, m.RandomSlopes())
}

// matchRandom codes each random term's slopes as a formula of their own.
func (d *Design) matchRandom(m *Model) error {
	for _, t := range m.Formula.Random {
		slopes, err := d.matchTerms(m, t.Terms, nil)
		if err == nil && !t.Intercept {
			err = d.promoteFirstFactor(m, t.Terms, slopes)
		}
		if err != nil {
			return err
		}
		m.Random = append(m.Random, RandomTerm{t, slopes})
	}
	return nil
}

// groupingColumns lists those of a formula's random terms, each once.
func groupingColumns(f *formula.Formula) (columns []string) {
	for _, t := range f.Random {
		columns = JoinLevels(columns, t.Grouping)
	}
	return columns
}

// GroupsByLabels reports whether the labels of the spec's parts can tell the levels of a formula's random terms.
func (s Spec) GroupsByLabels(f *formula.Formula) bool {
	return len(f.Random) == 0 || s.PartitionBy == "" || slices.Equal(groupingColumns(f), []string{s.PartitionBy})
}

// checkGroupings refuses a sub-model's random terms of columns whose levels the design does not keep apart.
func (d *Design) checkGroupings(f *formula.Formula) error {
	known := d.levelColumns()
	if d.summable {
		known = d.labelColumns
	}
	for _, column := range groupingColumns(f) {
		if !slices.Contains(known, column) {
			return refusal.New(refusal.BadOptions, "the sub-model has a random term of %s, which is in no random term of the model and is not its %s column", column, refusal.Setting("partition_by"))
		}
	}
	return nil
}

// LabelColumns returns those whose values label the parts: that of PartitionBy or, for a
// mixed model that is fitted from sums, those of its random terms. Do not change the result.
func (d *Design) LabelColumns() []string { return d.labelColumns }

func (s Spec) labelColumns(f *formula.Formula) []string {
	switch summable := s.summable(f); {
	case s.PartitionBy != "" && (summable || s.KeepRows):
		return []string{s.PartitionBy}
	case summable:
		return groupingColumns(f)
	}
	return nil
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, ":", `\:`)

// JoinLabel returns the label of some values, one for each of the LabelColumns. Several
// are joined as lme4 names a nested level, so that people can read and type the label.
func JoinLabel(values ...string) string {
	if len(values) == 1 {
		return values[0]
	}
	escaped := make([]string, 0, 4)
	for _, value := range values {
		if strings.ContainsAny(value, `\:`) {
			value = labelEscaper.Replace(value)
		}
		escaped = append(escaped, value)
	}
	return strings.Join(escaped, ":")
}

// SplitLabel undoes JoinLabel. A label that the design did not make may give too few values or too many.
func (d *Design) SplitLabel(label string) []string {
	if len(d.labelColumns) == 1 {
		return []string{label}
	}
	if !strings.Contains(label, `\`) {
		return strings.Split(label, ":")
	}
	var values []string
	var value []byte
	for i := 0; i < len(label); i++ {
		switch {
		case label[i] == ':':
			values, value = append(values, string(value)), value[:0]
		case label[i] == '\\' && i+1 < len(label):
			i++
			fallthrough
		default:
			value = append(value, label[i])
		}
	}
	return append(values, string(value))
}
