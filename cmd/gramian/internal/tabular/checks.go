package tabular

import (
	"math"
	"slices"
	"strings"
)

// tailRows is how far from the end a totals row is looked for; notes may follow it.
const tailRows = 4

const totalsAdvice = "pass --skip-footer 1 to leave out the last line (or more, to leave out more)"

var (
	totalsLabels = []string{
		"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "insgesamt", "gesamtergebnis",
		"totaal", "totale", "totalt", "total général", "total general", "suma", "soma", "итого", "всего", "合計", "合计", "总计", "합계",
	}
	// These are common levels too, so they count only beside the mean of a column.
	meanLabels = []string{"average", "avg", "mean", "overall", "all", "mittelwert", "moyenne"}
)

func label(cell string) string { return fold(strings.Trim(clean(cell), ":*. ")) }

func isTotalsLabel(cell string) bool { return slices.Contains(totalsLabels, label(cell)) }

// totalsCheck notices a file that ends with a row of totals, by its label or its sums.
type totalsCheck struct {
	tail    []row
	columns []runningSum
}

// runningSum sums up a column, keeping its last value apart.
type runningSum struct {
	sum, last float64
	nonzero   int
	count     int
}

func (t *totalsCheck) add(b *block) {
	t.tail = append(t.tail, b.tail...)
	t.tail = slices.Clone(t.tail[max(len(t.tail)-tailRows, 0):])
	if t.columns == nil {
		t.columns = slices.Repeat([]runningSum{{last: math.NaN()}}, len(b.Table.Columns))
	}
	for i, column := range b.Table.Columns {
		s := t.columns[i]
		for _, x := range column.Numbers {
			if !math.IsNaN(s.last) {
				s.sum += s.last
				s.count++
				if s.last != 0 {
					s.nonzero++
				}
			}
			s.last = x
		}
		t.columns[i] = s
	}
}

func (t *totalsCheck) verdict(f *file) error {
	if len(t.tail) == 0 || f.declared != nil {
		return nil
	}
	const keep = ", or --skip-footer 0 if it is data"
	for _, r := range t.tail {
		if i := slices.IndexFunc(r.cells, isTotalsLabel); i >= 0 {
			return f.place.at(r.line).errorf("%s looks like the label of a totals row; %s", quote(trim(r.cells[i])), totalsAdvice+keep)
		}
	}
	last := t.tail[len(t.tail)-1]
	sums, means, rows := 0, 0, 0
	for _, s := range t.columns {
		if s.nonzero >= 2 && s.last != 0 && math.Abs(s.last-s.sum) < 1e-6*math.Abs(s.sum) {
			sums++
			rows = max(rows, s.nonzero)
		}
		if mean := s.sum / float64(s.count); math.Abs(s.last-mean) < 1e-3*math.Abs(mean) {
			means++
		}
	}
	hasBlank := countFilled(last) < len(f.header)
	hasTotal := slices.ContainsFunc(last.cells, func(cell string) bool { return strings.Contains(label(cell), "total") })
	// In a few small whole numbers, one sum alone may be chance: 1, 2, 3.
	if sums > 0 && (rows >= 10 || hasBlank || hasTotal || sums >= 2 && rows >= 3) {
		return f.place.at(last.line).errorf("this looks like a totals row, as it holds the sum of the rows above; %s", totalsAdvice+keep)
	}
	if means > 0 && slices.ContainsFunc(last.cells, func(cell string) bool { return slices.Contains(meanLabels, label(cell)) }) {
		return f.place.at(last.line).errorf("this looks like a row of averages; %s", totalsAdvice+keep)
	}
	return nil
}

// levelMemory bounds what levelCheck remembers. Beyond it, new levels are only
// compared with the remembered ones.
const levelMemory = 16 << 20

// levelCheck watches the levels of text columns across batches and files.
type levelCheck struct {
	columns   []*levelSet // nil for a column that is not watched
	matchCase bool        // refuse levels that differ only in letter case
	bytes     int
}

type levelSet struct {
	seen map[string]level // by folded text
	// For a column whose first rows decided that it is text:
	guessed           bool
	texts, quantities int
	firstText         level
}

type level struct {
	text  string
	place Place
}

func newLevelCheck(wants []Want, guessed map[string]bool, matchCase bool) *levelCheck {
	c := &levelCheck{columns: make([]*levelSet, len(wants)), matchCase: matchCase}
	for i, w := range wants {
		if w.Type == Text && (matchCase || guessed[w.Name]) {
			c.columns[i] = &levelSet{seen: map[string]level{}, guessed: guessed[w.Name]}
		}
	}
	return c
}

func (c *levelCheck) add(b *block) error {
	for i, set := range c.columns {
		if set == nil {
			continue
		}
		column, row := b.Table.Columns[i], 0
		for code, text := range column.Strings {
			row += slices.Index(column.Codes[row:], uint32(code)) // Codes first appear in order.
			key := fold(text)
			old, known := set.seen[key]
			if known && old.text != text && c.matchCase {
				return b.Places.Of(row).errorf("%s differs only in letter case from %s (%s); pass --level-case lower to merge such levels, or --level-case keep to leave them apart",
					quote(text), quote(old.text), old.place).in(column.Name)
			}
			if !known && text != "" && c.bytes < levelMemory {
				c.bytes += 2*len(text) + 128
				set.add(key, level{text, b.Places.Of(row)})
			}
		}
		if set.quantities > set.texts {
			first := set.firstText
			return first.place.errorf("%s is text, but later rows hold numbers or dates; add it to --na if it means missing, or write factor(%s) if the column holds categories",
				quote(first.text), term(column.Name)).in(column.Name)
		}
	}
	return nil
}

func (s *levelSet) add(key string, l level) {
	s.seen[key] = l
	switch {
	case !s.guessed:
	case classify(l.text, &settings{}) != textCell:
		s.quantities++
	default:
		if s.texts++; s.texts == 1 {
			s.firstText = l
		}
	}
}
