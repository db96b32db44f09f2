// Package sqlgen writes a model as a SELECT that gives what Predict gives.
//
// A [Model] gathers the numbers of its groups' fits into tables, by the keys
// that choose among them. A translator turns the formula and those tables into
// expressions, and a statement lays the expressions out in stages.
package sqlgen

import (
	"fmt"
	"math"
	"slices"

	"example.com/gramian/solver/basis"
	"example.com/gramian/solver/design"
	"example.com/gramian/solver/estimate"
	"example.com/gramian/solver/infer"
	"example.com/gramian/solver/plan"
)

// Model holds the fits of some groups, as far as their predictions need them.
type Model struct {
	design    *design.Design
	model     *design.Model
	coldStart bool

	tables  []*table
	byID    map[string]*table
	pieces  map[int][]basis.Piece  // by variable
	runs    map[int]map[string]int // by variable, a number for each key that a text basis has counted
	fits    int
	readers []int // by variable, the fits that need it
	escapes int
	bytes   int64
}

// NewModel returns one without fits. Those must be solved under the same options.
func NewModel(d *design.Design, o plan.Options) (*Model, error) {
	checked, err := plan.New(d, o)
	if err != nil {
		return nil, err
	}
	m := &Model{
		design: d, model: checked.Model, coldStart: o.ColdStart, readers: make([]int, len(d.Variables)),
		byID: map[string]*table{}, pieces: map[int][]basis.Piece{}, runs: map[int]map[string]int{},
	}
	for _, v := range m.model.Regressors {
		m.runs[v] = map[string]int{}
		if spline, ok := d.Variables[v].Basis.(basis.Piecewise); ok {
			_, m.pieces[v] = spline.Pieces()
		}
	}
	return m, nil
}

// Bytes estimates the memory that the model holds, and that writing it takes.
func (m *Model) Bytes() int64 { return m.bytes }

// A quantity is something that the fits say of a row: a sum, over the tables, of polynomials in its numbers.
type quantity struct {
	kind
	index int // a variable's, or an escape's
}

type kind int

const (
	linear       kind = iota // the linear predictor
	breach                   // see estimate.BreachForm
	breachScale              // which goes with that
	overall                  // the breach of the relations of all rows, separated or not
	overallScale             // which goes with that
	gap                      // see estimate.GapForm
	islands                  // see infer.Rule
	escape                   // one of a Rule's
	seenRuns                 // how many of the runs in a text the fit has seen
	centre                   // of a variable
	dropped                  // 1 if the fit does not read a variable
	unsolved                 // 1 for a group that has rows and no fit
)

// groupPlace returns where a group's own numbers are.
func (m *Model) groupPlace(group string) (p place) {
	for i, value := range design.GroupValues(group) {
		p = p.with(key{column: m.design.Spec().GroupBy[i]}, value)
	}
	return p
}

// Add takes a group's fit, or nil if it has none. It does not keep it.
func (m *Model) Add(group string, fit *infer.Fit) {
	var rule *infer.Rule
	if fit != nil {
		rule = fit.Rule()
	}
	at := m.groupPlace(group)
	if rule == nil {
		if m.coldStart {
			m.add(at, quantity{kind: unsolved}, nil, 1)
		}
		return
	}
	if m.coldStart && slices.ContainsFunc(m.model.Regressors, func(v int) bool { return m.design.Variables[v].Role.Keyed() }) {
		rule.Estimate = rule.WithoutCentres()
	}
	m.fits++
	f := fitAdder{Model: m, fit: rule, group: at, effectKeys: rule.EffectKeys()}
	f.addLevels()
	f.addCentres()
	f.addForm(quantity{kind: linear}, rule.FittedForm())
	f.addRandomEffects()
	f.addObstacles()
}

// fitAdder adds one fit.
type fitAdder struct {
	*Model
	fit        *infer.Rule
	group      place
	effectKeys [][]string
}

// addLevels gives a row to each key that the fit has seen, even if that has no number.
func (f *fitAdder) addLevels() {
	f.row(f.group)
	for _, v := range f.fit.Dropped {
		f.add(f.group.apart(), quantity{dropped, v}, nil, 1)
	}
	for _, v := range f.model.Regressors {
		if _, isDropped := slices.BinarySearch(f.fit.Dropped, v); isDropped {
			continue
		}
		f.readers[v]++
		for _, level := range f.fit.Levels(v) {
			if f.design.Variables[v].Role == design.Factor {
				f.row(f.group.with(key{variable: v}, level))
				continue
			}
			if _, numbered := f.runs[v][level]; !numbered {
				f.runs[v][level] = len(f.runs[v])
			}
			f.add(f.group, quantity{seenRuns, v}, []factor{{v, f.runs[v][level]}}, 1)
		}
	}
	for k, levels := range f.effectKeys {
		for _, level := range levels {
			f.row(f.group.withColumns(f.model.Formula.Effects[k], level))
		}
	}
}

