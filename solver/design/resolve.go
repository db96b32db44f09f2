package design

import (
	"math"
	"slices"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Statistics supplies what a formula takes from all the rows: the knots of df= and of s(),
// and the constants of scale and center inside another function. See [formula.Config].
type Statistics struct {
	Quantiles         func(x *formula.Expr, probabilities []float64) ([]float64, error)
	DistinctQuantiles func(x *formula.Expr, k int) ([]float64, error)
	Moments           func(x *formula.Expr) (*formula.Moments, error)
	// FirstLevels, if set, is [Spec.FirstLevels] of all the rows, for a response that may be text or a factor.
	FirstLevels func(column string, factor bool) ([]string, formula.Type, error)
}

// Resolve returns spec with everything that depends on the data, such as a
// spline's df=, written into its formula. columns are the data's.
func Resolve(spec Spec, columns []string, statistics Statistics) (Spec, error) {
	f, err := spec.parse(columns, statistics)
	if err != nil {
		return spec, err
	}
	if err := checkUnused(f, columns); err != nil {
		return spec, err
	}
	return spec.withEvent(f, statistics.FirstLevels)
}

// refuseMoments stands for Statistics.Moments in a spec with groups.
func refuseMoments(x *formula.Expr) (*formula.Moments, error) {
	return nil, refusal.New(refusal.BadFormula, "with %s, only a whole variable takes each group's own mean and standard deviation; "+
		"inside another function, or beside an offset, give them, as in center(%s, 10) or scale(%[2]s, 10, 2)", refusal.Setting("group_by"), x)
}

// frequencies returns the column of frequency weights, or "".
func (s Spec) frequencies() string {
	if !s.FrequencyWeights {
		return ""
	}
	return s.Weights
}

// ColumnsToEvaluate returns those that Evaluate reads.
func (s Spec) ColumnsToEvaluate(x *formula.Expr) []string {
	if !s.FrequencyWeights {
		return x.Columns()
	}
	return append(x.Columns(), s.Weights)
}

// Evaluate returns the finite values of x over a table and, if the spec has
// frequency weights, theirs, which are positive. Summing reports the other rows.
func (s Spec) Evaluate(x *formula.Expr, t Table) (values, frequencies []float64, err error) {
	d, err := s.readerOf(x, t)
	if err != nil {
		return nil, nil, err
	}
	var all Needs
	for input := range d.inputs {
		all.Inputs = append(all.Inputs, input)
	}
	table, err := d.bindWhole(t, all.Inputs)
	if err != nil || table.Rows == 0 {
		return nil, nil, err
	}
	var f Frame
	f.Load(d, all, table, 0, table.Rows)
	values = make([]float64, table.Rows)
	x.Eval(values, frameRows{&f})
	if !s.FrequencyWeights {
		return slices.DeleteFunc(values, math.IsNaN), nil, nil
	}
	kept := values[:0]
	for row, frequency := range f.column(s.Weights) {
		if frequency > 0 && !math.IsInf(frequency, 0) && !math.IsNaN(values[row]) {
			kept, frequencies = append(kept, values[row]), append(frequencies, frequency)
		}
	}
	return kept, frequencies, nil
}

// readerOf returns a design that reads only the ColumnsToEvaluate of a table.
func (s Spec) readerOf(x *formula.Expr, t Table) (*Design, error) {
	var wanted Table
	for _, name := range s.ColumnsToEvaluate(x) {
		if i := slices.IndexFunc(t, func(c Column) bool { return c.Name == name }); i >= 0 {
			wanted = append(wanted, t[i])
		}
	}
	known := s.sampled(wanted)
	text := map[string]bool{}
	for _, in := range known {
		text[in.Name] = in.Type == Text && s.ColumnTypes[in.Name] == Undecided
	}
	s.GroupBy = nil
	return newReader(s, func(visit func(string, formula.Type)) {
		visit(s.frequencies(), formula.NumberType)
		x.Reads(formula.NumberType, func(column string, as formula.Type) {
			// Text can be a number only as a datetime, which another term may make it.
			if as == formula.NumberType && text[column] {
				as = formula.DatetimeType
			}
			visit(column, as)
		})
	}, known)
}
