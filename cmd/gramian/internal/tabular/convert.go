package tabular

import (
	"context"
	"math"
	"slices"
	"strings"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// batchValues is how many values make a table of just under 1 MiB.
const batchValues = 120_000

// converter turns the pieces of one file into batches. It is safe for concurrent use.
type converter struct {
	file    *file
	columns []column
	keep    []int // the columns for Batch.Cells, -1 for one that this file lacks; nil keeps none
	lenient bool
}

// column is a wanted column of one file.
type column struct {
	Want
	notation
	index   int
	stored  bool // the format supplies its numbers
	guessed bool // its cells decided its type, so factor() would change that
}

// newConverter surveys the notation of the wanted columns, whose types are decided.
func newConverter(ctx context.Context, f *file, wants []Want, guessed map[string]Type) (*converter, error) {
	indexes, err := f.find(wants)
	if err != nil {
		return nil, err
	}
	c := &converter{file: f}
	watchers := map[int]watcher{}
	for i, w := range wants {
		col := column{Want: w, index: indexes[i], guessed: guessed[w.Name] == w.Type, notation: notation{order: f.DateOrder, shortYear: f.DateOrder != ""}}
		switch {
		case w.Type == Text:
		case f.declared != nil && f.declared[col.index] != Text:
			if stored := f.declared[col.index]; stored != w.Type && stored != Auto {
				holds := map[Type]string{Number: "numbers", Datetime: "dates"}
				return nil, f.place.errorf("it holds %s, but is read as %s", holds[stored], holds[w.Type]).in(w.Name)
			}
			col.stored = true
		case w.Type == Number:
			watchers[col.index] = &numberClues{settings: f.settings}
		case f.DateOrder == "":
			watchers[col.index] = &dateClues{patient: !f.Follow}
		}
		c.columns = append(c.columns, col)
	}
	if err := f.survey(ctx, watchers); err != nil {
		return nil, err
	}
	elsewhere := f.headClues()
	for i := range c.columns {
		switch clues := watchers[indexes[i]].(type) {
		case *numberClues:
			c.columns[i].notation = clues.notation(f, elsewhere)
		case *dateClues:
			c.columns[i].order = clues.order()
		}
	}
	return c, nil
}

func (c *converter) selection() selection {
	s := selection{text: slices.DeleteFunc(slices.Clone(c.keep), func(j int) bool { return j < 0 })}
	for _, col := range c.columns {
		if col.stored {
			s.numbers = append(s.numbers, col.index)
		} else {
			s.text = append(s.text, col.index)
		}
	}
	s.rows = max(batchValues/max(len(c.columns), len(c.keep), 1), 1)
	return s
}

// block is a batch, and what the checks that span batches need of it.
type block struct {
	*Batch
	tail []row // the last few rows
	done int64
}

func (c *converter) convert(p piece) (*block, error) {
	b := &block{Batch: &Batch{Table: &gramianv1.Table{}, Places: Places{file: c.file.place}}, done: p.done}
	dictionaries := make([]map[string]uint32, len(c.columns))
	for i, col := range c.columns {
		out := &gramianv1.Column{Name: col.Name}
		switch {
		case col.stored:
			out.Numbers = c.file.blankNA(p.numbers[col.index])
		case col.Type == Text:
			out.Codes, dictionaries[i] = make([]uint32, 0, p.rows), map[string]uint32{}
		default:
			out.Numbers = make([]float64, 0, p.rows)
		}
		b.Table.Columns = append(b.Table.Columns, out)
	}
	var tail [tailRows]row
	err := c.file.records(p, c.keep != nil, func(r row) error {
		for i := range c.columns {
			col, out := &c.columns[i], b.Table.Columns[i]
			ok := true
			if col.Type == Text {
				ok = c.appendText(out, dictionaries[i], r.cells[col.index])
			} else if !col.stored {
				var x float64
				x, ok = col.parse(r.cells[col.index], c.file.settings)
				if !ok && c.lenient && classify(trim(r.cells[col.index]), c.file.settings) == textCell {
					x, ok = math.Inf(1), true
				}
				out.Numbers = append(out.Numbers, x)
			}
			if !ok {
				return c.cellError(col, r)
			}
		}
		if c.keep != nil {
			b.Cells = append(b.Cells, c.keptCells(r))
		}
		last := &tail[b.Rows()%tailRows]
		last.line, last.cells = r.line, append(last.cells[:0], r.cells...)
		b.Places.add(r.line)
		return nil
	})
	for i := max(b.Rows()-tailRows, 0); i < b.Rows(); i++ {
		b.tail = append(b.tail, tail[i%tailRows])
	}
	return b, err
}

// parse reads a cell of a Number or Datetime column. A missing value is NaN.
func (c *column) parse(cell string, s *settings) (float64, bool) {
	if c.Type == Number && c.decimal != 0 && s.naNumbers == nil {
		if x, ok := parsePlain(cell, c.decimal); ok {
			return x, true
		}
	}
	if cell = trim(cell); s.missingQuantity(cell) {
		return math.NaN(), true
	}
	if c.Type == Datetime {
		return c.datetime(cell)
	}
	x, ok := c.number(s.dropUnits(cell))
	if slices.Contains(s.naNumbers, x) {
		x = math.NaN()
	}
	return x, ok
}

// blankNA replaces the numbers that --na lists, in place.
func (s *settings) blankNA(numbers []float64) []float64 {
	for _, na := range s.naNumbers {
		for i, x := range numbers {
			if x == na {
				numbers[i] = math.NaN()
			}
		}
	}
	return numbers
}

// appendText adds a cell to a dictionary column. The dictionary maps each
// spelling met to its code, so a cell is cleaned only the first time.
func (c *converter) appendText(out *gramianv1.Column, dictionary map[string]uint32, cell string) bool {
	code, ok := dictionary[cell]
	if !ok {
		level := clean(cell)
		switch {
		case c.file.missing(level):
			level = ""
		case isSheetError(level):
			return false
		case c.file.LevelCase == "lower":
			level = strings.ToLower(level)
		case c.file.LevelCase == "upper":
			level = strings.ToUpper(level)
		}
		// The prefix, which is not valid UTF-8, keeps levels apart from cells.
		if code, ok = dictionary["\xff"+level]; !ok {
			code = uint32(len(out.Strings))
			dictionary["\xff"+level] = code
			out.Strings = append(out.Strings, strings.Clone(level))
		}
		dictionary[cell] = code
	}
	out.Codes = append(out.Codes, code)
	return true
}

func (c *converter) keptCells(r row) []string {
	cells := make([]string, len(c.keep))
	for i, j := range c.keep {
		if j >= 0 {
			cells[i] = r.cells[j]
		}
	}
	return cells
}

// cellError explains a cell that cannot be read, by its row if that is no row of data.
func (c *converter) cellError(col *column, r row) error {
	f, cell := c.file, trim(r.cells[col.index])
	message := col.diagnose(cell, f.settings)
	isData := slices.ContainsFunc(c.columns, func(other column) bool {
		x, ok := other.parse(r.cells[other.index], f.settings)
		return other.Type != Text && ok && !math.IsNaN(x)
	})
	k := classify(cell, f.settings)
	switch {
	case k == numberCell || k == dateCell || f.declared != nil:
	case slices.ContainsFunc(r.cells, isTotalsLabel):
		message = "is in what looks like a totals row; pass --skip-footer 1 to leave out the last line (or more, to leave out more)"
	case r.line == f.dataLine && !isData:
		message += ". If this row holds units, pass --units-row"
	case !isData && k == textCell:
		message += ". If this row is a note below the table, pass --skip-footer with the number of such lines"
	}
	return f.place.at(r.line).errorf("%s %s", quote(cell), message).in(col.Name)
}
