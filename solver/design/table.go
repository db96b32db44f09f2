package design

import (
	"cmp"
	"math"
	"time"

	"example.com/gramian/solver/formula"
	"example.com/gramian/solver/refusal"
)

// Table holds rows by column. Columns match by name; extra ones are ignored.
type Table []Column

// Column is one of Numbers, Sparse, Integers, Booleans, Strings, or Strings as a
// dictionary that Codes index. NaN, "" and the rows listed in Missing are
// missing values. A column that has no other fits any type, and decides none.
type Column struct {
	Name     string
	Numbers  []float64
	Sparse   *Sparse
	Integers []int64
	Booleans []bool
	Strings  []string
	Codes    []uint32
	Missing  []uint32
	// Type may say that Numbers or Integers are Datetime, as seconds since 1970,
	// or plain Numeric. A design that reads the one then refuses the other.
	// Text may be Datetime too, which leaves a date's zone to the design.
	Type InputType
	// WallClock says that the datetimes in Numbers or Integers have no zone, and are read in the design's.
	WallClock bool
}

// Len returns the length of the longest column.
func (t Table) Len() (rows int) {
	for i := range t {
		rows = max(rows, t[i].Len())
	}
	return rows
}

// Names lists the columns.
func (t Table) Names() []string {
	names := make([]string, len(t))
	for i := range t {
		names[i] = t[i].Name
	}
	return names
}

// inputs returns the columns, with the types that their values give.
func (t Table) inputs() []Input {
	inputs := make([]Input, len(t))
	for i := range t {
		inputs[i] = Input{Name: t[i].Name, Type: t[i].inputType(), KeysByValue: true}
	}
	return inputs
}

// Len returns the number of rows.
func (c *Column) Len() int {
	if c.Sparse != nil {
		return c.Sparse.Length
	}
	return cmp.Or(len(c.Codes), max(len(c.Numbers), len(c.Integers), len(c.Booleans), len(c.Strings)))
}

func (c *Column) holdsNumbers() bool { return len(c.Numbers) > 0 || c.Sparse != nil }

func (c *Column) holdsText() bool { return len(c.Strings) > 0 || len(c.Codes) > 0 }

func (c *Column) inputType() InputType {
	switch {
	case !c.hasValue():
		return Undecided
	case len(c.Booleans) > 0:
		return Boolean
	case c.Type == Datetime:
		return Datetime
	case c.holdsText():
		return Text
	}
	return Numeric
}

// hasValue reports whether a row is not missing. The column may be malformed.
func (c *Column) hasValue() bool {
	if c.Sparse != nil {
		return c.Sparse.hasValue()
	}
	var listed []bool
	if len(c.Missing) > 0 {
		listed = make([]bool, c.Len())
	}
	for _, row := range c.Missing {
		if int64(row) < int64(len(listed)) {
			listed[row] = true
		}
	}
	for row := range c.Len() {
		switch {
		case listed != nil && listed[row]:
		case row < len(c.Codes) && int64(c.Codes[row]) < int64(len(c.Strings)) && c.Strings[c.Codes[row]] == "":
		case len(c.Codes) == 0 && row < len(c.Strings) && c.Strings[row] == "":
		case row < len(c.Numbers) && math.IsNaN(c.Numbers[row]):
		default:
			return true
		}
	}
	return false
}

// BoundTable is a table's columns in the order of a design's inputs.
type BoundTable struct {
	sources []source // Column is nil for an input that is not needed
	Rows    int
	// Counts, unless nil, says how many equal rows each stands for. Passes heed it, and sums do not.
	Counts []float64
	sparse bool // some source is
}

