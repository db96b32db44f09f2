package tabular

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/gramian/cmd/gramian/internal/tabular/value"
)

const (
	headRows   = 100     // are searched for the header
	maxColumns = 100_000 // bounds the memory that one row takes
	separators = "\t;|, "
)

// paddingPattern matches tabs that only align cells, beside the separator.
var paddingPattern = regexp.MustCompile(`[,;|] *\t+|\t+ *[,;|]`)

// openDelimited takes the separator that cuts the most rows of head into the
// same number of cells. Rarer characters win ties: with "1,5;2,5" under
// "a, kg;b, cm" the commas are not separators.
func (f *file) openDelimited(head string) (splitter, error) {
	line, candidates := 1, []byte(separators)
	if !strings.Contains(paddingPattern.ReplaceAllString(head, ""), "\t") {
		candidates = candidates[1:]
	}
	first, rest, _ := strings.Cut(head, "\n")
	if c, ok := strings.CutPrefix(strings.ToLower(strings.Trim(first, `" `)), "sep="); ok && len(c) == 1 && strings.ContainsAny(c, "\t;|,:^~") {
		head, line, candidates = rest, 2, []byte(c)
	}
	if f.separator != 0 {
		candidates = []byte{f.separator}
	}
	var rows []row
	best, bestWidth := 0, 0
	for _, c := range candidates {
		split := dialect{c, f.Quotes}.splitHead(head, line, f.HeaderLine+f.SkipRows+headRows)
		if c == ' ' {
			split = f.uncomment(split)
		}
		table := slices.DeleteFunc(slices.Clone(split), func(r row) bool { return r.line < f.HeaderLine })
		width, count := commonWidth(table)
		if width < max(2, len(f.Names)) || f.leavesHeaderWhole(c, table) {
			count = 0
		}
		// Spaces also cut titles and prose. With one column the comma stands, so that "1,5" is refused.
		hasNumbers := slices.ContainsFunc(table, func(r row) bool { return len(r.cells) == width && slices.ContainsFunc(r.cells, value.IsNumber) })
		if c != ' ' && (count > best || best == 0) || count > 2*best && hasNumbers || len(candidates) == 1 {
			best, bestWidth, f.delimiter, rows = count, width, c, split
		} else if c == ' ' && f.delimiter == '\t' && (count > best || count == best && width > bestWidth) {
			f.advice = ". If spaces separate cells too, pass --separator space"
		}
	}
	if best == 0 {
		f.advice = ". If the cells have another separator, pass --separator"
	}
	quoted := strings.Count(head, "\n\"") == strings.Count(strings.TrimSpace(head), "\n")
	return dialect{f.delimiter, f.Quotes}.split, f.setLayout(rows, quoted)
}

// leavesHeaderWhole reports whether a separator cuts the rows of a table but not
// its names, as a space does one column of cells like "5 kg".
func (f *file) leavesHeaderWhole(separator byte, table []row) bool {
	if f.Names != nil {
		return false
	}
	i := f.findHeader(table)
	if i < 0 {
		return false
	}
	header := table[i].cells
	return len(header) < 2 || separator == ' ' && countFilled(table[0]) == 1 && slices.ContainsFunc(header, value.IsNumber)
}

func isComment(r row) bool {
	return strings.HasPrefix(r.cells[0], "# ") || strings.HasPrefix(r.cells[0], "% ")
}

// uncomment drops the comments above aligned columns, but for the last one or
// the one at --header-line, which may hold the names.
func (f *file) uncomment(rows []row) []row {
	first := 0
	for i, r := range rows {
		text, ok := strings.CutPrefix(strings.Replace(r.cells[0], "%", "#", 1), "#")
		if !ok && slices.ContainsFunc(r.cells, value.IsNumber) {
			break
		}
		if ok && f.HeaderLine == 0 && f.Names != nil {
			first = i + 1
		} else if ok && (text != "" || len(r.cells) > 1) {
			r.cells[0] = text
			if text == "" {
				rows[i].cells, first = r.cells[1:], i
			}
			if r.line == f.HeaderLine {
				break
			}
		}
	}
	return rows[first:]
}

