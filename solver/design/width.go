package design

import (
	"slices"

	"example.com/gramian/solver/refusal"
)

// The limit on columns is on coefficients. A sum has more columns than that,
// since it holds every level: 3^k for the 2^k coefficients of a factorial. One
// that would pass the limit is wide, and leaves out a base level of each factor.

// The functions here take the number of cells in each family, of which they
// read those that count a variable's levels.

// Width returns the columns of a sum that holds every level. Every combination
// of levels counts, seen or not, since a read lists them all.
func (l *Layout) Width(cells []int) int {
	columns := -1 // the response is not a design column
	for i := range l.Terms {
		columns += l.TermWidth(i, cells)
	}
	return columns
}

// TermWidth is one term's part of Width.
func (l *Layout) TermWidth(term int, cells []int) int {
	width := l.Terms[term].Width
	for _, v := range l.Terms[term].Keyed {
		width = saturatedProduct(width, cells[l.AnchorFamily(v)])
	}
	return width
}

// Wide reports whether a sum must leave out its base levels.
func (d *Design) Wide(cells []int) bool { return d.Width(cells) > d.Limits.Columns }

// HasMargins reports whether v is a factor whose terms are all summed without
// it too. The columns of any one level are then those, less the other levels'.
func (l *Layout) HasMargins(v int) bool {
	return l.Variables[v].Role == Factor && !slices.ContainsFunc(l.Variables[v].Terms, func(t int) bool { return l.Terms[t].Parent(v) < 0 })
}

// NeedsEveryLevel says, by variable, whether some term codes it without a contrast.
func (m *Model) NeedsEveryLevel() []bool {
	needs := make([]bool, len(m.layout.Variables))
	for _, t := range m.AllTerms() {
		for _, member := range t.Members {
			needs[member.Variable] = needs[member.Variable] || !member.Contrast
		}
	}
	return needs
}

// Reducible lists the factors whose base level a wide sum leaves out, and that
// a read of the model need not restore.
func (d *Design) Reducible(m *Model) (factors []int) {
	own, read := d.Model.NeedsEveryLevel(), m.NeedsEveryLevel()
	for v := range d.Variables {
		if d.HasMargins(v) && !own[v] && !read[v] {
			factors = append(factors, v)
		}
	}
	return factors
}

// CheckWidth refuses levels that are too many, or that give a model too many coefficients.
func (d *Design) CheckWidth(m *Model, cells []int) error {
	for v := range d.Variables {
		if d.Variables[v].Role.Keyed() && cells[d.AnchorFamily(v)] > d.Limits.Levels {
			return d.tooManyLevels(v)
		}
	}
	if !d.Wide(cells) {
		return nil
	}
	if err := d.checkCoefficients(m, cells); err != nil {
		return err
	}
	reduced := slices.Clone(cells)
	for _, v := range d.Reducible(m) {
		reduced[d.AnchorFamily(v)] = max(cells[d.AnchorFamily(v)]-1, 0)
	}
	if columns := d.Width(reduced); columns > d.mostSummed() {
		return refusal.Exceeds("columns", int64(columns), int64(d.mostSummed()),
			"without their lower-order terms, these interactions are summed in %d columns, over twice the limit of %d; write them with * in place of : or /",
			columns, d.Limits.Columns)
	}
	return nil
}

// mostSummed bounds the columns of a wide sum, for the factors that have no base level.
func (d *Design) mostSummed() int { return 2 * d.Limits.Columns }

// checkCoefficients counts those of the first stage's instruments too.
func (d *Design) checkCoefficients(m *Model, cells []int) error {
	total, most, widest := 0, 0, ""
	if m.Formula.Intercept {
		total++
	}
	for _, t := range slices.Concat(m.Terms, m.Instruments) {
		width := 1
		for _, member := range t.Members {
			width = saturatedProduct(width, d.memberWidth(member, cells))
		}
		total += width
		if width >= most {
			most, widest = width, t.Name
		}
	}
	if total > d.Limits.Columns {
		return refusal.Exceeds("columns", int64(total), int64(d.Limits.Columns),
			"the model has %d coefficients, over the limit of %d columns; its widest term is %s, with %d", total, d.Limits.Columns, widest, most)
	}
	return nil
}

func (d *Design) memberWidth(member Member, cells []int) int {
	v := &d.Variables[member.Variable]
	if !v.Role.Keyed() {
		return member.Width
	}
	levels := cells[d.AnchorFamily(member.Variable)]
	if v.Boolean {
		levels = len(booleanKeys)
	}
	if member.Contrast {
		levels -= max(len(v.Omit), 1)
	}
	return max(levels, 0)
}

func (d *Design) tooManyLevels(v int) error {
	name := d.Variables[v].Input.Columns()[0]
	return refusal.Exceeds("levels", int64(d.Limits.Levels)+1, int64(d.Limits.Levels),
		"%v has more levels than the limit of %d; if column %q is an id, leave it out, or use it as %s or an absorbed effect",
		d.Variables[v].Variable, d.Limits.Levels, name, refusal.Setting("group_by")).At(name, -1)
}
