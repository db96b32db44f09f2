package design

import (
	"iter"
	"maps"

	"example.com/gramian/solver/formula"
)

// Unresolved reports whether the formula waits for what only all the rows can tell: the knots
// of df=, a mean inside a function, or the event of a response that has levels. Such a design
// checks and counts rows, but its sums are of stand-ins. A fit needs the design that is [Design.Resolved].
func (d *Design) Unresolved() bool { return d.Model.Formula.Unresolved || d.awaitsEvent }

// KeepsWeightlessRows reports whether a row of weight 0 counts for something. As in R, it does for the knots, unless it is a frequency.
func (d *Design) KeepsWeightlessRows() bool { return d.Unresolved() && !d.spec.FrequencyWeights }

// notYetKnown leaves as written whatever needs the data.
func notYetKnown() Statistics {
	unresolved := formula.Config{}.Unresolved()
	return Statistics{Quantiles: unresolved.Quantiles, DistinctQuantiles: unresolved.DistinctQuantiles, Moments: unresolved.Moments}
}

// Resolved returns the design of the spec that resolve makes of this one's. That spec declares every type that is known.
func (d *Design) Resolved(resolve func(Spec) (Spec, error)) (*Design, error) {
	spec, err := resolve(d.typedSpec())
	if err != nil {
		return nil, err
	}
	spec.ColumnTypes = d.spec.ColumnTypes
	return Restore(spec, d.inputs)
}

// typedSpec is for rows that are Canonical, which no longer show what they are.
func (d *Design) typedSpec() Spec {
	spec := d.spec
	spec.ColumnTypes = map[string]InputType{}
	maps.Copy(spec.ColumnTypes, d.spec.ColumnTypes)
	for _, in := range d.inputs {
		spec.ColumnTypes[in.Name] = in.decided()
	}
	return spec
}

func (d *Design) responseHasLevels(f *formula.Formula) bool {
	if d.spec.responseType(f) != formula.AnyType {
		return false
	}
	column, _ := f.Response.Column()
	as := d.typeOf(column)
	return as == formula.TextType || f.FactorResponse && as == formula.NumberType
}

// awaitsRows reports whether a variable, or an offset, has no values until the design is resolved.
func (d *Design) awaitsRows(variable int) bool {
	if !d.Unresolved() {
		return false
	}
	e, _ := d.expression(variable)
	return e.Unresolved() || d.awaitsEvent && variable == d.Response()
}

// standIn checks the columns of an expression that awaits the rows, and gives 0 for its values.
func (f *Frame) standIn(e *formula.Expr) []float64 {
	for _, column := range e.Columns() {
		f.checkLevels(column)
	}
	return f.Scratch.Zeros(f.Rows)
}

// ResponseLevels adds to some levels those that a response which awaits its event has in some tables.
func (d *Design) ResponseLevels(known []string, tables func(columns []string) iter.Seq2[Table, error]) ([]string, error) {
	if !d.awaitsEvent {
		return known, nil
	}
	f := d.Model.Formula
	column, _ := f.Response.Column()
	levels, _, err := d.typedSpec().FirstLevels(column, f.FactorResponse, tables([]string{column}))
	if err != nil {
		return nil, err
	}
	known = JoinLevels(known, levels)
	return known, d.CheckResponseLevels(known)
}

// CheckResponseLevels refuses a third level, or a second spelling of the first, since no later row could mend them.
func (d *Design) CheckResponseLevels(levels []string) error {
	response := d.Model.Formula.Response
	if len(levels) < 2 {
		return nil
	}
	if len(levels) > 2 {
		return d.spec.refuseThirdLevel(response, levels)
	}
	first, second := GroupKey(levels[0]), GroupKey(levels[1])
	if _, found := d.FindClash(1, []string{first}, []string{second}); found {
		return d.RefuseClash(response.Columns(), second, first)
	}
	return nil
}
