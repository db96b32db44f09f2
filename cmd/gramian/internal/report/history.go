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
	return slices.Concat(termFields, []string{"rows", "sigma", "r_squared", "note_codes"}, lastFields(spec))
}

// lastFields returns the numbers that end a record.
func lastFields(spec *pb.ModelSpec) []string {
	fields := []string{"forecast_bias", "forecast_rmse"}
	if estimated := losses[spec.GetLoss()].estimates; estimated != "" {
		fields = append(fields, estimated)
	}
	return fields
}

// FieldOf splits the name of a table's column, such as "estimate(x)", into its field and what that is of.
func FieldOf(c *pb.Column) (field, of string) {
	field, rest, _ := strings.Cut(c.Name, "(")
	return field, strings.TrimSuffix(rest, ")")
}

// History writes CSV with a record for each step's coefficients and contrasts.
type History struct {
	sheet
	time *pb.Time
	last []string
}

// NewHistory starts a table whose first columns are the model's groups.
func NewHistory(w io.Writer, spec *pb.ModelSpec) *History {
	names := slices.Concat([]string{"time", "term"}, termFields, []string{"rows", "sigma", "r_squared", "notes"}, lastFields(spec))
	return &History{newSheet(w, beside(spec.GetGroupBy(), names...)), spec.GetTime(), lastFields(spec)}
}

// Write writes some steps. One without coefficients still gets a record.
func (h *History) Write(table *pb.Table) error {
	byField := map[string][]*pb.Column{}
	for _, c := range table.Columns {
		field, _ := FieldOf(c)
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
			for _, values := range term.values {
				h.numbers(values[i])
			}
			h.record = append(h.record, after...)
			if err := h.end(); err != nil {
				return err
			}
		}
	}
	return nil
}

// termColumns is a coefficient's name, and its values of the termFields.
type termColumns struct {
	cells  record
	values [][]float64
}

func termsOf(byField map[string][]*pb.Column) []termColumns {
	if len(byField["estimate"]) == 0 {
		return []termColumns{{cells: record{}.text(make([]string, 1+len(termFields))...)}}
	}
	terms := make([]termColumns, len(byField["estimate"]))
	for j, estimates := range byField["estimate"] {
		_, name := FieldOf(estimates)
		terms[j].cells = record{}.text(name)
		for _, field := range termFields {
			terms[j].values = append(terms[j].values, byField[field][j].Numbers)
		}
	}
	return terms
}

func textAt(c *pb.Column, row int) string { return c.Strings[c.Codes[row]] }
