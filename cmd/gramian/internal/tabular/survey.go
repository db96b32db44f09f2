package tabular

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// sampleSize is how many values of a column settle what it holds. A decision
// that later rows contradict ends in an error, never in a misread.
const sampleSize = 1000

// Decide returns wants with each Auto and Quantity settled as Number, Datetime
// or Text. It reads until each such column has shown enough values.
func (s *Source) Decide(ctx context.Context, wants []Want) ([]Want, error) {
	wants = slices.Clone(wants)
	census := make([]census, len(wants))
	for _, f := range s.files {
		columns, err := f.find(wants)
		if err != nil {
			return nil, err
		}
		watchers := map[int]watcher{}
		for i, w := range wants {
			if w.Type != Auto && w.Type != Quantity {
				continue
			}
			if c := &census[i]; f.declared != nil && f.declared[columns[i]] != Text {
				c.declared = cmp.Or(c.declared, f.declared[columns[i]])
			} else {
				c.file, watchers[columns[i]] = f, c
			}
		}
		if err := f.survey(ctx, watchers); err != nil {
			return nil, err
		}
	}
	for i, w := range wants {
		if w.Type != Auto && w.Type != Quantity {
			continue
		}
		c := &census[i]
		if w.Type == Auto && c.declared == Auto && c.total == 0 && slices.ContainsFunc(s.files, func(f *file) bool { return f.hasRows }) {
			// A guess would bind the model for good, and every row would be dropped anyway.
			return nil, c.file.place.errorf("it has no values to show its type; leave it out of the formula, or write I(%s) for numbers or factor(%[1]s) for categories", term(w.Name)).in(w.Name)
		}
		wants[i].Type = c.decide(w.Type)
		if w.Type == Auto {
			s.guessed[w.Name] = wants[i].Type
		}
		if w.Type == Auto && wants[i].Type == Number && c.declared == Auto && c.cells[numberCell] > 0 && c.file.declared != nil {
			return nil, c.file.place.errorf("numbers are stored as text; write I(%s) to use them as numbers or factor(%[1]s) as categories", term(w.Name)).in(w.Name)
		}
	}
	return wants, nil
}

// watcher learns about one column from its cells.
type watcher interface {
	// see takes a trimmed cell that is not missing.
	see(cell string)
	// sure reports whether it has seen enough, which is at least so many cells.
	sure(least int) bool
}