// addCentres puts each in the row of the levels that share it.
func (f *fitAdder) addCentres() {
	columns := slices.Concat(f.fit.Columns, slices.Concat(f.fit.Random...))
	for j := range columns {
		for v := range columns[j].Picks() {
			at, value := f.group.apart(), f.fit.Centre(&columns[j], v)
			if value == 0 {
				continue
			}
			for other, index := range columns[j].Picks() {
				if variable := &f.design.Variables[v]; variable.Centred() && !variable.Centring.Shared && f.design.Variables[other].Role == design.Factor {
					at = at.with(key{variable: other}, f.fit.Levels(other)[index])
				}
			}
			*f.cell(at, quantity{centre, v}, nil) = value
		}
	}
}

func (f *fitAdder) addForm(q quantity, form estimate.Form) {
	f.add(f.group, q, nil, form.Constant)
	for j, coefficient := range form.Columns {
		f.addColumn(f.group, q, &f.fit.Columns[j], coefficient)
	}
	for k, values := range form.Effects {
		for level, value := range values {
			if value != 0 && !math.IsNaN(value) { // as an empty level's may be
				f.add(f.group.withColumns(f.model.Formula.Effects[k], f.effectKeys[k][level]), q, nil, value)
			}
		}
	}
}

func (f *fitAdder) addRandomEffects() {
	if f.fit.Mixed == nil {
		return
	}
	for k, index := range f.fit.Mixed.Indexes {
		columns := f.fit.Random[k]
		for i := range index.Levels {
			level := index.Sorted(i)
			at, effects := f.group.withColumns(f.model.Random[k].Grouping, index.Key(level)), f.fit.Mixed.Effects[k][level*len(columns):]
			f.row(at)
			for j := range columns {
				f.addColumn(at, quantity{kind: linear}, &columns[j], effects[j])
			}
		}
	}
}

// addObstacles adds what tells the rows that are not estimable, and the limits of those that have one.
func (f *fitAdder) addObstacles() {
	form, scale := f.fit.BreachForm(f.fit.Relations)
	f.addForm(quantity{kind: breach}, form)
	f.add(f.group, quantity{kind: breachScale}, nil, scale)
	f.addForm(quantity{kind: gap}, f.fit.GapForm())
	if len(f.fit.Escapes) == 0 {
		return
	}
	form, scale = f.fit.BreachForm(f.fit.AllRows)
	f.addForm(quantity{kind: overall}, form)
	f.add(f.group, quantity{kind: overallScale}, nil, scale)
	f.addForm(quantity{kind: islands}, f.fit.Islands)
	for i, form := range f.fit.Escapes {
		f.addForm(quantity{escape, i}, form)
	}
	f.escapes = max(f.escapes, len(f.fit.Escapes))
}

// addColumn adds a multiple of a column. A level picks a row, and a spline is spread over its pieces' rows.
func (f *fitAdder) addColumn(at place, q quantity, column *estimate.Column, coefficient float64) {
	var picks []factor
	for v, index := range column.Picks() {
		picks = append(picks, factor{v, index})
	}
	f.spread(at, q, nil, picks, coefficient/f.fit.Divisor(column))
}

func (f *fitAdder) spread(at place, q quantity, monomial, picks []factor, coefficient float64) {
	if len(picks) == 0 || coefficient == 0 {
		f.add(at, q, monomial, coefficient)
		return
	}
	v, index, rest := picks[0].variable, picks[0].index, picks[1:]
	times := func(index int) []factor { return append(slices.Clip(monomial), factor{v, index}) }
	switch role := f.design.Variables[v].Role; {
	case role == design.Factor:
		f.spread(at.with(key{variable: v}, f.fit.Levels(v)[index]), q, monomial, rest, coefficient)
	case role == design.Counts:
		f.spread(at, q, times(f.runs[v][f.fit.Levels(v)[index]]), rest, coefficient)
	case f.pieces[v] == nil:
		f.spread(at, q, times(index), rest, coefficient)
	}
	for i, piece := range f.pieces[v] {
		for power, multiple := range piece.Columns[index] {
			product := monomial
			if power > 0 {
				product = times(power - 1)
			}
			f.spread(at.with(key{variable: v}, fmt.Sprint(i)), q, product, rest, coefficient*multiple)
		}
	}
}
