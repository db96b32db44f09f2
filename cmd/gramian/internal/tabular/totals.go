package tabular

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
	gramianv1 "example.com/gramian/gen/go/gramian/v1"
)

// The words that label a row of totals wherever it stands, and those that do only near the end.
const (
	sumWords = "Total,total,Totals,totals,Sum,sum,Summe,Gesamt,Insgesamt,Totaal,Totale,Totalt,Итого,Всего,合計,合计,总计,합계," +
		"Subtotal,subtotal,Subtotals,Sub-total,Sous-total,Total général,Total general,Zwischensumme,Gesamtergebnis,小計,小计,소계"
	tailWords = "Average,Avg,Mean,Overall,All,Mittelwert,Moyenne,Suma,Soma"
)

// totalsWords is true for sumWords and false for tailWords. totalsStarts, by startOf, spares most cells the look-up.
var totalsWords, totalsStarts = func() (words map[string]bool, starts [256]bool) {
	words = map[string]bool{}
	add := func(list string, anywhere bool) {
		for word := range strings.SplitSeq(list+","+strings.ToUpper(list), ",") {
			words[word], starts[startOf(word)] = anywhere, true
		}
	}
	add(sumWords, true)
	add(tailWords, false)
	return words, starts
}()

// startOf hashes a word of three bytes or more.
func startOf(word string) byte { return word[0]*31 + word[2] }

// A label is a cell that may announce a row of totals.
type label struct {
	text, word string // the cell, and what it has in common with others of its kind
	anywhere   bool
	row, line  int
}

// labelOf returns a label without a word for an ordinary cell.
func labelOf(cell string) label {
	word := strings.TrimRight(value.Trim(cell), ":*. ")
	anywhere, known := totalsWords[word]
	switch {
	case known:
		return label{text: cell, word: word, anywhere: anywhere}
	case strings.HasSuffix(strings.ToLower(word), " total"):
		return label{text: cell, word: "… total", anywhere: true}
	case strings.HasPrefix(strings.ToLower(word), "total "):
		return label{text: cell, word: "total …"}
	}
	return label{}
}

// noteLabels looks at the row that b is about to gain.
func (c *converter) noteLabels(b *block, r row) {
	b.short = append(b.short, r.cells[len(c.header)-1] == "" && countFilled(r) <= 2)
	for _, j := range c.labels {
		cell, n := r.cells[j], len(r.cells[j])
		mayBeLabel := n > 2 && (totalsStarts[startOf(cell)] || cell[0] == ' ' || cell[n-3:] == "tal" || cell[n-3:] == "TAL")
		if !mayBeLabel {
			continue
		}
		if l := labelOf(cell); l.anywhere || l.word != "" && !slices.ContainsFunc(r.cells[:j], filled) {
			l.row, l.line = b.Rows(), r.line
			b.labels = append(b.labels, l)
		}
	}
}

// totalsCheck notices second tables by their titles, and rows of totals by their labels.
type totalsCheck struct {
	*file
	rows         int            // so far
	lastWithData int            // the last row that has a number
	title        int            // the line of the last row, if that could be a title
	counts       map[string]int // by word
	suspect      label          // the first with its word
}

func (t *totalsCheck) add(b *block) error {
	for i := range b.Rows() + 1 {
		// Where files were joined, a row of data is above the header, and not a title.
		if t.title > 0 && b.headers[i] > 0 {
			return t.place.at(t.title).errorf("a second table starts here, with its header on %s %d; put each table in a file of its own%s",
				cmp.Or(t.place.unit, "line"), b.headers[i], t.skipAdvice(row{line: t.title}))
		}
		hasNumber := func(c *gramianv1.Column) bool { return c.Numbers != nil && !math.IsNaN(c.Numbers[i]) }
		switch {
		case i >= len(b.short):
		case slices.ContainsFunc(b.Table.Columns, hasNumber):
			t.title, t.lastWithData = 0, t.rows+i
		case b.short[i]:
			t.title = b.Places.Of(i).Line
		}
	}
	for _, l := range b.labels {
		l.row += t.rows
		t.counts[l.word]++
		// The first row has none above it to add up, so its word is a level.
		if t.counts[l.word] == 1 && l.row > 0 && !t.suspect.anywhere {
			t.suspect = l
		}
	}
	t.rows += b.Rows()
	if t.suspect.anywhere && t.lastWithData > t.suspect.row {
		return t.judge()
	}
	return nil
}

// judge refuses the suspect, unless its word is one of a level.
func (t *totalsCheck) judge() error {
	const tailRows = 4 // Notes may follow a row of totals.
	l, advice := t.suspect, "delete such rows"
	isLevel := !l.anywhere && (t.counts[l.word] != 1 || t.rows-l.row > tailRows)
	if isLevel || t.KeepTotals || t.Follow {
		return nil
	}
	if t.lastWithData <= l.row && !t.hasSiblings { // Else a footer would take rows of data with it.
		advice = fmt.Sprintf("pass --skip-footer %d to leave out the lines from here on", t.SkipFooter+t.rows-l.row)
	}
	return t.place.at(l.line).errorf("%s looks like the label of a row of totals or averages; %s, or pass --keep-totals if it is data", quote(value.Trim(l.text)), advice)
}
