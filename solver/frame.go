package solver

import (
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/internal/kernel"
)

// largest is the largest value whose square can be summed over many rows.
const largest = 1e140

// needs lists what to read from a table, as indexes into the design's.
type needs struct {
	variables []int
	inputs    []int
	weights   bool
	time      bool
	label     bool
}

// fitNeeds is for rows that have a response: to sum them or to diagnose them.
func (d *Design) fitNeeds(variables []int) needs {
	return d.withInputs(needs{
		variables: append(slices.Clip(variables), d.response()),
		weights:   d.spec.Weights != "",
		time:      d.spec.Time.Column != "",
		label:     d.spec.PartitionBy != "",
	})
}

func (d *Design) withInputs(n needs) needs {
	names := slices.Clone(d.spec.GroupBy)
	for _, v := range n.variables {
		names = append(names, d.variables[v].Input.Columns()...)
	}
	if n.weights {
		names = append(names, d.spec.Weights)
	}
	if n.time {
		names = append(names, d.spec.Time.Column)
	}
	if n.label {
		names = append(names, d.spec.PartitionBy)
	}
	for _, name := range names {
		n.inputs = append(n.inputs, d.inputIndex[name])
	}
	slices.Sort(n.inputs)
	n.inputs = slices.Compact(n.inputs)
	return n
}

// faultKind says why a row cannot be used. The higher kind wins, so that an
// invalid value in a row that is left out anyway refuses nothing.
type faultKind uint8

const (
	sound faultKind = iota
	outOfDomain
	tooLarge
	badStep
	negativeWeight
	infinite
	notNumber
	zeroWeight
	missing
)

type fault struct {
	kind     faultKind
	input    int32
	variable int32 // for outOfDomain and tooLarge
}

func (f fault) invalid() bool { return f.kind != sound && f.kind < zeroWeight }

// frame is a run of a table's rows, evaluated as far as no centre is needed.
type frame struct {
	design *Design
	table  *boundTable
	from   int
	rows   int

	faults  []fault       // by row; empty when all are sound
	numbers [][]float64   // by input, once read
	sizes   []float64     // by input: a bound on those numbers, or NaN
	values  [][][]float64 // by variable: x for powers, the columns of an expansion
	texts   []coded       // by variable, for those with keys
	weights []float64
	steps   []int64
	groups  coded
	labels  coded
	scratch arena
}

// load evaluates rows [from, to) of a table.
func (f *frame) load(d *Design, n needs, table *boundTable, from, to int) {
	f.scratch.reset()
	*f = frame{
		design: d, table: table, from: from, rows: to - from, scratch: f.scratch, faults: f.faults[:0],
		numbers: make([][]float64, len(d.inputs)), sizes: make([]float64, len(d.inputs)),
		values: make([][][]float64, len(d.variables)), texts: make([]coded, len(d.variables)),
	}
	for _, v := range n.variables {
		f.loadVariable(v)
	}
	if n.weights {
		f.loadWeights()
	}
	if n.time {
		f.loadSteps()
	}
	if n.label {
		f.labels = f.text(d.spec.PartitionBy)
	}
	if len(d.spec.GroupBy) > 0 {
		keys := make([]coded, len(d.spec.GroupBy))
		for i, name := range d.spec.GroupBy {
			keys[i] = f.text(name)
		}
		f.groups = join(keys)
	}
}

func (f *frame) flag(row int, kind faultKind, input, variable int) {
	if len(f.faults) == 0 {
		f.faults = append(f.faults, make([]fault, f.rows)...)
	}
	if kind > f.faults[row].kind {
		f.faults[row] = fault{kind, int32(input), int32(variable)}
	}
}

func (f *frame) fault(row int) fault {
	if len(f.faults) == 0 {
		return fault{}
	}
	return f.faults[row]
}

// size returns the largest magnitude in x, or NaN if x holds one.
func size(x []float64) float64 {
	low, high := kernel.Range(x)
	return max(-low, high)
}

func (f *frame) column(name string) []float64 {
	input := f.design.inputIndex[name]
	if f.numbers[input] != nil {
		return f.numbers[input]
	}
	s := f.table.sources[input]
	x := s.numbers(f.from, f.from+f.rows, &f.scratch)
	f.numbers[input], f.sizes[input] = x, size(x)
	if f.sizes[input] <= math.MaxFloat64 {
		return x
	}
	for row, value := range x {
		switch {
		case math.IsInf(value, 0):
			f.flag(row, infinite, input, 0)
		case !math.IsNaN(value):
		case s.text(f.from+row) == "":
			f.flag(row, missing, input, 0)
		default:
			f.flag(row, notNumber, input, 0)
		}
	}
	return x
}

