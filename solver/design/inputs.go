package design

import (
	"cmp"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Input is a column that a design reads.
type Input struct {
	Name      string
	Type      InputType
	Predictor bool // Predict needs it too
	// Provisional marks a column in arithmetic that has had no value yet. It is
	// Numeric until the first one, which may make it Boolean or Datetime.
	Provisional bool
	// KeysByValue marks a column whose keys are spelt from their values, such as "2024-02-29".
	// Models of formats 1 and 2 hold datetimes as seconds, and may hold a file's "7.0" and "true".
	KeysByValue bool
}

// InputType says how a column is read.
type InputType int

// The types of Input.
const (
	Undecided InputType = iota // the first value that is not missing will decide
	Numeric
	Text     // a category, key or sequence; the number 7 is the text "7", and true is "1"
	Boolean  // true and false, also as text or as 1 and 0
	Datetime // seconds since 1970, or RFC 3339 text
)

func (t InputType) String() string {
	return [...]string{"undecided", "numeric", "text", "boolean", "datetime"}[t]
}

// decided returns the input's type, or Undecided while it may still change.
func (in Input) decided() InputType {
	if in.Provisional {
		return Undecided
	}
	return in.Type
}

// Inputs returns the columns that the design reads.
func (d *Design) Inputs() []Input { return slices.Clone(d.inputs) }

// InputNames lists the columns that the design reads.
func (d *Design) InputNames() []string { return InputNames(d.inputs) }

// InputName returns the name of one of the Inputs.
func (d *Design) InputName(input int) string { return d.inputs[input].Name }

// typeOf returns a column's type, which package formula numbers alike.
func (d *Design) typeOf(column string) formula.Type {
	return formula.Type(d.inputs[d.inputIndex[column]].Type)
}

// Settled reports whether every input's type is known.
func (d *Design) Settled() bool {
	return !slices.ContainsFunc(d.inputs, func(in Input) bool { return in.decided() == Undecided })
}

// LayoutFixed reports whether no later type can change the columns of a sum.
// Until then every row lacks a value, so sums only count skipped rows.
func (d *Design) LayoutFixed() bool {
	decided := func(column string) formula.Type { return formula.Type(d.inputs[d.inputIndex[column]].decided()) }
	return !slices.ContainsFunc(d.Variables, func(v Variable) bool {
		return v.Kind != formula.Factor && v.Basis == nil && v.Input.Type(decided) == formula.AnyType
	})
}

// Settle returns the design with its undecided inputs typed by their values in
// t. If that changes nothing, it returns d itself.
func (d *Design) Settle(t Table) (*Design, error) {
	if d.Settled() {
		return d, nil
	}
	return d.settle(d.spec, t.inputs())
}

// SettleAs is Settle by the types of a compatible design.
func (d *Design) SettleAs(other *Design) (*Design, error) {
	spec := d.spec
	spec.Time.FirstWeekday = cmp.Or(spec.Time.FirstWeekday, other.spec.Time.FirstWeekday)
	return d.settle(spec, other.inputs)
}

func (d *Design) settle(spec Spec, seen []Input) (*Design, error) {
	inputs := d.Inputs()
	for _, in := range seen {
		i, ok := d.inputIndex[in.Name]
		if ok && inputs[i].decided() == Undecided && in.decided() != Undecided {
			inputs[i].Type, inputs[i].Provisional = in.Type, false
			inputs[i].KeysByValue = in.KeysByValue
		}
	}
	if slices.Equal(inputs, d.inputs) {
		return d, nil
	}
	return compileNew(spec, d.Model.Formula, inputs)
}

// checkType refuses to take a column of the model's as another type. Booleans
// and plain numbers pass for each other, if they give the same columns.
func checkType(ours Input, theirs InputType, sameColumns bool) error {
	numbers := []InputType{Numeric, Boolean}
	if ours.decided() == theirs || ours.decided() == Undecided || theirs == Undecided ||
		sameColumns && slices.Contains(numbers, ours.Type) && slices.Contains(numbers, theirs) {
		return nil
	}
	return refusal.New(refusal.SpecDiffers, "the specs differ in column %q: the model reads it as %v, not as %v", ours.Name, ours.Type, theirs).At(ours.Name, -1)
}

// checkDateKeys refuses sums whose keys spell a column's datetimes in two ways.
func (d *Design) checkDateKeys(other *Design) error {
	for _, ours := range d.inputs {
		theirs := other.inputs[other.inputIndex[ours.Name]]
		dated := ours.Type == Datetime && theirs.Type == Datetime
		if dated && ours.KeysByValue != theirs.KeysByValue {
			return refusal.New(refusal.SpecDiffers, "the specs differ in column %q: one model has its datetimes as keys in seconds, and the other as dates; "+
				"add the rows to the model, or refit the one in seconds", ours.Name).At(ours.Name, -1)
		}
	}
	return nil
}

// A reader is a formula, or a part of one.
type reader = func(visit func(column string, as formula.Type))

// strictness orders the ways to read a column. The last of its uses decides.
var strictness = []formula.Type{formula.TextType, formula.AnyType, formula.NumberType, formula.DatetimeType}

// reads visits the columns of the formula and of the spec's other settings.
func (s Spec) reads(f *formula.Formula, clusters []formula.Effect) reader {
	return func(visit func(string, formula.Type)) {
		f.Response.Reads(s.responseType(f), visit)
		visit(s.Weights, formula.NumberType)
		visit(s.Time.Column, formula.NumberType)
		if s.Time.InMonths || s.Time.Zone != "" || s.Time.FirstWeekday != 0 {
			visit(s.Time.Column, formula.DatetimeType)
		}
		f.ReadsPredictors(visit)
		for _, name := range slices.Concat(s.GroupBy, slices.Concat(clusters...)) {
			visit(name, formula.TextType)
		}
		visit(s.PartitionBy, formula.TextType)
	}
}

// findInputs lists the columns that are read, in the data's order, which is the
// order in which "." expands.
func (d *Design) findInputs(reads reader, known []Input) error {
	position, data := map[string]int{}, map[string]InputType{}
	keyedAsStored := map[string]bool{}
	for i, in := range known {
		position[in.Name], data[in.Name] = i-len(known), in.decided()
		keyedAsStored[in.Name] = in.decided() != Undecided && !in.KeysByValue
	}
	var names []string
	uses, keyed := map[string]formula.Type{}, map[string]bool{}
	reads(func(name string, as formula.Type) {
		keyed[name] = keyed[name] || as == formula.TextType
		use, seen := uses[name]
		if !seen && name != "" {
			names = append(names, name)
		}
		if !seen || slices.Index(strictness, as) > slices.Index(strictness, use) {
			uses[name] = as
		}
	})
	slices.SortStableFunc(names, func(a, b string) int { return position[a] - position[b] })
	d.inputIndex = make(map[string]int, len(names))
	for i, name := range names {
		in, err := d.spec.newInput(name, uses[name], data[name])
		if err != nil {
			return err
		}
		in.KeysByValue = (keyed[name] || in.Type == Text) && !keyedAsStored[name]
		d.inputs = append(d.inputs, in)
		d.inputIndex[name] = i
	}
	return nil
}

// newInput types a column by its use, its declared type and its data.
func (s Spec) newInput(name string, use formula.Type, data InputType) (Input, error) {
	in := Input{Name: name, Type: s.ColumnTypes[name]}
	switch {
	case in.Type == Text && use == formula.NumberType, use == formula.DatetimeType && (in.Type == Text || in.Type == Boolean):
		return in, refusal.New(refusal.BadSpec, "column %q is declared as %v, but the model must read it as %v", name, in.Type, InputType(use)).At(name, -1)
	case use == formula.AnyType && (in.Type == Undecided || data == Text): // stored levels outlast a declaration
		in.Type = data
	case in.Type != Undecided:
	case use == formula.TextType:
		in.Type = Text
	case use == formula.DatetimeType && (data == Text || !s.holdsEpochSeconds(name)), data == Datetime:
		in.Type = Datetime
	case data == Boolean:
		in.Type = Boolean
	default:
		in.Type, in.Provisional = Numeric, data == Undecided
	}
	return in, nil
}

// holdsEpochSeconds reports whether a column's plain numbers are datetimes too.
func (s Spec) holdsEpochSeconds(column string) bool {
	return s.Time.EpochSeconds && s.Time.Column == column
}

// sampled returns a table's columns, with the types that the spec declares or else their values give.
func (s Spec) sampled(t Table) []Input {
	inputs := t.inputs()
	for i, in := range inputs {
		inputs[i].Type = cmp.Or(s.ColumnTypes[in.Name], in.Type)
	}
	return inputs
}

// InputNames lists the names of inputs.
func InputNames(inputs []Input) []string {
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	return names
}
