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
	def *model.Definition
}

func groupRow(d *model.Definition, s query.Summary) *summaryRow {
	return &summaryRow{query.Step{Summary: s}, d}
}

// bytes estimates the memory that the row holds.
func (r *summaryRow) bytes() int {
	bytes, s := 768, r.Solved
	if s == nil {
		return bytes
	}
	for _, list := range [][]infer.Coefficient{s.Coefficients, s.Contrasts, s.MarginalEffects} {
		for i := range list {
			bytes += 160 + len(list[i].Name)
		}
	}
	bytes += 8*(len(s.CovarianceMatrix)+len(s.Eigenvalues)) + 64*(len(s.Anova)+len(s.Tests)+len(s.LassoPath)+len(s.SkippedByColumn)+len(s.Smooths))
	for _, effect := range s.RandomEffects {
		bytes += 128 + 64*len(effect.Terms) + 8*len(effect.Correlations)
	}
	for _, effect := range s.PartialEffects {
		bytes += 128 + len(effect.Terms) + len(effect.Level) + 4*8*len(effect.Inputs)
	}
	for _, note := range s.Notes {
		bytes += 32 + len(note.Message)
	}
	return bytes
}

// tableBuilder puts some fields of summaries in tables, and starts another where the columns change.
type tableBuilder struct {
	fields []field
	tables []*gramianv1.Table
	bytes  int // at most what they take, encoded

	// These are of the last table.
	items     []itemColumns
	appenders []func(*summaryRow) // one for each of its other columns
}

// itemColumns are those of one field.
type itemColumns struct {
	field   field
	names   []string
	columns []*gramianv1.Column
}

// suit says whether a row has just these items.
func (c *itemColumns) suit(row *summaryRow) bool {
	i := 0
	for name := range c.field.itemsOf(&row.Step) {
		if i == len(c.names) || name != c.names[i] {
			return false
		}
		i++
	}
	return i == len(c.names)
}

func (c *itemColumns) append(row *summaryRow) {
	i := 0
	for _, value := range c.field.itemsOf(&row.Step) {
		c.columns[i].Numbers = append(c.columns[i].Numbers, value)
		i++
	}
}

func (b *tableBuilder) add(row *summaryRow) {
	if len(b.tables) == 0 || slices.ContainsFunc(b.items, func(c itemColumns) bool { return !c.suit(row) }) {
		b.startTable(row)
	}
	for _, appendTo := range b.appenders {
		appendTo(row)
	}
	for i := range b.items {
		b.items[i].append(row)
	}
	b.bytes += binary.MaxVarintLen64 * len(b.tables[len(b.tables)-1].Columns)
}

// take returns the tables, and starts afresh.
func (b *tableBuilder) take() []*gramianv1.Table {
	tables := b.tables
	*b = tableBuilder{fields: b.fields}
	return tables
}

func (b *tableBuilder) startTable(first *summaryRow) {
	b.tables = append(b.tables, &gramianv1.Table{})
	b.items, b.appenders = nil, nil
	for _, f := range b.fields {
		switch {
		case f.number != nil:
			b.addNumbers(f.name, func(r *summaryRow) float64 { return f.number(&r.Step) })
		case f.integer != nil:
			b.addIntegers(f.name, func(r *summaryRow) int64 { return f.integer(&r.Step) })
		case f.text != nil:
			b.addText(f.name, func(r *summaryRow) string { return f.text(r.def, &r.Step) })
		case f.items != nil:
			b.addItems(f, first)
		case f.ofGroup != nil:
			for i, column := range first.def.Spec.GetGroupBy() {
				b.addText(f.column(column), func(r *summaryRow) string { return f.ofGroup(r.Key)[i] })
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

func (b *tableBuilder) addItems(f field, first *summaryRow) {
	added := itemColumns{field: f}
	for name := range f.itemsOf(&first.Step) {
		added.names = append(added.names, name)
		added.columns = append(added.columns, b.addColumn(f.column(name)))
	}
	b.items = append(b.items, added)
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
