package value

import (
	"fmt"
	"strings"
)

// Clues gathers what the cells of a column show of its notation.
type Clues struct {
	Point, Comma         int  // numbers that only this decimal mark reads
	thousands            bool // one of them has the other mark too
	notBinary            bool // there is a number other than 0 and 1
	dayFirst, monthFirst int  // dates that only this order reads
	needsOrder           bool // some date does not show its order by its form
}

// SeeNumber learns from a trimmed cell in a column of numbers. It never needs more of them.
func (c *Clues) SeeNumber(cell string) (unsure bool) {
	if strings.Contains(cell, ",") && !IsNumber(cell) { // 0,24% shows its mark too.
		cell, _ = dressing(cell)
	}
	cell = plainDigits(cell)
	x, isPoint := parseGrouped(cell, '.')
	y, isComma := parseGrouped(cell, ',')
	if isPoint != isComma {
		c.Point += oneIf(isPoint)
		c.Comma += oneIf(isComma)
		c.thousands = c.thousands || isPoint && strings.Contains(cell, ",") || isComma && strings.Contains(cell, ".")
	}
	c.notBinary = c.notBinary || x != 0 && x != 1 || y != 0 && y != 1
	return false
}

// SeeDate learns from a trimmed cell in a column of dates. It reports whether
// they need an order that none has shown yet.
func (c *Clues) SeeDate(cell string) (unsure bool) {
	if d, ok := splitDate(cell); ok && d.evidentOrder() == "" && !d.hasShortYear() {
		_, isDayFirst := d.in(dayFirst)
		_, isMonthFirst := d.in(monthFirst)
		c.dayFirst += oneIf(isDayFirst && !isMonthFirst)
		c.monthFirst += oneIf(isMonthFirst && !isDayFirst)
		c.needsOrder = true
	}
	return c.needsOrder && c.dayFirst+c.monthFirst == 0
}

// Notation returns what most of the cells show.
func (c *Clues) Notation() Notation {
	n := Notation{Booleans: !c.notBinary, Thousands: c.thousands && (c.Point == 0 || c.Comma == 0)}
	if c.Comma > c.Point {
		n.Decimal = ','
	} else if c.Point > 0 {
		n.Decimal = '.'
	}
	if c.monthFirst > c.dayFirst {
		n.Order = monthFirst
	} else if c.dayFirst > 0 {
		n.Order = dayFirst
	}
	return n
}

// NumberFault says why [Notation.Number] refuses a cell, and the way out. It
// returns "" for a cell that is nothing like a number.
func (n Notation) NumberFault(cell string) string {
	names, others := map[byte]string{'.': "point", ',': "comma"}, map[byte]string{'.': "comma", ',': "point"}
	_, unit := dressing(cell)
	bare, _ := CutUnit(cell, []string{unit})
	switch kind, mark := Classify(cell), doubtfulMark(plainDigits(cell)); {
	case kind == Date:
		return "is a date, but this column is read as numbers; correct the cell"
	case mark != 0:
		return fmt.Sprintf("may have a decimal %s or a thousands separator; pass --decimal %[1]s for the first or --decimal %s for the second", names[mark], others[mark])
	case kind == Number:
		return fmt.Sprintf("is not a number with a decimal %s, which this column has; correct the cell, or pass --decimal %s if that is the file's mark", names[n.Decimal], others[n.Decimal])
	case kind == Dressed && (strings.HasPrefix(cell, "(") || strings.HasSuffix(cell, "-")):
		return "is not a number; if it is negative, save the file with a minus sign in front of such numbers"
	case unit != "" && bare != cell:
		return fmt.Sprintf("is not a plain number; pass --unit '%s' to drop that sign, or correct the cell", unit)
	}
	return ""
}

// DateFault is NumberFault for [Notation.Datetime].
func (n Notation) DateFault(cell string) string {
	if IsNumericDate(cell) {
		return "is a number among dates; pass --numeric-dates read if it is a date, as 45322 and 20240131 may be"
	}
	d, _ := splitDate(cell)
	_, clockOK := parseClock(d.clock)
	_, isDayFirst := d.in(dayFirst)
	_, isMonthFirst := d.in(monthFirst)
	switch {
	case Classify(cell) != Date:
		return ""
	case !clockOK:
		return "has a time or zone that cannot be read; write it like 13:45:00+01:00"
	case d.fields[0] != "" && d.hasShortYear() && !n.ShortYear:
		return "has a two-digit year; pass --date-order dmy, mdy or ymd, which reads years from 1969 to 2068"
	case isDayFirst && isMonthFirst && n.Order == "":
		return "may have the day or the month first, and no other row tells; pass --date-order dmy or --date-order mdy"
	case isDayFirst || isMonthFirst:
		return fmt.Sprintf("is not a date in the order %s, which this column has; correct the cell", n.Order)
	}
	return ""
}
