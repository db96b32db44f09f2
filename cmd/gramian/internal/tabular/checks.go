package tabular

import (
	"fmt"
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

// runningSum sums up a column above the tail, and keeps the tail's values apart.
type runningSum struct {
	sum, largest   float64
	nonzero, count int
	tail           []float64
}

func (s *runningSum) add(values []float64) {
	for _, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			continue
		}
		s.sum, s.largest, s.count = s.sum+x, max(s.largest, math.Abs(x)), s.count+1
		if x != 0 {
			s.nonzero++
		}
	}
}

func (t *totalsCheck) add(b *block) {
	t.tail = append(t.tail, b.tail...)
	t.tail = slices.Clone(t.tail[max(len(t.tail)-tailRows, 0):])
	if t.columns == nil {
		t.columns = make([]runningSum, len(b.Table.Columns))
	}
	for i, column := range b.Table.Columns {
		s := &t.columns[i]
		above := max(len(column.Numbers)-tailRows, 0)
		s.add(column.Numbers[:above])
		s.tail = append(s.tail, column.Numbers[above:]...)
		above = max(len(s.tail)-tailRows, 0)
		s.add(s.tail[:above])
		s.tail = s.tail[above:]
	}
}

func (t *totalsCheck) verdict(f *file, severalFiles bool) error {
	if f.declared != nil {
		return nil
	}
	for i, r := range t.tail {
		reason := t.suspicion(i, len(f.header))
		if reason == "" {
			continue
		}
		advice := fmt.Sprintf("pass --skip-footer %d to leave out the lines from here on", f.SkipFooter+len(t.tail)-i)
		if severalFiles { // Else the advice would cost the others rows of data.
			advice = "delete the lines from here on, or " + advice + " and as many of every other file"
		}
		return f.place.at(r.line).errorf("%s; %s, or --keep-totals if it is data", reason, advice)
	}
	return nil
}

// suspicion says why row i of the tail seems to sum up those above it, or returns "".
func (t *totalsCheck) suspicion(i, width int) string {
	r := t.tail[i]
	if j := slices.IndexFunc(r.cells, isTotalsLabel); j >= 0 {
		return quote(trim(r.cells[j])) + " looks like the label of a totals row"
	}
	hasBlank := countFilled(r) < width
	hasTotal := slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(label(cell), "total") })
	tolerance := 1e-6
	if hasTotal {
		tolerance = 1e-2 // A spreadsheet adds up the values before it rounds them.
	}
	sums, means, rows, isLast := 0, 0, 0, true
	for _, s := range t.columns {
		if len(s.tail) == 0 { // a column of text
			continue
		}
		x := s.tail[i]
		isLast = isLast && !slices.ContainsFunc(s.tail[i+1:], func(y float64) bool { return !math.IsNaN(y) && !math.IsInf(y, 0) })
		s.add(s.tail[:i])
		// Whole numbers of both signs, such as the codes -1 and 1, often add up to one of their own.
		isChance := x == math.Trunc(x) && math.Abs(x) <= s.largest && !hasBlank && !hasTotal
		if s.nonzero >= 2 && !isChance && math.Abs(x-s.sum) < tolerance*math.Abs(s.sum) {
			sums++
			rows = max(rows, s.nonzero)
		}
		if mean := s.sum / float64(s.count); math.Abs(x-mean) < 1e-3*math.Abs(mean) {
			means++
		}
	}
	// In a few small whole numbers, one sum alone may be chance: 1, 2, 3.
	if sums > 0 && (rows >= 10 || hasBlank && isLast || hasTotal || sums >= 2 && rows >= 3) {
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
