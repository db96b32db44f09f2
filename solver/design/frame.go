package design

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/arena"
	"example.com/gramian/solver/internal/kernel"
	"example.com/gramian/solver/internal/vec"
)

// MaxValue is the largest value whose square can be summed over many rows.
const MaxValue = 1e140

// Needs lists what to read from a table, as indexes into the design's.
type Needs struct {
	variables []int
	Inputs    []int
	offset    bool
	weights   bool
	time      bool
	label     bool
	levels    []string // the columns of effects, clusters and folds, unless they are the label
	listing   bool     // see Listing
	response  int
	omitted   []int // see Without
}

// fitNeeds is for rows that have a response.
func (d *Design) fitNeeds(labelled bool) Needs {
	n := Needs{
		variables: append(slices.Clip(d.Model.Variables), d.Response()),
		offset:    len(d.offsets) > 0,
		weights:   d.spec.Weights != "",
		time:      d.spec.Time.Column != "",
		label:     labelled,
	}
	if !labelled || !d.summable {
		n.levels = d.levelColumns()
	}
	return d.withInputs(n)
}

func (d *Design) withInputs(n Needs) Needs {
	names := slices.Concat(d.spec.GroupBy, n.levels)
	for _, v := range n.variables {
		names = append(names, d.Variables[v].Input.Columns()...)
	}
	if n.offset {
		for _, offset := range d.offsets {
			names = append(names, offset.Columns()...)
		}
	}
	if n.weights {
		names = append(names, d.spec.Weights)
	}
	if n.time {
		names = append(names, d.spec.Time.Column)
	}
	if n.label {
		names = append(names, d.labelColumns...)
	}
	for _, name := range names {
		n.Inputs = append(n.Inputs, d.inputIndex[name])
	}
	slices.Sort(n.Inputs)
	n.Inputs = slices.Compact(n.Inputs)
	return n
}

// Frame is a run of a table's rows, evaluated as far as no centre is needed.
type Frame struct {
	Design *Design
	table  *BoundTable
	from   int
	Rows   int
	order  []int32 // each row's place in the table, after from; nil while that is its own

	Faults   []Fault       // by row; empty when all are sound
	numbers  [][]float64   // by input, once read
	sizes    []float64     // by input: a bound on those numbers, or NaN
	Values   [][][]float64 // by variable: x for powers, the columns of an expansion
	Texts    []Coded       // by variable, for those with keys
	Nonzeros *Nonzeros     // nil if no variable is Listed
	// With an offset, the response's Values are Response less Offset, which is
	// what least squares fits. Without one, Offset is nil.
	Response, Offset []float64
	Weights          []float64
	Counts           []float64 // see BoundTable
	Steps            []int64
	basisInputs      [][]float64 // by variable
	omitted          []int
	groups           Coded
	labels           Coded
	Scratch          arena.Arena
}

// Load evaluates rows [from, to) of a table.
func (f *Frame) Load(d *Design, n Needs, table *BoundTable, from, to int) {
	f.Scratch.Reset()
	*f = Frame{
		Design: d, table: table, from: from, Rows: to - from, Scratch: f.Scratch, Faults: f.Faults[:0], omitted: n.omitted,
		numbers: make([][]float64, len(d.inputs)), sizes: make([]float64, len(d.inputs)),
		Values: make([][][]float64, len(d.Variables)), Texts: make([]Coded, len(d.Variables)),
	}
	f.Counts = Run{From: from, To: to}.Slice(table.Counts)
	f.loadVariables(n)
	if slices.Contains(n.variables, d.Response()) {
		f.Response = f.Values[d.Response()][0]
		if d.spec.Loss != nil {
			f.checkResponse()
		}
	}
	if n.offset {
		f.loadOffset()
	}
	if n.weights {
		f.loadWeights()
	}
	if n.time {
		f.loadSteps()
	}
	if n.label {
		f.labels = f.joined(d.labelColumns, JoinLabel)
	}
	for _, column := range n.levels {
		f.checkLevels(column)
	}
	if len(d.spec.GroupBy) > 0 {
		f.groups = f.joined(d.spec.GroupBy, GroupKey)
	}
}

// joined returns the keys that a function spells from those of some columns.
func (f *Frame) joined(columns []string, spell func(values ...string) string) Coded {
	keys := make([]Coded, len(columns))
	for i, name := range columns {
		keys[i] = f.text(name)
	}
	return join(keys, spell)
}

// size returns the largest magnitude in x, or NaN if x holds one.
func size(x []float64) float64 {
	low, high := kernel.Range(x)
	return max(-low, high)
}

// read returns an input's numbers. It flags those that are invalid, but not those that are missing.
func (f *Frame) read(input int) []float64 {
	if f.numbers[input] != nil {
		return f.numbers[input]
	}
	s := f.table.sources[input]
	x := s.numbers(f.from, f.from+f.Rows, &f.Scratch)
	f.numbers[input], f.sizes[input] = x, size(x)
	if f.sizes[input] <= math.MaxFloat64 && (s.as != Boolean || len(s.Booleans) > 0) {
		return x
	}
	for row, value := range x {
		switch {
		case math.IsInf(value, 0):
			f.flag(row, Infinite, input, 0)
		case math.IsNaN(value) && s.isMissing(f.from+row):
		case math.IsNaN(value), s.as == Boolean && value != 0 && value != 1:
			f.flag(row, NotNumber, input, 0)
		}
	}
	return x
}

// readKeys is read for keys.
func (f *Frame) readKeys(input int) Coded {
	s := f.table.sources[input]
	if s.readsNumbers() {
		f.read(input)
	}
	return s.keys(f.from, f.from+f.Rows)
}

