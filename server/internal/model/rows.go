package model

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/formula"
)

// Objects are rows in which each value has its own key and type, as in JSON.
type Objects []*structpb.Struct

// Keys returns every key that a row has, sorted, which is the order in which "." expands.
func (rows Objects) Keys() []string {
	keys := map[string]bool{}
	for _, row := range rows {
		for key := range row.GetFields() {
			keys[key] = true
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

// maxSparseness bounds the cells of a table for each value that was sent: rows
// that each had a key of their own would take memory by their count squared.
const maxSparseness = 16

// Reading says how a model reads rows.
type Reading struct {
	Inputs []design.Input
	// Invalid is told of each value that its input cannot take. The value is then
	// missing, unless it returns an error, which refuses the table.
	Invalid func(row int, fault *Error) error
}

// RefuseInvalid is the Reading.Invalid that refuses the table.
func RefuseInvalid(row int, fault *Error) error { return fault.at("row", row) }

// SkipInvalid is the Reading.Invalid that only leaves the value out.
func SkipInvalid(int, *Error) error { return nil }

// Table returns the rows as columns with these names. Only the values of inputs
// are read, so other keys may hold anything.
func (rows Objects) Table(names []string, r Reading) (design.Table, error) {
	types := make(map[string]design.InputType, len(r.Inputs))
	for _, in := range r.Inputs {
		types[in.Name] = in.Type
	}
	kinds := map[string]valueKinds{}
	values := 0
	for _, row := range rows {
		values += len(row.GetFields())
		for key, value := range row.GetFields() {
			if _, read := types[key]; read {
				kinds[key] |= kindOf(value)
			}
		}
	}
	if len(kinds)*len(rows) > maxSparseness*values+1<<17 {
		return nil, Errorf(BadTable, "nearly every row lacks nearly all of the %d columns that the model reads", len(kinds))
	}
	var allMissing []float64
	table := make(design.Table, len(names))
	for i, name := range names {
		if kinds[name] == 0 {
			if allMissing == nil {
				allMissing = slices.Repeat([]float64{math.NaN()}, len(rows))
			}
			table[i] = design.Column{Name: name, Numbers: allMissing}
			continue
		}
		column, err := rows.column(name, types[name], kinds[name], r)
		if err != nil {
			return nil, err
		}
		table[i] = column
	}
	return table, nil
}

// valueKinds is a set. Missing values are of no kind.
type valueKinds uint8

const (
	numberKind valueKinds = 1 << iota
	booleanKind
	textKind
	nestedKind
)

func kindOf(v *structpb.Value) valueKinds {
	switch v := v.GetKind().(type) {
	case *structpb.Value_NumberValue:
		if !math.IsNaN(v.NumberValue) {
			return numberKind
		}
	case *structpb.Value_BoolValue:
		return booleanKind
	case *structpb.Value_StringValue:
		if v.StringValue != "" {
			return textKind
		}
	case *structpb.Value_StructValue, *structpb.Value_ListValue:
		return nestedKind
	}
	return 0
}

func numberOf(v *structpb.Value) float64 {
	if v.GetBoolValue() {
		return 1
	}
	return v.GetNumberValue()
}

func (rows Objects) column(name string, as design.InputType, kinds valueKinds, r Reading) (design.Column, error) {
	c := design.Column{Name: name}
	switch {
	case kinds&textKind != 0:
		c.Strings = make([]string, len(rows))
	case kinds&^nestedKind == booleanKind:
		c.Booleans = make([]bool, len(rows))
	default:
		c.Numbers = make([]float64, len(rows))
	}
	for i, row := range rows {
		value := row.GetFields()[name]
		refusal := checkValue(value, name, as)
		if refusal != nil {
			if err := r.Invalid(i, refusal.With("column", name)); err != nil {
				return c, err
			}
		}
		switch kind := kindOf(value); {
		case kind == 0 || refusal != nil:
			c.Missing = append(c.Missing, uint32(i))
		case c.Booleans != nil:
			c.Booleans[i] = value.GetBoolValue()
		case c.Numbers != nil:
			c.Numbers[i] = numberOf(value)
		case kind == textKind:
			c.Strings[i] = value.GetStringValue()
		case as == design.Datetime:
			c.Strings[i] = formula.Instant(numberOf(value)).Format(time.RFC3339Nano)
		default:
			c.Strings[i] = formula.NumberKey(numberOf(value))
		}
	}
	return c, nil
}

// checkValue finds the faults that a column could not show to the design.
func checkValue(value *structpb.Value, name string, as design.InputType) *Error {
	switch kind := kindOf(value); {
	case kind == nestedKind:
		return Errorf(BadValue, "column %q has a list or an object; send a number, a boolean, text or null", name)
	case kind == booleanKind && as == design.Datetime:
		return Errorf(BadValue, "column %q has a boolean, but the model reads it as datetimes", name)
	case kind == numberKind && as == design.Text && math.Abs(value.GetNumberValue()) >= 1<<53:
		return Errorf(BadValue, "column %q has a number too long to stay exact, so it could be taken for another key; send it as text", name)
	}
	return nil
}

// DecideType returns the type that the rows give a column which has none yet: Text,
// or else Undecided. It refuses text that would silently make a level of each quantity.
func (rows Objects) DecideType(name string) (design.InputType, error) {
	var kinds valueKinds
	first, words := -1, false
	for i, row := range rows {
		value := row.GetFields()[name]
		kinds |= kindOf(value)
		if kindOf(value) != textKind {
			continue
		}
		if first < 0 {
			first = i
		}
		words = words || !isQuantity(value.GetStringValue())
	}
	if first < 0 {
		return design.Undecided, nil
	}
	text := rows[first].GetFields()[name].GetStringValue()
	var refusal *Error
	switch {
	case kinds&(numberKind|booleanKind) != 0:
		refusal = Errorf(BadTable, "column %q has the text %.40q, and numbers in other rows; send one type, or declare it in column_types", name, text).Naming("column_types")
	case !words:
		refusal = quantitiesAsText(name, text)
	default:
		return design.Text, nil
	}
	return design.Undecided, refusal.With("column", name).at("row", first)
}

// DecideGatheredType is DecideType for the strings of a column that a client gathered from objects.
func DecideGatheredType(c *gramianv1.Column) (design.InputType, error) {
	first := ""
	for _, text := range c.GetStrings() {
		if text != "" && !isQuantity(text) {
			return design.Text, nil
		}
		first = cmp.Or(first, text)
	}
	if first == "" {
		return design.Undecided, nil
	}
	return design.Undecided, quantitiesAsText(c.GetName(), first).With("column", c.GetName())
}

func quantitiesAsText(name, text string) *Error {
	return Errorf(BadTable, "column %q has numbers or datetimes as text, such as %.40q; convert them, declare the type in column_types, "+
		"or write factor(%s) if they are categories", name, text, formula.QuoteName(name)).Naming("column_types")
}

func isQuantity(text string) bool {
	_, number := formula.ParseNumber(text)
	_, datetime := formula.ParseTime(text, time.UTC)
	return number || datetime || slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, text)
}
