package tabular

import (
	"math"
	"slices"
	"strings"
)

// tailRows is how far from the end a totals row is looked for; notes may follow it.
const tailRows = 4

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
	below     int // rows after the one that holds last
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
			if math.IsNaN(x) || math.IsInf(x, 0) {
				s.below++
				continue
			}
			if !math.IsNaN(s.last) {
				s.sum += s.last
				s.count++
				if s.last != 0 {
					s.nonzero++
				}
			}
			s.last, s.below = x, 0
		}
		t.columns[i] = s
	}
}

func (t *totalsCheck) verdict(f *file) error {
	if f.declared != nil {
		return nil
	}
	for i, r := range t.tail {
		below := len(t.tail) - 1 - i
		if reason := t.suspicion(r, below, len(f.header)); reason != "" {
			return f.place.at(r.line).errorf("%s; pass --skip-footer %d to leave out the lines from here on, or --keep-totals if it is data", reason, f.SkipFooter+below+1)
		}
	}
	return nil
}

// suspicion says why r, which has so many rows below it, seems to sum up the others, or returns "".
func (t *totalsCheck) suspicion(r row, below, width int) string {
	if i := slices.IndexFunc(r.cells, isTotalsLabel); i >= 0 {
		return quote(trim(r.cells[i])) + " looks like the label of a totals row"
	}
	sums, means, rows := 0, 0, 0
	for _, s := range t.columns {
		if s.below != below {
			continue
		}
		if s.nonzero >= 2 && s.last != 0 && math.Abs(s.last-s.sum) < 1e-6*math.Abs(s.sum) {
			sums++
			rows = max(rows, s.nonzero)
		}
		if mean := s.sum / float64(s.count); math.Abs(s.last-mean) < 1e-3*math.Abs(mean) {
			means++
		}
	}
	hasBlank := countFilled(r) < width
	hasTotal := slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(label(cell), "total") })
	// In a few small whole numbers, one sum alone may be chance: 1, 2, 3.
	if sums > 0 && (rows >= 10 || hasBlank || hasTotal || sums >= 2 && rows >= 3) {
		return "this looks like a totals row, as it holds the sum of the rows above"
	}
	if means > 0 && slices.ContainsFunc(r.cells, func(cell string) bool { return slices.Contains(meanLabels, label(cell)) }) {
		return "this looks like a row of averages"
	}
	return ""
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

func newLevelCheck(wants []Want, guessed map[string]Type, matchCase bool) *levelCheck {
	c := &levelCheck{columns: make([]*levelSet, len(wants)), matchCase: matchCase}
	for i, w := range wants {
		if w.Type == Text && (matchCase || guessed[w.Name] == w.Type) {
			c.columns[i] = &levelSet{seen: map[string]level{}, guessed: guessed[w.Name] == w.Type}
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
