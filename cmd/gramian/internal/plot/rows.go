package plot

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// Columns lists those of the data that the figure reads.
func (d *Drawing) Columns() []string {
	spec := d.Model.Spec
	columns := []string{spec.Weights}
	if d.Kind != KindCalibration {
		columns = append(columns, spec.Time.GetColumn())
	}
	if d.Kind == KindCurve {
		columns = append(columns, d.onlyPredictor())
	}
	if len(d.Only) > 0 {
		columns = append(columns, spec.GroupBy...)
	}
	if d.hasCounts() {
		columns = append(columns, d.formula.Response.Columns()...)
	}
	return slices.DeleteFunc(columns, func(name string) bool { return name == "" })
}

// RowOptions are those under which to answer the rows. Residuals do not depend on the covariance, and HC errors would refuse other rows.
func (d *Drawing) RowOptions() *pb.Options {
	o := d.readOptions()
	o.Covariance, o.Lags = pb.Covariance_COVARIANCE_UNSPECIFIED, nil
	return o
}

func (d *Drawing) hasCounts() bool { return d.formula.Response != nil && d.formula.Response.IsCounts() }

// AddRows takes a batch. Its answers are Diagnose's, or just the fitted values and residuals that Predict has scored.
// The table has at least the Columns, and name says what to call a row.
func (d *Drawing) AddRows(answers *pb.DiagnoseResponse, table *pb.Table, name func(row int) string) {
	b := batch{DiagnoseResponse: answers, table: table, zone: zoneOf(d.Model.Spec), name: name}
	if len(b.Fitted) == 0 {
		return
	}
	b.Residuals = slices.Clone(answers.Residuals)
	d.weigh(&b)
	d.leaveOutOtherGroups(&b)
	switch d.Kind {
	case KindCalibration: // which is as much for new rows as for fitted ones
		d.calibration.add(&b)
	case KindResiduals:
		d.leaveOutUnfitted(&b)
		d.residuals.add(&b, d.Model.Spec.Loss, d.first().GetLossParameter())
	case KindCurve:
		d.leaveOutUnfitted(&b)
		x := b.numbers(d.onlyPredictor())
		d.curve.add(x, b.responses())
		for row, residual := range answers.Residuals {
			if math.IsNaN(residual) && drawable(b.Fitted[row]) { // it has no response yet
				d.curve.unobserved = d.curve.unobserved.with(x[row])
			}
		}
	}
}

// A batch is some rows with their answers. One that does not count has a residual of NaN.
type batch struct {
	*pb.DiagnoseResponse
	Residuals               []float64 // a copy of the answers'
	precisions, frequencies []float64
	table                   *pb.Table
	zone                    *time.Location
	name                    func(row int) string
}

// weigh reads the weights. A row's trials are part of its precision.
func (d *Drawing) weigh(b *batch) {
	spec := d.Model.Spec
	b.precisions, b.frequencies = b.numbers(spec.Weights), b.numbers("")
	if spec.WeightKind == pb.WeightKind_WEIGHT_KIND_FREQUENCY {
		b.precisions, b.frequencies = b.frequencies, b.precisions
	}
	if d.hasCounts() {
		successes, failures := d.formula.Response.Counts()
		some, others := b.evaluate(successes), b.evaluate(failures)
		for row := range b.precisions {
			b.precisions[row] *= some[row] + others[row]
		}
	}
	for row := range b.Residuals {
		if weight := b.precisions[row] * b.frequencies[row]; !(weight > 0 && drawable(weight)) {
			b.Residuals[row] = math.NaN()
		}
	}
}

// leaveOutUnfitted drops the rows that Predict scores though the fit did not have them.
func (d *Drawing) leaveOutUnfitted(b *batch) {
	if len(b.Leverages) > 0 { // Diagnose has done so
		return
	}
	spec, span := d.Model.Spec, d.first().Span
	forecasts := d.forecastsFrom() != nil
	for _, column := range b.table.GetColumns() {
		windowed := column.Name == spec.Time.GetColumn() && span != nil && d.groups == 1
		for row, x := range column.Numbers {
			if !drawable(x) || windowed && (x < span.Start || x >= span.End && !forecasts) {
				b.Residuals[row] = math.NaN()
			}
		}
		for row, code := range column.Codes {
			if column.Strings[code] == "" {
				b.Residuals[row] = math.NaN()
			}
		}
		for _, row := range column.Missing {
			b.Residuals[row] = math.NaN()
		}
	}
}