// survey shows each watcher the cells of its column until it is sure.
func (f *file) survey(ctx context.Context, watchers map[int]watcher) error {
	var open []int
	for j := range watchers {
		open = append(open, j)
	}
	finished := func(least int) error {
		if open = slices.DeleteFunc(open, func(j int) bool { return watchers[j].sure(least) }); len(open) == 0 {
			return errEnough
		}
		return nil
	}
	err := finished(sampleSize)
	if err == nil {
		err = f.cut(ctx, selection{text: slices.Clone(open), rows: sampleSize}, func(p piece) error {
			err := f.records(p, false, func(r row) error {
				f.hasRows = true
				for _, j := range open {
					if cell := trim(r.cells[j]); !f.missingQuantity(cell) {
						watchers[j].see(cell)
					}
				}
				return finished(sampleSize)
			})
			if err == nil && f.Follow {
				return finished(1)
			}
			return err
		})
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// census counts the kinds of a column's cells, to decide its type.
type census struct {
	file     *file
	declared Type
	cells    [kinds]int
	total    int
	distinct map[string]bool // true for text
}

func (c *census) see(cell string) {
	k := classify(cell, c.file.settings)
	c.cells[k]++
	c.total++
	if c.distinct == nil {
		c.distinct = map[string]bool{}
	}
	// A copy of its start does not hold the whole piece in memory.
	c.distinct[strings.Clone(cell[:min(len(cell), 64)])] = k == textCell
}

func (c *census) sure(least int) bool { return c.declared != Auto || c.total >= least }

// decide leans to quantities, for a wrong choice of those is caught at the first
// cell of text. A column is text only if most of its cells are, and most of
// its distinct values too: numbers among many "?" are still numbers.
func (c *census) decide(asked Type) Type {
	if c.declared != Auto {
		return c.declared
	}
	texts := 0
	for _, isText := range c.distinct {
		if isText {
			texts++
		}
	}
	switch {
	case asked == Auto && 2*c.cells[textCell] > c.total && 2*texts > len(c.distinct):
		return Text
	case c.cells[dateCell] > c.cells[numberCell]+c.cells[dressedCell]:
		return Datetime
	}
	return Number
}

// numberClues gathers what a column's cells show of their notation.
type numberClues struct {
	*settings
	total         int
	point, comma  int  // cells that only this decimal mark reads
	thousands     bool // one of them has the other mark too
	doubtfulComma bool // there is a cell like 1,234
	notBinary     bool // there is a number other than 0 and 1
}

func (c *numberClues) see(cell string) {
	c.total++
	cell = plainDigits(c.dropUnits(cell))
	x, isPoint := parseGrouped(cell, '.')
	y, isComma := parseGrouped(cell, ',')
	switch {
	case isPoint && !isComma:
		c.point++
		c.thousands = c.thousands || strings.Contains(cell, ",")
	case isComma && !isPoint:
		c.comma++
		c.thousands = c.thousands || strings.Contains(cell, ".")
	}
	c.doubtfulComma = c.doubtfulComma || doubtfulMark(cell) == ','
	c.notBinary = c.notBinary || x != 0 && x != 1 || y != 0 && y != 1
}

func (c *numberClues) sure(least int) bool { return c.total >= least }

// notation settles the decimal mark by the flag, else by the column's cells,
// else by the rest of the file.
func (c *numberClues) notation(f *file, elsewhere *numberClues) notation {
	n := notation{booleans: !c.notBinary, thousands: c.thousands && (c.point == 0 || c.comma == 0)}
	switch {
	case f.decimal != 0:
		n.decimal, n.thousands = f.decimal, true
	case c.comma > c.point:
		n.decimal = ','
		n.thousands = n.thousands && f.delimiter != 0 // A workbook stores 1.234 with a point in any country.
	case c.point > 0:
		n.decimal = '.'
	case elsewhere.comma > 0:
		if f.delimiter == ';' && elsewhere.point == 0 {
			n.decimal = ','
		}
	case f.delimiter != ';' || elsewhere.point > 0:
		n.decimal = '.' // Semicolons come from countries that write 1.234 for 1234.
	}
	return n
}

// headClues looks at all the columns of the file's first rows.
func (f *file) headClues() *numberClues {
	c := &numberClues{settings: f.settings}
	for _, r := range f.head {
		if r.line >= f.dataLine {
			for _, cell := range r.cells {
				c.see(trim(cell))
			}
		}
	}
	return c
}

// dateClues gathers what a column's cells show of the order of day and month.
type dateClues struct {
	total                int
	dayFirst, monthFirst int  // cells that are dates in only this order
	needed               bool // some cell does not show its order by its form
	patient              bool // read on, to the end if need be, for a cell that tells
}

func (c *dateClues) see(cell string) {
	c.total++
	d, ok := splitDate(cell)
	if !ok || d.evidentOrder() != "" || d.hasShortYear() {
		return
	}
	c.needed = true
	_, isDayFirst := d.in(dayFirst)
	_, isMonthFirst := d.in(monthFirst)
	if isDayFirst && !isMonthFirst {
		c.dayFirst++
	} else if isMonthFirst && !isDayFirst {
		c.monthFirst++
	}
}

func (c *dateClues) sure(least int) bool {
	return c.total >= least && (!c.needed || !c.patient || c.order() != "")
}

func (c *dateClues) order() string {
	switch {
	case c.dayFirst > 0 && c.dayFirst >= c.monthFirst:
		return dayFirst
	case c.monthFirst > 0:
		return monthFirst
	}
	return ""
}