// Bind finds and checks the columns of the given inputs.
func (d *Design) Bind(t Table, inputs []int) (*BoundTable, error) {
	b := &BoundTable{sources: make([]source, len(d.inputs))}
	if len(t) == 0 {
		return b, nil
	}
	repeated := map[int]bool{}
	for i := range t {
		if input, ok := d.inputIndex[t[i].Name]; ok {
			if b.sources[input].Column != nil {
				repeated[input] = true
			}
			b.sources[input].Column = &t[i]
		}
	}
	first := &t[0]
	for i, input := range inputs {
		name, s := d.inputs[input].Name, &b.sources[input]
		if s.Column == nil {
			return nil, refuseAbsent(name)
		}
		if repeated[input] {
			return nil, refusal.New(refusal.BadTable, "the table has two columns named %q; rename one", name).At(name, -1)
		}
		if i == 0 {
			first = s.Column
		}
		if s.Len() != first.Len() {
			return nil, refusal.New(refusal.BadTable, "column %q has %d rows but %q has %d; all columns need one length",
				name, s.Len(), first.Name, first.Len()).At(name, -1)
		}
		*s = d.newSource(s.Column, d.inputs[input])
		if err := cmp.Or(s.check(), s.checkType(d.inputs[input])); err != nil {
			return nil, err
		}
		s.applyZone()
		b.sparse = b.sparse || s.Sparse != nil
	}
	b.Rows = first.Len()
	return b, nil
}

func (s *source) check() error {
	if s.Sparse != nil {
		return s.checkSparse()
	}
	if s.kindsSet() > 1 {
		return refusal.New(refusal.BadTable, "column %q sets more than one of numbers, integers, booleans and strings", s.Name).At(s.Name, -1)
	}
	if len(s.Missing) > 0 {
		s.missing = make([]bool, s.Len())
	}
	for _, row := range s.Missing {
		if int64(row) >= int64(s.Len()) {
			return refusal.New(refusal.BadTable, "column %q lists row %d as missing but has %d rows", s.Name, row, s.Len()).At(s.Name, -1)
		}
		s.missing[row] = true
	}
	for row, code := range s.Codes {
		if int64(code) >= int64(len(s.Strings)) && !s.listedMissing(row) {
			return refusal.New(refusal.BadTable, "column %q has code %d but a dictionary of %d strings", s.Name, code, len(s.Strings)).At(s.Name, row)
		}
	}
	return nil
}

// kindsSet counts the kinds of value that a column has, of which it may have one.
func (c *Column) kindsSet() (kinds int) {
	for _, set := range [...]bool{len(c.Numbers) > 0, len(c.Integers) > 0, len(c.Booleans) > 0, c.holdsText()} {
		if set {
			kinds++
		}
	}
	return kinds
}

// applyZone turns the times of a wall clock into instants, in a copy of the column.
func (s *source) applyZone() {
	if !s.WallClock || s.holdsText() || s.design.zone == time.UTC {
		return
	}
	instants := make([]float64, s.Len())
	for row := range instants {
		instants[row] = formula.FromWallClock(s.number(row), s.design.zone)
	}
	s.Column = &Column{Name: s.Name, Numbers: instants, Type: s.Type}
}

// checkType refuses datetimes for plain numbers, and the reverse, where the
// sender has said which they are.
func (s *source) checkType(in Input) error {
	if texts := s.design.compared[in.Name]; texts != nil && s.Type == Datetime && s.hasValue() {
		return refusal.New(refusal.BadTable, `column %q holds datetimes, but the formula compares it with the text %.80q; write a time as "2024-03-01" or "2024-03-01T12:00:00Z"`,
			s.Name, texts.first).At(s.Name, -1)
	}
	var sent string
	switch {
	case s.holdsText():
	case in.Type == Datetime && len(s.Booleans) > 0:
		sent = "booleans"
	case in.Type == Datetime && s.Type == Numeric:
		sent = "plain numbers"
	case s.Type == Datetime && (in.Type == Boolean || in.decided() == Numeric && !s.design.spec.holdsEpochSeconds(in.Name)):
		sent = "datetimes"
	}
	if sent == "" || !s.hasValue() {
		return nil
	}
	return refusal.New(refusal.BadTable, "column %q holds %s, but the model reads it as %v; convert the column, or declare its type in a new model",
		s.Name, sent, in.Type).At(s.Name, -1)
}

// BindSettled is Bind for rows that are to be summed.
func (d *Design) BindSettled(t Table) (*BoundTable, error) {
	table, err := d.Bind(t, d.Summing.Inputs)
	if err != nil {
		return nil, err
	}
	for i, in := range d.inputs {
		s := table.sources[i]
		if s.Column == nil || in.decided() != Undecided {
			continue
		}
		if sent := s.inputType(); sent == Boolean || sent == Datetime || sent != Undecided && !in.Provisional {
			return nil, refusal.New(refusal.BadTable, "the design was made before column %q had a value; settle it on this table", in.Name).At(in.Name, -1)
		}
	}
	return table, nil
}
