package tabular

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
	"example.com/gramian/cmd/gramian/internal/tabular/xlsx"
	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/solver/formula"
)

// batchValues is how many values make a table of just under 1 MiB.
const batchValues = 120_000

// converter turns the pieces of one file into batches. It is safe for concurrent use.
type converter struct {
	*file
	columns   []column
	labels    []int // from labelColumns
	keep      []int // the columns for Batch.Cells, -1 for one that this file lacks; nil keeps none
	lenient   bool
	selection selection
}

// column is a wanted column of one file.
type column struct {
	Want
	value.Notation
	index  int
	unit   string // the sign that its numbers have
	stored bool   // the format supplies its numbers
}

// newConverter surveys the notation of the wanted columns, whose types are decided.
func (s *Source) newConverter(ctx context.Context, f *file, wants []Want) (*converter, error) {
	indexes, err := f.find(wants)
	if err != nil {
		return nil, err
	}
	c := &converter{file: f, labels: f.labelColumns(wants, indexes)}
	watchers, clues := map[int]watcher{}, make([]value.Clues, len(f.header))
	for i, w := range wants {
		j := indexes[i]
		col, stored := column{Want: w, index: j}, f.stored(j)
		switch {
		case w.Type == Text && (stored.holds == Text || stored.spelt):
			f.respells[j] = !s.AsWritten
		case stored.holds != Text:
			if err := f.checkStored(stored, w); err != nil {
				return nil, err
			}
			col.stored = true
			if w.Type == Text {
				col.Type = stored.holds
			}
		case w.Type != Datetime:
			watchers[j] = func(cell string) bool {
				bare, unit := value.CutUnit(cell, f.Units)
				s.seeUnit(w.Name, bare, unit)
				return clues[j].SeeNumber(bare)
			}
		case f.DateOrder == "":
			watchers[j] = clues[j].SeeDate
		}
		c.columns = append(c.columns, col)
		if col.stored {
			c.selection.numbers = append(c.selection.numbers, j)
		} else {
			c.selection.text = append(c.selection.text, j)
		}
	}
	if err := f.survey(ctx, watchers); err != nil {
		return nil, err
	}
	all := f.headClues()
	for i, j := range indexes {
		c.columns[i].Notation, c.columns[i].unit = f.notation(&clues[j], all), s.units[wants[i].Name]
	}
	return c, nil
}

// checkStored refuses to read stored dates as numbers, or the reverse.
func (f *file) checkStored(stored decoder, w Want) error {
	switch {
	case w.Type == Text || stored.holds == Auto || stored.clock:
		return nil
	case stored.holds == Datetime && w.Type != Datetime:
		return f.place.errorf("it holds dates, but is read as numbers").in(w.Name)
	case stored.holds != Datetime && w.Type == Datetime:
		return f.place.errorf("it holds numbers, but is read as dates").in(w.Name)
	}
	return nil
}

// seeUnit lets a column's first number but 0 set its unit, though a currency may come later.
func (s *Source) seeUnit(column, number, unit string) {
	first, known := s.units[column]
	if !known && strings.ContainsAny(number, "123456789") || first == "" && value.IsCurrency(unit) {
		s.units[column] = unit
	}
}

// headClues returns what all the cells of the first rows of data show of their numbers.
func (f *file) headClues() *value.Clues {
	var clues value.Clues
	for _, r := range f.head {
		if r.line < f.dataLine {
			continue
		}
		for _, cell := range r.cells {
			clues.SeeNumber(value.Trim(cell))
		}
	}
	return &clues
}

// labelColumns returns the first few columns that could label a row of totals: a label stands left of its sums.
func (f *file) labelColumns(wants []Want, indexes []int) (labels []int) {
	for j := 0; j < len(f.header)-1 && len(labels) < 3; j++ {
		if i := slices.Index(indexes, j); i < 0 || wants[i].Type == Text {
			labels = append(labels, j)
		}
	}
	return labels
}

// block is a batch, and what the checks that span batches need of it.
type block struct {
	*Batch
	labels  []label
	short   []bool      // by row: it has as few cells as a title
	headers map[int]int // the line of each repeated header, by the row below it
}

func (c *converter) convert(p piece) (*block, error) {
	b := &block{Batch: &Batch{Table: &gramianv1.Table{}, Places: Places{file: c.place}}, headers: map[int]int{}}
	dictionaries := make([]map[string]uint32, len(c.columns))
	for i, col := range c.columns {
		out := &gramianv1.Column{Name: col.Name}
		switch {
		case col.stored:
			out.Numbers = p.numbers[col.index]
			c.adjustStored(out.Numbers, c.decoders[col.index])
		case col.Type == Text:
			out.Codes, dictionaries[i] = make([]uint32, 0, p.rows), map[string]uint32{}
		default:
			out.Numbers = make([]float64, 0, p.rows)
		}
		b.Table.Columns = append(b.Table.Columns, out)
	}
	kept := make([]string, len(c.keep))
	err := c.records(p, c.keep != nil, func(r row) error {
		for i := range c.columns {
			col, out := &c.columns[i], b.Table.Columns[i]
			cell, ok := r.cells[col.index], true
			if col.Type == Text {
				ok = c.appendText(out, dictionaries[i], cell)
			} else if !col.stored {
				var x float64
				x, ok = col.parse(cell, &c.settings)
				if !ok && c.lenient && cell != xlsx.Uncalculated && c.classify(value.Trim(cell)) == value.Text {
					x, ok = math.Inf(1), true
				}
				out.Numbers = append(out.Numbers, x)
			}
			if !ok {
				return c.cellError(col, r)
			}
		}
		if c.keep != nil {
			for i, j := range c.keep {
				if j >= 0 {
					kept[i] = r.cells[j]
				}
			}
			b.Cells.Add(kept, p.rows)
		} else if !c.typed {
			c.noteLabels(b, r)
		}
		b.Places.add(r.line)
		return nil
	}, func(line int) { b.headers[b.Rows()] = line })
	for i, out := range b.Table.Columns {
		setType(out, c.columns[i].Type)
	}
	return b, err
}

