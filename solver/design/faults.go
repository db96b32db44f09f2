package design

import (
	"fmt"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// FaultKind says why a row cannot be used. The higher kind wins, so that an
// invalid value in a row that is left out anyway refuses nothing.
type FaultKind uint8

// The kinds of Fault.
const (
	Sound FaultKind = iota
	OutOfRange
	OutOfDomain
	Respelt
	TooLarge
	BadStep
	NegativeWeight
	Infinite
	NotNumber
	ZeroWeight
	Missing
)

// Fault is what is wrong with a row, and where.
type Fault struct {
	Kind     FaultKind
	Input    int32
	variable int32 // for OutOfDomain and TooLarge
}

// Invalid tells a wrong value from one that is only absent.
func (f Fault) Invalid() bool { return f.Kind != Sound && f.Kind < ZeroWeight }

func (f *Frame) flag(row int, kind FaultKind, input, variable int) {
	if len(f.Faults) == 0 {
		f.Faults = append(f.Faults, make([]Fault, f.Rows)...)
	}
	if kind > f.Faults[row].Kind {
		f.Faults[row] = Fault{kind, int32(input), int32(variable)}
	}
}

// Fault returns a row's.
func (f *Frame) Fault(row int) Fault {
	if len(f.Faults) == 0 {
		return Fault{}
	}
	return f.Faults[row]
}

// Explain says what is wrong with a row that has a fault.
func (f *Frame) Explain(row int) *refusal.Error {
	fault := f.Faults[row]
	s := f.table.sources[fault.Input]
	value := s.text(f.from + row)
	_, v := f.Design.expression(int(fault.variable))
	var message string
	switch fault.Kind {
	case Missing:
		message = fmt.Sprintf("column %q is missing", s.Name)
	case ZeroWeight:
		message = fmt.Sprintf("the weight in column %q is 0", s.Name)
	case NotNumber:
		switch s.as {
		case Boolean:
			message = fmt.Sprintf("column %q must be true or false, or 1 or 0, but holds %.40q", s.Name, value)
		case Datetime:
			message = fmt.Sprintf("column %q must be a datetime such as 2024-03-01T12:00:00Z, or seconds since 1970, but holds the text %.40q", s.Name, value)
		default:
			message = fmt.Sprintf("column %q must be numeric but holds the text %.40q", s.Name, value)
		}
	case Infinite:
		message = fmt.Sprintf("column %q is %s, and values must be finite", s.Name, value)
	case NegativeWeight:
		message = fmt.Sprintf("the weight in column %q is %s, and weights cannot be negative", s.Name, value)
	case BadStep:
		message = fmt.Sprintf("the time in column %q is %s, too far from 0 to have a step", s.Name, value)
	case Respelt:
		return refusal.New(refusal.BadValue, "%s", f.Design.explainRespelt(s.Name, s.key(f.from+row))).At(s.Name, f.from+row)
	case OutOfRange:
		message = f.explainResponse(row, v)
	case TooLarge:
		message = fmt.Sprintf("%v is too large to square where column %q is %s", v, s.Name, value)
	default:
		message = fmt.Sprintf("%v is undefined where column %q is %s", v, s.Name, value)
	}
	return refusal.New(refusal.BadValue, "%s", message).At(s.Name, f.from+row)
}

// expression returns what a Fault's variable stands for: one of the design's
// variables or, past those, an offset.
func (d *Design) expression(variable int) (x *formula.Expr, name string) {
	if variable < len(d.Variables) {
		return d.Variables[variable].Input, d.Variables[variable].String()
	}
	x = d.offsets[variable-len(d.Variables)]
	return x, "offset(" + x.String() + ")"
}

// flagUndefined flags a row where a variable has no value: as missing if one of
// its inputs is, and else as outside its domain.
func (f *Frame) flagUndefined(row int, inputs []int, variable int) {
	if i := slices.IndexFunc(inputs, func(input int) bool { return f.table.sources[input].isMissing(f.from + row) }); i >= 0 {
		f.flag(row, Missing, inputs[i], 0)
	} else {
		f.flag(row, OutOfDomain, inputs[0], variable)
	}
}

func (d *Design) inputsOf(variable int) (inputs []int) {
	x, _ := d.expression(variable)
	for _, name := range x.Columns() {
		inputs = append(inputs, d.inputIndex[name])
	}
	return inputs
}
