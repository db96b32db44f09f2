package service

import (
	"encoding/binary"
	"slices"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/internal/model"
	"example.com/gramian/server/internal/query"
	"example.com/gramian/solver/infer"
)

// summaryRow is a summary on its way into a table.
type summaryRow struct {
	query.Step
	def          *model.Definition
	coefficients []infer.Coefficient // and then the contrasts
}

func newSummaryRow(d *model.Definition, step query.Step) *summaryRow {
	row := &summaryRow{Step: step, def: d}
	if s := step.Solved; s != nil {
		row.coefficients = append(slices.Clip(s.Coefficients), s.Contrasts...)
	}
	return row
}

func groupRow(d *model.Definition, s query.Summary) *summaryRow {
	return newSummaryRow(d, query.Step{Summary: s})
}

// bytes estimates the memory that the row holds.
func (r *summaryRow) bytes() int {
	bytes := 768
	for i := range r.coefficients {
		bytes += 160 + len(r.coefficients[i].Name)
	}
	if s := r.Solved; s != nil {
		bytes += 8*(len(s.CovarianceMatrix)+len(s.Eigenvalues)) + 64*(len(s.Anova)+len(s.Tests)+len(s.LassoPath)+len(s.SkippedByColumn))
		bytes += 160 * (len(s.MarginalEffects) + len(s.RandomEffects) + len(s.Smooths))
		for _, smooth := range s.Smooths {
			if curve := smooth.Curve; curve != nil {
				bytes += 4 * 8 * len(curve.Inputs)
			}
		}
		for _, note := range s.Notes {
			bytes += 32 + len(note.Message)
		}
	}
	return bytes
}

// tableBuilder puts some fields of summaries in tables, and starts another where the coefficients change.
type tableBuilder struct {
	fields []field
	tables []*gramianv1.Table
	bytes  int // at most what they take, encoded

	// These are of the last table.
	coefficients []infer.Coefficient
	appenders    []func(*summaryRow) // one for each column
}

func (b *tableBuilder) add(row *summaryRow) {
	sameName := func(a, b infer.Coefficient) bool { return a.Name == b.Name }
	if len(b.tables) == 0 || !slices.EqualFunc(b.coefficients, row.coefficients, sameName) {
		b.startTable(row)
	}
	for _, appendTo := range b.appenders {
		appendTo(row)
	}
	b.bytes += binary.MaxVarintLen64 * len(b.appenders)
}

// take returns the tables, and starts afresh.
func (b *tableBuilder) take() []*gramianv1.Table {
	tables := b.tables
	*b = tableBuilder{fields: b.fields}
	return tables
}

func (b *tableBuilder) startTable(first *summaryRow) {
	b.tables = append(b.tables, &gramianv1.Table{})
	b.coefficients, b.appenders = first.coefficients, nil
	for _, f := range b.fields {
		switch {
		case f.number != nil:
			b.addNumbers(f.name, func(r *summaryRow) float64 { return f.number(&r.Step) })
		case f.integer != nil:
			b.addIntegers(f.name, func(r *summaryRow) int64 { return f.integer(&r.Step) })
		case f.text != nil:
			b.addText(f.name, func(r *summaryRow) string { return f.text(r.def, &r.Step) })
		case f.ofCoefficient != nil:
			for i, c := range first.coefficients {
				b.addNumbers(f.name+"("+c.Name+")", func(r *summaryRow) float64 { return f.ofCoefficient(&r.coefficients[i]) })
			}
		case f.ofGroup != nil:
			for i, column := range first.def.Spec.GetGroupBy() {
				b.addText(f.name+"("+column+")", func(r *summaryRow) string { return f.ofGroup(r.Key)[i] })
			}
		}
	}
}

func (b *tableBuilder) addColumn(name string) *gramianv1.Column {
	const framing = 24 // the tags and lengths of a column and of its lists
	column, table := &gramianv1.Column{Name: valid(name)}, b.tables[len(b.tables)-1]
	table.Columns = append(table.Columns, column)
	// A table of few rows takes far more in memory than on the wire.
	b.bytes += decodedGrowth*framing + len(column.Name)
	return column
}

func (b *tableBuilder) addNumbers(name string, get func(*summaryRow) float64) {
	column := b.addColumn(name)
	b.appenders = append(b.appenders, func(r *summaryRow) { column.Numbers = append(column.Numbers, get(r)) })
}

func (b *tableBuilder) addIntegers(name string, get func(*summaryRow) int64) {
	column := b.addColumn(name)
	b.appenders = append(b.appenders, func(r *summaryRow) { column.Integers = append(column.Integers, get(r)) })
}

// addText repeats an entry of the dictionary only if other text has come between.
func (b *tableBuilder) addText(name string, get func(*summaryRow) string) {
	column, last := b.addColumn(name), ""
	b.appenders = append(b.appenders, func(r *summaryRow) {
		if text := get(r); text != last || len(column.Strings) == 0 {
			last, column.Strings = text, append(column.Strings, valid(text))
			b.bytes += binary.MaxVarintLen32 + len(text)
		}
		column.Codes = append(column.Codes, uint32(len(column.Strings)-1))
	})
}
