package report

import (
	"io"
	"slices"
	"strings"

	pb "example.com/gramian/gen/go/gramian/v1"
)

var termFields = []string{"estimate", "std_error", "t_value", "p_value", "lower", "upper"}

// HistoryFields returns those that the tables of a History must have.
func HistoryFields(spec *pb.ModelSpec) []string {
	fields := slices.Concat(termFields, []string{"rows", "sigma", "r_squared", "note_codes"}, lastFields(spec))
	reml := remlTermsOf(spec)
	if reml.random {
		fields = append(fields, "df")
	}
	if reml.any() {
		fields = append(fields, componentKinds...)
	}
	return fields
}

// lastFields returns the numbers of a whole fit that end a record.
func lastFields(spec *pb.ModelSpec) []string {
	fields := []string{"forecast_bias", "forecast_rmse"}
	if estimated := losses[spec.GetLoss()].estimates; estimated != "" {
		fields = append(fields, estimated)
	}
	if hasCriterion(spec) {
		fields = append(fields, remlCriterion)
	}
	return fields
}

// fieldOf splits the name of a table's column, such as "estimate(x)", into its field and what that is of.
func fieldOf(c *pb.Column) (field, of string) {
	field, rest, _ := strings.Cut(c.Name, "(")
	return field, strings.TrimSuffix(rest, ")")
}

// TermOf returns the name of the record that a table's column belongs to, or "" for one that all of them share.
func TermOf(c *pb.Column) string {
	switch field, of := fieldOf(c); {
	case field == "group":
		return ""
	case slices.Contains(componentKinds, field):
		return c.Name
	default:
		return of
	}
}

// History writes CSV with a record for each step's coefficients, contrasts and [Components].
type History struct {
	sheet
	time   *pb.Time
	last   []string
	withDF bool
}

// NewHistory starts a table whose first columns are the model's groups.
func NewHistory(w io.Writer, spec *pb.ModelSpec) *History {
	names := slices.Concat([]string{"time", "term"}, termFields, []string{"rows", "sigma", "r_squared", "notes"}, lastFields(spec))
	withDF := remlTermsOf(spec).random
	if withDF {
		names = append(names, "df")
	}
	return &History{newSheet(w, beside(spec.GetGroupBy(), names...)), spec.GetTime(), lastFields(spec), withDF}
}

// Write writes some steps. One without coefficients still gets a record.
func (h *History) Write(table *pb.Table) error {
	byField := map[string][]*pb.Column{}
	for _, c := range table.Columns {
		field, _ := fieldOf(c)
		byField[field] = append(byField[field], c)
	}
	terms := termsOf(byField)
	only := func(field string) *pb.Column { return byField[field][0] }
	rows, sigma, rSquared, notes := only("rows"), only("sigma"), only("r_squared"), only("note_codes")
	var before, after record // the cells that a step's records share
	for i, start := range only("step_start").Numbers {
		before = before[:0]
		for _, group := range byField["group"] {
			before = before.text(textAt(group, i))
		}
		before = before.text(Time(h.time, start))
		after = after[:0].number(float64(rows.Integers[i])).number(sigma.Numbers[i]).number(rSquared.Numbers[i])
		after = after.text(textAt(notes, i))
		for _, field := range h.last {
			after = after.number(only(field).Numbers[i])
		}
		for _, term := range terms {
			h.record = append(append(h.record, before...), term.cells...)
			for _, column := range term.columns {
				h.numbers(numberAt(column, i))
			}
			h.record = append(h.record, after...)
			if h.withDF {
				h.numbers(numberAt(term.df, i))
			}
			if err := h.end(); err != nil {
				return err
			}
		}
	}
	return nil
}

// termColumns is a record's name, and its columns of the termFields. It may lack any of them.
type termColumns struct {
	cells   record
	columns []*pb.Column
	df      *pb.Column
}

func termsOf(byField map[string][]*pb.Column) (terms []termColumns) {
	named := func(name string) termColumns {
		return termColumns{cells: record{}.text(name), columns: make([]*pb.Column, len(termFields))}
	}
	for j, estimates := range byField["estimate"] {
		term := named(TermOf(estimates))
		for k, field := range termFields {
			term.columns[k] = byField[field][j]
		}
		if len(byField["df"]) > 0 {
			term.df = byField["df"][j]
		}
		terms = append(terms, term)
	}
	for _, kind := range componentKinds {
		for _, column := range byField[kind] {
			term := named(column.Name)
			term.columns[0] = column
			terms = append(terms, term)
		}
	}
	if terms == nil {
		return []termColumns{named("")}
	}
	return terms
}

func textAt(c *pb.Column, row int) string { return c.Strings[c.Codes[row]] }
