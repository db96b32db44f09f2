package tabular

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/currency"
)

// kind is what a cell looks like, in any notation.
type kind int

const (
	textCell kind = iota
	numberCell
	// dressedCell is a number with more: $5, 12%, 3 kg, <0.1, (20), 3:45.
	dressedCell
	// dateCell has the form of a date, though it may not be a valid one.
	dateCell
	kinds
)

var (
	// dressedPattern matches what stands before a number, the number, and what follows.
	dressedPattern = regexp.MustCompile(`^[-+(<>=~≈≤≥±' ]*((?:[A-Z]{0,3}\p{Sc}|[A-Z]{3} |kr\.? |Rs\.? |Fr\. )?)[-+( ]*` +
		`([.,]?\d(?:[\d.,'’\p{Zs}]*\d)?(?:[eE][-+]?\d+)?)` +
		`\p{Zs}*((?:[\pL\p{Sc}\p{So}%‰°/][\pL\p{Sc}\p{So}%°/·²³^. ]{0,11}[23]?)?)[-)*'"]*$`)
	minutesPattern     = regexp.MustCompile(`^(?i)\d+:\d\d(?:[.,]\d+)?(?: ?[AP]M)?$`)
	compactDatePattern = regexp.MustCompile(`^\d{8}T\d{4}`)
)

// classify tells the kind of a trimmed cell that is not missing.
func classify(cell string, s *settings) kind {
	if isNumber(s.dropUnits(cell)) {
		return numberCell
	}
	if !strings.ContainsAny(cell, "0123456789") {
		return textCell
	}
	if looksLikeDate(cell) {
		return dateCell
	}
	if _, ok := dressing(cell); ok || minutesPattern.MatchString(cell) {
		return dressedCell
	}
	return textCell
}

func looksLikeDate(cell string) bool {
	d, ok := splitDate(cell)
	if !ok {
		return timePattern.MatchString(cell) || compactDatePattern.MatchString(cell)
	}
	// A label such as "Plot 3 2024" has three fields too.
	if !d.hasShortYear() && allDigits(d.fields[0]) && len(d.fields[0]) != 3 {
		return true
	}
	return slices.ContainsFunc([]string{dayFirst, monthFirst, yearFirst}, func(order string) bool {
		_, ok := d.in(order)
		return ok
	})
}

// dressing reports whether the cell is a number with signs around it, and
// returns its currency or unit if it has one.
func dressing(cell string) (unit string, ok bool) {
	m := dressedPattern.FindStringSubmatch(plainDigits(cell))
	if m == nil || !isNumber(m[2]) {
		return "", false
	}
	before, after := trim(m[1]), trim(m[3])
	if len(m[1]) == 4 && m[1][3] == ' ' && m[1][2] != '.' {
		if _, err := currency.ParseISO(before); err != nil {
			return "", false
		}
	}
	if word, _, _ := strings.Cut(after, " "); slices.Contains([]string{"st", "nd", "rd", "th"}, word) {
		return "", false
	}
	if before != "" {
		return before, true
	}
	return after, true
}

// dropUnits removes from a trimmed cell a sign that --unit names.
func (s *settings) dropUnits(cell string) string {
	for _, unit := range s.Units {
		sign, rest := cutSign(cell)
		rest, before := strings.CutPrefix(rest, unit)
		rest, after := strings.CutSuffix(rest, unit)
		if bare := sign + trim(rest); (before || after) && isNumber(bare) {
			return bare
		}
	}
	return cell
}

// isSheetError reports whether a cell is what a spreadsheet shows for a failed formula.
func isSheetError(cell string) bool {
	return strings.HasPrefix(cell, "#") &&
		slices.Contains([]string{"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}, cell)
}

// diagnose says what is wrong with a trimmed cell that c cannot read, and the way out.
func (c *column) diagnose(cell string, s *settings) string {
	if isSheetError(cell) {
		return "is a spreadsheet error; " + correctOrMissing
	}
	if c.guessed {
		return fmt.Sprintf("%s; or write factor(%s) if the column holds categories", c.fault(cell, s), term(c.Name))
	}
	return c.fault(cell, s)
}

const correctOrMissing = "correct the cell, or add it to --na if it means missing"

func (c *column) fault(cell string, s *settings) string {
	k := classify(cell, s)
	switch {
	case c.Type == Datetime && k == dateCell:
		return c.diagnoseDate(cell)
	case c.Type == Datetime:
		return "is not a date like 2024-01-31 or 2024-01-31 13:45:00; " + correctOrMissing
	case k == dateCell:
		return "is a date, but this column is read as numbers; correct the cell"
	}
	bare := plainDigits(s.dropUnits(cell))
	if _, isBoolean := parseBoolean(cell); k == numberCell && !isBoolean {
		if mark := doubtfulMark(bare); mark != 0 {
			asDecimal, asThousands := markName(mark), markName('.'+','-mark)
			return fmt.Sprintf("may have a decimal %s or a thousands separator; pass --decimal %[1]s for the first or --decimal %s for the second", asDecimal, asThousands)
		}
		return fmt.Sprintf("is not a number with a decimal %s, which this column has; correct the cell, or name the file's decimal mark with --decimal", markName(c.decimal))
	}
	unit, isDressed := dressing(cell)
	if isDressed && (strings.HasPrefix(cell, "(") || strings.HasSuffix(cell, "-")) {
		return "is not a number; if it is negative, save the file with a minus sign in front of such numbers"
	}
	if unit != "" {
		return fmt.Sprintf("is not a plain number; pass --unit %s to drop that sign, or correct the cell", "'"+printable(unit)+"'")
	}
	return "is not a number; " + correctOrMissing
}

func (c *column) diagnoseDate(cell string) string {
	d, ok := splitDate(cell)
	_, clockOK := parseClock(d.clock)
	_, isDayFirst := d.in(dayFirst)
	_, isMonthFirst := d.in(monthFirst)
	switch {
	case ok && !clockOK:
		return "has a time or zone that cannot be read; write it like 13:45:00+01:00"
	case ok && d.hasShortYear() && !c.shortYear:
		return "has a two-digit year; pass --date-order dmy, mdy or ymd, which reads years from 1969 to 2068"
	case isDayFirst && isMonthFirst && c.order == "":
		return "may have the day or the month first, and no other row tells; pass --date-order dmy or --date-order mdy"
	case isDayFirst || isMonthFirst:
		return fmt.Sprintf("is not a date in the order %s, which this column has; correct the cell, or name the order with --date-order", c.order)
	}
	return "is not a valid date; write it like 2024-01-31, or add it to --na if it means missing"
}

func markName(mark byte) string {
	if mark == ',' {
		return "comma"
	}
	return "point"
}