// commonWidth returns the most common number of cells, counting a single cell
// only when no row has more, and how many rows have it.
func commonWidth(rows []row) (width, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		if countFilled(r) == 0 || isComment(r) {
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
func (f *file) findHeader(rows []row) int {
	if f.HeaderLine > 0 {
		return slices.IndexFunc(rows, func(r row) bool { return r.line == f.HeaderLine && countFilled(r) > 0 })
	}
	if f.Names != nil {
		return slices.IndexFunc(rows, func(r row) bool { return countFilled(r) > 0 && !isComment(r) })
	}
	// A row longer than the table is a title with commas, unless no other row has only labels.
	width, _ := commonWidth(rows)
	if i, pure := f.mostLabels(rows, width); pure {
		return i
	}
	i, _ := f.mostLabels(rows, math.MaxInt)
	return i
}

// mostLabels returns the best header among the rows with at most so many
// filled cells, and whether it has nothing but labels.
func (f *file) mostLabels(rows []row, limit int) (best int, pure bool) {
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
			cell = value.Trim(cell)
			if !f.missing(cell) && f.classify(cell) == value.Text {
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

func countFilled(r row) (n int) {
	for _, cell := range r.cells {
		if filled(cell) {
			n++
		}
	}
	return n
}

// setLayout finds the header among the file's first rows. quoted says that each starts with a quote.
func (f *file) setLayout(head []row, quoted bool) error {
	i := f.findHeader(head)
	switch {
	case i < 0 && f.HeaderLine > 0:
		return f.place.at(f.HeaderLine).errorf("there are no column names where --header-line points")
	case i < 0:
		return f.place.errorf("the file is empty")
	case len(head[i].cells) > maxColumns:
		return f.place.at(head[i].line).errorf("there are over %d columns", maxColumns)
	}
	header, below := head[i].cells, head[i+1:]
	f.head, f.dataLine = head, f.lineAfter(head[i])
	if f.Names != nil {
		header = f.Names
		if f.HeaderLine == 0 {
			f.dataLine, below = head[i].line, head[i:]
		}
	}
	f.belowNames = f.dataLine
	below = f.skipToData(below)
	width, _ := commonWidth(below)
	if f.delimiter != 0 && f.Names == nil && width == len(header)+1 && f.hasRowNames(below, quoted) {
		header = append([]string{""}, header...)
	}

	// A separator at the end of the header, or of all rows, adds no column.
	used := 0
	for _, r := range append([]row{{cells: header}}, below...) {
		for j, cell := range r.cells {
			if filled(cell) {
				used = max(used, j+1)
			}
		}
	}
	f.setHeader(header[:min(used, len(header))])
	switch {
	case f.delimiter == 0:
		f.width = len(f.header)
	case width >= used && used == len(f.header):
		f.width = width
	default:
		f.width = len(header)
	}
	return nil
}

// skipToData moves dataLine past the rows of --skip-rows and any rules, and returns the rows that are left.
func (f *file) skipToData(rows []row) []row {
	for skipped := 0; len(rows) > 0 && (skipped < f.SkipRows || isRule(rows[0])); skipped++ {
		if rows[0].line > f.dataLine { // A sheet does not list its blank rows.
			f.dataLine++
		} else {
			f.dataLine, rows = f.lineAfter(rows[0]), rows[1:]
		}
	}
	return rows
}

func (f *file) setHeader(cells []string) {
	f.spellings = map[string]bool{}
	for _, cell := range cells {
		name := strings.Clone(value.Clean(cell))
		f.header = append(f.header, name)
		for _, spelling := range []string{value.Trim(cell), name, strings.ToLower(name), strings.ToUpper(name)} {
			if spelling != "" {
				f.spellings[spelling], f.initials[spelling[0]] = true, true
			}
		}
	}
}

func isRule(r row) bool { return rulePattern.MatchString(strings.Join(r.cells, "")) }

// rulePattern matches a line drawn below the names.
var rulePattern = regexp.MustCompile(`^[ :+]*[-=]{3}[-=+: ]*$`)

// hasRowNames reports whether rows with a cell more than the header start with
// R's row names. A decimal comma or a space in a cell adds one too.
func (f *file) hasRowNames(rows []row, quoted bool) bool {
	names, counted := map[string]bool{}, true
	for i, r := range rows {
		if countFilled(r) > 0 && (names[r.cells[0]] || r.cells[len(r.cells)-1] == "") {
			return false
		}
		names[r.cells[0]] = true
		counted = counted && (r.cells[0] == strconv.Itoa(i+1) || countFilled(r) == 0)
	}
	return quoted || f.delimiter == '\t' && !value.IsNumber(rows[0].cells[0]) || f.delimiter != ',' && counted
}

func (f *file) lineAfter(r row) int {
	if f.delimiter == 0 { // A sheet counts rows.
		return r.line + 1
	}
	return r.line + 1 + strings.Count(strings.Join(r.cells, ""), "\n")
}

// skipAdvice names the flag that passes over a row, if the row may be no data and no other file would lose rows.
func (f *file) skipAdvice(r row) string {
	first := slices.IndexFunc(f.head, func(h row) bool { return h.line >= f.dataLine && slices.ContainsFunc(h.cells, f.isValue) })
	isNote := len(r.cells) < f.width || !slices.ContainsFunc(r.cells, f.isValue) || slices.ContainsFunc(r.cells, func(cell string) bool { return labelOf(cell).word != "" })
	switch {
	case first < 0 || f.hasSiblings || !isNote:
		return ""
	case r.line >= f.head[first].line:
		return ". If neither this row nor any below it is data, pass --skip-footer with the number of those lines"
	}
	rows := f.head[first].line - f.belowNames
	for _, h := range f.head[:first] {
		if h.line >= f.belowNames {
			rows -= f.lineAfter(h) - h.line - 1 // A row may take several lines.
		}
	}
	return fmt.Sprintf(". If the data start on line %d, below units or notes, pass --skip-rows %d", f.head[first].line, rows)
}