// forecastsFrom returns where the fitted times end, if the figure is a curve along them.
func (d *Drawing) forecastsFrom() *float64 {
	if d.Kind != KindCurve || d.first().Span == nil || d.onlyPredictor() != d.Model.Spec.Time.GetColumn() {
		return nil
	}
	return &d.first().Span.End
}

func (d *Drawing) leaveOutOtherGroups(b *batch) {
	spec := d.Model.Spec
	if len(d.Only) == 0 || slices.ContainsFunc(spec.GroupBy, func(name string) bool { return b.column(name) == nil }) {
		return
	}
	folded := spec.LevelCase == pb.LevelCase_LEVEL_CASE_LOWER || spec.LevelCase == pb.LevelCase_LEVEL_CASE_UPPER
	same := func(a, b string) bool { return a == b || folded && strings.EqualFold(a, b) }
	key := make([]string, len(spec.GroupBy))
	for row := range b.Residuals {
		for i, name := range spec.GroupBy {
			key[i] = b.text(b.column(name), row)
		}
		if !slices.ContainsFunc(d.Only, func(g *pb.Group) bool { return slices.EqualFunc(g.Values, key, same) }) {
			b.Residuals[row] = math.NaN()
		}
	}
}

// counted returns a copy of one of the answers, with NaN for the rows that do not count.
func (b *batch) counted(answers []float64) []float64 {
	answers = slices.Clone(answers)
	for row := range answers {
		if math.IsNaN(b.Residuals[row]) {
			answers[row] = math.NaN()
		}
	}
	return answers
}

// responses returns them as the formula writes them.
func (b *batch) responses() []float64 {
	y := slices.Clone(b.Fitted)
	for row := range y {
		y[row] += b.Residuals[row]
	}
	return y
}

func (b *batch) evaluate(e *formula.Expr) []float64 {
	values := make([]float64, len(b.Fitted))
	e.Eval(values, formula.Numbers(b.numbers))
	return values
}

func (b *batch) column(name string) *pb.Column {
	for _, column := range b.table.GetColumns() {
		if column.Name == name {
			return column
		}
	}
	return nil
}

// numbers returns a copy of a column, or ones if the table lacks it.
func (b *batch) numbers(name string) []float64 {
	values := slices.Repeat([]float64{1}, len(b.Fitted))
	column := b.column(name)
	if column == nil {
		return values
	}
	for row := range values {
		if values[row] = b.number(column, row); column.WallClock && drawable(values[row]) {
			values[row] = formula.FromWallClock(values[row], b.zone)
		}
	}
	for _, row := range column.Missing {
		values[row] = math.NaN()
	}
	return values
}

func (b *batch) number(c *pb.Column, row int) float64 {
	switch {
	case len(c.Numbers) > 0:
		return c.Numbers[row]
	case len(c.Integers) > 0:
		return float64(c.Integers[row])
	case len(c.Strings) > 0:
		x, _ := parseMoment(b.text(c, row), b.zone)
		return x
	case len(c.Booleans) > 0 && c.Booleans[row]:
		return 1
	}
	if i, listed := slices.BinarySearch(c.SparseRows, uint32(row)); listed {
		return c.SparseNumbers[i]
	}
	return 0
}

// text spells a cell as a key.
func (b *batch) text(c *pb.Column, row int) string {
	switch {
	case len(c.Codes) > 0:
		return c.Strings[c.Codes[row]]
	case len(c.Strings) > 0:
		return c.Strings[row]
	case len(c.Integers) > 0:
		return strconv.FormatInt(c.Integers[row], 10)
	}
	return formula.NumberKey(b.number(c, row))
}

// parseMoment reads a number or a datetime. Anything else is NaN.
func parseMoment(text string, zone *time.Location) (x float64, isDate bool) {
	if x, ok := formula.ParseNumber(text); ok {
		return x, false
	}
	if x, ok := formula.ParseTime(text, zone); ok {
		return x, true
	}
	return math.NaN(), false
}
