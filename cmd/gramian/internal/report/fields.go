package report

import (
	"io"
	"slices"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// Fields writes CSV with a record for each group, from tables of chosen fields.
// Groups may differ in their coefficients, so the header has to wait for the last table.
type Fields struct {
	w      io.Writer
	spec   *pb.ModelSpec
	names  []string // of the columns but the groups', in order of appearance
	places map[string]int
	tables []*pb.Table
}

// NewFields starts a table whose first columns are the model's groups.
func NewFields(w io.Writer, spec *pb.ModelSpec) *Fields {
	return &Fields{w: w, spec: spec, places: map[string]int{}}
}

// Write takes some groups.
func (f *Fields) Write(table *pb.Table) error {
	for _, c := range table.Columns[len(f.spec.GetGroupBy()):] {
		if _, known := f.places[c.Name]; !known {
			f.places[c.Name], f.names = len(f.names), append(f.names, c.Name)
		}
	}
	f.tables = append(f.tables, table)
	return nil
}

// Flush writes them all.
func (f *Fields) Flush() error {
	if f.tables == nil {
		return nil
	}
	groups := len(f.spec.GetGroupBy())
	s := newSheet(f.w, beside(f.spec.GetGroupBy(), f.names...))
	for _, table := range f.tables {
		columns := make([]*pb.Column, len(f.names))
		for _, c := range table.Columns[groups:] {
			columns[f.places[c.Name]] = c
		}
		columns = slices.Concat(table.Columns[:groups], columns)
		for row := range client.Rows(table) {
			for _, c := range columns {
				s.record = f.cell(s.record, c, row)
			}
			if err := s.end(); err != nil {
				return err
			}
		}
	}
	return s.Flush()
}

func (f *Fields) cell(r record, c *pb.Column, row int) record {
	switch c.GetName() {
	case "span_start", "span_end":
		return r.text(Time(f.spec.GetTime(), c.Numbers[row]))
	}
	if c.GetStrings() != nil {
		return r.text(textAt(c, row))
	}
	return r.number(numberAt(c, row))
}
