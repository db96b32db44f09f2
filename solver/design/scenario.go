package design

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/internal/arena"
)

// A Scenario is a run of a frame's rows in which one column may be given another
// value. Its own Frame has just the Members of that column's influence. It never
// changes the frame that it is of, and serves one goroutine.
type Scenario struct {
	Frame
	*Influence
	of      *Frame
	run     Run
	scratch *arena.Arena
	key     string // the column's value in every row, or "" while each has its own
}

// Take starts from a run's rows as they are.
func (s *Scenario) Take(f *Frame, r Run, in *Influence, scratch *arena.Arena) {
	if s.Design != f.Design {
		s.Frame = Frame{Design: f.Design, Values: make([][][]float64, len(f.Values)), Texts: make([]Coded, len(f.Values))}
	}
	s.Influence, s.of, s.run, s.scratch, s.key, s.Rows = in, f, r, scratch, "", r.To-r.From
	for _, v := range in.Members {
		if f.Design.Variables[v].Role.Keyed() {
			s.Texts[v] = Coded{Codes: f.Texts[v].Codes[r.From:r.To], Levels: f.Texts[v].Levels}
			continue
		}
		s.Values[v] = append(s.Values[v][:0], f.Numbers(v, r, scratch))
		for j := 1; j < len(f.Values[v]); j++ {
			s.Values[v] = append(s.Values[v], r.Slice(f.Values[v][j]))
		}
	}
}

// Set gives the column a level or a number, as its key, in every row. It reports whether all the variables then have values.
func (s *Scenario) Set(key string) (defined bool) {
	s.key, defined = key, true
	for _, index := range s.Variables {
		v := &s.Design.Variables[index]
		if v.Role.Keyed() {
			s.Texts[index] = s.keysOf(v.Input)
			defined = defined && !slices.Contains(s.Texts[index].Levels, "")
			continue
		}
		x := s.evaluate(v.Input)
		if math.IsNaN(size(x)) {
			return false
		}
		if v.Role == Expansion {
			s.Values[index] = s.columns(v.Width)
			v.Basis.(basis.Numeric).Expand(x, s.Values[index])
		} else {
			s.Values[index][0] = x
		}
	}
	return defined
}

func (s *Scenario) keysOf(e *formula.Expr) Coded {
	if _, lone := e.Column(); lone {
		return Coded{Codes: make([]int32, s.Rows), Levels: []string{s.key}}
	}
	keys := e.Keys(s.Rows, scenarioRows{s})
	return classify(keys).named(func(row int) string { return keys[row] })
}

func (s *Scenario) evaluate(e *formula.Expr) []float64 {
	x := s.scratch.Floats(s.Rows)
	e.Eval(x, scenarioRows{s})
	return x
}

func (s *Scenario) columns(count int) [][]float64 {
	columns := make([][]float64, count)
	for j := range columns {
		columns[j] = s.scratch.Floats(s.Rows)
	}
	return columns
}

// Binary reports whether the column is 0 or 1 in every row.
func (s *Scenario) Binary() bool {
	return !slices.ContainsFunc(scenarioRows{s}.Numbers(s.Column), func(x float64) bool { return x != 0 && x != 1 && !math.IsNaN(x) })
}

// Slopes returns the derivatives in the column of the Values of one of its Sloped variables. Nil means 1.
func (s *Scenario) Slopes(index int) [][]float64 {
	v := &s.Design.Variables[index]
	var inner []float64
	if _, lone := v.Input.Column(); !lone {
		inner = v.Input.Slope(s.Rows, scenarioRows{s}, s.Column)
	}
	if v.Role != Expansion {
		return [][]float64{inner}
	}
	columns := s.columns(v.Width)
	basis.Slopes(v.Basis.(basis.Numeric), s.evaluate(v.Input), columns)
	for _, column := range columns {
		for i, slope := range inner {
			column[i] = formula.Chain(column[i], slope)
		}
	}
	return columns
}

// AddOffsets adds to dst the offsets that read the column.
func (s *Scenario) AddOffsets(dst []float64) {
	for _, offset := range s.Offsets {
		floats.Add(dst, s.evaluate(offset))
	}
}

// AddOffsetSlopes adds their derivatives.
func (s *Scenario) AddOffsetSlopes(dst []float64) {
	for _, offset := range s.Offsets {
		floats.Add(dst, offset.Slope(s.Rows, scenarioRows{s}, s.Column))
	}
}

// scenarioRows lends a scenario to an expression.
type scenarioRows struct{ s *Scenario }

func (r scenarioRows) Type(column string) formula.Type { return r.s.Design.typeOf(column) }

func (r scenarioRows) source(column string) (_ source, set bool) {
	s := r.s
	return s.of.table.sources[s.Design.inputIndex[column]], column == s.Column && s.key != ""
}

func (r scenarioRows) Numbers(column string) []float64 {
	s, f := r.s, r.s.of
	source, set := r.source(column)
	switch {
	case set:
		value, ok := formula.ParseNumber(s.key)
		if !ok {
			value = source.parse(s.key)
		}
		return s.scratch.Filled(s.Rows, value)
	case f.order == nil:
		return source.numbers(f.from+s.run.From, f.from+s.run.To, s.scratch)
	}
	x := s.scratch.Floats(s.Rows)
	for i := range x {
		x[i] = source.number(f.TableRow(s.run.From + i))
	}
	return x
}

func (r scenarioRows) Keys(column string) []string {
	s := r.s
	source, set := r.source(column)
	keys := slices.Repeat([]string{s.key}, s.Rows)
	if !set {
		for i := range keys {
			keys[i] = source.key(s.of.TableRow(s.run.From + i))
		}
	}
	return keys
}
