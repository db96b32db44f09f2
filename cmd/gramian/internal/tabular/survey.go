package tabular

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
	"example.com/gramian/solver/formula"
)

// sampleSize is how many values of a column settle what it holds. A decision
// that later rows contradict ends in an error, never in a misread.
const sampleSize = 1000

// Decide returns wants with each Auto and Quantity settled by the column's
// first values, however many missing ones come before them.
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
			if w.Declared == nil && f.decoders != nil {
				wants[i].Declared = &f.decoders[columns[i]].Declaration
			}
			if c := &census[i]; f.stored(columns[i]).holds != Text {
				c.stored = cmp.Or(c.stored, f.stored(columns[i]).holds)
			} else if w.Type.undecided() && c.stored == Auto && c.total < sampleSize {
				c.file, watchers[columns[i]] = f, c.see
			}
		}
		if err := f.survey(ctx, watchers); err != nil {
			return nil, err
		}
	}
	for i, w := range wants {
		if !w.Type.undecided() {
			continue
		}
		t, err := census[i].decide(w)
		if err != nil {
			return nil, err.in(w.Name)
		}
		wants[i].Type, wants[i].Guessed = t, w.Type == Auto
	}
	return wants, nil
}

// stored returns what a column's format says of it; most say only that it is text.
func (f *file) stored(column int) decoder {
	if f.decoders == nil {
		return decoder{holds: Text}
	}
	return f.decoders[column]
}

// A watcher learns from the trimmed cells of one column that are not missing.
// It reports whether it needs more than the sample.
type watcher func(cell string) (unsure bool)

// survey shows each watcher a sample of its column: under Follow, what has arrived.
func (f *file) survey(ctx context.Context, watchers map[int]watcher) error {
	open, seen := slices.Sorted(maps.Keys(watchers)), make([]int, len(f.header))
	if len(open) == 0 {
		return nil
	}
	needs := func(least int) error {
		open = slices.DeleteFunc(open, func(j int) bool { return seen[j] >= least })
		if len(open) == 0 {
			return errEnough
		}
		return nil
	}
	err := f.cut(ctx, selection{text: slices.Clone(open), rows: sampleSize}, func(p piece) error {
		err := f.records(p, false, func(r row) error {
			for _, j := range open {
				if cell := value.Trim(r.cells[j]); !f.missingQuantity(cell) || cell != "" && f.keepsNA() {
					seen[j]++
					if watchers[j](cell) {
						seen[j] = min(seen[j], sampleSize-1)
					}
				}
			}
			return needs(sampleSize)
		}, func(int) {})
		if err == nil && f.Follow {
			return needs(1)
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return f.unreadable(err)
}

// census counts the kinds of a column's cells, to decide its type.
type census struct {
	file     *file
	stored   Type
	cells    [value.Date + 1]int
	total    int
	distinct map[string]bool // true for text
}

func (c *census) see(cell string) bool {
	k := c.file.classify(cell)
	c.cells[k]++
	c.total++
	if c.total == 1 {
		c.distinct = map[string]bool{}
	}
	// A copy of its start does not hold the whole piece in memory.
	c.distinct[strings.Clone(cell[:min(len(cell), 64)])] = k == value.Text
	return false
}

// most reports whether most of the distinct values pass a test.
func (c *census) most(test func(cell string) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Collect(maps.Keys(c.distinct)), test)) < len(c.distinct)
}

var dateNamePattern = regexp.MustCompile(`(?i:^(day|when|week|month)$|(^|[\W_])(date|datum|fecha|timestamp))|Date`)

// decide leans to quantities, for a wrong choice of those is caught at the first
// cell of text. A column is text only if most of its cells are, and most of
// its distinct values too: numbers among many "?" are still numbers.
func (c *census) decide(w Want) (Type, *Error) {
	numbers := c.cells[value.Number] + c.cells[value.Dressed]
	isText := 2*c.cells[value.Text] > c.total && c.most(func(cell string) bool { return c.distinct[cell] })
	switch {
	case c.stored != Auto || c.file == nil:
		return cmp.Or(c.stored, w.Type), nil
	case w.Type == Auto && (isText || c.file.decoders != nil && numbers+c.cells[value.Date] == 0 || len(c.distinct) > 1 && c.most(value.IsSeason)):
		return Text, nil
	case c.total == 0:
		return w.Type, nil
	case c.cells[value.Date] > numbers:
		return Datetime, nil
	case numbers == 0 && (c.cells[value.Boolean] > 0 || c.most(func(cell string) bool { return len(cell) == 1 && strings.ContainsAny(cell, "tfTF") })):
		return Boolean, nil
	case w.Type == Auto && c.file.decoders != nil:
		return 0, c.file.place.errorf("numbers are stored as text; write I(%s) to use them as numbers or factor(%[1]s) as categories", formula.QuoteName(w.Name))
	}
	isDate := func(cell string) bool {
		return value.IsNumericDate(cell) && (dateNamePattern.MatchString(w.Name) || len(cell) == 8 && len(c.distinct) > 3 && !strings.ContainsAny(cell, ".,"))
	}
	switch {
	case c.file.NumericDates == "keep" || !c.most(isDate):
		return Number, nil
	case c.file.NumericDates == "read":
		return Datetime, nil
	}
	return 0, c.file.place.errorf("numbers such as %s look like dates; pass --numeric-dates read if they are days (45322, 20240131) or months (202401), or --numeric-dates keep for numbers",
		quote(slices.Min(slices.Collect(maps.Keys(c.distinct)))))
}

// notation settles how a column writes its values: by the flags, else by its own
// cells, else by those of all the columns in the file's first rows.
func (f *file) notation(own, all *value.Clues) value.Notation {
	n := own.Notation()
	n.Order, n.ShortYear, n.NumericDates = cmp.Or(f.DateOrder, n.Order), f.DateOrder != "", f.NumericDates == "read"
	switch {
	case f.decimal != 0:
		n.Decimal, n.Thousands = f.decimal, true
	case n.Decimal == ',':
		n.Thousands = n.Thousands && f.delimiter != 0 // A workbook stores 1.234 with a point in any country.
	case n.Decimal == '.':
	case all.Comma > 0:
		if f.delimiter == ';' && all.Point == 0 {
			n.Decimal = ','
		}
	case f.delimiter != ';' || all.Point > 0:
		n.Decimal = '.' // Semicolons come from countries that write 1.234 for 1234.
	}
	return n
}
