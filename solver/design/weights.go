package design

import (
	"math"
	"slices"

	"example.com/gramian/solver/refusal"
)

// Precisions returns the precision weights of a table of so many rows, with
// NaN for what is not a number. It returns nil if the table has no weights
// column, or the design no precision weights.
func (d *Design) Precisions(t Table, rows int) ([]float64, error) {
	name := d.spec.Weights
	if name == "" || d.spec.FrequencyWeights || !slices.ContainsFunc(t, func(c Column) bool { return c.Name == name }) {
		return nil, nil
	}
	table, err := d.bindBeside(t, rows, name)
	if err != nil {
		return nil, err
	}
	var f Frame
	f.Load(d, Needs{}, table, 0, 0)
	f.Rows = rows
	return f.column(name), nil
}

// Weights returns those of a table's rows in a fit, with any trials. It needs every input.
func (d *Design) Weights(t Table) ([]float64, error) {
	table, err := d.Bind(t, d.Passing.Inputs)
	if err != nil {
		return nil, err
	}
	var f Frame
	f.Load(d, d.Passing.Listing(d.Response()), table, 0, table.Rows)
	weights := f.Scratch.Filled(table.Rows, 1)
	for _, factor := range [][]float64{f.Weights, f.Trials()} {
		if factor != nil {
			weights = f.Scratch.Product(weights, factor)
		}
	}
	return weights, nil
}

// Responses returns a model's response in a table of so many rows, with NaN
// where it is missing or invalid.
func (d *Design) Responses(m *Model, t Table, rows int) ([]float64, error) {
	table, err := d.bindBeside(t, rows, m.Formula.Response.Columns()...)
	if err != nil || rows == 0 {
		return nil, err
	}
	var f Frame
	f.Load(d, Needs{}, table, 0, rows)
	values := make([]float64, rows)
	m.Formula.Response.Eval(values, frameRows{&f})
	if d.spec.Loss != nil {
		f.Response = values
		f.checkResponse()
		f.flagOtherLevels(m.Formula.Response)
	}
	for row, value := range values {
		if f.Fault(row).Kind != Sound || math.IsInf(value, 0) {
			values[row] = math.NaN()
		}
	}
	return values, nil
}

// bindBeside binds some columns of a table whose others have so many rows.
func (d *Design) bindBeside(t Table, rows int, names ...string) (*BoundTable, error) {
	names = slices.Concat(names, d.spec.GroupBy) // every frame has its groups
	inputs := make([]int, len(names))
	for i, name := range names {
		inputs[i] = d.inputIndex[name]
	}
	table, err := d.bindWhole(t, inputs)
	if err != nil {
		return nil, err
	}
	if table.Rows != rows {
		return nil, refusal.New(refusal.BadTable, "column %q has %d rows but the others have %d; all columns need one length", names[0], table.Rows, rows).At(names[0], -1)
	}
	return table, nil
}
