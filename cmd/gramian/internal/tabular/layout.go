package tabular

import (
	"math"
	"slices"
	"strings"
)

const (
	// headRows is how many rows are searched for the header.
	headRows = 100
	// maxColumns bounds the memory that one row takes.
	maxColumns = 100_000
)

// findSeparator returns the separator that cuts the most rows of head into the
// same number of cells, and those rows. Rarer characters win ties: with
// "1,5;2,5" under "a, kg;b, cm" the commas are not separators.
func findSeparator(head string, s *settings) (separator byte, rows []row) {
	line := 1
	candidates := []byte("\t;|,")
	first, rest, _ := strings.Cut(head, "\n")
	if c, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `" `)), "sep="); ok && len(c) == 1 && strings.ContainsAny(c, "\t;|,:^~") {
		head, line, candidates = rest, 2, []byte(c)
	}
	if s.separator != 0 {
		candidates = []byte{s.separator}
	}
	best := 0
	for _, c := range candidates {
		split := dialect{c, s.Quotes}.splitHead(head, line, s.HeaderLine+headRows)
		table := slices.DeleteFunc(slices.Clone(split), func(r row) bool { return r.line < s.HeaderLine })
		width, count := commonWidth(slices.DeleteFunc(slices.Clone(table), isComment))
		if width < 2 {
			count = 0
		}
		// A header that is not cut is not above a table that is.
		if i := findHeader(table, s); i >= 0 && len(table[i].cells) < 2 {
			count = 0
		}
		// With one column the last candidate stands, so that "1,5" is refused.
		if count > best || best == 0 {
			best, separator, rows = count, c, split
		}
	}
	return separator, rows
}

func isComment(r row) bool {
	return strings.HasPrefix(r.cells[0], "# ") || strings.HasPrefix(r.cells[0], "% ")
}

// commonWidth returns the most common number of cells, counting a single cell
// only when no row has more, and how many rows have it.
func commonWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if !slices.ContainsFunc(r.cells, filled) {
			continue
		}
		counts[n]++
		if width < 2 || n >= 2 && counts[n] > count {
			width, count = n, counts[n]
		}
	}
	return width, count
}

// findHeader returns the index of the first row with the most distinct labels,
// or -1. Titles and group names have fewer, and rows of data no more. A wrong
// choice cannot misread a file, as the wanted names are then not found.
func findHeader(rows []row, s *settings) int {
	if s.HeaderLine > 0 {
		return slices.IndexFunc(rows, func(r row) bool { return r.line == s.HeaderLine && countFilled(r) > 0 })
	}
	// A row longer than the table is a title with commas, unless no other row has only labels.
	width, _ := commonWidth(slices.DeleteFunc(slices.Clone(rows), isComment))
	if i, pure := mostLabels(rows, width, s); pure {
		return i
	}
	i, _ := mostLabels(rows, math.MaxInt, s)
	return i
}

// mostLabels returns the best header among the rows with at most so many
// filled cells, and whether it has nothing but labels.
func mostLabels(rows []row, limit int, s *settings) (best int, pure bool) {
	fullest := 0
	for _, r := range rows {
		if n := countFilled(r); n <= limit {
			fullest = max(fullest, n)
		}
	}
	best, bestScore := -1, -1
	for i, r := range rows {
		n := countFilled(r)
		if n == 0 || n > limit {
			continue
		}
		labels := map[string]bool{}
		for _, cell := range r.cells {
			if cell = trim(cell); !s.missing(cell) && classify(cell, s) == textCell {
				labels[cell] = true
			}
		}
		score := len(labels)
		rowNames := !filled(r.cells[0]) && n >= fullest-1 // R and pandas leave their column unnamed.
		if score > 0 && rowNames {
			score++
		}
		if score > 0 && (rowNames || 2*n > fullest) {
			score += maxColumns // Any row that is mostly filled beats all that are not.
		}
		if score > bestScore {
			best, bestScore, pure = i, score, len(labels) == n
		}
	}
	return best, pure
}

func countFilled(r row) int {
	n := 0
	for _, cell := range r.cells {
		if filled(cell) {
			n++
		}
	}
	return n
}

// setLayout finds the header among the file's first rows.
func (f *file) setLayout(head []row) error {
	i := findHeader(head, f.settings)
	switch {
	case i < 0 && f.HeaderLine > 0:
		return f.place.at(f.HeaderLine).errorf("there are no column names where --header-line points")
	case i < 0:
		return f.place.errorf("the file is empty")
	case len(head[i].cells) > maxColumns:
		return f.place.at(head[i].line).errorf("there are over %d columns", maxColumns)
	}
	header, below := head[i], head[i+1:]
	f.head, f.dataLine = head, f.lineAfter(header)
	if f.UnitsRow {
		f.dataLine++
		if len(below) > 0 {
			f.dataLine, below = f.lineAfter(below[0]), below[1:]
		}
	}

	// A separator at the end of the header, or of all rows, adds no column.
	used := 0
	for _, r := range head[i:] {
		for j, cell := range r.cells {
			if filled(cell) {
				used = max(used, j+1)
			}
		}
	}
	f.spellings = map[string]bool{}
	for _, cell := range header.cells[:min(used, len(header.cells))] {
		name := strings.Clone(clean(cell))
		f.header = append(f.header, name)
		for _, spelling := range []string{trim(cell), name, strings.ToLower(name), strings.ToUpper(name)} {
			f.spellings[spelling] = true
		}
	}
	f.width = len(f.header)
	if f.delimiter != 0 {
		f.width = len(header.cells)
		if width, _ := commonWidth(below); width >= used && used == len(f.header) {
			f.width = width
		}
	}
	return nil
}

func (f *file) lineAfter(r row) int {
	line := r.line + 1
	if f.delimiter != 0 {
		for _, cell := range r.cells {
			line += strings.Count(cell, "\n")
		}
	}
	return line
}
