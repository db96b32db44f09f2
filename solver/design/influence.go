package design

import (
	"slices"

	"example.com/gramian/solver/formula"
)

// Influence is how one column of the data enters a model's linear predictor.
type Influence struct {
	Column string
	Type   formula.Type
	// Factor is a variable whose levels are the column's values, or -1.
	Factor int
	// Variables read the column, and Sloped are those of them that move with it otherwise than by steps.
	Variables, Sloped []int
	// Terms are the model's that have one of the Variables, and Members are all of theirs.
	Terms, Members []int
	Offsets        []*formula.Expr // that read the column
	// Alone says that those terms and offsets read no other column.
	Alone bool
}

// Influences returns those of the columns in a model's terms, in the formula's order, and then of
// those in its offsets. It leaves out the absorbed ones, which cannot move without their effects.
func (d *Design) Influences(m *Model) []*Influence {
	var all []*Influence
	byColumn, byVariable := map[string]*Influence{}, map[int][]*Influence{}
	of := func(column string) *Influence {
		if byColumn[column] == nil {
			byColumn[column] = &Influence{Column: column, Type: d.typeOf(column), Factor: -1}
			all = append(all, byColumn[column])
		}
		return byColumn[column]
	}
	for _, v := range m.Variables {
		if _, regressor := slices.BinarySearch(m.Regressors, v); !regressor {
			continue
		}
		for _, column := range d.Variables[v].Input.Columns() {
			of(column).addVariable(v, &d.Variables[v])
			byVariable[v] = append(byVariable[v], of(column))
		}
	}
	for _, offset := range d.offsets {
		for _, column := range offset.Columns() {
			in := of(column)
			in.Offsets = append(in.Offsets, offset)
		}
	}
	for i, t := range m.Terms {
		for _, member := range t.Members {
			for _, in := range byVariable[member.Variable] {
				in.addTerm(i, t)
			}
		}
	}
	for _, in := range all {
		in.finish(d)
	}
	absorbed := slices.Concat(m.Formula.Effects...)
	return slices.DeleteFunc(all, func(in *Influence) bool { return slices.Contains(absorbed, in.Column) })
}

// HasSlope reports whether the linear predictor moves with the column otherwise than by steps.
func (in *Influence) HasSlope() bool {
	return len(in.Sloped) > 0 || slices.ContainsFunc(in.Offsets, func(e *formula.Expr) bool { return e.HasSlope(in.Column) })
}

func (in *Influence) addVariable(index int, v *Variable) {
	in.Variables = append(in.Variables, index)
	if _, lone := v.Input.Column(); lone && v.Role == Factor && !v.Boolean && in.Factor < 0 {
		in.Factor = index
	}
	if !v.Role.Keyed() && v.Input.HasSlope(in.Column) {
		in.Sloped = append(in.Sloped, index)
	}
}

func (in *Influence) addTerm(index int, t ModelTerm) {
	in.Terms = append(in.Terms, index)
	for _, member := range t.Members {
		in.Members = append(in.Members, member.Variable)
	}
}

func (in *Influence) finish(d *Design) {
	slices.Sort(in.Members)
	in.Terms, in.Members = slices.Compact(in.Terms), slices.Compact(in.Members)
	readsOthers := func(e *formula.Expr) bool { return !slices.Equal(e.Columns(), []string{in.Column}) }
	in.Alone = !slices.ContainsFunc(in.Offsets, readsOthers) &&
		!slices.ContainsFunc(in.Members, func(v int) bool { return readsOthers(d.Variables[v].Input) })
}