// adjustStored applies --na to a column's stored numbers, and the model's zone to its times without one.
func (c *converter) adjustStored(numbers []float64, d decoder) {
	local := d.local && c.zone != nil
	if c.naNumbers == nil && !local {
		return
	}
	for i, x := range numbers {
		if slices.Contains(c.naNumbers, x) {
			numbers[i] = math.NaN()
		} else if local {
			numbers[i] = formula.FromWallClock(x, c.zone)
		}
	}
}

// setType tells the server what a column's numbers stand for.
func setType(out *gramianv1.Column, t Type) {
	switch {
	case t == Number:
		out.Type = gramianv1.InputType_INPUT_TYPE_NUMERIC
	case t == Datetime:
		out.Type = gramianv1.InputType_INPUT_TYPE_DATETIME
	case t == Boolean && !slices.ContainsFunc(out.Numbers, func(x float64) bool { return x != 0 && x != 1 && !math.IsNaN(x) }):
		for i, x := range out.Numbers {
			out.Booleans = append(out.Booleans, x == 1)
			if math.IsNaN(x) {
				out.Missing = append(out.Missing, uint32(i))
			}
		}
		out.Numbers = nil
	}
}

// parse reads a cell that is not Text. A missing value is NaN.
func (c *column) parse(cell string, s *settings) (float64, bool) {
	if c.Type == Number && c.Decimal != 0 && s.naNumbers == nil && c.unit == "" {
		if x, ok := value.Plain(cell, c.Decimal); ok {
			return x, true
		}
	}
	cell = value.Trim(cell)
	if s.missingQuantity(cell) {
		return math.NaN(), true
	}
	if c.Type == Datetime {
		x, ok := c.Datetime(cell)
		if ok && s.zone != nil && value.LacksOffset(cell) {
			x = formula.FromWallClock(x, s.zone)
		}
		return x, ok
	}
	bare, unit := value.CutUnit(cell, s.Units)
	x, ok := c.Number(bare)
	if slices.Contains(s.naNumbers, x) {
		return math.NaN(), ok
	}
	return x, ok && (x == 0 || c.takes(unit)) && (c.Type != Boolean || x == 0 || x == 1)
}

// takes reports whether a number with this sign is on the column's scale: 5 is beside $7, but not beside 7K.
func (c *column) takes(unit string) bool { return unit == c.unit || value.IsCurrency(c.unit+unit) }

// appendText adds a cell to a dictionary column. The dictionary maps each
// spelling met to its code, so a cell is cleaned only the first time.
func (c *converter) appendText(out *gramianv1.Column, dictionary map[string]uint32, cell string) bool {
	code, ok := dictionary[cell]
	if !ok {
		level := cell
		if c.decoders == nil {
			level = value.Clean(cell)
		}
		if c.place.Sheet != "" { // As the server spells booleans.
			level = cmp.Or(map[string]string{"TRUE": "1", "FALSE": "0"}[level], level)
		}
		if c.missing(level) && !c.keepsNA() {
			level = ""
		} else if !c.typed && slices.Contains(sheetErrors, level) {
			return false
		}
		code = uint32(len(out.Strings))
		dictionary[cell], out.Strings = code, append(out.Strings, strings.Clone(level))
	}
	out.Codes = append(out.Codes, code)
	return true
}

// sheetErrors are what a spreadsheet shows for a formula without a result.
var sheetErrors = []string{"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", xlsx.Uncalculated}

// cellError explains a cell that cannot be read, by its row if that is no row of data.
func (c *converter) cellError(col *column, r row) error {
	cell := value.Trim(r.cells[col.index])
	bare, unit := value.CutUnit(cell, c.Units)
	message, expected := col.NumberFault(bare), "a number"
	switch col.Type {
	case Datetime:
		message, expected = col.DateFault(cell), "a valid date like 2024-01-31 or 2024-01-31 13:45:00"
	case Boolean:
		message, expected = "", "true or false"
	}
	switch {
	case cell == xlsx.Uncalculated:
		return c.place.at(r.line).errorf("the formula has never been calculated; open the workbook in a spreadsheet, recalculate it and save it").in(col.Name)
	case slices.Contains(sheetErrors, cell):
		message = "is a spreadsheet error; " + c.naAdvice(cell)
	case c.classify(cell) != value.Text && !col.takes(unit):
		message = fmt.Sprintf("is not in the unit of the column's first number (%s), and units are not converted; write them all in one", quote(col.unit))
	case message == "" && col.Response && !col.Guessed && col.Type != Datetime:
		message = fmt.Sprintf("is not %s; pass --loss logistic if the response is one of two words; if not, %s", expected, c.naAdvice(cell))
	case message == "":
		message = fmt.Sprintf("is not %s; %s", expected, c.naAdvice(cell))
	}
	if col.Guessed && !col.Response && col.Type != Text {
		message += fmt.Sprintf("; or write factor(%s) if the column holds categories", formula.QuoteName(col.Name))
	}
	if labelOf(cell).word != "" && !c.typed {
		message = "looks like the label of a row of totals; delete such rows"
	}
	return c.place.at(r.line).errorf("%s %s%s", quote(cell), message, c.skipAdvice(r)).in(col.Name)
}
