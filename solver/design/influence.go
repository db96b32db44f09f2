package design

import (
	"slices"

	"example.com/gramian/solver/formula"
)

// NoteNoMarginalEffect is the code of a note on one that is absent, or has no standard error.
const NoteNoMarginalEffect = "NO_MARGINAL_EFFECT"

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

// Influences returns those of the columns that a model's coefficients multiply, in the
// formula's order. It leaves out the absorbed ones, which cannot move without their effects.
func (d *Design) Influences(m *Model) []*Influence {
	var all []*Influence
	byColumn, byVariable := map[string]*Influence{}, map[int][]*Influence{}
	absorbed := slices.Concat(m.Formula.Effects...)
	for _, v := range m.Variables {
		if _, regressor := slices.BinarySearch(m.Regressors, v); !regressor {
			continue
		}
		for _, column := range d.Variables[v].Input.Columns() {
			if slices.Contains(absorbed, column) {
				continue
			}
			if byColumn[column] == nil {
				byColumn[column] = &Influence{Column: column, Type: d.typeOf(column), Factor: -1}
				all = append(all, byColumn[column])
			}
			byColumn[column].addVariable(v, &d.Variables[v])
			byVariable[v] = append(byVariable[v], byColumn[column])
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
	return all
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
	for _, offset := range d.offsets {
		if slices.Contains(offset.Columns(), in.Column) {
			in.Offsets = append(in.Offsets, offset)
		}
	}
	readsOthers := func(e *formula.Expr) bool { return !slices.Equal(e.Columns(), []string{in.Column}) }
	in.Alone = !slices.ContainsFunc(in.Offsets, readsOthers) &&
		!slices.ContainsFunc(in.Members, func(v int) bool { return readsOthers(d.Variables[v].Input) })
}
