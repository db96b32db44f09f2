package design

import (
	"iter"
	"math"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// EachInFit visits the values that x, the input of one of the spec's smooths, has in the rows
// of the fit: those that lack no value of the model's. As in mgcv, a row of weight 0 is one of
// them, unless that is a frequency. columns are the data's. If it visits none, invalid may say why.
func (s Spec) EachInFit(x *formula.Expr, columns []string, tables func(columns []string) iter.Seq2[Table, error], visit func([]float64) error) (invalid *refusal.Error, _ error) {
	s.KeepRows = true // such a design checks rows before it has its constants
	f, err := s.parse(columns, Statistics{})
	if err != nil {
		return nil, err
	}
	d, err := compileNew(s, f, untyped(columns))
	if err != nil {
		return nil, err
	}
	var frame Frame
	batch, found := 0, false
	for t, err := range tables(d.InputNames()) {
		if err != nil {
			return nil, err
		}
		if d, err = d.Settle(t); err != nil {
			return nil, refusal.InBatch(err, batch)
		}
		table, err := d.Bind(t, d.Passing.Inputs)
		if err != nil {
			return nil, refusal.InBatch(err, batch)
		}
		needs := d.Passing
		needs.weights = false
		needs.variables = slices.DeleteFunc(slices.Clone(needs.variables), func(v int) bool { return d.Variables[v].IsSmooth() })
		for from, rows := 0, d.ChunkRows(); from < table.Rows; from += rows {
			frame.Load(d, needs, table, from, min(from+rows, table.Rows))
			values := frame.inFit(x)
			found = found || len(values) > 0
			if row := slices.IndexFunc(frame.Faults, Fault.Invalid); row >= 0 && invalid == nil {
				invalid = frame.Explain(row)
				invalid.Batch = batch
			}
			if err := visit(values); err != nil {
				return nil, err
			}
		}
		batch++
	}
	if found {
		return nil, nil
	}
	return invalid, nil
}

// inFit returns the values of x in the rows of the fit, for a frame that has loaded all but the smooths and the weights.
func (f *Frame) inFit(x *formula.Expr) []float64 {
	d := f.Design
	for v := range d.Variables {
		if d.Variables[v].IsSmooth() {
			f.evaluate(v, math.MaxFloat64)
		}
	}
	if d.spec.Weights != "" {
		for row, w := range f.column(d.spec.Weights) {
			if w < 0 || w == 0 && d.spec.FrequencyWeights {
				f.flag(row, Missing, d.inputIndex[d.spec.Weights], 0)
			}
		}
	}
	values := f.Scratch.Floats(f.Rows)
	x.Eval(values, frameRows{f})
	kept := values[:0]
	for row, value := range values {
		if kind := f.Fault(row).Kind; (kind == Sound || kind == ZeroWeight) && !math.IsNaN(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// untyped returns inputs that have only their names.
func untyped(columns []string) []Input {
	inputs := make([]Input, len(columns))
	for i, name := range columns {
		inputs[i].Name = name
	}
	return inputs
}