func (f *frame) text(name string) coded {
	input := f.design.inputIndex[name]
	s := f.table.sources[input]
	keys := s.keys(f.from, f.from+f.rows)
	if len(s.Numbers) > 0 {
		f.column(name) // flags infinities
	}
	if slices.Contains(keys.levels, "") {
		for row := range f.rows {
			if keys.at(row) == "" {
				f.flag(row, missing, input, 0)
			}
		}
	}
	return keys
}

func (f *frame) loadVariable(index int) {
	v := &f.design.variables[index]
	name, lone := v.Input.Column()
	if v.role.keyed() {
		f.texts[index] = f.text(name)
		return
	}
	var x []float64
	if lone {
		x = f.column(name)
	} else {
		x = f.scratch.floats(f.rows)
		v.Input.Eval(x, f.column)
	}
	f.values[index] = [][]float64{x}
	bound := largest
	if b, ok := v.Basis.(basis.Numeric); ok {
		f.checkValues(index, x, math.MaxFloat64)
		f.values[index] = make([][]float64, v.width)
		for j := range v.width {
			f.values[index][j] = f.scratch.floats(f.rows)
		}
		b.Expand(x, f.values[index])
	} else if v.width > 1 {
		bound = math.Pow(largest, 1/float64(v.width))
	} else if lone && f.sizes[f.design.inputIndex[name]] <= bound {
		return // the usual case, which needs no second look
	}
	for _, column := range f.values[index] {
		f.checkValues(index, column, bound)
	}
}

func (f *frame) checkValues(variable int, x []float64, bound float64) {
	if size(x) <= bound {
		return
	}
	input := 0
	if names := f.design.variables[variable].Input.Columns(); len(names) > 0 {
		input = f.design.inputIndex[names[0]]
	}
	for row, value := range x {
		if math.IsNaN(value) {
			f.flag(row, outOfDomain, input, variable)
		} else if math.Abs(value) > bound {
			f.flag(row, tooLarge, input, variable)
		}
	}
}

func (f *frame) loadWeights() {
	name := f.design.spec.Weights
	input := f.design.inputIndex[name]
	f.weights = f.column(name)
	for row, w := range f.weights {
		if w == 0 {
			f.flag(row, zeroWeight, input, 0)
		} else if w < 0 {
			f.flag(row, negativeWeight, input, 0)
		}
	}
}

func (f *frame) loadSteps() {
	t := f.design.spec.Time
	input := f.design.inputIndex[t.Column]
	f.steps = make([]int64, f.rows)
	for row, time := range f.column(t.Column) {
		if math.Abs(time/t.Step) < maxStep {
			f.steps[row] = t.StepOf(time)
		} else {
			f.steps[row] = NoStep
			f.flag(row, badStep, input, 0)
		}
	}
}

func (f *frame) partKey(row int) (key PartKey) {
	if f.groups.codes != nil {
		key.Group = f.groups.at(row)
	}
	if f.steps != nil {
		key.Step = f.steps[row]
	}
	if f.labels.codes != nil {
		key.Label = f.labels.at(row)
	}
	return key
}

// explain says what is wrong with a row that has a fault.
func (f *frame) explain(row int) *Error {
	fault := f.faults[row]
	s := f.table.sources[fault.input]
	value, v := s.text(f.from+row), &f.design.variables[fault.variable]
	var message string
	switch fault.kind {
	case missing:
		message = fmt.Sprintf("column %q is missing", s.Name)
	case zeroWeight:
		message = fmt.Sprintf("the weight in column %q is 0", s.Name)
	case notNumber:
		message = fmt.Sprintf("column %q must be numeric but holds the text %.40q", s.Name, value)
	case infinite:
		message = fmt.Sprintf("column %q is %s, and values must be finite", s.Name, value)
	case negativeWeight:
		message = fmt.Sprintf("the weight in column %q is %s, and weights cannot be negative", s.Name, value)
	case badStep:
		message = fmt.Sprintf("the time in column %q is %s, over 2^53 steps from 0", s.Name, value)
	case tooLarge:
		message = fmt.Sprintf("%v is too large to square where column %q is %s", v, s.Name, value)
	default:
		message = fmt.Sprintf("%v is undefined where column %q is %s", v, s.Name, value)
	}
	return refuse(BadValue, "%s", message).at(s.Name, f.from+row)
}