// column returns numbers that every row needs.
func (f *Frame) column(name string) []float64 {
	input := f.Design.inputIndex[name]
	x := f.read(input)
	if math.IsNaN(f.sizes[input]) {
		f.flagMissing(input)
	}
	return x
}

// text returns keys that every row needs.
func (f *Frame) text(name string) Coded {
	input := f.Design.inputIndex[name]
	keys := f.readKeys(input)
	if slices.Contains(keys.Levels, "") {
		f.flagMissing(input)
	}
	return keys
}

func (f *Frame) flagMissing(input int) {
	s := f.table.sources[input]
	for row := range f.Rows {
		if s.isMissing(f.from + row) {
			f.flag(row, Missing, input, 0)
		}
	}
}

// frameRows lends a frame to an expression. A missing value costs a row only if
// the result depends on it, which in ifelse it may not.
type frameRows struct{ f *Frame }

func (r frameRows) Type(column string) formula.Type { return r.f.Design.typeOf(column) }

func (r frameRows) Numbers(column string) []float64 { return r.f.read(r.f.Design.inputIndex[column]) }

func (r frameRows) Keys(column string) []string {
	coded := r.f.readKeys(r.f.Design.inputIndex[column])
	r.f.checkCompared(column, coded)
	return vec.Take(coded.Levels, coded.Codes)
}

// evaluate computes the numbers of a variable's input, or of an offset.
func (f *Frame) evaluate(variable int, bound float64) []float64 {
	e, _ := f.Design.expression(variable)
	if f.Design.awaitsRows(variable) {
		return f.standIn(e)
	}
	name, lone := e.Column()
	if lone {
		x := f.column(name)
		if !(f.sizes[f.Design.inputIndex[name]] <= bound) { // usually it needs no second look
			f.checkValues(variable, x, bound)
		}
		return x
	}
	x := f.Scratch.Floats(f.Rows)
	e.Eval(x, frameRows{f})
	f.checkValues(variable, x, bound)
	return x
}

func (f *Frame) loadVariable(index int) {
	v := &f.Design.Variables[index]
	switch {
	case v.Input.IsCounts():
		f.loadCounts()
	case v.Role.Keyed():
		f.Texts[index] = f.loadKeys(index)
	case v.Role == Expansion:
		x := f.evaluate(index, math.MaxFloat64)
		if f.basisInputs == nil {
			f.basisInputs = make([][]float64, len(f.Values))
		}
		f.basisInputs[index] = x
		f.Values[index] = make([][]float64, v.Width)
		for j := range v.Width {
			f.Values[index][j] = f.Scratch.Floats(f.Rows)
		}
		v.Basis.(basis.Numeric).Expand(x, f.Values[index])
		for _, column := range f.Values[index] {
			f.checkValues(index, column, MaxValue)
		}
	default:
		f.Values[index] = [][]float64{f.evaluate(index, math.Pow(MaxValue, 1/float64(v.Width)))}
	}
}

// BasisInput returns the number that a variable's basis expanded, in a frame that has not been sorted.
func (f *Frame) BasisInput(variable, row int) float64 { return f.basisInputs[variable][row] }

func (f *Frame) loadKeys(index int) Coded {
	v := &f.Design.Variables[index]
	if v.Boolean {
		keys := Coded{Codes: make([]int32, f.Rows), Levels: booleanKeys}
		for row, x := range f.evaluate(index, MaxValue) {
			if x == 1 {
				keys.Codes[row] = 1
			}
		}
		return keys
	}
	if name, lone := v.Input.Column(); lone {
		return f.text(name)
	}
	if v.Input.Unresolved() {
		f.standIn(v.Input)
		return Coded{Codes: make([]int32, f.Rows), Levels: []string{"0"}}
	}
	keys, inputs := v.Input.Keys(f.Rows, frameRows{f}), f.Design.inputsOf(index)
	for row, key := range keys {
		if key == "" {
			f.flagUndefined(row, inputs, index)
		}
	}
	return classify(keys).named(func(row int) string { return keys[row] })
}

func (f *Frame) checkValues(variable int, x []float64, bound float64) {
	if size(x) <= bound {
		return
	}
	inputs := f.Design.inputsOf(variable)
	for row, value := range x {
		if math.IsNaN(value) {
			f.flagUndefined(row, inputs, variable)
		} else if math.Abs(value) > bound {
			f.flag(row, TooLarge, inputs[0], variable)
		}
	}
}

// loadOffset adds up the offsets, and takes them off the response if that is loaded.
func (f *Frame) loadOffset() {
	d := f.Design
	f.Offset = f.Scratch.Floats(f.Rows)
	clear(f.Offset)
	for i := range d.offsets {
		floats.Add(f.Offset, f.evaluate(len(d.Variables)+i, MaxValue))
	}
	if f.Response != nil {
		f.Values[d.Response()][0] = floats.SubTo(f.Scratch.Floats(f.Rows), f.Response, f.Offset)
	}
}

func (f *Frame) loadWeights() {
	name := f.Design.spec.Weights
	input := f.Design.inputIndex[name]
	f.Weights = f.column(name)
	for row, w := range f.Weights {
		if w == 0 {
			f.flag(row, ZeroWeight, input, 0)
		} else if w < 0 {
			f.flag(row, NegativeWeight, input, 0)
		}
	}
}

// PartKey returns the part that a row belongs to.
func (f *Frame) PartKey(row int) (key PartKey) {
	if f.groups.Codes != nil {
		key.Group = f.groups.At(row)
	}
	if f.Steps != nil {
		key.Step = f.Steps[row]
	}
	if f.labels.Codes != nil {
		key.Label = f.labels.At(row)
	}
	return key
}
